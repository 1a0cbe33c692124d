//! `pubgate deploy`
//!
//! The command plans locally first, so a blocked or stale deployment publishes nothing. The gateway
//! plans again when it applies, and its plan is the one that decides.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use pubgate_catalog::translate::{read_profiles, render};
use pubgate_catalog::{Catalog, Wire};
use pubgate_openapi::{HistoryEntry, Identity, Plan};

use super::change::{Change, Outcome, RefusedPlan};
use super::find::{Finder, FoundCatalog};
use super::scope::Scope;
use super::steps;
use crate::cli::findings::{Message, Refusal};
use crate::cli::losses::Losses;
use crate::cli::output::Activity;
use crate::cli::{Context, attach};
use crate::sources::{CatalogFile, Review};
use crate::text::attach::{Instructions, SampleTable};
use crate::text::{counted, size};

/// Host a catalog: check it, plan it, publish it and apply it
///
/// Readers who have attached it see the change without attaching again. If a tightening or breaking
/// step is not allowed (exit 3), or a client could not read a table (exit 1), nothing is published.
/// Deploying what is already hosted changes nothing. The token needs publish and apply.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate deploy shop.toml -n shop --scope public --create
  pubgate deploy shop.toml -n shop --scope public --allow drop_view:main.open_orders
  pubgate deploy out -n shop --scope public --location s3://lake/out
  pubgate deploy @3 -n shop --scope public")]
pub(in crate::cli) struct Args {
    /// A description (.toml), SQL (.sql), an EXPORT DATABASE folder, a folder or s3:// URL of
    /// Parquet files, or an envelope. To roll back, a history entry (@3) or a revision
    #[arg(value_name = "SOURCE", required_unless_present = "revision")]
    source: Option<String>,
    /// Start the scope's history if it has none. Without this, a mistyped scope is an error
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    change: Change,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let Change { namespace, allow, identity: flags, connect, .. } = &self.change;
        let finder = self.change.finder(cx)?;
        let found = self.find(&finder).await?;
        let (name, identity) = (found.name(), finder.identity(&found, flags)?);
        let file = Activity::new("Fetching").during(finder.file(&found)).await?;
        flags.require_version(&name, file.version)?;

        let review = Review::of(&file).map_err(|invalid| Refusal::of_invalid(&name, &invalid))?;
        let warnings = Message::of_warnings(&name, &review.warnings);
        let mut stops = review.stops(&[]);
        stops.retain(|code| !allow.accepts(code));
        // Warnings do not stop a rollback to a history entry, because that entry has been hosted
        // before. The rollback's plan can still block it.
        if !stops.is_empty() && !matches!(found, FoundCatalog::Entry(_)) {
            bail!(Refusal::of_deployment(&name, warnings, &stops));
        }
        cx.out.stderr(|text| Message::describe_all(&warnings, text));
        warn_of_size(cx, &file)?;

