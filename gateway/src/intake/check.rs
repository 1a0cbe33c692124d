//! Applies the serving rules. Equal bytes are checked once, and a recent verdict is reused.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::{Rule, Summary, Wire};

use super::{Envelope, Intake};
use crate::error::Error;
use crate::format::{Contents, Target};
use crate::runtime::{Runtime, SingleFlight};

const REMEMBERED_VERDICTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

type Verdict = Result<Arc<Summary>, Error>;

/// The results of recent and running checks, by digest and wire.
pub(super) struct Verdicts {
    known: Mutex<LruCache<(String, Wire), Verdict>>,
    running: SingleFlight<(String, Wire), Arc<Summary>>,
}

impl Verdicts {
    pub(super) fn new(runtime: &Runtime) -> Self {
        Self {
            known: Mutex::new(LruCache::new(REMEMBERED_VERDICTS)),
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
        let summary = self.verdict(&envelope, target.wire).await?;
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

    async fn verdict(self: &Arc<Self>, envelope: &Arc<Envelope>, wire: Wire) -> Verdict {
        let key = (envelope.sha256().to_owned(), wire);
        if let Some(verdict) = self.verdicts.known.lock().get(&key) {
            return verdict.clone();
        }
        let (this, envelope) = (self.clone(), envelope.clone());
        let flight = self.verdicts.running.join(key.clone(), async move {
            // New bytes are nearly always valid, so they are compressed while the rules run.
            let (intake, early) = (this.clone(), envelope.clone());
            this.runtime.spawn(async move { intake.compress(&early).await.is_ok() });

            let _stage = this.metrics.stage("check");
            let check = move || pubgate_catalog::check(envelope.bytes(), wire);
            let verdict = this.runtime.compute(check).await?.map(Arc::new).map_err(Error::from);
            this.verdicts.known.lock().put(key, verdict.clone());
            verdict
        });
        flight.result().await
    }
}
