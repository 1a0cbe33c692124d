//! `pubgate history`

use std::path::PathBuf;
use std::process::ExitCode;

use pubgate_catalog::Wire;
use pubgate_openapi::{History, HistoryEntry, is_sha256_hex};

use super::find::{Finder, FoundCatalog};
use super::scope::Scope;
use crate::cli::Context;
use crate::cli::connect::Connect;
use crate::cli::identity::Namespace;
use crate::cli::output::{Activity, Text};
use crate::cli::save::Destination;
use crate::text::{short, size, time};

/// List the revisions that were applied in a scope, or save one of them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate history shop --scope public
  pubgate history shop --scope public --entry @3 -o shop-3.arrow")]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// The shared scope
    #[arg(long)]
    scope: Option<String>,
    /// The wire [default: the hosted one]
    #[arg(long)]
    wire: Option<Wire>,
    /// Save an entry's envelope here; .zst or .gz compresses it, and - is stdout
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// The entry to save [default: the current one]
    #[arg(long, value_name = "@N", requires = "output", value_parser = sequence)]
    entry: Option<u64>,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let finder =
            Finder::new(cx, &self.connect, self.namespace.required()?, self.scope.as_deref())?;
        let Some(path) = &self.output else {
            let scope = finder.read_scope().await?;
            let history = scope.history(self.wire)?;
            cx.out.result(&history, |text| {
                describe(&history, text);
                describe_other_wires(&scope, self.wire, text);
            })?;
            return Ok(ExitCode::SUCCESS);
        };
        let destination = Destination::new(cx, path)?;
        let entry = finder.entry(self.entry, self.wire).await?;
        let found = FoundCatalog::from(entry.clone());
        let bytes = Activity::new("Fetching").during(finder.file(&found)).await?.bytes;
        destination.write(cx, &bytes)?;
        if let Destination::File(path) = destination {
            cx.out.result(&entry, |text| {
                let (path, size) = (path.display(), size(bytes.len()));
                text.line(format_args!("Saved {path}: verified {size} of {}", found.name()));
            })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn describe(history: &History, text: &mut Text) {
    let headings = ["ENTRY", "REVISION", "VERSION", "SHA256", "APPLIED", "BY", "CHANGES"];
    let row = |entry: &HistoryEntry| {
        let revision = &entry.identity.revision;
        let mark = if history.current == Some(entry.sequence) { " (current)" } else { "" };
        [
            format!("@{}{mark}", entry.sequence),
            if is_sha256_hex(revision) {
                format!("{}...", short(revision))
            } else {
                revision.clone()
            },
            entry.identity.version.to_string(),
            short(&entry.sha256).into(),
            time(entry.applied_at),
            entry.applied_by.clone(),
            entry.changes.to_string(),
        ]
    };
    if !history.entries.is_empty() {
        text.table(
            "",
            [headings.map(String::from)].into_iter().chain(history.entries.iter().map(row)),
        );
    }
    match (history.sequence, history.current) {
        (0, _) => text.line("Nothing has been applied."),
        (_, None) => {
            text.line("The current revision was withdrawn; there is none until the next apply.")
        }
        (_, Some(_)) => {}
    }
}

/// Prints which wire is hosted, if the scope has a history on any wire besides the one shown.
fn describe_other_wires(scope: &Scope, shown: Option<Wire>, text: &mut Text) {
    let Some(hosted) = scope.hosted_wire() else { return };
    let others = scope.histories.iter().map(|(wire, _)| *wire).filter(|wire| *wire != hosted);
    let others = others.map(Wire::as_str).collect::<Vec<_>>().join(", ");
    if shown.is_some_and(|shown| shown != hosted) {
        text.line(format_args!("Readers follow the history on {hosted}, which was applied later."));
    } else if !others.is_empty() {
        text.line(format_args!(
            "Readers follow this history, on {hosted}. --wire shows those on {others}."
        ));
    }
}

fn sequence(text: &str) -> Result<u64, &'static str> {
    text.trim_start_matches('@').parse().or(Err("an entry is a number, such as @3"))
}
