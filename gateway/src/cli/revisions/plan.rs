//! `pubgate plan`

use std::path::Path;
use std::process::ExitCode;

use anyhow::bail;
use pubgate_catalog::Catalog;
use pubgate_openapi::Plan;

use super::find::{Finder, Found, decode, is_file};
use super::steps::{self, Allow};
use crate::cli::Context;
use crate::cli::connect::Connect;
use crate::cli::failure::Usage;
use crate::cli::findings::Refusal;
use crate::cli::identity::{self, IdentityArgs};
use crate::cli::output::Activity;
use crate::cli::source::{self, SourceArgs};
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
  pubgate plan r41 r42 -n shop --scope public"
)]
pub(in crate::cli) struct Args {
    /// OLD and NEW, or NEW alone. --revision, --version and --profiles describe NEW
    #[arg(value_name = "CATALOG", num_args = 0..=2)]
    catalogs: Vec<String>,
    /// The namespace in which to look up revisions
    #[arg(short, long, value_parser = identity::namespace)]
    namespace: Option<String>,
    #[command(flatten)]
    allow: Allow,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    #[command(flatten)]
    connect: Connect,
}

impl Args {
    pub(in crate::cli) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let plan = match (&self.namespace, self.catalogs.as_slice()) {
            (_, [_, _, _, ..]) => bail!(Usage("give at most two catalogs, OLD and NEW".into())),
            (None, [old, new]) => self.offline(cx, old, new)?,
            (None, _) => bail!(Usage(
                "give two files, or --namespace and --scope to compare with what is current".into()
            )),
            (Some(_), [old, new]) if is_file(old) && is_file(new) => self.offline(cx, old, new)?,
            (Some(namespace), _) => {
                let planning = self.online(cx, namespace);
                let (plan, warning) = Activity::new("Planning").during(planning).await?;
                cx.out.stderr(|text| warning.iter().for_each(|warning| text.line(warning)));
                plan
            }
        };
        let allow = &self.allow.ids;
        self.allow.warn_of_unused(cx, &plan, |_| false);
        cx.out.result(&plan, |text| {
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

    fn offline(&self, cx: &Context, old: &str, new: &str) -> anyhow::Result<Plan> {
        let old_file = self.source.read(cx, Path::new(old), self.identity.wire)?;
        let new_file = self.source.load(cx, Path::new(new), self.identity.wire)?;
        source::warn(cx, new, &new_file);
        check(new, &new_file)?;
        Ok(pubgate_catalog::plan(&decode(old, &old_file)?, &decode(new, &new_file)?).into())
    }

    /// The plan, and a warning to go with it.
    async fn online(
        &self,
        cx: &Context,
        namespace: &str,
    ) -> anyhow::Result<(Plan, Option<String>)> {
        let finder = Finder::new(cx, &self.connect, namespace, self.identity.scope.as_deref())?;
        let finder = finder.reading(&self.source);
        let (old, new) = match self.catalogs.as_slice() {
            [old, new] => (Some(old), Some(new)),
            other => (None, other.first()),
        };
        let new = finder.find(new.map(String::as_str), &self.identity).await?;
        if let Found::File { name, file } = &new {
            source::warn(cx, name, file);
        }
        let finder = finder.reading(&self.source.allowing_warnings());
        let old = match old {
            Some(old) => Some(finder.find(Some(old), &self.flags_of_old()).await?),
            None => None,
        };
        let (scope, wire) = (finder.read_scope().await?, new.wire()?);
        let warning = if old.is_none() { scope.baseline_notice(wire) } else { None };
        let plan = match (old, new) {
            (None, Found::Published(new)) => finder.client.plan(&new).await?,
            (None, Found::Entry(new)) => finder.client.plan_rollback(&new).await?,
            (Some(Found::Published(old)), Found::Published(new)) => {
                finder.client.plan_between(&old, &new).await?
            }
            (None, Found::File { name, file }) => {
                let old = scope.baseline(wire).cloned().map(Found::from);
                let sha256 = file.sha256();
                let mut plan = plan_locally(&finder, old, Found::File { name, file }).await?;
                (plan.sha256, plan.expected_sequence) = (Some(sha256), Some(scope.sequence(wire)));
                plan
            }
            (old, new) => plan_locally(&finder, old, new).await?,
        };
        Ok((plan, warning))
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
async fn plan_locally(finder: &Finder<'_>, old: Option<Found>, new: Found) -> anyhow::Result<Plan> {
    if let Found::File { name, file } = &new {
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
