//! Prints a plan as text. It has the same steps as the JSON, and marks those that block an apply.

use std::collections::HashSet;

use pubgate_openapi::{Changes, Plan, Step};

use crate::cli::output::Text;
use crate::text::counted;

const INDENT: &str = "            ";
/// How many of a step's `includes` are printed. The JSON has them all.
const MAX_INCLUDES: usize = 10;
const IDS_PER_FLAG: usize = 20;

/// Prints each step, and then a count of them.
pub(super) fn describe(plan: &Plan, allow: &[String], text: &mut Text) {
    if plan.steps.is_empty() {
        return text.line("No changes.");
    }
    let blocked: HashSet<_> = plan.blocked(allow).map(|step| &step.id).collect();
    for step in &plan.steps {
        let mark = match (step.class.is_supported(), blocked.contains(&step.id)) {
            (true, _) => "",
            (false, true) => "  (blocked)",
            (false, false) => "  (allowed)",
        };
        describe_step(step, mark, text);
    }
    text.line("");
    text.line(format_args!("{}: {}.", counted(plan.steps.len(), "step"), Changes::from(plan)));
}

pub(super) fn describe_step(step: &Step, mark: &str, text: &mut Text) {
    text.line(format_args!("{:<10}  {}{mark}", step.class, step.id));
    for (mark, line) in details(step) {
        let label = match mark {
            '-' => "Before: ",
            '+' => "After:  ",
            _ => "",
        };
        text.line(format_args!("{INDENT}{label}{line}"));
    }
}

/// The detail lines of a step, each with a diff marker: `-` for the old value, `+` for the new one
/// and a space for the rest.
pub(super) fn details(step: &Step) -> Vec<(char, String)> {
    let mut lines = vec![(' ', step.consequence.clone())];
    lines.extend(step.before.clone().map(|before| ('-', before)));
    lines.extend(step.after.clone().map(|after| ('+', after)));
    let mut add = |line| lines.push((' ', line));
    for included in step.includes.iter().take(MAX_INCLUDES) {
        add(format!("With it: {included}"));
    }
    if step.includes.len() > MAX_INCLUDES {
        add(format!("With it: {} more", step.includes.len() - MAX_INCLUDES));
    }
    for dependent in &step.dependents {
        let why = match &dependent.through {
            Some(other) => format!("through {other}"),
            None if dependent.unreadable => "whose SQL could not be read".to_owned(),
            None => "which uses it".to_owned(),
        };
        add(format!("May break {} {}, {why}", dependent.kind, dependent.object));
    }
    if step.dependents_omitted > 0 {
        add(format!("May break {} more", step.dependents_omitted));
    }
    lines
}

/// Prints the `--allow` flags that would accept the `blocked` steps, if there are any.
pub(super) fn describe_remedy<'a>(blocked: impl Iterator<Item = &'a String>, text: &mut Text) {
    let ids: Vec<_> = blocked.map(String::as_str).collect();
    if !ids.is_empty() {
        let them = if ids.len() == 1 { "it" } else { "them" };
        text.line(format_args!(
            "Blocked by {}. To accept {them}, add:",
            counted(ids.len(), "step")
        ));
        // Use several flags, because the operating system limits the length of one argument.
        let flags = ids.chunks(IDS_PER_FLAG).map(|ids| format!(" --allow {}", ids.join(",")));
        text.line(format_args!(" {}", String::from_iter(flags)));
    }
}
