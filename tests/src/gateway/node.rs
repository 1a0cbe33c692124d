//! One replica. Its methods send requests with a token that may do everything.

use std::sync::Arc;

use pubgate::Gateway;
use pubgate_openapi::{Descriptor, GcReport, Identity};
use reqwest::{Body, Method};
use serde_json::{Value, json};

use super::{Call, full_access_token};
use crate::stores::FaultyBackend;

/// A running replica. Dropping it stops it at once, with no graceful shutdown.
pub struct Node {
    /// The gateway.
    pub gateway: Gateway,
    /// This replica's own wrapper of the store, which records its calls and injects faults.
    pub store: Arc<FaultyBackend>,
}

impl Node {
    pub(super) fn new(gateway: Gateway, store: Arc<FaultyBackend>) -> Self {
        Self { gateway, store }
    }

    /// A request to the public listener.
    pub fn public(&self, method: Method, path: &str) -> Call {
        Call::new(method, self.gateway.public_url().join(path).unwrap()).token(full_access_token())
    }

    /// A request to the internal listener.
    pub fn internal(&self, method: Method, path: &str) -> Call {
        Call::new(method, self.gateway.internal_url().join(path).unwrap())
            .token(full_access_token())
    }

    /// A request to an identity's publication, or to `suffix` below it.
    pub fn about(&self, method: Method, identity: &Identity, suffix: &str) -> Call {
        let path = format!("/v1/catalogs/{}/publication{suffix}", identity.namespace);
        let with = |call: Call, (name, value): &(&str, String)| call.query(name, value);
        identity.query().iter().fold(self.public(method, &path), with)
    }

    /// Asks for the descriptor.
    pub fn get(&self, identity: &Identity) -> Call {
        self.about(Method::GET, identity, "")
    }

    /// Asks for the descriptor, with `Cache-Control: no-cache`.
    pub fn recheck(&self, identity: &Identity) -> Call {
        self.get(identity).header("cache-control", "no-cache")
    }

    /// Sends an envelope by PUT.
    pub fn put(&self, identity: &Identity, envelope: impl Into<Body>) -> Call {
        self.about(Method::PUT, identity, "").body(envelope)
    }

    /// Publishes an envelope, and asserts that this call created the publication.
    pub async fn publish(&self, identity: &Identity, envelope: impl Into<Body>) -> Descriptor {
        self.put(identity, envelope).await.expect(201).descriptor()
    }

    /// Asks for the lease, waiting up to `wait` seconds.
    pub fn lease(&self, identity: &Identity, wait: u64) -> Call {
        self.about(Method::POST, identity, "/lease").query("wait", &wait.to_string())
    }

    /// Posts to `/internal/v1/{route}`.
    pub fn admin(&self, route: &str, body: Value) -> Call {
        self.internal(Method::POST, &format!("/internal/v1/{route}")).body(body.to_string())
    }

    /// Asks to retire a descriptor's generation.
    pub fn invalidate(&self, descriptor: &Descriptor) -> Call {
        let Descriptor { namespace, key, manifest_id, .. } = descriptor;
        let body = json!({"namespace": namespace, "key": key, "manifest_id": manifest_id});
        self.admin("invalidate", body)
    }

    /// Runs the collector over every page, and adds up the reports.
    pub async fn collect(&self, dry_run: bool) -> GcReport {
        let mut total = GcReport::default();
        loop {
            let body = json!({"dry_run": dry_run, "cursor": total.next_cursor});
            total.absorb(self.admin("gc", body).await.expect(200).parse());
            if total.next_cursor.is_none() {
                return total;
            }
        }
    }

    /// The value of a series such as `pubgate_publications_total{outcome="created"}`; 0 if absent.
    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.internal(Method::GET, "/metrics").anonymous().await.expect(200).text();
        let value = text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.map_or(0.0, |value| value.parse().unwrap())
    }
}
