//! One replica without its sockets: settings and surroundings in, two routers out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use axum::Router;
use pubgate_client::fetch::{FetchPolicy, Fetcher};
use pubgate_client::pull::{Literal, Worker};
use pubgate_storage::{Backend, Clock, Entropy, Repository, SystemClock, SystemEntropy};
use serde_json::Value;
use url::Url;

use crate::auth::{Authenticator, RateLimiter};
use crate::config::{self, Config};
use crate::history::Histories;
use crate::http::{self, App};
use crate::intake::Intake;
use crate::leases::Leases;
use crate::manager::{Destination, Manager, Parts, Settings, Source};
use crate::objects::{Objects, Transport, UrlSigner};
use crate::publications::Publications;
use crate::runtime::{Compute, Runtime};
use crate::telemetry::{MeteredBackend, Metrics};

/// The world that a replica lives in.
#[non_exhaustive]
pub struct Surroundings {
    /// The store.
    pub backend: Arc<dyn Backend>,
    /// The time of day.
    pub clock: Arc<dyn Clock>,
    /// Ids and jitter.
    pub entropy: Arc<dyn Entropy>,
    /// In place of the network. A replica that has one also uses no threads of its own.
    pub simulated: Option<Arc<dyn Transport>>,
    /// With `simulated`: the longest time that one hash, check or compression appears to take.
    pub compute_time: Duration,
}

impl Surroundings {
    /// These three, and the real network.
    pub fn new(
        backend: Arc<dyn Backend>,
        clock: Arc<dyn Clock>,
        entropy: Arc<dyn Entropy>,
    ) -> Self {
        Self { backend, clock, entropy, simulated: None, compute_time: Duration::ZERO }
    }

    pub(super) fn real(config: &Config) -> anyhow::Result<Self> {
        let backend = pubgate_storage::open(&config.store_settings())?;
        Ok(Self::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy)))
    }

    pub(super) fn repository(&self, backend: Arc<dyn Backend>) -> Repository {
        Repository::new(backend, self.clock.clone(), self.entropy.clone())
    }
}

/// A manager and its routes. Its background work ends when it is dropped.
pub struct Replica {
    pub(super) app: Arc<App>,
}

impl Replica {
    /// Probes the store. The URLs that it signs itself lie under `base`, which it reaches at
    /// `connect_to`.
    pub async fn start(
        surroundings: Surroundings,
        config: &Config,
        base: &Url,
        connect_to: Option<Url>,
    ) -> anyhow::Result<Self> {
        let clock = surroundings.clock.clone();
        let authenticator = Authenticator::new(config, clock.clone())?;
        let metrics = Arc::new(Metrics::new());
        let inner = surroundings.backend.clone();
        let repository =
            surroundings.repository(Arc::new(MeteredBackend { inner, metrics: metrics.clone() }));
        for warning in probe(&repository, config, &*clock).await? {
            tracing::warn!("{warning}");
        }

        let transport = |policy: FetchPolicy| match &surroundings.simulated {
            Some(simulated) => anyhow::Ok(simulated.clone()),
            None => Ok(Arc::new(Fetcher::new(policy)?) as Arc<dyn Transport>),
        };
        let entropy = surroundings.entropy.clone();
        let compute = match surroundings.simulated {
            Some(_) => {
                Compute::Inline { entropy: entropy.clone(), longest: surroundings.compute_time }
            }
            None => Compute::Pool,
        };
        let runtime = Arc::new(Runtime::new(clock.clone(), entropy, compute));
        let intake = Intake::new(config, &runtime, &metrics);
        let signer = UrlSigner::new(base, connect_to, &config.url_signing_keys()?);
        let objects = Objects::new(
            config,
            &runtime,
            &metrics,
            &repository,
            &intake,
            signer,
            transport(object_policy(config))?,
        );
        let publications =
            Publications::start(config, &runtime, &metrics, &repository, &intake, &objects);
        let leases = Leases::new(&runtime, &metrics, &repository, &publications);
        let histories = Histories::new(
            config,
            &runtime,
            &metrics,
            &repository,
            &intake,
            &objects,
            &publications,
        );
        let parts = Parts {
            histories: histories.clone(),
            leases: leases.clone(),
            publications: publications.clone(),
            repository,
            runtime: runtime.clone(),
            intake: intake.clone(),
            metrics: metrics.clone(),
            objects: objects.clone(),
            imports: transport(import_policy(config, None))?,
            sources: sources(config)?,
        };
        let manager = Manager::start(settings(config), parts);
        if !config.gc.interval.is_zero() {
            manager
                .runtime()
                .in_background(manager.clone().collect_periodically(config.gc.interval));
        }
        let rate_limiter = RateLimiter::new(config.limits.requests_per_second, clock);
        let app = App {
            intake,
            leases,
            histories,
            publications,
            objects,
            manager,
            authenticator,
            rate_limiter,
            metrics,
            ready: false.into(),
        };
        Ok(Self { app: Arc::new(app) })
    }

