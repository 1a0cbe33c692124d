//! The record of a history. It is never deleted, so its sequence number never decreases.

use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveTime, SubsecRound, Utc};
use pubgate_openapi::{Changes, History, HistoryEntry, Identity, make};
use pubgate_storage::Record;
use serde::{Deserialize, Serialize};

use super::{Contents, Generation, HistoryId, StoredObject};

/// Together, these two limits keep the record under the 1 MiB size limit for records.
const MAX_ENTRY_BYTES: usize = 768 << 10;
const MAX_REMOVALS: usize = 2000;
/// The `retain_until` reported for history entries. An entry has no expiry date: it is kept as long
/// as it is in the history.
const NO_END: NaiveDate = NaiveDate::from_ymd_opt(9999, 1, 1).unwrap();

/// The retained applies of one namespace, scope and wire.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HistoryRecord {
    pub(crate) scope: String,
    pub(crate) wire: String,
    /// Increases by one with each apply, and with each withdrawal of the newest entry. The entry
    /// that has this number is current.
    pub(crate) last_sequence: u64,
    /// Newest first.
    pub(crate) entries: Vec<AppliedEntry>,
    /// The recently removed entries, whose URLs may still be valid.
    departures: Vec<Removal>,
    /// The latest removal time of the entries that are no longer listed in `departures`.
    others_left_by: Option<DateTime<Utc>>,
    /// The writer's clock just before it wrote this record.
    pub(crate) written_at: DateTime<Utc>,
    /// The time of this history's last apply, which orders it among the scope's other wires.
    /// Release 0.1.0 drops this field when it rewrites the record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    last_applied_at: Option<DateTime<Utc>>,
    /// Set while an apply is making this wire the hosted one. See `history/handover.rs`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) claimed: bool,
}

/// One apply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AppliedEntry {
    pub(crate) sequence: u64,
    pub(crate) key: String,
    pub(crate) manifest_id: String,
    pub(crate) identity: Identity,
    pub(crate) contents: Contents,
    pub(crate) copy: StoredObject,
    pub(crate) applied_at: DateTime<Utc>,
    pub(crate) applied_by: String,
    pub(crate) changes: Changes,
}

/// Records when an entry was removed from the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Removal {
    sequence: u64,
    /// An upper bound on the time of the removal. The next writer of the record fills it in,
    /// because a writer cannot know when its own write will take effect.
    left_by: Option<DateTime<Utc>>,
}

impl HistoryRecord {
    /// The body of `record`, or an empty history if there is no record.
    pub(crate) fn of(id: &HistoryId, record: Option<&Record<Self>>) -> Self {
        let unused = || Self {
            scope: id.scope.clone(),
            wire: id.wire.to_string(),
            last_sequence: 0,
            entries: Vec::new(),
            departures: Vec::new(),
            others_left_by: None,
            written_at: DateTime::UNIX_EPOCH,
            last_applied_at: None,
            claimed: false,
        };
        record.map_or_else(unused, |record| record.body.clone())
    }

    /// The current entry. `None` before the first apply, and after the current entry was withdrawn.
    pub(crate) fn current(&self) -> Option<&AppliedEntry> {
        self.entry(self.last_sequence)
    }

    pub(crate) fn entry(&self, sequence: u64) -> Option<&AppliedEntry> {
        self.entries.iter().find(|entry| entry.sequence == sequence)
    }

    /// The time of the last apply, even if its entry has been withdrawn. For a record that release
    /// 0.1.0 wrote, it is estimated from the record's other timestamps.
    pub(crate) fn last_applied_at(&self) -> Option<DateTime<Utc>> {
        let estimate = || match self.current() {
            Some(entry) if entry.applied_at != self.written_at.trunc_subsecs(0) => {
                Some(entry.applied_at)
            }
            _ => (self.last_sequence > 0).then_some(self.written_at),
        };
        self.last_applied_at.or_else(estimate)
    }

    /// False if nothing was ever applied, or if the last apply certainly wrote this very record.
    pub(crate) fn was_rewritten_since_apply(&self) -> bool {
        self.last_sequence > 0 && self.last_applied_at != Some(self.written_at)
    }

    /// Prepares this record to be written again. `now` must be later than the time at which the
    /// record was read. Removals older than `recent` are merged into `others_left_by`.
    pub(crate) fn next(mut self, now: DateTime<Utc>, recent: Duration) -> Self {
        let surplus = self.departures.len().saturating_sub(MAX_REMOVALS);
        let departures = std::mem::take(&mut self.departures);
        for (position, Removal { sequence, left_by }) in departures.into_iter().enumerate() {
            let left_by = left_by.unwrap_or(now);
            if position < surplus || left_by + recent < now {
                self.others_left_by = self.others_left_by.max(Some(left_by));
            } else {
                self.departures.push(Removal { sequence, left_by: Some(left_by) });
            }
        }
        Self { last_applied_at: self.last_applied_at(), written_at: now, ..self }
    }

    /// Makes `entry` current, and keeps at most `retained` entries. The apply's timestamp is later
    /// than `previous`, the time of the scope's last apply, even if this replica's clock is behind.
    pub(crate) fn push(
        &mut self,
        entry: AppliedEntry,
        previous: Option<DateTime<Utc>>,
        retained: usize,
    ) {
        let after_previous = previous.map(|previous| previous + Duration::from_micros(1));
        self.last_applied_at = after_previous.max(Some(self.written_at));
        self.claimed = false;
        self.last_sequence = entry.sequence;
        self.entries.insert(0, entry);
        let (mut count, mut bytes) = (0, 0);
        self.remove(|entry| {
            count += 1;
            bytes += serde_json::to_vec(entry).map_or(0, |json| json.len());
            count > 1 && (count > retained || bytes > MAX_ENTRY_BYTES)
        });
    }

    /// Removes the entries for which `leaves` is true, and returns their number.
    pub(crate) fn remove(&mut self, mut leaves: impl FnMut(&AppliedEntry) -> bool) -> u64 {
        let before = self.departures.len();
        let leaving = self.entries.extract_if(.., |entry| leaves(entry));
        self.departures
            .extend(leaving.map(|entry| Removal { sequence: entry.sequence, left_by: None }));
        (self.departures.len() - before) as u64
    }

    /// Returns an upper bound on the time at which entry `sequence` was removed. `None` means that
    /// the history never removed such an entry. `written_at` is when this record was written.
    pub(crate) fn removed_by(
        &self,
        sequence: u64,
        written_at: DateTime<Utc>,
    ) -> Option<DateTime<Utc>> {
        match self.departures.iter().find(|removal| removal.sequence == sequence) {
            Some(removal) => Some(removal.left_by.unwrap_or(written_at)),
            None => self.others_left_by,
        }
    }

    /// The history as the API shows it.
    pub(crate) fn shown(&self) -> History {
        make!(History {
            sequence: self.last_sequence,
            current: self.current().map(|entry| entry.sequence),
            entries: self.entries.iter().map(AppliedEntry::shown).collect(),
        })
    }
}

impl AppliedEntry {
    /// The entry as the API shows it.
    pub(crate) fn shown(&self) -> HistoryEntry {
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

    /// This entry as a generation whose object is the history's copy.
    pub(crate) fn generation(&self) -> Generation {
        Generation {
            manifest_id: self.manifest_id.clone(),
            identity: self.identity.clone(),
            contents: self.contents.clone(),
            object: self.copy.clone(),
            published_at: self.applied_at,
            published_by: Some(self.applied_by.clone()),
            retain_until: NO_END.and_time(NaiveTime::MIN).and_utc(),
        }
    }
}