        let deploying = self.deploy(cx, &finder, &found, &identity, &file, &review.catalog);
        let (outcome, losses) = (deploying.await?, Losses::of(&review.catalog, file.wire));
        let mut result = match &outcome {
            Ok(outcome) => serde_json::to_value(outcome)?,
            Err(refused) => serde_json::to_value(refused)?,
        };
        result["warnings"] = serde_json::to_value(warnings)?;
        losses.add_to(&mut result)?;
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(refused) => return refused.report(cx, &result),
        };
        let (url, sample) = (connect.readers_url(cx)?, SampleTable::of(&review.catalog));
        let attach = Instructions::new(url.as_str(), namespace, finder.scope, sample.as_ref());
        result["attach"] = serde_json::to_value(&attach)?;
        let tables = &review.catalog.tables;
        let without_scan = tables.iter().filter(|table| table.scan_function.is_none()).count();
        result["tables_without_scan"] = without_scan.into();
        cx.out.result(&result, |text| {
            let HistoryEntry { sequence, identity, .. } = &outcome.entry;
            if outcome.applied {
                steps::describe(&outcome.plan, &allow.steps(&outcome.plan), text);
                text.line("");
            }
            losses.describe(text);
            if without_scan > 0 {
                let (have, they_are) =
                    if without_scan == 1 { ("has", "it is") } else { ("have", "they are") };
                text.line(format_args!(
                    "{without_scan} of {} {have} no scan, so {they_are} listed but cannot be read.",
                    counted(tables.len(), "table")
                ));
            }
            let state = if outcome.applied { "Deployed as" } else { "Already hosted as" };
            text.line(format_args!("{state} @{sequence}: {identity}"));
            attach::describe(&attach, text);
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Resolves the argument. Unlike `apply`, `deploy` treats any existing path as a source, and
    /// looks for a revision in the history first.
    async fn find(&self, finder: &Finder<'_>) -> anyhow::Result<FoundCatalog> {
        let (source, flags) = (self.source.as_deref(), &self.change.identity);
        match source {
            Some(name) if !name.starts_with('@') && Path::new(name).exists() => {
                finder.load(name, flags.wire)
            }
            _ => finder.find_applied_first(source, flags).await,
        }
    }

    async fn deploy(
        &self,
        cx: &Context,
        finder: &Finder<'_>,
        found: &FoundCatalog,
        identity: &Identity,
        file: &CatalogFile,
        catalog: &Catalog,
    ) -> anyhow::Result<Result<Outcome, RefusedPlan>> {
        let scope = finder.read_scope().await?;
        let hosted = scope.hosted.as_ref().context(
            "this gateway does not host catalogs; upgrade it, or use `pubgate publish` and `pubgate apply`",
        )?;
        ensure!(
            hosted.version > 0 || self.create,
            "{} has no history; check both names, or add --create to start one",
            scope.name
        );
        let plan = Activity::new("Planning").during(plan(finder, &scope, file, catalog)).await?;
        let bound = self.change.bind(plan.clone());
        if let Some(outcome) = Outcome::already_in_force(&scope, identity, &bound)
            && bound.sha256 == plan.sha256
        {
            return Ok(Ok(outcome));
        }
        if hosted.version > 0 {
            cx.out.stderr(|text| {
                scope.baseline_notice(file.wire).iter().for_each(|it| text.line(it))
            });
        }
        self.change.allow.warn_of_unused(cx, &plan);
        if let Some(refused) = self.change.foresee_refusal(&plan) {
            return Ok(Err(refused));
        }
        if let FoundCatalog::File { name, .. } = found {
            publish(finder, name, identity, file).await?;
        }
        self.change.apply(finder, &scope, identity, bound).await
    }
}

/// The plan that the gateway would make, if `file` were published.
async fn plan(
    finder: &Finder<'_>,
    scope: &Scope,
    file: &CatalogFile,
    new: &Catalog,
) -> anyhow::Result<Plan> {
    let sha256 = file.sha256();
    let is_same =
        |old: &HistoryEntry| old.sha256 == sha256 && old.identity.wire == file.wire.as_str();
    let mut plan = Plan::from(match scope.baseline(file.wire) {
        Some(old) if is_same(old) => Default::default(),
        Some(old) => pubgate_catalog::plan(&finder.catalog(&old.clone().into()).await?, new),
        None => pubgate_catalog::plan(&Catalog::default(), new),
    });
    (plan.sha256, plan.expected_sequence) = (Some(sha256), Some(scope.sequence(file.wire)));
    Ok(plan)
}

async fn publish(
    finder: &Finder<'_>,
    name: &str,
    identity: &Identity,
    file: &CatalogFile,
) -> anyhow::Result<()> {
    let activity = Activity::new("Publishing");
    let client = activity.watch(&finder.client);
    let published = activity.during(client.publish(identity, file.bytes.clone())).await;
    ensure!(
        !published.map_err(|error| Refusal::of_call(name, error))?.diverged,
        "{name} differs from what is published as {identity}; give a new --revision, or leave it out"
    );
    Ok(())
}

/// Warns if a `vgi.v2` catalog grows past the size limit when it is rendered for `vgi.v3`.
fn warn_of_size(cx: &Context, file: &CatalogFile) -> anyhow::Result<()> {
    let limit = cx.config()?.limits.raw_bytes;
    let rendered =
        || render(&file.bytes, file.wire, Wire::REFERENCE, &read_profiles(), 0, limit as usize);
    if file.wire.is_legacy() && rendered().is_err() {
        cx.out.stderr(|text| {
            text.line(format_args!(
                "warning: for vgi.v3 readers this catalog takes more than {}, so they get no constraints or \
                 indexes unless the gateway's limits.raw_bytes is higher",
                size(limit)
            ));
        });
    }
    Ok(())
}
