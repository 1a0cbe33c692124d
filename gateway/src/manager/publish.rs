//! The one way in: check, upload, read back, commit.
//!
//! Only the commit makes anything visible, so a crash at any step shows nothing or everything.
//! Equal bytes share one check and one upload, one key shares one commit, and racing publishers all
//! get the winner's descriptor.

use std::sync::Arc;

use chrono::SubsecRound;
use pubgate_catalog::Summary;
use pubgate_storage::{Commit, Record};

use super::cache::Admission;
use super::lookup::State;
use super::{AUDIT, Error, Freshness, Manager, Served, Target};
use crate::format::{Contents, Generation, PublicationRecord};
use crate::intake::Envelope;
use crate::store::ATTEMPTS;

/// The live generation after a publication.
pub(crate) struct Outcome {
    pub(crate) served: Arc<Served>,
    /// This call's commit won.
    pub(crate) created: bool,
    /// The winner published other bytes.
    pub(crate) diverged: bool,
    /// Of this call's bytes.
    pub(crate) summary: Arc<Summary>,
}

/// How one key's shared commit ended.
#[derive(Clone)]
pub(super) struct Settled {
    served: Arc<Served>,
    committed: bool,
}

impl Manager {
    /// Publishes `envelope` unless `target` is published. This goes on if the caller leaves.
    pub(crate) async fn publish(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
    ) -> Result<Outcome, Error> {
        let (this, target) = (self.clone(), target.clone());
        let work = async move {
            let outcome = this.check_and_commit(&target, envelope).await;
            count(&this.parts.metrics, &outcome);
            outcome
        };
        self.parts.runtime.detached(work).await
    }

    async fn check_and_commit(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
    ) -> Result<Outcome, Error> {
        let crate::intake::CheckedEnvelope { envelope, contents, summary } =
            self.parts.intake.check(envelope, target).await?;
        let Settled { served, committed } = self.share_commit(target, envelope, &contents).await?;
        let diverged = served.descriptor.sha256 != contents.sha256;
        if diverged {
            self.parts.metrics.diverged(contents.raw_size);
            tracing::warn!(
                identity = %target.identity,
                published = served.descriptor.sha256,
                offered = contents.sha256,
                "one identity was given different bytes; its revision should have changed"
            );
        }
        Ok(Outcome { served, created: committed, diverged, summary })
    }

    /// Leads or joins this replica's one commit of the key.
    async fn share_commit(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
        contents: &Contents,
    ) -> Result<Settled, Error> {
        let mut has_waited = false;
        loop {
            let settle = self.clone().settle(target.clone(), envelope.clone(), contents.clone());
            let flight = self.commits.join(target.key.clone(), settle);
            let Settled { served, committed } = match flight.result().await {
                // That was about the leader's bytes.
                Err(Error::TooLarge { .. }) if !flight.leads => continue,
                // The winner's object has to be verified, and may need the room that this holds.
                Err(busy @ Error::Busy { .. }) => {
                    drop(envelope);
                    return match self.lookup(target, Freshness::Cached).await {
                        Err(Error::NotPublished) => Err(busy),
                        found => found.map(|served| Settled { served, committed: false }),
                    };
                }
                settled => settled?,
            };
            // What the leader saw before this call began may have been invalidated since.
            let is_cached = || {
                let cached = self.fresh(target, Freshness::Cached);
                cached.is_some_and(|c| c.generation.manifest_id == served.generation.manifest_id)
            };
            if flight.leads || has_waited || is_cached() {
                return Ok(Settled { served, committed: committed && flight.leads });
            }
            has_waited = true;
        }
    }

