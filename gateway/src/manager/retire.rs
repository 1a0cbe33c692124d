//! Ending a generation. Only the generation named is ever ended, its object stays for the URLs
//! that are out, and this replica stops serving it at once.

use std::sync::Arc;

use pubgate_openapi::{
    InvalidateReply, InvalidateRequest, is_sha256_hex, make, validate_namespace,
};
use pubgate_storage::{Commit, Record, StoreError};

use super::{AUDIT, Error, Manager, paths};
use crate::format::{Generation, PublicationRecord, Reason};
use crate::store::ATTEMPTS;

impl Manager {
    /// Retires the generation named. Once begun, this goes on if the caller leaves.
    pub(crate) async fn invalidate(
        self: &Arc<Self>,
        request: InvalidateRequest,
    ) -> Result<InvalidateReply, Error> {
        let InvalidateRequest { namespace, key, manifest_id, withdraw, .. } = request;
        validate_namespace(&namespace)?;
        if !is_sha256_hex(&key) {
            return Err(Error::InvalidRequest("`key` must be 64 hex digits".to_owned()));
        }
        let (this, key) = (self.clone(), key.to_ascii_lowercase());
        self.parts
            .runtime
            .detached(async move {
                let ended = this.end_generation(&namespace, &key, &manifest_id).await?;
                let invalidated = ended.is_some();
                let withdrawn = match withdraw {
                    true => Some(this.withdraw(&namespace, &key, &manifest_id, ended).await?),
                    false => None,
                };
                Ok(make!(InvalidateReply { invalidated, withdrawn }))
            })
            .await
    }

    /// The digest of what was ended, or `None` if `manifest_id` is not the live generation.
    async fn end_generation(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
    ) -> Result<Option<String>, Error> {
        for _ in 0..ATTEMPTS {
            let cached = self.cache.peek(key);
            let record = self.parts.repository.read(&paths::record(namespace, key)).await?;
            let Some(record): Option<Record<PublicationRecord>> = record else { return Ok(None) };
            // Another replica may have retired it, or renewed the same bytes as the generation
            // named, and the caller expects neither to be served here.
            if cached.is_none_or(|slot| slot.served.target.namespace() == namespace) {
                self.cache.retire_before(key, record.sequence);
            }
            let named = record.body.generation().filter(|m| m.manifest_id == manifest_id);
            let Some(generation) = named else { return Ok(None) };
            if self.retire(key, generation, &record, Reason::Invalidated).await? {
                return Ok(Some(generation.contents.sha256.clone()));
            }
        }
        Err(Error::contended())
    }

    /// Replaces `generation`, the body of `record`, with a tombstone. False if the record moved on.
    pub(super) async fn retire(
        &self,
        key: &str,
        generation: &Generation,
        record: &Record<PublicationRecord>,
        reason: Reason,
    ) -> Result<bool, Error> {
        let name = paths::record(&generation.identity.namespace, key);
        let tombstone = generation.tombstone(reason, self.now());
        if reason == Reason::Damaged {
            // Its URL is dead already, however long the tombstone takes.
            self.parts.objects.distrust(&generation.object.name);
            self.cache.retire(key, &generation.manifest_id);
        }
        let commit = self.parts.repository.commit(&name, Some(record), tombstone).await;
        let refused = matches!(commit, Err(StoreError::Unavailable(_)));
        if reason == Reason::Damaged || !refused {
            self.cache.retire(key, &generation.manifest_id);
        }
        if matches!(commit?, Commit::Lost(_)) {
            return Ok(false);
        }
        let action = match reason {
            Reason::Invalidated => "invalidate",
            Reason::Expired => "expire",
            Reason::Damaged => "retire_damaged",
        };
        self.parts.metrics.retirement(action);
        tracing::info!(
            target: AUDIT,
            action,
            identity = %generation.identity,
            key,
            manifest_id = generation.manifest_id,
            "retired"
        );
        Ok(true)
    }
}
