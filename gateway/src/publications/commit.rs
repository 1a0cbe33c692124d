//! Makes a verified object visible, with one conditional write of its key's record.

use std::sync::Arc;

use chrono::{DateTime, SubsecRound, Utc};
use pubgate_storage::{Commit, Record};

use super::cache::Admission;
use super::{CachedDescriptor, Publications};
use crate::error::Error;
use crate::format::{Generation, PublicationRecord, Target};
use crate::objects::{Found, VerifiedObject};
use crate::store::Attempt;
use crate::telemetry::AUDIT;

/// The period for which a generation is retained.
#[derive(Clone, Copy)]
pub(super) struct Term {
    /// Has microsecond precision, because it also decides which of two publications is newer.
    pub(super) start: DateTime<Utc>,
    pub(super) end: DateTime<Utc>,
}

impl Publications {
    /// Returns the retention period of a generation of `target` that is published now.
    pub(super) fn new_term(&self, target: &Target) -> Term {
        let retention = match target.identity.scope {
            Some(_) => self.retention.shared,
            None => self.retention.attachment,
        };
        let start = self.runtime.now().trunc_subsecs(6);
        Term { start, end: start.trunc_subsecs(0) + retention }
    }

    /// Commits `object` as the generation after `base`, and caches its descriptor.
    pub(super) async fn commit(
        &self,
        target: &Target,
        base: Option<&Record<PublicationRecord>>,
        object: VerifiedObject,
        term: Term,
        admission: Admission,
    ) -> Result<Attempt<Arc<CachedDescriptor>>, Error> {
        let (object, contents, location) = object.into_parts();
        let generation = Generation {
            manifest_id: self.runtime.fresh_id(),
            identity: target.identity.clone(),
            contents,
            object,
            published_at: term.start,
            published_by: Some(target.publisher.as_deref().unwrap_or("pubgate").to_owned()),
            retain_until: term.end,
        };

        let _stage = self.metrics.stage("commit");
        let start = self.cache.begin_read(self.runtime.now());
        let live = PublicationRecord::Live(generation.clone());
        let commit = self.repository.commit(&target.record_name(), base, live).await?;
        let (Commit::Won(record) | Commit::Superseded(record)) = &commit else {
            return Ok(Attempt::Raced);
        };
        tracing::info!(
            target: AUDIT,
            action = "publish",
            identity = %target.identity,
            key = target.key,
            manifest_id = generation.manifest_id,
            sha256 = generation.contents.sha256,
            raw_size = generation.contents.raw_size,
            "published"
        );
        if let Some(replaced) = base.and_then(|base| base.body.generation()) {
            self.cache.retire(&target.key, &replaced.manifest_id);
        }

        let mut served = CachedDescriptor::new(target, &generation, record, &location, start.at);
        if !self.is_usable(&served) {
            // The process was paused for most of the URL's lifetime, so the descriptor needs a new
            // URL.
            if !generation.is_retained(self.runtime.now(), self.url_margin) {
                return Ok(Attempt::Raced);
            }
            let Found::Intact(location) = self.objects.issue_url(&generation.object).await? else {
                return Ok(Attempt::Raced);
            };
            served =
                CachedDescriptor::new(target, &generation, record, &location, self.runtime.now());
            if !self.is_usable(&served) {
                return Err(Error::short_lived_urls());
            }
        }
        if matches!(commit, Commit::Won(_)) {
            self.cache.admit(&served, start, admission, self.runtime.now());
        }
        Ok(Attempt::Done(served))
    }
}
