//! Waits for a publication or a lease. One task for each key polls the store for all of this
//! replica's waiters.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pubgate_openapi::Lease;
use tokio::time::Instant;

use super::{LeaseOutcome, Leases};
use crate::error::Error;
use crate::format::Target;
use crate::publications::Freshness;

const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The result of one shared poll. If the poll was granted the lease, only the first waiter receives
/// it.
pub(super) struct PollResult {
    outcome: Mutex<LeaseOutcome>,
    leases: Arc<Leases>,
    target: Target,
}

impl PollResult {
    fn take(&self) -> LeaseOutcome {
        let mut outcome = self.outcome.lock();
        match *outcome {
            LeaseOutcome::Build(_) => std::mem::replace(&mut outcome, LeaseOutcome::Wait),
            _ => outcome.clone(),
        }
    }
}

/// Releases a lease that was granted after every waiter had left.
impl Drop for PollResult {
    fn drop(&mut self) {
        if let LeaseOutcome::Build(Lease { lease, .. }) = self.take() {
            let (leases, target) = (self.leases.clone(), self.target.clone());
            self.leases.runtime.spawn(async move { leases.release(&target, &lease).await });
        }
    }
}

impl Leases {
    /// Waits up to `wait` until `target` is published or this caller is granted the lease.
    pub(crate) async fn acquire(
        self: &Arc<Self>,
        target: &Target,
        wait: Duration,
    ) -> Result<LeaseOutcome, Error> {
        let deadline = Instant::now() + wait;
        let mut pause = Duration::ZERO;
        loop {
            if let Some(served) = self.publications.cached(target, Freshness::Cached) {
                return Ok(LeaseOutcome::Published(served));
            }
            let (leases, owned) = (self.clone(), target.clone());
            let poll = self.polls.join(target.key.clone(), async move {
                tokio::time::sleep(pause).await;
                let outcome = Mutex::new(leases.try_acquire(&owned, None).await?);
                Ok(Arc::new(PollResult { outcome, leases, target: owned }))
            });
            match poll.result().await?.take() {
                // A poll that began before this call may have seen a generation that was then retired.
                LeaseOutcome::Published(_) if !poll.leads => {
                    match self.publications.lookup(target, Freshness::Cached).await {
                        Err(Error::NotPublished) => {}
                        found => return found.map(LeaseOutcome::Published),
                    }
                }
                LeaseOutcome::Wait if Instant::now() < deadline && !self.runtime.is_stopping() => {
                    pause = POLL_INTERVAL
                }
                LeaseOutcome::Wait => {
                    self.metrics.lease("waited_out");
                    return Ok(LeaseOutcome::Wait);
                }
                outcome => return Ok(outcome),
            }
        }
    }
}