    /// Leaves `target` with a live generation: the one that it has, a rival's, or ours.
    async fn settle(
        self: Arc<Self>,
        target: Target,
        envelope: Arc<Envelope>,
        contents: Contents,
    ) -> Result<Settled, Error> {
        for _ in 0..ATTEMPTS {
            let base = match self.load(&target, Freshness::Rechecked).await? {
                State::Live(served) => return Ok(Settled { served, committed: false }),
                State::Vacant(base) => base,
            };
            match base.as_ref().map(|base| &base.body) {
                Some(PublicationRecord::Reaping { until }) => {
                    if let Ok(retry_after) = (*until - self.now()).to_std() {
                        let cause = "the collector is removing this key's expired record";
                        return Err(Error::Busy { cause, retry_after });
                    }
                }
                // Its object may be the reason why it was retired.
                Some(PublicationRecord::Retired(_)) => {
                    self.parts.objects.forget_envelope(target.namespace(), &contents.sha256);
                }
                Some(PublicationRecord::Live(_)) | None => {}
            }
            let ours = self
                .commit(&target, base.as_deref(), &envelope, &contents, Admission::Always)
                .await?;
            if let Some(served) = ours {
                return Ok(Settled { served, committed: true });
            }
        }
        Err(Error::contended())
    }

    /// Stores checked bytes and commits them as the generation after `base`. `None`: another
    /// writer came first.
    pub(super) async fn commit(
        self: &Arc<Self>,
        target: &Target,
        base: Option<&Record<PublicationRecord>>,
        envelope: &Arc<Envelope>,
        contents: &Contents,
        admission: Admission,
    ) -> Result<Option<Arc<Served>>, Error> {
        let retention = match target.identity.scope {
            Some(_) => self.settings.shared_retention,
            None => self.settings.attachment_retention,
        };
        let renews = self.published(base).is_some();
        // Finer than a second, since it also says which of two publications is the newer.
        let published_at = self.now().trunc_subsecs(6);
        let retain_until = published_at.trunc_subsecs(0) + retention;
        let (object, _, location) = self
            .parts
            .objects
            .store(target.namespace(), envelope, contents, retain_until)
            .await?
            .into_parts();
        // What ran out meanwhile may have been invalidated and collected, and some stores let an
        // update create a missing key.
        if renews && self.published(base).is_none() {
            return Ok(None);
        }
        let generation = Generation {
            manifest_id: self.parts.runtime.fresh_id(),
            identity: target.identity.clone(),
            contents: contents.clone(),
            object,
            published_at,
            retain_until,
        };

        let _stage = self.parts.metrics.stage("commit");
        let ticket = self.cache.ticket(self.now());
        let (name, entry) = (target.record_name(), PublicationRecord::Live(generation.clone()));
        let commit = self.parts.repository.commit(&name, base, entry).await?;
        let (Commit::Won(record) | Commit::Superseded(record)) = &commit else { return Ok(None) };
        tracing::info!(
            target: AUDIT,
            action = "publish",
            identity = %target.identity,
            key = target.key,
            manifest_id = generation.manifest_id,
            sha256 = contents.sha256,
            raw_size = contents.raw_size,
            "published"
        );
        if let Some(replaced) = base.and_then(|base| base.body.generation()) {
            self.cache.retire(&target.key, &replaced.manifest_id);
        }
        let mut served = Served::new(target, &generation, record, &location, ticket.at);
        if !served.is_usable(self.now(), self.settings.url_margin) {
            // The process was paused for most of a URL's life.
            let retained = generation.is_retained(self.now(), self.settings.url_margin);
            let renewed = if retained { self.issue_url(&generation.object).await? } else { None };
            let Some(location) = renewed else { return Ok(None) };
            served = Served::new(target, &generation, record, &location, self.now());
            if !served.is_usable(self.now(), self.settings.url_margin) {
                return Err(Error::short_lived_urls());
            }
        }
        if matches!(commit, Commit::Won(_)) {
            self.cache.admit(&served, ticket, admission, self.now());
        }
        Ok(Some(served))
    }
}

fn count(metrics: &crate::telemetry::Metrics, result: &Result<Outcome, Error>) {
    metrics.publication(match result {
        Ok(Outcome { created: true, .. }) => "created",
        Ok(Outcome { diverged: true, .. }) => "diverged",
        Ok(_) => "existing",
        Err(Error::InvalidCatalog(findings)) => {
            let rules: std::collections::BTreeSet<_> =
                findings.iter().map(|finding| finding.rule.code()).collect();
            rules.into_iter().for_each(|rule| metrics.refusal(rule));
            "refused"
        }
        Err(_) => "failed",
    });
}
