//! Collecting copies. One goes only when the pointer has reached its number, so that no apply can
//! still come to name it; no entry names it; and a URL lifetime has passed since it left. None of
//! the three can stop holding, so the collector needs no marker and writes no record.

use std::time::Duration;

use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, Record};

use crate::config::MAX_URL_LIFETIME;
use crate::format::HistoryRecord;
use crate::format::paths::{self, parse_copy};
use crate::manager::{Error, Manager};
use crate::store::Sweep;

/// No URL is handed out longer than this after the read that showed its entry.
pub(super) const LONGEST_ANSWER: Duration = Duration::from_secs(Sweep::SLACK.as_secs() / 4);

impl Manager {
    /// Begins the state after `pointer`, which has just been read.
    pub(super) fn next_state(&self, pointer: HistoryRecord) -> HistoryRecord {
        pointer.next(self.now(), MAX_URL_LIFETIME + Sweep::SLACK)
    }

    /// Sweeps one page of copies, which are in the order of their names.
    pub(in crate::manager) async fn sweep_copies(
        &self,
        copies: &[Entry],
        sweep: &Sweep,
    ) -> Result<GcReport, Error> {
        fn folder(copy: &Entry) -> Option<&str> {
            parse_copy(&copy.key).map(|(folder, _)| folder)
        }
        let histories = copies.chunk_by(|a, b| folder(a) == folder(b));
        let judged = histories
            .filter_map(|copies| Some(self.expired_copies(folder(&copies[0])?, copies, sweep)));
        let (expired, mut report) = sweep.run_all(judged.collect()).await?;
        let deletes = expired.into_iter().flatten().map(|copy| async move {
            if !sweep.is_dry_run() {
                self.parts.repository.delete(&copy.key).await?;
            }
            Ok(make!(GcReport { history_copies: 1, bytes: copy.size }))
        });
        report.absorb(sweep.total(deletes.collect()).await?);
        Ok(report)
    }

    /// Those of one history's `copies` that can be deleted.
    async fn expired_copies(
        &self,
        folder: &str,
        copies: &[Entry],
        sweep: &Sweep,
    ) -> Result<Vec<Entry>, Error> {
        let repository = &self.parts.repository;
        let name = paths::history_record(folder);
        let pointer_folder = paths::name(&format!("{}/{folder}", paths::HISTORIES));
        let Some(Record::<HistoryRecord> { body: pointer, .. }) = repository.read(&name).await?
        else {
            return Ok(Vec::new());
        };
        let unnamed: Vec<_> = (copies.iter())
            .filter(|copy| !pointer.entries.iter().any(|entry| entry.copy.name == copy.key))
            .filter_map(|copy| Some((copy, parse_copy(&copy.key)?.1)))
            .filter(|(_, sequence)| *sequence <= pointer.last_sequence)
            .collect();
        if unnamed.is_empty() {
            return Ok(Vec::new());
        }
        let listed = repository.list(&pointer_folder, None, 1).await?;
        let Some(record) = listed.first() else { return Ok(Vec::new()) };
        let written_at = record.modified.max(pointer.written_at);
        let expired = unnamed.into_iter().filter(|&(_, sequence)| {
            let left_by = pointer.removed_by(sequence, written_at);
            left_by.is_none_or(|left_by| sweep.has_passed(left_by + MAX_URL_LIFETIME))
        });
        Ok(expired.map(|(copy, _)| copy.clone()).collect())
    }
}
