//! Real gateways on loopback, in this process, with a clock and a store that the test controls.
//!
//! ```text
//! let fleet = Fleet::on(&store).set("cache.revalidate = '1h'");
//! let (a, b) = (fleet.start().await, fleet.start().await);
//! let descriptor = a.put(&shared("r1"), shop()).await.expect(201).descriptor();
//! fleet.clock.advance(DAY);
//! ```

mod answer;
mod node;

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::{EncodingKey, Header};
use pubgate::testing::Dependencies;
use pubgate::{Config, Gateway};
use pubgate_storage::{Key, SystemEntropy};
use serde_json::{Value, json};

pub use self::answer::{Answer, Call, follow};
pub use self::node::Node;
use crate::stores::{FaultyBackend, StoreKind, TestClock, TestStore};

/// Every fleet's `auth.secret`.
pub const SECRET: &str = "a secret that is for tests and nothing else";
/// One hour.
pub const HOUR: Duration = Duration::from_secs(3600);
/// One day.
pub const DAY: Duration = Duration::from_secs(86_400);

/// The store, clock and settings that some replicas share.
#[derive(Clone)]
pub struct Fleet {
    /// The store.
    pub store: TestStore,
    /// The clock of the replicas and of the store. It starts at the real time.
    pub clock: Arc<TestClock>,
    settings: toml::Table,
}

impl Fleet {
    /// A fleet on `store`, with free ports, no periodic collector, and otherwise default settings.
    pub fn on(store: &TestStore) -> Self {
        let clock = TestClock::starting_at(chrono::Utc::now());
        let fleet = Self { store: store.clone(), clock, settings: store.toml().parse().unwrap() };
        fleet.set(&format!(
            "server = {{ listen = '127.0.0.1:0', internal_listen = '127.0.0.1:0' }}
             auth.secret = '{SECRET}'
             gc.interval = '0s'"
        ))
    }

    /// A fleet on a new store in memory.
    pub async fn in_memory() -> Self {
        Self::on(&TestStore::new(StoreKind::Memory).await)
    }

    /// Merges TOML into the settings.
    #[must_use]
    pub fn set(mut self, settings: &str) -> Self {
        fn merge(into: &mut toml::Table, from: toml::Table) {
            for (key, value) in from {
                match (into.get_mut(&key), value) {
                    (Some(toml::Value::Table(into)), toml::Value::Table(from)) => merge(into, from),
                    (_, value) => drop(into.insert(key, value)),
                }
            }
        }
        merge(&mut self.settings, settings.parse().unwrap());
        self
    }

    /// Postpones background rereads, so that only the test's own requests call the store.
    #[must_use]
    pub fn quiet(self) -> Self {
        self.set("cache.revalidate = '10m'")
    }

    /// The settings, as a gateway reads them.
    pub fn config(&self) -> Config {
        Config::from_toml(&self.settings.to_string()).unwrap_or_else(|faults| panic!("{faults}"))
    }

    /// Starts one more replica, waits until it is ready, and clears the store calls of its startup.
    pub async fn start(&self) -> Node {
        self.try_start().await.unwrap()
    }

    /// As [`Self::start`], but returns an error if the replica does not start.
    pub async fn try_start(&self) -> anyhow::Result<Node> {
        let store = FaultyBackend::new(self.store.backend());
        store.set_store_clock(self.clock.clone());
        let dependencies =
            Dependencies::new(store.clone(), self.clock.clone(), Arc::new(SystemEntropy));
        let gateway = Gateway::start_in(dependencies, self.config()).await?;
        gateway.ready().await?;
        store.take_calls();
        Ok(Node::new(gateway, store))
    }

    /// The keys in the store below `folder`.
    pub async fn keys(&self, folder: &str) -> Vec<Key> {
        let (repository, folder) = (self.store.repository(), folder.parse().unwrap());
        let entries = repository.list(&folder, None, usize::MAX).await.unwrap();
        entries.into_iter().map(|entry| entry.key).collect()
    }

    /// The only object in the store.
    pub async fn only_object(&self) -> Key {
        let [object] = self.keys("objects").await.try_into().expect("one object");
        object
    }

    /// Whether the store holds no record and no object.
    pub async fn is_empty(&self) -> bool {
        self.keys("records").await.is_empty() && self.keys("objects").await.is_empty()
    }
}

/// A token with these claims. The issuer, audience, subject and expiry have valid defaults.
pub fn token_with(claims: Value) -> String {
    let mut all = json!({"iss": "pubgate", "aud": "pubgate", "sub": "tester", "exp": 1u64 << 33});
    all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
    let key = EncodingKey::from_secret(SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), &all, &key).unwrap()
}

/// A token for `subject` with one grant, in every scope.
pub fn token(subject: &str, namespace: &str, actions: &[&str]) -> String {
    let grant = json!({"namespace": namespace, "actions": actions, "scopes": ["*"]});
    token_with(json!({"sub": subject, "pubgate": [grant]}))
}

/// A token for subject `tester` that may do everything.
pub fn full_access_token() -> String {
    token("tester", "*", &["publish", "apply", "admin"])
}

/// Waits for background work to make `check` true.
pub async fn eventually(what: &str, mut check: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !check().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), polling).await.expect(what);
}
