//! Immutable objects. An object's name determines its contents, so writing it twice is harmless.

use std::{ops::Range, time::Duration};

use bytes::Bytes;
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tokio::time::{Instant, timeout};

use super::{
    Repository,
    retry::{unavailable, until},
};
use crate::{Fault, Key, ObjectBody, StoreError, backend::clamp};

/// A transfer that makes no progress for this long has failed.
pub(crate) const STALL: Duration = Duration::from_secs(5);
/// An upload that is slower than this times out.
const LEAST_BYTES_PER_SECOND: f64 = 512.0 * 1024.0;

impl Repository {
    /// Stores a zstd-encoded object unless the key exists. `Ok` means that the object is there,
    /// whoever wrote it.
    pub async fn create_object(&self, key: &Key, body: Bytes) -> Result<(), StoreError> {
        self.upload(key, body, false).await
    }

    /// Stores a zstd-encoded object, overwriting any existing one.
    pub async fn repair_object(&self, key: &Key, body: Bytes) -> Result<(), StoreError> {
        self.upload(key, body, true).await
    }

    async fn upload(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), StoreError> {
        let allowance = STALL + Duration::from_secs_f64(body.len() as f64 / LEAST_BYTES_PER_SECOND);
        let mut budget = self.budget();
        loop {
            let put = self.backend.put_object(key, body.clone(), overwrite);
            let Err(fault) = until(Instant::now() + allowance, put).await else { return Ok(()) };
            // The object may be there anyway: the reply may have been lost, or the store may have
            // closed the connection because it already has the key.
            if !overwrite && !matches!(fault, Fault::Permanent(_)) {
                let size = until(Instant::now() + Duration::from_secs(1), self.backend.size(key));
                if let Ok(Some(_)) = size.await {
                    return Ok(());
                }
            }
            if !budget.pause_after(&fault).await {
                return Err(unavailable("uploading", key, &fault));
            }
        }
    }

    /// The stored size of an object. `None` only when the store itself says it is missing.
    pub async fn object_size(&self, key: &Key) -> Result<Option<u64>, StoreError> {
        self.retry("looking up", key, || self.backend.size(key)).await
    }

    /// Streams an object's stored bytes, or the part of them that lies in `range`, which may be
    /// empty.
    ///
    /// The stream ends at its first error, and fails when the store sends nothing for five seconds.
    pub async fn read_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, StoreError> {
        let get = || self.backend.get_object(key, range.clone());
        let found = self.retry("reading", key, get).await?;
        Ok(found.map(|ObjectBody { size, stream }| {
            let Range { start, end } = clamp(range, size);
            let reading = CheckedStream { key: key.clone(), stream, left: end - start };
            ObjectBody::new(size, stream::try_unfold(reading, CheckedStream::next).boxed())
        }))
    }
}

/// A download that fails if it stalls, or if its length differs from the one announced.
struct CheckedStream {
    key: Key,
    stream: BoxStream<'static, Result<Bytes, StoreError>>,
    left: u64,
}

impl CheckedStream {
    async fn next(mut self) -> Result<Option<(Bytes, Self)>, StoreError> {
        let cause = match timeout(STALL, self.stream.next()).await.map(Option::transpose) {
            Ok(Ok(Some(chunk))) if chunk.len() as u64 <= self.left => {
                self.left -= chunk.len() as u64;
                return Ok(Some((chunk, self)));
            }
            Ok(Ok(None)) if self.left == 0 => return Ok(None),
            Ok(Err(error)) => return Err(error),
            Ok(Ok(_)) => "its length is not the one announced",
            Err(_) => "the store stopped sending",
        };
        Err(StoreError::Unavailable(format!("reading {}: {cause}", self.key)))
    }
}
