//! Decoded catalogs, for the console.
//!
//! Catalogs are decoded one at a time, and concurrent callers share the result. The envelopes of
//! the cached catalogs total at most `limits.raw_bytes`, unless only one catalog is cached. A
//! catalog is evicted after ten idle minutes.

mod index;

use std::sync::{Arc, Weak};
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pubgate_catalog::Wire;
use tokio::sync::Semaphore;
use tokio::time::Instant;

pub(crate) use self::index::{Category, IndexedCatalog, Item, Search};
use crate::config::Config;
use crate::error::Error;
use crate::history::{Histories, StoredCatalog};
use crate::runtime::{Runtime, SingleFlight};

const MAX_CATALOGS: usize = 4;
const IDLE: Duration = Duration::from_secs(600);
/// How long a catalog waits for others to be decoded before its caller gets 429.
const DECODE_WAIT: Duration = Duration::from_secs(30);

/// A namespace, and an envelope's digest and wire.
type CatalogId = (String, String, Wire);

/// Owns the decoded catalogs.
pub(crate) struct CatalogCache {
    max_raw_bytes: u64,
    runtime: Arc<Runtime>,
    histories: Arc<Histories>,
    cached: Mutex<LruCache<CatalogId, CacheEntry>>,
    loads: SingleFlight<CatalogId, Arc<IndexedCatalog>>,
    decoding: Semaphore,
}

struct CacheEntry {
    catalog: Arc<IndexedCatalog>,
    raw_size: u64,
    used_at: Instant,
}

impl CatalogCache {
    pub(crate) fn new(
        config: &Config,
        runtime: &Arc<Runtime>,
        histories: &Arc<Histories>,
    ) -> Arc<Self> {
        Arc::new(Self {
            max_raw_bytes: config.limits.raw_bytes,
            runtime: runtime.clone(),
            histories: histories.clone(),
            cached: Mutex::new(LruCache::unbounded()),
            loads: SingleFlight::new(runtime),
            decoding: Semaphore::new(1),
        })
    }

    /// A stored catalog, decoded and indexed, with its findings.
    pub(crate) async fn open(
        self: &Arc<Self>,
        stored: &StoredCatalog,
    ) -> Result<Arc<IndexedCatalog>, Error> {
        let id =
            (stored.target.namespace().to_owned(), stored.sha256().to_owned(), stored.target.wire);
        match self.get(&id) {
            Some(catalog) => Ok(catalog),
            None => {
                self.loads.join(id.clone(), self.clone().load(stored.clone(), id)).result().await
            }
        }
    }

    fn get(&self, id: &CatalogId) -> Option<Arc<IndexedCatalog>> {
        let mut cached = self.cached.lock();
        let entry = cached.get_mut(id)?;
        entry.used_at = Instant::now();
        Some(entry.catalog.clone())
    }

    async fn load(
        self: Arc<Self>,
        stored: StoredCatalog,
        id: CatalogId,
    ) -> Result<Arc<IndexedCatalog>, Error> {
        let permit = tokio::time::timeout(DECODE_WAIT, self.decoding.acquire()).await;
        let _permit = permit.map_err(|_| Error::busy("other catalogs are being opened"))?;
        if let Some(catalog) = self.get(&id) {
            return Ok(catalog);
        }
        let envelope = self.histories.envelope(&stored).await?;
        let raw_size = envelope.bytes().len() as u64;
        let evicted = self.evict_for(raw_size);
        let decode = move || {
            drop(evicted);
            IndexedCatalog::read(envelope.bytes(), stored.target.wire)
        };
        let catalog = Arc::new(self.runtime.compute(decode).await??);
        let entry = CacheEntry { catalog: catalog.clone(), raw_size, used_at: Instant::now() };
        self.cached.lock().put(id.clone(), entry);
        self.runtime.in_background(self.clone().drop_when_idle(id, Arc::downgrade(&catalog)));
        Ok(catalog)
    }

    /// Evicts the least recently used catalogs until one of `raw_size` fits. Returns the evicted
    /// ones so that the caller can drop them on the compute pool, because dropping a large catalog
    /// is slow.
    fn evict_for(&self, raw_size: u64) -> Vec<CacheEntry> {
        let room = self.max_raw_bytes.saturating_sub(raw_size);
        let (mut cached, mut evicted) = (self.cached.lock(), Vec::new());
        while cached.len() >= MAX_CATALOGS
            || cached.iter().map(|(_, entry)| entry.raw_size).sum::<u64>() > room
        {
            evicted.extend(cached.pop_lru().map(|(_, entry)| entry));
        }
        evicted
    }

    async fn drop_when_idle(self: Arc<Self>, id: CatalogId, catalog: Weak<IndexedCatalog>) {
        let is_ours = |entry: &&CacheEntry| Arc::as_ptr(&entry.catalog) == catalog.as_ptr();
        loop {
            let used_at = self.cached.lock().peek(&id).filter(is_ours).map(|entry| entry.used_at);
            let Some(used_at) = used_at else { return };
            if used_at + IDLE <= Instant::now() {
                break;
            }
            tokio::time::sleep_until(used_at + IDLE).await;
        }
        let idle = self.cached.lock().pop(&id);
        self.runtime.compute(move || drop(idle)).await.ok();
    }
}
