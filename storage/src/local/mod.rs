//! A store in a directory, shared safely by any number of processes.
//!
//! A write is atomic, even across a crash. A write or a delete is on disk before it is
//! acknowledged, and before any read of its key reports it; only a listing can show it sooner.
//!
//! Keys are plain files. The store's own files have names that start with a dot, which no key does.

mod directory;
mod listing;
mod lock;
#[cfg(test)]
mod tests;

use std::{
    fmt,
    fs::File,
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::task::spawn_blocking;

use self::{
    directory::{Directory, SyncFolder},
    listing::Listings,
};
use crate::{
    Backend, Condition, Entry, Fault, Key, Location, ObjectBody, StoreError, Version,
    backend::clamp,
};

const CHUNK_BYTES: u64 = 512 * 1024;

pub(crate) struct LocalBackend {
    directory: Arc<Directory>,
    listings: Arc<Listings>,
}

impl LocalBackend {
    pub(crate) fn open(root: &Path) -> io::Result<Self> {
        Self::open_with(root, Box::new(|folder| File::open(folder)?.sync_all()))
    }

    fn open_with(root: &Path, sync: SyncFolder) -> io::Result<Self> {
        Ok(Self { directory: Arc::new(Directory::open(root, sync)?), listings: Arc::default() })
    }

    /// Runs `work` off the async threads, if the directory is still this store.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Directory) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let directory = self.directory.clone();
        spawn_blocking(move || directory.check_marker().and_then(|()| work(&directory)))
            .await
            .map_err(|error| Fault::Unclear(error.to_string()))?
    }

    /// Runs a read, and checks the marker again afterwards: a volume that was unmounted meanwhile
    /// would make every key look missing.
    async fn read<T: Send + 'static>(
        &self,
        key: &Key,
        work: impl FnOnce(&Directory, &Key) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let key = key.clone();
        self.run(move |directory| {
            let seen = work(directory, &key).map_err(|error| directory.fault(&error))?;
            directory.check_marker().map(|()| seen)
        })
        .await
    }

    /// Opens the key's file and passes it to `work`, after making sure that the file's presence or
    /// absence is durable on disk. Returns `None` if the key is missing.
    async fn read_key<T: Send + 'static>(
        &self,
        key: &Key,
        work: impl FnOnce(File, u64) -> io::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Fault> {
        self.read(key, |directory, key| {
            let found = directory.open_key(key)?;
            directory.ensure_synced(key)?;
            found.map(|(file, size)| work(file, size)).transpose()
        })
        .await
    }
}

/// Turns "no such file" into `None`.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// A record's version is its digest, since inode numbers and modification times can repeat.
fn version_of(body: &[u8]) -> Version {
    Version::new(hex::encode(Sha256::digest(body)))
}

fn read_up_to(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn holds(condition: &Condition, directory: &Directory, key: &Key) -> io::Result<bool> {
    Ok(match (condition, directory.open_key(key)?) {
        (Condition::Absent, found) => found.is_none(),
        (Condition::Unchanged(_), None) => false,
        (Condition::Unchanged(version), Some((file, size))) => {
            version_of(&read_up_to(&file, size)?) == *version
        }
    })
}

async fn next_chunk((file, left): (File, u64)) -> io::Result<Option<(Bytes, (File, u64))>> {
    if left == 0 {
        return Ok(None);
    }
    spawn_blocking(move || {
        let chunk = read_up_to(&file, left.min(CHUNK_BYTES))?;
        let left = left - chunk.len() as u64;
        Ok((!chunk.is_empty()).then(|| (chunk.into(), (file, left))))
    })
    .await?
}

#[async_trait]
impl Backend for LocalBackend {
    async fn get(&self, key: &Key, limit: usize) -> Result<Option<(Bytes, Version)>, Fault> {
        self.read_key(key, move |file, size| {
            let body = read_up_to(&file, size.min((limit as u64).saturating_add(1)))?;
            let version = version_of(&body);
            Ok((body.into(), version))
        })
        .await
    }

    async fn put(
        &self,
        key: &Key,
        body: Bytes,
        condition: &Condition,
    ) -> Result<Option<Version>, Fault> {
        let (key, condition) = (key.clone(), condition.clone());
        self.run(move |directory| {
            let written = directory.write_if(&key, &body, || holds(&condition, directory, &key))?;
            Ok(written.then(|| version_of(&body)))
        })
        .await
    }

    async fn put_object(&self, key: &Key, body: Bytes, overwrite: bool) -> Result<(), Fault> {
        let key = key.clone();
        self.run(move |directory| {
            let wanted = || Ok(overwrite || directory.open_key(&key)?.is_none());
            let fault = |error| directory.fault(&error);
            let written = wanted().map_err(fault)? && directory.write_if(&key, &body, wanted)?;
            // If the object already existed, its writer may have been killed before it synced the
            // folders.
            if written { Ok(()) } else { directory.sync_folders(&key).map_err(fault) }
        })
        .await
    }

    async fn get_object(
        &self,
        key: &Key,
        range: Option<Range<u64>>,
    ) -> Result<Option<ObjectBody>, Fault> {
        let name = key.clone();
        self.read_key(key, move |mut file, size| {
            let Range { start, end } = clamp(range, size);
            file.seek(SeekFrom::Start(start))?;
            let chunks = stream::try_unfold((file, end - start), next_chunk)
                .map_err(move |error| StoreError::Unavailable(format!("reading {name}: {error}")));
            Ok(ObjectBody::new(size, chunks.boxed()))
        })
        .await
    }

    async fn size(&self, key: &Key) -> Result<Option<u64>, Fault> {
        self.read_key(key, |_, size| Ok(size)).await
    }

    async fn delete(&self, key: &Key) -> Result<(), Fault> {
        let key = key.clone();
        self.run(move |directory| {
            directory.remove(&key)?;
            // If the volume was unmounted meanwhile, the key may only have looked missing.
            directory.check_marker().map_err(|fault| Fault::Unclear(fault.to_string()))
        })
        .await
    }

    async fn list(
        &self,
        prefix: &Key,
        after: Option<&Key>,
        limit: usize,
    ) -> Result<Vec<Entry>, Fault> {
        let (listings, after) = (self.listings.clone(), after.cloned());
        self.read(prefix, move |directory, prefix| {
            listings.keys(directory.root(), prefix, after.as_ref(), limit)
        })
        .await
    }

    async fn list_folders(&self, prefix: &Key) -> Result<Vec<String>, Fault> {
        let listings = self.listings.clone();
        self.read(prefix, move |directory, prefix| listings.folders(directory.root(), prefix)).await
    }

    async fn time(&self) -> Result<DateTime<Utc>, Fault> {
        self.run(|directory| directory.time().map_err(|error| directory.fault(&error))).await
    }

    async fn sign(
        &self,
        _: &Key,
        _: DateTime<Utc>,
        _: Duration,
    ) -> Result<Option<Location>, Fault> {
        Ok(None)
    }
}

impl fmt::Debug for LocalBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "file://{}", self.directory.root().display())
    }
}
