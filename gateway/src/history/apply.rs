//! Applies a revision: recomputes the plan, stores a copy of the envelope, reads the copy back, and
//! commits the history.
//!
//! The plan is against the scope's hosted catalog, whichever wire that is in, so no change reaches
//! readers unless each of its blocking steps was allowed. A stale or blocked apply stops before its first write.

use std::sync::Arc;

use chrono::SubsecRound;
use pubgate_openapi::{Changes, HistoryEntry, Plan, is_sha256_hex};
use pubgate_storage::Commit;

use super::plan::baseline;
use super::{Histories, StoredCatalog};
use crate::error::Error;
use crate::format::{AppliedEntry, HistoryId, HistoryRecord, StoredObject, Target};
use crate::store::{ATTEMPTS, Attempt};
use crate::telemetry::AUDIT;

/// What a caller asks of `apply`.
pub(crate) struct ApplyCommand {
    pub(crate) target: Target,
    pub(crate) sha256: String,
    pub(crate) expected_sequence: u64,
    pub(crate) allow: Vec<String>,
    pub(crate) subject: String,
}

impl Histories {
    /// Makes a revision current. The work continues if the caller disconnects. Repeating a command
    /// that has succeeded returns the same entry.
    pub(crate) async fn apply(
        self: &Arc<Self>,
        mut command: ApplyCommand,
    ) -> Result<HistoryEntry, Error> {
        let id = HistoryId::of(&command.target)?;
        if !is_sha256_hex(&command.sha256) {
            let detail = "`sha256` must be the 64 hex digits that the plan gave";
            return Err(Error::InvalidRequest(detail.to_owned()));
        }
        command.sha256.make_ascii_lowercase();
        let this = self.clone();
        self.runtime
            .detached(async move {
                for _ in 0..ATTEMPTS {
                    if let Attempt::Done(entry) = this.apply_once(&id, &command).await? {
                        return Ok(entry);
                    }
                }
                Err(Error::contended())
            })
            .await
    }

    async fn apply_once(
        self: &Arc<Self>,
        id: &HistoryId,
        command: &ApplyCommand,
    ) -> Result<Attempt<HistoryEntry>, Error> {
        let ApplyCommand { target, sha256, expected_sequence, .. } = command;
        // An apply reads the history and then the publication, while a withdrawal writes them in
        // the opposite order. So an apply that races with a withdrawal either sees the tombstone or
        // fails its conditional write.
        let base = self.repository.read(&id.record_name()).await?;
        let history = HistoryRecord::of(id, base.as_ref());
        let sequence = expected_sequence.saturating_add(1);
        if let Some(won) = history.entry(sequence)
            && (&won.key, &won.contents.sha256) == (&target.key, sha256)
        {
            return Ok(Attempt::Done(won.shown()));
        }

        let (scope, new) = futures::try_join!(
            self.read_other_wires(id, base),
            self.resolve(target, Some(sha256), &history)
        )?;
        let plan = self.plan_between(baseline(&scope)?.as_ref(), &new).await?;
        refuse_blockers(command, &history, &new, &plan)?;
        let Attempt::Done(base) = self.exclude_other_wires(id, &scope).await? else {
            return Ok(Attempt::Raced);
        };

        let Attempt::Done(copy) = self.copy(id, sequence, &new).await? else {
            return Ok(Attempt::Raced);
        };

        let entry = AppliedEntry {
            sequence,
            key: target.key.clone(),
            manifest_id: new.generation.manifest_id.clone(),
            identity: target.identity.clone(),
            contents: new.generation.contents.clone(),
            copy,
            applied_at: self.runtime.now().trunc_subsecs(0),
            applied_by: command.subject.chars().take(256).collect(),
            changes: Changes::from(&*plan),
        };
        let shown = entry.shown();
        let mut next = self.next_state(base.body.clone());
        next.push(entry, scope.last_applied_at(), self.retained_entries);
        if let Commit::Lost(_) = self.commit(id, Some(&base), next).await? {
            return Ok(Attempt::Raced);
        }
        tracing::info!(
            target: AUDIT,
            action = "apply",
            identity = %target.identity,
            key = target.key,
            manifest_id = shown.manifest_id,
            sha256,
            sequence,
            changes = %shown.changes,
            allowed = ?plan.blocked(&[]).map(|step| &step.id).take(100).collect::<Vec<_>>(),
            "applied"
        );
        Ok(Attempt::Done(shown))
    }

    /// Stores the history's own copy of a revision, and reads it back through its URL.
    async fn copy(
        self: &Arc<Self>,
        id: &HistoryId,
        sequence: u64,
        revision: &StoredCatalog,
    ) -> Result<Attempt<StoredObject>, Error> {
        let envelope = self.envelope(revision).await?;
        let stored = self.intake.compress(&envelope).await?;
        let name = id.copy_name(sequence, &stored.sha256);
        match self.objects.upload(name, &envelope, &revision.generation.contents).await? {
            Ok(uploaded) => Ok(Attempt::Done(uploaded.into_parts().0)),
            // The collector may delete a copy as soon as another write has taken its number.
            Err(_) if self.read(id).await?.last_sequence >= sequence => Ok(Attempt::Raced),
            Err(lost) => Err(lost),
        }
    }
}

/// Fails with every reason why the command is stale or blocked.
fn refuse_blockers(
    command: &ApplyCommand,
    history: &HistoryRecord,
    new: &StoredCatalog,
    plan: &Plan,
) -> Result<(), Error> {
    let ApplyCommand { sha256, expected_sequence, allow, .. } = command;
    let mut plan = plan.clone();
    (plan.expected_sequence, plan.sha256) =
        (Some(history.last_sequence), Some(new.sha256().into()));
    Error::of_plan(&plan, Some(*expected_sequence), Some(sha256), allow).map_or(Ok(()), Err)
}
