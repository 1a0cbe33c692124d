//! How long a call may take, and how it paces its attempts.

use std::{fmt::Display, pin::pin, time::Duration};

use futures::future::{Either, select};
use tokio::time::{Instant, sleep, timeout_at};

use super::Repository;
use crate::{Entropy, Fault, StoreError};

/// All attempts of one call. Two calls in a row still fail within ten seconds.
const CALL_TIME: Duration = Duration::from_secs(4);
/// After this much silence an attempt is taken to be on a dead connection.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
const MAX_ATTEMPTS: u32 = 5;
/// Pauses triple, so the attempts outlast a fault of one second.
const FIRST_PAUSE: Duration = Duration::from_millis(30);
/// R2 and GCS take one write a second to a key.
const THROTTLED_PAUSE: Duration = Duration::from_secs(1);

/// The time and attempts that one call has left.
pub(super) struct Budget<'a> {
    pub(super) deadline: Instant,
    failures: u32,
    entropy: &'a dyn Entropy,
}

impl Budget<'_> {
    /// Waits before another attempt, or says that there will be none.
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

    /// Repeats a call that is safe to make twice, even twice at once.
    pub(super) async fn spend_on<T, F>(&mut self, call: impl Fn() -> F) -> Result<T, Fault>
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

/// Races a silent attempt against a second one, which serves a slow store and a dead connection alike.
pub(super) async fn hedged<F: Future>(call: &impl Fn() -> F) -> F::Output {
    let second = async {
        sleep(PATIENCE).await;
        call().await
    };
    match select(pin!(call()), pin!(second)).await {
        Either::Left((outcome, _)) | Either::Right((outcome, _)) => outcome,
    }
}

/// Abandons an attempt at `deadline`. What it had sent may still take effect.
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
        self.budget().spend_on(call).await.map_err(|fault| unavailable(doing, what, &fault))
    }
}
