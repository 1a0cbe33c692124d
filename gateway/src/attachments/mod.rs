//! Remembers what each handle of a proxied worker was attached to, so that any replica can answer it.
//!
//! A worker has a fixed number of records, each with a fixed number of places, so no caller can make
//! the store grow. Nothing is cached, because a worker that restarts may give an old handle a new
//! meaning. A forgotten handle costs only speed: its calls are forwarded.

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
const PLACES: usize = 16;
const WRITE_LOCKS: usize = 64;

/// One worker's records.
#[derive(Clone)]
pub(crate) struct Table {
    worker: String,
    buckets: usize,
    places: usize,
}

impl Table {
    /// A table for at most `capacity` attachments, which must not be zero.
    pub(crate) fn new(worker: &str, capacity: usize) -> Self {
        let buckets = capacity.div_ceil(PLACES);
        Self { worker: worker.to_owned(), buckets, places: capacity / buckets }
    }

    /// `handle` is a digest in hex.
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

    /// Records `new` in place of any earlier meaning of its handle.
    pub(crate) async fn record(&self, table: &Table, new: Attachment) -> Result<(), Error> {
        let (number, name) = table.bucket(&new.handle);
        let _writing = self.writing[number % WRITE_LOCKS].lock().await;
        let mut record = self.repository.read::<AttachmentRecord>(&name).await?;
        for _ in 0..ATTEMPTS {
            let now = self.runtime.now();
            let held = match record.as_ref().map(|record| &record.body) {
                Some(AttachmentRecord::Reaping { until }) if now < *until => {
                    return Err(Error::busy("the collector is removing an expired record"));
                }
                body => body.map_or(&[][..], AttachmentRecord::attachments),
            };
            // Some workers give every attach the same handle, which need not be written each time.
            let halfway = now + (new.expires_at - now) / 2;
            let is_same =
                |it: &Attachment| (&it.handle, &it.request) == (&new.handle, &new.request);
            if held.iter().any(|it| is_same(it) && it.expires_at > halfway) {
                return Ok(());
            }
            let others = held.iter().filter(|it| it.handle != new.handle && now < it.expires_at);
            let attachments = with_room(others.cloned().collect(), new.clone(), table.places);
            let body = AttachmentRecord::Live { attachments };
            match self.repository.commit(&name, record.as_ref(), body).await? {
                Commit::Lost(current) => record = current,
                _ => return Ok(()),
            }
        }
        Err(Error::contended())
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

/// Adds `new` to `held`, which is oldest first. The caller who holds the most places gives up their
/// oldest, so one caller's flood does not displace the others.
fn with_room(mut held: Vec<Attachment>, new: Attachment, places: usize) -> Vec<Attachment> {
    held.push(new);
    while held.len() > places {
        let share = |at: usize| held.iter().filter(|it| it.caller == held[at].caller).count();
        let oldest = (0..held.len()).max_by_key(|&at| (share(at), Reverse(at)));
        held.remove(oldest.unwrap_or_default());
    }
    held
}
