//! Time and randomness that repeat exactly.

use std::{sync::Arc, time::Duration};

use chrono::{DateTime, TimeDelta, Utc};
use parking_lot::Mutex;
use pubgate_storage::{Clock, Entropy};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::time::Instant;

/// A time of day that follows tokio's clock, paused or not, and can jump ahead of it.
#[derive(Debug)]
pub struct TestClock {
    started: Instant,
    /// The time of day at `started`, which skewed copies share.
    start: Arc<Mutex<DateTime<Utc>>>,
    skew: TimeDelta,
}

impl TestClock {
    /// A clock that reads noon on 7 January 2030.
    pub fn new() -> Arc<Self> {
        Self::starting_at("2030-01-07T12:00:00Z".parse().unwrap())
    }

    /// A clock that reads `start`. Beside a store that signs URLs, start at the real time.
    pub fn starting_at(start: DateTime<Utc>) -> Arc<Self> {
        let start = Arc::new(Mutex::new(start));
        Arc::new(Self { started: Instant::now(), start, skew: TimeDelta::zero() })
    }

    /// Moves this clock and its skewed copies ahead. No timer fires because of it.
    pub fn advance(&self, by: Duration) {
        *self.start.lock() += by;
    }

    /// A clock that always reads `by` more than this one.
    pub fn skewed(&self, by: TimeDelta) -> Arc<Self> {
        Arc::new(Self { started: self.started, start: self.start.clone(), skew: self.skew + by })
    }
}

impl Clock for TestClock {
    fn now(&self) -> DateTime<Utc> {
        *self.start.lock() + self.started.elapsed() + self.skew
    }
}

/// The same values for the same seed. Writers must share one of these or differ in seed.
#[derive(Debug)]
pub struct SeededEntropy(Mutex<StdRng>);

impl SeededEntropy {
    /// The sequence for this seed.
    pub fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self(Mutex::new(StdRng::seed_from_u64(seed))))
    }
}

impl Entropy for SeededEntropy {
    fn next(&self) -> u128 {
        self.0.lock().random()
    }
}
