//! Finds the live generation of a key.
//!
//! A warm request waits on no store call, and a request for an idle descriptor waits for one short
//! read. "Not published" is answered only from a read that began after the request did.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_storage::{Record, StoreError};
use tokio::time::{timeout, timeout_at};

use super::cache::{Admission, ReadStart, Slot};
use super::{CachedDescriptor, Publications};
use crate::error::Error;
use crate::format::{Generation, PublicationRecord, Reason, Target};
use crate::objects::Found;
use crate::runtime::{Flight, is_within};
use crate::store::{ATTEMPTS, Attempt, SHORT_READ};

/// The time limit of a routine probe, which must not delay the next reread.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);
pub(super) const PROBE_INTERVAL: Duration = Duration::from_secs(60);

/// Identifies a shared read. It includes the cached generation and its URL's expiry, so that a
/// reread never joins a slow task that is still recovering an earlier generation or renewing an
/// earlier URL.
pub(super) type ReadId = (String, Freshness, Option<(String, DateTime<Utc>)>);

/// How much a lookup must recheck before it uses a cached descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Freshness {
    Cached,
    /// The record is read and the object is probed first. A URL that the store signed is replaced.
    Rechecked,
    /// Like `Rechecked`, but keeps the URL.
    Probed,
    /// Like `Probed`, but does not evict a descriptor that is in use.
    Warming,
}

/// What the store holds for a key.
#[derive(Clone)]
pub(crate) enum State {
    Live(Arc<CachedDescriptor>),
    /// Nothing is published. Contains the existing record, if any, which a commit would replace.
    Vacant(Option<Arc<Record<PublicationRecord>>>),
}

/// Whether the store has a cached generation's object.
enum Probe {
    Present,
    Missing,
    /// The probe was not due, or took too long.
    Skipped,
}

