//! Limits how many different snapshots this replica builds for one worker. A snapshot's key depends
//! on credentials and options that the caller chooses, so without a limit a caller could create any
//! number of records.

use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;

use crate::runtime::is_within;

/// The sliding window within which at most `max_snapshots` different keys are built.
const PERIOD: Duration = Duration::from_hours(1);

pub(super) struct BuildLimit {
    max_snapshots: usize,
    /// When each key was last allowed a build, oldest first.
    admitted: Mutex<LruCache<String, DateTime<Utc>>>,
}

impl BuildLimit {
    pub(super) fn new(max_snapshots: usize) -> Self {
        Self { max_snapshots, admitted: Mutex::new(LruCache::unbounded()) }
    }

    /// Returns whether `key` may be built now and, if so, counts it against the limit.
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
}
