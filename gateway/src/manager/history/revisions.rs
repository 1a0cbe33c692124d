//! The catalogs that can be planned and applied: live publications, and the entries of a history.

use std::sync::Arc;

use pubgate_catalog::Catalog;
use pubgate_storage::{Record, StoreError};

use super::HistoryId;
use crate::format::{AppliedEntry, HistoryRecord};
use crate::format::{Generation, PublicationRecord};
use crate::intake::Envelope;
use crate::manager::{Error, Manager, Target};

/// One envelope in the store, under its identity.
#[derive(Clone)]
pub(crate) struct Revision {
    pub(crate) target: Target,
    /// Of a history entry. Without one, this is a live publication.
    pub(crate) sequence: Option<u64>,
    pub(in crate::manager) generation: Generation,
}

impl Revision {
    pub(super) fn of_entry(entry: &AppliedEntry) -> Result<Self, Error> {
        let generation = entry.generation();
        Ok(Self {
            target: generation.target(&entry.key)?,
            sequence: Some(entry.sequence),
            generation,
        })
    }

    /// The digest of its envelope.
    pub(crate) fn sha256(&self) -> &str {
        &self.generation.contents.sha256
    }
}

impl Manager {
    /// What `target` stands for: its live publication, or else its latest entry in `pointer`.
    /// Where those differ, `sha256` picks one.
    pub(super) async fn resolve(
        &self,
        target: &Target,
        sha256: Option<&str>,
        pointer: &HistoryRecord,
    ) -> Result<Revision, Error> {
        let mut known = Vec::from_iter(self.live_revision(target).await?);
        for entry in pointer.entries.iter().filter(|entry| entry.key == target.key) {
            known.push(Revision::of_entry(entry)?);
        }
        let wanted = known.iter().position(|revision| Some(revision.sha256()) == sha256);
        known.into_iter().nth(wanted.unwrap_or(0)).ok_or(Error::NotPublished)
    }

    /// The live publication of `target`, by a read of its record.
    pub(crate) async fn live_revision(&self, target: &Target) -> Result<Option<Revision>, Error> {
        let record: Option<Record<PublicationRecord>> =
            self.parts.repository.read(&target.record_name()).await?;
        let Some(generation) = self.parts.publications.live_in(record.as_ref()) else {
            return Ok(None);
        };
        let target = generation.target(&target.key)?;
        Ok(Some(Revision { target, sequence: None, generation: generation.clone() }))
    }

    /// A revision's catalog, without the serving rules.
    pub(crate) async fn catalog(self: &Arc<Self>, revision: &Revision) -> Result<Catalog, Error> {
        let (envelope, wire) = (self.envelope(revision).await?, revision.target.wire);
        Ok(self
            .parts
            .runtime
            .compute(move || pubgate_catalog::decode(envelope.bytes(), wire))
            .await??)
    }

    /// A revision's bytes, checked against its digest.
    pub(in crate::manager) async fn envelope(
        self: &Arc<Self>,
        revision: &Revision,
    ) -> Result<Arc<Envelope>, Error> {
        let Generation { object, contents, .. } = &revision.generation;
        if let Some((envelope, _)) = self.fetch_object(object, contents).await? {
            return Ok(envelope);
        }
        if revision.sequence.is_some() {
            return self.restore_copy(revision).await;
        }
        // This retires the publication, so that the next call falls back on the history.
        self.parts.publications.reverify(&revision.target, &revision.generation).await?;
        Err(Error::busy("the publication's object was missing or damaged, and it has been retired"))
    }

    /// Writes an entry's lost copy again, from a live publication of the same identity and bytes.
    pub(super) async fn restore_copy(&self, entry: &Revision) -> Result<Arc<Envelope>, Error> {
        let Generation { object: copy, contents, .. } = &entry.generation;
        let sequence = entry.sequence.unwrap_or_default();
        let live = self.live_revision(&entry.target).await?;
        if let Some(live) = live.filter(|live| live.sha256() == entry.sha256())
            && let Some((envelope, _)) =
                self.fetch_object(&live.generation.object, contents).await?
            && let stored = self.parts.intake.compress(&envelope).await?
            && HistoryId::of(&entry.target)?.copy_name(sequence, &stored.sha256) == copy.name
        {
            tracing::warn!(object = %copy.name, "restoring a history entry's lost copy");
            self.parts.objects.upload(copy.name.clone(), stored, contents).await?;
            return Ok(envelope);
        }
        Err(StoreError::Unreadable(format!(
            "history entry {sequence} names a copy that is missing or damaged (publishing the same \
             bytes as {} restores it, and withdrawing the entry drops it)",
            entry.target.identity
        ))
        .into())
    }
}
