//! Plans between stored revisions. A plan depends only on the two envelopes, so callers who want
//! the same one share its making, and the apply that follows a plan finds it made.

use std::sync::Arc;
use std::time::Duration;

use pubgate_catalog::{Catalog, Wire};
use pubgate_openapi::{Plan, make};

use super::HistoryId;
use super::revisions::Revision;
use crate::format::HistoryRecord;
use crate::manager::{Error, Manager, Target};

/// How long a plan waits for its turn before its caller is told to come back.
const PATIENCE: Duration = Duration::from_secs(10);

/// The old envelope, if any, and the new one.
pub(super) type Digests = (Option<(String, Wire)>, (String, Wire));

impl Manager {
    /// The plan from `from`, or else from `current`, to `target`.
    pub(crate) async fn plan(
        self: &Arc<Self>,
        target: &Target,
        sha256: Option<&str>,
        from: Option<&Target>,
    ) -> Result<Plan, Error> {
        let pointer = self.pointer(&HistoryId::of(target)?).await?;
        let sha256 = sha256.map(str::to_ascii_lowercase);
        let new = self.resolve(target, sha256.as_deref(), &pointer).await?;
        if sha256.is_some_and(|wanted| wanted != new.sha256()) {
            return Err(Error::NotPublished);
        }
        let old = match from {
            Some(from) => {
                Some(self.resolve(from, None, &self.pointer(&HistoryId::of(from)?).await?).await?)
            }
            None => baseline(&pointer)?,
        };
        let mut plan = Arc::unwrap_or_clone(self.plan_between(old.as_ref(), &new).await?);
        plan.sha256 = Some(new.sha256().to_owned());
        plan.expected_sequence = from.is_none().then_some(pointer.last_sequence);
        Ok(plan)
    }

    /// The steps to `new` from `old`, or from an empty catalog.
    pub(crate) async fn plan_between(
        self: &Arc<Self>,
        old: Option<&Revision>,
        new: &Revision,
    ) -> Result<Arc<Plan>, Error> {
        let digest = |revision: &Revision| (revision.sha256().to_owned(), revision.target.wire);
        let digests = (old.map(digest), digest(new));
        if digests.0.as_ref() == Some(&digests.1) {
            return Ok(Arc::new(make!(Plan { supported: true })));
        }
        if let Some(plan) = self.histories.plans.lock().get(&digests) {
            return Ok(plan.clone());
        }
        // A failure is about the leader's objects, so it is shared only within their namespace.
        let planning = (new.target.namespace().to_owned(), digests.clone());
        let work = self.clone().make_plan(old.cloned(), new.clone(), digests);
        self.histories.plannings.join(planning, work).result().await
    }

    async fn make_plan(
        self: Arc<Self>,
        old: Option<Revision>,
        new: Revision,
        digests: Digests,
    ) -> Result<Arc<Plan>, Error> {
        let turn = tokio::time::timeout(PATIENCE, self.histories.planners.acquire()).await;
        let _turn = turn.map_err(|_| Error::busy("other plans are being made"))?;
        let _stage = self.parts.metrics.stage("plan");
        // One after the other, so that a plan needs room for only one envelope.
        let old = match &old {
            Some(old) => self.catalog(old).await?,
            None => Catalog::default(),
        };
        let new = self.catalog(&new).await?;
        let compare = move || Arc::new(Plan::from(pubgate_catalog::plan(&old, &new)));
        let plan = self.parts.runtime.compute(compare).await?;
        self.histories.plans.lock().put(digests, plan.clone());
        Ok(plan)
    }
}

/// What an apply is compared with: the current entry or, if that was withdrawn, the latest left.
pub(super) fn baseline(pointer: &HistoryRecord) -> Result<Option<Revision>, Error> {
    pointer.entries.first().map(Revision::of_entry).transpose()
}
