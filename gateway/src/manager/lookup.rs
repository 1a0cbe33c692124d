//! Finding the live generation of a key.
//!
//! A warm request waits on no store call, and one for an idle entry waits for one short read. "Not
//! published" is said only on a read that began after the request did.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_storage::{Record, StoreError};

use super::cache::{Admission, Slot, Ticket};
use super::{Error, Manager, Served, Target};
use crate::format::{Generation, PublicationRecord, Reason};
use crate::runtime::Flight;
use crate::runtime::is_within;
use crate::store::ATTEMPTS;

/// A store that takes longer than this over a record counts as down.
const SHORT_READ: Duration = Duration::from_secs(1);
/// A probe that nobody asked for is given up after this long, so that the next reread is on time.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_secs(60);

/// A key, with the generation that is cached for it and the end of its URL. A reread must not wait
/// behind the recovery of an earlier generation, or the renewal of an earlier URL.
pub(super) type Reading = (String, Option<(String, DateTime<Utc>)>);

/// How far a caller trusts the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Freshness {
    Cached,
    /// Record and object are looked at first.
    Rechecked,
    /// As `Rechecked`, but the result displaces no descriptor that is in use.
    Warming,
}

/// What the store says of a key.
pub(super) enum State {
    Live(Arc<Served>),
    /// Nothing is published; a commit would replace this record.
    Vacant(Option<Box<Record<PublicationRecord>>>),
}

