//! Helpers shared by the services that own store keys: retry limits, paging, surveys and garbage
//! collection.

mod paging;
mod queue;
mod sweep;
mod watcher;

use std::time::Duration;

use pubgate_storage::Key;

pub(crate) use self::paging::{NamespaceFilter, PAGE};
pub(crate) use self::queue::Queue;
pub(crate) use self::sweep::Sweep;
pub(crate) use self::watcher::{READS_PER_LISTING, Watcher};
use crate::error::Error;

/// How many times a read or a conditional write starts over because another writer came first.
pub(crate) const ATTEMPTS: usize = 5;
/// How many store calls one page of a listing job makes at a time.
pub(crate) const CONCURRENT_CALLS: usize = 16;
/// A store that takes longer than this to read a record is treated as down.
pub(crate) const SHORT_READ: Duration = Duration::from_secs(1);

/// How often a cache looks for entries that are due to be reread.
pub(crate) fn refresh_tick(revalidate: Duration) -> Duration {
    (revalidate / 10).clamp(Duration::from_millis(10), Duration::from_millis(250))
}

/// How one try at a step ended.
pub(crate) enum Attempt<T> {
    Done(T),
    /// Another writer changed the record first, so the step must start over from a new read.
    Raced,
}

/// Parses a paging cursor, which is the last store key of the previous page.
pub(crate) fn parse_cursor(cursor: &str) -> Result<Key, Error> {
    Key::parse(cursor).ok().filter(|key| key.as_str().contains('/')).ok_or_else(bad_cursor)
}

pub(crate) fn bad_cursor() -> Error {
    Error::InvalidRequest("`cursor` must be a `next_cursor` from this same call".to_owned())
}
