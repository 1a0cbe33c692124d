//! Caches the snapshots that this replica sends inline, up to `attach.cache_bytes`. The cache is
//! keyed by digest, so a snapshot's bytes can be reached only through its descriptor.

use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;

use super::ProxyServices;
use crate::attach::delivery::Contents;
use crate::config::Config;
use crate::error::Error;
use crate::intake::Envelope;
use crate::objects::Found;
use crate::publications::CachedDescriptor;
use crate::runtime::SingleFlight;

/// The memory that an entry is assumed to take besides its contents.
const ENTRY_BYTES: u64 = 8 << 10;

pub(super) struct InlineContents {
    capacity: u64,
    services: Arc<ProxyServices>,
    /// The entries by digest, and their total size in bytes.
    cached: Mutex<(LruCache<String, Arc<Contents>>, u64)>,
    downloads: SingleFlight<String, Option<Arc<Contents>>>,
}

impl InlineContents {
    pub(super) fn new(config: &Config, services: &Arc<ProxyServices>) -> Arc<Self> {
        Arc::new(Self {
            capacity: config.attach.cache_bytes,
            services: services.clone(),
            cached: Mutex::new((LruCache::unbounded(), 0)),
            downloads: SingleFlight::new(&services.runtime),
        })
    }

    /// The bytes of `published`, or `None` if its object is damaged and it has been retired.
    pub(super) async fn get(
        self: &Arc<Self>,
        published: &Arc<CachedDescriptor>,
    ) -> Result<Option<Arc<Contents>>, Error> {
        let cached = self.cached.lock().0.get(&published.descriptor.sha256).cloned();
        if cached.is_some() {
            return Ok(cached);
        }
        let (this, published) = (self.clone(), published.clone());
        let flight = self.downloads.join(published.descriptor.sha256.clone(), async move {
            let ProxyServices { objects, publications, .. } = &*this.services;
            let generation = published.generation();
            match objects.fetch(&generation.object, &generation.contents).await? {
                Found::Intact((envelope, _)) => this.insert(&published, &envelope).await.map(Some),
                Found::Damaged => {
                    publications.reverify(published.target(), generation).await.map(|()| None)
                }
            }
        });
        flight.result().await
    }

    /// Caches `envelope`, which must be the bytes of `published`.
    pub(super) async fn insert(
        &self,
        published: &CachedDescriptor,
        envelope: &Envelope,
    ) -> Result<Arc<Contents>, Error> {
        let contents = Arc::new(Contents::new(&self.services.intake, published, envelope).await?);
        let memory = |contents: Arc<Contents>| ENTRY_BYTES + contents.memory();
        let (entries, total) = &mut *self.cached.lock();
        *total += memory(contents.clone());
        *total -= entries.put(contents.sha256.clone(), contents.clone()).map_or(0, memory);
        while *total > self.capacity && entries.len() > 1 {
            *total -= entries.pop_lru().map_or(0, |(_, evicted)| memory(evicted));
        }
        Ok(contents)
    }
}
