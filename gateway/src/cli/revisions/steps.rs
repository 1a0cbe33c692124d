//! Prints a plan as text. It has the same steps as the JSON, and marks those that block an apply.

use std::collections::HashSet;

use pubgate_openapi::{Changes, Plan, Step};

use crate::cli::Context;
use crate::cli::output::Text;
use crate::text::counted;

const INDENT: &str = "            ";
/// How many of a step's `includes` are printed. The JSON has them all.
const MAX_INCLUDES: usize = 10;
const IDS_PER_FLAG: usize = 20;

/// The tightening and breaking steps to accept.
#[derive(clap::Args)]
pub(super) struct Allow {
    /// Accept the tightening or breaking step with this id or, in deploy, the warnings with this
    /// code; may be repeated
    #[arg(long = "allow", value_name = "ID,...", value_delimiter = ',', value_parser = trimmed)]
    pub(super) ids: Vec<String>,
}

fn trimmed(id: &str) -> Result<String, std::convert::Infallible> {
    Ok(id.trim().to_owned())
}

impl Allow {
    /// Says on stderr which ids name no step and have no other use, since a misspelt one allows
    /// nothing.
    pub(super) fn warn_of_unused(
        &self,
        cx: &Context,
        plan: &Plan,
        has_other_use: fn(&str) -> bool,
    ) {
        let known: HashSet<_> = plan.steps.iter().map(|step| &step.id).collect();
        let is_unused = |id: &&String| !id.is_empty() && !known.contains(id) && !has_other_use(id);
        cx.out.stderr(|text| {
            for id in self.ids.iter().filter(is_unused) {
                text.line(format_args!("warning: --allow {id} names no step of this plan"));
            }
        });
    }
}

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
    text.line(format_args!("{INDENT}{}", step.consequence));
    for included in step.includes.iter().take(MAX_INCLUDES) {
        text.line(format_args!("{INDENT}With it: {included}"));
    }
    if step.includes.len() > MAX_INCLUDES {
        text.line(format_args!("{INDENT}With it: {} more", step.includes.len() - MAX_INCLUDES));
    }
    for dependent in &step.dependents {
        let why =
            if dependent.unreadable { "whose SQL could not be read" } else { "which mentions it" };
        text.line(format_args!("{INDENT}May break {} {}, {why}", dependent.kind, dependent.object));
    }
    if step.dependents_omitted > 0 {
        text.line(format_args!("{INDENT}May break {} more", step.dependents_omitted));
    }
}

/// How to accept the steps with these ids, if there are any.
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
