//! Converts a plan to a report for a pull request. Each step's note points to the line of the new
//! source that the step is about.

use std::collections::{HashMap, HashSet};

use pubgate_catalog::source::Locator;
use pubgate_catalog::{Finding, Rule};
use pubgate_openapi::{Changes, Plan, Step};

use super::steps;
use crate::cli::format::{Level, Note, Position, PullRequestReport};
use crate::text::counted;

/// The most steps that get a source position, because each needs a search of the source's objects.
const MAX_PLACED: usize = 500;

/// `source` is the new catalog's path and its locator, if it was built from text.
pub(super) fn of(
    plan: &Plan,
    allow: &[String],
    source: Option<(&str, &Locator)>,
) -> PullRequestReport {
    let blocked: Vec<_> = plan.blocked(allow).map(|step| step.id.clone()).collect();
    let is_blocked: HashSet<_> = blocked.iter().collect();
    let level = |step: &Step| match (is_blocked.contains(&step.id), step.class.is_supported()) {
        (true, _) => Level::Error,
        (false, false) => Level::Warning,
        (false, true) => Level::Notice,
    };
    let mut ordered: Vec<_> = plan.steps.iter().collect();
    ordered.sort_by_key(|step| level(step));
    let mut positions = source.map(|source| positions(&ordered, source)).unwrap_or_default();
    let note = |(at, step): (usize, &&Step)| {
        let mark = [" (blocked)", " (allowed)", ""][level(step) as usize];
        Note {
            level: level(step),
            title: format!("{} {}{mark}", step.class, step.id),
            position: positions.remove(&at),
            lines: steps::details(step),
        }
    };
    let notes = ordered.iter().enumerate().map(note).collect();
    let steps = format!("{}: {}.", counted(plan.steps.len(), "step"), Changes::from(plan));
    let summary = match (plan.steps.len(), blocked.len()) {
        (0, _) => "No changes.".to_owned(),
        (_, 0) => format!("{steps} Nothing is blocked."),
        (_, count) => format!("{steps} Blocked by {}.", counted(count, "step")),
    };
    let remedy = "To accept what is blocked, add this to the file that `--allow-file` names:";
    PullRequestReport { summary, notes, remedy: (!blocked.is_empty()).then_some((remedy, blocked)) }
}

/// The source position of each step's object, by the step's index. A dropped object gets the
/// position of its parent.
fn positions(steps: &[&Step], (path, locator): (&str, &Locator)) -> HashMap<usize, Position> {
    // `Locator` accepts only findings, so each step is converted to one. The message's first word
    // tells the locator the object's kind, and its last word is the step's index.
    let as_finding = |(at, step): (usize, &&Step)| {
        let nouns = ["view", "macro", "function", "index", "table"];
        let named = step.id.split([':', '_']).take(3).find(|word| nouns.contains(word));
        let is_about_sql = step.kind.as_str().starts_with("alter_");
        let rule = if is_about_sql { Rule::SqlSyntax } else { Rule::InvalidName };
        let rule = if step.kind.as_str() == "move_files" { Rule::ScanPath } else { rule };
        let mut finding = Finding::new(rule, format!("{} {at}", named.unwrap_or("table")));
        (finding.schema, finding.object) = (Some(step.schema.clone()), step.name.clone());
        finding.column_path = step.column_path.clone();
        finding.constraint_id = step.constraint_id.clone();
        finding
    };
    let findings: Vec<_> = steps.iter().enumerate().take(MAX_PLACED).map(as_finding).collect();
    let placed = locator.locate(&findings).into_iter().filter_map(|found| {
        let at = found.message.rsplit(' ').next()?.parse().ok()?;
        let [line, column] = [found.line, found.column].map(|it| (it > 0).then_some(it));
        Some((at, Position { path: found.path(path), line, column }))
    });
    placed.collect()
}
