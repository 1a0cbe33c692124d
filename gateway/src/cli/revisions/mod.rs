//! The commands that compare and export revisions, and change the current entry.

pub(super) mod apply;
mod change;
pub(super) mod deploy;
pub(super) mod export;
mod find;
pub(super) mod history;
mod notes;
pub(super) mod plan;
mod scope;
mod steps;

use std::process::ExitCode;

pub(super) use self::scope::hosted;

/// The exit status when a plan has steps that were not allowed.
fn blocked() -> ExitCode {
    ExitCode::from(3)
}
