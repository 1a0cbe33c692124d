//! The files of a local store, and the blocking steps that change them.
//!
//! A key changes only under its lock, by the rename of a synced file or by an unlink. The change is
//! visible at once, but is on disk only after its folders are synced. So a writer syncs them before
//! it reports success, and a reader calls [`Directory::ensure_synced`] before it reports anything.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::{DateTime, Utc};

use super::{
    if_present,
    lock::{Lock, LockFile},
};
use crate::{Entropy, Fault, Key, SystemEntropy};

/// The file that contains the store's random id. Without this check, an unmounted volume would look
/// like an empty store.
const MARKER: &str = ".pubgate-store";
const LOCKS: &str = ".locks";
/// Files being written, each locked by its writer.
const STAGING: &str = ".staging";
const CLOCK: &str = ".clock";

/// The longest wait for a key's lock. It is bounded because a suspended process keeps its locks,
/// and each waiter occupies a thread.
const LOCK_WAIT: Duration = Duration::from_millis(1500);
/// How many times a rename is tried. Other processes may remove the target folder in between,
/// because it is empty.
const RENAME_ATTEMPTS: usize = 32;

/// Flushes the entries of a folder to the disk. Tests pass one that fails or stalls.
pub(super) type SyncFolder = Box<dyn Fn(&Path) -> io::Result<()> + Send + Sync>;

pub(super) struct Directory {
    root: PathBuf,
    id: Vec<u8>,
    sync: SyncFolder,
}

/// A synced temporary file that has not been renamed to its key yet. It is removed when dropped.
struct StagedFile {
    path: PathBuf,
    file: File,
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

fn random_name() -> String {
    format!("{:032x}", SystemEntropy.next())
}

/// Whether `error` is `EIO`. Only after that error does POSIX leave it unspecified whether a rename
/// or an unlink took effect.
fn is_device_error(error: &io::Error) -> bool {
    error.raw_os_error() == Some(5)
}

impl Directory {
    /// Makes `root` a store if it is not one, and removes what crashed writers left in it.
    pub(super) fn open(root: &Path, sync: SyncFolder) -> io::Result<Self> {
        for folder in [LOCKS, STAGING] {
            fs::create_dir_all(root.join(folder))?;
        }
        let mut directory = Self { root: root.to_owned(), id: Vec::new(), sync };
        let opening = File::create(root.join(LOCKS).join("open"))?;
        opening.lock()?;
        directory.remove_abandoned_files()?;
        let marker = root.join(MARKER);
        if !marker.try_exists()? {
            // Write the marker last, so that the next start repeats the whole initialization if
            // this one fails.
            directory.sync_path_to_root()?;
            fs::rename(&directory.stage(random_name().as_bytes())?.path, &marker)?;
        }
        directory.id = fs::read(marker)?;
        Ok(directory)
    }

    /// Syncs the root and its ancestors, any of which may be newly created. Only a device error is
    /// reported: if we cannot open a folder, or its file system cannot sync, we did not create it.
    fn sync_path_to_root(&self) -> io::Result<()> {
        let mut errors = self.root.ancestors().filter_map(|folder| (self.sync)(folder).err());
        errors.find(is_device_error).map_or(Ok(()), Err)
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

    /// Converts an I/O error after which no key has changed.
    pub(super) fn fault(&self, error: &io::Error) -> Fault {
        let cause = format!("{}: {error}", self.root.display());
        match error.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Fault::Permanent(cause),
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Fault::Permanent(cause),
            _ => Fault::Transient(cause),
        }
    }

    /// Opens the key's file, and returns it with its size. Returns `None` if the path is missing or
    /// is a folder.
    pub(super) fn open_key(&self, key: &Key) -> io::Result<Option<(File, u64)>> {
        let Some(file) = if_present(File::open(self.root.join(key.as_str())))? else {
            return Ok(None);
        };
        let metadata = file.metadata()?;
        Ok(metadata.is_file().then_some((file, metadata.len())))
    }

    /// Replaces the key's file if `allowed` returns true, and returns whether it did. `allowed` is
    /// called while the key is locked.
    pub(super) fn write_if(
        &self,
        key: &Key,
        body: &[u8],
        allowed: impl FnOnce() -> io::Result<bool>,
    ) -> Result<bool, Fault> {
        let fault = |error| self.fault(&error);
        let staged = self.stage(body).map_err(fault)?;
        let mut lock = self.lock(key).map_err(fault)?;
        if !allowed().map_err(fault)? {
            return Ok(false);
        }
        lock.mark_unsynced(key).map_err(fault)?;
        self.finish_change(&lock, key, self.rename(&staged.path, key)).map(|()| true)
    }

