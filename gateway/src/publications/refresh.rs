//! Refreshes cached descriptors in the background, so that warm requests do not wait for the store.
//!
//! When many descriptors are in use, surveys check their records and objects together. A descriptor
//! that no survey confirms is reread before `cache.revalidate` has passed. URLs are renewed halfway
//! through their usable lifetime.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use futures::{StreamExt, stream};
use tokio::time::{Instant, sleep, sleep_until};

use super::cache::Slot;
use super::lookup::PROBE_INTERVAL;
use super::{CachedDescriptor, Freshness, Publications};
use crate::error::Error;
use crate::objects::Found;
use crate::runtime::is_within;
use crate::store::{CONCURRENT_CALLS, Queue, refresh_tick};

impl Publications {
    pub(super) async fn keep_fresh(self: Arc<Self>) {
        let (rereads, renewals) = (Queue::new(&self.runtime), Queue::new(&self.runtime));
        futures::join!(
            self.keep_rereading(&rereads, &renewals),
            self.keep_surveying(&renewals),
            self.keep_probing(&rereads)
        );
    }

    async fn keep_rereading(self: &Arc<Self>, rereads: &Queue<String>, renewals: &Queue<String>) {
        loop {
            sleep(refresh_tick(self.revalidate)).await;
            let now = self.runtime.now();
            for served in self.cache.in_use(now - self.revalidate, |slot| self.is_due(slot, now)) {
                self.renew_url_if_due(&served, renewals);
                let this = self.clone();
                rereads.push(served.target.key.clone(), async move {
                    let slot = this.cache.peek(&served.target.key);
                    if slot.is_some_and(|slot| this.is_due(&slot, this.runtime.now())) {
                        this.reload(&served.target, Freshness::Cached).result().await.ok();
                    }
                });
            }
        }
    }

    fn is_due(&self, slot: &Slot, now: DateTime<Utc>) -> bool {
        !is_within(self.watcher.reread_after(slot.was_confirmed), slot.read_at, now)
    }

    async fn keep_surveying(self: &Arc<Self>, renewals: &Queue<String>) {
        let mut began = Instant::now();
        loop {
            sleep_until(began + self.watcher.period()).await;
            began = Instant::now();
            let watched =
                self.cache.in_use(self.runtime.now() - self.watcher.watched_for(), |_| true);
            let names = watched.iter().map(|served| served.record_name.clone());
            let survey = self.watcher.survey(names.collect()).await;
            for served in watched {
                let is_confirmed =
                    survey.confirms(&served.record_name, Some(served.record.version()));
                let now = self.runtime.now();
                self.cache.update(&served.target.key, &served.generation.manifest_id, |slot| {
                    slot.was_confirmed = is_confirmed;
                    if is_confirmed {
                        slot.note_read(survey.as_of, now);
                    }
                });
                if is_confirmed && survey.is_store_up {
                    self.renew_url_if_due(&served, renewals);
                }
                tokio::task::consume_budget().await;
            }
        }
    }

    /// Periodically checks that the objects of surveyed descriptors still exist. For other
    /// descriptors, the reread makes this check.
    async fn keep_probing(self: &Arc<Self>, rereads: &Queue<String>) {
        let mut probed_at = self.runtime.now();
        loop {
            sleep(self.watcher.period()).await;
            let now = self.runtime.now();
            if is_within(PROBE_INTERVAL, probed_at, now) {
                continue;
            }
            probed_at = now;
            let mut by_object = BTreeMap::<_, Vec<_>>::new();
            for served in
                self.cache.in_use(now - self.watcher.watched_for(), |slot| slot.was_confirmed)
            {
                by_object.entry(served.generation.object.name.clone()).or_default().push(served);
            }
            let survey = &self.watcher.survey(by_object.keys().cloned().collect()).await;
            if !survey.is_store_up {
                continue;
            }
            let probe = |sharing: Vec<Arc<CachedDescriptor>>| async move {
                let object = &sharing[0].generation.object;
                let is_listed = survey.size_of(&object.name) == Some(object.size);
                let is_present =
                    if is_listed { Ok(true) } else { self.objects.is_present(object).await };
                let Ok(is_present) = is_present else { return };
                for served in sharing {
                    let (this, key) = (self.clone(), served.target.key.clone());
                    match is_present {
                        true => self.cache.update(&key, &served.generation.manifest_id, |slot| {
                            slot.probed_at = now
                        }),
                        false => rereads.push(key, async move {
                            this.reload(&served.target, Freshness::Rechecked).result().await.ok();
                        }),
                    }
                }
            };
            stream::iter(by_object.into_values())
                .for_each_concurrent(CONCURRENT_CALLS, probe)
                .await;
        }
    }

    fn renew_url_if_due(
        self: &Arc<Self>,
        served: &Arc<CachedDescriptor>,
        renewals: &Queue<String>,
    ) {
        let expires_at = served.descriptor.expires_at;
        let usable_life = expires_at - self.url_margin - served.issued_at;
        if expires_at < served.generation.retain_until
            && self.runtime.now() >= served.issued_at + usable_life / 2
        {
            let (this, old) = (self.clone(), served.clone());
            renewals.push(served.target.key.clone(), async move {
                let renewal =
                    this.renewals.join(old.target.key.clone(), this.clone().renew_url(old));
                renewal.result().await.ok();
            });
        }
    }

    /// Signs a new URL for a cached descriptor, changing only `url` and `expires_at`. On any
    /// failure the old URL is kept.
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
