//! `pubgate purge`

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use pubgate_openapi::PurgeReport;
use serde::Serialize;

use super::Context;
use super::connect::Connect;
use super::failure::Usage;
use super::identity::Namespace;
use super::output::Activity;
use crate::text::{counted, size};

/// Remove a namespace, with its histories, publications and objects
///
/// This cannot be undone, and it breaks the URLs that were handed out. Stop the namespace's
/// publishers first. If the command is interrupted, run it again.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Count what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Serialize)]
struct Outcome {
    dry_run: bool,
    #[serde(flatten)]
    report: PurgeReport,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let (namespace, admin) = (self.namespace.required()?, self.connect.admin(cx)?);
        let mut report = Activity::new("Counting").during(admin.purge(namespace, true)).await?;
        if let Some(held) = describe(&report).filter(|_| !self.dry_run) {
            if !self.yes {
                confirm(cx, namespace, &held)?;
            }
            let activity = Activity::new("Purging");
            report = activity.count_pages(&admin).purge(namespace, false).await?;
        }
        let (held, verb) =
            (describe(&report), if self.dry_run { "Would remove" } else { "Removed" });
        cx.out.result(&Outcome { dry_run: self.dry_run, report }, |text| match held {
            Some(held) => text.line(format_args!("{verb} {namespace}: {held}")),
            None => text.line(format_args!("{namespace} holds nothing.")),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

/// `None` if the report counts nothing.
fn describe(
    PurgeReport { histories, records, leases, objects, bytes, .. }: &PurgeReport,
) -> Option<String> {
    let kinds =
        [(*histories, "history"), (*records, "record"), (*leases, "lease"), (*objects, "object")];
    let held = Vec::from_iter(
        kinds.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)),
    );
    (!held.is_empty()).then(|| format!("{} ({})", held.join(", "), size(*bytes)))
}

fn confirm(cx: &Context, namespace: &str, held: &str) -> anyhow::Result<()> {
    if !io::stdin().is_terminal() {
        bail!(Usage(format!("{namespace} holds {held}; to remove that for good, add --yes")));
    }
    cx.out.stderr(|text| {
        text.line(format_args!("{namespace} holds {held}. To remove that for good, type its name:"))
    });
    let mut typed = String::new();
    io::stdin().read_line(&mut typed)?;
    ensure!(typed.trim() == namespace, "that is not its name, so nothing was removed");
    Ok(())
}
