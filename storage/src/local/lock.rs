//! Per-key locks. A lock file also contains the key's name while a change to the key is not yet
//! synced.
//!
//! These are kernel file locks, so they are released when their process dies. If a sync fails or
//! the process dies, the name stays in the file, which tells other processes to sync that key
//! before relying on it. The name need not survive a power cut, because any change that survives
//! one is already on disk.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use sha2::{Digest, Sha256};

use super::if_present;
use crate::Key;

const POLL: Duration = Duration::from_micros(500);

/// One of at most 256 files, shared by all keys whose SHA-256 starts with the same byte. It is
/// never removed.
pub(super) struct LockFile(PathBuf);

/// A held lock, which is released when dropped.
pub(super) struct Lock(File);

impl LockFile {
    pub(super) fn of(folder: &Path, key: &Key) -> Self {
        Self(folder.join(hex::encode(&Sha256::digest(key.as_str())[..1])))
    }

    /// Takes the lock. `None` means that another holder kept it for all of `wait`.
    pub(super) fn lock(&self, wait: Duration) -> io::Result<Option<Lock>> {
        let file = File::options().create(true).read(true).append(true).open(&self.0)?;
        let deadline = Instant::now() + wait;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock(file))),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => thread::sleep(POLL),
                Err(TryLockError::WouldBlock) => return Ok(None),
            }
        }
    }

    /// Whether a change to `key` is under way, or was left unsynced. This does not take the lock.
    pub(super) fn names(&self, key: &Key) -> io::Result<bool> {
        Ok(if_present(fs::read(&self.0))?.is_some_and(|named| named == key.as_str().as_bytes()))
    }
}

impl Lock {
    /// Calls `sync` on the key that an earlier holder left unsynced, if any, and clears its name.
    pub(super) fn finish_earlier_change(
        &mut self,
        sync: impl FnOnce(&Key) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut named = Vec::new();
        if self.0.read_to_end(&mut named)? == 0 {
            return Ok(());
        }
        // Text that is not a valid key was truncated, either before its change began or by a power
        // cut. Neither case needs a sync.
        if let Ok(key) = Key::parse(&String::from_utf8_lossy(&named)) {
            sync(&key)?;
        }
        self.mark_synced()
    }

    /// Writes the name of `key` to the lock file. Call this before changing the key.
    pub(super) fn mark_unsynced(&mut self, key: &Key) -> io::Result<()> {
        self.0.write_all(key.as_str().as_bytes())
    }

    pub(super) fn mark_synced(&self) -> io::Result<()> {
        self.0.set_len(0)
    }
}
