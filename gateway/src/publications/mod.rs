//! Looks up, commits, renews and retires publications.
//!
//! One identity has one live generation. Every served envelope has been checked and fully read
//! back, and a store failure is never reported as "missing" or "conflict". `publish.rs` has the
//! steps of a publication, and `lookup.rs` those of a read.

mod cache;
mod commit;
mod descriptor;
mod listing;
mod lookup;
mod publish;
mod purge;
mod refresh;
mod retire;
mod sweep;
mod warm;

use std::sync::Arc;
use std::time::Duration;

use pubgate_storage::{Record, Repository};

use self::cache::DescriptorCache;
pub(crate) use self::descriptor::{CachedDescriptor, describe};
pub(crate) use self::listing::{Position, Row};
pub(crate) use self::lookup::{Freshness, State};
pub(crate) use self::publish::Outcome;
use crate::config::{Config, Retention};
use crate::format::{Generation, PublicationRecord};
use crate::intake::Intake;
use crate::objects::Objects;
use crate::runtime::{Runtime, SingleFlight};
use crate::store::Watcher;
use crate::telemetry::Metrics;

/// Owns `records/`, `renderings/` and the descriptor cache.
pub(crate) struct Publications {
    revalidate: Duration,
    url_margin: Duration,
    retention: Retention,
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    repository: Repository,
    intake: Arc<Intake>,
    objects: Arc<Objects>,
    watcher: Watcher,
    cache: DescriptorCache,
    renewals: SingleFlight<String, ()>,
    reads: SingleFlight<lookup::ReadId, State>,
    commits: SingleFlight<String, publish::CommitOutcome>,
}

impl Publications {
    /// Creates the service and starts its background rereads, which run until the runtime stops.
    pub(crate) fn start(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        repository: &Repository,
        intake: &Arc<Intake>,
        objects: &Arc<Objects>,
        watcher: &Watcher,
    ) -> Arc<Self> {
        let publications = Arc::new(Self {
            revalidate: config.cache.revalidate,
            url_margin: config.urls.margin,
            retention: config.retention.clone(),
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            repository: repository.clone(),
            intake: intake.clone(),
            objects: objects.clone(),
            watcher: watcher.clone(),
            renewals: SingleFlight::new(runtime),
            cache: DescriptorCache::new(&config.cache),
            reads: SingleFlight::new(runtime),
            commits: SingleFlight::new(runtime),
        });
        runtime.in_background(publications.clone().keep_fresh());
        publications
    }

    /// The generation in `record`, if it is live and has not expired.
    pub(crate) fn live_in<'a>(
        &self,
        record: Option<&'a Record<PublicationRecord>>,
    ) -> Option<&'a Generation> {
        let generation = record?.body.generation()?;
        generation.is_retained(self.runtime.now(), self.url_margin).then_some(generation)
    }

    /// Whether a descriptor's URL lasts for longer than `urls.margin`.
    fn is_usable(&self, served: &CachedDescriptor) -> bool {
        self.runtime.now() + self.url_margin < served.descriptor.expires_at
    }
}
