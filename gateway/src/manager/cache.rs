//! The bounded cache of verified descriptors. It holds no "not published".
//!
//! Once this replica knows that a generation is retired, no read that began earlier can put it back.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_openapi::{Descriptor, make};
use pubgate_storage::{Location, Record};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use super::{Settings, Target};
use crate::format::{Contents, Generation, PublicationRecord, StoredObject};

const REMEMBERED_RETIREMENTS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A verified generation under one URL, with its answers made ahead of time.
pub(crate) struct Served {
    pub(crate) descriptor: Descriptor,
    pub(crate) json: Bytes,
    /// The HTTP entity tag of `json`, quotes included.
    pub(crate) entity_tag: String,
    pointer: Bytes,
    pub(super) target: Target,
    pub(super) generation: Generation,
    pub(super) record: Record<PublicationRecord>,
    pub(super) issued_at: DateTime<Utc>,
}

impl Served {
    /// `generation` is the body of `record`.
    pub(super) fn new(
        target: &Target,
        generation: &Generation,
        record: &Record<PublicationRecord>,
        location: &Location,
        now: DateTime<Utc>,
    ) -> Arc<Self> {
        let descriptor = describe(target, generation, location);
        let json = serde_json::to_vec(&descriptor).expect("a descriptor is plain data");
        Arc::new(Self {
            entity_tag: format!("\"{}\"", hex::encode(&Sha256::digest(&json)[..16])),
            pointer: pubgate_catalog::reply::pointer(&descriptor.url, &descriptor.sha256).into(),
            json: json.into(),
            descriptor,
            target: target.clone(),
            generation: generation.clone(),
            record: record.clone(),
            issued_at: now,
        })
    }

    /// The RPC reply for a client that holds the catalog etag `if_none_match`.
    pub(crate) fn reply(&self, if_none_match: Option<&str>) -> Bytes {
        let Descriptor { etag, catalog_version, .. } = &self.descriptor;
        match if_none_match.filter(|held| Some(*held) == etag.as_deref()) {
            Some(etag) => pubgate_catalog::reply::not_modified(*catalog_version, etag).into(),
            None => self.pointer.clone(),
        }
    }

    /// Whether its URL lasts for longer than `margin`.
    pub(super) fn is_usable(&self, now: DateTime<Utc>, margin: Duration) -> bool {
        now + margin < self.descriptor.expires_at
    }
}

pub(super) fn describe(
    target: &Target,
    generation: &Generation,
    location: &Location,
) -> Descriptor {
    let Contents { sha256, raw_size, catalog_version, etag, counts, required_profiles } =
        generation.contents.clone();
    let StoredObject { size: stored_size, .. } = generation.object;
    make!(Descriptor {
        key: target.key.clone(),
        manifest_id: generation.manifest_id.clone(),
        namespace: target.identity.namespace.clone(),
        revision: target.identity.revision.clone(),
        catalog_version,
        wire: target.wire.to_string(),
        etag,
        sha256,
        raw_size,
        stored_size,
        content_encoding: "zstd".to_owned(),
        url: location.url.expose_secret().to_owned(),
        expires_at: location.expires_at.min(generation.retain_until),
        retain_until: generation.retain_until,
        counts,
        required_profiles,
    })
}

/// A cached descriptor, and when each of its checks last began.
#[derive(Clone)]
pub(super) struct Slot {
    pub(super) served: Arc<Served>,
    pub(super) used_at: DateTime<Utc>,
    /// A read that failed counts too: while the store is down, what was verified is served on.
    pub(super) read_at: DateTime<Utc>,
    pub(super) probed_at: DateTime<Utc>,
    pub(super) rechecked_at: Option<DateTime<Utc>>,
}

impl Slot {
    /// A read that began earlier but ended later does not make the slot older.
    pub(super) fn note_read(&mut self, began: DateTime<Utc>, now: DateTime<Utc>) {
        if !(began..=now).contains(&self.read_at) {
            self.read_at = began;
        }
    }
}

/// Marks the start of a store call, in the clock's time and in the order of retirements.
#[derive(Clone, Copy)]
pub(super) struct Ticket {
    pub(super) at: DateTime<Utc>,
    retirements: u64,
}

/// Whether a descriptor may push another out of a full cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Always,
    /// For warming, which displaces only descriptors that are idle.
    IfRoom,
}

