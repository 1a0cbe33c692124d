//! `pubgate plan`

use std::path::Path;
use std::process::ExitCode;

use anyhow::{bail, ensure};
use pubgate_catalog::Catalog;
use pubgate_catalog::source::Locator;
use pubgate_openapi::Plan;

use super::find::{Finder, FoundCatalog, decode, is_file};
use super::scope::Scope;
use super::{notes, steps};
use crate::cli::Context;
use crate::cli::allow::Allow;
use crate::cli::connect::Connect;
use crate::cli::failure::Usage;
use crate::cli::findings::Refusal;
use crate::cli::format::Format;
use crate::cli::identity::{self, IdentityArgs};
use crate::cli::output::Activity;
use crate::cli::source::{self, SourceArgs};
use crate::cli::worker::{self, WorkerArgs};
use crate::sources::CatalogFile;

/// Show what changes from one catalog to another, and whether apply would accept it
///
/// Two files are compared offline. With --namespace and --scope, each side may also be a revision,
/// a history entry (@3) or `current`, and OLD defaults to the hosted catalog. Exits with
/// 3 if a tightening or breaking step is not allowed.
#[derive(clap::Args)]
#[command(
    override_usage = "pubgate plan [OPTIONS] [OLD] <NEW>",
    after_help = "Examples:
  pubgate plan shop-v1.arrow shop.toml
  pubgate plan shop.toml -n shop --scope public
  pubgate plan r41 r42 -n shop --scope public
  pubgate plan shop.toml -n shop --scope public --require-history --format markdown
  pubgate plan --from-worker http://127.0.0.1:8080 --wire vgi.v2/2.2 -n shop --scope public"
)]
pub(in crate::cli) struct Args {
    /// The catalogs to compare: OLD and NEW, or only NEW. With --from-worker, the worker's catalog
    /// is NEW, so give at most OLD. The flags --revision, --version and --profiles apply only to
    /// NEW
    #[arg(value_name = "CATALOG", num_args = 0..=2)]
    catalogs: Vec<String>,
    /// The namespace in which to look up revisions
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: Option<String>,
    /// Fail if the scope has no history. Otherwise a mistyped scope is compared with an empty
    /// catalog, and every step looks safe
    #[arg(long, requires = "namespace")]
    require_history: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    allow: Allow,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    worker: WorkerArgs,
    #[command(flatten)]
    connect: Connect,
}

