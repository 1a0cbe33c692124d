//! Replicas with no socket and no thread, so that they run under tokio's paused clock.
//! A request is a direct call into a replica's router. When a replica follows a URL, that becomes a
//! call to its [`FaultyBackend`].

mod network;

use std::sync::{Arc, LazyLock, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::http::{Method, Request, Uri};
use bytes::Bytes;
use pubgate::Config;
use pubgate::testing::{Dependencies, Replica};
use pubgate_openapi::{Descriptor, Identity};
use pubgate_storage::{Backend, Clock};
use serde_json::{Value, json};
use tower::ServiceExt;
use url::form_urlencoded::Serializer;

use self::network::Network;
pub use self::network::object_of;
use crate::gateway::{Answer, SECRET, full_access_token};
use crate::stores::{FaultyBackend, SeededEntropy};

/// The base of the URLs that these replicas sign. Nothing connects to it.
pub const BASE: &str = "https://pubgate.test";

/// The default settings with the periodic collector off, plus the TOML in `settings`.
pub fn config(settings: &str) -> Config {
    let toml = format!("store.url = 'memory://'\nauth.secret = '{SECRET}'\ngc.interval = '0s'");
    Config::from_toml(&format!("{toml}\n{settings}")).unwrap_or_else(|faults| panic!("{faults}"))
}

/// A replica. Its methods send requests with a token that may do everything.
pub struct Inline {
    /// This replica's own wrapper of the store, which records its calls and injects faults.
    pub store: Arc<FaultyBackend>,
    replica: Replica,
    public: OnceLock<Router>,
    internal: OnceLock<Router>,
}

impl Inline {
    /// Starts a replica, and clears the store calls of its startup. Each replica needs its own
    /// `seed`, or two of them would generate the same ids.
    pub async fn start(
        backend: Arc<dyn Backend>,
        clock: Arc<dyn Clock>,
        config: &Config,
        seed: u64,
    ) -> Self {
        Self::start_with(|_| (), backend, clock, config, seed).await
    }

    /// As [`Self::start`], with the replica's dependencies changed by `adjust`.
    pub async fn start_with(
        adjust: impl FnOnce(&mut Dependencies),
        backend: Arc<dyn Backend>,
        clock: Arc<dyn Clock>,
        config: &Config,
        seed: u64,
    ) -> Self {
        let store = FaultyBackend::new(backend);
        let mut dependencies = Dependencies::new(store.clone(), clock, SeededEntropy::new(seed));
        dependencies.simulated = Some(Arc::new(Network(store.clone())));
        adjust(&mut dependencies);
        let base = BASE.parse().unwrap();
        let replica = Replica::start(dependencies, config, &base, None).await.unwrap();
        store.take_calls();
        Self { store, replica, public: OnceLock::new(), internal: OnceLock::new() }
    }

    /// Sends a request to the listener that has its route.
    pub async fn send(&self, mut request: Request<Body>) -> Answer {
        static BEARER: LazyLock<String> =
            LazyLock::new(|| format!("Bearer {}", full_access_token()));
        request.headers_mut().insert("authorization", BEARER.parse().unwrap());
        let router =
            match ["/v1/", "/vgi/"].iter().any(|root| request.uri().path().starts_with(root)) {
                true => self.public.get_or_init(|| self.replica.public()),
                false => self.internal.get_or_init(|| self.replica.internal()),
            };
        let (head, body) = router.clone().oneshot(request).await.unwrap().into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        Answer { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// Gets a path, or a URL under [`BASE`].
    pub async fn fetch(&self, url: &str) -> Answer {
        self.send(Request::get(url).body(Body::empty()).unwrap()).await
    }

    /// Posts JSON to a path.
    pub async fn post(&self, path: &str, body: Value) -> Answer {
        self.send(Request::post(path).body(body.to_string().into()).unwrap()).await
    }

    /// Asks for the descriptor.
    pub async fn get(&self, identity: &Identity) -> Answer {
        self.send(Request::get(publication_uri(identity, "", &[])).body(Body::empty()).unwrap())
            .await
    }

    /// Asks for the descriptor, with `Cache-Control: no-cache`.
    pub async fn recheck(&self, identity: &Identity) -> Answer {
        let request =
            Request::get(publication_uri(identity, "", &[])).header("cache-control", "no-cache");
        self.send(request.body(Body::empty()).unwrap()).await
    }

    /// Sends an envelope by PUT.
    pub async fn put(&self, identity: &Identity, envelope: Bytes) -> Answer {
        self.send(Request::put(publication_uri(identity, "", &[])).body(envelope.into()).unwrap())
            .await
    }

    /// Publishes an envelope, and asserts that this call created the publication.
    pub async fn publish(&self, identity: &Identity, envelope: Bytes) -> Descriptor {
        self.put(identity, envelope).await.expect(201).descriptor()
    }

    /// Calls the lease route, with the query field `wait` or `lease`.
    pub async fn lease(&self, method: Method, identity: &Identity, field: (&str, &str)) -> Answer {
        let request =
            Request::builder().method(method).uri(publication_uri(identity, "/lease", &[field]));
        self.send(request.body(Body::empty()).unwrap()).await
    }

    /// Posts to `/internal/v1/{route}`.
    pub async fn admin(&self, route: &str, body: Value) -> Answer {
        self.post(&format!("/internal/v1/{route}"), body).await
    }

    /// Asks to retire a descriptor's generation.
    pub async fn invalidate(&self, descriptor: &Descriptor) -> Answer {
        let Descriptor { namespace, key, manifest_id, .. } = descriptor;
        let body = json!({"namespace": namespace, "key": key, "manifest_id": manifest_id});
        self.admin("invalidate", body).await
    }

    /// Imports an envelope on the reference wire, as an SDK would have published it.
    pub async fn import(&self, identity: &Identity, envelope: &Bytes) -> Answer {
        let manifest = network::sdk_manifest(envelope);
        self.admin("import", json!({"identity": identity, "manifest": manifest})).await
    }
}

fn publication_uri(identity: &Identity, suffix: &str, more: &[(&str, &str)]) -> Uri {
    let query =
        Serializer::new(String::new()).extend_pairs(identity.query()).extend_pairs(more).finish();
    format!("/v1/catalogs/{}/publication{suffix}?{query}", identity.namespace).parse().unwrap()
}
