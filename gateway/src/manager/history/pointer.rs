//! The record of a line. It is a stored format: a field may be added with a default, and none may
//! change its meaning. It is never deleted, so its sequence never goes back.

use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use pubgate_openapi::{Changes, History, HistoryEntry, Identity, make};
use pubgate_storage::Record;
use serde::{Deserialize, Serialize};

use super::Line;
use crate::manager::record::{Contents, Manifest, StoredObject};

/// With the departures, this keeps the record under the 1 MiB that can be read.
const MAX_ENTRY_BYTES: usize = 768 << 10;
const MAX_DEPARTURES: usize = 2000;
/// An entry is kept for as long as it is in the history, which no date foretells.
const NO_END: NaiveDate = NaiveDate::from_ymd_opt(9999, 1, 1).unwrap();

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::manager) struct Pointer {
    pub(super) scope: String,
    pub(super) wire: String,
    /// Goes up by one whenever the first entry changes, which is current if it has this number.
    pub(super) last_sequence: u64,
    /// Newest first.
    pub(super) entries: Vec<Applied>,
    /// The entries that left lately, whose URLs may still be out.
    pub(super) departures: Vec<Departure>,
    /// Every other entry that ever left had left by then.
    pub(super) others_left_by: Option<DateTime<Utc>>,
    /// By the writer's clock, before the write.
    pub(super) written_at: DateTime<Utc>,
}

/// One apply that won.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Applied {
    pub(super) sequence: u64,
    pub(super) key: String,
    pub(super) manifest_id: String,
    pub(super) identity: Identity,
    pub(super) contents: Contents,
    pub(super) copy: StoredObject,
    pub(super) applied_at: DateTime<Utc>,
    pub(super) applied_by: String,
    pub(super) changes: Changes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Departure {
    pub(super) sequence: u64,
    /// A writer cannot know when its own write will land, so the next writer fills this in. Until
    /// then the record's time stands for it: the later of the writer's and the store's.
    pub(super) left_by: Option<DateTime<Utc>>,
}

impl Pointer {
    /// The state in `record`, or that before the first apply.
    pub(super) fn of(line: &Line, record: Option<&Record<Self>>) -> Self {
        let unused = || Self {
            scope: line.scope.clone(),
            wire: line.wire.to_string(),
            last_sequence: 0,
            entries: Vec::new(),
            departures: Vec::new(),
            others_left_by: None,
            written_at: DateTime::UNIX_EPOCH,
        };
        record.map_or_else(unused, |record| record.body.clone())
    }

    /// There is none after the current entry was withdrawn.
    pub(super) fn current(&self) -> Option<&Applied> {
        self.entry(self.last_sequence)
    }

    pub(super) fn entry(&self, sequence: u64) -> Option<&Applied> {
        self.entries.iter().find(|entry| entry.sequence == sequence)
    }

    /// Begins the next state, at a time `now` after this one was read. Departures older than
    /// `recent` need no time of their own any more.
    pub(super) fn next(mut self, now: DateTime<Utc>, recent: Duration) -> Self {
        let surplus = self.departures.len().saturating_sub(MAX_DEPARTURES);
        let departures = std::mem::take(&mut self.departures);
        for (position, Departure { sequence, left_by }) in departures.into_iter().enumerate() {
            let left_by = left_by.unwrap_or(now);
            if position < surplus || left_by + recent < now {
                self.others_left_by = self.others_left_by.max(Some(left_by));
            } else {
                self.departures.push(Departure { sequence, left_by: Some(left_by) });
            }
        }
        Self { written_at: now, ..self }
    }

    /// Makes `entry` current, and keeps at most `retained` entries.
    pub(super) fn push(&mut self, entry: Applied, retained: usize) {
        self.last_sequence = entry.sequence;
        self.entries.insert(0, entry);
        let (mut count, mut bytes) = (0, 0);
        self.remove(|entry| {
            count += 1;
            bytes += serde_json::to_vec(entry).map_or(0, |json| json.len());
            count > 1 && (count > retained || bytes > MAX_ENTRY_BYTES)
        });
    }

    /// Takes out the entries for which `leaves` holds, and counts them.
    pub(super) fn remove(&mut self, mut leaves: impl FnMut(&Applied) -> bool) -> u64 {
        let before = self.departures.len();
        let leaving = self.entries.extract_if(.., |entry| leaves(entry));
        self.departures
            .extend(leaving.map(|entry| Departure { sequence: entry.sequence, left_by: None }));
        (self.departures.len() - before) as u64
    }

    pub(super) fn history(&self) -> History {
        make!(History {
            sequence: self.last_sequence,
            current: self.current().map(|entry| entry.sequence),
            entries: self.entries.iter().map(Applied::shown).collect(),
        })
    }
}

impl Applied {
    pub(super) fn shown(&self) -> HistoryEntry {
        make!(HistoryEntry {
            sequence: self.sequence,
            identity: self.identity.clone(),
            key: self.key.clone(),
            manifest_id: self.manifest_id.clone(),
            sha256: self.contents.sha256.clone(),
            raw_size: self.contents.raw_size,
            counts: self.contents.counts,
            applied_at: self.applied_at,
            applied_by: self.applied_by.clone(),
            changes: self.changes,
        })
    }

    /// This entry as a publication of its copy.
    pub(super) fn manifest(&self) -> Manifest {
        Manifest {
            manifest_id: self.manifest_id.clone(),
            identity: self.identity.clone(),
            contents: self.contents.clone(),
            object: self.copy.clone(),
            published_at: self.applied_at,
            retain_until: NO_END.and_time(NaiveTime::MIN).and_utc(),
        }
    }
}
