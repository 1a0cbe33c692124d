//! The store of a simulation. It reports each write to the model as the write takes effect, so
//! the model knows the store's contents even when a replica has crashed or lost a reply.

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

pub(super) struct ObservedStore {
    pub(super) inner: MemoryBackend,
    pub(super) model: Arc<Mutex<Model>>,
    /// Applies only to the records of publications, so that the startup probe still passes.
    pub(super) ignores_conditions: bool,
}

#[async_trait]
impl Backend for ObservedStore {
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        self.inner.get(key, limit).await
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        let mut condition = condition.clone();
        if self.ignores_conditions && key.as_str().starts_with("records/") {
            let current = self.inner.get(key, usize::MAX).await?;
            condition = current.map_or(Condition::Absent, |(_, at)| Condition::Unchanged(at));
        }
        let written = self.inner.put(key, body.clone(), &condition).await?;
        Ok(written.inspect(|_| self.model.lock().record_written(key.as_str(), &body)))
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        self.model.lock().object_written(key.as_str());
        self.inner.put_object(key, body, overwrite).await
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        if range.is_none() {
            self.model.lock().object_read_whole(key.as_str());
        }
        self.inner.get_object(key, range).await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        self.inner.size(key).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        if self.inner.size(key).await?.is_some() {
            self.model.lock().deleted(key.as_str());
        }
        self.inner.delete(key).await
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        self.inner.list(prefix, after, limit).await
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        self.inner.list_folders(prefix).await
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        self.inner.time().await
    }

    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault> {
        self.inner.sign(key, now, lifetime).await
    }
}

impl fmt::Debug for ObservedStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
