//! The few catalogs that people are looking at, decoded.
//!
//! One is decoded at a time, once for all who ask, while its envelope holds a share of the byte
//! budget. Together they stand for at most `limits.raw_bytes` of envelopes, or for one envelope,
//! and each is let go when nobody has asked for it for a while.

use std::sync::Arc;
use std::time::Duration;

use crate::runtime::Runtime;
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::Wire;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::Directory;
use crate::manager::{Error, Manager, StoredCatalog};
use crate::runtime::SingleFlight;

const MAX_CATALOGS: usize = 4;
const IDLE: Duration = Duration::from_secs(600);
/// How long a catalog waits for its turn before its caller is told to come back.
const PATIENCE: Duration = Duration::from_secs(30);

/// A namespace, and an envelope's digest and wire.
type Label = (String, String, Wire);

pub(in crate::manager) struct Shelf {
    held: Mutex<LruCache<Label, Held>>,
    loads: SingleFlight<Label, Arc<Directory>>,
    turn: Semaphore,
}

struct Held {
    directory: Arc<Directory>,
    raw_size: u64,
    used_at: Instant,
}

impl Shelf {
    pub(in crate::manager) fn new(tasks: &Runtime) -> Self {
        let held = Mutex::new(LruCache::unbounded());
        Self { held, loads: SingleFlight::new(tasks), turn: Semaphore::new(1) }
    }

    fn get(&self, label: &Label) -> Option<Arc<Directory>> {
        let mut shelf = self.held.lock();
        let held = shelf.get_mut(label)?;
        held.used_at = Instant::now();
        Some(held.directory.clone())
    }

    /// Takes out the least recently used until one more fits, with `room` bytes left to the others.
    fn make_room(&self, room: u64) -> Vec<Held> {
        let mut shelf = self.held.lock();
        let mut evicted = Vec::new();
        while shelf.len() >= MAX_CATALOGS
            || shelf.iter().map(|(_, held)| held.raw_size).sum::<u64>() > room
        {
            evicted.extend(shelf.pop_lru().map(|(_, held)| held));
        }
        evicted
    }

    /// When this catalog will have been idle for too long, if it is still here.
    fn idle_at(&self, label: &Label, directory: *const Directory) -> Option<Instant> {
        let shelf = self.held.lock();
        let held = shelf.peek(label).filter(|held| Arc::as_ptr(&held.directory) == directory)?;
        Some(held.used_at + IDLE)
    }
}

impl Manager {
    /// A revision's catalog and findings, ready to be searched.
    pub(crate) async fn directory(
        self: &Arc<Self>,
        revision: &StoredCatalog,
    ) -> Result<Arc<Directory>, Error> {
        let target = &revision.target;
        let label = (target.namespace().to_owned(), revision.sha256().to_owned(), target.wire);
        if let Some(directory) = self.shelf.get(&label) {
            return Ok(directory);
        }
        let load = self.clone().shelve(revision.clone(), label.clone());
        self.shelf.loads.join(label, load).result().await
    }

    async fn shelve(
        self: Arc<Self>,
        revision: StoredCatalog,
        label: Label,
    ) -> Result<Arc<Directory>, Error> {
        let turn = tokio::time::timeout(PATIENCE, self.shelf.turn.acquire()).await;
        let _turn = turn.map_err(|_| Error::busy("other catalogs are being opened"))?;
        if let Some(directory) = self.shelf.get(&label) {
            return Ok(directory);
        }
        let envelope = self.parts.histories.envelope(&revision).await?;
        let (raw_size, wire) = (envelope.bytes().len() as u64, revision.target.wire);
        let evicted = self.shelf.make_room(self.settings.raw_bytes.saturating_sub(raw_size));
        let read = move || {
            drop(evicted);
            Directory::read(envelope.bytes(), wire)
        };
        let directory = Arc::new(self.compute(read).await??);
        let held = Held { directory: directory.clone(), raw_size, used_at: Instant::now() };
        self.shelf.held.lock().put(label.clone(), held);

        let (this, watched) = (self.clone(), Arc::downgrade(&directory));
        self.parts.runtime.in_background(async move {
            loop {
                let Some(idle_at) = this.shelf.idle_at(&label, watched.as_ptr()) else { return };
                if idle_at <= Instant::now() {
                    break;
                }
                tokio::time::sleep_until(idle_at).await;
            }
            let idle = this.shelf.held.lock().pop(&label);
            this.compute(move || drop(idle)).await.ok();
        });
        Ok(directory)
    }
}
