//! The jobs that a replica runs by itself: collection, and the `[[warm]]` entries.
//!
//! Each entry is warmed before the replica is ready, and then hourly. A file that is not a valid
//! catalog stops startup. If an entry's worker or store is down, startup continues and the entry is
//! retried with backoff. A file is deployed only once, so that the hourly runs do not undo a
//! rollback.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use backon::{ExponentialBuilder, Retryable};
use pubgate_openapi::{Identity, WarmOutcome, WarmResult};

use super::warm::Destination;
use super::{Deployment, Maintenance};
use crate::config::{Config, Warm, WarmFile, as_url};
use crate::error::Error;
use crate::runtime::Compute;
use crate::sources::{self, CatalogFile, LoadError, LoadSettings};

const WARM_INTERVAL: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

/// A file or a worker's catalog that was warmed.
#[derive(Clone)]
pub(crate) struct Warmed {
    pub(crate) identity: Identity,
    /// `None` unless the entry has `deploy = true`.
    pub(crate) deployment: Option<Deployment>,
}

impl Warmed {
    pub(crate) fn is_published(&self) -> bool {
        !matches!(self.deployment, Some(Deployment::Blocked(_)))
    }
}

impl Maintenance {
    /// Starts the periodic collector, unless `gc.interval` is zero.
    pub(crate) fn schedule_collection(self: &Arc<Self>, config: &Config) {
        if !config.gc.interval.is_zero() {
            self.runtime.in_background(self.clone().collect_periodically(config.gc.interval));
        }
    }

    /// Warms each `[[warm]]` entry once and schedules its next warming.
    pub(crate) async fn start_warming(
        self: &Arc<Self>,
        config: Arc<Config>,
    ) -> anyhow::Result<Vec<Warmed>> {
        let mut all = Vec::new();
        for entry in &config.warm {
            let first = match self.warm_entry(&config, entry).await {
                Ok(warmed) => {
                    all.extend(warmed.clone());
                    Some(warmed)
                }
                Err(cause) if matches!(entry, Warm::File(_)) && !is_transient(&cause) => {
                    return Err(cause);
                }
                Err(cause) => {
                    self.report_failure(&cause);
                    None
                }
            };
            let keep_warm = self.clone().keep_warm(config.clone(), entry.clone(), first);
            self.runtime.in_background(keep_warm);
        }
        Ok(all)
    }

    /// Warms `entry` again every hour. `first` is the result of warming it at startup, or `None` if
    /// that failed.
    async fn keep_warm(
        self: Arc<Self>,
        config: Arc<Config>,
        mut entry: Warm,
        first: Option<Option<Warmed>>,
    ) {
        let first = match first {
            Some(warmed) => warmed,
            None => {
                tokio::time::sleep(FIRST_RETRY).await;
                self.warm_until_it_succeeds(&config, &entry).await
            }
        };
        if first.is_some_and(|warmed| !warmed.is_published()) {
            return;
        }
        if let Warm::File(file) = &mut entry {
            file.deploy = false;
        }
        loop {
            tokio::time::sleep(WARM_INTERVAL).await;
            self.warm_until_it_succeeds(&config, &entry).await;
        }
    }

    async fn warm_until_it_succeeds(&self, config: &Config, entry: &Warm) -> Option<Warmed> {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(FIRST_RETRY)
            .with_max_delay(LONGEST_RETRY)
            .without_max_times();
        let warm = || self.warm_entry(config, entry);
        warm.retry(backoff).notify(|cause, _| self.report_failure(cause)).await.ok().flatten()
    }

    /// Warms one `[[warm]]` entry. Returns `None` if the entry is a whole namespace.
    async fn warm_entry(&self, config: &Config, entry: &Warm) -> anyhow::Result<Option<Warmed>> {
        let result = match entry {
            Warm::Namespace(namespace) => {
                let warmed = self.warm_every_page(namespace).await;
                return warmed.map(|()| None).with_context(|| format!("warming {namespace}"));
            }
            Warm::Source(name) => {
                self.warm_source(name).await.with_context(|| format!("warming {name}"))?
            }
            Warm::File(entry) if entry.deploy => {
                return self.deploy_entry(config, entry).await.map(Some);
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
        Ok(identity.map(|identity| Warmed { identity, deployment: None }))
    }

    async fn deploy_entry(&self, config: &Config, entry: &WarmFile) -> anyhow::Result<Warmed> {
        let deployed = self.deploy(entry, load(config, entry).await?).await;
        let (identity, deployment) = deployed.with_context(|| describe(entry))?;
        match &deployment {
            Deployment::Hosted { sequence, .. } => tracing::info!(%identity, sequence, "hosted"),
            Deployment::Blocked(blockers) => {
                self.metrics.warm_failure();
                tracing::warn!(
                    %identity,
                    blockers = ?&blockers[..blockers.len().min(100)],
                    "a [[warm]] file was not deployed, because its `allow` does not name the blockers"
                );
            }
        }
        Ok(Warmed { identity, deployment: Some(deployment) })
    }

    /// Warms every publication of a namespace. If any of them failed, returns the first failure at
    /// the end.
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
        // Skip a folder in a store. It is first read during warming, which retries after an outage.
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
            &LoadSettings { config: &config, wire, location, progress: &|_, _| () },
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
