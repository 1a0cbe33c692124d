//! Checks envelopes against the serving rules. Concurrent checks of equal bytes share one run, and
//! recent results are cached.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::{Rule, Summary, Wire};

use super::{Envelope, Intake};
use crate::error::Error;
use crate::format::{Contents, Target};
use crate::runtime::{Runtime, SingleFlight};

const CACHED_RESULTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

type CheckResult = Result<Arc<Summary>, Error>;

/// The results of recent and running checks, by digest and wire.
pub(super) struct CheckCache {
    known: Mutex<LruCache<(String, Wire), CheckResult>>,
    running: SingleFlight<(String, Wire), Arc<Summary>>,
}

impl CheckCache {
    pub(super) fn new(runtime: &Runtime) -> Self {
        Self {
            known: Mutex::new(LruCache::new(CACHED_RESULTS)),
            running: SingleFlight::new(runtime),
        }
    }
}

/// An envelope that has passed every rule.
#[derive(Clone)]
pub(crate) struct CheckedEnvelope {
    pub(crate) envelope: Arc<Envelope>,
    pub(crate) contents: Contents,
    pub(crate) summary: Arc<Summary>,
}

impl Intake {
    /// Checks `envelope` against the rules of `target`'s wire, and against its declared version.
    pub(crate) async fn check(
        self: &Arc<Self>,
        envelope: Arc<Envelope>,
        target: &Target,
    ) -> Result<CheckedEnvelope, Error> {
        let summary = self.check_once(&envelope, target.wire).await?;
        let (declared, actual) = (target.identity.version, summary.catalog_version);
        if declared != actual {
            let message = format!("the envelope's catalog_version is {actual}, not {declared}");
            return Err(Error::invalid_catalog(Rule::DeclaredMismatch, message));
        }
        let contents = Contents {
            sha256: envelope.sha256().to_owned(),
            raw_size: envelope.bytes().len() as u64,
            catalog_version: actual,
            etag: summary.etag.clone(),
            counts: (&summary.counts).into(),
            required_profiles: summary.required_profiles.clone(),
        };
        Ok(CheckedEnvelope { envelope, contents, summary })
    }

    async fn check_once(self: &Arc<Self>, envelope: &Arc<Envelope>, wire: Wire) -> CheckResult {
        let key = (envelope.sha256().to_owned(), wire);
        if let Some(result) = self.checks.known.lock().get(&key) {
            return result.clone();
        }
        let (this, envelope) = (self.clone(), envelope.clone());
        let flight = self.checks.running.join(key.clone(), async move {
            // New bytes are nearly always valid, so their frame is made while the rules run.
            let (intake, early) = (this.clone(), envelope.clone());
            this.runtime.spawn(async move { intake.verified_frame(&early).await.is_ok() });

            let _stage = this.metrics.stage("check");
            let check = move || pubgate_catalog::check(envelope.bytes(), wire);
            let result = this.runtime.compute(check).await?.map(Arc::new).map_err(Error::from);
            this.checks.known.lock().put(key, result.clone());
            result
        });
        flight.result().await
    }
}
