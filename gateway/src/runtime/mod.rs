//! A replica's clock, randomness and tasks.
//!
//! Services take all three from here and never from the system, so a simulation that supplies its
//! own repeats exactly.

mod compute;
mod single_flight;

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_storage::{Clock, Entropy};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub(crate) use self::compute::Compute;
pub(crate) use self::single_flight::{Flight, SingleFlight};
use crate::error::Error;

/// Tells the time, and runs work that may outlive the request that began it.
pub(crate) struct Runtime {
    clock: Arc<dyn Clock>,
    entropy: Arc<dyn Entropy>,
    compute: Compute,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Runtime {
    pub(crate) fn new(clock: Arc<dyn Clock>, entropy: Arc<dyn Entropy>, compute: Compute) -> Self {
        Self {
            clock,
            entropy,
            compute,
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }

    pub(crate) fn now(&self) -> DateTime<Utc> {
        self.clock.now()
    }

    /// Returns a random id that is unique across replicas.
    pub(crate) fn fresh_id(&self) -> String {
        format!("{:032x}", self.entropy.next())
    }

    /// Returns `period` plus or minus up to a quarter, at random, so that replicas do not all act
    /// at the same time.
    pub(crate) fn jittered(&self, period: Duration) -> Duration {
        period.mul_f64(0.75 + (self.entropy.next() % 1000) as f64 / 2000.0)
    }

    /// Runs blocking work off the async threads.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.compute.run(work).await
    }

    /// Runs a CPU-heavy future on the low-priority compute pool, off the threads that answer
    /// requests.
    pub(crate) async fn at_low_priority<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Error> {
        if matches!(self.compute, Compute::Inline { .. }) {
            return Ok(work.await);
        }
        let (handle, abandoned) = (tokio::runtime::Handle::current(), CancellationToken::new());
        let _abandon_when_dropped = abandoned.clone().drop_guard();
        let work = abandoned.run_until_cancelled_owned(work);
        let done = self.compute.run(move || handle.block_on(work)).await?;
        done.ok_or_else(|| Error::internal("work was cancelled while it was awaited"))
    }

    /// Starts `work` as a task that a shutdown waits for.
    pub(crate) fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        self.tasks.spawn(work.in_current_span());
    }

    /// Runs `work` to its end, even if the caller stops waiting for it.
    pub(crate) async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        self.tasks.spawn(work.in_current_span()).await.map_err(Error::internal)?
    }

    /// Starts `work` as a task that [`Self::stop`] cancels.
    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    /// Cancels the background tasks. Requests are still answered.
    pub(crate) fn stop(&self) {
        self.stopping.cancel();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.is_cancelled()
    }

    /// Waits for every task to finish, such as a publication whose caller has disconnected.
    pub(crate) async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// Whether less than `period` has passed since `since`. False if the clock has gone back.
pub(crate) fn is_within(period: Duration, since: DateTime<Utc>, now: DateTime<Utc>) -> bool {
    since <= now && now < since + period
}
