//! The background work that keeps warm requests off the store: records in use are reread ahead of
//! `cache.revalidate`, and their URLs are renewed half way to the margin.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::cache::Slot;
use super::{Error, Freshness, Manager, Served};
use crate::runtime::is_within;

const SHORTEST_TICK: Duration = Duration::from_millis(10);
const LONGEST_TICK: Duration = Duration::from_millis(250);

impl Manager {
    pub(super) async fn keep_fresh(self: Arc<Self>) {
        let revalidate = self.settings.revalidate;
        let renewals = super::SingleFlight::new(&self.parts.runtime);
        loop {
            tokio::time::sleep((revalidate / 10).clamp(SHORTEST_TICK, LONGEST_TICK)).await;
            let now = self.now();
            let due = |slot: &Slot| !is_within(revalidate / 2, slot.read_at, now);
            for Slot { served, .. } in self.cache.in_use(now - revalidate, due) {
                self.reload(&served.target, Freshness::Cached);
                if self.wants_new_url(&served, now) {
                    renewals.join(served.target.key.clone(), self.clone().renew_url(served));
                }
            }
        }
    }

    fn wants_new_url(&self, served: &Served, now: DateTime<Utc>) -> bool {
        let expires_at = served.descriptor.expires_at;
        let usable_life = expires_at - self.settings.url_margin - served.issued_at;
        expires_at < served.generation.retain_until && now >= served.issued_at + usable_life / 2
    }

    /// Changes only `url` and `expires_at`. On any failure the old URL stays.
    async fn renew_url(self: Arc<Self>, old: Arc<Served>) -> Result<(), Error> {
        let Served { target, generation, record, .. } = &*old;
        let now = self.now();
        match self.issue_url(&generation.object).await {
            Ok(Some(location)) => {
                let renewed = Served::new(target, generation, record, &location, now);
                self.cache.update(&target.key, &generation.manifest_id, |s| s.served = renewed);
            }
            Ok(None) => drop(self.load(target, Freshness::Rechecked).await?),
            Err(error) => tracing::warn!(key = target.key, %error, "could not renew a URL"),
        }
        Ok(())
    }
}
