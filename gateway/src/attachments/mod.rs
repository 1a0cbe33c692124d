//! Remembers what each handle of a proxied worker was attached to, so that any replica can answer
//! it.
//!
//! Each worker has a fixed number of records, each with a fixed number of slots, so no caller can
//! make the store grow. Nothing is cached, because a worker that restarts may reuse a handle for a
//! different attachment. If a handle is forgotten, its calls are forwarded, which is only slower.

use std::cmp::Reverse;
use std::sync::Arc;

use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Commit, Entry, Key, Repository};
use tokio::sync::Mutex;

use crate::error::Error;
use crate::format::{Attachment, AttachmentRecord, paths};
use crate::runtime::Runtime;
use crate::store::{ATTEMPTS, Sweep};

/// The most attachments in one record.
const MAX_SLOTS: usize = 16;
const WRITE_LOCKS: usize = 64;

/// The layout of one worker's records: a hash table of fixed size, with one record per bucket.
#[derive(Clone)]
pub(crate) struct Table {
    worker: String,
    buckets: usize,
    slots: usize,
}

impl Table {
    /// A table for at most `capacity` attachments, which must not be zero.
    pub(crate) fn new(worker: &str, capacity: usize) -> Self {
        let buckets = capacity.div_ceil(MAX_SLOTS);
        Self { worker: worker.to_owned(), buckets, slots: capacity / buckets }
    }

    /// The number and the store key of the bucket for `handle`, which is a digest in hex.
    fn bucket(&self, handle: &str) -> (usize, Key) {
        let number = handle.get(..8).and_then(|digits| usize::from_str_radix(digits, 16).ok());
        let number = number.unwrap_or_default() % self.buckets;
        (number, paths::attachments(&self.worker, number))
    }
}

/// Owns `attachments/`.
pub(crate) struct Attachments {
    runtime: Arc<Runtime>,
    repository: Repository,
    /// Keeps this replica's writers of one record from racing each other.
    writing: [Mutex<()>; WRITE_LOCKS],
}

impl Attachments {
    pub(crate) fn new(runtime: &Arc<Runtime>, repository: &Repository) -> Arc<Self> {
        let writing = std::array::from_fn(|_| Mutex::new(()));
        Arc::new(Self { runtime: runtime.clone(), repository: repository.clone(), writing })
    }

    pub(crate) async fn find(
        &self,
        table: &Table,
        handle: &str,
    ) -> Result<Option<Attachment>, Error> {
        let record = self.repository.read::<AttachmentRecord>(&table.bucket(handle).1).await?;
        let now = self.runtime.now();
        let mut all = record.iter().flat_map(|record| record.body.attachments());
        Ok(all.find(|it| it.handle == handle && now < it.expires_at).cloned())
    }

    /// Records `new`, replacing any earlier attachment with the same handle.
    pub(crate) async fn record(&self, table: &Table, new: Attachment) -> Result<(), Error> {
        let (number, name) = table.bucket(&new.handle);
        let _writing = self.writing[number % WRITE_LOCKS].lock().await;
        let mut record = self.repository.read::<AttachmentRecord>(&name).await?;
        for _ in 0..ATTEMPTS {
            let now = self.runtime.now();
            let existing = match record.as_ref().map(|record| &record.body) {
                Some(AttachmentRecord::Reaping { until }) if now < *until => {
                    return Err(Error::busy("the collector is removing an expired record"));
                }
                body => body.map_or(&[][..], AttachmentRecord::attachments),
            };
            // Some workers return the same handle for every attach. Skip the write while the
            // recorded attachment is the same and has over half of its lifetime left.
            let halfway = now + (new.expires_at - now) / 2;
            let is_same =
                |it: &Attachment| (&it.handle, &it.request) == (&new.handle, &new.request);
            if existing.iter().any(|it| is_same(it) && it.expires_at > halfway) {
                return Ok(());
            }
            let others =
                existing.iter().filter(|it| it.handle != new.handle && now < it.expires_at);
            let attachments = with_room(others.cloned().collect(), new.clone(), table.slots);
            let body = AttachmentRecord::Live { attachments };
            match self.repository.commit(&name, record.as_ref(), body).await? {
                Commit::Lost(current) => record = current,
                _ => return Ok(()),
            }
        }
        Err(Error::contended())
    }

    /// Replaces a record that is not valid JSON with an empty one. Returns whether it was replaced.
    pub(crate) async fn clear_damaged(&self, name: &Key) -> Result<bool, Error> {
        let empty = AttachmentRecord::Live { attachments: Vec::new() };
        Ok(self.repository.replace_damaged(name, empty).await?)
    }

    /// Deletes those of the listed records whose attachments have all expired.
    pub(crate) async fn sweep(&self, listed: Vec<Entry>, sweep: &Sweep) -> Result<GcReport, Error> {
        let steps = listed.into_iter().map(|Entry { key, .. }| async move {
            let record = self.repository.read::<AttachmentRecord>(&key).await?;
            let Some(ended) = record.filter(|record| sweep.has_passed(record.body.ends_at()))
            else {
                return Ok(GcReport::default());
            };
            let reaped =
                sweep.reap(&key, &ended, |until| AttachmentRecord::Reaping { until }).await?;
            Ok(make!(GcReport { records: reaped.into() }))
        });
        sweep.total(steps.collect()).await
    }
}

/// Appends `new` to `existing`, which is sorted oldest first. If the record is full, evicts the
/// oldest attachment of the caller who has the most, so that one caller cannot displace all others.
fn with_room(mut existing: Vec<Attachment>, new: Attachment, slots: usize) -> Vec<Attachment> {
    existing.push(new);
    while existing.len() > slots {
        let share =
            |at: usize| existing.iter().filter(|it| it.caller == existing[at].caller).count();
        let oldest = (0..existing.len()).max_by_key(|&at| (share(at), Reverse(at)));
        existing.remove(oldest.unwrap_or_default());
    }
    existing
}
