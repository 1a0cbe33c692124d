//! The `current` pointer of each namespace, scope and wire, and its bounded history.
//!
//! HistoryRecord and history are one record, so an apply is one conditional write and a crash shows
//! nothing or everything. Each entry has its own copy of the envelope, which was read back through
//! its URL before the entry was written and outlives the publication that it came from.
//!
//! ```text
//! pointers/<namespace>/<line>/current.json
//! objects/history/<namespace>/<line>/<intended sequence>-<digest of the stored bytes>.arrow.zst
//! ```

mod apply;
mod collect;
mod plans;
mod revisions;
mod serve;
mod withdraw;

use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::runtime::Runtime;
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_openapi::Plan;
use pubgate_storage::{Key, Record};
use tokio::sync::Semaphore;

pub(crate) use self::apply::Application;
pub(crate) use self::revisions::Revision;
pub(crate) use crate::format::HistoryId;
use crate::format::HistoryRecord;
use crate::runtime::SingleFlight;

const REMEMBERED_PLANS: NonZeroUsize = NonZeroUsize::new(8).unwrap();
const REMEMBERED_URLS: NonZeroUsize = NonZeroUsize::new(1024).unwrap();
/// A plan holds two decoded catalogs, which the budget of envelope bytes does not count.
const CONCURRENT_PLANS: usize = 2;

/// What this replica remembers of histories, and its work on them.
pub(super) struct Histories {
    reads: SingleFlight<Key, Arc<Option<Record<HistoryRecord>>>>,
    urls: Mutex<LruCache<Key, serve::Issued>>,
    issues: SingleFlight<Key, serve::Issued>,
    plans: Mutex<LruCache<plans::Digests, Arc<Plan>>>,
    plannings: SingleFlight<(String, plans::Digests), Arc<Plan>>,
    planners: Semaphore,
}

impl Histories {
    pub(super) fn new(tasks: &Runtime) -> Self {
        Self {
            reads: SingleFlight::new(tasks),
            urls: Mutex::new(LruCache::new(REMEMBERED_URLS)),
            issues: SingleFlight::new(tasks),
            plans: Mutex::new(LruCache::new(REMEMBERED_PLANS)),
            plannings: SingleFlight::new(tasks),
            planners: Semaphore::new(CONCURRENT_PLANS),
        }
    }
}
