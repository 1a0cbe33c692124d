//! Build leases: when several workers find a key unpublished, on any replicas, only one builds it.
//!
//! Leases only save work, and no guarantee depends on them. A lease stores the write id of the
//! publication's record, and ends when that record changes. Publishing therefore releases the lease
//! without a second write.

mod wait;

use std::sync::Arc;
use std::time::Duration;

use pubgate_openapi::{GcReport, Lease, make};
use pubgate_storage::{Commit, Entry, Key, Repository};

use crate::error::Error;
use crate::format::{LeaseRecord, Target, paths};
use crate::publications::{CachedDescriptor, Freshness, Publications, State};
use crate::runtime::{Runtime, SingleFlight};
use crate::store::{ATTEMPTS, Sweep};
use crate::telemetry::{AUDIT, Metrics};

/// How long a lease lasts unless it is renewed.
const TERM: Duration = Duration::from_secs(30);

/// What a worker should do next.
#[derive(Clone)]
pub(crate) enum LeaseOutcome {
    Published(Arc<CachedDescriptor>),
    Build(Lease),
    Wait,
}

/// Owns `leases/`, and the polls of this replica's waiters.
pub(crate) struct Leases {
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    repository: Repository,
    publications: Arc<Publications>,
    polls: SingleFlight<String, Arc<wait::PollResult>>,
}

impl Leases {
    pub(crate) fn new(
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        repository: &Repository,
        publications: &Arc<Publications>,
    ) -> Arc<Self> {
        Arc::new(Self {
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            repository: repository.clone(),
            publications: publications.clone(),
            polls: SingleFlight::new(runtime),
        })
    }

    /// Extends lease `id`. If another worker now holds the lease, the outcome is to wait.
    pub(crate) async fn renew(&self, target: &Target, id: &str) -> Result<LeaseOutcome, Error> {
        self.try_acquire(target, Some(id)).await
    }

    async fn try_acquire(
        &self,
        target: &Target,
        ours: Option<&str>,
    ) -> Result<LeaseOutcome, Error> {
        let basis = match self.publications.load(target, Freshness::Cached).await? {
            State::Live(served) => return Ok(LeaseOutcome::Published(served)),
            State::Vacant(record) => record.map(|record| record.write_id.clone()),
        };
        let name = lease_name(target);
        let record = self.repository.read::<LeaseRecord>(&name).await?;
        let state = record.as_ref().map(|record| &record.body);
        let renewed = ours.filter(|id| state.is_some_and(|state| state.is_held_as(id)));
        let now = self.runtime.now();
        if renewed.is_none() && state.is_some_and(|s| s.blocks_others(now, basis.as_deref())) {
            return Ok(LeaseOutcome::Wait);
        }
        let lease = renewed.map_or_else(|| self.runtime.fresh_id(), str::to_owned);
        let expires_at = now + TERM;
        let held = LeaseRecord::Held { lease: lease.clone(), expires_at, basis };
        let Commit::Won(_) = self.repository.commit(&name, record.as_ref(), held).await? else {
            return Ok(LeaseOutcome::Wait);
        };
        self.audit(target, if renewed.is_some() { "renewed" } else { "granted" });
        Ok(LeaseOutcome::Build(make!(Lease { lease, expires_at })))
    }

    /// Gives up lease `id`. If another worker now holds the lease, nothing changes.
    pub(crate) async fn release(&self, target: &Target, id: &str) -> Result<(), Error> {
        let name = lease_name(target);
        let mut record = self.repository.read::<LeaseRecord>(&name).await?;
        for _ in 0..ATTEMPTS {
            let Some(held) = record.filter(|record| record.body.is_held_as(id)) else {
                return Ok(());
            };
            let released = LeaseRecord::Released { released_at: self.runtime.now() };
            match self.repository.commit(&name, Some(&held), released).await? {
                Commit::Lost(current) => record = current,
                _ => {
                    self.audit(target, "released");
                    return Ok(());
                }
            }
        }
        Err(Error::contended())
    }

    /// Releases lease `id` after its holder's publication failed with `error`, so that a waiter can
    /// build. After a busy or store error the holder keeps the lease, because it is expected to
    /// retry.
    pub(crate) async fn release_after(&self, error: &Error, target: &Target, id: &str) {
        if !matches!(error, Error::Busy { .. } | Error::Store(_))
            && let Err(error) = self.release(target, id).await
        {
            tracing::warn!(%error, "cannot release a refused publisher's lease; it will expire");
        }
    }

    /// Replaces a lease record that is not valid JSON with a released lease. Returns whether it was
    /// replaced.
    pub(crate) async fn clear_damaged(&self, name: &Key) -> Result<bool, Error> {
        let released = LeaseRecord::Released { released_at: self.runtime.now() };
        Ok(self.repository.replace_damaged(name, released).await?)
    }

    /// Deletes a lease of a namespace that is being purged, even if it is held.
    pub(crate) async fn purge(&self, name: &Key) -> Result<(), Error> {
        Ok(self.repository.delete_once(name).await?)
    }

    /// Deletes the leases in `listed` that have ended.
    pub(crate) async fn sweep(&self, listed: Vec<Entry>, sweep: &Sweep) -> Result<GcReport, Error> {
        let steps = listed.into_iter().map(|Entry { key, .. }| async move {
            let record = self.repository.read::<LeaseRecord>(&key).await?;
            let Some(ended) = record.filter(|record| sweep.has_passed(record.body.ends_at()))
            else {
                return Ok(GcReport::default());
            };
            let reaped = sweep.reap(&key, &ended, |until| LeaseRecord::Reaping { until }).await?;
            Ok(make!(GcReport { leases: reaped.into() }))
        });
        sweep.total(steps.collect()).await
    }

    fn audit(&self, Target { identity, key, .. }: &Target, event: &'static str) {
        self.metrics.lease(event);
        tracing::info!(target: AUDIT, action = "lease", %identity, key, "lease {event}");
    }
}

fn lease_name(target: &Target) -> Key {
    paths::lease(target.namespace(), &target.key)
}
