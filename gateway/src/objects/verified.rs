//! The objects that this replica has read whole. The list is bounded, and an object that drops out
//! of it is read again.

use std::num::NonZeroUsize;

use chrono::{DateTime, Utc};
use lru::LruCache;
use parking_lot::Mutex;
use pubgate_storage::Key;

use crate::format::{Contents, StoredObject, paths};

const CAPACITY: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// A namespace and an envelope's digest.
pub(super) type EnvelopeId = (String, String);

/// What an object was found to hold.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Observed {
    pub(super) sha256: String,
    pub(super) catalog_version: i64,
    pub(super) etag: Option<String>,
}

impl From<&Contents> for Observed {
    fn from(Contents { sha256, catalog_version, etag, .. }: &Contents) -> Self {
        Self { sha256: sha256.clone(), catalog_version: *catalog_version, etag: etag.clone() }
    }
}

pub(super) struct Verified {
    by_name: Mutex<LruCache<Key, Observed>>,
    /// For each envelope, the verified object that is kept the longest.
    by_envelope: Mutex<LruCache<EnvelopeId, StoredObject>>,
}

impl Verified {
    pub(super) fn new() -> Self {
        Self {
            by_name: Mutex::new(LruCache::new(CAPACITY)),
            by_envelope: Mutex::new(LruCache::new(CAPACITY)),
        }
    }

    pub(super) fn insert(&self, namespace: &str, object: &StoredObject, observed: Observed) {
        let envelope = (namespace.to_owned(), observed.sha256.clone());
        self.by_name.lock().put(object.name.clone(), observed);
        let end = |object: &StoredObject| paths::end_of_object(&object.name);
        let mut by_envelope = self.by_envelope.lock();
        if by_envelope.get(&envelope).is_none_or(|known| end(known) <= end(object)) {
            by_envelope.put(envelope, object.clone());
        }
    }

    pub(super) fn get(&self, name: &Key) -> Option<Observed> {
        self.by_name.lock().get(name).cloned()
    }

    /// A verified object that holds `envelope` and is kept until `until` at least.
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
