//! What workers, readers and operators do. The model sees each request and its answer.

use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join;
use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, Lease};
use pubgate_tests::fixtures::{sha256, shared, tiny};
use pubgate_tests::gateway::Answer;
use pubgate_tests::inline::Inline;
use reqwest::Method;
use serde_json::json;

use super::model::Request;
use super::world::{Process, REPLICAS, World};

const CALLS_PER_ROUND: usize = 3;
/// A failed delete leaves its `reaping` marker for 30 s, and two clocks may be 10 s apart.
const LONGEST_MARKER: Duration = Duration::from_secs(40);
const STEADY_READS: usize = 8;

/// There are only three, so that callers collide. The model tells them apart by revision.
static IDENTITIES: LazyLock<[Identity; 3]> = LazyLock::new(|| {
    let attached = |revision: &str| {
        Identity::attached("shop", revision, 1, Wire::REFERENCE, b"handle")
            .owned_by("pubgate", "tester")
    };
    [shared("shared-1"), shared("shared-2"), attached("attached")]
});

/// The valid envelopes, with their digests.
pub(super) static CATALOGS: LazyLock<[(Bytes, String); 3]> = LazyLock::new(|| {
    ["a", "b", "c"].map(tiny).map(|envelope| (envelope.clone(), sha256(&envelope)))
});

type IdentityRef = &'static Identity;

impl World {
    pub(super) fn any_identity(&self) -> IdentityRef {
        &IDENTITIES[self.pick(0..IDENTITIES.len())]
    }

    pub(super) fn any_replica(&self) -> Rc<Process> {
        self.replica(self.pick(0..REPLICAS))
    }

    /// Sends a request. Returns `None` if the replica crashed before it answered.
    async fn call(
        &self,
        process: &Process,
        identity: IdentityRef,
        request: Request,
        send: impl AsyncFnOnce(&Inline) -> Answer,
    ) -> Option<Answer> {
        if process.killed.is_cancelled() {
            return None;
        }
        let sent = self.model.lock().sent(process.id, &identity.revision, request);
        let answer = process.killed.run_until_cancelled(Box::pin(send(&process.node))).await;
        self.model.lock().answered(&sent, answer.as_ref());
        answer
    }

    /// Makes a few calls, most of them about `focus`.
    pub(super) async fn caller(&self, focus: IdentityRef) {
        for _ in 0..CALLS_PER_ROUND {
            self.pause(self.one_of(&[50, 500, 4000])).await;
            let identity = self.one_of(&[focus, focus, self.any_identity()]);
            let at = self.any_replica();
            match self.pick(0..25) {
                0..2 => self.get(&at, identity).await,
                2 => self.recheck(&at, identity).await,
                3..8 => self.put(&at, identity).await,
                8 => self.import(&at, identity).await,
                9..12 => self.work(&at, identity).await,
                12..15 => self.invalidate(&at, identity).await,
                15..17 => self.warm(&at, identity).await,
                17..20 => self.apply(&at, identity).await,
                20..22 => self.current(&at, identity).await,
                _ => self.collect(&at, identity).await,
            };
        }
    }

    /// Asks one replica for one descriptor often enough to keep it warm.
    pub(super) async fn steady_reader(&self, identity: IdentityRef) {
        let index = self.pick(0..REPLICAS);
        for _ in 0..STEADY_READS {
            self.get(&self.replica(index), identity).await;
            self.pause(4000).await;
        }
    }

    /// Checks that every replica accepts a publication of every identity once the faults have ended.
    pub(super) async fn converge(&self) {
        for identity in IDENTITIES.iter() {
            for index in 0..REPLICAS {
                let mut answer = self.put(&self.replica(index), identity).await;
                if answer.as_ref().is_some_and(|answer| answer.text().contains("the collector")) {
                    tokio::time::sleep(LONGEST_MARKER).await;
                    answer = self.put(&self.replica(index), identity).await;
                }
                self.model.lock().should_have_resumed(answer.as_ref());
            }
        }
    }

