//! The cache of hosted scopes, from which attached clients are answered.
//!
//! A scope that is in use is reread in the background, so a warm call waits on no store call and a
//! change arrives within `cache.revalidate`. While the store is down, the last state is served. A
//! scope in which nothing was ever applied is not cached, so a first deployment is visible
//! immediately.

mod namespaces;
mod refresh;
mod reload;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_storage::{Commit, Key, StoreError};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories, ScopeId};
use crate::runtime::{Runtime, SingleFlight, is_within};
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
    /// began before a local write. A read gives `None` if such a write came while it ran.
    reads: SingleFlight<(ScopeId, u64), Option<Arc<ScopeHistories>>>,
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
    /// How many passes over the records the latest read has begun.
    passes: u32,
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
}
