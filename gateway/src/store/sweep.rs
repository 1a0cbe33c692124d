//! The context for one page of garbage collection, passed to each owner of records and objects.
//!
//! A sweep removes only what ended before its cutoff, changes nothing in a dry run, and continues
//! past a key that fails.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Commit, Key, Record, Repository, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::{CONCURRENT_CALLS, SHORT_READ};
use crate::error::Error;
use crate::runtime::Runtime;

/// How long a `reaping` marker forbids writes.
const MARKER_LIFETIME: Duration = Duration::from_secs(30);
/// A delete is sent only if its marker has at least this long left.
const DELETE_ALLOWANCE: Duration = Duration::from_secs(15);

/// The cutoff time and dry-run flag for one page of collection.
pub(crate) struct Sweep {
    repository: Repository,
    runtime: Arc<Runtime>,
    cutoff: DateTime<Utc>,
    dry_run: bool,
}

impl Sweep {
    /// The safety margin for clock skew.
    pub(crate) const SLACK: Duration = Duration::from_secs(3600);

    /// Starts a sweep. Its cutoff is the earlier of this replica's time and the store's, minus
    /// [`Self::SLACK`].
    pub(crate) async fn begin(
        repository: &Repository,
        runtime: &Arc<Runtime>,
        dry_run: bool,
    ) -> Result<Self, Error> {
        let cutoff = repository.store_time().await?.min(runtime.now()) - Self::SLACK;
        Ok(Self { repository: repository.clone(), runtime: runtime.clone(), cutoff, dry_run })
    }

    /// Whether something that ends at `end` may be removed.
    pub(crate) fn has_passed(&self, end: DateTime<Utc>) -> bool {
        end <= self.cutoff
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Deletes an object, whose name will never be used again.
    pub(crate) async fn delete(&self, name: &Key) -> Result<(), Error> {
        if !self.dry_run {
            self.repository.delete(name).await?;
        }
        Ok(())
    }

    /// Deletes a record unless it changes first, and returns whether it did.
    ///
    /// No store deletes conditionally, so the record is first replaced by a `reaping` marker, which
    /// no writer overwrites before its deadline.
    pub(crate) async fn reap<T: Serialize + DeserializeOwned>(
        &self,
        name: &Key,
        record: &Record<T>,
        marker: impl FnOnce(DateTime<Utc>) -> T,
    ) -> Result<bool, Error> {
        if self.dry_run {
            return Ok(true);
        }
        let until = self.runtime.now() + MARKER_LIFETIME;
        let marked = self.repository.commit(name, Some(record), marker(until)).await?;
        if !matches!(marked, Commit::Won(_)) || self.runtime.now() + DELETE_ALLOWANCE > until {
            return Ok(false);
        }
        self.repository.delete_once(name).await?;
        Ok(true)
    }

    /// Runs `steps` concurrently. Returns the results of those that succeed, and a report of those
    /// that fail. The whole call fails only if the store is down, since every step would then fail.
    pub(crate) async fn run_all<T>(
        &self,
        steps: Vec<impl Future<Output = Result<T, Error>>>,
    ) -> Result<(Vec<T>, GcReport), Error> {
        let checked = steps.into_iter().map(|step| async {
            let result = step.await;
            if result.as_ref().is_err_and(Error::is_transient) {
                let is_down =
                    |_| Error::unavailable("it stopped answering the collector".to_owned());
                timeout(SHORT_READ, self.repository.store_time()).await.map_err(is_down)??;
            }
            Ok::<_, Error>(result)
        });
        let mut running = stream::iter(Vec::from_iter(checked)).buffer_unordered(CONCURRENT_CALLS);
        let (mut results, mut report) = (Vec::new(), GcReport::default());
        while let Some(result) = running.next().await {
            match result? {
                Ok(result) => results.push(result),
                Err(Error::Store(StoreError::Unreadable(_))) => report.unreadable += 1,
                Err(error) => {
                    tracing::warn!(%error, "the collector skipped a key");
                    let cause = match error {
                        Error::Store(StoreError::Unavailable(cause)) => cause,
                        other => other.to_string(),
                    };
                    report.absorb(make!(GcReport { failed: 1, failures: vec![cause] }));
                }
            }
        }
        Ok((results, report))
    }

    /// As [`Self::run_all`], for steps that each count what they removed.
    pub(crate) async fn total(
        &self,
        steps: Vec<impl Future<Output = Result<GcReport, Error>>>,
    ) -> Result<GcReport, Error> {
        let (counts, mut report) = self.run_all(steps).await?;
        counts.into_iter().for_each(|counts| report.absorb(counts));
        Ok(report)
    }
}
