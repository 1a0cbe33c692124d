//! The cache of hosted scopes, from which attached clients are answered.
//!
//! A scope that is in use is reread in the background, so a warm call waits on no store call and a
//! change arrives within `cache.revalidate`. While the store is down, the last state is served. A
//! scope in which nothing was ever applied is not cached, so a first deployment is visible
//! immediately.

mod namespaces;
mod refresh;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_storage::{Commit, Key, StoreError};
use tokio::time::timeout_at;

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories, ScopeId};
use crate::runtime::{Flight, Runtime, SingleFlight, is_within};
use crate::store::SHORT_READ;

const CAPACITY: NonZeroUsize = NonZeroUsize::new(16_384).unwrap();

type Names = Arc<BTreeSet<Key>>;

/// A scope's histories, as this replica last read them.
#[derive(Clone)]
pub(crate) struct KnownScope {
    pub(crate) histories: Arc<ScopeHistories>,
    /// False if the latest attempt to read them failed or is overdue.
    pub(crate) is_store_up: bool,
}

pub(super) struct HostedScopes {
    slots: Mutex<LruCache<ScopeId, Slot>>,
    /// How many times this replica has written to any history. It changes only while `slots` is
    /// locked.
    writes: AtomicU64,
    /// The running reads, keyed by scope and [`Slot::written`], so that no caller joins a read that
    /// began before a local write.
    reads: SingleFlight<(ScopeId, u64), Arc<ScopeHistories>>,
    /// The names of all history records, and when they were listed.
    names: Mutex<Option<(DateTime<Utc>, Names)>>,
    listings: SingleFlight<(), Names>,
}

struct Slot {
    histories: Arc<ScopeHistories>,
    used_at: DateTime<Utc>,
    /// When the latest finished read began, whether or not it succeeded. `None` after a local write.
    read_at: Option<DateTime<Utc>>,
    reading_since: Option<DateTime<Utc>>,
    last_read_failed: bool,
    /// Whether the latest survey confirmed the records, which makes a reread unnecessary.
    was_confirmed: bool,
    /// The value of [`HostedScopes::writes`] after the last local write that affects this scope. A
    /// read that began at a lower count is ignored.
    written: u64,
}

impl HostedScopes {
    pub(super) fn new(runtime: &Runtime) -> Self {
        let mut slots = LruCache::unbounded();
        slots.resize(CAPACITY);
        Self {
            slots: Mutex::new(slots),
            writes: AtomicU64::new(0),
            reads: SingleFlight::new(runtime),
            names: Mutex::default(),
            listings: SingleFlight::new(runtime),
        }
    }

    /// Makes the next call to any of a namespace's scopes read the store.
    pub(super) fn forget(&self, namespace: &str) {
        let mut slots = self.slots.lock();
        let writes = self.writes.fetch_add(1, Ordering::Relaxed) + 1;
        for (_, slot) in slots.iter_mut().filter(|(id, _)| id.namespace == namespace) {
            (slot.read_at, slot.written) = (None, writes);
        }
        *self.names.lock() = None;
    }

    /// Caches this replica's write to a history, so that the replica serves it even if the store
    /// then goes down. The next call rereads the store, which also resolves a write whose outcome
    /// is unknown.
    pub(super) fn note_write(
        &self,
        id: &HistoryId,
        commit: &Result<Commit<HistoryRecord>, StoreError>,
    ) {
        let mut slots = self.slots.lock();
        let writes = self.writes.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(slot) = slots.peek_mut(&id.scope_id()) {
            (slot.read_at, slot.written) = (None, writes);
            if let Ok(Commit::Won(record) | Commit::Superseded(record)) = commit {
                slot.histories = Arc::new(slot.histories.with(id.wire, record));
            }
        }
        *self.names.lock() = None;
    }
}

impl Slot {
    fn was_read_within(&self, period: Duration, now: DateTime<Utc>) -> bool {
        self.read_at.is_some_and(|at| is_within(period, at, now))
    }

    fn known(&self, now: DateTime<Utc>) -> KnownScope {
        let is_overdue = self.reading_since.is_some_and(|since| since + SHORT_READ <= now);
        KnownScope {
            histories: self.histories.clone(),
            is_store_up: !self.last_read_failed && !is_overdue,
        }
    }
}

