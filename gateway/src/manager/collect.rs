//! The collector. It never breaks an issued URL, and any number of replicas may run it at once.
//!
//! It removes only what ended before its horizon: the earlier of its own clock and the store's,
//! less an hour. Objects go by the day in their names. No store deletes conditionally, so a record
//! is first swapped for a `reaping` marker, which nobody overwrites before its deadline.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Commit, Key, Record, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::inventory::{Row, bad_cursor, parse_cursor};
use super::{AUDIT, CONCURRENT_READS, Error, Manager, paths};
use crate::format::{LeaseRecord, paths::COPIES};
use crate::format::{PublicationRecord, Reason};
use crate::text::counted;

const PAGE: usize = 500;
/// Room for clocks that disagree.
pub(super) const SLACK: Duration = Duration::from_secs(3600);
/// How long a `reaping` marker keeps writers out.
const REAPING: Duration = Duration::from_secs(30);
/// A delete is sent only this far ahead of its marker's deadline.
const DELETE_ALLOWANCE: Duration = Duration::from_secs(15);

/// The folders that are swept, in order. The last lies inside the one before it.
const FOLDERS: [&str; 4] = [paths::RECORDS, paths::LEASES, paths::OBJECTS, COPIES];

/// One page's terms.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub(super) horizon: DateTime<Utc>,
    pub(super) dry_run: bool,
}

impl Manager {
    /// Collects one page.
    pub(crate) async fn collect(
        &self,
        cursor: Option<&str>,
        dry_run: bool,
    ) -> Result<GcReport, Error> {
        let (after, failed_before) = cursor.map(split_cursor).transpose()?.unzip();
        let resumed = |after: &Key| {
            let holds = |folder: &&str| after.below(&paths::name(folder)).is_some();
            FOLDERS.iter().rposition(holds).ok_or_else(bad_cursor)
        };
        let first = after.as_ref().map_or(Ok(0), resumed)?;
        let page = self.sweep(&FOLDERS[first..], after, dry_run).await;
        if !dry_run {
            let succeeded = page.as_ref().is_ok_and(|report| report.failed == 0);
            self.parts.metrics.gc_page(if succeeded { "ok" } else { "failed" });
            if let Ok(report) = &page {
                self.parts.metrics.gc_removed("object", report.objects);
                self.parts.metrics.gc_removed("history_copy", report.history_copies);
                self.parts.metrics.gc_removed("record", report.records);
                self.parts.metrics.gc_removed("lease", report.leases);
                if report.next_cursor.is_none() {
                    self.parts.metrics.gc_finished(self.now());
                }
                tracing::info!(
                                    target: AUDIT,
                                    action = "gc",
                                    objects = report.objects,
                                    history_copies = report.history_copies,
                                    bytes = report.bytes,
                                    tombstoned = report.tombstoned,
                                    records = report.records,
                                    leases = report.leases,
                                    unreadable = report.unreadable,
                failed = report.failed,
                                    "collected"
                                );
            }
        }
        carry_failures(page?, failed_before.unwrap_or(0))
    }

    /// Collects everything, about once each `interval`. Replicas drift apart by chance.
    pub(crate) async fn collect_periodically(self: Arc<Self>, interval: Duration) {
        loop {
            tokio::time::sleep(self.parts.runtime.jittered(interval)).await;
            let mut cursor = None;
            loop {
                match self.collect(cursor.as_deref(), false).await {
                    Ok(GcReport { next_cursor: next @ Some(_), .. }) => cursor = next,
                    Ok(_) => break,
                    Err(error) => break tracing::error!(%error, "the collector failed"),
                }
            }
        }
    }

    async fn sweep(
        &self,
        folders: &[&str],
        mut after: Option<Key>,
        dry_run: bool,
    ) -> Result<GcReport, Error> {
        let horizon = self.parts.repository.store_time().await?.min(self.now()) - SLACK;
        let sweep = Sweep { horizon, dry_run };
        let mut report = make!(GcReport { dry_run });
        for &folder in folders {
            let (name, after) = (paths::name(folder), after.take());
            let list = async { Ok(self.parts.repository.list(&name, after.as_ref(), PAGE).await?) };
            let (mut listed, failures) = self.past_failures(vec![list]).await?;
            report.absorb(failures);
            let mut entries = listed.pop().unwrap_or_default();
            if folder == paths::OBJECTS {
                // Days sort in their order, so all that follows the first day to come is to come.
                let to_come = |entry: &pubgate_storage::Entry| {
                    paths::end_of_object(&entry.key).is_some_and(|end| end > horizon)
                        || entry.key.below(&paths::name(COPIES)).is_some()
                };
                entries.truncate(entries.iter().position(to_come).unwrap_or(PAGE));
            }
            let next_cursor = entries.get(PAGE - 1).map(|last| last.key.to_string());
            if folder == COPIES {
                report.absorb(self.sweep_copies(&std::mem::take(&mut entries), sweep).await?);
            }
            let swept = entries.into_iter().map(|entry| async move {
                match folder {
                    paths::RECORDS => self.sweep_record(entry.key, sweep).await,
                    paths::LEASES => self.sweep_lease(entry.key, sweep).await,
                    _ => self.sweep_object(entry, sweep).await,
                }
            });
            report.absorb(self.sum_past_failures(swept.collect()).await?);
            (report.dry_run, report.next_cursor) = (dry_run, next_cursor);
            if report.next_cursor.is_some() {
                break;
            }
        }
        Ok(report)
    }

