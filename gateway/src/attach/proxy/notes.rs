//! Remembers which of a worker's snapshots could not be published under their expected key, and
//! when this replica last forwarded a write to the worker. Memory use is bounded, and losing a note
//! only causes extra builds.

use std::num::NonZeroUsize;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::broadcast;

const MAX_NOTES: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Why a snapshot is not found under its expected key, which is the key for the version that the
/// worker reports.
#[derive(Clone, Copy)]
pub(super) enum SnapshotNote {
    /// The snapshot is published under this version, which is the one inside its contents.
    Version(i64),
    /// The snapshot could not be published. Has the reason, which labels a metric, and the time
    /// until which calls are forwarded.
    Unpublishable(&'static str, DateTime<Utc>),
}

pub(super) struct SnapshotNotes {
    notes: Mutex<LruCache<String, SnapshotNote>>,
    noted: broadcast::Sender<(String, SnapshotNote)>,
    written_at: Mutex<Option<DateTime<Utc>>>,
}

impl SnapshotNotes {
    pub(super) fn new() -> Self {
        Self {
            notes: Mutex::new(LruCache::new(MAX_NOTES)),
            noted: broadcast::Sender::new(64),
            written_at: Mutex::default(),
        }
    }

    pub(super) fn get(&self, key: &str, now: DateTime<Utc>) -> Option<SnapshotNote> {
        let note = self.notes.lock().get(key).copied();
        note.filter(|note| !matches!(note, SnapshotNote::Unpublishable(_, until) if *until <= now))
    }

    /// Stores `note`, and sends it to the calls that are waiting on `key`. They receive it even if
    /// it has already expired.
    pub(super) fn add(&self, key: &str, note: SnapshotNote) {
        self.notes.lock().put(key.to_owned(), note);
        self.noted.send((key.to_owned(), note)).ok();
    }

    /// Subscribes at once, and returns a future for the next note that is added for `key`.
    pub(super) fn next(&self, key: &str) -> impl Future<Output = SnapshotNote> {
        let mut noted = self.noted.subscribe();
        async move {
            loop {
                if let Ok((about, note)) = noted.recv().await
                    && about == key
                {
                    return note;
                }
            }
        }
    }

    /// Records that the worker accepted a call that changes a catalog.
    pub(super) fn note_write(&self, now: DateTime<Utc>) {
        *self.written_at.lock() = Some(now);
    }

    pub(super) fn was_written_after(&self, time: DateTime<Utc>) -> bool {
        self.written_at.lock().is_some_and(|at| at > time)
    }
}
