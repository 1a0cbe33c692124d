//! The jobs that a replica runs by itself: collection, and the `[[warm]]` entries.
//!
//! Each entry is warmed before the replica is ready, and then hourly. A file that is not a valid
//! catalog stops startup. An entry whose worker or store is down does not, and is retried sooner.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use backon::{ExponentialBuilder, Retryable};
use pubgate_openapi::{Identity, WarmOutcome, WarmResult};

use super::Maintenance;
use super::warm::Destination;
use crate::config::{Config, Warm, WarmFile, as_url};
use crate::error::Error;
use crate::runtime::Compute;
use crate::sources::{self, CatalogFile, LoadError, Reading};

const WARM_INTERVAL: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

impl Maintenance {
    /// Starts the periodic collector, unless `gc.interval` is zero.
    pub(crate) fn schedule_collection(self: &Arc<Self>, config: &Config) {
        if !config.gc.interval.is_zero() {
            self.runtime.in_background(self.clone().collect_periodically(config.gc.interval));
        }
    }

    /// Warms each `[[warm]]` entry once and schedules its next warming. Returns the identities of
    /// the files and workers that were warmed.
    pub(crate) async fn start_warming(
        self: &Arc<Self>,
        config: Arc<Config>,
    ) -> anyhow::Result<Vec<Identity>> {
        let mut warmed = Vec::new();
        for entry in &config.warm {
            let pause = match self.warm_entry(&config, entry).await {
                Ok(identity) => {
                    warmed.extend(identity);
                    WARM_INTERVAL
                }
                Err(cause) if matches!(entry, Warm::File(_)) && !is_transient(&cause) => {
                    return Err(cause);
                }
                Err(cause) => {
                    self.report_failure(&cause);
                    FIRST_RETRY
                }
            };
            self.runtime.in_background(self.clone().keep_warm(
                config.clone(),
                entry.clone(),
                pause,
            ));
        }
        Ok(warmed)
    }

    async fn keep_warm(self: Arc<Self>, config: Arc<Config>, entry: Warm, first_pause: Duration) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY)
            .with_max_delay(LONGEST_RETRY)
            .without_max_times();
        tokio::time::sleep(first_pause).await;
        loop {
            let warm = || self.warm_entry(&config, &entry);
            warm.retry(backoff).notify(|cause, _| self.report_failure(cause)).await.ok();
            tokio::time::sleep(WARM_INTERVAL).await;
        }
    }

    /// Returns the identity that was published, unless the entry is a whole namespace.
    async fn warm_entry(&self, config: &Config, entry: &Warm) -> anyhow::Result<Option<Identity>> {
        let result = match entry {
            Warm::Namespace(namespace) => {
                let warmed = self.warm_every_page(namespace).await;
                return warmed.map(|()| None).with_context(|| format!("warming {namespace}"));
            }
            Warm::Source(name) => {
                self.warm_source(name).await.with_context(|| format!("warming {name}"))?
            }
            Warm::File(entry) => {
                let CatalogFile { bytes, wire, .. } = load(config, entry).await?;
                let WarmFile { namespace, scope, revision, version, .. } = entry.clone();
                let destination = Destination { namespace, scope, wire, revision, version };
                self.warm_envelope(destination, bytes).await.with_context(|| describe(entry))?
            }
        };
        let WarmResult { key, outcome, identity, .. } = result;
        tracing::info!(identity = identity.as_ref().map(tracing::field::display), key, %outcome, "warmed");
        Ok(identity)
    }

    /// Warms a whole namespace, and then fails if any of its publications did.
    async fn warm_every_page(&self, namespace: &str) -> anyhow::Result<()> {
        let (mut cursor, mut failure) = (None, None);
        loop {
            let page = self.warm_namespace(namespace, cursor.as_deref()).await?;
            let mut results = page.results.into_iter();
            failure = failure.or(results.find(|result| result.outcome == WarmOutcome::Failed));
            cursor = page.next_cursor;
            match (&cursor, &failure) {
                (Some(_), _) => {}
                (None, None) => return Ok(()),
                (None, Some(WarmResult { key, detail, .. })) => {
                    bail!("{key}: {}", detail.as_deref().unwrap_or_default())
                }
            }
        }
    }

    fn report_failure(&self, cause: &anyhow::Error) {
        self.metrics.warm_failure();
        tracing::warn!(cause = format!("{cause:#}"), "warming failed, and will be tried again");
    }
}

/// Loads and checks every `[[warm]]` file, and publishes nothing.
pub(crate) async fn check_warm_files(config: &Config) -> anyhow::Result<()> {
    for entry in &config.warm {
        let Warm::File(entry) = entry else { continue };
        // A folder in a store is read only when it is warmed, where an outage is retried.
        if as_url(&entry.file).is_some() {
            continue;
        }
        let CatalogFile { bytes, wire, version, .. } = load(config, entry).await?;
        let checked = Compute::Pool.run(move || pubgate_catalog::check(&bytes, wire)).await?;
        checked.with_context(|| describe(entry))?;
        if let Some(declared) = entry.version.filter(|declared| *declared != version) {
            bail!("{}: its catalog version is {version}, not {declared}", describe(entry));
        }
    }
    Ok(())
}

async fn load(config: &Config, entry: &WarmFile) -> anyhow::Result<CatalogFile> {
    let (config, owned) = (config.clone(), entry.clone());
    let read = move || {
        let (wire, location) = (owned.wire, owned.location.as_deref());
        sources::load(
            &owned.file,
            &Reading { config: &config, wire, location, progress: &|_, _| () },
        )
    };
    let loaded = Compute::Pool.run(read).await?;
    let loaded = loaded.map_err(|cause| match cause {
        LoadError::Description(faults) => {
            anyhow!("\n{}", faults.render(&entry.file.display().to_string()))
        }
        LoadError::Store(cause) => Error::from(cause).into(),
        other => other.into(),
    });
    loaded.with_context(|| describe(entry))
}

fn describe(entry: &WarmFile) -> String {
    format!("the [[warm]] file {}", entry.file.display())
}

fn is_transient(cause: &anyhow::Error) -> bool {
    cause.downcast_ref::<Error>().is_some_and(Error::is_transient)
}
