//! `pubgate gc`

use std::process::ExitCode;

use super::Context;
use super::connect::Connect;
use super::output::Activity;
use crate::text::{counted, size};

/// Remove what has expired from the store
///
/// The gateway does this by itself every gc.interval. It is safe at any time, and never breaks a
/// URL that was handed out. The token needs the admin action on every namespace (*).
#[derive(clap::Args)]
pub(super) struct Args {
    /// Count what would be removed, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let admin = self.connect.admin(cx)?;
        let report = Activity::new("Collecting").during(admin.gc(self.dry_run)).await?;
        cx.out.result(&report, |text| {
            let removed = [
                (report.objects, "object"),
                (report.history_copies, "history copy"),
                (report.records + report.tombstoned, "expired record"),
                (report.leases, "lease"),
            ];
            let removed = removed.into_iter().filter(|&(count, _)| count > 0);
            let removed: Vec<_> = removed.map(|(count, noun)| counted(count, noun)).collect();
            if removed.is_empty() {
                text.line("Nothing to remove.");
            } else {
                let verb = if self.dry_run { "Would remove" } else { "Removed" };
                text.line(format_args!("{verb} {} ({})", removed.join(", "), size(report.bytes)));
            }
            if report.unreadable > 0 {
                let unreadable = counted(report.unreadable, "unreadable record");
                text.line(format_args!("Left {unreadable} alone; `pubgate verify` says more"));
            }
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
