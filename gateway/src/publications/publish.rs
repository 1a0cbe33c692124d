//! The steps of a publication. Everything that is served has passed through them.
//!
//! Only the commit makes anything visible, so a crash at any step leaves no partial publication.
//! Callers who publish one key at the same time share one commit, and all get the winner's
//! descriptor.

use std::collections::BTreeSet;
use std::sync::Arc;

use pubgate_catalog::Summary;
use pubgate_storage::Record;

use super::cache::Admission;
use super::{CachedDescriptor, Freshness, Publications, State};
use crate::error::Error;
use crate::format::{Contents, PublicationRecord, Target};
use crate::intake::{CheckedEnvelope, Envelope};
use crate::objects::Quota;
use crate::store::{ATTEMPTS, Attempt};

/// The result of a publication.
pub(crate) struct Outcome {
    /// The live generation, whoever committed it.
    pub(crate) served: Arc<CachedDescriptor>,
    /// Whether this call's commit won.
    pub(crate) created: bool,
    /// Whether the live generation's envelope differs from the one that this call sent.
    pub(crate) diverged: bool,
    /// The summary from checking the envelope that this call sent.
    pub(crate) summary: Arc<Summary>,
}

/// The result of one key's shared commit.
#[derive(Clone)]
pub(super) struct CommitOutcome {
    served: Arc<CachedDescriptor>,
    created: bool,
}

impl Publications {
    /// Publishes `envelope` unless `target` is already published. The work continues if the caller
    /// disconnects.
    pub(crate) async fn publish(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
    ) -> Result<Outcome, Error> {
        let (this, target) = (self.clone(), target.clone());
        let work = async move {
            let outcome = this.check_upload_and_commit(&target, envelope).await;
            this.count(&outcome);
            outcome
        };
        self.runtime.detached(work).await
    }

    async fn check_upload_and_commit(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
    ) -> Result<Outcome, Error> {
        // Check: apply every rule.
        let CheckedEnvelope { envelope, contents, summary } =
            self.intake.check(envelope, target).await?;

        let quota = if target.is_rendering() { Quota::Exempt } else { Quota::Enforced };
        let steps = |envelope: Arc<Envelope>| {
            let (this, target, contents) = (self.clone(), target.clone(), contents.clone());
            async move {
                for _ in 0..ATTEMPTS {
                    // Look up: read the record, and return its live generation if it has one.
                    let base = match this.load(&target, Freshness::Probed).await? {
                        State::Live(served) => return Ok(CommitOutcome { served, created: false }),
                        State::Vacant(base) => base,
                    };
                    this.prepare_to_replace(base.as_deref(), &target, &contents)?;

                    // Upload: store the object, and read it back through its URL.
                    let term = this.new_term(&target);
                    let object = this
                        .objects
                        .store(target.namespace(), &envelope, &contents, term.end, quota)
                        .await?;

                    // Commit: write the record, unless it has changed since the lookup.
                    let commit =
                        this.commit(&target, base.as_deref(), object, term, Admission::Always);
                    if let Attempt::Done(served) = commit.await? {
                        return Ok(CommitOutcome { served, created: true });
                    }
                }
                Err(Error::contended())
            }
        };
        let CommitOutcome { served, created } = self.once_per_key(target, envelope, steps).await?;
        let diverged = self.report_divergence(&served, &contents);
        Ok(Outcome { served, created, diverged, summary })
    }

    /// Runs `steps`, or shares the result of another caller who is running them for this key.
    async fn once_per_key<F>(
        self: &Arc<Self>,
        target: &Target,
        envelope: Arc<Envelope>,
        steps: impl Fn(Arc<Envelope>) -> F,
    ) -> Result<CommitOutcome, Error>
    where
        F: Future<Output = Result<CommitOutcome, Error>> + Send + 'static,
    {
        let mut has_waited = false;
        loop {
            let flight = self.commits.join(target.key.clone(), steps(envelope.clone()));
            let CommitOutcome { served, created } = match flight.result().await {
                // The size error concerns another caller's envelope; retry with ours.
                Err(Error::TooLarge { .. } | Error::OverQuota { .. }) if !flight.leads => continue,
                // Verifying the object of a competing publisher may need the memory that our
                // envelope has reserved, so release it first.
                Err(busy @ Error::Busy { .. }) => {
                    drop(envelope);
                    return match self.lookup(target, Freshness::Cached).await {
                        Err(Error::NotPublished) => Err(busy),
                        found => found.map(|served| CommitOutcome { served, created: false }),
                    };
                }
                result => result?,
            };
            // A run that began before this call may have seen a generation that was then retired.
            let is_still_cached = || {
                let cached = self.cached(target, Freshness::Cached);
                cached.is_some_and(|c| c.generation.manifest_id == served.generation.manifest_id)
            };
            if flight.leads || has_waited || is_still_cached() {
                return Ok(CommitOutcome { served, created: created && flight.leads });
            }
            has_waited = true;
        }
    }

    /// Fails if the collector is deleting `base`. If `base` is a tombstone, this forces a new
    /// upload of the object, because the generation may have been retired for a damaged object.
    fn prepare_to_replace(
        &self,
        base: Option<&Record<PublicationRecord>>,
        target: &Target,
        contents: &Contents,
    ) -> Result<(), Error> {
        match base.map(|base| &base.body) {
            Some(PublicationRecord::Reaping { until }) => {
                if let Ok(retry_after) = (*until - self.runtime.now()).to_std() {
                    let cause = "the collector is removing this key's expired record";
                    return Err(Error::Busy { cause, retry_after });
                }
            }
            Some(PublicationRecord::Retired(_)) => {
                self.objects.forget_envelope(target.namespace(), &contents.sha256)
            }
            Some(PublicationRecord::Live(_)) | None => {}
        }
        Ok(())
    }

    /// Returns whether the live generation's envelope differs from `offered`, and logs a warning if
    /// so.
    fn report_divergence(&self, served: &CachedDescriptor, offered: &Contents) -> bool {
        let diverged = served.descriptor.sha256 != offered.sha256;
        if diverged {
            self.metrics.diverged(offered.raw_size);
            tracing::warn!(
                identity = %served.target.identity,
                published = served.descriptor.sha256,
                offered = offered.sha256,
                "one identity was given different bytes; its revision should have changed"
            );
        }
        diverged
    }

    fn count(&self, result: &Result<Outcome, Error>) {
        self.metrics.publication(match result {
            Ok(Outcome { created: true, .. }) => "created",
            Ok(Outcome { diverged: true, .. }) => "diverged",
            Ok(_) => "existing",
            Err(Error::InvalidCatalog(findings)) => {
                let rules: BTreeSet<_> =
                    findings.iter().map(|finding| finding.rule.code()).collect();
                rules.into_iter().for_each(|rule| self.metrics.refusal(rule));
                "refused"
            }
            Err(_) => "failed",
        });
    }
}
