//! Holds each subject to a steady rate, with bursts of up to one second's worth.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pubgate_storage::Clock;

use super::Principal;

const SECOND: i64 = 1_000_000_000;

pub(crate) struct RateLimiter {
    /// The nanoseconds that one request uses up; 0 when there is no limit.
    cost: i64,
    clock: Arc<dyn Clock>,
    /// For each subject, the time at which its past requests are paid off.
    paid_off: Mutex<HashMap<Arc<str>, i64>>,
}

impl RateLimiter {
    /// With `per_second` 0, everything is admitted.
    pub(crate) fn new(per_second: u32, clock: Arc<dyn Clock>) -> Self {
        let cost = SECOND.checked_div(per_second.into()).unwrap_or(0);
        Self { cost, clock, paid_off: Mutex::default() }
    }

    /// Counts one request, or says how long to wait. A refused request is not counted.
    pub(crate) fn admit(&self, principal: &Principal) -> Result<(), Duration> {
        if self.cost == 0 {
            return Ok(());
        }
        let now = self.clock.now().timestamp_nanos_opt().unwrap_or_default();
        let mut subjects = self.paid_off.lock();
        if subjects.len() == subjects.capacity() {
            subjects.retain(|_, paid_off| *paid_off > now);
            let active = subjects.len();
            subjects.reserve(active);
        }
        let paid_off = subjects.entry(principal.id.clone()).or_insert(now);
        // The upper bound keeps a clock that was set back from locking anyone out.
        *paid_off = (*paid_off).clamp(now, now + SECOND);
        let early = *paid_off + self.cost - (now + SECOND);
        if early > 0 {
            return Err(Duration::from_nanos(early.unsigned_abs()));
        }
        *paid_off += self.cost;
        Ok(())
    }
}
