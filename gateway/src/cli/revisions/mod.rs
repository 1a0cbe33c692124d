//! The commands that compare revisions and change the current entry.

pub(super) mod apply;
mod find;
pub(super) mod history;
pub(super) mod plan;
mod steps;

use std::process::ExitCode;

/// The exit status when a plan has steps that were not allowed.
fn blocked() -> ExitCode {
    ExitCode::from(3)
}
