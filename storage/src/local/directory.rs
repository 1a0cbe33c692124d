//! The files of a local store, and the blocking steps that change them.
//!
//! A key changes only under its lock, by the rename of a synced file. Locks are the kernel's, so
//! they end with the process that held them, and lock files are never removed.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use chrono::{DateTime, Utc};
use sha2::{Digest, Sha256};

use crate::{Entropy, Fault, Key, SystemEntropy};

/// Holds the store's random id. Without it, an unmounted volume would look like an empty store.
const MARKER: &str = ".pubgate-store";
/// At most 256 files, each the lock of every key whose SHA-256 starts with its name.
const LOCKS: &str = ".locks";
/// Files being written, each locked by its writer.
const STAGING: &str = ".staging";
const CLOCK: &str = ".clock";

/// A stopped process keeps its locks, and must not pile up our threads behind them.
const LOCK_WAIT: Duration = Duration::from_millis(1500);
const LOCK_POLL: Duration = Duration::from_micros(500);
/// How often a rename may lose its folder to someone who is removing empty ones.
const RENAME_ATTEMPTS: usize = 32;

pub(super) struct Directory {
    root: PathBuf,
    id: Vec<u8>,
}

/// A synced file that has no key yet. It is removed when dropped.
struct Staged {
    path: PathBuf,
    file: File,
}

impl Drop for Staged {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Turns "no such file" into `None`.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn random_name() -> String {
    format!("{:032x}", SystemEntropy.next())
}

impl Directory {
    /// Makes `root` a store if it is not one, and removes what crashed writers left in it.
    pub(super) fn open(root: &Path) -> io::Result<Self> {
        for folder in [LOCKS, STAGING] {
            fs::create_dir_all(root.join(folder))?;
        }
        let mut directory = Self { root: root.to_owned(), id: Vec::new() };
        let opening = File::create(root.join(LOCKS).join("open"))?;
        opening.lock()?;
        directory.remove_abandoned_files()?;
        let marker = root.join(MARKER);
        if !marker.try_exists()? {
            fs::rename(&directory.stage(random_name().as_bytes())?.path, &marker)?;
            // Folders further up may be closed to us; those were not made just now.
            for folder in root.ancestors().map_while(|folder| File::open(folder).ok()) {
                folder.sync_all().ok();
            }
        }
        directory.id = fs::read(marker)?;
        Ok(directory)
    }

    fn remove_abandoned_files(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(STAGING))? {
            let path = entry?.path();
            if let Ok(file) = File::options().write(true).open(&path)
                && file.try_lock().is_ok()
            {
                if_present(fs::remove_file(path))?;
            }
        }
        Ok(())
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn check_marker(&self) -> Result<(), Fault> {
        match if_present(fs::read(self.root.join(MARKER))).map_err(|error| self.fault(&error))? {
            Some(id) if id == self.id => Ok(()),
            _ => Err(Fault::Permanent(format!(
                "{} is no longer the store that was opened: its {MARKER} file is gone or differs; \
                 restore the directory, or restart to use what is there now",
                self.root.display()
            ))),
        }
    }

    /// The fault for an error that changed no key.
    pub(super) fn fault(&self, error: &io::Error) -> Fault {
        let cause = format!("{}: {error}", self.root.display());
        match error.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Fault::Permanent(cause),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Fault::Permanent(cause),
            _ => Fault::Transient(cause),
        }
    }

    /// The key's file and its size. A folder is not a key.
    pub(super) fn open_key(&self, key: &Key) -> io::Result<Option<(File, u64)>> {
        let Some(file) = if_present(File::open(self.root.join(key.as_str())))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        Ok(metadata.is_file().then_some((file, metadata.len())))
    }

    /// Replaces the key's file if `allowed`, which is asked under the key's lock.
    pub(super) fn write_if(
        &self,
        key: &Key,
        body: &[u8],
        allowed: impl FnOnce() -> io::Result<bool>,
    ) -> Result<bool, Fault> {
        let fault = |error| self.fault(&error);
        let staged = self.stage(body).map_err(fault)?;
        let _lock = self.lock(key).map_err(fault)?;
        if !allowed().map_err(fault)? {
            return Ok(false);
        }
        self.rename(&staged.path, key).map_err(fault)?;
        self.sync_folders(key).map(|()| true)
    }

    /// Removes the key and the folders that this empties. A power cut may bring it back.
    pub(super) fn remove(&self, key: &Key) -> io::Result<()> {
        let _lock = self.lock(key)?;
        if self.open_key(key)?.is_some() {
            fs::remove_file(self.root.join(key.as_str()))?;
        }
        for folder in self.folders_of(key).rev() {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Syncs every folder on the way to the key: another writer may have made one and not synced it.
    pub(super) fn sync_folders(&self, key: &Key) -> Result<(), Fault> {
        (self.folders_of(key).rev().chain([self.root.clone()]))
            .try_for_each(|folder| File::open(folder)?.sync_all())
            .map_err(|error| Fault::Unclear(format!("syncing {}: {error}", self.root.display())))
    }

    /// The file system's time, which on a network mount is the server's. It needs no free space.
    pub(super) fn time(&self) -> io::Result<DateTime<Utc>> {
        Ok(File::create(self.root.join(CLOCK))?.metadata()?.modified()?.into())
    }

    /// The folders between the root and the key, outermost first.
    fn folders_of(&self, key: &Key) -> impl DoubleEndedIterator<Item = PathBuf> {
        let key = key.as_str();
        key.match_indices('/').map(|(end, _)| self.root.join(&key[..end]))
    }

    fn stage(&self, body: &[u8]) -> io::Result<Staged> {
        let path = self.root.join(STAGING).join(random_name());
        let mut staged = Staged { file: File::create_new(&path)?, path };
        staged.file.lock()?;
        staged.file.write_all(body)?;
        staged.file.sync_all()?;
        Ok(staged)
    }

    fn lock(&self, key: &Key) -> io::Result<File> {
        let name = hex::encode(&Sha256::digest(key.as_str())[..1]);
        let file =
            File::options().create(true).append(true).open(self.root.join(LOCKS).join(name))?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    thread::sleep(LOCK_POLL);
                }
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other("another writer is holding the key's lock"));
                }
            }
        }
    }

    /// Folders are made one by one, so that a vanished root is never made again.
    fn rename(&self, staged: &Path, key: &Key) -> io::Result<()> {
        let target = self.root.join(key.as_str());
        for _ in 1..RENAME_ATTEMPTS {
            match fs::rename(staged, &target) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    for folder in self.folders_of(key) {
                        match fs::create_dir(folder).map_err(|error| (error.kind(), error)) {
                            Ok(()) | Err((ErrorKind::AlreadyExists | ErrorKind::NotFound, _)) => {}
                            Err((_, error)) => return Err(error),
                        }
                    }
                }
                Err(error) if error.kind() == ErrorKind::IsADirectory => fs::remove_dir(&target)?,
                outcome => return outcome,
            }
        }
        fs::rename(staged, &target)
    }
}