/// A plan, with the warnings and source positions that are printed with it.
struct PlanOutput {
    plan: Plan,
    warnings: Vec<String>,
    /// The new catalog's path and locator, if it was built from a source.
    source: Option<(String, Locator)>,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        self.format.check(cx)?;
        let PlanOutput { plan, warnings, source } = match self.plan(cx).await {
            Err(error) if self.format != Format::Text => {
                let shown = |error| self.format.show_failure(cx, "plan", error);
                let report = error.downcast::<Refusal>().map_err(shown)?.to_report();
                cx.out.result(&(), |text| report.describe("plan", self.format, text))?;
                return Ok(ExitCode::FAILURE);
            }
            planned => planned?,
        };
        cx.out.stderr(|text| warnings.iter().for_each(|warning| text.line(warning)));
        let allow = &self.allow.steps(&plan);
        self.allow.warn_of_unused(cx, &plan);
        cx.out.result(&plan, |text| {
            if self.format != Format::Text {
                let source = source.as_ref().map(|(path, locator)| (path.as_str(), locator));
                return notes::of(&plan, allow, source).describe("plan", self.format, text);
            }
            steps::describe(&plan, allow, text);
            steps::describe_remedy(plan.blocked(allow).map(|step| &step.id), text);
            if let Some((sha256, sequence)) = plan.sha256.as_ref().zip(plan.expected_sequence) {
                text.line("To apply this very plan and no other, give `pubgate apply`:");
                text.line(format_args!("  --expected-sequence {sequence} --sha256 {sha256}"));
            }
        })?;
        let is_blocked = plan.blocked(allow).next().is_some();
        Ok(if is_blocked { super::blocked() } else { ExitCode::SUCCESS })
    }

    async fn plan(&self, cx: &Context) -> anyhow::Result<PlanOutput> {
        // With `--from-worker`, the worker's catalog is NEW, so an argument can only be OLD.
        let (old, new) = match (self.worker.is_given(), self.catalogs.as_slice()) {
            (true, [] | [_]) => (self.catalogs.first(), None),
            (true, _) => bail!(Usage("with --from-worker, give at most one catalog, OLD".into())),
            (false, [old, new]) => (Some(old), Some(new)),
            (false, [] | [_]) => (None, self.catalogs.first()),
            (false, _) => bail!(Usage("give at most two catalogs, OLD and NEW".into())),
        };
        let (old, new) = (old.map(String::as_str), new.map(String::as_str));
        match (&self.namespace, old) {
            (None, None) => bail!(Usage(
                "give two files, or --namespace and --scope to compare with what is current".into()
            )),
            (None, Some(old)) => self.offline(cx, old, new).await,
            (_, Some(old)) if is_file(old) && new.is_some_and(is_file) && !self.require_history => {
                self.offline(cx, old, new).await
            }
            (Some(namespace), _) => {
                Activity::new("Planning").during(self.online(cx, namespace, old, new)).await
            }
        }
    }

    async fn pull(&self, cx: &Context) -> anyhow::Result<(String, CatalogFile)> {
        let (namespace, policy) = (self.namespace.as_deref(), self.connect.fetch_policy(cx)?);
        let file = self.worker.pull(cx, namespace, self.identity.wire, policy).await?;
        self.source.enforce(worker::NAME, &file)?;
        Ok((worker::NAME.into(), file))
    }

    /// Returns the new catalog's path and locator, and prints its build warnings in the text format
    /// only. The warnings quote source lines, which GitHub Actions could read as workflow commands.
    fn note_source(
        &self,
        cx: &Context,
        name: &str,
        file: &CatalogFile,
    ) -> Option<(String, Locator)> {
        if self.format == Format::Text {
            source::warn(cx, name, file);
        }
        file.locator.clone().map(|locator| (name.to_owned(), locator))
    }

    async fn offline(
        &self,
        cx: &Context,
        old: &str,
        new: Option<&str>,
    ) -> anyhow::Result<PlanOutput> {
        let old_file = self.source.read(cx, Path::new(old), self.identity.wire)?;
        let (new, new_file) = match new {
            Some(new) => (new.into(), self.source.load(cx, Path::new(new), self.identity.wire)?),
            None => self.pull(cx).await?,
        };
        let source = self.note_source(cx, &new, &new_file);
        check(&new, &new_file)?;
        let plan = pubgate_catalog::plan(&decode(old, &old_file)?, &decode(&new, &new_file)?);
        Ok(PlanOutput { plan: plan.into(), warnings: Vec::new(), source })
    }

    async fn online(
        &self,
        cx: &Context,
        namespace: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> anyhow::Result<PlanOutput> {
        let finder = Finder::new(cx, &self.connect, namespace, self.identity.scope.as_deref())?;
        let finder = finder.with_source_args(&self.source);
        let new = match self.worker.is_given() {
            true => self.pull(cx).await.map(|(name, file)| FoundCatalog::File { name, file })?,
            false => finder.find(new, &self.identity).await?,
        };
        let source = match &new {
            FoundCatalog::File { name, file } => self.note_source(cx, name, file),
            _ => None,
        };
        let finder = finder.with_source_args(&self.source.allowing_warnings());
        let old = match old {
            Some(old) => Some(finder.find(Some(old), &self.flags_of_old()).await?),
            None => None,
        };
        let (scope, wire) = (finder.read_scope().await?, new.wire()?);
        ensure!(
            !self.require_history || scope.baseline(wire).is_some(),
            "{} has no history; check both names, or start one with `pubgate deploy --create`",
            scope.name
        );
        let mut warnings = Vec::from_iter(scope.baseline_notice(wire).filter(|_| old.is_none()));
        if self.worker.is_given() {
            warnings.extend(self.check_revision(&finder, &scope, &new).await?);
        }
        let plan = match (old, new) {
            (None, FoundCatalog::Published(new)) => finder.client.plan(&new).await?,
            (None, FoundCatalog::Entry(new)) => finder.client.plan_rollback(&new).await?,
            (Some(FoundCatalog::Published(old)), FoundCatalog::Published(new)) => {
                finder.client.plan_between(&old, &new).await?
            }
            (None, FoundCatalog::File { name, file }) => {
                let old = scope.baseline(wire).cloned().map(FoundCatalog::from);
                let sha256 = file.sha256();
                let mut plan =
                    plan_locally(&finder, old, FoundCatalog::File { name, file }).await?;
                (plan.sha256, plan.expected_sequence) = (Some(sha256), Some(scope.sequence(wire)));
                plan
            }
            (old, new) => plan_locally(&finder, old, new).await?,
        };
        Ok(PlanOutput { plan, warnings, source })
    }

    /// Detects a worker whose catalog changed while its revision or version did not, which would
    /// leave readers with stale caches. Fails if the catalog differs from the one that `--revision`
    /// names. Without that flag, returns a warning if it differs from the hosted catalog of the
    /// same version, other than 0, which a worker that keeps no version reports.
    async fn check_revision(
        &self,
        finder: &Finder<'_>,
        scope: &Scope,
        pulled: &FoundCatalog,
    ) -> anyhow::Result<Option<String>> {
        let identity = finder.identity(pulled, &self.identity)?;
        let is_named = self.identity.revision.is_some();
        let entry = scope.baseline(pulled.wire()?).filter(|entry| match is_named {
            true => entry.identity == identity,
            false => identity.version > 0 && entry.identity.version == identity.version,
        });
        let earlier = match is_named && finder.client.descriptor(&identity).await?.is_some() {
            true => FoundCatalog::Published(identity.clone()),
            false => match entry {
                Some(entry) => entry.clone().into(),
                None => return Ok(None),
            },
        };
        let (old, new) = (finder.catalog(&earlier).await?, finder.catalog(pulled).await?);
        let steps = pubgate_catalog::plan(&old, &new).steps;
        let Some(first) = steps.first() else { return Ok(None) };
        let changed = format!(
            "{} differs from {} in {}, such as {}",
            worker::NAME,
            earlier.name(),
            crate::text::counted(steps.len(), "step"),
            first.id
        );
        ensure!(!is_named, "{changed}; give the worker a new revision or catalog version");
        Ok(Some(format!("warning: {changed}, but has the same catalog version")))
    }

    fn flags_of_old(&self) -> IdentityArgs {
        let IdentityArgs { scope, wire, .. } = &self.identity;
        IdentityArgs {
            scope: scope.clone(),
            attachment: None,
            revision: None,
            version: None,
            wire: *wire,
            profiles: Vec::new(),
        }
    }
}

/// Plans in this process, so that a file need not be published first.
async fn plan_locally(
    finder: &Finder<'_>,
    old: Option<FoundCatalog>,
    new: FoundCatalog,
) -> anyhow::Result<Plan> {
    if let FoundCatalog::File { name, file } = &new {
        check(name, file)?;
    }
    let old = match &old {
        Some(old) => finder.catalog(old).await?,
        None => Catalog::default(),
    };
    Ok(pubgate_catalog::plan(&old, &finder.catalog(&new).await?).into())
}

/// Checks the new catalog against the rules, because a plan to one that cannot be published would
/// mislead. The old catalog only has to decode.
fn check(name: &str, file: &CatalogFile) -> anyhow::Result<()> {
    let checked = pubgate_catalog::check(&file.bytes, file.wire);
    Ok(checked.map(drop).map_err(|invalid| Refusal::of_invalid(name, &invalid))?)
}
