//! The budget of envelope bytes in memory.
//!
//! The total is never exceeded. One subject gets at most half of it, or room for one envelope if
//! that is more. All subjects together leave room for recovery, so uploads cannot block readers.
//! Dropping a reservation releases its bytes.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::config::Limits;
use crate::error::Error;
use crate::telemetry::Metrics;

/// A reservation fails with 429 if it waits this long and no memory is freed.
const STALL_TIMEOUT: Duration = Duration::from_secs(2);
/// The longest that a reservation waits, even if memory keeps being freed. It is well within the
/// clients' timeout.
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
    /// The most bytes that all subjects together may reserve.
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

/// Bytes reserved from the budget. They are released when this is dropped.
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
    /// Grows the reservation to `bytes`, waiting for room. A reservation that already has memory
    /// waits only briefly, because two growing reservations may be waiting for each other.
    pub(super) async fn wait_for(&mut self, bytes: u64) -> Result<(), Error> {
        let longest = if self.bytes == 0 { LONGEST_WAIT } else { STALL_TIMEOUT };
        let (budget, deadline) = (self.budget.clone(), Instant::now() + longest);
        loop {
            let freed = budget.freed.notified();
            let Err(busy) = self.grow_to(bytes) else { return Ok(()) };
            timeout_at(deadline.min(Instant::now() + STALL_TIMEOUT), freed)
                .await
                .map_err(|_| busy)?;
        }
    }

    /// Grows the reservation to `bytes`, or fails with `Error::Busy` if there is no room now.
    pub(super) fn grow_to(&mut self, bytes: u64) -> Result<(), Error> {
        // The amount is capped at `per_owner`, so that an envelope that was published under higher
        // limits can still be recovered.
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

    /// Shrinks the reservation to `bytes`, and releases the rest.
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
