//! A bounded cache of the objects that this replica has downloaded and verified. An evicted object
//! is verified again on its next use.

use std::num::NonZeroUsize;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_storage::Key;

use crate::format::{Contents, StoredObject, paths};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A namespace and an envelope's digest.
pub(super) type EnvelopeId = (String, String);

/// The digest and header fields that verification found in an object.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct ObservedContents {
    pub(super) sha256: String,
    pub(super) catalog_version: i64,
    pub(super) etag: Option<String>,
}

impl From<&Contents> for ObservedContents {
    fn from(Contents { sha256, catalog_version, etag, .. }: &Contents) -> Self {
        Self { sha256: sha256.clone(), catalog_version: *catalog_version, etag: etag.clone() }
    }
}

pub(super) struct VerifiedCache {
    by_name: Mutex<LruCache<Key, ObservedContents>>,
    /// For each envelope, the verified object that is kept the longest.
    by_envelope: Mutex<LruCache<EnvelopeId, StoredObject>>,
}

impl VerifiedCache {
    pub(super) fn new() -> Self {
        Self {
            by_name: Mutex::new(LruCache::new(CAPACITY)),
            by_envelope: Mutex::new(LruCache::new(CAPACITY)),
        }
    }

    pub(super) fn insert(
        &self,
        namespace: &str,
        object: &StoredObject,
        observed: ObservedContents,
    ) {
        let envelope = (namespace.to_owned(), observed.sha256.clone());
        self.by_name.lock().put(object.name.clone(), observed);
        let end = |object: &StoredObject| paths::end_of_object(&object.name);
        let mut by_envelope = self.by_envelope.lock();
        if by_envelope.get(&envelope).is_none_or(|known| end(known) <= end(object)) {
            by_envelope.put(envelope, object.clone());
        }
    }

    pub(super) fn get(&self, name: &Key) -> Option<ObservedContents> {
        self.by_name.lock().get(name).cloned()
    }

    /// Returns a verified object that contains `envelope` and is retained at least until `until`.
    pub(super) fn holding(
        &self,
        envelope: &EnvelopeId,
        until: DateTime<Utc>,
    ) -> Option<StoredObject> {
        let object = self.by_envelope.lock().get(envelope).cloned()?;
        let lasts = paths::end_of_object(&object.name).is_some_and(|end| until <= end);
        (lasts && self.by_name.lock().contains(&object.name)).then_some(object)
    }

    pub(super) fn forget_object(&self, name: &Key) {
        self.by_name.lock().pop(name);
    }

    pub(super) fn forget_envelope(&self, envelope: &EnvelopeId) {
        self.by_envelope.lock().pop(envelope);
    }
}
