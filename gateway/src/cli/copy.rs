//! `pubgate copy`

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, bail, ensure};
use pubgate_storage::{Repository, StoreSettings, SystemClock, SystemEntropy};

use super::Context;
use super::failure::Usage;
use super::output::Activity;
use crate::config::{Config, Flag, Purpose};
use crate::format::paths;
use crate::maintenance::{CopyReport, StoreCopy};
use crate::text::{counted, size};

/// Copy a store to another, to move it or back it up
///
/// It talks to the two stores, and needs no gateway. Everything is verified, and nothing is
/// deleted. Run it again to resume, or to bring the copy up to date.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pubgate copy ./pubgate-data/store s3://catalogs/pubgate
  pubgate copy production.toml ./backup")]
pub(super) struct Args {
    /// A store (./dir, or an s3://, r2:// or gs:// URL), or a .toml file whose [store] section
    /// names one
    from: String,
    /// The same, for the destination
    to: String,
    /// Also replace the destination's records that are newer than the source's, or unrelated to
    /// them
    #[arg(long)]
    overwrite: bool,
}

impl Args {
    pub(super) async fn run(self, cx: &Context) -> anyhow::Result<ExitCode> {
        let (from, to) = (settings(cx, "FROM", &self.from)?, settings(cx, "TO", &self.to)?);
        let place = |store: &StoreSettings| {
            (store.url.trim_end_matches('/').to_owned(), store.endpoint_in_force())
        };
        if place(&from) == place(&to) || to.url.starts_with("memory:") {
            bail!(Usage("TO must be another store than FROM, and not memory://".into()));
        }
        let from = self.open_source(&from).await?;
        let to = open(&to).context("TO")?;
        to.probe().await.context("TO failed its probe")?;

        let activity = Activity::new("Copying");
        let count = activity.counter();
        let on_key = || count(1);
        let copied = activity.during(StoreCopy::run(&from, &to, self.overwrite, &on_key)).await;
        let report = copied.context("the copy stopped; run the same command to resume it")?;
        cx.out.result(&report, |text| {
            let CopyReport { objects, bytes, records, unchanged, problems } = &report;
            problems.iter().for_each(|problem| text.line(problem));
            text.line(format_args!(
                "Copied {} ({}) and {}; {unchanged} already there; {}",
                counted(*objects, "object"),
                size(*bytes),
                counted(*records, "record"),
                counted(problems.len(), "problem"),
            ));
        })?;
        Ok(super::exit_status(report.problems.is_empty()))
    }

    /// Refuses a source that holds nothing, since its name is probably mistyped.
    async fn open_source(&self, settings: &StoreSettings) -> anyhow::Result<Repository> {
        let is_empty = || format!("{} holds no pubgate store", self.from);
        let folder = url::Url::parse(&settings.url).ok().filter(|url| url.scheme() == "file");
        // Check a directory before opening it, because opening would initialize a store in it.
        let folder = folder.and_then(|url| url.to_file_path().ok());
        ensure!(folder.is_none_or(|folder| folder.join(paths::RECORDS).is_dir()), is_empty());
        let store = open(settings).context("FROM")?;
        ensure!(
            !store.list(&paths::name(paths::RECORDS), None, 1).await.context("FROM")?.is_empty(),
            is_empty()
        );
        Ok(store)
    }
}

/// The store settings for one argument. A URL uses the endpoint and credentials in this command's
/// settings. A `.toml` file supplies its own, and `PUBGATE_STORE__` variables do not override them.
fn settings(cx: &Context, name: &'static str, given: &str) -> anyhow::Result<StoreSettings> {
    let mut sources = cx.sources.clone();
    if Path::new(given).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
    {
        sources.file = Some(given.into());
        sources.variables.retain(|name, _| !name.starts_with("PUBGATE_STORE__"));
    } else {
        sources.flags.push(Flag { name, setting: "store.url", value: given.into() });
    }
    Ok(Config::load(&sources, Purpose::Calling)?.store_settings())
}

fn open(settings: &StoreSettings) -> anyhow::Result<Repository> {
    Ok(Repository::new(
        pubgate_storage::open(settings)?,
        Arc::new(SystemClock),
        Arc::new(SystemEntropy),
    ))
}
