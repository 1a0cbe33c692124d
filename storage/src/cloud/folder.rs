//! Lists and reads a user's data files in a bucket. It never writes, and every call has a deadline.

use std::{ops::Range, sync::Arc, time::Duration};

use bytes::Bytes;
use object_store::{ObjectStoreExt, list::PaginatedListOptions, path::Path};
use url::Url;

use super::{Bucket, Store, failure::Failure, gcs, s3};
use crate::{Fault, SettingsError, StoreError, StoreSettings, repository::retry::retry_unhedged};

const CALL_TIME: Duration = Duration::from_secs(30);

/// A folder on S3, R2 or GCS. Unlike a [`Key`](crate::Key), its file names may contain any
/// characters.
#[doc(hidden)]
pub struct DataFolder {
    store: Arc<dyn Store>,
    /// Empty, or ending in `/`.
    prefix: String,
}

impl DataFolder {
    /// Opens the folder at `settings.url`, whose path is not percent-decoded. No network is touched.
    pub fn open(settings: &StoreSettings) -> Result<Self, SettingsError> {
        let refused = || {
            let remedy = "write s3://bucket/folder, r2://bucket/folder or gs://bucket/folder";
            SettingsError::new("the URL", remedy)
        };
        let (scheme, rest) = settings.url.split_once("://").ok_or_else(refused)?;
        let (name, path) = rest.split_once('/').unwrap_or((rest, ""));
        let url = Url::parse(&format!("{scheme}://{name}")).map_err(|_| refused())?;
        let bucket = Bucket::parse(&url).ok().filter(|it| it.name == name).ok_or_else(refused)?;
        let backend = match url.scheme() {
            "s3" | "r2" => s3::open(settings, bucket)?,
            "gs" => gcs::open(settings, bucket)?,
            _ => return Err(refused()),
        };
        let prefix = match path.trim_matches('/') {
            "" => String::new(),
            path => format!("{path}/"),
        };
        Ok(Self { store: backend.store, prefix })
    }

    /// Lists the relative path and size of each file, at any depth. The listing stops after the
    /// page that takes the count past `limit`.
    pub async fn list(&self, limit: usize) -> Result<Vec<(String, u64)>, StoreError> {
        let (mut files, mut options) = (Vec::new(), PaginatedListOptions::default());
        let prefix = Some(self.prefix.as_str()).filter(|prefix| !prefix.is_empty());
        loop {
            let list = || async {
                self.store.list_paginated(prefix, options.clone()).await.map_err(fault)
            };
            let page = retry_unhedged(CALL_TIME, list).await;
            let page =
                page.map_err(|fault| StoreError::Unavailable(format!("listing: {fault}")))?;
            files.extend(page.result.objects.into_iter().filter_map(|object| {
                Some((object.location.as_ref().strip_prefix(&self.prefix)?.to_owned(), object.size))
            }));
            options.page_token = page.page_token.filter(|token| !token.is_empty());
            if options.page_token.is_none() || files.len() > limit {
                return Ok(files);
            }
        }
    }

    /// Reads a byte range of a file. It takes one request, which is retried if it fails.
    pub async fn read(&self, file: &str, range: Range<u64>) -> Result<Bytes, StoreError> {
        let failed = |cause: String| StoreError::Unavailable(format!("reading {file:?}: {cause}"));
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let path =
            Path::parse(format!("{}{file}", self.prefix)).map_err(|it| failed(it.to_string()))?;
        let read = || async { self.store.get_range(&path, range.clone()).await.map_err(fault) };
        retry_unhedged(CALL_TIME, read).await.map_err(|fault| failed(fault.to_string()))
    }
}

/// Converts an error, replacing advice that applies only to the gateway's own store.
fn fault(error: object_store::Error) -> Fault {
    let failure = Failure::from(error);
    let Failure::Reply { host, status, code: Some(code), .. } = &failure else {
        return failure.into();
    };
    let remedy = match code.as_str() {
        "NoSuchBucket" => "check the bucket's name",
        "AccessDenied" => "the credentials must allow get and list on the folder",
        _ => return failure.into(),
    };
    Fault::Permanent(format!("{host} answered {status} ({code}); {remedy}"))
}
