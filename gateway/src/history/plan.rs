//! Plans between stored catalogs. A plan depends only on the two envelopes, so concurrent callers
//! share one, and an apply reuses the plan that preceded it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::{Catalog, Wire};
use pubgate_openapi::{Plan, make};
use tokio::sync::Semaphore;

use super::{Histories, StoredCatalog};
use crate::error::Error;
use crate::format::{HistoryId, HistoryRecord, ScopeHistories, Target};
use crate::runtime::{Runtime, SingleFlight};

const REMEMBERED_PLANS: NonZeroUsize = NonZeroUsize::new(8).unwrap();
/// Each running plan holds two decoded catalogs, which the memory budget does not count.
const CONCURRENT_PLANS: usize = 2;
/// How long a plan waits for a permit before its caller gets 429.
const PERMIT_TIMEOUT: Duration = Duration::from_secs(10);

/// The digest and wire of the old envelope, if any, and those of the new one.
type Digests = (Option<(String, Wire)>, (String, Wire));

/// Recent and running plans.
pub(super) struct Plans {
    recent: Mutex<LruCache<Digests, Arc<Plan>>>,
    running: SingleFlight<(String, Digests), Arc<Plan>>,
    permits: Semaphore,
}

impl Plans {
    pub(super) fn new(runtime: &Runtime) -> Self {
        Self {
            recent: Mutex::new(LruCache::new(REMEMBERED_PLANS)),
            running: SingleFlight::new(runtime),
            permits: Semaphore::new(CONCURRENT_PLANS),
        }
    }
}

impl Histories {
    /// Returns the plan that leads to `target`. It starts at `from`, or at the hosted catalog if
    /// `from` is `None`.
    pub(crate) async fn plan(
        self: &Arc<Self>,
        target: &Target,
        sha256: Option<&str>,
        from: Option<&Target>,
    ) -> Result<Plan, Error> {
        let id = HistoryId::of(target)?;
        let scope = self.read_scope(&id.scope_id()).await?;
        let history = HistoryRecord::of(&id, scope.record(id.wire));
        let sha256 = sha256.map(str::to_ascii_lowercase);
        let new = self.resolve(target, sha256.as_deref(), &history).await?;
        if sha256.is_some_and(|wanted| wanted != new.sha256()) {
            return Err(Error::NotPublished);
        }
        let old = match from {
            Some(from) => {
                Some(self.resolve(from, None, &self.read(&HistoryId::of(from)?).await?).await?)
            }
            None => baseline(&scope)?,
        };
        let mut plan = Arc::unwrap_or_clone(self.plan_between(old.as_ref(), &new).await?);
        plan.sha256 = Some(new.sha256().to_owned());
        plan.expected_sequence = from.is_none().then_some(history.last_sequence);
        Ok(plan)
    }

    /// The steps from the hosted catalog to one that is not in the store.
    pub(crate) async fn plan_unpublished(
        self: &Arc<Self>,
        scope: &ScopeHistories,
        new: Arc<Catalog>,
    ) -> Result<Plan, Error> {
        let old = match baseline(scope)? {
            Some(old) => self.catalog(&old).await?,
            None => Catalog::default(),
        };
        self.runtime.compute(move || Plan::from(pubgate_catalog::plan(&old, &new))).await
    }

    /// The catalog that an apply to this history would be planned against.
    pub(crate) async fn baseline_of(&self, id: &HistoryId) -> Result<Option<StoredCatalog>, Error> {
        baseline(&self.read_scope(&id.scope_id()).await?)
    }

    /// The steps to `new` from `old`, or from an empty catalog.
    pub(crate) async fn plan_between(
        self: &Arc<Self>,
        old: Option<&StoredCatalog>,
        new: &StoredCatalog,
    ) -> Result<Arc<Plan>, Error> {
        let digest =
            |revision: &StoredCatalog| (revision.sha256().to_owned(), revision.target.wire);
        let digests = (old.map(digest), digest(new));
        if digests.0.as_ref() == Some(&digests.1) {
            return Ok(Arc::new(make!(Plan { supported: true })));
        }
        if let Some(plan) = self.plans.recent.lock().get(&digests) {
            return Ok(plan.clone());
        }
        // An error can name the objects of the caller who started the task, so the task is shared
        // only within one namespace.
        let planning = (new.target.namespace().to_owned(), digests.clone());
        let work = self.clone().make_plan(old.cloned(), new.clone(), digests);
        self.plans.running.join(planning, work).result().await
    }

    async fn make_plan(
        self: Arc<Self>,
        old: Option<StoredCatalog>,
        new: StoredCatalog,
        digests: Digests,
    ) -> Result<Arc<Plan>, Error> {
        let permit = tokio::time::timeout(PERMIT_TIMEOUT, self.plans.permits.acquire()).await;
        let _permit = permit.map_err(|_| Error::busy("other plans are being made"))?;
        let _stage = self.metrics.stage("plan");
        // The catalogs are decoded one after the other, so that a plan reserves memory for only one
        // envelope at a time.
        let old = match &old {
            Some(old) => self.catalog(old).await?,
            None => Catalog::default(),
        };
        let new = self.catalog(&new).await?;
        let compare = move || Arc::new(Plan::from(pubgate_catalog::plan(&old, &new)));
        let plan = self.runtime.compute(compare).await?;
        self.plans.recent.lock().put(digests, plan.clone());
        Ok(plan)
    }
}

/// The catalog that a plan in this scope compares with.
pub(super) fn baseline(scope: &ScopeHistories) -> Result<Option<StoredCatalog>, Error> {
    scope.baseline().map(StoredCatalog::of_entry).transpose()
}
