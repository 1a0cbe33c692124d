//! Removes the records of a namespace that is being purged.
//!
//! A record that vanishes while it is retained normally means that the store lost a write. So a
//! purge first writes a purge record, which the other replicas check before they report a lost
//! write.

use chrono::{DateTime, Utc};
use pubgate_storage::Key;
use serde::{Deserialize, Serialize};

use super::{Publications, Row};
use crate::error::Error;
use crate::format::{Generation, PublicationRecord, paths};
use crate::store::Sweep;

#[derive(Serialize, Deserialize)]
struct PurgeRecord {
    purged_at: DateTime<Utc>,
}

impl Publications {
    /// Records in the store that `namespace` is being purged. A lost race is ignored, because the
    /// winner is a concurrent purge whose record serves the same purpose.
    pub(crate) async fn note_purge(&self, namespace: &str) -> Result<(), Error> {
        let name = paths::purge(namespace);
        let base = self.repository.read(&name).await?;
        let note = PurgeRecord { purged_at: self.runtime.now() };
        Ok(self.repository.commit(&name, base.as_ref(), note).await.map(drop)?)
    }

    pub(super) async fn may_have_been_purged(&self, generation: &Generation) -> bool {
        let name = paths::purge(&generation.identity.namespace);
        let note = self.repository.read::<PurgeRecord>(&name).await.ok().flatten();
        note.is_some_and(|note| note.body.purged_at + Sweep::SLACK > generation.published_at)
    }

    /// Deletes a record in any state. Returns false if another writer changed it first.
    pub(crate) async fn purge(&self, name: &Key, sweep: &Sweep) -> Result<bool, Error> {
        let Some(Row { key, record: Ok(record), .. }) = self.read_row(name.clone()).await? else {
            return sweep.delete(name).await.map(|()| true);
        };
        let reaped = sweep.reap(name, &record, |until| PublicationRecord::Reaping { until }).await;
        self.cache.retire_before(&key, record.sequence + 1);
        reaped
    }
}
