//! Collects history copies.
//!
//! A copy is deleted only when all three of these hold:
//!
//! - The history's sequence has reached the copy's number, so no future apply can refer to it.
//! - No entry refers to it.
//! - Its entry was removed longer ago than any URL can live, whatever `urls.lifetime` was then.
//!
//! Once true, each stays true, so the collector needs no marker and writes no record.

use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, Record};

use super::Histories;
use crate::config::MAX_URL_LIFETIME;
use crate::error::Error;
use crate::format::HistoryRecord;
use crate::format::paths::{self, parse_copy};
use crate::store::Sweep;

impl Histories {
    /// Deletes the expired copies among `copies`, which must be sorted by name.
    pub(crate) async fn sweep(&self, copies: &[Entry], sweep: &Sweep) -> Result<GcReport, Error> {
        fn folder(copy: &Entry) -> Option<&str> {
            parse_copy(&copy.key).map(|(folder, _)| folder)
        }
        let histories = copies.chunk_by(|a, b| folder(a) == folder(b));
        let judged = histories
            .filter_map(|copies| Some(self.expired_copies(folder(&copies[0])?, copies, sweep)));
        let (expired, mut report) = sweep.run_all(judged.collect()).await?;
        let deletes = expired.into_iter().flatten().map(|copy| async move {
            sweep.delete(&copy.key).await?;
            Ok(make!(GcReport { history_copies: 1, bytes: copy.size }))
        });
        report.absorb(sweep.total(deletes.collect()).await?);
        Ok(report)
    }

    /// Returns the copies that can be deleted. All of `copies` must belong to the history in
    /// `folder`.
    async fn expired_copies(
        &self,
        folder: &str,
        copies: &[Entry],
        sweep: &Sweep,
    ) -> Result<Vec<Entry>, Error> {
        let repository = &self.repository;
        let name = paths::history_record(folder);
        let record_folder = paths::name(&format!("{}/{folder}", paths::HISTORIES));
        let Some(Record::<HistoryRecord> { body: history, .. }) = repository.read(&name).await?
        else {
            return Ok(Vec::new());
        };
        let unreferenced: Vec<_> = (copies.iter())
            .filter(|copy| !history.entries.iter().any(|entry| entry.copy.name == copy.key))
            .filter_map(|copy| Some((copy, parse_copy(&copy.key)?.1)))
            .filter(|(_, sequence)| *sequence <= history.last_sequence)
            .collect();
        if unreferenced.is_empty() {
            return Ok(Vec::new());
        }
        let listed = repository.list(&record_folder, None, 1).await?;
        let Some(record) = listed.first() else { return Ok(Vec::new()) };
        let written_at = record.modified.max(history.written_at);
        let expired = unreferenced.into_iter().filter(|&(_, sequence)| {
            let left_by = history.removed_by(sequence, written_at);
            left_by.is_none_or(|left_by| sweep.has_passed(left_by + MAX_URL_LIFETIME))
        });
        Ok(expired.map(|(copy, _)| copy.clone()).collect())
    }
}
