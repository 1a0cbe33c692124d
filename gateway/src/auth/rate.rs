//! Limits each subject to a steady rate of requests, with bursts of up to one second's worth. This
//! is the generic cell rate algorithm (GCRA).

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pubgate_storage::Clock;

use super::Principal;

const SECOND: i64 = 1_000_000_000;

pub(crate) struct RateLimiter {
    /// The nanoseconds of allowance that one request consumes, or 0 if there is no limit.
    cost: i64,
    clock: Arc<dyn Clock>,
    /// For each subject, the time at which it will have its whole burst available again.
    refilled_at: Mutex<HashMap<Arc<str>, i64>>,
}

impl RateLimiter {
    /// With `per_second` 0, everything is admitted.
    pub(crate) fn new(per_second: u32, clock: Arc<dyn Clock>) -> Self {
        let cost = SECOND.checked_div(per_second.into()).unwrap_or(0);
        Self { cost, clock, refilled_at: Mutex::default() }
    }

    /// Counts one request, or returns how long the caller must wait. A refused request is not
    /// counted.
    pub(crate) fn admit(&self, principal: &Principal) -> Result<(), Duration> {
        if self.cost == 0 {
            return Ok(());
        }
        let now = self.clock.now().timestamp_nanos_opt().unwrap_or_default();
        let mut subjects = self.refilled_at.lock();
        if subjects.len() == subjects.capacity() {
            subjects.retain(|_, refilled_at| *refilled_at > now);
            let active = subjects.len();
            subjects.reserve(active);
        }
        let refilled_at = subjects.entry(principal.id.clone()).or_insert(now);
        // Without the upper bound, setting the clock back would lock subjects out.
        *refilled_at = (*refilled_at).clamp(now, now + SECOND);
        let wait = *refilled_at + self.cost - (now + SECOND);
        if wait > 0 {
            return Err(Duration::from_nanos(wait.unsigned_abs()));
        }
        *refilled_at += self.cost;
        Ok(())
    }
}
