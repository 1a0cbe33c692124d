//! Loads publications ahead of their readers, and renews them.
//!
//! A publication that is past half its retention gets a new generation from its stored bytes, so an
//! imported catalog stays published without a worker.

use std::sync::Arc;

use pubgate_openapi::WarmOutcome;

use super::cache::Admission;
use super::{CachedDescriptor, Freshness, Outcome, Publications, State};
use crate::error::Error;
use crate::format::{Generation, Reason, Target};
use crate::intake::Envelope;
use crate::objects::{Found, Quota};
use crate::store::Attempt;

impl Publications {
    /// Verifies and caches the live generation of `target`. With `renew`, also renews it if it is due.
    pub(crate) async fn warm(&self, target: &Target, renew: bool) -> Result<WarmOutcome, Error> {
        let was_cached = self.cache.get(&target.key, self.runtime.now()).is_some();
        let State::Live(served) = self.load(target, Freshness::Warming).await? else {
            return Ok(WarmOutcome::Missing);
        };
        Ok(warm_outcome(renew && self.renew_if_due(&served).await?, was_cached))
    }

    /// Publishes `envelope`. If `target` is already published, renews that publication if it is
    /// due.
    pub(crate) async fn publish_or_renew(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
    ) -> Result<(Outcome, WarmOutcome), Error> {
        let was_cached = self.cache.peek(&target.key).is_some();
        let published = self.publish(target, envelope).await?;
        let committed = published.created || self.renew_if_due(&published.served).await?;
        Ok((published, warm_outcome(committed, was_cached)))
    }

    /// Renews a publication that is past half its retention, and returns whether a new generation
    /// was committed. The rules are not applied again, so a publication stays valid when a later
    /// release makes them stricter.
    async fn renew_if_due(&self, served: &CachedDescriptor) -> Result<bool, Error> {
        let CachedDescriptor { target, generation, record, .. } = served;
        let Generation { object, contents, published_at, retain_until, .. } = generation;
        if self.runtime.now() < *published_at + (*retain_until - *published_at) / 2 {
            return Ok(false);
        }
        let Found::Intact((envelope, _)) = self.objects.fetch(object, contents).await? else {
            self.retire(&target.key, generation, record, Reason::Damaged).await?;
            return Err(Error::NotPublished);
        };
        let mut target = target.clone();
        target.publisher.clone_from(&generation.published_by);
        let (target, term) = (&target, self.new_term(&target));
        let object = self
            .objects
            .store(target.namespace(), &envelope, contents, term.end, Quota::Exempt)
            .await?;
        // If the generation has expired in the meantime, it may have been invalidated and its
        // record deleted. Some stores let a conditional update create a missing key, so committing
        // now could restore it.
        self.live_in(Some(record)).ok_or(Error::NotPublished)?;
        let commit = self.commit(target, Some(record), object, term, Admission::IfRoom).await?;
        Ok(matches!(commit, Attempt::Done(_)))
    }
}

fn warm_outcome(committed: bool, was_cached: bool) -> WarmOutcome {
    match (committed, was_cached) {
        (true, _) => WarmOutcome::Published,
        (false, true) => WarmOutcome::Warm,
        (false, false) => WarmOutcome::Recovered,
    }
}
