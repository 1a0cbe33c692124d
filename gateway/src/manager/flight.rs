//! Shared work: callers who want the same thing at the same time get one run of it.
//!
//! The work is a task of its own, so it goes on when its callers leave, and other keys never wait
//! for it. A flight is forgotten before its result is seen, so whoever asks again starts a new one.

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

use super::Error;

type Running<K, V> = Arc<Mutex<HashMap<K, Flight<V>>>>;

/// The work in progress of one kind.
pub(super) struct Flights<K, V> {
    running: Running<K, V>,
    tasks: TaskTracker,
}

/// One caller's seat on a run.
#[derive(Clone)]
pub(super) struct Flight<V> {
    /// Whether this caller began the run. If not, the run may have seen an older state of the
    /// store than the caller has.
    pub(super) leads: bool,
    pub(super) began: Instant,
    result: Shared<oneshot::Receiver<Result<V, Error>>>,
}

impl<V: Clone> Flight<V> {
    pub(super) async fn result(&self) -> Result<V, Error> {
        self.result.clone().await.map_err(|_| Error::internal("a shared task panicked"))?
    }
}

impl<K, V> Flights<K, V>
where
    K: Clone + Eq + Hash + Send + 'static,
    V: Clone + Send + Sync + 'static,
{
    pub(super) fn new(tasks: &TaskTracker) -> Self {
        Self { running: Arc::default(), tasks: tasks.clone() }
    }

    /// Joins the run for `key`, or starts `work` as that run.
    pub(super) fn join(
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

        let landing = Landing { running: self.running.clone(), key };
        let work = work.boxed();
        let run = async move {
            let result = work.await;
            drop(landing);
            sender.send(result).ok();
        };
        self.tasks.spawn(run.in_current_span());
        flight
    }
}

/// Forgets a flight however it ends, a panic included.
struct Landing<K: Eq + Hash, V> {
    running: Running<K, V>,
    key: K,
}

impl<K: Eq + Hash, V> Drop for Landing<K, V> {
    fn drop(&mut self) {
        self.running.lock().remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_run_outlives_its_leader_and_is_not_remembered() {
        let flights = Flights::new(&TaskTracker::new());
        drop(flights.join("key", async { Ok(1) }));
        let follower = flights.join("key", async { Ok(2) });
        assert_eq!((follower.leads, follower.result().await.unwrap()), (false, 1));
        assert_eq!(flights.join("key", async { Ok(3) }).result().await.unwrap(), 3);
    }

    #[tokio::test]
    async fn a_panic_fails_its_own_run_only() {
        let flights = Flights::new(&TaskTracker::new());
        let failed = flights.join("key", async { panic!("a bug") }).result().await;
        assert!(matches!(failed, Err(Error::Internal)));
        assert_eq!(flights.join("key", async { Ok(2) }).result().await.unwrap(), 2);
    }
}
