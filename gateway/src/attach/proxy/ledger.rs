//! What this replica has learned from its own calls to one worker. All of it is bounded, and losing it
//! costs only builds.

use std::num::NonZeroUsize;
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::broadcast;

use crate::runtime::is_within;

const NOTES: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
/// The period over which `max_snapshots` counts.
const PERIOD: Duration = Duration::from_hours(1);

/// Why the snapshot of a key is not published under that key.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// The worker's contents have this version, although it reports another.
    Version(i64),
    /// Calls are forwarded for this reason, until this time.
    Unpublishable(&'static str, DateTime<Utc>),
}

pub(super) struct Ledger {
    notes: Mutex<LruCache<String, Note>>,
    noted: broadcast::Sender<(String, Note)>,
    max_snapshots: usize,
    /// When each key was last allowed a build, oldest first.
    admitted: Mutex<LruCache<String, DateTime<Utc>>>,
    written_at: Mutex<Option<DateTime<Utc>>>,
}

impl Ledger {
    pub(super) fn new(max_snapshots: usize) -> Self {
        Self {
            notes: Mutex::new(LruCache::new(NOTES)),
            noted: broadcast::Sender::new(64),
            max_snapshots,
            admitted: Mutex::new(LruCache::unbounded()),
            written_at: Mutex::default(),
        }
    }

    pub(super) fn note(&self, key: &str, now: DateTime<Utc>) -> Option<Note> {
        let note = self.notes.lock().get(key).copied();
        note.filter(|note| !matches!(note, Note::Unpublishable(_, until) if *until <= now))
    }

    /// Keeps `note`, and gives it to those who wait for `key`, even if it has already expired.
    pub(super) fn add_note(&self, key: &str, note: Note) {
        self.notes.lock().put(key.to_owned(), note);
        self.noted.send((key.to_owned(), note)).ok();
    }

    /// The next note that is added for `key` after this call.
    pub(super) fn next_note(&self, key: &str) -> impl Future<Output = Note> {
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

    /// Whether `key` may be built. Callers choose their credentials and options, and so could
    /// otherwise make any number of records.
    pub(super) fn admit(&self, key: &str, now: DateTime<Utc>) -> bool {
        let mut admitted = self.admitted.lock();
        while admitted.peek_lru().is_some_and(|(_, at)| !is_within(PERIOD, *at, now)) {
            admitted.pop_lru();
        }
        let has_room = admitted.len() < self.max_snapshots || admitted.contains(key);
        if has_room {
            admitted.put(key.to_owned(), now);
        }
        has_room
    }

    /// Notes that the worker accepted a call that changes a catalog.
    pub(super) fn note_write(&self, now: DateTime<Utc>) {
        *self.written_at.lock() = Some(now);
    }

    pub(super) fn was_written_after(&self, time: DateTime<Utc>) -> bool {
        self.written_at.lock().is_some_and(|at| at > time)
    }
}