    /// What the public listener serves.
    pub fn public(&self) -> Router {
        http::public(&self.app)
    }

    /// What the internal listener serves.
    pub fn internal(&self) -> Router {
        http::internal(&self.app)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.app.manager.runtime().stop();
    }
}

/// Refuses a store that ignores conditions, or whose URLs could never be handed out.
pub(super) async fn probe(
    repository: &Repository,
    config: &Config,
    clock: &dyn Clock,
) -> anyhow::Result<Vec<String>> {
    let remedy = "the store failed its probe (check `store.url`, `store.endpoint` and credentials)";
    let warnings = repository.probe().await.context(remedy)?;
    if config.store.proxy {
        return Ok(warnings);
    }
    let signed = repository.sign(&"probe/url".parse()?, config.urls.lifetime).await;
    if let Some(location) = signed.context(remedy)? {
        let left = (location.expires_at - clock.now()).num_seconds();
        ensure!(
            location.expires_at > clock.now() + config.urls.margin,
            "with these credentials the store's URLs last {left}s, which is within `urls.margin`. \
             Lower that, turn on `store.proxy`, or give credentials that last longer"
        );
    }
    Ok(warnings)
}

/// Our own objects are bounded by their records, and outlive a lowering of the limits. A store that
/// stalls has to be reported in time.
fn object_policy(config: &Config) -> FetchPolicy {
    let limit = config.limits.raw_bytes.max(config.limits.stored_bytes).max(4 << 30);
    let policy = config.fetch_policy().max_stored_bytes(limit).max_decoded_bytes(limit);
    policy.stall_timeout(Duration::from_secs(4))
}

/// Imports and pulls reach only what config names, loopback included.
fn import_policy(config: &Config, worker: Option<&Url>) -> FetchPolicy {
    config.fetch_policy().only_under(config.import.allowed_prefixes.iter().chain(worker).cloned())
}

fn settings(config: &Config) -> Settings {
    Settings { raw_bytes: config.limits.raw_bytes }
}

fn sources(config: &Config) -> anyhow::Result<BTreeMap<String, Source>> {
    let named = |(name, worker): (&String, _)| {
        Ok((name.clone(), source(config, worker).with_context(|| format!("workers.{name}"))?))
    };
    config.workers.iter().map(named).collect()
}

fn source(config: &Config, entry: &config::Worker) -> anyhow::Result<Source> {
    let config::Worker { url, catalog, namespace, scope, wire, revision, token, options } =
        entry.clone();
    let mut worker = Worker::new(&url, catalog, wire)?;
    if let Some(token) = token {
        worker = worker.token(token);
    }
    for (name, value) in options {
        let literal: Literal = match (value.as_i64(), value.as_f64(), value) {
            (Some(integer), ..) => integer.into(),
            (_, Some(float), _) => float.into(),
            (.., Value::Bool(flag)) => flag.into(),
            (.., Value::String(text)) => text.into(),
            (.., other) => other.to_string().into(),
        };
        worker = worker.option(name, literal);
    }
    Ok(Source {
        worker,
        fetcher: Fetcher::new(import_policy(config, Some(&url)))?,
        destination: Destination { namespace, scope, wire, revision, version: None },
    })
}
