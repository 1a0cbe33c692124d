//! `pubgate verify`

use std::process::ExitCode;

use pubgate_openapi::Damage;

use super::Context;
use super::connect::Connect;
use super::identity::Namespace;
use super::output::Activity;
use crate::text::{counted, short};

/// Read every live publication back from the store, and report damage
///
/// Covers one namespace, or all that the token may access. Fails if any damage is left.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Retire the damaged publications, so that they are built again
    #[arg(long)]
    repair: bool,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let admin = self.connect.admin(cx)?;
        let report = Activity::new("Verifying")
            .during(admin.verify(self.namespace.get(), self.repair))
            .await?;
        cx.out.result(&report, |text| {
            let rows =
                report.damaged.iter().map(|Damage { namespace, key, detail, repaired, .. }| {
                    let state = if *repaired { "retired" } else { "damaged" };
                    [state, namespace, short(key), detail].map(String::from)
                });
            text.table("", rows);
            let summary = match report.damaged.len() {
                0 => "no damage".into(),
                count if self.repair => format!("{count} damaged"),
                count => {
                    format!("{count} damaged; --repair retires them, so that they are built again")
                }
            };
            text.line(format_args!(
                "Checked {}: {summary}",
                counted(report.checked, "publication")
            ));
        })?;
        Ok(super::exit_status(report.damaged.iter().all(|damage| damage.repaired)))
    }
}
