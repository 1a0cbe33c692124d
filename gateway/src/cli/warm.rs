//! `pubgate warm`

use std::process::ExitCode;

use anyhow::bail;
use pubgate_catalog::Wire;
use pubgate_openapi::{WarmOutcome, WarmResult};
use serde_json::json;

use super::Context;
use super::connect::Connect;
use super::failure::Usage;
use super::identity::{IdentityArgs, Namespace, Owner};
use super::output::Activity;
use crate::text::short;

/// Have a replica verify and cache publications, or pull from a worker
///
/// Warms a whole namespace, one identity in it, or a --source. Fails if anything is missing or
/// could not be warmed.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    namespace: Namespace,
    /// Pull the catalog from this entry of the gateway's [workers], and publish it
    #[arg(long, value_name = "NAME", conflicts_with_all = ["which_namespace", "identity"])]
    source: Option<String>,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    owner: Owner,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let results = Activity::new("Warming").during(self.warm(cx)).await?;
        cx.out.result(&json!({"results": results}), |text| {
            if results.is_empty() {
                text.line("Nothing to warm.");
            }
            let rows =
                results.iter().map(|WarmResult { key, outcome, identity, detail, .. }| {
                    let what = identity.as_ref().map(ToString::to_string).unwrap_or_default();
                    [
                        outcome.to_string(),
                        short(key).into(),
                        what,
                        detail.clone().unwrap_or_default(),
                    ]
                });
            text.table("", rows);
        })?;
        let failed = |result: &WarmResult| {
            matches!(result.outcome, WarmOutcome::Failed | WarmOutcome::Missing)
        };
        Ok(super::exit_status(!results.iter().any(failed)))
    }

    async fn warm(&self, cx: &Context) -> anyhow::Result<Vec<WarmResult>> {
        if let Some(source) = &self.source {
            return Ok(self.connect.admin(cx)?.warm_source(source).await?);
        }
        let namespace = self.namespace.required()?;
        let IdentityArgs { revision, version, wire, profiles, .. } = &self.identity;
        Ok(match (revision, version) {
            (Some(revision), Some(version)) => {
                let identity =
                    self.identity.complete(namespace, revision, *version, Wire::REFERENCE)?;
                self.connect.admin(cx)?.warm_identity(&self.owner.of(identity)?).await?
            }
            (None, None)
                if !self.identity.has_audience() && wire.is_none() && profiles.is_empty() =>
            {
                self.connect.admin(cx)?.warm_namespace(namespace).await?
            }
            _ => bail!(Usage(
                "give the namespace alone, or with --scope, --revision and --version".into()
            )),
        })
    }
}
