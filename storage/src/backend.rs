//! The primitive calls of one store.
//!
//! A backend makes one attempt at each call and says exactly what it learned. Retries, deadlines
//! and the meaning of a lost reply belong to the [`Repository`](crate::Repository).

use std::{fmt, ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::stream::BoxStream;
use secrecy::SecretString;
use url::Url;

use crate::{Key, StoreError};

/// One store. `None` always means that the store itself said the key is missing.
#[async_trait]
pub trait Backend: Send + Sync + fmt::Debug {
    /// Reads a record and its version in one step. Reading may stop once past `limit` bytes.
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault>;

    /// Writes a record, whole or not at all. `None`: the condition did not hold.
    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault>;

    /// Writes a zstd-encoded object, whole or not at all. Without `overwrite`, an object that is
    /// already there stays, and the call succeeds.
    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault>;

    /// Streams an object's stored bytes, or those of them that lie in `range`.
    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault>;

    /// The stored size of an object.
    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault>;

    /// Removes a key, if it is there.
    async fn delete(&self, key: &Key) -> Result<(), Fault>;

    /// The first `limit` keys after `after` at any depth below `prefix`, in byte order.
    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault>;

    /// The names of the folders directly below `prefix` that hold a key, in any order.
    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault>;

    /// The time by the store's own clock.
    async fn time(&self) -> Result<DateTime<Utc>, Fault>;

    /// A URL for GET that works from `now` for at most `lifetime`. `None`: this store cannot sign.
    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault>;
}

/// What a store calls one state of a record: an ETag, a generation or a digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version(Arc<str>);

impl Version {
    /// Wraps a backend's own token.
    pub fn new(token: impl Into<Arc<str>>) -> Self {
        Self(token.into())
    }

    /// The token, as the backend gave it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What must hold for a write to take effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    /// The key does not exist.
    Absent,
    /// The key is still at this version.
    Unchanged(Version),
}

/// One failed attempt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// It had no effect, and another attempt may succeed.
    #[error("{0}")]
    Transient(String),
    /// It had no effect, because the store wants a second's pause.
    #[error("{0}")]
    Throttled(String),
    /// It had no effect, and someone has to fix the cause.
    #[error("{0}")]
    Permanent(String),
    /// It may have taken effect, or may yet.
    #[error("{0}")]
    Unclear(String),
}

/// An object being read.
#[non_exhaustive]
pub struct ObjectBody {
    /// The size of the whole object, whatever range was asked for.
    pub size: u64,
    /// The bytes asked for.
    pub stream: BoxStream<'static, Result<Bytes, StoreError>>,
}

impl ObjectBody {
    /// Part or all of an object of `size` bytes.
    pub fn new(size: u64, stream: BoxStream<'static, Result<Bytes, StoreError>>) -> Self {
        Self { size, stream }
    }
}

impl fmt::Debug for ObjectBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ObjectBody").field("size", &self.size).finish_non_exhaustive()
    }
}

/// The part of `range` that lies within `size` bytes.
pub(crate) fn clamp(range: Option<Range<u64>>, size: u64) -> Range<u64> {
    let Range { start, end } = range.unwrap_or(0..size);
    start.min(size)..end.max(start).min(size)
}

/// One key in a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its whole path.
    pub key: Key,
    /// Its stored size.
    pub size: u64,
    /// When it was last written, by the store's clock.
    pub modified: DateTime<Utc>,
}

impl Entry {
    /// Describes one key.
    pub fn new(key: Key, size: u64, modified: DateTime<Utc>) -> Self {
        Self { key, size, modified }
    }
}

/// Where an object can be fetched without credentials.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The signed URL, for GET only.
    pub url: SecretString,
    /// It works at least until then, whatever credentials signed it.
    pub expires_at: DateTime<Utc>,
    /// When the URL names a public endpoint, the origin at which this process reaches the store.
    pub connect_to: Option<Url>,
}

impl Location {
    /// A URL that is reached at its own host.
    pub fn new(url: impl Into<SecretString>, expires_at: DateTime<Utc>) -> Self {
        Self { url: url.into(), expires_at, connect_to: None }
    }
}
