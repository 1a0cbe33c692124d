//! Finds and loads the catalogs that can be planned and applied: live publications and history
//! entries. Every call reads the store, so a retired or withdrawn catalog is never found.

use std::sync::Arc;

use pubgate_catalog::Catalog;
use pubgate_openapi::{is_sha256_hex, validate_namespace};
use pubgate_storage::StoreError;

use super::Histories;
use crate::error::Error;
use crate::format::{
    AppliedEntry, Generation, HistoryId, HistoryRecord, PublicationRecord, Target,
};
use crate::intake::Envelope;
use crate::objects::Found;

/// One envelope in the store, under its identity.
#[derive(Clone)]
pub(crate) struct StoredCatalog {
    pub(crate) target: Target,
    /// The number of the history entry, or `None` for a live publication.
    pub(crate) sequence: Option<u64>,
    pub(crate) generation: Generation,
}

impl StoredCatalog {
    pub(crate) fn of_entry(entry: &AppliedEntry) -> Result<Self, Error> {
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

impl Histories {
    /// Finds the catalog of `target`: the live publication, or else its newest entry in `history`.
    /// If the live publication or any such entry has the digest `sha256`, that one is preferred.
    pub(super) async fn resolve(
        &self,
        target: &Target,
        sha256: Option<&str>,
        history: &HistoryRecord,
    ) -> Result<StoredCatalog, Error> {
        let mut known = Vec::from_iter(self.live_revision(target).await?);
        for entry in history.entries.iter().filter(|entry| entry.key == target.key) {
            known.push(StoredCatalog::of_entry(entry)?);
        }
        let wanted = known.iter().position(|revision| Some(revision.sha256()) == sha256);
        known.into_iter().nth(wanted.unwrap_or(0)).ok_or(Error::NotPublished)
    }

    /// Returns the live publication under `key` or, given `sequence`, the history entry that was
    /// applied from that key. A shared scope's publication record is never deleted, so it can
    /// always be used to find the history.
    pub(crate) async fn revision_at(
        &self,
        namespace: &str,
        key: &str,
        sequence: Option<u64>,
    ) -> Result<Option<StoredCatalog>, Error> {
        validate_namespace(namespace)?;
        if !is_sha256_hex(key) {
            return Ok(None);
        }
        let key = key.to_ascii_lowercase();
        let record = self.publications.read(namespace, &key).await?;
        let identity = match record.map(|record| record.body) {
            Some(PublicationRecord::Live(generation)) => generation.identity,
            Some(PublicationRecord::Retired(tombstone)) => tombstone.identity,
            Some(PublicationRecord::Reaping { .. }) | None => return Ok(None),
        };
        let target = Target::new(identity)?;
        let revision = match (sequence, HistoryId::of(&target)) {
            (None, _) => self.live_revision(&target).await?,
            (Some(_), Ok(id)) => self.applied(&id, sequence).await?,
            (Some(_), Err(_)) => None,
        };
        Ok(revision
            .filter(|found| found.target.key == key && found.target.namespace() == namespace))
    }

    /// Returns the entry numbered `sequence`, or the current entry if `sequence` is `None`. The
    /// result is `None` if there is no such entry.
    pub(crate) async fn applied(
        &self,
        id: &HistoryId,
        sequence: Option<u64>,
    ) -> Result<Option<StoredCatalog>, Error> {
        match self.applied_revision(id, sequence).await {
            Err(Error::NotApplied(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Reads the record of `target`, and returns its live publication, if any.
    pub(crate) async fn live_revision(
        &self,
        target: &Target,
    ) -> Result<Option<StoredCatalog>, Error> {
        let record = self.publications.read(target.namespace(), &target.key).await?;
        let Some(generation) = self.publications.live_in(record.as_ref()) else {
            return Ok(None);
        };
        let target = generation.target(&target.key)?;
        Ok(Some(StoredCatalog { target, sequence: None, generation: generation.clone() }))
    }

    /// Decodes a stored catalog, without applying the serving rules.
    pub(crate) async fn catalog(
        self: &Arc<Self>,
        revision: &StoredCatalog,
    ) -> Result<Catalog, Error> {
        let (envelope, wire) = (self.envelope(revision).await?, revision.target.wire);
        Ok(self.runtime.compute(move || pubgate_catalog::decode(envelope.bytes(), wire)).await??)
    }

    /// A revision's bytes, checked against its digest.
    pub(crate) async fn envelope(
        self: &Arc<Self>,
        revision: &StoredCatalog,
    ) -> Result<Arc<Envelope>, Error> {
        let Generation { object, contents, .. } = &revision.generation;
        if let Found::Intact((envelope, _)) = self.objects.fetch(object, contents).await? {
            return Ok(envelope);
        }
        if revision.sequence.is_some() {
            return self.restore_copy(revision).await;
        }
        // Once the publication is retired, a retry finds the history entry instead, if there is one.
        self.publications.reverify(&revision.target, &revision.generation).await?;
        Err(Error::busy("the publication's object was missing or damaged, and it has been retired"))
    }

    /// Restores an entry's lost copy. Returns false if no live publication has its bytes.
    pub(crate) async fn restore(&self, entry: &AppliedEntry) -> Result<bool, Error> {
        match self.restore_copy(&StoredCatalog::of_entry(entry)?).await {
            Err(Error::Store(StoreError::Unreadable(_))) => Ok(false),
            restored => restored.map(|_| true),
        }
    }

    /// Writes an entry's lost copy again, from a live publication of the same identity and bytes.
    pub(super) async fn restore_copy(&self, entry: &StoredCatalog) -> Result<Arc<Envelope>, Error> {
        let Generation { object: copy, contents, .. } = &entry.generation;
        let sequence = entry.sequence.unwrap_or_default();
        let live = self.live_revision(&entry.target).await?;
        if let Some(live) = live.filter(|live| live.sha256() == entry.sha256())
            && let Found::Intact((envelope, _)) =
                self.objects.fetch(&live.generation.object, contents).await?
            && let stored = self.intake.compress(&envelope).await?
            && HistoryId::of(&entry.target)?.copy_name(sequence, &stored.sha256) == copy.name
        {
            tracing::warn!(object = %copy.name, "restoring a history entry's lost copy");
            self.objects.upload(copy.name.clone(), &envelope, contents).await??;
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
