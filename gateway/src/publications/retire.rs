//! Retires generations. Only the named generation is retired, and this replica stops serving it
//! immediately. Its object is kept, so that issued URLs continue to work.

use pubgate_storage::{Commit, Record, StoreError};

use super::cache::Slot;
use super::{CachedDescriptor, Freshness, Publications};
use crate::error::Error;
use crate::format::{Generation, PublicationRecord, Reason, Target, paths};
use crate::store::{ATTEMPTS, Sweep};
use crate::telemetry::AUDIT;

impl Publications {
    /// Retires generation `manifest_id` and returns it. Returns `None` if it is not the live
    /// generation.
    pub(crate) async fn invalidate(
        &self,
        namespace: &str,
        key: &str,
        manifest_id: &str,
    ) -> Result<Option<Generation>, Error> {
        for _ in 0..ATTEMPTS {
            let cached = self.cache.peek(key);
            let Some(record) = self.read(namespace, key).await? else { return Ok(None) };
            // Sequence numbers start again after a record is reaped. So a generation that was cached
            // during the read may be the newer one despite a lower number, and only another read tells.
            let is_in_doubt = |Slot { served, .. }| {
                let id = &served.generation.manifest_id;
                served.record.sequence < record.sequence
                    && cached.as_ref().is_none_or(|slot| slot.served.generation.manifest_id != *id)
            };
            if self.cache.peek(key).is_some_and(is_in_doubt) {
                continue;
            }
            // Another replica may already have retired or renewed the named generation. The caller
            // still expects this replica to stop serving it and every earlier one.
            if cached.is_none_or(|slot| slot.served.target.namespace() == namespace) {
                self.cache.retire_before(key, record.sequence);
            }
            let named = record.body.generation().filter(|live| live.manifest_id == manifest_id);
            let Some(generation) = named else { return Ok(None) };
            if self.retire(key, generation, &record, Reason::Invalidated).await? {
                return Ok(Some(generation.clone()));
            }
        }
        Err(Error::contended())
    }

    /// Replaces a record that is not valid JSON with an expired `reaping` marker, so that its key
    /// can be published again. Returns whether the record was replaced.
    pub(crate) async fn clear_damaged(
        &self,
        folder: &str,
        namespace: &str,
        key: &str,
    ) -> Result<bool, Error> {
        let vacant = PublicationRecord::Reaping { until: self.runtime.now() - Sweep::SLACK };
        let cleared = self
            .repository
            .replace_damaged(&paths::record_in(folder, namespace, key), vacant)
            .await?;
        if cleared {
            tracing::info!(target: AUDIT, action = "clear_damaged", namespace, key, "cleared a damaged record");
        }
        Ok(cleared)
    }

    /// Retires a generation that its publisher considers too old, unless it has already ended.
    pub(crate) async fn expire(&self, served: &CachedDescriptor) -> Result<(), Error> {
        let CachedDescriptor { target, generation, record, .. } = served;
        self.retire(&target.key, generation, record, Reason::Expired).await.map(drop)
    }

    /// Verifies `generation` again after its object failed to load, and retires it if the object is
    /// damaged.
    pub(crate) async fn reverify(
        &self,
        target: &Target,
        generation: &Generation,
    ) -> Result<(), Error> {
        self.objects.distrust(&generation.object.name);
        self.cache.retire(&target.key, &generation.manifest_id);
        self.load(target, Freshness::Rechecked).await.map(drop)
    }

    /// Replaces `generation`, the body of `record`, with a tombstone. Returns false if another
    /// writer changed the record first.
    pub(crate) async fn retire(
        &self,
        key: &str,
        generation: &Generation,
        record: &Record<PublicationRecord>,
        reason: Reason,
    ) -> Result<bool, Error> {
        let name = match generation.target(key) {
            Ok(target) => target.record_name(),
            Err(_) => paths::record(&generation.identity.namespace, key),
        };
        let tombstone = generation.tombstone(reason, self.runtime.now());
        if reason == Reason::Damaged {
            // The generation's URL no longer works, so stop serving it before the tombstone is
            // written.
            self.objects.distrust(&generation.object.name);
            self.cache.retire(key, &generation.manifest_id);
        }
        let commit = self.repository.commit(&name, Some(record), tombstone).await;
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
        self.metrics.retirement(action);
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
