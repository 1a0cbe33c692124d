//! What the console reads. Nothing here writes, and nothing that it returns holds a URL.
//!
//! A revision is looked up in the store on every call, so what was invalidated or withdrawn is gone
//! at once, whatever is still decoded in memory.

mod directory;
mod shelf;

use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};

pub(crate) use self::directory::{Category, Directory, Item, Search};
pub(super) use self::shelf::Shelf;
use super::{CONCURRENT_CALLS, Error, Manager, StoredCatalog};

/// Names that are counted in one namespace: one call to a store.
pub(crate) const MAX_COUNTED: usize = 1000;

/// A namespace, as far as listing its names tells.
pub(crate) struct Overview {
    pub(crate) namespace: String,
    /// Ended ones included; at most [`MAX_COUNTED`].
    pub(crate) publications: usize,
    pub(crate) histories: usize,
    /// Unknown where there was too much to count.
    pub(crate) changed_at: Option<DateTime<Utc>>,
}

/// What a revision's record says beside its identity.
pub(crate) struct Facts {
    pub(crate) manifest_id: String,
    pub(crate) raw_size: u64,
    pub(crate) stored_size: u64,
    pub(crate) required_profiles: Vec<String>,
    /// When it was published or, for a history entry, applied.
    pub(crate) since: DateTime<Utc>,
    /// A history entry has no end.
    pub(crate) until: Option<DateTime<Utc>>,
}

impl StoredCatalog {
    pub(crate) fn facts(&self) -> Facts {
        let generation = &self.generation;
        Facts {
            manifest_id: generation.manifest_id.clone(),
            raw_size: generation.contents.raw_size,
            stored_size: generation.object.size,
            required_profiles: generation.contents.required_profiles.clone(),
            since: generation.published_at,
            until: self.sequence.is_none().then_some(generation.retain_until),
        }
    }
}

impl Manager {
    /// The time by which ages are told.
    pub(crate) fn time(&self) -> DateTime<Utc> {
        self.now()
    }

    /// Two listings for each namespace, and no read.
    pub(crate) async fn overviews(&self, namespaces: Vec<String>) -> Result<Vec<Overview>, Error> {
        let overviews = stream::iter(namespaces).map(|namespace| self.overview(namespace));
        overviews.buffered(CONCURRENT_CALLS).try_collect().await
    }

    async fn overview(&self, namespace: String) -> Result<Overview, Error> {
        let records = self.parts.publications.names(&namespace, MAX_COUNTED).await?;
        let pointers = self.parts.histories.names(&namespace, MAX_COUNTED).await?;
        let latest = records.iter().chain(&pointers).map(|entry| entry.modified).max();
        Ok(Overview {
            namespace,
            publications: records.len(),
            histories: pointers.len(),
            changed_at: latest.filter(|_| records.len().max(pointers.len()) < MAX_COUNTED),
        })
    }

    /// Runs a search, or the making of a page, off the async threads.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.parts.runtime.compute(work).await
    }
}
