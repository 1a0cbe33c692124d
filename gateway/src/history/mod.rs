//! The applied history of each namespace, scope and wire, and its `current` entry.
//!
//! A history is one record, so an apply is one conditional write, and a crash shows nothing or
//! everything. Each entry has its own copy of the envelope. The copy is read back through its URL
//! before the entry is written, and it outlives the publication that it was made from.

mod apply;
mod current;
mod listing;
mod plan;
mod stored;
mod sweep;
mod withdraw;

use std::sync::Arc;

use pubgate_storage::{Key, Record, Repository};

pub(crate) use self::apply::ApplyCommand;
use self::current::CopyUrls;
use self::plan::Plans;
pub(crate) use self::stored::StoredCatalog;
use crate::config::{Config, MAX_URL_LIFETIME, Urls};
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord};
use crate::intake::Intake;
use crate::objects::Objects;
use crate::publications::Publications;
use crate::runtime::{Runtime, SingleFlight};
use crate::store::Sweep;
use crate::telemetry::Metrics;

/// Owns `pointers/`, the copies in `objects/history/`, and recent plans.
pub(crate) struct Histories {
    urls: Urls,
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
}

impl Histories {
    pub(crate) fn new(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        repository: &Repository,
        intake: &Arc<Intake>,
        objects: &Arc<Objects>,
        publications: &Arc<Publications>,
    ) -> Arc<Self> {
        Arc::new(Self {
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
        })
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

    /// Prepares a record that has just been read to be written again.
    fn next_state(&self, record: HistoryRecord) -> HistoryRecord {
        record.next(self.runtime.now(), MAX_URL_LIFETIME + Sweep::SLACK)
    }
}
