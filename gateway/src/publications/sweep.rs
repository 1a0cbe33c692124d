//! Collects expired records. A shared scope's record is replaced by a tombstone and kept. An
//! attachment's record is deleted, because there are too many of them to keep.

use pubgate_openapi::{GcReport, make};
use pubgate_storage::{Entry, Key};

use super::{Publications, Row};
use crate::error::Error;
use crate::format::{PublicationRecord, Reason};
use crate::store::Sweep;

impl Publications {
    /// Collects the expired records in `listed`.
    pub(crate) async fn sweep(&self, listed: Vec<Entry>, sweep: &Sweep) -> Result<GcReport, Error> {
        sweep
            .total(listed.into_iter().map(|entry| self.sweep_record(entry.key, sweep)).collect())
            .await
    }

    async fn sweep_record(&self, name: Key, sweep: &Sweep) -> Result<GcReport, Error> {
        let (key, record) = match self.read_row(name.clone()).await? {
            Some(Row { key, record: Ok(record), .. }) => (key, record),
            Some(_) => return Ok(make!(GcReport { unreadable: 1 })),
            None => return Ok(GcReport::default()),
        };
        let (ended, shared) = match &record.body {
            PublicationRecord::Live(generation) => {
                (generation.retain_until, generation.identity.scope.is_some())
            }
            PublicationRecord::Retired(tomb) => (tomb.retain_until, tomb.identity.scope.is_some()),
            PublicationRecord::Reaping { until } => (*until, false),
        };
        if !sweep.has_passed(ended) {
            return Ok(GcReport::default());
        }
        if !shared {
            let reaped =
                sweep.reap(&name, &record, |until| PublicationRecord::Reaping { until }).await?;
            return Ok(make!(GcReport { records: reaped.into() }));
        }
        let Some(generation) = record.body.generation() else { return Ok(GcReport::default()) };
        let shrunk =
            sweep.is_dry_run() || self.retire(&key, generation, &record, Reason::Expired).await?;
        Ok(make!(GcReport { tombstoned: shrunk.into() }))
    }
}
