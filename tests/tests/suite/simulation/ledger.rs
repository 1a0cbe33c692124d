//! The store of a simulation. It tells the model of each write as it takes effect, so the model
//! knows the truth even where a replica has crashed or lost a reply.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use pubgate_storage::{
    Backend, Condition, Entry, Fault, Key, Location, MemoryBackend, ObjectBody, Version,
};

use super::model::Model;

pub(super) struct Ledger {
    pub(super) store: MemoryBackend,
    pub(super) model: Arc<Mutex<Model>>,
    /// For the records of publications only, so that the startup probe passes.
    pub(super) ignores_conditions: bool,
}

#[async_trait]
impl Backend for Ledger {
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        self.store.get(key, limit).await
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        let mut condition = condition.clone();
        if self.ignores_conditions && key.as_str().starts_with("records/") {
            let current = self.store.get(key, usize::MAX).await?;
            condition = current.map_or(Condition::Absent, |(_, at)| Condition::Unchanged(at));
        }
        let written = self.store.put(key, body.clone(), &condition).await?;
        Ok(written.inspect(|_| self.model.lock().record_written(key.as_str(), &body)))
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        self.model.lock().object_written(key.as_str());
        self.store.put_object(key, body, overwrite).await
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        if range.is_none() {
            self.model.lock().object_read_whole(key.as_str());
        }
        self.store.get_object(key, range).await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        self.store.size(key).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        if self.store.size(key).await?.is_some() {
            self.model.lock().deleted(key.as_str());
        }
        self.store.delete(key).await
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        self.store.list(prefix, after, limit).await
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        self.store.list_folders(prefix).await
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        self.store.time().await
    }

    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault> {
        self.store.sign(key, now, lifetime).await
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.store.fmt(f)
    }
}
