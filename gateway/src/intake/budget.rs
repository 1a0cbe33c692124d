//! The budget of envelope bytes in memory.
//!
//! The total is never exceeded. One subject gets at most half of it, or room for one envelope if
//! that is more. All subjects together leave room for recovery, so uploads cannot block readers. A
//! reservation is returned when it is dropped.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::config::Limits;
use crate::error::Error;
use crate::telemetry::Metrics;

/// A reservation that has waited this long without any memory being freed gives its caller 429.
const PATIENCE: Duration = Duration::from_secs(2);
/// The longest wait while memory is being freed. It is well within the clients' timeout.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Whom a reservation is counted against.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BudgetOwner {
    Subject(Arc<str>),
    /// Recovery and warming, which serve every caller.
    Gateway,
}

pub(super) struct Budget {
    total: u64,
    per_owner: u64,
    /// What all subjects together may hold.
    for_subjects: u64,
    usage: Mutex<Usage>,
    freed: Notify,
    metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Usage {
    held: u64,
    held_by: HashMap<BudgetOwner, u64>,
}

/// Some bytes of the budget.
pub(crate) struct Reservation {
    budget: Arc<Budget>,
    owner: BudgetOwner,
    bytes: u64,
}

impl Budget {
    pub(super) fn new(limits: &Limits, metrics: Arc<Metrics>) -> Arc<Self> {
        let total = limits.in_flight_bytes;
        let per_owner = (total / 2).max(limits.raw_bytes).min(total);
        let for_subjects = total - limits.raw_bytes.min((total - per_owner) / 2);
        Arc::new(Self {
            total,
            per_owner,
            for_subjects,
            usage: Mutex::default(),
            freed: Notify::new(),
            metrics,
        })
    }

    /// Reserves `bytes`, waiting for room.
    pub(super) async fn reserve(
        self: &Arc<Self>,
        owner: BudgetOwner,
        bytes: u64,
    ) -> Result<Reservation, Error> {
        let mut reservation = Reservation { budget: self.clone(), owner, bytes: 0 };
        reservation.wait_for(bytes).await?;
        Ok(reservation)
    }
}

impl Reservation {
    /// Grows to `bytes`, waiting for room. One that already holds memory waits only briefly, because
    /// two reservations that both grow may be waiting for each other.
    pub(super) async fn wait_for(&mut self, bytes: u64) -> Result<(), Error> {
        let longest = if self.bytes == 0 { LONGEST_WAIT } else { PATIENCE };
        let (budget, deadline) = (self.budget.clone(), Instant::now() + longest);
        loop {
            let freed = budget.freed.notified();
            let Err(busy) = self.grow_to(bytes) else { return Ok(()) };
            timeout_at(deadline.min(Instant::now() + PATIENCE), freed).await.map_err(|_| busy)?;
        }
    }

    /// Grows to `bytes` if there is room now.
    pub(super) fn grow_to(&mut self, bytes: u64) -> Result<(), Error> {
        // The cap lets an envelope that was published under higher limits be recovered.
        let more = bytes.min(self.budget.per_owner).saturating_sub(self.bytes);
        if more == 0 {
            return Ok(());
        }
        let mut usage = self.budget.usage.lock();
        let own = usage.held_by.get(&self.owner).copied().unwrap_or(0);
        let of_subjects = usage.held - usage.held_by.get(&BudgetOwner::Gateway).unwrap_or(&0);
        let exceeds_subjects =
            self.owner != BudgetOwner::Gateway && of_subjects + more > self.budget.for_subjects;
        if exceeds_subjects || usage.held + more > self.budget.total {
            return Err(Error::busy("the gateway holds as many bytes in flight as it may"));
        }
        if own + more > self.budget.per_owner {
            return Err(Error::busy("this subject holds its whole share of the bytes in flight"));
        }
        usage.held += more;
        usage.held_by.insert(self.owner.clone(), own + more);
        self.bytes += more;
        self.budget.metrics.bytes_in_flight(usage.held);
        Ok(())
    }

    /// Gives back all but `bytes`.
    pub(crate) fn shrink_to(&mut self, bytes: u64) {
        let surplus = self.bytes.saturating_sub(bytes);
        if surplus == 0 {
            return;
        }
        self.bytes = bytes;
        let mut usage = self.budget.usage.lock();
        usage.held -= surplus;
        let own = usage.held_by.remove(&self.owner).unwrap_or(surplus) - surplus;
        if own > 0 {
            usage.held_by.insert(self.owner.clone(), own);
        }
        self.budget.metrics.bytes_in_flight(usage.held);
        drop(usage);
        self.budget.freed.notify_waiters();
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
