//! Collecting copies. One goes only when the pointer has reached its number, so that no apply can
//! still come to name it; no entry names it; and a URL lifetime has passed since it left. None of
//! the three can stop holding, so the collector needs no marker and writes no record.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, StoreError};

use super::line::{parse_copy, pointer_in};
use super::pointer::Pointer;
use crate::manager::collect::{SLACK, Sweep};
use crate::manager::{CONCURRENT_READS, Error, Manager};

/// No URL is handed out longer than this after the read that showed its entry.
pub(super) const LONGEST_ANSWER: Duration = Duration::from_secs(SLACK.as_secs() / 4);

impl Manager {
    /// Begins the state after `pointer`, which has just been read.
    pub(super) fn next_state(&self, pointer: Pointer) -> Pointer {
        pointer.next(self.now(), self.settings.url_lifetime + SLACK)
    }

    /// Sweeps one page of copies, in the order of their names.
    pub(in crate::manager) async fn sweep_copies(
        &self,
        copies: &[Entry],
        sweep: Sweep,
    ) -> Result<GcReport, Error> {
        fn folder(copy: &Entry) -> Option<&str> {
            parse_copy(&copy.key).map(|(folder, _)| folder)
        }
        let lines: Vec<_> = (copies.chunk_by(|a, b| folder(a) == folder(b)))
            .filter_map(|copies| Some(self.sweep_line(folder(&copies[0])?, copies, sweep)))
            .collect();
        let mut swept = stream::iter(lines).buffer_unordered(CONCURRENT_READS);
        let mut report = GcReport::default();
        while let Some(counts) = swept.try_next().await? {
            report.absorb(counts);
        }
        Ok(report)
    }

    async fn sweep_line(
        &self,
        folder: &str,
        copies: &[Entry],
        sweep: Sweep,
    ) -> Result<GcReport, Error> {
        let repository = &self.parts.repository;
        let (pointer_folder, name) = pointer_in(folder);
        let pointer: Pointer = match repository.read(&name).await {
            Err(StoreError::Unreadable(_)) => return Ok(make!(GcReport { unreadable: 1 })),
            read => match read? {
                Some(record) => record.body,
                None => return Ok(GcReport::default()),
            },
        };
        let unnamed: Vec<_> = (copies.iter())
            .filter(|copy| !pointer.entries.iter().any(|entry| entry.copy.name == copy.key))
            .filter_map(|copy| Some((copy, parse_copy(&copy.key)?.1)))
            .filter(|(_, sequence)| *sequence <= pointer.last_sequence)
            .collect();
        let mut report = GcReport::default();
        if unnamed.is_empty() {
            return Ok(report);
        }
        let listed = repository.list(&pointer_folder, None, 1).await?;
        let Some(record) = listed.first() else { return Ok(report) };
        let written_at = record.modified.max(pointer.written_at);
        for (copy, sequence) in unnamed {
            let left_by = left_by(&pointer, sequence, written_at);
            if left_by.is_none_or(|left_by| left_by + self.settings.url_lifetime <= sweep.horizon) {
                if !sweep.dry_run {
                    repository.delete(&copy.key).await?;
                }
                report.absorb(make!(GcReport { history_copies: 1, bytes: copy.size }));
            }
        }
        Ok(report)
    }
}

/// A time by which the entry with this number had left. `None`: no such entry has left.
fn left_by(pointer: &Pointer, sequence: u64, written_at: DateTime<Utc>) -> Option<DateTime<Utc>> {
    match pointer.departures.iter().find(|departure| departure.sequence == sequence) {
        Some(departure) => Some(departure.left_by.unwrap_or(written_at)),
        None => pointer.others_left_by,
    }
}