impl Publications {
    /// The verified live generation of `target`.
    pub(crate) async fn lookup(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Result<Arc<CachedDescriptor>, Error> {
        if let Some(served) = self.cached(target, freshness) {
            self.metrics.cache_hit();
            return Ok(served);
        }
        self.metrics.cache_miss();
        Box::pin(self.lookup_in_store(target, freshness)).await
    }

    /// The cached descriptor of `target`, if it can be served without a store call.
    pub(crate) fn cached(
        &self,
        target: &Target,
        freshness: Freshness,
    ) -> Option<Arc<CachedDescriptor>> {
        let now = self.runtime.now();
        let slot = self.cache.get(&target.key, now)?;
        let rechecked = || slot.rechecked_at.is_some_and(|at| is_within(RECHECK_INTERVAL, at, now));
        let trusted = is_within(self.revalidate, slot.read_at, now)
            && self.is_usable(&slot.served)
            && (freshness == Freshness::Cached || rechecked());
        trusted.then_some(slot.served)
    }

    async fn lookup_in_store(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Result<Arc<CachedDescriptor>, Error> {
        let fallback = || {
            let served = self.cache.peek(&target.key)?.served;
            (freshness == Freshness::Cached && self.is_usable(&served)).then_some(served)
        };
        for attempt in 0..ATTEMPTS {
            let flight = self.reload(target, freshness);
            let loaded = match timeout_at(flight.began + SHORT_READ, flight.result()).await {
                Ok(loaded) => loaded,
                Err(_) => match fallback() {
                    Some(served) => return Ok(served),
                    None => flight.result().await,
                },
            };
            let began_after_request = flight.leads || attempt > 0;
            match loaded {
                Err(error) if error.is_transient() => return fallback().ok_or(error),
                Err(error) => return Err(error),
                Ok(State::Vacant(_)) if began_after_request => return Err(Error::NotPublished),
                Ok(State::Live(served)) if began_after_request && self.is_usable(&served) => {
                    return Ok(served);
                }
                Ok(_) => {}
            }
            if let Some(served) = self.cached(target, freshness) {
                return Ok(served);
            }
        }
        Err(Error::short_lived_urls())
    }

    /// Starts or joins a shared [`Self::load`].
    pub(super) fn reload(self: &Arc<Self>, target: &Target, freshness: Freshness) -> Flight<State> {
        let (this, owned) = (self.clone(), target.clone());
        let cached = self.cache.peek(&target.key).map(|Slot { served, .. }| {
            (served.generation.manifest_id.clone(), served.descriptor.expires_at)
        });
        self.reads.join((target.key.clone(), freshness, cached), async move {
            let began = this.runtime.now();
            let state = this.load(&owned, freshness).await?;
            if let (State::Live(served), Freshness::Rechecked) = (&state, freshness) {
                let note = |slot: &mut Slot| slot.rechecked_at = Some(began);
                this.cache.update(&owned.key, &served.generation.manifest_id, note);
            }
            Ok(state)
        })
    }

    /// Reads a key's record now, and verifies and caches the generation in it.
    pub(crate) async fn load(&self, target: &Target, freshness: Freshness) -> Result<State, Error> {
        let mut failure = Error::contended();
        for _ in 0..ATTEMPTS {
            let cached = self.cache.peek(&target.key);
            let mut start = self.cache.begin_read(self.runtime.now());
            let loaded = self.load_once(target, cached.as_ref(), &mut start, freshness).await;
            if let (Err(error), Some(slot)) = (&loaded, &cached) {
                let (id, now) = (&slot.served.generation.manifest_id, self.runtime.now());
                match error {
                    Error::Store(StoreError::Unreadable(_)) => self.cache.retire(&target.key, id),
                    _ => self.cache.update(&target.key, id, |slot| slot.note_read(start.at, now)),
                }
            }
            failure = match loaded? {
                Attempt::Done(State::Live(served)) if !self.is_usable(&served) => {
                    Error::short_lived_urls()
                }
                Attempt::Done(state) => return Ok(state),
                Attempt::Raced => Error::contended(),
            };
        }
        Err(failure)
    }

    async fn load_once(
        &self,
        target: &Target,
        cached: Option<&Slot>,
        start: &mut ReadStart,
        freshness: Freshness,
    ) -> Result<Attempt<State>, Error> {
        let (record, probe) =
            futures::join!(self.reread(target, cached, start), self.probe(cached, freshness));
        let (record, start) = (record?, *start);
        let (Some(generation), Some(record)) = (self.live_in(record.as_ref()), &record) else {
            return Ok(Attempt::Done(State::Vacant(record.map(Arc::new))));
        };

        let unchanged =
            cached.filter(|s| s.served.generation.manifest_id == generation.manifest_id);
        let served = match unchanged {
            Some(slot) => self.confirm(&slot.served, record, probe?, start, freshness).await?,
            None => {
                generation.target(&target.key)?;
                let Generation { object, contents, .. } = generation;
                let location = self.objects.recover(target.namespace(), object, contents).await?;
                location.map(|location| {
                    CachedDescriptor::new(target, generation, record, &location, start.at)
                })
            }
        };
        let Found::Intact(served) = served else {
            self.retire(&target.key, generation, record, Reason::Damaged).await?;
            return Ok(Attempt::Raced);
        };
        let admission = match freshness {
            Freshness::Warming => Admission::IfRoom,
            Freshness::Cached | Freshness::Rechecked | Freshness::Probed => Admission::Always,
        };
        Ok(match self.cache.admit(&served, start, admission, self.runtime.now()) {
            true => Attempt::Done(State::Live(served)),
            false => Attempt::Raced,
        })
    }

    /// Reads the record of `target`. If the `cached` generation has ended, this replica stops
    /// serving it immediately.
    async fn reread(
        &self,
        target: &Target,
        cached: Option<&Slot>,
        start: &mut ReadStart,
    ) -> Result<Option<Record<PublicationRecord>>, StoreError> {
        let record = self.repository.read(&target.record_name()).await;
        let Some(Slot { served, .. }) = cached else { return record };
        // Timestamp a slow read shortly before its end. Otherwise its result would already be too
        // old to serve, and warm requests would wait for the next read.
        start.at = start.at.max(self.runtime.now() - SHORT_READ);
        let (record, id) = (record?, &served.generation.manifest_id);
        if self.live_in(record.as_ref()).is_none_or(|live| live.manifest_id != *id) {
            self.cache.retire(&target.key, id);
            self.report_regression(served, record.as_ref()).await;
        }
        Ok(record)
    }

    async fn probe(&self, cached: Option<&Slot>, freshness: Freshness) -> Result<Probe, Error> {
        let Some(slot) = cached else { return Ok(Probe::Skipped) };
        let probe = async {
            let is_present = self.objects.is_present(&slot.served.generation.object).await?;
            Ok(if is_present { Probe::Present } else { Probe::Missing })
        };
        match freshness {
            Freshness::Rechecked | Freshness::Probed | Freshness::Warming => probe.await,
            _ if is_within(PROBE_INTERVAL, slot.probed_at, self.runtime.now()) => {
                Ok(Probe::Skipped)
            }
            Freshness::Cached => timeout(PROBE_TIMEOUT, probe).await.unwrap_or(Ok(Probe::Skipped)),
        }
    }

    /// The descriptor of a cached generation that is still live, with a new URL if it needs one.
    async fn confirm(
        &self,
        served: &Arc<CachedDescriptor>,
        record: &Record<PublicationRecord>,
        probe: Probe,
        start: ReadStart,
        freshness: Freshness,
    ) -> Result<Found<Arc<CachedDescriptor>>, Error> {
        let CachedDescriptor { target, generation, .. } = &**served;
        match probe {
            Probe::Missing => return Ok(Found::Damaged),
            Probe::Present => {
                self.cache.update(&target.key, &generation.manifest_id, |s| s.probed_at = start.at)
            }
            Probe::Skipped => {}
        }
        let is_doubted = freshness == Freshness::Rechecked && self.objects.urls_can_end_early();
        if self.is_usable(served) && !is_doubted {
            return Ok(Found::Intact(served.clone()));
        }
        let location = self.objects.issue_url(&generation.object).await?;
        Ok(location
            .map(|location| CachedDescriptor::new(target, generation, record, &location, start.at)))
    }

    /// Logs an error if a record has reverted to an earlier state or vanished within its retention
    /// period. That happens only if the store ignored a write's condition, or if something other
    /// than a gateway wrote the record.
    async fn report_regression(
        &self,
        cached: &CachedDescriptor,
        found: Option<&Record<PublicationRecord>>,
    ) {
        let went_back = found.is_none_or(|found| {
            found.sequence <= cached.record.sequence && found.write_id != cached.record.write_id
        });
        if went_back
            && self.runtime.now() < cached.generation.retain_until
            && !self.may_have_been_purged(&cached.generation).await
        {
            self.metrics.store_regression();
            tracing::error!(
                namespace = cached.target.namespace(),
                key = cached.target.key,
                was = cached.record.sequence,
                is = found.map(|found| found.sequence),
                "a record went backwards: the store lost a write or ignored a condition"
            );
        }
    }
}
