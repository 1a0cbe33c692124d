//! Receives, checks and compresses envelopes, within the size limits and the memory budget.

mod budget;
mod check;
mod decoder;
mod envelope;
mod mapping;
mod receive;

use std::sync::Arc;

use bytes::Bytes;
use pubgate_client::fetch::Encoding;

use self::budget::Budget;
pub(crate) use self::budget::{BudgetOwner, Reservation};
use self::check::CheckCache;
pub(crate) use self::check::CheckedEnvelope;
pub(crate) use self::envelope::{Envelope, sha256_hex};
pub(crate) use self::receive::Upload;
use crate::config::{Config, Limits};
use crate::error::Error;
use crate::runtime::Runtime;
use crate::telemetry::Metrics;

/// Owns the memory budget, and the results of recent checks.
pub(crate) struct Intake {
    limits: Limits,
    runtime: Arc<Runtime>,
    metrics: Arc<Metrics>,
    budget: Arc<Budget>,
    checks: CheckCache,
}

impl Intake {
    pub(crate) fn new(
        config: &Config,
        runtime: &Arc<Runtime>,
        metrics: &Arc<Metrics>,
    ) -> Arc<Self> {
        Arc::new(Self {
            limits: config.limits.clone(),
            runtime: runtime.clone(),
            metrics: metrics.clone(),
            budget: Budget::new(&config.limits, metrics.clone()),
            checks: CheckCache::new(runtime),
        })
    }

    /// Reserves `bytes` of the budget, waiting for room.
    pub(crate) async fn reserve(
        &self,
        owner: BudgetOwner,
        bytes: u64,
    ) -> Result<Reservation, Error> {
        self.budget.reserve(owner, bytes).await
    }

    /// Wraps bytes that are already in memory, such as a file or a worker's reply, in an envelope.
    /// This checks their size, reserves memory for them and hashes them.
    pub(crate) async fn adopt(&self, bytes: Bytes) -> Result<Arc<Envelope>, Error> {
        self.require_size(Encoding::Identity, bytes.len() as u64)?;
        let reservation = self.reserve(BudgetOwner::Gateway, bytes.len() as u64).await?;
        self.runtime
            .compute(move || Envelope::new(bytes.clone(), sha256_hex(&bytes), reservation))
            .await
    }

    /// Fails if an envelope of `bytes` in this encoding is over its limit.
    pub(crate) fn require_size(&self, encoding: Encoding, bytes: u64) -> Result<(), Error> {
        let limit = self.limits.stored_bytes;
        match encoding {
            Encoding::Identity if bytes > self.limits.raw_bytes => Err(self.raw_too_large()),
            Encoding::Identity => Ok(()),
            _ if bytes > limit => Err(Error::TooLarge {
                what: "compressed envelope",
                setting: "limits.stored_bytes",
                limit,
            }),
            _ => Ok(()),
        }
    }

    fn raw_too_large(&self) -> Error {
        let limit = self.limits.raw_bytes;
        Error::TooLarge { what: "uncompressed envelope", setting: "limits.raw_bytes", limit }
    }
}
