//! Removes entries from a history. `current` never moves without a plan, so after its entry is
//! withdrawn there is no current entry until the next apply.

use pubgate_storage::Commit;

use super::Histories;
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, PublicationRecord, Target};
use crate::store::ATTEMPTS;
use crate::telemetry::AUDIT;

impl Histories {
    /// Removes every entry that has the bytes of generation `manifest_id` from the history of its
    /// scope and wire, and returns their number.
    ///
    /// The caller must retire the generation first. If it did so just now, it passes the
    /// generation's digest as `ended`, because the record may already hold a successor.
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

        for _ in 0..ATTEMPTS {
            let base = self.repository.read(&id.record_name()).await?;
            let mut history = self.next_state(HistoryRecord::of(&id, base.as_ref()));
            let applied = (history.entries.iter())
                .find(|entry| entry.key == key && entry.manifest_id == manifest_id)
                .map(|entry| entry.contents.sha256.clone());
            let Some(sha256) = applied.or_else(|| recorded.clone()) else { return Ok(0) };

            let baseline =
                |history: &HistoryRecord| history.entries.first().map(|entry| entry.sequence);
            let before = baseline(&history);
            let withdrawn = history.remove(|entry| entry.contents.sha256 == sha256);
            if baseline(&history) != before {
                history.last_sequence += 1;
            }
            // The record is written even if no entry was removed, so that a concurrent apply of these
            // bytes loses its write.
            let name = id.record_name();
            let commit = self.repository.commit(&name, base.as_ref(), history).await?;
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
