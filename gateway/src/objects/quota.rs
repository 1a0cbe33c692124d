//! Limits the bytes that a namespace's objects and history copies take.
//!
//! A replica counts them by listing, at most once a minute, and adds its own uploads in between. A
//! namespace can therefore exceed its quota by as much as the other replicas accept in one minute.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;

use super::Objects;
use crate::config;
use crate::error::Error;
use crate::format::StoredObject;
use crate::runtime::{Runtime, SingleFlight, is_within};

const RECOUNT_INTERVAL: Duration = Duration::from_secs(60);
const COUNTED_NAMESPACES: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// Whether a new object has to fit its namespace's quota.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Quota {
    Enforced,
    /// For renewals and renderings, because refusing those would break readers.
    Exempt,
}

pub(super) struct Quotas {
    settings: Vec<config::Quota>,
    /// For each namespace: when it was last listed, and the bytes counted then plus this replica's
    /// uploads since.
    used: Mutex<LruCache<String, (DateTime<Utc>, u64)>>,
    counts: SingleFlight<String, ()>,
}

impl Quotas {
    pub(super) fn new(settings: &[config::Quota], runtime: &Runtime) -> Self {
        let used = Mutex::new(LruCache::new(COUNTED_NAMESPACES));
        Self { settings: settings.to_vec(), used, counts: SingleFlight::new(runtime) }
    }

    pub(super) fn forget(&self, namespace: &str) {
        self.used.lock().pop(namespace);
    }
}

impl Objects {
    /// Counts `object` against its namespace's quota, or fails if it is new and does not fit.
    pub(super) async fn charge(
        self: &Arc<Self>,
        namespace: &str,
        object: &StoredObject,
    ) -> Result<(), Error> {
        let Some(quota) =
            self.quotas.settings.iter().find(|quota| quota.namespace.matches(namespace))
        else {
            return Ok(());
        };
        if self.is_present(object).await? {
            return Ok(());
        }
        let (limit, now) = (quota.stored_bytes, self.runtime.now());
        let counted_at = self.quotas.used.lock().get(namespace).map(|(at, _)| *at);
        if counted_at.is_none_or(|at| !is_within(RECOUNT_INTERVAL, at, now)) {
            let (this, namespace) = (self.clone(), namespace.to_owned());
            let count = self.quotas.counts.join(namespace.clone(), async move {
                let bytes = this.all_of(&namespace).await?.iter().map(|object| object.size).sum();
                this.quotas.used.lock().put(namespace, (now, bytes));
                Ok(())
            });
            count.result().await?;
        }
        let mut all = self.quotas.used.lock();
        let (_, used) =
            all.get_mut(namespace).ok_or_else(|| Error::busy("quotas are being counted"))?;
        if *used + object.size > limit {
            return Err(Error::OverQuota { used: *used, more: object.size, limit });
        }
        *used += object.size;
        Ok(())
    }
}
