//! Tracks a listener's open connections. Near the connection limit, the ones that have been idle
//! longest are closed, so that new callers are always served.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::task::{Id, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// When a connection last began a request, and the signal that closes it.
pub(super) struct Activity {
    pub(super) close: CancellationToken,
    opened: Instant,
    /// Microseconds from `opened` to the connection's latest request, or 0 before its first
    /// request.
    latest_request: AtomicU64,
}

impl Activity {
    pub(super) fn new(close: CancellationToken) -> Arc<Self> {
        Arc::new(Self { close, opened: Instant::now(), latest_request: AtomicU64::new(0) })
    }

    pub(super) fn note_request(&self) {
        self.latest_request.store(self.opened.elapsed().as_micros() as u64 + 1, Ordering::Relaxed);
    }

    pub(super) fn has_had_request(&self) -> bool {
        self.latest_request.load(Ordering::Relaxed) > 0
    }

    fn last_active(&self) -> Instant {
        self.opened + std::time::Duration::from_micros(self.latest_request.load(Ordering::Relaxed))
    }
}

pub(super) struct OpenConnections {
    limit: usize,
    tasks: JoinSet<()>,
    /// The connections that have not been told to close.
    kept: HashMap<Id, Arc<Activity>>,
}

impl OpenConnections {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, tasks: JoinSet::new(), kept: HashMap::new() }
    }

    pub(super) fn has_room(&self) -> bool {
        self.tasks.len() < self.limit
    }

    pub(super) fn add(
        &mut self,
        activity: Arc<Activity>,
        serve: impl Future<Output = ()> + Send + 'static,
    ) {
        self.kept.insert(self.tasks.spawn(serve).id(), activity);
        if self.kept.len() > self.limit - self.limit / 8 {
            self.close_idlest(self.limit.div_ceil(16));
        }
    }

    /// Closes the `count` connections that have been idle longest. A connection that is handling a
    /// request closes after its reply.
    fn close_idlest(&mut self, count: usize) {
        let mut by_age = Vec::from_iter(self.kept.iter().map(|(id, one)| (one.last_active(), *id)));
        by_age.sort_unstable_by_key(|(last_active, _)| *last_active);
        for activity in by_age.iter().take(count).filter_map(|(_, id)| self.kept.remove(id)) {
            activity.close.cancel();
        }
        tracing::warn!(
            count,
            "closing the idlest connections, because `server.max_connections` is near"
        );
    }

    /// Waits for one connection to end. Returns `None` if none is open.
    pub(super) async fn one_ended(&mut self) -> Option<()> {
        let id =
            self.tasks.join_next_with_id().await?.map_or_else(|failed| failed.id(), |(id, ())| id);
        self.kept.remove(&id);
        Some(())
    }
}

/// Caps the `wanted` number of connections at the fraction `share` of the process's open-file
/// limit, but not below 16.
pub(crate) fn within_file_limit(wanted: usize, share: f64) -> usize {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return wanted.min((files as f64 * share) as usize).max(16);
    }
    wanted
}
