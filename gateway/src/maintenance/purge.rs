//! Removes a namespace: its histories, then its records and leases, and last its objects.
//!
//! An object is deleted only after every record that was listed is gone, so an interrupted purge
//! never leaves a live record without its object. Running the purge again removes the rest.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use pubgate_openapi::{PurgeReport, make, validate_namespace};
use pubgate_storage::{Entry, Key};

use super::Maintenance;
use crate::error::Error;
use crate::format::paths::{self, HISTORIES, LEASES, RECORDS, RENDERINGS};
use crate::store::{CONCURRENT_CALLS, Sweep};
use crate::telemetry::AUDIT;

/// The most keys of one kind that one call removes.
const BATCH: usize = 500;

impl Maintenance {
    /// Removes one batch. With `dry_run`, it counts everything and removes nothing. The work
    /// continues if the caller disconnects.
    pub(crate) async fn purge(
        self: &Arc<Self>,
        namespace: String,
        dry_run: bool,
    ) -> Result<PurgeReport, Error> {
        validate_namespace(&namespace)?;
        if dry_run {
            return self.count(&namespace).await;
        }
        let this = self.clone();
        let work = async move {
            let mut report = PurgeReport::default();
            let removed = this.remove(&namespace, &mut report).await;
            let PurgeReport { histories, records, leases, objects, bytes, done, .. } = report;
            tracing::info!(target: AUDIT, action = "purge", namespace, histories, records, leases, objects, bytes, done, "purged");
            removed.map(|()| report)
        };
        self.runtime.detached(work).await
    }

    async fn count(&self, namespace: &str) -> Result<PurgeReport, Error> {
        let count =
            async |root| Ok::<_, Error>(self.keys(root, namespace, usize::MAX).await?.len() as u64);
        let objects = self.objects.all_of(namespace).await?;
        Ok(make!(PurgeReport {
            histories: count(HISTORIES).await?,
            records: count(RECORDS).await? + count(RENDERINGS).await?,
            leases: count(LEASES).await?,
            objects: objects.len() as u64,
            bytes: bytes(&objects),
            done: true,
        }))
    }

    async fn remove(&self, namespace: &str, report: &mut PurgeReport) -> Result<(), Error> {
        let sweep = &Sweep::begin(&self.repository, &self.runtime, false).await?;
        self.publications.note_purge(namespace).await?;
        report.histories = self.histories.purge(namespace).await?;

        for root in [RECORDS, RENDERINGS, LEASES] {
            let names = self.keys(root, namespace, BATCH).await?;
            let remove = |name: Key| async move {
                match root {
                    LEASES => self.leases.purge(&name).await.map(|()| true),
                    _ => self.publications.purge(&name, sweep).await,
                }
            };
            let removed: Vec<_> = stream::iter(names)
                .map(remove)
                .buffer_unordered(CONCURRENT_CALLS)
                .try_collect()
                .await?;
            let count = if root == LEASES { &mut report.leases } else { &mut report.records };
            *count += removed.iter().filter(|removed| **removed).count() as u64;
            if removed.len() == BATCH || removed.contains(&false) {
                return Ok(());
            }
        }

        let objects = self.objects.all_of(namespace).await?;
        let batch = &objects[..objects.len().min(BATCH)];
        self.objects.purge(namespace, batch).await?;
        (report.objects, report.bytes, report.done) =
            (batch.len() as u64, bytes(batch), batch.len() == objects.len());
        Ok(())
    }

    async fn keys(&self, root: &str, namespace: &str, limit: usize) -> Result<Vec<Key>, Error> {
        let folder = paths::name(&format!("{root}/{}", paths::folder(namespace)));
        Ok(self
            .repository
            .list(&folder, None, limit)
            .await?
            .into_iter()
            .map(|entry| entry.key)
            .collect())
    }
}

fn bytes(objects: &[Entry]) -> u64 {
    objects.iter().map(|object| object.size).sum()
}
