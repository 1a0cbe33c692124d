//! The garbage collector. It lists each folder of the store a page at a time, and has the folder's
//! owner sweep the page. It never breaks an issued URL, and any number of replicas may run it at once.

use std::sync::Arc;
use std::time::Duration;

use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, Key};

use super::Maintenance;
use crate::error::Error;
use crate::format::paths::{self, ATTACHMENTS, COPIES, LEASES, OBJECTS, RECORDS, RENDERINGS};
use crate::store::{Sweep, bad_cursor, parse_cursor};
use crate::telemetry::AUDIT;
use crate::text::counted;

const PAGE: usize = 500;
/// The folders, in the order in which they are swept. Objects come first: deleting them needs no
/// write, so on a full disk it frees the space that the other folders need for their `reaping`
/// markers. `COPIES` is inside `OBJECTS`.
const FOLDERS: [&str; 6] = [OBJECTS, RECORDS, RENDERINGS, LEASES, ATTACHMENTS, COPIES];

impl Maintenance {
    /// Collects one page.
    pub(crate) async fn collect(
        &self,
        cursor: Option<&str>,
        dry_run: bool,
    ) -> Result<GcReport, Error> {
        let (after, failed_before) = cursor.map(split_cursor).transpose()?.unzip();
        let folder_of = |after: &Key| {
            let holds = |folder: &&str| after.below(&paths::name(folder)).is_some();
            FOLDERS.iter().rposition(holds).ok_or_else(bad_cursor)
        };
        let first = after.as_ref().map_or(Ok(0), folder_of)?;
        let page = self.sweep(&FOLDERS[first..], after, dry_run).await;
        if !dry_run {
            self.record_collection(&page);
        }
        carry_failures(page?, failed_before.unwrap_or(0))
    }

    /// Collects the whole store about once each `interval`.
    pub(super) async fn collect_periodically(self: Arc<Self>, interval: Duration) {
        loop {
            tokio::time::sleep(self.runtime.jittered(interval)).await;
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

    /// Sweeps `folders` in order, and stops after the first one that has more than a page left.
    async fn sweep(
        &self,
        folders: &[&str],
        mut after: Option<Key>,
        dry_run: bool,
    ) -> Result<GcReport, Error> {
        let sweep = &Sweep::begin(&self.repository, &self.runtime, dry_run).await?;
        let mut report = GcReport::default();
        for &folder in folders {
            let (mut pages, failures) =
                sweep.run_all(vec![self.list(folder, after.take(), sweep)]).await?;
            report.absorb(failures);
            let listed = pages.pop().unwrap_or_default();
            let next_cursor = listed.get(PAGE - 1).map(|last| last.key.to_string());
            report.absorb(match folder {
                RECORDS | RENDERINGS => self.publications.sweep(listed, sweep).await?,
                LEASES => self.leases.sweep(listed, sweep).await?,
                ATTACHMENTS => self.attachments.sweep(listed, sweep).await?,
                OBJECTS => self.objects.sweep(listed, sweep).await?,
                _ => self.histories.sweep(&listed, sweep).await?,
            });
            report.absorb(make!(GcReport { dry_run, next_cursor }));
            if report.next_cursor.is_some() {
                break;
            }
        }
        Ok(report)
    }

    async fn list(
        &self,
        folder: &str,
        after: Option<Key>,
        sweep: &Sweep,
    ) -> Result<Vec<Entry>, Error> {
        let mut listed = self.repository.list(&paths::name(folder), after.as_ref(), PAGE).await?;
        if folder == OBJECTS {
            // Names sort by date, so the page stops at the first unexpired object or history copy.
            let is_past_the_end = |entry: &Entry| {
                paths::end_of_object(&entry.key).is_some_and(|end| !sweep.has_passed(end))
                    || entry.key.below(&paths::name(COPIES)).is_some()
            };
            listed.truncate(listed.iter().position(is_past_the_end).unwrap_or(PAGE));
        }
        Ok(listed)
    }

    fn record_collection(&self, page: &Result<GcReport, Error>) {
        let succeeded = page.as_ref().is_ok_and(|report| report.failed == 0);
        self.metrics.gc_page(if succeeded { "ok" } else { "failed" });
        let Ok(report) = page else { return };
        self.metrics.gc_removed("object", report.objects);
        self.metrics.gc_removed("history_copy", report.history_copies);
        self.metrics.gc_removed("record", report.records);
        self.metrics.gc_removed("lease", report.leases);
        if succeeded && report.next_cursor.is_none() {
            self.metrics.gc_finished(self.runtime.now());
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

/// Parses a cursor into the last key swept and the number of keys that have failed so far. The
/// format is `<key>`, or `<key>!<failures>`.
fn split_cursor(cursor: &str) -> Result<(Key, u64), Error> {
    let (key, failed) = cursor.split_once('!').unwrap_or((cursor, "0"));
    Ok((parse_cursor(key)?, failed.parse().map_err(|_| bad_cursor())?))
}

/// Carries the failure count forward in the cursor, so that a run continues past failed keys. If
/// any key failed, the last page returns an error, so that no caller can miss it.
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
