//! A backend wrapper that counts, times and traces every store call, and passes it on unchanged.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use pubgate_storage::{Backend, Condition, Entry, Fault, Key, Location, ObjectBody, Version};
use tracing::Instrument;

use super::Metrics;

pub(crate) struct MeteredBackend {
    pub(crate) inner: Arc<dyn Backend>,
    pub(crate) metrics: Arc<Metrics>,
}

/// Records an attempt when dropped. An attempt that is dropped unfinished counts as a timeout.
struct Attempt<'a> {
    metrics: &'a Metrics,
    call: &'static str,
    outcome: &'static str,
    began: Instant,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        self.metrics.store_call(self.call, self.outcome, self.began.elapsed());
    }
}

impl MeteredBackend {
    async fn meter<T>(
        &self,
        call: &'static str,
        work: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let mut attempt =
            Attempt { metrics: &self.metrics, call, outcome: "timeout", began: Instant::now() };
        // Calls outside a request get no span, since each would start a trace of its own.
        let span = match tracing::Span::current().id() {
            Some(_) => tracing::info_span!("store", otel.name = call, otel.kind = "client"),
            None => tracing::Span::none(),
        };
        let result = work.instrument(span).await;
        attempt.outcome = match &result {
            Ok(_) => "ok",
            Err(Fault::Throttled(_)) => "throttled",
            Err(_) => "failed",
        };
        result
    }
}

#[async_trait]
impl Backend for MeteredBackend {
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        self.meter("get", self.inner.get(key, limit)).await
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        self.meter("put", self.inner.put(key, body, condition)).await
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        self.meter("put_object", self.inner.put_object(key, body, overwrite)).await
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        self.meter("get_object", self.inner.get_object(key, range)).await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        self.meter("size", self.inner.size(key)).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        self.meter("delete", self.inner.delete(key)).await
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        self.meter("list", self.inner.list(prefix, after, limit)).await
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        self.meter("list", self.inner.list_folders(prefix)).await
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        self.meter("time", self.inner.time()).await
    }

    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault> {
        self.meter("sign", self.inner.sign(key, now, lifetime)).await
    }
}

impl fmt::Debug for MeteredBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}
