//! The cache of verified descriptors, limited by size and optionally by count. "Not published" is
//! never cached.
//!
//! Once this replica knows that a generation is retired, a read that began earlier cannot put the
//! generation back in the cache.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;

use super::CachedDescriptor;
use crate::config;

const REMEMBERED_RETIREMENTS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A cached descriptor, and when each of its checks last began.
#[derive(Clone)]
pub(super) struct Slot {
    pub(super) served: Arc<CachedDescriptor>,
    pub(super) used_at: DateTime<Utc>,
    /// When the latest read of the record began. A failed read also counts, because verified
    /// descriptors are still served while the store is down.
    pub(super) read_at: DateTime<Utc>,
    pub(super) probed_at: DateTime<Utc>,
    pub(super) rechecked_at: Option<DateTime<Utc>>,
    /// Whether the latest survey confirmed the record, which makes a reread unnecessary.
    pub(super) was_confirmed: bool,
    /// The size of this slot, counted against `cache.bytes`.
    bytes: u64,
}

impl Slot {
    /// Sets `read_at` to `began`, unless a read that began later has already been recorded.
    pub(super) fn note_read(&mut self, began: DateTime<Utc>, now: DateTime<Utc>) {
        if !(began..=now).contains(&self.read_at) {
            self.read_at = began;
        }
    }
}

/// When a store call began: the time, and how many retirements this replica had seen by then.
#[derive(Clone, Copy)]
pub(super) struct ReadStart {
    pub(super) at: DateTime<Utc>,
    retirements: u64,
}

/// Whether a new descriptor may evict another from a full cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Always,
    /// Evicts only if the least recently used descriptor is idle. Warming uses this.
    IfRoom,
}

pub(super) struct DescriptorCache {
    idle_after: Duration,
    max_bytes: u64,
    max_count: usize,
    state: Mutex<State>,
    retirements: AtomicU64,
}

struct State {
    slots: LruCache<String, Slot>,
    bytes: u64,
    /// For each retired `manifest_id`, the value of the `retirements` counter when it was retired.
    retired: LruCache<String, u64>,
    /// For each key passed to `retire_before`: the value of the `retirements` counter at that call,
    /// and the sequence number below which records are retired.
    retired_below: LruCache<String, (u64, u64)>,
}

impl State {
    fn remove(&mut self, key: &str) {
        self.bytes -= self.slots.pop(key).map_or(0, |slot| slot.bytes);
    }
}

impl DescriptorCache {
    pub(super) fn new(settings: &config::Cache) -> Self {
        let state = State {
            slots: LruCache::unbounded(),
            bytes: 0,
            retired: LruCache::new(REMEMBERED_RETIREMENTS),
            retired_below: LruCache::new(REMEMBERED_RETIREMENTS),
        };
        Self {
            idle_after: settings.revalidate,
            max_bytes: settings.bytes,
            max_count: settings.descriptors.unwrap_or(usize::MAX),
            state: Mutex::new(state),
            retirements: AtomicU64::new(0),
        }
    }

    pub(super) fn begin_read(&self, now: DateTime<Utc>) -> ReadStart {
        ReadStart { at: now, retirements: self.retirements.load(Ordering::SeqCst) }
    }

    /// The slot of `key`, which this call marks as in use.
    pub(super) fn get(&self, key: &str, now: DateTime<Utc>) -> Option<Slot> {
        let mut state = self.state.lock();
        let slot = state.slots.get_mut(key)?;
        slot.used_at = now;
        Some(slot.clone())
    }

    pub(super) fn peek(&self, key: &str) -> Option<Slot> {
        self.state.lock().slots.peek(key).cloned()
    }

    /// Returns the descriptors that were used after `since` and whose slots satisfy `wanted`.
    pub(super) fn in_use(
        &self,
        since: DateTime<Utc>,
        wanted: impl Fn(&Slot) -> bool,
    ) -> Vec<Arc<CachedDescriptor>> {
        let state = self.state.lock();
        let latest_first = state.slots.iter().map(|(_, slot)| slot);
        latest_first
            .take_while(|slot| slot.used_at > since)
            .filter(|s| wanted(s))
            .map(|slot| slot.served.clone())
            .collect()
    }

    /// Caches the result of a read or commit that began at `start`. Returns false if the generation
    /// has been retired since then.
    pub(super) fn admit(
        &self,
        served: &Arc<CachedDescriptor>,
        start: ReadStart,
        admission: Admission,
        now: DateTime<Utc>,
    ) -> bool {
        let mut state = self.state.lock();
        let bytes = served.memory();
        let is_full = |state: &State| {
            state.slots.len() >= self.max_count || state.bytes + bytes > self.max_bytes
        };
        let is_full_of_used = is_full(&state)
            && state.slots.peek_lru().is_some_and(|(_, slot)| now < slot.used_at + self.idle_after);
        let retirement = state.retired.peek(&served.generation.manifest_id);
        let range_retirement = (state.retired_below.peek(&served.target.key))
            .filter(|(_, sequence)| served.record.sequence < *sequence)
            .map(|(number, _)| number);
        if retirement.max(range_retirement).is_some_and(|&number| number > start.retirements) {
            return false;
        }
        match state.slots.peek_mut(&served.target.key) {
            Some(slot) if slot.served.generation.manifest_id == served.generation.manifest_id => {
                // The URL may have been renewed while the record was being read.
                if served.issued_at >= slot.served.issued_at {
                    slot.served = served.clone();
                }
                slot.note_read(start.at, now);
            }
            // A store call that began later has already cached a different generation.
            Some(slot) if slot.read_at > start.at => {}
            None if admission == Admission::IfRoom && is_full_of_used => {}
            _ => {
                let slot = Slot {
                    served: served.clone(),
                    used_at: now,
                    read_at: start.at,
                    probed_at: start.at,
                    rechecked_at: None,
                    was_confirmed: false,
                    bytes,
                };
                state.remove(&served.target.key);
                while is_full(&state)
                    && let Some((_, evicted)) = state.slots.pop_lru()
                {
                    state.bytes -= evicted.bytes;
                }
                state.bytes += bytes;
                state.slots.put(served.target.key.clone(), slot);
            }
        }
        true
    }

    /// Changes the slot of `key`, if it still holds this generation.
    pub(super) fn update(&self, key: &str, manifest_id: &str, change: impl FnOnce(&mut Slot)) {
        let mut state = self.state.lock();
        let slot = state.slots.peek_mut(key);
        slot.filter(|slot| slot.served.generation.manifest_id == manifest_id).map(change);
    }

    /// Stops serving a generation, until a read that begins after this shows it live.
    pub(super) fn retire(&self, key: &str, manifest_id: &str) {
        let mut state = self.state.lock();
        let number = self.retirements.fetch_add(1, Ordering::SeqCst) + 1;
        state.retired.put(manifest_id.to_owned(), number);
        if state.slots.peek(key).is_some_and(|s| s.served.generation.manifest_id == manifest_id) {
            state.remove(key);
        }
    }

    /// Like [`Self::retire`], but for every generation of `key` whose record has a sequence number
    /// below `sequence`.
    pub(super) fn retire_before(&self, key: &str, sequence: u64) {
        let mut state = self.state.lock();
        let number = self.retirements.fetch_add(1, Ordering::SeqCst) + 1;
        let highest =
            state.retired_below.peek(key).map_or(sequence, |&(_, seen)| seen.max(sequence));
        state.retired_below.put(key.to_owned(), (number, highest));
        if state.slots.peek(key).is_some_and(|slot| slot.served.record.sequence < sequence) {
            state.remove(key);
        }
    }
}
