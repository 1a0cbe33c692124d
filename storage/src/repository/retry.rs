//! The deadline of a store call, and the pauses between its attempts.

use std::{fmt::Display, pin::pin, time::Duration};

use futures::future::{Either, select};
use tokio::time::{Instant, sleep, timeout_at};

use super::Repository;
use crate::{Entropy, Fault, StoreError, SystemEntropy};

/// The time for all attempts of one call. It is short enough for two calls in a row to fail within
/// ten seconds.
const CALL_TIME: Duration = Duration::from_secs(4);
/// An attempt with no answer after this long may be on a dead connection, so a second is started.
pub(super) const HEDGE_AFTER: Duration = Duration::from_secs(2);
const MAX_ATTEMPTS: u32 = 5;
/// The first pause between attempts. Each pause is three times the previous one, so that five
/// attempts outlast a one-second outage.
const FIRST_PAUSE: Duration = Duration::from_millis(30);
/// R2 and GCS accept one write a second to each key.
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);

/// The time and attempts that one call has left.
pub(super) struct Budget<'a> {
    pub(super) deadline: Instant,
    failures: u32,
    entropy: &'a dyn Entropy,
}

impl Budget<'_> {
    /// Waits before the next attempt. Returns false, without waiting, if the call should not be
    /// retried.
    pub(super) async fn pause_after(&mut self, fault: &Fault) -> bool {
        let backoff = FIRST_PAUSE * 3u32.pow(self.failures);
        self.failures += 1;
        let least = match fault {
            Fault::Permanent(_) => return false,
            Fault::Throttled(_) => THROTTLED_PAUSE,
            Fault::Transient(_) | Fault::Unclear(_) => backoff,
        };
        let pause = least + backoff * (self.entropy.next() % 256) as u32 / 512;
        if self.failures == MAX_ATTEMPTS || Instant::now() + pause >= self.deadline {
            return false;
        }
        tracing::debug!(%fault, ?pause, "trying a store call again");
        sleep(pause).await;
        true
    }

    /// Retries a call until it succeeds. The call must be safe to repeat, even concurrently.
    pub(super) async fn retry<T, F>(&mut self, call: impl Fn() -> F) -> Result<T, Fault>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        loop {
            match until(self.deadline, hedged(&call)).await {
                Ok(answer) => return Ok(answer),
                Err(fault) if self.pause_after(&fault).await => {}
                Err(fault) => return Err(fault),
            }
        }
    }
}

/// Retries a read for up to `time`. Unlike [`Budget::retry`], it does not start a second attempt
/// while a slow one is running.
pub(crate) async fn retry_unhedged<T, F>(time: Duration, call: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let mut budget =
        Budget { deadline: Instant::now() + time, failures: 0, entropy: &SystemEntropy };
    loop {
        match until(budget.deadline, call()).await {
            Err(fault) if budget.pause_after(&fault).await => {}
            outcome => return outcome,
        }
    }
}

/// Starts a second attempt if the first is slow, and returns whichever ends first. The first is
/// kept running, because the store may be slow rather than the connection dead.
pub(super) async fn hedged<F: Future>(call: &impl Fn() -> F) -> F::Output {
    let second = async {
        sleep(HEDGE_AFTER).await;
        call().await
    };
    match select(pin!(call()), pin!(second)).await {
        Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
    }
}

/// Runs `attempt`, and abandons it at `deadline`. A request that was already sent may still take
/// effect.
pub(super) async fn until<T>(
    deadline: Instant,
    attempt: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    timeout_at(deadline, attempt)
        .await
        .unwrap_or_else(|_| Err(Fault::Unclear("the store did not answer in time".into())))
}

pub(super) fn unavailable(doing: &str, what: &dyn Display, fault: &Fault) -> StoreError {
    StoreError::Unavailable(format!("{doing} {what}: {fault}"))
}

impl Repository {
    pub(super) fn budget(&self) -> Budget<'_> {
        Budget { deadline: Instant::now() + CALL_TIME, failures: 0, entropy: &*self.entropy }
    }

    pub(super) async fn retry<T, F>(
        &self,
        doing: &str,
        what: &(dyn Display + Sync),
        call: impl Fn() -> F,
    ) -> Result<T, StoreError>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        self.budget().retry(call).await.map_err(|fault| unavailable(doing, what, &fault))
    }
}
