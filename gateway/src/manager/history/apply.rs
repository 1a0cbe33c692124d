//! Moving `current`: plan again, copy, read back, and write the pointer once.
//!
//! The sequence fixes the old catalog and the digest fixes the new one, so what is applied is what
//! was planned. A stale or blocked apply stops before its first write.

use std::sync::Arc;

use chrono::SubsecRound;
use pubgate_openapi::{Blocker, Changes, HistoryEntry, Plan, is_sha256_hex, make};
use pubgate_storage::Commit;

use super::HistoryId;
use super::plans::baseline;
use super::revisions::Revision;
use crate::format::StoredObject;
use crate::format::{AppliedEntry, HistoryRecord};
use crate::manager::{AUDIT, Error, Manager, Target};
use crate::store::ATTEMPTS;

/// What a caller asks of `apply`.
pub(crate) struct Application {
    pub(crate) target: Target,
    pub(crate) sha256: String,
    pub(crate) expected_sequence: u64,
    pub(crate) allow: Vec<String>,
    pub(crate) subject: String,
}

impl Manager {
    /// Makes a revision current. This goes on if the caller leaves, and gives the same entry when it
    /// is asked again after it won.
    pub(crate) async fn apply(
        self: &Arc<Self>,
        mut application: Application,
    ) -> Result<HistoryEntry, Error> {
        let line = HistoryId::of(&application.target)?;
        if !is_sha256_hex(&application.sha256) {
            let detail = "`sha256` must be the 64 hex digits that the plan gave";
            return Err(Error::InvalidRequest(detail.to_owned()));
        }
        application.sha256.make_ascii_lowercase();
        let this = self.clone();
        self.parts
            .runtime
            .detached(async move {
                for _ in 0..ATTEMPTS {
                    if let Some(entry) = this.apply_once(&line, &application).await? {
                        return Ok(entry);
                    }
                }
                Err(Error::contended())
            })
            .await
    }

    /// `None`: another writer came first.
    async fn apply_once(
        self: &Arc<Self>,
        line: &HistoryId,
        application: &Application,
    ) -> Result<Option<HistoryEntry>, Error> {
        let Application { target, sha256, expected_sequence, .. } = application;
        // The pointer is read before the publication, and a withdrawal writes them the other way
        // round, so an apply either sees the tombstone or loses its write.
        let base = self.parts.repository.read(&line.record_name()).await?;
        let pointer = HistoryRecord::of(line, base.as_ref());
        let sequence = expected_sequence.saturating_add(1);
        if let Some(won) = pointer.entry(sequence)
            && (&won.key, &won.contents.sha256) == (&target.key, sha256)
        {
            return Ok(Some(won.shown()));
        }

        let new = self.resolve(target, Some(sha256), &pointer).await?;
        let plan = self.plan_between(baseline(&pointer)?.as_ref(), &new).await?;
        refuse_blockers(application, &pointer, &new, &plan)?;

        let entry = AppliedEntry {
            sequence,
            key: target.key.clone(),
            manifest_id: new.generation.manifest_id.clone(),
            identity: target.identity.clone(),
            contents: new.generation.contents.clone(),
            copy: self.copy(line, sequence, &new).await?,
            applied_at: self.now().trunc_subsecs(0),
            applied_by: application.subject.chars().take(256).collect(),
            changes: Changes::from(&*plan),
        };
        let shown = entry.shown();
        let mut next = self.next_state(pointer);
        next.push(entry, self.settings.history_entries);
        let commit = self.parts.repository.commit(&line.record_name(), base.as_ref(), next).await?;
        if matches!(commit, Commit::Lost(_)) {
            return Ok(None);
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
        Ok(Some(shown))
    }

    /// Stores the history's own copy of a revision, and reads it back through its URL.
    async fn copy(
        self: &Arc<Self>,
        line: &HistoryId,
        sequence: u64,
        revision: &Revision,
    ) -> Result<StoredObject, Error> {
        let envelope = self.envelope(revision).await?;
        let stored = self.parts.intake.compress(&envelope).await?;
        let name = line.copy_name(sequence, &stored.sha256);
        let copy = StoredObject { name, size: stored.bytes.len() as u64 };
        self.parts.objects.upload(copy.name.clone(), stored, &revision.generation.contents).await?;
        Ok(copy)
    }
}

/// Fails with everything that is in the way, if anything is.
fn refuse_blockers(
    application: &Application,
    pointer: &HistoryRecord,
    new: &Revision,
    plan: &Plan,
) -> Result<(), Error> {
    let Application { sha256, expected_sequence, allow, .. } = application;
    let blocker = |reason: &str, message| make!(Blocker { reason: reason.to_owned(), message });
    let mut blockers = Vec::new();
    if pointer.last_sequence != *expected_sequence {
        let sequence = pointer.last_sequence;
        let message = format!("the history is at sequence {sequence}, not {expected_sequence}");
        blockers.push(blocker("stale_sequence", message));
    }
    if new.sha256() != sha256 {
        let message = format!("the revision's contents have digest {}, not {sha256}", new.sha256());
        blockers.push(blocker("stale_sha256", message));
    }
    let stale = !blockers.is_empty();
    blockers.extend(plan.blocked(allow).map(|step| {
        let mut blocker = blocker("not_allowed", format!("{} is {}", step.id, step.class));
        (blocker.id, blocker.step) = (Some(step.id.clone()), Some(step.clone()));
        blocker
    }));
    match blockers.is_empty() {
        true => Ok(()),
        false if stale => Err(Error::StalePlan(blockers.into())),
        false => Err(Error::PlanBlocked(blockers.into())),
    }
}
