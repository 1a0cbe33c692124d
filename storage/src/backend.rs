//! The primitive calls of one store.
//!
//! A backend makes one attempt at each call and reports exactly what the store answered. The
//! [`Repository`](crate::Repository) adds retries and deadlines, and decides what a lost reply
//! means.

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
    /// Waits for the first credentials. This may take longer than the deadline of any other call.
    #[doc(hidden)]
    async fn sign_in(&self) -> Result<(), Fault> {
        Ok(())
    }

    /// Reads a record and its version atomically. The backend may stop reading once it has more
    /// than `limit` bytes.
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault>;

    /// Writes a record atomically, and returns its new version. Returns `None` if the condition was
    /// not met.
    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault>;

    /// Writes a zstd-encoded object atomically. Without `overwrite`, an existing object is kept,
    /// and the call succeeds.
    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault>;

    /// Streams an object's stored bytes, or the part of them that lies in `range`.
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

    /// A URL for GET that works from `now` for at most `lifetime`. Returns `None` if this store
    /// cannot sign URLs.
    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault>;
}

/// The store's token for one state of a record: an ETag, a GCS generation or a digest.
#[derive(Clone, Debug, Eq)]
pub struct Version {
    token: Arc<str>,
    /// The ETag that listings show for this version, if it differs from the token.
    etag: Option<Arc<str>>,
}

impl Version {
    /// Wraps a backend's own token.
    pub fn new(token: impl Into<Arc<str>>) -> Self {
        Self { token: token.into(), etag: None }
    }

    /// The token, as the backend gave it.
    pub fn as_str(&self) -> &str {
        &self.token
    }

    pub(crate) fn listed_as(self, etag: Option<String>) -> Self {
        Self { etag: etag.map(Into::into), ..self }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.token == other.token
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
    /// The attempt had no effect, and another may succeed.
    #[error("{0}")]
    Transient(String),
    /// The attempt had no effect, because the store is throttling. Wait a second before the next.
    #[error("{0}")]
    Throttled(String),
    /// The attempt had no effect, and retrying will not help until someone fixes the cause.
    #[error("{0}")]
    Permanent(String),
    /// The attempt may have taken effect, or may still do so.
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
    /// The key's whole path.
    pub key: Key,
    /// Its stored size.
    pub size: u64,
    /// When it was last written, by the store's clock.
    pub modified: DateTime<Utc>,
    /// Its ETag or digest, if the listing gave one.
    tag: Option<Arc<str>>,
}

impl Entry {
    /// Describes one key.
    pub fn new(key: Key, size: u64, modified: DateTime<Utc>) -> Self {
        Self { key, size, modified, tag: None }
    }

    pub(crate) fn tagged(self, tag: Option<&str>) -> Self {
        Self { tag: tag.map(unquoted).filter(|tag| !tag.is_empty()).map(Into::into), ..self }
    }

    /// Whether the listing proves that the record was still at `version`.
    #[doc(hidden)]
    pub fn shows(&self, version: &Version) -> bool {
        self.tag.as_deref() == Some(unquoted(version.etag.as_ref().unwrap_or(&version.token)))
    }
}

fn unquoted(etag: &str) -> &str {
    etag.trim().trim_matches('"')
}

/// Where an object can be fetched without credentials.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Location {
    /// The signed URL, for GET only.
    pub url: SecretString,
    /// The URL works at least until this time, even if it was signed with temporary credentials.
    pub expires_at: DateTime<Utc>,
    /// The origin at which this process reaches the store, if the URL names a different, public
    /// one.
    pub connect_to: Option<Url>,
}

impl Location {
    /// A location whose URL is fetched from the host that it names.
    pub fn new(url: impl Into<SecretString>, expires_at: DateTime<Utc>) -> Self {
        Self { url: url.into(), expires_at, connect_to: None }
    }
}
