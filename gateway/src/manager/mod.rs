//! The publication manager: all policy between a request and the store.
//!
//! What it serves was validated and read back whole through its URL, one identity has one live
//! generation, and a failure is never taken for "missing" or "conflict". It knows no HTTP types,
//! and draws only on the [`Parts`] that it is given, so a simulation of it repeats exactly.

mod browse;
mod budget;
mod cache;
mod collect;
mod compute;
mod envelope;
mod flight;
mod history;
mod import;
mod inventory;
mod layout;
mod lease;
mod lookup;
mod objects;
mod publish;
mod record;
mod refresh;
mod retire;
mod target;
mod urls;
mod warm;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_storage::{Clock, Entropy, Repository};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub(crate) use self::browse::{Category, Directory, Facts, Item, MAX_COUNTED, Position, Search};
use self::budget::Budget;
pub(crate) use self::budget::Payer;
use self::cache::Cache;
pub(crate) use self::cache::Served;
pub(crate) use self::compute::Compute;
pub(crate) use self::envelope::Upload;
use self::flight::Flights;
pub(crate) use self::history::{Application, Line, Revision};
pub(crate) use self::inventory::Reach;
pub(crate) use self::lease::Turn;
pub(crate) use self::lookup::Freshness;
pub(crate) use self::publish::Outcome;
pub(crate) use self::target::Target;
pub use self::urls::Transport;
pub(crate) use self::urls::{SignedName, UrlSigner};
pub(crate) use self::warm::{Destination, Source};
pub(crate) use crate::error::Error;
use crate::telemetry::{AUDIT, Metrics};

/// The limits and periods that the manager keeps.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) raw_bytes: u64,
    pub(crate) stored_bytes: u64,
    pub(crate) in_flight_bytes: u64,
    pub(crate) upload_timeout: Duration,
    pub(crate) upload_stall: Duration,
    pub(crate) descriptors: usize,
    pub(crate) revalidate: Duration,
    pub(crate) url_lifetime: Duration,
    pub(crate) url_margin: Duration,
    pub(crate) shared_retention: Duration,
    pub(crate) attachment_retention: Duration,
    pub(crate) history_entries: usize,
    /// Serve objects from the gateway even where the store could sign.
    pub(crate) proxy: bool,
}

/// Everything outside itself that the manager touches.
pub(crate) struct Parts {
    pub(crate) repository: Repository,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) entropy: Arc<dyn Entropy>,
    pub(crate) compute: Compute,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) signer: UrlSigner,
    /// Follows the URLs of our own objects.
    pub(crate) objects: Arc<dyn Transport>,
    /// Follows the URLs of imported manifests, as far as config allows.
    pub(crate) imports: Arc<dyn Transport>,
    pub(crate) sources: BTreeMap<String, Source>,
}

/// One replica's view of the store, and its work in progress.
pub(crate) struct Manager {
    settings: Settings,
    parts: Parts,
    budget: Arc<Budget>,
    cache: Cache,
    objects: objects::Objects,
    verdicts: publish::Verdicts,
    histories: history::Histories,
    shelf: browse::Shelf,
    loads: Flights<lookup::Reading, Option<Arc<Served>>>,
    rechecks: Flights<lookup::Reading, Option<Arc<Served>>>,
    commits: Flights<String, publish::Settled>,
    lease_polls: Flights<String, lease::Poll>,
    /// Work that outlives the request that began it.
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Manager {
    /// Makes a manager and starts its background rereads, which last until [`Self::stop`].
    pub(crate) fn start(settings: Settings, parts: Parts) -> Arc<Self> {
        let tasks = TaskTracker::new();
        let manager = Arc::new(Self {
            budget: Budget::new(&settings, parts.metrics.clone()),
            cache: Cache::new(&settings),
            objects: objects::Objects::new(&tasks),
            verdicts: publish::Verdicts::new(&tasks),
            histories: history::Histories::new(&tasks),
            shelf: browse::Shelf::new(&tasks),
            loads: Flights::new(&tasks),
            rechecks: Flights::new(&tasks),
            commits: Flights::new(&tasks),
            lease_polls: Flights::new(&tasks),
            stopping: CancellationToken::new(),
            tasks,
            settings,
            parts,
        });
        manager.in_background(manager.clone().keep_fresh());
        manager
    }

    /// Runs `work` until it ends or the manager stops.
    pub(crate) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    /// Ends background work and sends lease waiters away. Requests are still answered.
    pub(crate) fn stop(&self) {
        self.stopping.cancel();
    }

    /// Waits for the publications whose callers have left.
    pub(crate) async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Runs `work` as a task of its own, which goes on if this future is dropped.
    async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        self.tasks.spawn(work.in_current_span()).await.map_err(Error::internal)?
    }

    fn now(&self) -> DateTime<Utc> {
        self.parts.clock.now()
    }

    fn fresh_id(&self) -> String {
        format!("{:032x}", self.parts.entropy.next())
    }
}

/// Store calls that one page of a listing job makes at a time.
const CONCURRENT_READS: usize = 16;
