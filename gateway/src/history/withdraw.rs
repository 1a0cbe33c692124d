//! Removes entries from a history. No entry becomes current without a plan, so after the current
//! entry is withdrawn there is none until the next apply.

use pubgate_storage::{Commit, Record};

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, PublicationRecord, Target};
use crate::store::ATTEMPTS;
use crate::telemetry::AUDIT;

impl Histories {
    /// Removes every entry that has the bytes of generation `manifest_id` from the histories of its
    /// scope, and returns their number.
    ///
    /// The caller must retire the generation first. If the caller has just retired it, it passes
    /// the generation's digest as `ended`, because the record may already contain a newer
    /// generation.
    pub(crate) async fn withdraw(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
        ended: Option<String>,
    ) -> Result<u64, Error> {
        let record = self.publications.read(namespace, key).await?;
        let (identity, generation, sha256) = match record.map(|record| record.body) {
            Some(PublicationRecord::Live(live)) => {
                (live.identity, live.manifest_id, live.contents.sha256)
            }
            Some(PublicationRecord::Retired(tomb)) => {
                (tomb.identity, tomb.manifest_id, tomb.sha256)
            }
            Some(PublicationRecord::Reaping { .. }) | None => return Ok(0),
        };
        let Ok(id) = HistoryId::of(&Target::new(identity)?) else { return Ok(0) };
        let recorded = ended.or((generation == manifest_id).then_some(sha256));

        let own = self.repository.read(&id.record_name()).await?;
        let (own, sha256) = match applied_digest(own.as_ref(), key, manifest_id).or(recorded) {
            Some(sha256) => (own, sha256),
            None => match self.exclude_applies(&id, own, key, manifest_id).await? {
                Some((own, sha256)) => (Some(own), sha256),
                None => return Ok(0),
            },
        };

        // A catalog can encode to the same bytes in two wires, so the other wires' histories are
        // searched too. This generation's own history is changed last: if the call fails midway,
        // the retry needs that history's entry to find `sha256`.
        let scope = self.read_other_wires(&id, None).await?;
        let mut withdrawn = 0;
        for (wire, record) in scope.records() {
            if record.body.entries.iter().any(|entry| entry.contents.sha256 == sha256) {
                let other = id.scope_id().history(*wire);
                withdrawn += self.remove_entries(&other, Some(record.clone()), &sha256).await?;
            }
        }
        withdrawn += self.remove_entries(&id, own, &sha256).await?;
        tracing::info!(target: AUDIT, action = "withdraw", namespace, key, manifest_id, sha256, withdrawn, "withdrawn");
        Ok(withdrawn)
    }

    /// Rewrites a history that lacks a generation, so that an apply which read that generation before
    /// it was replaced loses its write. If the apply wins instead, returns the history and the digest
    /// of what it applied.
    async fn exclude_applies(
        &self,
        id: &HistoryId,
        mut base: Option<Record<HistoryRecord>>,
        key: &str,
        manifest_id: &str,
    ) -> Result<Option<(Record<HistoryRecord>, String)>, Error> {
        for _ in 0..ATTEMPTS {
            let history = self.next_state(HistoryRecord::of(id, base.as_ref()));
            let Commit::Lost(current) = self.commit(id, base.as_ref(), history).await? else {
                return Ok(None);
            };
            if let Some(sha256) = applied_digest(current.as_ref(), key, manifest_id) {
                return Ok(current.map(|record| (record, sha256)));
            }
            base = current;
        }
        Err(Error::contended())
    }

    async fn remove_entries(
        &self,
        id: &HistoryId,
        mut base: Option<Record<HistoryRecord>>,
        sha256: &str,
    ) -> Result<u64, Error> {
        for _ in 0..ATTEMPTS {
            let mut history = self.next_state(HistoryRecord::of(id, base.as_ref()));
            let baseline =
                |history: &HistoryRecord| history.entries.first().map(|entry| entry.sequence);
            let before = baseline(&history);
            let withdrawn = history.remove(|entry| entry.contents.sha256 == sha256);
            if baseline(&history) != before {
                history.last_sequence += 1;
            }
            // The record is written even if no entry was removed, so that a concurrent apply of these
            // bytes loses its write.
            match self.commit(id, base.as_ref(), history).await? {
                Commit::Lost(current) => base = current,
                Commit::Won(_) | Commit::Superseded(_) => return Ok(withdrawn),
            }
        }
        Err(Error::contended())
    }
}

/// The digest of a generation's bytes, if `history` has an entry for it.
fn applied_digest(
    history: Option<&Record<HistoryRecord>>,
    key: &str,
    manifest_id: &str,
) -> Option<String> {
    let mut entries = history?.body.entries.iter();
    let entry = entries.find(|entry| entry.key == key && entry.manifest_id == manifest_id)?;
    Some(entry.contents.sha256.clone())
}
