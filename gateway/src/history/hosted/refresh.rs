//! Refreshes cached scopes in the background, so that hosted calls do not wait for the store. When
//! many scopes are in use, one survey checks them together. A scope that no survey confirms is
//! reread before `cache.revalidate` has passed.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use pubgate_catalog::Wire;
use tokio::time::{Instant, sleep, sleep_until};

use super::Slot;
use crate::history::Histories;
use crate::store::{Queue, refresh_tick};

impl Histories {
    pub(in crate::history) async fn keep_scopes_fresh(self: Arc<Self>) {
        futures::join!(self.keep_rereading(), self.keep_surveying());
    }

    async fn keep_rereading(self: &Arc<Self>) {
        let rereads = Queue::new(&self.runtime);
        loop {
            sleep(refresh_tick(self.revalidate)).await;
            let now = self.runtime.now();
            let due: Vec<_> = (self.hosted.slots.lock().iter())
                .take_while(|(_, slot)| slot.used_at + self.revalidate > now)
                .filter(|(_, slot)| self.is_due(slot, now))
                .map(|(id, _)| id.clone())
                .collect();
            for id in due {
                let this = self.clone();
                rereads.push(id.clone(), async move {
                    let now = this.runtime.now();
                    if this.hosted.slots.lock().peek(&id).is_some_and(|slot| this.is_due(slot, now))
                    {
                        this.reload_scope(&id).result().await.ok();
                    }
                });
            }
        }
    }

    fn is_due(&self, slot: &Slot, now: DateTime<Utc>) -> bool {
        !slot.was_read_within(self.watcher.reread_after(slot.was_confirmed), now)
    }

    async fn keep_surveying(&self) {
        let mut began = Instant::now();
        loop {
            sleep_until(began + self.watcher.period()).await;
            began = Instant::now();
            let since = self.runtime.now() - self.watcher.watched_for();
            let watched: Vec<_> = (self.hosted.slots.lock().iter())
                .take_while(|(_, slot)| slot.used_at > since)
                .map(|(id, slot)| (id.clone(), slot.histories.clone()))
                .collect();
            let names: Vec<_> = (watched.iter())
                .map(|(id, _)| {
                    Vec::from_iter(Wire::all().map(|wire| id.history(wire).record_name()))
                })
                .collect();
            let survey = self.watcher.survey(names.concat()).await;
            for ((id, histories), names) in watched.iter().zip(names) {
                let is_confirmed = Wire::all().zip(&names).all(|(wire, name)| {
                    survey.confirms(name, histories.record(wire).map(|record| record.version()))
                });
                let mut slots = self.hosted.slots.lock();
                let Some(slot) = slots.peek_mut(id) else { continue };
                // The outcome of a local write may be unknown, so after one the slot needs a real
                // read and a survey is not enough.
                slot.was_confirmed = is_confirmed && slot.read_at.is_some();
                if slot.was_confirmed && Arc::ptr_eq(&slot.histories, histories) {
                    slot.read_at = slot.read_at.max(Some(survey.as_of));
                    slot.last_read_failed = !survey.is_store_up;
                }
            }
        }
    }
}
