//! The publication manager: all policy between a request and the store.
//!
//! What it serves was validated and read back whole through its URL, one identity has one live
//! generation, and a failure is never taken for "missing" or "conflict". It knows no HTTP types,
//! and draws only on the [`Parts`] that it is given, so a simulation of it repeats exactly.

mod browse;
mod collect;
mod import;
mod invalidate;
mod verify;
mod warm;

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use pubgate_storage::Repository;

pub(crate) use self::browse::{Category, Directory, Facts, Item, MAX_COUNTED, Search};
pub(crate) use self::warm::{Destination, Source};
pub(crate) use crate::error::Error;
pub(crate) use crate::format::HistoryId;
pub(crate) use crate::format::{Target, paths};
pub(crate) use crate::history::{ApplyCommand, Histories, StoredCatalog};
pub(crate) use crate::intake::{BudgetOwner, Intake, Upload};
use crate::leases::Leases;
use crate::objects::{Objects, Transport};
pub(crate) use crate::publications::{
    CachedDescriptor, Freshness, NamespaceFilter, Outcome, Position, Publications,
};
use crate::runtime::Runtime;
use crate::store::CONCURRENT_CALLS;
use crate::telemetry::{AUDIT, Metrics};

/// The limits and periods that the manager keeps.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) raw_bytes: u64,
}

/// Everything outside itself that the manager touches.
pub(crate) struct Parts {
    pub(crate) repository: Repository,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) publications: Arc<Publications>,
    pub(crate) leases: Arc<Leases>,
    pub(crate) histories: Arc<Histories>,
    pub(crate) objects: Arc<Objects>,
    /// Follows the URLs of imported manifests, as far as config allows.
    pub(crate) imports: Arc<dyn Transport>,
    pub(crate) sources: BTreeMap<String, Source>,
}

/// One replica's view of the store, and its work in progress.
pub(crate) struct Manager {
    settings: Settings,
    parts: Parts,
    shelf: browse::Shelf,
}

impl Manager {
    /// Makes a manager and starts its background rereads.
    pub(crate) fn start(settings: Settings, parts: Parts) -> Arc<Self> {
        let tasks = parts.runtime.clone();
        Arc::new(Self { shelf: browse::Shelf::new(&tasks), settings, parts })
    }

    pub(crate) fn publications(&self) -> &Publications {
        &self.parts.publications
    }

    pub(crate) fn histories(&self) -> &Arc<Histories> {
        &self.parts.histories
    }

    pub(crate) fn runtime(&self) -> &Arc<Runtime> {
        &self.parts.runtime
    }

    fn now(&self) -> DateTime<Utc> {
        self.parts.runtime.now()
    }
}
