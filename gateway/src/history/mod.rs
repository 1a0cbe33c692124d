//! The applied history of each namespace, scope and wire, its `current` entry, and the catalog
//! that each scope hosts.
//!
//! A history is one record, so an apply is one conditional write, and a crash cannot leave it half
//! done. Each entry has its own copy of the envelope. The copy is read back through its URL before
//! the entry is written, and it outlives the publication that it was made from.

mod apply;
mod current;
mod handover;
mod hosted;
mod listing;
mod plan;
mod purge;
mod stored;
mod sweep;
mod withdraw;

use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use pubgate_catalog::Wire;
use pubgate_storage::{Commit, Key, Record, Repository};

pub(crate) use self::apply::ApplyCommand;
use self::current::CopyUrls;
use self::hosted::HostedScopes;
pub(crate) use self::hosted::KnownScope;
use self::plan::Plans;
pub(crate) use self::stored::StoredCatalog;
use crate::config::{Config, MAX_URL_LIFETIME, Urls};
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories, ScopeId};
use crate::intake::Intake;
use crate::objects::Objects;
use crate::publications::Publications;
use crate::runtime::{Runtime, SingleFlight};
use crate::store::{Sweep, Watcher};
use crate::telemetry::Metrics;

/// Owns `pointers/`, the copies in `objects/history/`, the cache of hosted scopes, and recent plans.
pub(crate) struct Histories {
    urls: Urls,
    revalidate: Duration,
    retained_entries: usize,
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    repository: Repository,
    intake: Arc<Intake>,
    objects: Arc<Objects>,
    publications: Arc<Publications>,
    reads: SingleFlight<Key, Arc<Option<Record<HistoryRecord>>>>,
    copy_urls: CopyUrls,
    plans: Plans,
    watcher: Watcher,
    hosted: HostedScopes,
}

impl Histories {
    /// Creates the service and starts its background rereads, which run until the runtime stops.
    #[expect(clippy::too_many_arguments, reason = "one for each service that it calls")]
    pub(crate) fn start(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        repository: &Repository,
        intake: &Arc<Intake>,
        objects: &Arc<Objects>,
        publications: &Arc<Publications>,
        watcher: &Watcher,
    ) -> Arc<Self> {
        let histories = Arc::new(Self {
            revalidate: config.cache.revalidate,
            urls: config.urls.clone(),
            retained_entries: config.retention.history,
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            repository: repository.clone(),
            intake: intake.clone(),
            objects: objects.clone(),
            publications: publications.clone(),
            reads: SingleFlight::new(runtime),
            copy_urls: CopyUrls::new(runtime),
            plans: Plans::new(runtime),
            watcher: watcher.clone(),
            hosted: HostedScopes::new(runtime),
        });
        runtime.in_background(histories.clone().keep_scopes_fresh());
        histories
    }

    /// A history's record, from a read that began after this call did. Concurrent calls share a read.
    pub(crate) async fn read(&self, id: &HistoryId) -> Result<HistoryRecord, Error> {
        let read = || {
            let (repository, name) = (self.repository.clone(), id.record_name());
            let read = async move { Ok(Arc::new(repository.read(&name).await?)) };
            self.reads.join(id.record_name(), read)
        };
        let flight = read();
        let mut record = flight.result().await?;
        if !flight.leads {
            record = read().result().await?;
        }
        Ok(HistoryRecord::of(id, Option::as_ref(&record)))
    }

    /// Reads the history of every wire in a scope.
    pub(crate) async fn read_scope(&self, id: &ScopeId) -> Result<ScopeHistories, Error> {
        Ok(ScopeHistories::new(self.read_wires(id, Wire::all()).await?))
    }

    /// Reads the records of the other wires in the scope of `id`, and combines them with `own`, the
    /// record of `id` that the caller has just read or written.
    async fn read_other_wires(
        &self,
        id: &HistoryId,
        own: Option<Record<HistoryRecord>>,
    ) -> Result<ScopeHistories, Error> {
        let mut records =
            self.read_wires(&id.scope_id(), Wire::all().filter(|wire| *wire != id.wire)).await?;
        records.extend(own.map(|own| (id.wire, own)));
        Ok(ScopeHistories::new(records))
    }

    async fn read_wires(
        &self,
        id: &ScopeId,
        wires: impl Iterator<Item = Wire>,
    ) -> Result<Vec<(Wire, Record<HistoryRecord>)>, Error> {
        let read = |wire| async move {
            let record = self.repository.read(&id.history(wire).record_name()).await?;
            Ok::<_, Error>(record.map(|record| (wire, record)))
        };
        Ok(try_join_all(wires.map(read)).await?.into_iter().flatten().collect())
    }

    /// Prepares a record that has just been read to be written again.
    fn next_state(&self, record: HistoryRecord) -> HistoryRecord {
        record.next(self.runtime.now(), MAX_URL_LIFETIME + Sweep::SLACK)
    }

    /// Writes a history unless it has changed since `base` was read, and tells the cache of hosted
    /// scopes, even if the write fails.
    async fn commit(
        &self,
        id: &HistoryId,
        base: Option<&Record<HistoryRecord>>,
        history: HistoryRecord,
    ) -> Result<Commit<HistoryRecord>, Error> {
        let commit = self.repository.commit(&id.record_name(), base, history).await;
        self.hosted.note_write(id, &commit);
        Ok(commit?)
    }
}
