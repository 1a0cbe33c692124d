//! The proxy: two replicas in front of a worker that knows nothing of them.

mod bounds;
mod failures;
mod forwarding;
mod privacy;
mod snapshots;
mod worker;

use std::time::Duration;

use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::{Catalog, Wire, rpc};
use pubgate_openapi::{Publication, PublicationPage};
use pubgate_tests::gateway::{Answer, Call, Fleet, Node, eventually};
use pubgate_tests::vgi::path;
use reqwest::Method;

use self::worker::Worker;

const BASE: &str = "/workers/shop";
const MAX_AGE: Duration = Duration::from_secs(300);

struct Site {
    worker: Worker,
    fleet: Fleet,
    a: Node,
    b: Node,
}

impl Site {
    /// `entry` adds to `[workers.shop]`, and may go on to other sections.
    async fn start(entry: &str) -> Self {
        let worker = Worker::start().await;
        let settings =
            format!("[workers.shop]\nurl = '{}/base'\nproxy = true\n{entry}", worker.origin);
        let fleet = Fleet::in_memory().await.set(&settings);
        Self { a: fleet.start().await, b: fleet.start().await, worker, fleet }
    }

    async fn publications(&self) -> Vec<Publication> {
        let listed = self.a.internal(Method::GET, "/internal/v1/publications?namespace=shop").await;
        listed.expect(200).parse::<PublicationPage>().publications
    }

    /// The sum over both replicas of `pubgate_proxy_{name}_total` with this label.
    async fn count(&self, name: &str, label: &str, value: &str) -> f64 {
        let series = format!(r#"pubgate_proxy_{name}_total{{worker="shop",{label}="{value}"}}"#);
        self.a.metric(&series).await + self.b.metric(&series).await
    }

    async fn fallbacks(&self, reason: &str) -> f64 {
        self.count("fallbacks", "reason", reason).await
    }
}

/// A caller, who sends the same headers with every call.
#[derive(Clone)]
struct Client {
    wire: Wire,
    headers: Vec<(&'static str, String)>,
    handle: Vec<u8>,
}

fn user(token: &str) -> Client {
    Client::with("authorization", &format!("Bearer {token}"))
}

impl Client {
    fn with(header: &'static str, value: &str) -> Self {
        Self { wire: Wire::REFERENCE, headers: Vec::new(), handle: Vec::new() }.and(header, value)
    }

    fn and(mut self, header: &'static str, value: &str) -> Self {
        self.headers.push((header, value.to_owned()));
        self
    }

    fn holding(self, other: &Self) -> Self {
        Self { handle: other.handle.clone(), ..self }
    }

    fn post(&self, node: &Node, method: &str) -> Call {
        let call = node.public(Method::POST, &path(BASE, self.wire, method)).anonymous();
        self.headers.iter().fold(call, |call, (name, value)| call.header(name, value))
    }

    async fn attach(self, node: &Node) -> Self {
        let request = rpc::attach_request(self.wire, "shop", &[]);
        self.attach_by(node, request).await
    }

    async fn attach_by(self, node: &Node, request: Vec<u8>) -> Self {
        let cell = self.post(node, rpc::ATTACH).body(request).await.cell().unwrap();
        Self { handle: rpc::attach_result(&cell, self.wire).unwrap().attach_opaque_data, ..self }
    }

    fn contents(&self, node: &Node, etag: Option<&str>) -> Call {
        self.post(node, rpc::CONTENTS).body(rpc::contents_request(self.wire, &self.handle, etag))
    }

    async fn catalog(&self, node: &Node) -> Catalog {
        let envelope = reply::envelope(&self.contents(node, None).await.cell().unwrap());
        pubgate_catalog::decode(&envelope, self.wire).unwrap()
    }

    /// The name of the catalog's one view: its user, its name and its edition.
    async fn sees(&self, node: &Node) -> String {
        self.catalog(node).await.views[0].name.to_string()
    }

    async fn is_current(&self, node: &Node, held: &Catalog) -> bool {
        let etag = held.etag.as_deref().unwrap();
        let cell = self.contents(node, Some(etag)).await.cell().unwrap();
        reply::envelope(&cell) == reply::not_modified(held.version, etag)
    }
}

/// The status and the code of a failed call.
#[track_caller]
fn failed(answer: &Answer) -> (u16, String) {
    let failure = answer.rpc().unwrap_err();
    (failure.status, failure.code)
}
