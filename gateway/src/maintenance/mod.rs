//! The operators' jobs, such as collection, verification, warming, invalidation and purging.
//!
//! A job never writes a record in the gateway's store directly. It calls the service that owns the
//! record.

mod clock;
mod copy;
mod deploy;
mod gc;
mod import;
mod invalidate;
mod purge;
mod schedule;
mod verify;
mod warm;

use std::sync::Arc;

use pubgate_storage::Repository;

pub(crate) use self::copy::{CopyReport, StoreCopy};
pub(crate) use self::deploy::Deployment;
pub(crate) use self::schedule::{Warmed, check_warm_files};
use crate::attachments::Attachments;
use crate::history::Histories;
use crate::intake::Intake;
use crate::leases::Leases;
use crate::objects::{Objects, Transport};
use crate::publications::Publications;
use crate::runtime::Runtime;
use crate::telemetry::Metrics;
use crate::workers::Workers;

/// The services that the jobs call. It has no state of its own.
pub(crate) struct Maintenance {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) metrics: Arc<Metrics>,
    /// For listing and reading only.
    pub(crate) repository: Repository,
    pub(crate) workers: Arc<Workers>,
    pub(crate) intake: Arc<Intake>,
    pub(crate) objects: Arc<Objects>,
    pub(crate) publications: Arc<Publications>,
    pub(crate) leases: Arc<Leases>,
    pub(crate) attachments: Arc<Attachments>,
    pub(crate) histories: Arc<Histories>,
    /// Follows the URLs of imported manifests, within `import.allowed_prefixes`.
    pub(crate) imports: Arc<dyn Transport>,
}
