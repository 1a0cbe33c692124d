//! Taking bytes out of a history. `current` never moves unplanned: if its entry goes, there is none
//! until the next apply.

use pubgate_storage::{Commit, Record};

use super::HistoryId;
use crate::format::HistoryRecord;
use crate::format::PublicationRecord;
use crate::manager::{AUDIT, Error, Manager, Target, paths};
use crate::store::ATTEMPTS;

impl Manager {
    /// Removes every entry with the bytes of generation `manifest_id` from the history of its scope
    /// and wire, and counts them. The generation has been retired first: `ended` is its digest if
    /// that was done just now, since the record may already name its successor.
    pub(in crate::manager) async fn withdraw(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
        ended: Option<String>,
    ) -> Result<u64, Error> {
        let record: Option<Record<PublicationRecord>> =
            self.parts.repository.read(&paths::record(namespace, key)).await?;
        let (identity, generation, sha256) = match record.map(|record| record.body) {
            Some(PublicationRecord::Live(live)) => {
                (live.identity, live.manifest_id, live.contents.sha256)
            }
            Some(PublicationRecord::Retired(tomb)) => {
                (tomb.identity, tomb.manifest_id, tomb.sha256)
            }
            Some(PublicationRecord::Reaping { .. }) | None => return Ok(0),
        };
        let Ok(line) = HistoryId::of(&Target::new(identity)?) else { return Ok(0) };
        let recorded = ended.or((generation == manifest_id).then_some(sha256));

        for _ in 0..ATTEMPTS {
            let base = self.parts.repository.read(&line.record_name()).await?;
            let mut pointer = self.next_state(HistoryRecord::of(&line, base.as_ref()));
            let applied = (pointer.entries.iter())
                .find(|entry| entry.key == key && entry.manifest_id == manifest_id)
                .map(|entry| entry.contents.sha256.clone());
            let Some(sha256) = applied.or_else(|| recorded.clone()) else { return Ok(0) };

            let baseline =
                |pointer: &HistoryRecord| pointer.entries.first().map(|entry| entry.sequence);
            let before = baseline(&pointer);
            let withdrawn = pointer.remove(|entry| entry.contents.sha256 == sha256);
            if baseline(&pointer) != before {
                pointer.last_sequence += 1;
            }
            // Written even if no entry goes, so that an apply of these bytes that is under way loses.
            let name = line.record_name();
            let commit = self.parts.repository.commit(&name, base.as_ref(), pointer).await?;
            if !matches!(commit, Commit::Lost(_)) {
                tracing::info!(
                    target: AUDIT,
                    action = "withdraw",
                    namespace,
                    key,
                    manifest_id,
                    sha256,
                    withdrawn,
                    "withdrawn"
                );
                return Ok(withdrawn);
            }
        }
        Err(Error::contended())
    }
}
