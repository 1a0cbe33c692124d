//! The budget of envelope bytes in memory.
//!
//! The total is never exceeded, and one subject gets at most half of it (or room for one envelope,
//! if that is more). Uploads together leave room for recovery, so slow senders stall no reader.
//! A share comes back when it is dropped, however its holder ends.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::{Error, Settings};
use crate::telemetry::Metrics;

/// How long new work waits for room before it is told to come back.
const PATIENCE: Duration = Duration::from_secs(2);

/// Whose bytes they are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Payer {
    Subject(Arc<str>),
    /// Recovery and warming, which serve every caller.
    Gateway,
}

pub(super) struct Budget {
    total: u64,
    per_payer: u64,
    /// What all subjects together may hold.
    for_subjects: u64,
    ledger: Mutex<Ledger>,
    freed: Notify,
    metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Ledger {
    held: u64,
    held_by: HashMap<Payer, u64>,
}

/// Room for some bytes.
pub(super) struct Share {
    budget: Arc<Budget>,
    payer: Payer,
    bytes: u64,
}

impl Budget {
    pub(super) fn new(settings: &Settings, metrics: Arc<Metrics>) -> Arc<Self> {
        let total = settings.in_flight_bytes;
        let per_payer = (total / 2).max(settings.raw_bytes).min(total);
        let for_subjects = total - settings.raw_bytes.min((total - per_payer) / 2);
        Arc::new(Self {
            total,
            per_payer,
            for_subjects,
            ledger: Mutex::default(),
            freed: Notify::new(),
            metrics,
        })
    }

    /// Takes room for `bytes`, waiting a little for it.
    pub(super) async fn admit(self: &Arc<Self>, payer: Payer, bytes: u64) -> Result<Share, Error> {
        let mut share = Share { budget: self.clone(), payer, bytes: 0 };
        share.wait_for(bytes).await?;
        Ok(share)
    }
}

impl Share {
    /// Grows to `bytes`, waiting for room. The wait is short, because two reservations that both
    /// grow may be waiting for each other.
    pub(super) async fn wait_for(&mut self, bytes: u64) -> Result<(), Error> {
        let (budget, deadline) = (self.budget.clone(), Instant::now() + PATIENCE);
        loop {
            let freed = budget.freed.notified();
            let Err(busy) = self.grow_to(bytes) else { return Ok(()) };
            timeout_at(deadline, freed).await.map_err(|_| busy)?;
        }
    }

    /// Grows to `bytes` if there is room now.
    pub(super) fn grow_to(&mut self, bytes: u64) -> Result<(), Error> {
        // What was published under higher limits can still be recovered.
        let more = bytes.min(self.budget.per_payer).saturating_sub(self.bytes);
        if more == 0 {
            return Ok(());
        }
        let mut ledger = self.budget.ledger.lock();
        let own = ledger.held_by.get(&self.payer).copied().unwrap_or(0);
        let of_subjects = ledger.held - ledger.held_by.get(&Payer::Gateway).unwrap_or(&0);
        let crowds = self.payer != Payer::Gateway && of_subjects + more > self.budget.for_subjects;
        if crowds || ledger.held + more > self.budget.total {
            return Err(Error::busy("the gateway holds as many bytes in flight as it may"));
        }
        if own + more > self.budget.per_payer {
            return Err(Error::busy("this subject holds its whole share of the bytes in flight"));
        }
        ledger.held += more;
        ledger.held_by.insert(self.payer.clone(), own + more);
        self.bytes += more;
        self.budget.metrics.bytes_in_flight(ledger.held);
        Ok(())
    }

    /// Gives back all but `bytes`.
    pub(super) fn shrink_to(&mut self, bytes: u64) {
        let surplus = self.bytes.saturating_sub(bytes);
        if surplus == 0 {
            return;
        }
        self.bytes = bytes;
        let mut ledger = self.budget.ledger.lock();
        ledger.held -= surplus;
        let own = ledger.held_by.remove(&self.payer).unwrap_or(surplus) - surplus;
        if own > 0 {
            ledger.held_by.insert(self.payer.clone(), own);
        }
        self.budget.metrics.bytes_in_flight(ledger.held);
        drop(ledger);
        self.budget.freed.notify_waiters();
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
