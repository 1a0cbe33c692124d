//! Renderings: history entries translated for one wire and set of profiles, with the gateway's own
//! version in them.
//!
//! A rendering is published like any other envelope, under a lease, so one replica makes it and the
//! others download it. Each replica keeps those in use in memory, up to `attach.cache_bytes`.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::rpc::server::Snapshot;
use pubgate_catalog::translate::{self, profiles_from_bits};
use pubgate_catalog::{Invalid, Rule, Wire};
use pubgate_openapi::Identity;

use super::delivery::Contents;
use super::handle::Selection;
use crate::config::Config;
use crate::error::Error;
use crate::format::{AppliedEntry, Generation, Target};
use crate::history::{Histories, StoredCatalog};
use crate::intake::{BudgetOwner, Envelope, Intake};
use crate::leases::{LeaseOutcome, Leases};
use crate::objects::{Found, Objects};
use crate::publications::{CachedDescriptor, Publications};
use crate::runtime::{Runtime, SingleFlight};
use crate::telemetry::Metrics;

/// Part of every rendering's identity. Increase it when `translate::render` changes its output, so
/// that renderings which an earlier release stored are not reused.
const RENDERER: u32 = 1;
/// How long a replica waits for another one's rendering before it makes its own.
const LEASE_WAIT: Duration = Duration::from_secs(5);
/// The memory that a cache entry is assumed to take besides its contents.
const ENTRY_BYTES: u64 = 4 << 10;

/// A published rendering and its bytes.
type FoundRendering = Found<(Arc<CachedDescriptor>, Arc<Envelope>)>;

/// A rendering in memory.
pub(super) struct Rendering {
    pub(super) contents: Contents,
    pub(super) snapshot: Snapshot,
}

/// The latest rendering of a selection, with the version and source that it was made from. An error
/// is cached only if a retry would fail too, so that an unrenderable catalog is not tried again on
/// every call.
#[derive(Clone)]
pub(super) struct CachedRendering {
    pub(super) version: u64,
    /// The digest of the entry's envelope.
    pub(super) source: String,
    pub(super) result: Result<Arc<Rendering>, Error>,
}

/// Owns the renderings in memory.
pub(crate) struct Renderings {
    max_raw_bytes: u64,
    cache_bytes: u64,
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    intake: Arc<Intake>,
    objects: Arc<Objects>,
    publications: Arc<Publications>,
    leases: Arc<Leases>,
    histories: Arc<Histories>,
    cached: Mutex<LruCache<Selection, CachedRendering>>,
    loads: SingleFlight<String, Arc<Rendering>>,
}

impl Renderings {
    #[expect(clippy::too_many_arguments, reason = "one for each service that it calls")]
    pub(crate) fn new(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        intake: &Arc<Intake>,
        objects: &Arc<Objects>,
        publications: &Arc<Publications>,
        leases: &Arc<Leases>,
        histories: &Arc<Histories>,
    ) -> Arc<Self> {
        Arc::new(Self {
            max_raw_bytes: config.limits.raw_bytes,
            cache_bytes: config.attach.cache_bytes,
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            intake: intake.clone(),
            objects: objects.clone(),
            publications: publications.clone(),
            leases: leases.clone(),
            histories: histories.clone(),
            cached: Mutex::new(LruCache::unbounded()),
            loads: SingleFlight::new(runtime),
        })
    }

    /// The newest rendering that this replica has served for `selection`.
    pub(super) fn latest(&self, selection: &Selection) -> Option<CachedRendering> {
        self.cached.lock().get(selection).cloned()
    }

    /// The rendering of `entry` for `selection`, with `version` in it.
    pub(super) async fn get(
        self: &Arc<Self>,
        selection: &Selection,
        entry: &AppliedEntry,
        version: u64,
    ) -> Result<Arc<Rendering>, Error> {
        let before = match self.cached.lock().get(selection) {
            Some(latest)
                if (latest.version, &latest.source) == (version, &entry.contents.sha256) =>
            {
                return latest.result.clone();
            }
            latest => latest.map(|latest| latest.version),
        };
        let source = StoredCatalog::of_entry(entry)?;
        let target = rendering_target(selection, &source, version)?;
        let load = self.clone().load(target.clone(), source, selection.profiles);
        let result = Box::pin(self.loads.join(target.key, load).result()).await;
        let is_overtaken =
            self.latest(selection).is_some_and(|now| Some(now.version) > before.max(Some(version)));
        if !is_overtaken
            && matches!(result, Ok(_) | Err(Error::InvalidCatalog(_) | Error::TooLarge { .. }))
        {
            self.insert(
                selection,
                CachedRendering {
                    version,
                    source: entry.contents.sha256.clone(),
                    result: result.clone(),
                },
            );
        }
        result
    }

    /// Caches `rendered`, and evicts the least recently used others until all fit.
    fn insert(&self, selection: &Selection, rendered: CachedRendering) {
        let memory = |rendered: &CachedRendering| {
            ENTRY_BYTES
                + rendered
                    .result
                    .as_ref()
                    .map_or(0, |it| it.contents.memory() + it.snapshot.index_bytes() as u64)
        };
        let mut cached = self.cached.lock();
        cached.put(selection.clone(), rendered);
        let mut total: u64 = cached.iter().map(|(_, rendered)| memory(rendered)).sum();
        while total > self.cache_bytes && cached.len() > 1 {
            total -= cached.pop_lru().map_or(0, |(_, evicted)| memory(&evicted));
        }
        self.metrics.rendering_bytes(total);
    }