pub(super) struct Cache {
    idle_after: Duration,
    state: Mutex<State>,
    retirements: AtomicU64,
}

struct State {
    slots: LruCache<String, Slot>,
    /// The number of each retirement, by generation id.
    retired: LruCache<String, u64>,
    /// For each key, the number of the latest retirement of all below a sequence, and that sequence.
    overtaken: LruCache<String, (u64, u64)>,
}

impl Cache {
    pub(super) fn new(settings: &Settings) -> Self {
        let mut slots = LruCache::unbounded();
        slots.resize(NonZeroUsize::new(settings.descriptors).unwrap_or(NonZeroUsize::MIN));
        let state = State {
            slots,
            retired: LruCache::new(REMEMBERED_RETIREMENTS),
            overtaken: LruCache::new(REMEMBERED_RETIREMENTS),
        };
        Self {
            idle_after: settings.revalidate,
            state: Mutex::new(state),
            retirements: AtomicU64::new(0),
        }
    }

    pub(super) fn ticket(&self, now: DateTime<Utc>) -> Ticket {
        Ticket { at: now, retirements: self.retirements.load(Ordering::SeqCst) }
    }

    /// The slot for a caller's request, which keeps it in use.
    pub(super) fn get(&self, key: &str, now: DateTime<Utc>) -> Option<Slot> {
        let mut state = self.state.lock();
        let slot = state.slots.get_mut(key)?;
        slot.used_at = now;
        Some(slot.clone())
    }

    pub(super) fn peek(&self, key: &str) -> Option<Slot> {
        self.state.lock().slots.peek(key).cloned()
    }

    /// The slots used after `since` for which `wanted` holds.
    pub(super) fn in_use(&self, since: DateTime<Utc>, wanted: impl Fn(&Slot) -> bool) -> Vec<Slot> {
        let state = self.state.lock();
        let latest_first = state.slots.iter().map(|(_, slot)| slot);
        latest_first
            .take_while(|slot| slot.used_at > since)
            .filter(|s| wanted(s))
            .cloned()
            .collect()
    }

    /// Caches what a read or commit begun at `ticket` showed. False if it was retired since.
    pub(super) fn admit(
        &self,
        served: &Arc<Served>,
        ticket: Ticket,
        admission: Admission,
        now: DateTime<Utc>,
    ) -> bool {
        let mut state = self.state.lock();
        let is_full_of_used = state.slots.len() == state.slots.cap().get()
            && state.slots.peek_lru().is_some_and(|(_, slot)| now < slot.used_at + self.idle_after);
        let retirement = state.retired.peek(&served.generation.manifest_id);
        let overtaking = (state.overtaken.peek(&served.target.key))
            .filter(|(_, sequence)| served.record.sequence < *sequence)
            .map(|(number, _)| number);
        if retirement.max(overtaking).is_some_and(|&number| number > ticket.retirements) {
            return false;
        }
        match state.slots.peek_mut(&served.target.key) {
            Some(slot) if slot.served.generation.manifest_id == served.generation.manifest_id => {
                // The URL may have been renewed while the record was being read.
                if served.descriptor.expires_at >= slot.served.descriptor.expires_at {
                    slot.served = served.clone();
                }
                slot.note_read(ticket.at, now);
            }
            // A later call has already shown another generation.
            Some(slot) if slot.read_at > ticket.at => {}
            None if admission == Admission::IfRoom && is_full_of_used => {}
            _ => {
                let slot = Slot {
                    served: served.clone(),
                    used_at: now,
                    read_at: ticket.at,
                    probed_at: ticket.at,
                    rechecked_at: None,
                };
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
            state.slots.pop(key);
        }
    }

    /// As [`Self::retire`], for every generation that came before a record's state `sequence`.
    pub(super) fn retire_before(&self, key: &str, sequence: u64) {
        let mut state = self.state.lock();
        let number = self.retirements.fetch_add(1, Ordering::SeqCst) + 1;
        let highest = state.overtaken.peek(key).map_or(sequence, |&(_, seen)| seen.max(sequence));
        state.overtaken.put(key.to_owned(), (number, highest));
        if state.slots.peek(key).is_some_and(|slot| slot.served.record.sequence < sequence) {
            state.slots.pop(key);
        }
    }
}
