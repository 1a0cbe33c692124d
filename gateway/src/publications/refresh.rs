//! Keeps warm requests off the store. Records that are in use are reread before `cache.revalidate`
//! has passed, and their URLs are renewed halfway through their usable life.

use std::sync::Arc;

use chrono::{DateTime, Utc};

use super::cache::Slot;
use super::{CachedDescriptor, Freshness, Publications};
use crate::error::Error;
use crate::objects::Found;
use crate::runtime::{SingleFlight, is_within};
use crate::store::refresh_tick;

impl Publications {
    pub(super) async fn keep_fresh(self: Arc<Self>) {
        let revalidate = self.revalidate;
        let renewals = SingleFlight::new(&self.runtime);
        loop {
            tokio::time::sleep(refresh_tick(revalidate)).await;
            let now = self.runtime.now();
            let due = |slot: &Slot| !is_within(revalidate / 2, slot.read_at, now);
            for Slot { served, .. } in self.cache.in_use(now - revalidate, due) {
                self.reload(&served.target, Freshness::Cached);
                if self.wants_new_url(&served, now) {
                    renewals.join(served.target.key.clone(), self.clone().renew_url(served));
                }
            }
        }
    }

    fn wants_new_url(&self, served: &CachedDescriptor, now: DateTime<Utc>) -> bool {
        let expires_at = served.descriptor.expires_at;
        let usable_life = expires_at - self.url_margin - served.issued_at;
        expires_at < served.generation.retain_until && now >= served.issued_at + usable_life / 2
    }

    /// Changes only `url` and `expires_at`. On any failure the old URL stays.
    async fn renew_url(self: Arc<Self>, old: Arc<CachedDescriptor>) -> Result<(), Error> {
        let CachedDescriptor { target, generation, record, .. } = &*old;
        let now = self.runtime.now();
        match self.objects.issue_url(&generation.object).await {
            Ok(Found::Intact(location)) => {
                let renewed = CachedDescriptor::new(target, generation, record, &location, now);
                self.cache.update(&target.key, &generation.manifest_id, |s| s.served = renewed);
            }
            Ok(Found::Damaged) => drop(self.load(target, Freshness::Rechecked).await?),
            Err(error) => tracing::warn!(key = target.key, %error, "could not renew a URL"),
        }
        Ok(())
    }
}
