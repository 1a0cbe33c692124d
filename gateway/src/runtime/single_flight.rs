//! Runs one task for all the callers who want the same result at the same time.
//!
//! The task continues if its callers stop waiting, and tasks for other keys never wait for it. It
//! is removed from the map before any caller sees its result, so a caller who asks again starts a
//! new task.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::Shared;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::Runtime;
use crate::error::Error;

type Running<K, V> = Arc<Mutex<HashMap<K, Flight<V>>>>;

/// The running tasks of one kind, by key.
pub(crate) struct SingleFlight<K, V> {
    running: Running<K, V>,
    tasks: TaskTracker,
}

/// A handle to a shared task's result.
#[derive(Clone)]
pub(crate) struct Flight<V> {
    /// Whether this caller started the task. If not, the task may have read the store before the
    /// caller's request began.
    pub(crate) leads: bool,
    pub(crate) began: Instant,
    result: Shared<oneshot::Receiver<Result<V, Error>>>,
}

impl<V: Clone> Flight<V> {
    pub(crate) async fn result(&self) -> Result<V, Error> {
        self.result.clone().await.map_err(|_| Error::internal("a shared task panicked"))?
    }
}

impl<K, V> SingleFlight<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub(crate) fn new(runtime: &Runtime) -> Self {
        Self { running: Arc::default(), tasks: runtime.tasks.clone() }
    }

    /// Joins the task for `key`, or starts `work` if there is none.
    pub(crate) fn join(
        &self,
        key: K,
        work: impl Future<Output = Result<V, Error>> + Send + 'static,
    ) -> Flight<V> {
        let mut running = self.running.lock();
        if let Some(flight) = running.get(&key) {
            return Flight { leads: false, ..flight.clone() };
        }
        let (sender, receiver) = oneshot::channel();
        let flight = Flight { leads: true, began: Instant::now(), result: receiver.shared() };
        running.insert(key.clone(), flight.clone());
        drop(running);

        let guard = FlightGuard { running: self.running.clone(), key };
        let work = work.boxed();
        let run = async move {
            let result = work.await;
            drop(guard);
            sender.send(result).ok();
        };
        self.tasks.spawn(run.in_current_span());
        flight
    }
}

/// Removes a task's key from the map when the task ends, even by a panic.
struct FlightGuard<K: Eq + Hash, V> {
    running: Running<K, V>,
    key: K,
}

impl<K: Eq + Hash, V> Drop for FlightGuard<K, V> {
    fn drop(&mut self) {
        self.running.lock().remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use pubgate_storage::{SystemClock, SystemEntropy};

    use super::*;
    use crate::runtime::Compute;

    fn flights() -> SingleFlight<&'static str, u8> {
        SingleFlight::new(&Runtime::new(
            Arc::new(SystemClock),
            Arc::new(SystemEntropy),
            Compute::Pool,
        ))
    }

    #[tokio::test]
    async fn a_run_outlives_its_leader_and_is_not_remembered() {
        let flights = flights();
        drop(flights.join("key", async { Ok(1) }));
        let follower = flights.join("key", async { Ok(2) });
        assert_eq!((follower.leads, follower.result().await.unwrap()), (false, 1));
        assert_eq!(flights.join("key", async { Ok(3) }).result().await.unwrap(), 3);
    }

    #[tokio::test]
    async fn a_panic_fails_its_own_run_only() {
        let flights = flights();
        let failed = flights.join("key", async { panic!("a bug") }).result().await;
        assert!(matches!(failed, Err(Error::Internal)));
        assert_eq!(flights.join("key", async { Ok(2) }).result().await.unwrap(), 2);
    }
}
