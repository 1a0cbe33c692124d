//! Records and objects on any [`Backend`], with one set of deadlines and one meaning for errors.
//!
//! Every call ends in bounded time. It waits only through `tokio::time`, and uses only the
//! [`Clock`] and [`Entropy`] that it was given, so a simulation repeats exactly.

mod commit;
mod objects;
mod probe;
mod raw;
mod record;
pub(crate) mod retry;

use std::{fmt, sync::Arc, time::Duration};

use chrono::{DateTime, SubsecRound, Utc};

pub(crate) use self::objects::STALL;
pub use self::{commit::Commit, raw::RecordCopy, record::Record};
use crate::{Backend, Clock, Entropy, Entry, Fault, Key, Location, StoreError};

/// The most keys that S3 and GCS list in one reply.
const LIST_PAGE: usize = 1000;

/// The store as the gateway uses it. Clones share one backend.
#[derive(Clone)]
pub struct Repository {
    backend: Arc<dyn Backend>,
    clock: Arc<dyn Clock>,
    entropy: Arc<dyn Entropy>,
}

impl Repository {
    /// Wraps a backend. Nothing is sent to it yet.
    pub fn new(
        backend: Arc<dyn Backend>,
        clock: Arc<dyn Clock>,
        entropy: Arc<dyn Entropy>,
    ) -> Self {
        Self { backend, clock, entropy }
    }

    /// Removes a key. A missing key is no error.
    ///
    /// Use this only for keys that will never be written again. Stores do not reliably support
    /// conditional deletes, and a delete that failed may still take effect later.
    pub async fn delete(&self, key: &Key) -> Result<(), StoreError> {
        self.retry("deleting", key, || self.backend.delete(key)).await
    }

    /// Removes a key that another writer may create again as soon as it is gone.
    ///
    /// At most one attempt takes effect, since a second could remove what was written in between.
    /// After [`StoreError::OutcomeUnknown`] that attempt may have taken effect, or may still do so.
    pub async fn delete_once(&self, key: &Key) -> Result<(), StoreError> {
        let mut budget = self.budget();
        loop {
            match retry::until(budget.deadline, self.backend.delete(key)).await {
                Ok(()) => return Ok(()),
                Err(fault @ Fault::Unclear(_)) => {
                    return Err(StoreError::OutcomeUnknown(format!("deleting {key}: {fault}")));
                }
                Err(fault) if budget.pause_after(&fault).await => {}
                Err(fault) => return Err(retry::unavailable("deleting", key, &fault)),
            }
        }
    }

    /// The first `limit` keys after `after` at any depth below `prefix`, in byte order.
    ///
    /// Fewer than `limit` means that there are no more. Names that are not [`Key`]s are left out.
    pub async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let mut entries: Vec<Entry> = Vec::new();
        while entries.len() < limit {
            let wanted = LIST_PAGE.min(limit - entries.len());
            let after = entries.last().map(|entry| &entry.key).or(after);
            let page =
                self.retry("listing", prefix, || self.backend.list(prefix, after, wanted)).await?;
            let exhausted = page.len() < wanted;
            entries.extend(page);
            if exhausted {
                break;
            }
        }
        Ok(entries)
    }

    /// The names of the folders directly below `prefix` that hold a key, sorted.
    pub async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, StoreError> {
        let mut names = self.retry("listing", prefix, || self.backend.list_folders(prefix)).await?;
        names.sort_unstable();
        Ok(names)
    }

    /// The time by the store's own clock, to the second or better.
    pub async fn store_time(&self) -> Result<DateTime<Utc>, StoreError> {
        self.retry("reading", &"the store's clock", || self.backend.time()).await
    }

    /// Signs a URL for `key` that is valid for `lifetime`, or less if the credentials may expire
    /// sooner. Returns `None` if this store cannot sign. It does not check that the key exists.
    pub async fn sign(
        &self,
        key: &Key,
        lifetime: Duration,
    ) -> Result<Option<Location>, StoreError> {
        // Signatures count whole seconds. Rounding down keeps `expires_at` from being too late.
        let now = self.clock.now().trunc_subsecs(0);
        let lifetime = Duration::from_secs(lifetime.as_secs());
        self.retry("signing a URL for", key, || self.backend.sign(key, now, lifetime)).await
    }

    fn fresh_id(&self) -> String {
        format!("{:032x}", self.entropy.next())
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Repository").field(&self.backend).finish()
    }
}
