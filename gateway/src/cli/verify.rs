//! `pubgate verify`

use std::process::ExitCode;

use pubgate_openapi::Damage;

use super::Context;
use super::connect::Connect;
use super::identity::Namespace;
use super::output::Activity;
use crate::text::{counted, short};

/// Read every live publication, history and lease back from the store, and report damage
///
/// Covers one namespace, or all that the token may access. Fails if any damage is left.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Repair damage that has only one possible fix, and retire damaged publications so that they
    /// are built again
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let admin = self.connect.admin(cx)?;
        let activity = Activity::new("Verifying");
        let report = activity.count_pages(&admin).verify(self.namespace.get(), self.repair).await?;
        drop(activity);
        cx.out.result(&report, |text| {
            let rows = report.damaged.iter().map(
                |Damage { kind, namespace, key, detail, repaired, .. }| {
                    let state = match (repaired, kind.as_str()) {
                        (false, _) => "damaged",
                        (true, "object" | "") => "retired",
                        (true, _) => "repaired",
                    };
                    [state, namespace, short(key), detail].map(String::from)
                },
            );
            text.table("", rows);
            let left = report.damaged.iter().filter(|damage| !damage.repaired).count();
            let summary = match report.damaged.len() {
                0 => "no damage".into(),
                count if left == 0 => format!("{count} damaged, and now mended or retired"),
                count if self.repair => {
                    format!("{count} damaged, of which {left} could not be mended")
                }
                count => {
                    format!("{count} damaged; --repair mends or retires what it can")
                }
            };
            let others = [(report.histories, "history"), (report.leases, "lease")];
            let others = others.into_iter().filter(|(count, _)| *count > 0);
            let others = String::from_iter(
                others.map(|(count, noun)| format!(", {}", counted(count, noun))),
            );
            text.line(format_args!(
                "Checked {}{others}: {summary}",
                counted(report.checked, "publication")
            ));
        })?;
        Ok(super::exit_status(report.damaged.iter().all(|damage| damage.repaired)))
    }
}
