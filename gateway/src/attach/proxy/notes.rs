//! What this replica has learned from its own calls to one worker. All of it is bounded, and losing it
//! costs only builds.

use std::num::NonZeroUsize;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::broadcast;

const NOTES: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Why the snapshot of a key is not published under that key.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// The worker's contents have this version, although it reports another.
    Version(i64),
    /// Calls are forwarded for this reason, until this time.
    Unpublishable(&'static str, DateTime<Utc>),
}

pub(super) struct Notes {
    notes: Mutex<LruCache<String, Note>>,
    noted: broadcast::Sender<(String, Note)>,
    written_at: Mutex<Option<DateTime<Utc>>>,
}

impl Notes {
    pub(super) fn new() -> Self {
        Self {
            notes: Mutex::new(LruCache::new(NOTES)),
            noted: broadcast::Sender::new(64),
            written_at: Mutex::default(),
        }
    }

    pub(super) fn get(&self, key: &str, now: DateTime<Utc>) -> Option<Note> {
        let note = self.notes.lock().get(key).copied();
        note.filter(|note| !matches!(note, Note::Unpublishable(_, until) if *until <= now))
    }

    /// Keeps `note`, and gives it to those who wait for `key`, even if it has already expired.
    pub(super) fn add(&self, key: &str, note: Note) {
        self.notes.lock().put(key.to_owned(), note);
        self.noted.send((key.to_owned(), note)).ok();
    }

    /// The next note that is added for `key` after this call.
    pub(super) fn next(&self, key: &str) -> impl Future<Output = Note> {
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

    /// Notes that the worker accepted a call that changes a catalog.
    pub(super) fn note_write(&self, now: DateTime<Utc>) {
        *self.written_at.lock() = Some(now);
    }

    pub(super) fn was_written_after(&self, time: DateTime<Utc>) -> bool {
        self.written_at.lock().is_some_and(|at| at > time)
    }
}
