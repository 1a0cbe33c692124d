//! The collector. It never breaks an issued URL, and any number of replicas may run it at once.
//!
//! It removes only what ended before its horizon: the earlier of its own clock and the store's,
//! less an hour. Objects go by the day in their names. No store deletes conditionally, so a record
//! is first swapped for a `reaping` marker, which nobody overwrites before its deadline.

use std::sync::Arc;
use std::time::Duration;

use pubgate_openapi::{GcReport, make};
use pubgate_storage::Key;

use super::{AUDIT, Error, Manager, paths};
use crate::format::paths::COPIES;
use crate::store::{Sweep, bad_cursor, parse_cursor};
use crate::text::counted;

const PAGE: usize = 500;
/// The folders that are swept, in order. The last lies inside the one before it.
const FOLDERS: [&str; 4] = [paths::RECORDS, paths::LEASES, paths::OBJECTS, COPIES];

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
        let sweep = &Sweep::begin(&self.parts.repository, &self.parts.runtime, dry_run).await?;
        let mut report = make!(GcReport { dry_run });
        for &folder in folders {
            let (name, after) = (paths::name(folder), after.take());
            let list = async { Ok(self.parts.repository.list(&name, after.as_ref(), PAGE).await?) };
            let (mut listed, failures) = sweep.run_all(vec![list]).await?;
            report.absorb(failures);
            let mut entries = listed.pop().unwrap_or_default();
            if folder == paths::OBJECTS {
                // Days sort in their order, so all that follows the first day to come is to come.
                let to_come = |entry: &pubgate_storage::Entry| {
                    paths::end_of_object(&entry.key).is_some_and(|end| !sweep.has_passed(end))
                        || entry.key.below(&paths::name(COPIES)).is_some()
                };
                entries.truncate(entries.iter().position(to_come).unwrap_or(PAGE));
            }
            let next_cursor = entries.get(PAGE - 1).map(|last| last.key.to_string());
            if folder == COPIES {
                report.absorb(
                    self.parts.histories.sweep(&std::mem::take(&mut entries), sweep).await?,
                );
            }
            report.absorb(match folder {
                paths::RECORDS => self.parts.publications.sweep(entries, sweep).await?,
                paths::LEASES => self.parts.leases.sweep(entries, sweep).await?,
                _ => self.parts.objects.sweep(entries, sweep).await?,
            });
            (report.dry_run, report.next_cursor) = (dry_run, next_cursor);
            if report.next_cursor.is_some() {
                break;
            }
        }
        Ok(report)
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