    async fn load(
        self: Arc<Self>,
        target: Target,
        source: StoredCatalog,
        profiles: u16,
    ) -> Result<Arc<Rendering>, Error> {
        let obtained = match self.obtain(&target, &source, profiles).await {
            // The damaged rendering has been retired, so a second try makes a new one.
            Ok(Found::Damaged) => self.obtain(&target, &source, profiles).await,
            // The collector locks an expired record while it deletes it. A rendering can be
            // published under any key, so use a new key instead of making readers wait.
            Err(Error::Busy { .. }) => {
                let mut identity = target.identity.clone();
                identity.revision += &self.runtime.now().format(" %FT%R").to_string();
                self.obtain(&Target::rendering(identity)?, &source, profiles).await
            }
            obtained => obtained,
        };
        let Found::Intact((published, envelope)) = obtained? else {
            return Err(Error::unavailable("a rendering was lost twice".to_owned()));
        };
        let contents = Contents::new(&self.intake, &published, &envelope).await?;
        let bytes = contents.envelope.clone();
        let snapshot = self.runtime.compute(move || Snapshot::new(bytes, target.wire)).await??;
        Ok(Arc::new(Rendering { contents, snapshot }))
    }

    async fn obtain(
        &self,
        target: &Target,
        source: &StoredCatalog,
        profiles: u16,
    ) -> Result<FoundRendering, Error> {
        let lease = match self.leases.acquire(target, LEASE_WAIT).await? {
            LeaseOutcome::Published(published) => return self.download(published).await,
            LeaseOutcome::Build(lease) => Some(lease.lease),
            LeaseOutcome::Wait => None,
        };
        let made = self.make(target, source, profiles).await;
        if let (Err(error), Some(lease)) = (&made, lease) {
            self.leases.release_after(error, target, &lease).await;
        }
        made
    }

    async fn download(&self, published: Arc<CachedDescriptor>) -> Result<FoundRendering, Error> {
        let generation @ Generation { object, contents, .. } = published.generation();
        let fetched = self.objects.fetch(object, contents).await?;
        match fetched {
            Found::Intact(_) => self.metrics.rendering("downloaded"),
            Found::Damaged => self.publications.reverify(published.target(), generation).await?,
        }
        Ok(fetched.map(|(envelope, _)| (published.clone(), envelope)))
    }

    async fn make(
        &self,
        target: &Target,
        source: &StoredCatalog,
        profiles: u16,
    ) -> Result<FoundRendering, Error> {
        // Release the source's memory reservation, and take a new one that also covers the result.
        // Holding both could exceed the gateway's share of the budget, and so could never be
        // granted.
        let bytes = self.histories.envelope(source).await?.bytes().clone();
        let reservation = self.intake.reserve(BudgetOwner::Gateway, 2 * bytes.len() as u64).await?;

        let stage = self.metrics.stage("render");
        let (from, to, version) = (source.target.wire, target.wire, target.identity.version);
        let limit = self.max_raw_bytes as usize;
        let rendered = self
            .runtime
            .compute(move || render(&bytes, from, to, profiles, version, limit))
            .await?;
        drop((stage, reservation));

        let envelope = self.intake.adopt(rendered?).await?;
        let outcome = self.publications.publish(target, envelope.clone()).await?;
        self.metrics.rendering("made");
        match outcome.diverged {
            true => {
                drop(envelope);
                self.download(outcome.served).await
            }
            false => Ok(Found::Intact((outcome.served, envelope))),
        }
    }
}

/// Renders with the client's profiles or, if that is too large, with none. The profiles add
/// constraint and index records, which only describe data and can be many times the source's size.
fn render(
    source: &[u8],
    from: Wire,
    to: Wire,
    profiles: u16,
    version: i64,
    limit: usize,
) -> Result<Bytes, Invalid> {
    let with = |profiles| {
        translate::render(source, from, to, &profiles_from_bits(profiles), version, limit)
    };
    let is_too_large = |invalid: &Invalid| {
        invalid.findings.iter().any(|finding| finding.rule == Rule::LimitExceeded)
    };
    let rendering = match with(profiles) {
        Err(invalid) if profiles != 0 && is_too_large(&invalid) => {
            tracing::warn!(%to, "a rendering passes `limits.raw_bytes`, so it leaves out all that needs a profile");
            with(0)
        }
        rendering => rendering,
    };
    Ok(rendering?.bytes.into())
}

/// The target under which a rendering is published. It has the form of an attachment's identity, so
/// that renderings are retained and collected like attachments.
fn rendering_target(
    selection: &Selection,
    source: &StoredCatalog,
    version: u64,
) -> Result<Target, Error> {
    let Selection { scope, wire, profiles, .. } = selection;
    let inputs = format!("{RENDERER}\n{}\n{profiles}\n{}", source.target.wire, scope.scope);
    let identity = Identity::attached(
        &scope.namespace,
        source.sha256(),
        version.cast_signed(),
        *wire,
        inputs.as_bytes(),
    );
    Target::rendering(identity.owned_by("pubgate", "renderer"))
}