impl Manager {
    /// The verified live generation of `target`.
    pub(crate) async fn lookup(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Result<Arc<Served>, Error> {
        if let Some(served) = self.fresh(target, freshness) {
            self.parts.metrics.cache_hit();
            return Ok(served);
        }
        self.parts.metrics.cache_miss();
        Box::pin(self.lookup_in_store(target, freshness)).await?.ok_or(Error::NotPublished)
    }

    pub(super) fn fresh(&self, target: &Target, freshness: Freshness) -> Option<Arc<Served>> {
        let now = self.now();
        let slot = self.cache.get(&target.key, now)?;
        let rechecked = || slot.rechecked_at.is_some_and(|at| is_within(RECHECK_INTERVAL, at, now));
        let trusted = is_within(self.settings.revalidate, slot.read_at, now)
            && slot.served.is_usable(now, self.settings.url_margin)
            && (freshness == Freshness::Cached || rechecked());
        trusted.then_some(slot.served)
    }

    async fn lookup_in_store(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Result<Option<Arc<Served>>, Error> {
        let usable = |served: &Arc<Served>| served.is_usable(self.now(), self.settings.url_margin);
        let fallback = || {
            let served = self.cache.peek(&target.key)?.served;
            (freshness == Freshness::Cached && usable(&served)).then_some(served)
        };
        for attempt in 0..ATTEMPTS {
            let flight = self.reload(target, freshness);
            let answer =
                match tokio::time::timeout_at(flight.began + SHORT_READ, flight.result()).await {
                    Ok(answer) => answer,
                    Err(_) => match fallback() {
                        Some(served) => return Ok(Some(served)),
                        None => flight.result().await,
                    },
                };
            let found = match answer {
                Err(error) if error.is_transient() => return fallback().map(Some).ok_or(error),
                answer => answer?,
            };
            if (flight.leads || attempt > 0) && found.as_ref().is_none_or(usable) {
                return Ok(found);
            }
            if let Some(served) = self.fresh(target, freshness) {
                return Ok(Some(served));
            }
        }
        Err(Error::short_lived_urls())
    }

    /// The shared read of a key's record, which brings the cache up to date.
    pub(super) fn reload(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Flight<Option<Arc<Served>>> {
        let flights = match freshness {
            Freshness::Cached => &self.loads,
            Freshness::Rechecked | Freshness::Warming => &self.rechecks,
        };
        let (this, owned) = (self.clone(), target.clone());
        let cached = self.cache.peek(&target.key).map(|Slot { served, .. }| {
            (served.generation.manifest_id.clone(), served.descriptor.expires_at)
        });
        flights.join((target.key.clone(), cached), async move {
            let began = this.now();
            let State::Live(served) = this.load(&owned, freshness).await? else { return Ok(None) };
            if freshness == Freshness::Rechecked {
                let note = |slot: &mut Slot| slot.rechecked_at = Some(began);
                this.cache.update(&owned.key, &served.generation.manifest_id, note);
            }
            Ok(Some(served))
        })
    }

    /// Reads a key's record now, and verifies and caches what it names.
    pub(super) async fn load(
        self: &Arc<Self>,
        target: &Target,
        freshness: Freshness,
    ) -> Result<State, Error> {
        let mut failure = Error::contended();
        for _ in 0..ATTEMPTS {
            let cached = self.cache.peek(&target.key);
            let mut ticket = self.cache.ticket(self.now());
            let loaded = self.load_once(target, cached.as_ref(), &mut ticket, freshness).await;
            if let (Err(error), Some(slot)) = (&loaded, &cached) {
                let id = &slot.served.generation.manifest_id;
                if matches!(error, Error::Store(StoreError::Unreadable(_))) {
                    self.cache.retire(&target.key, id);
                } else {
                    self.cache
                        .update(&target.key, id, |slot| slot.note_read(ticket.at, self.now()));
                }
            }
            failure = match loaded? {
                Some(State::Live(served))
                    if !served.is_usable(self.now(), self.settings.url_margin) =>
                {
                    Error::short_lived_urls()
                }
                Some(state) => return Ok(state),
                None => Error::contended(),
            };
        }
        Err(failure)
    }

    /// `None`: what was read has been overtaken since.
    async fn load_once(
        self: &Arc<Self>,
        target: &Target,
        cached: Option<&Slot>,
        ticket: &mut Ticket,
        freshness: Freshness,
    ) -> Result<Option<State>, Error> {
        let probe = async { self.probe(cached?, freshness).await };
        let (record, present) = futures::join!(self.reread(target, cached, ticket), probe);
        let (record, ticket) = (record?, *ticket);
        let (Some(generation), Some(record)) = (self.published(record.as_ref()), &record) else {
            return Ok(Some(State::Vacant(record.map(Box::new))));
        };

        let unchanged =
            cached.filter(|s| s.served.generation.manifest_id == generation.manifest_id);
        let served = match unchanged {
            Some(slot) => self.confirm(slot, record, present, ticket).await?,
            None => {
                generation.target(&target.key)?;
                let Generation { object, contents, .. } = generation;
                let location = self.recover_object(target.namespace(), object, contents).await?;
                location
                    .map(|location| Served::new(target, generation, record, &location, ticket.at))
            }
        };
        let Some(served) = served else {
            self.retire(&target.key, generation, record, Reason::Damaged).await?;
            return Ok(None);
        };
        let admission = match freshness {
            Freshness::Warming => Admission::IfRoom,
            Freshness::Cached | Freshness::Rechecked => Admission::Always,
        };
        Ok(self.cache.admit(&served, ticket, admission, self.now()).then_some(State::Live(served)))
    }

    /// Reads a record, and stops serving the `cached` generation as soon as that shows it ended.
    async fn reread(
        &self,
        target: &Target,
        cached: Option<&Slot>,
        ticket: &mut Ticket,
    ) -> Result<Option<Record<PublicationRecord>>, StoreError> {
        let record = self.parts.repository.read(&target.record_name()).await;
        let Some(Slot { served, .. }) = cached else { return record };
        // The store counted as down until now, and the next reread has to be well under way by the
        // time that this one is no longer trusted.
        ticket.at = ticket.at.max(self.now() - SHORT_READ);
        let (record, id) = (record?, &served.generation.manifest_id);
        if self.published(record.as_ref()).is_none_or(|live| live.manifest_id != *id) {
            self.cache.retire(&target.key, id);
            self.report_regression(served, record.as_ref());
        }
        Ok(record)
    }

    /// Whether a cached generation's object is there. `None`: it is not due, or was given up.
    async fn probe(&self, slot: &Slot, freshness: Freshness) -> Option<Result<bool, Error>> {
        let present = self.parts.objects.is_present(&slot.served.generation.object);
        match freshness {
            Freshness::Rechecked | Freshness::Warming => Some(present.await),
            Freshness::Cached if is_within(PROBE_INTERVAL, slot.probed_at, self.now()) => None,
            Freshness::Cached => tokio::time::timeout(PROBE_PATIENCE, present).await.ok(),
        }
    }

    /// A cached generation that is still the live one, with a new URL if its own is spent.
    /// `None`: its object is gone.
    async fn confirm(
        &self,
        slot: &Slot,
        record: &Record<PublicationRecord>,
        present: Option<Result<bool, Error>>,
        ticket: Ticket,
    ) -> Result<Option<Arc<Served>>, Error> {
        let Served { target, generation, .. } = &*slot.served;
        if let Some(present) = present {
            if !present? {
                return Ok(None);
            }
            self.cache.update(&target.key, &generation.manifest_id, |s| s.probed_at = ticket.at);
        }
        if slot.served.is_usable(self.now(), self.settings.url_margin) {
            return Ok(Some(slot.served.clone()));
        }
        let location = self.issue_url(&generation.object).await?;
        Ok(location.map(|location| Served::new(target, generation, record, &location, ticket.at)))
    }

    /// A record only ever counts up while it is retained, unless the store broke a condition, or
    /// someone wrote to it behind the gateway's back.
    fn report_regression(&self, cached: &Served, found: Option<&Record<PublicationRecord>>) {
        let went_back = found.is_none_or(|found| {
            found.sequence <= cached.record.sequence && found.write_id != cached.record.write_id
        });
        if went_back && self.now() < cached.generation.retain_until {
            self.parts.metrics.store_regression();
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

impl Manager {
    /// The generation in `record`, if it counts as published now.
    pub(super) fn published<'a>(
        &self,
        record: Option<&'a Record<PublicationRecord>>,
    ) -> Option<&'a Generation> {
        let generation = record?.body.generation()?;
        generation.is_retained(self.now(), self.settings.url_margin).then_some(generation)
    }
}
