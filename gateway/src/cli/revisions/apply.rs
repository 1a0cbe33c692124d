//! `pubgate apply`

use std::process::ExitCode;

use anyhow::{bail, ensure};
use pubgate_client::ErrorKind;
use pubgate_openapi::{HistoryEntry, Identity, Plan};

use super::change::{Change, Outcome};
use super::find::{Finder, FoundCatalog};
use super::steps;
use crate::cli::Context;
use crate::cli::output::Activity;

/// Make a published revision current, or roll back to an older one
///
/// It plans against the hosted catalog, and applies that plan unless a tightening or breaking step
/// is not allowed (exit 3) or someone else applied meanwhile (exit 1). In those two cases nothing
/// is written.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate apply shop.toml -n shop --scope public
  pubgate apply r42 -n shop --scope public --allow drop_view:main.open_orders
  pubgate apply @3 -n shop --scope public")]
pub(in crate::cli) struct Args {
    /// A revision, a history entry (@3), or a file that was published with the same flags
    #[arg(value_name = "CATALOG", required_unless_present = "revision")]
    catalog: Option<String>,
    #[command(flatten)]
    change: Change,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let Self { catalog, change } = self;
        let finder = change.finder(cx)?;
        let found = finder.find(catalog.as_deref(), &change.identity).await?;
        let identity = finder.identity(&found, &change.identity)?;
        let plan = Activity::new("Planning").during(plan(&finder, &found, &identity)).await?;
        let (plan, scope) = (change.bind(plan), finder.read_scope().await?);

        let outcome = match Outcome::already_in_force(&scope, &identity, &plan) {
            Some(outcome) => outcome,
            None => {
                let notice = scope.baseline_notice(identity.validate()?);
                cx.out.stderr(|text| notice.iter().for_each(|notice| text.line(notice)));
                change.allow.warn_of_unused(cx, &plan);
                match change.apply(&finder, &scope, &identity, plan).await? {
                    Ok(outcome) => outcome,
                    Err(refused) => return refused.report(cx, &refused),
                }
            }
        };
        cx.out.result(&outcome, |text| {
            let HistoryEntry { sequence, identity, .. } = &outcome.entry;
            if outcome.applied {
                steps::describe(&outcome.plan, &change.allow.steps(&outcome.plan), text);
            }
            let state = if outcome.applied { "Applied as" } else { "Already current as" };
            text.line(format_args!("{state} @{sequence}: {identity}"));
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn plan(
    finder: &Finder<'_>,
    found: &FoundCatalog,
    identity: &Identity,
) -> anyhow::Result<Plan> {
    let planned = match found {
        FoundCatalog::Entry(entry) => finder.client.plan_rollback(entry).await,
        FoundCatalog::File { .. } | FoundCatalog::Published(_) => {
            finder.client.plan(identity).await
        }
    };
    let FoundCatalog::File { name, file } = found else { return Ok(planned?) };
    if planned.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotPublished) {
        bail!(
            "{name} is not published as {identity}; run `pubgate publish` with the same flags first"
        );
    }
    let plan = planned?;
    ensure!(
        plan.sha256 == Some(file.sha256()),
        "{name} differs from what is published as {identity}; publish it under a new --revision"
    );
    Ok(plan)
}
