//! Build leases: of the workers that find a key unpublished, on any replica, one builds.
//!
//! Leases only save work; safety rests on the commit. A lease is granted against one state of the
//! key's record and ends with it, so a publication needs no second write to release it. One task
//! for each key polls the store for all of this replica's waiters.

use std::sync::Arc;
use std::time::Duration;

use crate::format::LeaseRecord;
use parking_lot::Mutex;
use pubgate_openapi::{Lease, make};
use pubgate_storage::{Commit, Key, Record};
use tokio::time::Instant;

use super::{AUDIT, CachedDescriptor, Error, Freshness, Manager, Target, paths};
use crate::publications::State;
use crate::store::ATTEMPTS;

const TERM: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// What a worker should do.
#[derive(Clone)]
pub(crate) enum Turn {
    Published(Arc<CachedDescriptor>),
    Build(Lease),
    Wait,
}

/// The result of one shared poll. A lease in it goes to the first waiter who takes it.
pub(super) type Poll = Arc<Unclaimed>;

pub(super) struct Unclaimed {
    turn: Mutex<Turn>,
    manager: Arc<Manager>,
    target: Target,
}

impl Unclaimed {
    fn take(&self) -> Turn {
        let mut turn = self.turn.lock();
        match *turn {
            Turn::Build(_) => std::mem::replace(&mut turn, Turn::Wait),
            _ => turn.clone(),
        }
    }
}

/// Gives back a lease whose waiters had all left.
impl Drop for Unclaimed {
    fn drop(&mut self) {
        if let Turn::Build(Lease { lease, .. }) = self.take() {
            let (manager, target) = (self.manager.clone(), self.target.clone());
            let release = async move { manager.release_lease(&target, &lease).await };
            self.manager.parts.runtime.spawn(release);
        }
    }
}

impl Manager {
    /// Waits up to `wait` until `target` is published or it is this caller's turn to build it.
    pub(crate) async fn await_turn(
        self: &Arc<Self>,
        target: &Target,
        wait: Duration,
    ) -> Result<Turn, Error> {
        let deadline = Instant::now() + wait;
        let mut pause = Duration::ZERO;
        loop {
            if let Some(served) = self.parts.publications.cached(target, Freshness::Cached) {
                return Ok(Turn::Published(served));
            }
            let (manager, owned) = (self.clone(), target.clone());
            let poll = self.lease_polls.join(target.key.clone(), async move {
                tokio::time::sleep(pause).await;
                let turn = Mutex::new(manager.try_lease(&owned, None).await?);
                Ok(Arc::new(Unclaimed { turn, manager, target: owned }))
            });
            match poll.result().await?.take() {
                // A poll that began earlier may have seen what has been invalidated since.
                Turn::Published(_) if !poll.leads => {
                    match self.parts.publications.lookup(target, Freshness::Cached).await {
                        Err(Error::NotPublished) => {}
                        found => return found.map(Turn::Published),
                    }
                }
                Turn::Wait if Instant::now() < deadline && !self.parts.runtime.is_stopping() => {
                    pause = POLL_INTERVAL;
                }
                Turn::Wait => {
                    self.parts.metrics.lease("waited_out");
                    return Ok(Turn::Wait);
                }
                turn => return Ok(turn),
            }
        }
    }

    /// Extends lease `id`. If it has passed to another, the caller is told to wait.
    pub(crate) async fn renew_lease(
        self: &Arc<Self>,
        target: &Target,
        id: &str,
    ) -> Result<Turn, Error> {
        self.try_lease(target, Some(id)).await
    }

    async fn try_lease(
        self: &Arc<Self>,
        target: &Target,
        ours: Option<&str>,
    ) -> Result<Turn, Error> {
        let basis = match self.parts.publications.load(target, Freshness::Cached).await? {
            State::Live(served) => return Ok(Turn::Published(served)),
            State::Vacant(record) => record.map(|record| record.write_id.clone()),
        };
        let name = lease_name(target);
        let record: Option<Record<LeaseRecord>> = self.parts.repository.read(&name).await?;
        let state = record.as_ref().map(|record| &record.body);
        let renewed = ours.filter(|id| state.is_some_and(|state| state.is_held_as(id)));
        let now = self.now();
        if renewed.is_none() && state.is_some_and(|s| s.blocks_others(now, basis.as_deref())) {
            return Ok(Turn::Wait);
        }
        let lease = renewed.map_or_else(|| self.parts.runtime.fresh_id(), str::to_owned);
        let expires_at = now + TERM;
        let held = LeaseRecord::Held { lease: lease.clone(), expires_at, basis };
        if !matches!(
            self.parts.repository.commit(&name, record.as_ref(), held).await?,
            Commit::Won(_)
        ) {
            return Ok(Turn::Wait);
        }
        self.note_lease(target, if renewed.is_some() { "renewed" } else { "granted" });
        Ok(Turn::Build(make!(Lease { lease, expires_at })))
    }

    /// Gives up lease `id`. A lease that has passed to another stays theirs.
    pub(crate) async fn release_lease(&self, target: &Target, id: &str) -> Result<(), Error> {
        let name = lease_name(target);
        let mut record: Option<Record<LeaseRecord>> = self.parts.repository.read(&name).await?;
        for _ in 0..ATTEMPTS {
            let Some(held) = record.filter(|record| record.body.is_held_as(id)) else {
                return Ok(());
            };
            let released = LeaseRecord::Released { released_at: self.now() };
            match self.parts.repository.commit(&name, Some(&held), released).await? {
                Commit::Lost(current) => record = current,
                _ => {
                    self.note_lease(target, "released");
                    return Ok(());
                }
            }
        }
        Err(Error::contended())
    }

    fn note_lease(&self, target: &Target, event: &'static str) {
        self.parts.metrics.lease(event);
        let Target { identity, key, .. } = target;
        tracing::info!(target: AUDIT, action = "lease", %identity, key, "lease {event}");
    }
}

fn lease_name(target: &Target) -> Key {
    paths::lease(target.namespace(), &target.key)
}
