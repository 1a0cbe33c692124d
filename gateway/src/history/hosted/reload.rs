//! Reads a scope into the cache. A read shows a hosted catalog, or the lack of one, only if the
//! scope really had it, although the records of its wires are not read atomically.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use chrono::{DateTime, Utc};
use tokio::time::timeout_at;

use super::{KnownScope, Slot};
use crate::error::Error;
use crate::format::{ScopeHistories, ScopeId};
use crate::history::Histories;
use crate::runtime::Flight;
use crate::store::{ATTEMPTS, SHORT_READ};

type Reloaded = Result<Option<Arc<ScopeHistories>>, Error>;

impl Histories {
    /// Returns a state from a read that began after this call did, or the last known one if the
    /// store is slow or down.
    pub(super) async fn scope_from_store(
        self: &Arc<Self>,
        id: &ScopeId,
    ) -> Result<KnownScope, Error> {
        let last_known = || {
            let histories = self.hosted.slots.lock().peek(id)?.histories.clone();
            Some(KnownScope { histories, is_store_up: false })
        };
        for attempt in 0..ATTEMPTS {
            let flight = self.reload_scope(id);
            let read = match self.wait_briefly(id, &flight).await {
                Some(read) => read,
                None => match last_known() {
                    Some(known) => return Ok(known),
                    None => flight.result().await,
                },
            };
            match read {
                // A shared read that began before this call may have missed an apply.
                Ok(Some(histories)) if flight.leads || attempt > 0 => {
                    return Ok(KnownScope { histories, is_store_up: true });
                }
                Ok(_) => {}
                Err(error) if error.is_transient() => return last_known().ok_or(error),
                Err(error) => return Err(error),
            }
        }
        last_known().ok_or_else(Error::contended)
    }

    /// Waits for a read, for at most [`SHORT_READ`] for each pass that it makes.
    async fn wait_briefly(
        &self,
        id: &ScopeId,
        flight: &Flight<Option<Arc<ScopeHistories>>>,
    ) -> Option<Reloaded> {
        for passes in 1.. {
            if let Ok(read) = timeout_at(flight.began + SHORT_READ * passes, flight.result()).await
            {
                return Some(read);
            }
            if self.hosted.slots.lock().peek(id)?.passes <= passes {
                break;
            }
        }
        None
    }

    pub(super) fn reload_scope(
        self: &Arc<Self>,
        id: &ScopeId,
    ) -> Flight<Option<Arc<ScopeHistories>>> {
        let writes = self.hosted.writes.load(Ordering::Relaxed);
        let written = self.hosted.slots.lock().peek(id).map_or(writes, |slot| slot.written);
        let (this, owned) = (self.clone(), id.clone());
        self.hosted.reads.join((id.clone(), written), async move {
            let (began, writes) = (this.runtime.now(), this.hosted.writes.load(Ordering::Relaxed));
            let read = this.read_consistent(&owned).await;
            this.remember_scope(owned, read, began, writes)
        })
    }

    /// Reads a scope's records until they cannot be torn, or equal those that were seen before.
    async fn read_consistent(&self, id: &ScopeId) -> Result<Arc<ScopeHistories>, Error> {
        let mut earlier = self.hosted.slots.lock().peek(id).map(|slot| slot.histories.clone());
        for passes in (1..).take(ATTEMPTS) {
            if let Some(slot) = self.hosted.slots.lock().peek_mut(id) {
                (slot.reading_since, slot.passes) = (Some(self.runtime.now()), passes);
            }
            let read = Arc::new(self.read_scope(id).await?);
            if !read.may_be_torn() || earlier.is_some_and(|it| it.has_same_records(&read)) {
                return Ok(read);
            }
            earlier = Some(read);
        }
        Err(Error::contended())
    }

    /// Caches the result of a read, and returns the state to serve, or `None` if a local write has
    /// outdated it. `began` is when the read started, and `writes` is the count of local writes at
    /// that time.
    fn remember_scope(
        &self,
        id: ScopeId,
        read: Result<Arc<ScopeHistories>, Error>,
        began: DateTime<Utc>,
        writes: u64,
    ) -> Reloaded {
        let now = self.runtime.now();
        // Timestamp a slow read shortly before its end. Otherwise its result would already be too
        // old to serve.
        let read_at = Some(began.max(now - SHORT_READ));
        let mut slots = self.hosted.slots.lock();
        match (slots.peek_mut(&id), &read) {
            // A read from before a local write must not replace what a later read has shown.
            (Some(slot), _) if slot.written > writes => return read.map(|_| None),
            (_, Ok(histories)) if histories.version() == 0 => drop(slots.pop(&id)),
            (_, Err(error)) if !error.is_transient() => drop(slots.pop(&id)),
            (Some(slot), read) => {
                (slot.read_at, slot.reading_since, slot.last_read_failed) =
                    (read_at, None, read.is_err());
                slot.histories = read.as_ref().unwrap_or(&slot.histories).clone();
            }
            (None, Ok(histories)) if self.hosted.writes.load(Ordering::Relaxed) == writes => {
                let histories = histories.clone();
                slots.put(
                    id,
                    Slot {
                        histories,
                        used_at: now,
                        read_at,
                        reading_since: None,
                        passes: 0,
                        last_read_failed: false,
                        was_confirmed: false,
                        written: writes,
                    },
                );
            }
            (None, _) => {}
        }
        read.map(Some)
    }
}
