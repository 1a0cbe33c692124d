//! S3, R2 and GCS, through `object_store`.
//!
//! That crate's error variants are ambiguous: a missing bucket is `NotFound`, and a 409 that stored
//! nothing is `AlreadyExists`. So this module decides by the HTTP status and error code that
//! [`transport`] recorded. It never sends a request twice.

mod failure;
pub(crate) mod folder;
pub(crate) mod gcs;
mod rotation;
pub(crate) mod s3;
mod transport;

use std::{fmt, ops::Range, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use object_store::{
    Attribute, Attributes, GetOptions, GetResult, ListResult, ObjectStore, ObjectStoreExt, PutMode,
    PutOptions, RetryConfig, UpdateVersion,
    aws::AwsCredential,
    list::{PaginatedListOptions, PaginatedListStore},
    path::Path,
    signer::Signer,
};
use url::Url;

use self::{failure::Failure, rotation::CachedCredential};
use crate::{
    Backend, Condition, Entry, Fault, Key, Location, ObjectBody, SettingsError, StoreError,
    StoreSettings, Version,
};

/// S3, R2 and GCS all refuse a signature that lasts longer.
const LONGEST_SIGNATURE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_PREFIX_BYTES: usize = 255;
const HASHED_IN_PLACE: usize = 64 * 1024;

/// A bucket, and the prefix under which all our keys lie.
pub(crate) struct Bucket {
    scheme: String,
    name: String,
    /// Empty, or ending in `/`.
    prefix: String,
}

impl Bucket {
    pub(crate) fn parse(url: &Url) -> Result<Self, SettingsError> {
        let scheme = url.scheme().to_owned();
        let plain = |text: &str| {
            !text.is_empty()
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let name = url.host_str().unwrap_or_default().to_owned();
        if !plain(&name) || url.port().is_some() {
            let remedy = format!(
                "name a bucket, as in {scheme}://bucket/prefix; a server's address belongs in store.endpoint"
            );
            return Err(SettingsError::new("store.url", remedy));
        }
        let prefix = match url.path().trim_matches('/') {
            "" => String::new(),
            path if path.len() < MAX_PREFIX_BYTES && path.split('/').all(plain) => {
                format!("{path}/")
            }
            _ => {
                let remedy = "keep the prefix under 255 bytes, and its segments to letters, digits, '.', '_' and '-'";
                return Err(SettingsError::new("store.url", remedy));
            }
        };
        Ok(Self { scheme, name, prefix })
    }

    fn path(&self, key: &Key) -> Path {
        Path::from(format!("{}{key}", self.prefix))
    }

    fn key(&self, path: &Path) -> Option<Key> {
        Key::parse(path.as_ref().strip_prefix(&self.prefix)?).ok()
    }
}

trait Store: ObjectStore + PaginatedListStore {}

impl<T: ObjectStore + PaginatedListStore> Store for T {}

/// How a store's versions are read from replies and sent in conditions.
struct Versioning {
    /// Extracts the version token from a reply's ETag and version, or returns why neither is
    /// usable.
    from_reply: fn(Option<String>, Option<String>) -> Result<Version, String>,
    to_condition: fn(&Version) -> UpdateVersion,
}

struct Signing {
    signer: Arc<dyn Signer>,
    /// The longest lifetime for which a signature is sure to stay valid.
    longest: Duration,
    connect_to: Option<Url>,
}

pub(crate) struct CloudBackend {
    bucket: Bucket,
    store: Arc<dyn Store>,
    /// The same store, with the headers that only a write may carry.
    writer: Arc<dyn Store>,
    versioning: Versioning,
    signing: Option<Signing>,
    /// The access keys that sign requests and URLs on S3 and R2. `None` on GCS.
    keys: Option<Arc<s3::Keys>>,
}

/// Turns off `object_store`'s retries, because only the repository knows what is safe to resend.
fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// Polls `put` once on a blocking thread, because `object_store` hashes the body before it first
/// waits. The rest runs in the caller, so dropping the call still ends the upload.
async fn begin_off_thread<T: Send + 'static>(
    put: impl Future<Output = object_store::Result<T>> + Send + 'static,
) -> object_store::Result<T> {
    let mut put = Box::pin(put);
    match tokio::task::spawn_blocking(move || (put.as_mut().now_or_never(), put)).await {
        Ok((Some(outcome), _)) => outcome,
        Ok((None, put)) => put.await,
        Err(error) => Err(Failure::NoReply(error.to_string()).into()),
    }
}

fn check_url_lifetime(settings: &StoreSettings) -> Result<(), SettingsError> {
    if settings.url_lifetime > LONGEST_SIGNATURE {
        let remedy = "S3, R2 and GCS sign URLs for at most 7 days; set it to 7d or less";
        return Err(SettingsError::new("urls.lifetime", remedy));
    }
    Ok(())
}

/// Checks that `url` is an HTTP or HTTPS URL without credentials, query or fragment, and returns it
/// without a trailing slash.
fn address(setting: &'static str, url: &Url) -> Result<String, SettingsError> {
    let bare = url.username().is_empty()
        && url.password().is_none()
        && url.query().is_none()
        && url.fragment().is_none();
    if !(bare && matches!(url.scheme(), "http" | "https")) {
        let remedy = "write it as http://host:port or https://host, with no credentials or query";
        return Err(SettingsError::new(setting, remedy));
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

impl CloudBackend {
    async fn current_key(&self) -> Result<Option<CachedCredential<AwsCredential>>, Failure> {
        let Some(keys) = &self.keys else { return Ok(None) };
        keys.current().await.map(Some)
    }

    /// Sends a GET. Callers that only need the size use it too, because a reply to HEAD has no
    /// error code to tell a missing key from a missing bucket.
    async fn fetch(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<GetResult>, Failure> {
        // Stores parse range offsets as signed 64-bit integers.
        let last = i64::MAX as u64;
        let range = range.map(|range| range.start.min(last - 1)..range.end.min(last));
        let options = GetOptions::new().with_range(range);
        match self.store.get_opts(&self.bucket.path(key), options).await.map_err(Failure::from) {
            Err(failure) if failure.is_missing_key() => Ok(None),
            other => other.map(Some),
        }
    }

    /// Fetches one page of a listing, and updates `options` to ask for the next, if there is one.
    async fn page(
        &self,
        prefix: &Key,
        options: &mut PaginatedListOptions,
    ) -> Result<ListResult, Failure> {
        let prefix = format!("{}{prefix}/", self.bucket.prefix);
        let page = self.store.list_paginated(Some(&prefix), options.clone()).await?;
        options.page_token = page.page_token.filter(|token| !token.is_empty());
        options.offset = None;
        Ok(page.result)
    }
}

#[async_trait]
impl Backend for CloudBackend {
    async fn sign_in(&self) -> Result<(), Fault> {
        Ok(self.current_key().await.map(drop)?)
    }

    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        let Some(reply) = self.fetch(key, None).await? else { return Ok(None) };
        let meta = reply.meta.clone();
        let version =
            (self.versioning.from_reply)(meta.e_tag, meta.version).map_err(Fault::Permanent)?;
        let mut body = Vec::new();
        let mut chunks = reply.into_stream();
        while body.len() <= limit
            && let Some(chunk) = chunks.try_next().await.map_err(Failure::from)?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Some((body.into(), version)))
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        let mode = match condition {
            Condition::Absent => PutMode::Create,
            Condition::Unchanged(version) => {
                PutMode::Update((self.versioning.to_condition)(version))
            }
        };
        // Forbid caching, which would serve stale records, and compression, which weakens ETags.
        let attributes = Attributes::from_iter([
            (Attribute::ContentType, "application/json"),
            (Attribute::CacheControl, "no-store, no-transform"),
        ]);
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        let path = self.bucket.path(key);
        match self.writer.put_opts(&path, body.into(), options).await.map_err(Failure::from) {
            Ok(stored) => (self.versioning.from_reply)(stored.e_tag, stored.version)
                .map(Some)
                .map_err(Fault::Unclear),
            Err(failure) if failure.is(StatusCode::PRECONDITION_FAILED) => Ok(None),
            // S3 answers an update of a missing key with 404, where the others say 412.
            Err(failure) if failure.is_missing_key() => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        let mode = if overwrite { PutMode::Overwrite } else { PutMode::Create };
        // Without `no-transform`, GCS and R2 may decompress what they serve.
        let attributes = Attributes::from_iter([
            (Attribute::ContentType, "application/vnd.apache.arrow.stream"),
            (Attribute::ContentEncoding, "zstd"),
            (Attribute::CacheControl, "no-transform"),
        ]);
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        let (store, path, size) = (self.writer.clone(), self.bucket.path(key), body.len());
        let put = async move { store.put_opts(&path, body.into(), options).await };
        let stored = if size > HASHED_IN_PLACE { begin_off_thread(put).await } else { put.await };
        match stored.map_err(Failure::from) {
            Ok(_) => Ok(()),
            Err(failure) if !overwrite && failure.is(StatusCode::PRECONDITION_FAILED) => Ok(()),
            Err(failure) => Err(failure.into()),
        }
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        if !range.as_ref().is_some_and(Range::is_empty) {
            match self.fetch(key, range).await {
                Err(failure) if failure.is(StatusCode::RANGE_NOT_SATISFIABLE) => {}
                found => {
                    let key = key.clone();
                    let broken = move |error| {
                        let fault = Fault::from(Failure::from(error));
                        StoreError::Unavailable(format!("reading {key}: {fault}"))
                    };
                    return Ok(found?.map(|reply| {
                        ObjectBody::new(
                            reply.meta.size,
                            reply.into_stream().map_err(broken).boxed(),
                        )
                    }));
                }
            }
        }
        Ok(self.size(key).await?.map(|size| ObjectBody::new(size, stream::empty().boxed())))
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        match self.fetch(key, Some(0..1)).await {
            Ok(None) => Ok(None),
            Ok(Some(reply)) => {
                let size = reply.meta.size;
                // Reading the one byte frees the connection for the next call.
                reply.bytes().await.map_err(Failure::from)?;
                Ok(Some(size))
            }
            // An empty object has no first byte.
            Err(failure) if failure.is(StatusCode::RANGE_NOT_SATISFIABLE) => {
                Ok(self.fetch(key, None).await?.map(|reply| reply.meta.size))
            }
            Err(failure) => Err(failure.into()),
        }
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        match self.store.delete(&self.bucket.path(key)).await.map_err(Failure::from) {
            Err(failure) if !failure.is_missing_key() => Err(failure.into()),
            _ => Ok(()),
        }
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        // MinIO refuses a starting point outside the prefix.
        let offset = match after {
            Some(after) if after.below(prefix).is_some() => Some(self.bucket.path(after).into()),
            Some(after) if *after.as_str() > *format!("{prefix}/") => return Ok(entries),
            _ => None,
        };
        let mut options = PaginatedListOptions {
            offset,
            max_keys: Some(limit),
            ..PaginatedListOptions::default()
        };
        while entries.len() < limit {
            let objects = self.page(prefix, &mut options).await?.objects;
            entries.extend(objects.into_iter().filter_map(|object| {
                let key = self.bucket.key(&object.location).filter(|key| key != prefix)?;
                Some(
                    Entry::new(key, object.size, object.last_modified)
                        .tagged(object.e_tag.as_deref()),
                )
            }));
            if options.page_token.is_none() {
                break;
            }
        }
        entries.truncate(limit);
        Ok(entries)
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        let mut names = Vec::new();
        let mut options =
            PaginatedListOptions { delimiter: Some("/".into()), ..PaginatedListOptions::default() };
        loop {
            let folders = self.page(prefix, &mut options).await?.common_prefixes;
            let name = |path| Some(self.bucket.key(path)?.below(prefix)?.to_owned());
            names.extend(folders.iter().filter_map(name));
            if options.page_token.is_none() {
                return Ok(names);
            }
        }
    }

    /// Asks for a key that is never written, and reads the `Date` header of the 404.
    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        let path = Path::from(format!("{}.clock", self.bucket.prefix));
        match self.store.get(&path).await.map_err(Failure::from) {
            Err(failure) if failure.is_missing_key() => failure
                .date()
                .ok_or_else(|| Fault::Permanent("the store's reply has no Date header".into())),
            Err(failure) => Err(failure.into()),
            Ok(_) => Err(Fault::Permanent(format!("the key {path} must not exist; delete it"))),
        }
    }

    async fn sign(
        &self,
        key: &Key,
        now: DateTime<Utc>,
        lifetime: Duration,
    ) -> Result<Option<Location>, Fault> {
        let Some(signing) = &self.signing else { return Ok(None) };
        let mut lifetime = lifetime.min(signing.longest);
        let cached = self.current_key().await?;
        if let Some(cached) = &cached {
            lifetime = lifetime.min(cached.signs_for(now)?);
        }
        let url = (signing.signer.signed_url(Method::GET, &self.bucket.path(key), lifetime).await)
            .map_err(Failure::from)?;
        if self.current_key().await?.map(|cached| cached.end) != cached.map(|cached| cached.end) {
            return Err(Fault::Transient("the credentials changed during the signing".into()));
        }
        let location = Location::new(String::from(url), now + lifetime);
        Ok(Some(Location { connect_to: signing.connect_to.clone(), ..location }))
    }
}

impl fmt::Debug for CloudBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Bucket { scheme, name, prefix } = &self.bucket;
        write!(f, "{scheme}://{name}/{prefix}")
    }
}