    /// Removes the key, and the folders that this leaves empty.
    pub(super) fn remove(&self, key: &Key) -> Result<(), Fault> {
        let fault = |error| self.fault(&error);
        let mut lock = self.lock(key).map_err(fault)?;
        if self.open_key(key).map_err(fault)?.is_some() {
            // Ignore a failure to mark the key. Marking needs free space, and a full disk must not
            // prevent a delete.
            lock.mark_unsynced(key).ok();
            self.finish_change(&lock, key, fs::remove_file(self.root.join(key.as_str())))?;
        }
        for folder in self.folders_of(key).rev() {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Ensures that the state of `key` that the caller has just read is durable on disk. It never
    /// waits for a lock.
    pub(super) fn ensure_synced(&self, key: &Key) -> io::Result<()> {
        let file = self.lock_file(key);
        if !file.names(key)? {
            return Ok(());
        }
        match file.lock(Duration::ZERO) {
            Ok(Some(mut lock)) => lock.finish_earlier_change(|key| self.sync_folders(key)),
            // The writer still holds the lock, or the file system has become read-only.
            Ok(None) | Err(_) => self.sync_folders(key),
        }
    }

    /// Syncs every folder on the way to the key, since another writer may have created one and not
    /// synced it. If a folder was removed after a delete, syncing its parent covers the delete.
    pub(super) fn sync_folders(&self, key: &Key) -> io::Result<()> {
        let synced = (self.folders_of(key).rev())
            .try_for_each(|folder| if_present((self.sync)(&folder)).map(drop))
            .and_then(|()| (self.sync)(&self.root));
        synced.map_err(|error| io::Error::new(error.kind(), format!("syncing a folder: {error}")))
    }

    /// Returns the file system's time, which on a network mount is the server's. This works even on
    /// a full disk.
    pub(super) fn time(&self) -> io::Result<DateTime<Utc>> {
        Ok(File::create(self.root.join(CLOCK))?.metadata()?.modified()?.into())
    }

    /// Syncs the folders after a rename or an unlink, whose result is `changed`. The key stays
    /// marked as unsynced if the change may have happened but was not synced.
    fn finish_change(&self, lock: &Lock, key: &Key, changed: io::Result<()>) -> Result<(), Fault> {
        let unclear = |error| Fault::Unclear(format!("{}: {error}", self.root.display()));
        let outcome = match changed {
            Ok(()) => Ok(self.sync_folders(key).map_err(unclear)?),
            Err(error) if is_device_error(&error) => return Err(unclear(error)),
            Err(error) => Err(self.fault(&error)),
        };
        // Ignore a failure to clear the mark, which only costs the next reader an extra sync.
        lock.mark_synced().ok();
        outcome
    }

    /// The folders between the root and the key, outermost first.
    fn folders_of(&self, key: &Key) -> impl DoubleEndedIterator<Item = PathBuf> {
        let key = key.as_str();
        key.match_indices('/').map(|(end, _)| self.root.join(&key[..end]))
    }

    fn stage(&self, body: &[u8]) -> io::Result<StagedFile> {
        let path = self.root.join(STAGING).join(random_name());
        let mut staged = StagedFile { file: File::create_new(&path)?, path };
        staged.file.lock()?;
        staged.file.write_all(body)?;
        staged.file.sync_all()?;
        Ok(staged)
    }

    fn lock_file(&self, key: &Key) -> LockFile {
        LockFile::of(&self.root.join(LOCKS), key)
    }

    /// Takes the key's lock. Once it is held, every earlier change to the key is on disk.
    fn lock(&self, key: &Key) -> io::Result<Lock> {
        let busy = || io::Error::other("another writer is holding the key's lock");
        let mut lock = self.lock_file(key).lock(LOCK_WAIT)?.ok_or_else(busy)?;
        lock.finish_earlier_change(|key| self.sync_folders(key))?;
        Ok(lock)
    }

    /// Renames `staged` to the key's path. Missing folders are created one by one, so that a root
    /// which has vanished is not recreated.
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