impl Histories {
    /// Returns a scope's histories, no older than `cache.revalidate` unless the store is down. If
    /// `suffices` returns false for the cached state, the store is read first.
    pub(crate) async fn known_scope(
        self: &Arc<Self>,
        id: &ScopeId,
        suffices: impl Fn(&ScopeHistories) -> bool,
    ) -> Result<KnownScope, Error> {
        let now = self.runtime.now();
        if let Some(slot) = self.hosted.slots.lock().get_mut(id) {
            slot.used_at = now;
            if slot.was_read_within(self.revalidate, now) && suffices(&slot.histories) {
                return Ok(slot.known(now));
            }
        }
        Box::pin(self.scope_from_store(id)).await
    }

    async fn scope_from_store(self: &Arc<Self>, id: &ScopeId) -> Result<KnownScope, Error> {
        let last_known = || {
            let histories = self.hosted.slots.lock().peek(id)?.histories.clone();
            Some(KnownScope { histories, is_store_up: false })
        };
        // A shared read that began before this call may have missed an apply, so it is followed by
        // a second read.
        let mut has_waited = false;
        loop {
            let flight = self.reload_scope(id);
            let read = match timeout_at(flight.began + SHORT_READ, flight.result()).await {
                Ok(read) => read,
                Err(_) => match last_known() {
                    Some(known) => return Ok(known),
                    None => flight.result().await,
                },
            };
            match read {
                Ok(histories) if has_waited || flight.leads && !may_be_torn(&histories) => {
                    return Ok(KnownScope { histories, is_store_up: true });
                }
                Ok(_) => has_waited = true,
                Err(error) if error.is_transient() => return last_known().ok_or(error),
                Err(error) => return Err(error),
            }
        }
    }

    fn reload_scope(self: &Arc<Self>, id: &ScopeId) -> Flight<Arc<ScopeHistories>> {
        let writes = self.hosted.writes.load(Ordering::Relaxed);
        let written = self.hosted.slots.lock().peek(id).map_or(writes, |slot| slot.written);
        let (this, owned) = (self.clone(), id.clone());
        self.hosted.reads.join((id.clone(), written), async move {
            let (began, writes) = (this.runtime.now(), this.hosted.writes.load(Ordering::Relaxed));
            if let Some(slot) = this.hosted.slots.lock().peek_mut(&owned) {
                slot.reading_since = Some(began);
            }
            let read = this.read_scope(&owned).await.map(Arc::new);
            this.remember_scope(owned, read, began, writes)
        })
    }

    /// Caches the result of a read, and returns the state to serve. `began` is when the read
    /// started, and `writes` is the count of local writes at that time.
    fn remember_scope(
        &self,
        id: ScopeId,
        read: Result<Arc<ScopeHistories>, Error>,
        began: DateTime<Utc>,
        writes: u64,
    ) -> Result<Arc<ScopeHistories>, Error> {
        let now = self.runtime.now();
        // Timestamp a slow read shortly before its end. Otherwise its result would already be too
        // old to serve.
        let read_at = Some(began.max(now - SHORT_READ));
        let mut slots = self.hosted.slots.lock();
        match (slots.peek_mut(&id), &read) {
            // A read from before a local write must not replace what a later read has shown.
            (Some(slot), _) if slot.written > writes => {
                return read.map(|_| slot.histories.clone());
            }
            (_, Ok(histories)) if histories.version() == 0 => drop(slots.pop(&id)),
            (_, Err(error)) if !error.is_transient() => drop(slots.pop(&id)),
            (Some(slot), read) => {
                (slot.read_at, slot.reading_since, slot.last_read_failed) =
                    (read_at, None, read.is_err());
                slot.histories = read.as_ref().unwrap_or(&slot.histories).clone();
            }
            (None, Ok(histories)) if self.hosted.writes.load(Ordering::Relaxed) == writes => {
                let histories = histories.clone();
                slots.put(
                    id,
                    Slot {
                        histories,
                        used_at: now,
                        read_at,
                        reading_since: None,
                        last_read_failed: false,
                        was_confirmed: false,
                        written: writes,
                    },
                );
            }
            (None, _) => {}
        }
        read
    }
}

/// Whether `histories` may be an inconsistent snapshot. The wires' records are not read atomically,
/// so a read can miss an apply in one wire and see a later withdrawal in another. It then shows no
/// hosted entry, although there always was one.
fn may_be_torn(histories: &ScopeHistories) -> bool {
    histories.hosted().is_none() && histories.records().len() > 1
}
