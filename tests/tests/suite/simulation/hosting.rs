//! The callers of the hosting scenario: operators who deploy, withdraw and purge in two wires, and clients
//! that stay attached while they move between replicas.

use std::cell::RefCell;
use std::sync::LazyLock;

use bytes::Bytes;
use futures::future::join_all;
use pubgate_catalog::Wire;
use pubgate_openapi::Identity;
use pubgate_tests::gateway::Answer;
use pubgate_tests::inline::Inline;
use pubgate_tests::vgi::Attached;
use serde_json::json;

use super::model::hosting::NAMESPACE;
use super::world::{Process, World};

const VIEWS: [&str; 4] = ["a", "b", "c", "d"];
const READS_PER_ROUND: usize = 5;

/// Two wires whose catalogs here differ in nothing but their encoding.
static WIRES: LazyLock<[Wire; 2]> =
    LazyLock::new(|| ["vgi.v2/2.2".parse().unwrap(), Wire::REFERENCE]);

/// For each wire, a catalog for each view that holds only that view.
static CATALOGS: LazyLock<[[Bytes; 4]; 2]> = LazyLock::new(|| {
    let build = |view, wire| {
        let description = format!("[[view]]\nname = '{view}'\nsql = 'SELECT 1'");
        pubgate_catalog::description::build(&description, Some(wire)).unwrap().bytes.into()
    };
    WIRES.map(|wire| VIEWS.map(|view| build(view, wire)))
});

/// The clients, one for each wire. They stay attached from round to round.
#[derive(Default)]
pub(super) struct Clients([RefCell<Option<Attached>>; 2]);

async fn unless_killed<T>(process: &Process, send: impl AsyncFnOnce(&Inline) -> T) -> Option<T> {
    process.killed.run_until_cancelled(Box::pin(send(&process.node))).await
}

impl World {
    pub(super) async fn hosting_callers(&self) {
        // An operator stops deployments before a purge, so a round has one or the other.
        let operators = async {
            match self.pick(0..8) {
                0 => self.purge().await,
                _ => drop(join_all((0..2).map(|_| self.operator())).await),
            }
        };
        futures::join!(operators, join_all((0..WIRES.len()).map(|index| self.client(index))));
    }

    async fn operator(&self) {
        self.pause(self.one_of(&[50, 500, 4000])).await;
        match self.pick(0..8) {
            0 => self.withdraw().await,
            1 => {
                unless_killed(&self.any_replica(), async |node| node.admin("gc", json!({})).await)
                    .await
            }
            _ => self.deploy().await,
        };
    }

    /// Allows only the dropping of the view that it planned against, and says so in its revision.
    async fn deploy(&self) -> Option<Answer> {
        let (wire, view, at) =
            (self.pick(0..WIRES.len()), self.pick(0..VIEWS.len()), self.any_replica());
        let (replaced, expected) = self.model.lock().hosting_plan(WIRES[wire]);
        let revision = format!("{} replacing {replaced}", VIEWS[view]);
        let identity = Identity::shared(NAMESPACE, revision, 1, WIRES[wire], "public");
        let envelope = CATALOGS[wire][view].clone();
        let published =
            unless_killed(&at, async |node| node.put(&identity, envelope).await).await?;
        let sha256 = (published.status < 300).then(|| published.descriptor().sha256)?;
        let allow = [format!("drop_view:main.{replaced}")];
        let body = json!({"identity": identity, "sha256": sha256, "expected_sequence": expected, "allow": allow});
        let path = format!("/v1/catalogs/{NAMESPACE}/apply");
        unless_killed(&at, async |node| node.post(&path, body).await).await
    }

    async fn purge(&self) {
        self.pause(4000).await;
        let before = self.model.lock().purge_began();
        let purge =
            async |node: &Inline| node.admin("purge", json!({"namespace": NAMESPACE})).await;
        let answer = unless_killed(&self.any_replica(), purge).await;
        if answer.is_some_and(|answer| answer.status == 200 && answer.json()["done"] == true) {
            self.model.lock().purge_finished(before);
        }
    }

    async fn withdraw(&self) -> Option<Answer> {
        let (key, id) = self.model.lock().hosted_generation()?;
        let body = json!({"namespace": NAMESPACE, "key": key, "manifest_id": id, "withdraw": true});
        unless_killed(&self.any_replica(), async |node| node.admin("invalidate", body).await).await
    }

    async fn client(&self, index: usize) {
        for _ in 0..READS_PER_ROUND {
            self.pause(self.one_of(&[500, 4000])).await;
            let (at, mut client) = (self.any_replica(), self.clients.0[index].take());
            let held = client
                .as_ref()
                .and_then(|client| client.catalog.as_ref())
                .map(|catalog| catalog.version);
            let began = self.model.lock().hosted_read_began(at.id);
            let read = async |node: &Inline| {
                if client.is_none() {
                    client = Some(Attached::new(node, WIRES[index], NAMESPACE, None).await?);
                }
                client.as_mut().unwrap().views(node).await
            };
            if let Some(read) = unless_killed(&at, read).await {
                self.model.lock().hosted_read_ended(at.id, began, held, read);
            }
            self.clients.0[index].replace(client);
        }
    }
}