    /// Runs `steps` side by side, and returns the results of those that succeed with a report of
    /// those that fail. It fails as a whole only if the store is down, since then every step would.
    pub(super) async fn past_failures<T>(
        &self,
        steps: Vec<impl Future<Output = Result<T, Error>>>,
    ) -> Result<(Vec<T>, GcReport), Error> {
        let checked = steps.into_iter().map(|step| async {
            let result = step.await;
            if result.as_ref().is_err_and(Error::is_transient) {
                self.parts.repository.store_time().await?;
            }
            Ok::<_, Error>(result)
        });
        let mut running = stream::iter(Vec::from_iter(checked)).buffer_unordered(CONCURRENT_READS);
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

    /// As [`Self::past_failures`], for steps that each count what they removed.
    pub(super) async fn sum_past_failures(
        &self,
        steps: Vec<impl Future<Output = Result<GcReport, Error>>>,
    ) -> Result<GcReport, Error> {
        let (counts, mut report) = self.past_failures(steps).await?;
        counts.into_iter().for_each(|counts| report.absorb(counts));
        Ok(report)
    }

    async fn sweep_object(
        &self,
        object: pubgate_storage::Entry,
        sweep: Sweep,
    ) -> Result<GcReport, Error> {
        if paths::end_of_object(&object.key).is_none_or(|end| end > sweep.horizon) {
            return Ok(GcReport::default());
        }
        if !sweep.dry_run {
            self.parts.repository.delete(&object.key).await?;
        }
        Ok(make!(GcReport { objects: 1, bytes: object.size }))
    }

    /// A shared scope's record only shrinks; an attachment's goes, as there are too many to keep.
    async fn sweep_record(&self, name: Key, sweep: Sweep) -> Result<GcReport, Error> {
        let (key, record) = match self.read_row(name.clone()).await? {
            Some(Row { key, record: Ok(record), .. }) => (key, record),
            Some(_) => return Ok(make!(GcReport { unreadable: 1 })),
            None => return Ok(GcReport::default()),
        };
        let (ended, shared) = match &record.body {
            PublicationRecord::Live(generation) => {
                (generation.retain_until, generation.identity.scope.is_some())
            }
            PublicationRecord::Retired(tomb) => (tomb.retain_until, tomb.identity.scope.is_some()),
            PublicationRecord::Reaping { until } => (*until, false),
        };
        if ended > sweep.horizon {
            return Ok(GcReport::default());
        }
        if !shared {
            let reaped = self
                .reap(&name, &record, |until| PublicationRecord::Reaping { until }, sweep)
                .await?;
            return Ok(make!(GcReport { records: reaped.into() }));
        }
        let Some(generation) = record.body.generation() else { return Ok(GcReport::default()) };
        let shrunk =
            sweep.dry_run || self.retire(&key, generation, &record, Reason::Expired).await?;
        Ok(make!(GcReport { tombstoned: shrunk.into() }))
    }

    async fn sweep_lease(&self, name: Key, sweep: Sweep) -> Result<GcReport, Error> {
        let Some(record) = self.parts.repository.read::<LeaseRecord>(&name).await? else {
            return Ok(GcReport::default());
        };
        let ended = record.body.ends_at();
        let marker = |until| LeaseRecord::Reaping { until };
        let reaped = ended <= sweep.horizon && self.reap(&name, &record, marker, sweep).await?;
        Ok(make!(GcReport { leases: reaped.into() }))
    }

    /// Deletes a record unless it changes first.
    async fn reap<T: Serialize + DeserializeOwned>(
        &self,
        name: &Key,
        record: &Record<T>,
        marker: impl FnOnce(DateTime<Utc>) -> T,
        sweep: Sweep,
    ) -> Result<bool, Error> {
        if sweep.dry_run {
            return Ok(true);
        }
        let until = self.now() + REAPING;
        let marked = self.parts.repository.commit(name, Some(record), marker(until)).await?;
        if !matches!(marked, Commit::Won(_)) || self.now() + DELETE_ALLOWANCE > until {
            return Ok(false);
        }
        self.parts.repository.delete_once(name).await?;
        Ok(true)
    }
}

/// A cursor is the last key swept, followed by `!N` once N keys of the run have failed.
fn split_cursor(cursor: &str) -> Result<(Key, u64), Error> {
    let (key, failed) = cursor.split_once('!').unwrap_or((cursor, "0"));
    Ok((parse_cursor(key)?, failed.parse().map_err(|_| bad_cursor())?))
}

/// Lets a run go on past its failures, and fails its last page, so that no caller can miss them.
fn carry_failures(mut page: GcReport, failed_before: u64) -> Result<GcReport, Error> {
    let failed = failed_before.saturating_add(page.failed);
    match &mut page.next_cursor {
        _ if failed == 0 => {}
        Some(cursor) => *cursor = format!("{cursor}!{failed}"),
        None => {
            let examples: String = page.failures.iter().map(|error| format!("; {error}")).collect();
            return Err(Error::unavailable(format!(
                "the collector failed on {}, which the log lists, and removed all else{examples}",
                counted(failed, "key")
            )));
        }
    }
    Ok(page)
}
