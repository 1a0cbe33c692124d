//! Two replicas on an empty store, and a summary of the store's contents for comparing runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use pubgate::Config;
use pubgate_openapi::{Descriptor, Identity};
use pubgate_storage::{Backend, Key};
use pubgate_tests::fixtures::{shared, tiny};
use pubgate_tests::gateway::follow;
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{StoreKind, TestClock, TestStore};
use serde_json::{Value, json};

/// The envelope that the operation under test publishes.
pub(super) static OURS: LazyLock<Bytes> = LazyLock::new(|| tiny("ours"));
/// A different envelope, for other publishers.
pub(super) static THEIRS: LazyLock<Bytes> = LazyLock::new(|| tiny("theirs"));

/// The identity that each operation acts on. The collector must leave it alone.
pub(super) fn test_identity() -> Identity {
    shared("r1")
}

pub(super) struct Setup {
    pub(super) store: TestStore,
    pub(super) clock: Arc<TestClock>,
    /// The replica whose store calls get the fault.
    pub(super) faulty: Inline,
    pub(super) other: Inline,
    backend: Arc<dyn Backend>,
}

/// What a store holds, without the ids and seconds that differ from run to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct StoreState {
    /// The state and sequence number of each record and lease.
    pub(super) records: BTreeMap<Key, (String, u64)>,
    pub(super) objects: BTreeSet<Key>,
    /// Whether a record holds a live generation of [`test_identity`].
    pub(super) is_test_identity_live: bool,
}

impl Setup {
    /// A setup without background rereads, so that only the test's own requests call the store.
    pub(super) async fn quiet(kind: StoreKind) -> Self {
        static QUIET: LazyLock<Config> =
            LazyLock::new(|| inline::config("cache.revalidate = '10m'"));
        Self::new(kind, &QUIET).await
    }

    pub(super) async fn new(kind: StoreKind, config: &Config) -> Self {
        let (store, clock) = (TestStore::new(kind).await, TestClock::new());
        let backend = store.backend();
        let start = async |seed| {
            let replica = Inline::start(backend.clone(), clock.clone(), config, seed).await;
            replica.store.set_store_clock(clock.clone());
            replica
        };
        let (faulty, other) = futures::join!(start(1), start(2));
        Self { store, clock, faulty, other, backend }
    }

    /// The envelope at a descriptor's URL.
    pub(super) async fn follow(&self, descriptor: &Descriptor) -> Bytes {
        if self.store.can_sign() {
            return follow(descriptor).await;
        }
        let stored = self.other.fetch(&descriptor.url).await.expect(200).body;
        zstd::decode_all(&stored[..]).unwrap().into()
    }

    pub(super) async fn store_state(&self) -> StoreState {
        let keys = async |folder: &str| {
            let entries = self.backend.list(&folder.parse().unwrap(), None, 100).await.unwrap();
            entries.into_iter().map(|entry| entry.key)
        };
        let (mut records, mut is_test_identity_live) = (BTreeMap::new(), false);
        for key in keys("records").await.chain(keys("leases").await) {
            let Some((body, _)) = self.backend.get(&key, 1 << 20).await.unwrap() else { continue };
            let record: Value = serde_json::from_slice(&body).unwrap();
            is_test_identity_live |=
                record["state"] == "live" && record["identity"] == json!(test_identity());
            let fields = ["/state", "/reason", "/contents/sha256", "/object/name"];
            let state = fields.iter().filter_map(|field| record.pointer(field)?.as_str());
            let state = state.collect::<Vec<_>>().join(" ");
            records.insert(key, (state, record["sequence"].as_u64().unwrap()));
        }
        StoreState { records, objects: keys("objects").await.collect(), is_test_identity_live }
    }
}
