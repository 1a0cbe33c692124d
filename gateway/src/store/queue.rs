//! Runs background store calls a few at a time, so that a large backlog does not open many
//! connections to the store.

use std::hash::Hash;
use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{CONCURRENT_CALLS, SHORT_READ};
use crate::runtime::{Runtime, SingleFlight};

/// Jobs by key, in order of arrival.
pub(crate) struct Queue<K> {
    jobs: SingleFlight<K, ()>,
    permits: Arc<Semaphore>,
}

impl<K: Clone + Eq + Hash + Send + 'static> Queue<K> {
    pub(crate) fn new(runtime: &Runtime) -> Self {
        Self {
            jobs: SingleFlight::new(runtime),
            permits: Arc::new(Semaphore::new(CONCURRENT_CALLS)),
        }
    }

    /// Queues `job`, unless a job with this key is waiting or running. A job is cancelled after
    /// `SHORT_READ`, so it must spawn a task for any work that has to finish.
    pub(crate) fn push(&self, key: K, job: impl Future<Output = ()> + Send + 'static) {
        let permits = self.permits.clone();
        self.jobs.join(key, async move {
            if let Ok(_permit) = permits.acquire().await {
                timeout(SHORT_READ, job).await.ok();
            }
            Ok(())
        });
    }
}

/// Discards the jobs that are still waiting, so that a shutdown does not wait for them.
impl<K> Drop for Queue<K> {
    fn drop(&mut self) {
        self.permits.close();
    }
}
