//! Uploads objects, reads them back, and signs their URLs.
//!
//! This replica trusts an object only after downloading all of it through its URL. It does so once,
//! however many keys refer to the object. A URL that fails proves nothing about its object: only a
//! direct answer from the store can show an object to be missing or damaged.

mod download;
mod inspect;
mod namespace;
mod quota;
mod serve;
mod signer;
mod transport;
mod upload;
mod urls;
mod verified;

use std::sync::Arc;
use std::time::Duration;

use chrono::NaiveDate;
use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, Key, Location, Repository};

pub(crate) use self::inspect::ObjectDamage;
pub(crate) use self::quota::Quota;
use self::quota::Quotas;
pub(crate) use self::serve::SignedName;
pub(crate) use self::signer::UrlSigner;
pub use self::transport::Transport;
pub(crate) use self::upload::VerifiedObject;
use self::verified::{EnvelopeId, ObservedContents, VerifiedCache};
use crate::config::Config;
use crate::error::Error;
use crate::format::paths;
use crate::intake::Intake;
use crate::runtime::{Runtime, SingleFlight};
use crate::store::Sweep;
use crate::telemetry::Metrics;

/// The result of using an object that a record refers to.
#[derive(Clone)]
pub(crate) enum Found<T> {
    Intact(T),
    /// The store itself shows the object to be missing or damaged.
    Damaged,
}

impl<T> Found<T> {
    pub(crate) fn map<U>(self, change: impl FnOnce(T) -> U) -> Found<U> {
        match self {
            Self::Intact(value) => Found::Intact(change(value)),
            Self::Damaged => Found::Damaged,
        }
    }
}

/// Owns `objects/`, the URL signer, and the list of objects that this replica has verified.
pub(crate) struct Objects {
    url_lifetime: Duration,
    /// Whether URLs point at the gateway even if the store can sign.
    serves_objects: bool,
    store_signs: bool,
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    repository: Repository,
    intake: Arc<Intake>,
    signer: UrlSigner,
    transport: Arc<dyn Transport>,
    verified: VerifiedCache,
    quotas: Quotas,
    uploads: SingleFlight<(EnvelopeId, NaiveDate, Quota), VerifiedObject>,
    recoveries: SingleFlight<Key, Found<(ObservedContents, Location)>>,
}

impl Objects {
    pub(crate) fn new(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
        repository: &Repository,
        intake: &Arc<Intake>,
        signer: UrlSigner,
        transport: Arc<dyn Transport>,
    ) -> Arc<Self> {
        Arc::new(Self {
            url_lifetime: config.urls.lifetime,
            serves_objects: config.store.proxy,
            store_signs: !config.store.is_served_by_gateway(),
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            repository: repository.clone(),
            intake: intake.clone(),
            signer,
            transport,
            verified: VerifiedCache::new(),
            quotas: Quotas::new(&config.quotas, runtime),
            uploads: SingleFlight::new(runtime),
            recoveries: SingleFlight::new(runtime),
        })
    }

    /// Forgets that this object was verified, so that its next use downloads and verifies it again.
    pub(crate) fn distrust(&self, name: &Key) {
        self.verified.forget_object(name);
    }

    /// Makes the next publication of this envelope upload it and read it back.
    pub(crate) fn forget_envelope(&self, namespace: &str, sha256: &str) {
        self.verified.forget_envelope(&(namespace.to_owned(), sha256.to_owned()));
    }

    /// Deletes the listed objects whose last day has passed.
    pub(crate) async fn sweep(&self, listed: Vec<Entry>, sweep: &Sweep) -> Result<GcReport, Error> {
        let has_expired = |object: &Entry| {
            paths::end_of_object(&object.key).is_some_and(|end| sweep.has_passed(end))
        };
        let deletes = listed.into_iter().filter(has_expired).map(|object| async move {
            sweep.delete(&object.key).await?;
            Ok(make!(GcReport { objects: 1, bytes: object.size }))
        });
        sweep.total(deletes.collect()).await
    }
}