    async fn get(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        self.call(at, identity, Request::Get, async |node| node.get(identity).await).await
    }

    async fn recheck(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        self.call(at, identity, Request::Recheck, async |node| node.recheck(identity).await).await
    }

    async fn put(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let (envelope, sha256) = self.one_of(&*CATALOGS);
        let put = async |node: &Inline| node.put(identity, envelope).await;
        self.call(at, identity, Request::Publish { sha256 }, put).await
    }

    async fn import(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let (envelope, sha256) = self.one_of(&*CATALOGS);
        let import = async |node: &Inline| node.import(identity, &envelope).await;
        self.call(at, identity, Request::Publish { sha256 }, import).await
    }

    /// Acts as a worker. With the lease, it publishes, releases the lease, sends an invalid
    /// envelope, or disappears.
    async fn work(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let lease = async |at: &Process, method, field: (&str, &str)| {
            let send = async |node: &Inline| node.lease(method, identity, field).await;
            self.call(at, identity, Request::Lease, send).await
        };
        let outcome = lease(at, Method::POST, ("wait", self.one_of(&["0", "1"]))).await?;
        let id = (outcome.status == 201).then(|| outcome.parse::<Lease>().lease)?;
        self.pause(2000).await;
        if self.pick(0..3) == 0 {
            lease(&self.any_replica(), Method::POST, ("lease", &id)).await;
        }
        let at = self.any_replica();
        match self.pick(0..6) {
            0 => None,
            1 => lease(&at, Method::DELETE, ("lease", &id)).await,
            2 => {
                let invalid =
                    async |node: &Inline| node.put(identity, CATALOGS[0].0.slice(..99)).await;
                // By chance alone, an invalidation would rarely fall within a check.
                let refused = self.call(&at, identity, Request::PublishInvalid, invalid);
                join(refused, self.invalidate(&self.any_replica(), identity)).await.0
            }
            _ => self.put(&at, identity).await,
        }
    }

    /// Retires the latest generation, or an older one, and then asks the same replica for it.
    async fn invalidate(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let age = self.one_of(&[0, 0, 0, 1]);
        let (key, id) = self.model.lock().generation_to_invalidate(&identity.revision, age)?;
        let withdraw = self.pick(0..4) == 0;
        let body =
            json!({"namespace": "shop", "key": key, "manifest_id": id, "withdraw": withdraw});
        let send = async |node: &Inline| node.admin("invalidate", body).await;
        self.call(at, identity, Request::Invalidate { id, withdraw }, send).await;
        match self.pick(0..3) {
            0 => self.put(at, identity).await,
            _ => self.get(at, identity).await,
        }
    }

    /// Applies a revision. The catalogs differ only in their etags, so no plan is ever blocked.
    async fn apply(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let identity = if identity.scope.is_some() { identity } else { &IDENTITIES[0] };
        let (expected, sha256) = self.model.lock().planned(&identity.revision)?;
        self.pause(1000).await;
        let body = json!({"identity": identity, "sha256": sha256, "expected_sequence": expected});
        let send = async |node: &Inline| node.post("/v1/catalogs/shop/apply", body).await;
        self.call(at, identity, Request::Apply { expected, sha256 }, send).await
    }

    async fn current(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let path = "/v1/catalogs/shop/current?scope=public&wire=vgi.v3/3.2";
        self.call(at, identity, Request::Current, async |node| node.fetch(path).await).await
    }

    async fn warm(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let body = self.one_of(&[json!({"identity": identity}), json!({"namespace": "shop"})]);
        self.call(at, identity, Request::Warm, async |node| node.admin("warm", body).await).await
    }

    async fn collect(&self, at: &Process, identity: IdentityRef) -> Option<Answer> {
        let send = async |node: &Inline| node.admin("gc", json!({})).await;
        self.call(at, identity, Request::Collect, send).await
    }
}
