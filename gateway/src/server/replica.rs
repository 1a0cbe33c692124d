//! Builds one replica's services and routers from its settings. It opens no socket.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use pubgate_client::fetch::{FetchPolicy, Fetcher};
use pubgate_storage::{Backend, Clock, Entropy, Repository, SystemClock, SystemEntropy};
use url::Url;

use super::probe::probe;
use crate::attach::{Delivery, HostedCatalogs, ProxiedWorker, ProxyServices, Renderings};
use crate::attachments::Attachments;
use crate::auth::{Authenticator, RateLimiter, RevokedTokens};
use crate::catalogs::CatalogCache;
use crate::config::Config;
use crate::console;
use crate::history::Histories;
use crate::http::{self, App, Cors, Proxy};
use crate::intake::Intake;
use crate::leases::Leases;
use crate::maintenance::Maintenance;
use crate::objects::{Objects, Transport, UrlSigner};
use crate::publications::Publications;
use crate::runtime::{Compute, Runtime};
use crate::store::{READS_PER_LISTING, Watcher};
use crate::telemetry::{MeteredBackend, Metrics};
use crate::workers::Workers;

pub(super) const UNREADABLE_REVOCATIONS: &str = "cannot read the revoked tokens (if their record is \
    damaged, restore it from a backup, or delete it and revoke them again)";

/// A replica's store, clock, randomness and network.
#[non_exhaustive]
pub struct Dependencies {
    /// The store.
    pub backend: Arc<dyn Backend>,
    /// The time of day.
    pub clock: Arc<dyn Clock>,
    /// Ids and jitter.
    pub entropy: Arc<dyn Entropy>,
    /// A simulated network that replaces the real one. If it is set, the replica also starts no
    /// threads.
    pub simulated: Option<Arc<dyn Transport>>,
    /// With `simulated`: the longest time that one hash, check or compression appears to take.
    pub compute_time: Duration,
    /// The number of reads that one listing is worth. Fewer records than this are reread one by one
    /// instead of being surveyed.
    pub reads_per_listing: usize,
}

impl Dependencies {
    /// Uses the real network and real threads.
    pub fn new(
        backend: Arc<dyn Backend>,
        clock: Arc<dyn Clock>,
        entropy: Arc<dyn Entropy>,
    ) -> Self {
        Self {
            backend,
            clock,
            entropy,
            simulated: None,
            compute_time: Duration::ZERO,
            reads_per_listing: READS_PER_LISTING,
        }
    }

    pub(super) fn real(config: &Config) -> anyhow::Result<Self> {
        let backend = pubgate_storage::open(&config.store_settings())?;
        Ok(Self::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy)))
    }

    pub(super) fn repository(&self, backend: Arc<dyn Backend>) -> Repository {
        Repository::new(backend, self.clock.clone(), self.entropy.clone())
    }
}

/// One replica's services and routes. Its background work ends when it is dropped.
pub struct Replica {
    pub(super) app: Arc<App>,
}

impl Replica {
    /// Probes the store and starts the services. URLs that the replica signs begin with `base`, and
    /// it connects to `connect_to` to follow them.
    pub async fn start(
        dependencies: Dependencies,
        config: &Config,
        base: &Url,
        connect_to: Option<Url>,
    ) -> anyhow::Result<Self> {
        let clock = dependencies.clock.clone();
        let authenticator = Authenticator::new(config, clock.clone())?;
        let metrics = Arc::new(Metrics::new());
        metrics.started(clock.now());
        let inner = dependencies.backend.clone();
        let repository =
            dependencies.repository(Arc::new(MeteredBackend { inner, metrics: metrics.clone() }));
        for warning in probe(&repository, config, &dependencies).await? {
            tracing::warn!("{warning}");
        }

        let transport = |policy: FetchPolicy| match &dependencies.simulated {
            Some(simulated) => anyhow::Ok(simulated.clone()),
            None => Ok(Arc::new(Fetcher::new(policy)?) as Arc<dyn Transport>),
        };
        let entropy = dependencies.entropy.clone();
        let compute = match dependencies.simulated {
            Some(_) => {
                Compute::Inline { entropy: entropy.clone(), longest: dependencies.compute_time }
            }
            None => Compute::Pool,
        };
        let runtime = Arc::new(Runtime::new(clock.clone(), entropy, compute));
        let revoked = RevokedTokens::start(config.cache.revalidate, &runtime, &repository).await;
        let revoked = revoked.context(UNREADABLE_REVOCATIONS)?;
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
        let watcher = Watcher {
            repository: repository.clone(),
            runtime: runtime.clone(),
            revalidate: config.cache.revalidate,
            reads_per_listing: dependencies.reads_per_listing,
        };
        let publications = Publications::start(
            config,
            &runtime,
            &metrics,
            &repository,
            &intake,
            &objects,
            &watcher,
        );
        let leases = Leases::new(&runtime, &metrics, &repository, &publications);
        let histories = Histories::start(
            config,
            &runtime,
            &metrics,
            &repository,
            &intake,
            &objects,
            &publications,
            &watcher,
        );
        let catalogs = CatalogCache::new(config, &runtime, &histories);
        let hosted = HostedCatalogs {
            runtime: runtime.clone(),
            histories: histories.clone(),
            renderings: Renderings::new(
                config,
                &runtime,
                &metrics,
                &intake,
                &objects,
                &publications,
                &leases,
                &histories,
            ),
            delivery: Delivery::new(config, &intake, &publications),
        };
        let attachments = Attachments::new(&runtime, &repository);
        let proxied = ProxyServices {
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            attachments: attachments.clone(),
            intake: intake.clone(),
            objects: objects.clone(),
            publications: publications.clone(),
            leases: leases.clone(),
            delivery: hosted.delivery.clone(),
        };
        let proxy = Proxy::new(config, ProxiedWorker::all(config, proxied)?);
        let workers = Arc::new(Workers::new(config)?);
        let maintenance = Arc::new(Maintenance {
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            repository,
            workers: workers.clone(),
            intake: intake.clone(),
            objects: objects.clone(),
            publications: publications.clone(),
            leases: leases.clone(),
            attachments,
            histories: histories.clone(),
            imports: transport(config.import_policy(None))?,
        });
        maintenance.schedule_collection(config);
        let app = App {
            runtime,
            metrics,
            authenticator,
            revoked,
            rate_limiter: RateLimiter::new(config.limits.requests_per_second, clock),
            workers,
            intake,
            objects,
            publications,
            leases,
            histories,
            catalogs,
            maintenance,
            hosted,
            proxy,
            cors: Cors::new(config),
            public_url: base.clone(),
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
        console::add_to_internal_routes(&self.app)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.app.runtime.stop();
    }
}

/// The policy for reading the gateway's own objects. The size limits are lifted, because each
/// download stops at its recorded size and an object may predate a lower limit. The stall timeout
/// is short, so that a hung store gives 503 in time.
pub(super) fn object_policy(config: &Config) -> FetchPolicy {
    let limit = config.limits.raw_bytes.max(config.limits.stored_bytes).max(4 << 30);
    let policy = config.fetch_policy().max_stored_bytes(limit).max_decoded_bytes(limit);
    policy.stall_timeout(Duration::from_secs(4))
}
