//! Uses store listings to learn which records have not changed, so that caches need not reread each
//! one.
//!
//! One listing request returns the versions of a thousand records. This needs no help from the
//! writer, so a write is seen even if its replica then crashed or runs an earlier release. A record
//! that a survey does not confirm must be read.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use pubgate_storage::{Entry, Key, Repository, StoreError, Version};
use serde::de::IgnoredAny;
use tokio::time::timeout;

use super::SHORT_READ;
use crate::runtime::Runtime;

/// On S3, a listing costs as much as 12.5 reads.
pub(crate) const READS_PER_LISTING: usize = 13;
const PAGE: usize = 1000;
/// Watched keys are split into runs of this size, which are listed concurrently. It is less than
/// `PAGE`, to leave room in each page for unwatched keys.
const RUN: usize = 900;
const CONCURRENT_RUNS: usize = 8;

/// Surveys keys by listing them, wherever that is cheaper than reading them.
#[derive(Clone)]
pub(crate) struct Watcher {
    pub(crate) repository: Repository,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) revalidate: Duration,
    /// A listing is requested only if at least this many keys remain to be checked.
    pub(crate) reads_per_listing: usize,
}

/// The state of the surveyed keys, as listed at some time after `as_of`.
pub(crate) struct Survey {
    pub(crate) as_of: DateTime<Utc>,
    /// False if the store answered neither a listing nor a read.
    pub(crate) is_store_up: bool,
    /// The listing entry of each key, or `None` if the key does not exist. Keys that no listing
    /// covered are not in the map.
    listed: HashMap<Key, Option<Entry>>,
}

impl Survey {
    /// Whether a cache may keep serving the record `name`, which it has cached at `version`, or as
    /// absent if `version` is `None`. Always true while the store is down.
    pub(crate) fn confirms(&self, name: &Key, version: Option<&Version>) -> bool {
        match (self.listed.get(name), version) {
            (Some(Some(entry)), Some(version)) => entry.shows(version),
            (Some(None), None) => true,
            _ => !self.is_store_up,
        }
    }

    pub(crate) fn size_of(&self, name: &Key) -> Option<u64> {
        Some(self.listed.get(name)?.as_ref()?.size)
    }
}

impl Watcher {
    /// The time from the start of one survey to the start of the next.
    pub(crate) fn period(&self) -> Duration {
        self.revalidate * 2 / 5
    }

    /// How long after its last use an entry is still surveyed.
    pub(crate) fn watched_for(&self) -> Duration {
        self.revalidate * 3
    }

    /// The age at which a cache entry in use is reread. The age is higher for an entry that the
    /// last survey confirmed, so that the next survey can finish first.
    pub(crate) fn reread_after(&self, was_confirmed: bool) -> Duration {
        self.revalidate * if was_confirmed { 7 } else { 5 } / 10
    }

    /// Surveys `names`. Parsing the listings takes milliseconds, so it runs at a low priority.
    pub(crate) async fn survey(&self, mut names: Vec<Key>) -> Survey {
        let unknown =
            || Survey { as_of: self.runtime.now(), is_store_up: true, listed: HashMap::new() };
        if names.len() < self.reads_per_listing {
            return unknown();
        }
        let this = self.clone();
        let survey = async move {
            names.sort_unstable();
            names.dedup();
            this.survey_sorted(&names).await
        };
        self.runtime.at_low_priority(survey).await.unwrap_or_else(|_| unknown())
    }

    async fn survey_sorted(&self, names: &[Key]) -> Survey {
        let as_of = self.runtime.now();
        let mut listing = pin!(self.list(names));
        let (listed, is_complete) = match timeout(SHORT_READ, listing.as_mut()).await {
            Ok((listed, true)) => (listed, true),
            // The bucket's policy may allow reads but forbid listing, so only a failed read shows
            // that the store is down.
            _ if !self.answers_a_read(&names[0]).await => {
                let as_of = as_of.max(self.runtime.now() - SHORT_READ);
                return Survey { as_of, is_store_up: false, listed: HashMap::new() };
            }
            Ok(partial) => partial,
            Err(_) => timeout(self.revalidate, listing).await.unwrap_or_default(),
        };
        if !is_complete {
            tracing::debug!("a listing failed, so its records are read one by one");
        }
        Survey { as_of, is_store_up: true, listed }
    }

    async fn answers_a_read(&self, name: &Key) -> bool {
        let read = timeout(SHORT_READ, self.repository.read::<HashMap<String, IgnoredAny>>(name));
        matches!(read.await, Ok(Ok(_) | Err(StoreError::Unreadable(_))))
    }

    /// Lists `names`, and returns their entries and whether every listing succeeded.
    async fn list(&self, names: &[Key]) -> (HashMap<Key, Option<Entry>>, bool) {
        let folders = names.chunk_by(|a, b| top_folder(a) == top_folder(b));
        let runs = Vec::from_iter(
            folders.flat_map(|names| names.chunks(RUN)).map(|run| self.list_run(run)),
        );
        let mut runs = stream::iter(runs).buffer_unordered(CONCURRENT_RUNS);
        let (mut listed, mut is_complete) = (HashMap::with_capacity(names.len()), true);
        while let Some(run) = runs.next().await {
            is_complete &= run.is_ok();
            listed.extend(run.unwrap_or_default());
        }
        (listed, is_complete)
    }

    async fn list_run(&self, mut names: &[Key]) -> Result<Vec<(Key, Option<Entry>)>, StoreError> {
        let mut found = Vec::new();
        while names.len() >= self.reads_per_listing {
            let first = names[0].as_str();
            // A listing starts after the given key. Dropping the last character gives a key that
            // sorts just before the first one wanted.
            let (Ok(folder), Ok(after)) =
                (Key::parse(top_folder(&names[0])), Key::parse(&first[..first.len() - 1]))
            else {
                break;
            };
            let page = self.repository.list(&folder, Some(&after), PAGE).await?;
            let covered = match page.get(PAGE - 1) {
                Some(last) => names.partition_point(|name| *name <= last.key),
                None => names.len(),
            };
            found.extend(names[..covered].iter().map(|name| {
                let at = page.binary_search_by(|entry| entry.key.cmp(name));
                (name.clone(), at.ok().map(|at| page[at].clone()))
            }));
            // If this page covered few watched keys, they are sparse here. Skip the next few,
            // because reading them is cheaper than listing.
            let skipped =
                if covered < self.reads_per_listing { 4 * self.reads_per_listing } else { 0 };
            names = names.get(covered + skipped..).unwrap_or_default();
        }
        Ok(found)
    }
}

fn top_folder(name: &Key) -> &str {
    name.as_str().split('/').next().unwrap_or_default()
}
