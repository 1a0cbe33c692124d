//! The `[[warm]]` entries: once before the replica is ready, and then hourly.
//!
//! A file that is no valid catalog stops startup. What is merely down is tried again, sooner.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use pubgate_openapi::{Identity, WarmOutcome, WarmResult};
use tokio::sync::oneshot;

use crate::catalog_file::{self, CatalogFile, LoadError};
use crate::config::{Config, Warm, WarmFile};
use crate::http::App;
use crate::manager::{Destination, Error};
use crate::runtime::Compute;

const INTERVAL: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(2);

/// Reports the first round to `ready`, and goes on unless that round failed for good.
pub(super) async fn run(
    app: Arc<App>,
    config: Config,
    ready: oneshot::Sender<anyhow::Result<Vec<Identity>>>,
) {
    let mut warmed = Vec::new();
    let mut upkeep = Vec::new();
    for entry in &config.warm {
        let outcome = match warm(&app, &config, entry).await {
            Err(cause) if matches!(entry, Warm::File(_)) && !is_transient(&cause) => {
                ready.send(Err(cause)).ok();
                return;
            }
            outcome => outcome,
        };
        upkeep.push(keep_warm(&app, &config, entry, succeeded(&app, &outcome)));
        warmed.extend(outcome.ok().flatten());
    }
    app.ready.store(true, Ordering::Relaxed);
    ready.send(Ok(warmed)).ok();
    futures::future::join_all(upkeep).await;
}

/// Loads and checks every file, and publishes nothing.
pub(super) async fn check_files(config: &Config) -> anyhow::Result<()> {
    for entry in &config.warm {
        let Warm::File(entry) = entry else { continue };
        let CatalogFile { bytes, wire, version, .. } = load(config, entry).await?;
        let checked = Compute::Pool.run(move || pubgate_catalog::check(&bytes, wire)).await?;
        checked.with_context(|| describe(entry))?;
        if let Some(declared) = entry.version.filter(|declared| *declared != version) {
            bail!("{}: its catalog version is {version}, not {declared}", describe(entry));
        }
    }
    Ok(())
}

async fn keep_warm(app: &App, config: &Config, entry: &Warm, mut is_warm: bool) {
    let mut retry = FIRST_RETRY;
    loop {
        let pause = if is_warm { INTERVAL } else { retry };
        retry = if is_warm { FIRST_RETRY } else { (retry * 2).min(INTERVAL / 12) };
        tokio::time::sleep(pause).await;
        is_warm = succeeded(app, &warm(app, config, entry).await);
    }
}

/// Gives the identity of a file or a source.
async fn warm(app: &App, config: &Config, entry: &Warm) -> anyhow::Result<Option<Identity>> {
    let result = match entry {
        Warm::Namespace(namespace) => {
            let warmed = warm_namespace(app, namespace).await;
            return warmed.map(|()| None).with_context(|| format!("warming {namespace}"));
        }
        Warm::Source(name) => {
            app.manager.warm_source(name).await.with_context(|| format!("warming {name}"))?
        }
        Warm::File(entry) => {
            let CatalogFile { bytes, wire, .. } = load(config, entry).await?;
            let WarmFile { namespace, scope, revision, version, .. } = entry.clone();
            let destination = Destination { namespace, scope, wire, revision, version };
            app.manager.warm_envelope(&destination, bytes).await.with_context(|| describe(entry))?
        }
    };
    let WarmResult { key, outcome, identity, .. } = result;
    tracing::info!(identity = identity.as_ref().map(tracing::field::display), key, %outcome, "warmed");
    Ok(identity)
}

async fn warm_namespace(app: &App, namespace: &str) -> anyhow::Result<()> {
    let (mut cursor, mut failure) = (None, None);
    loop {
        let page = app.manager.warm_namespace(namespace, cursor.as_deref()).await?;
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

async fn load(config: &Config, entry: &WarmFile) -> anyhow::Result<CatalogFile> {
    let (path, wire, limit) = (entry.file.clone(), entry.wire, config.limits.raw_bytes);
    let loaded = Compute::Pool.run(move || catalog_file::load(&path, wire, limit)).await?;
    let loaded = loaded.map_err(|cause| match cause {
        LoadError::Description(faults) => {
            anyhow!("\n{}", faults.render(&entry.file.display().to_string()))
        }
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

fn succeeded<T>(app: &App, outcome: &anyhow::Result<T>) -> bool {
    if let Err(cause) = outcome {
        app.metrics.warm_failure();
        tracing::warn!(cause = format!("{cause:#}"), "warming failed, and will be tried again");
    }
    outcome.is_ok()
}
