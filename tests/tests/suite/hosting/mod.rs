//! Hosted catalogs: what clients that attach to the gateway itself are promised.

mod delivery;
mod faults;
mod gate;
mod promises;
mod races;
mod requests;

use std::time::Duration;

use bytes::Bytes;
use pubgate_catalog::{Header, Wire};
use pubgate_openapi::{Descriptor, HistoryEntry, Hosted, Identity, Plan};
use pubgate_tests::gateway::{Call, Fleet, Node};
use pubgate_tests::vgi::Attached;
use reqwest::Method;
use serde_json::{Value, json};

const V32: Wire = Wire::REFERENCE;
const REVALIDATE: Duration = Duration::from_secs(5);

fn v22() -> Wire {
    "vgi.v2/2.2".parse().unwrap()
}

/// A catalog with one readable table, one without a scan, and these views.
fn with_views(names: &str, wire: Wire) -> Bytes {
    let tables = "
        [[table]]
        name = 'orders'
        columns = [{ name = 'id', type = 'BIGINT', primary_key = true }]
        scan = { function = 'read_parquet', arguments = ['s3://lake/orders/*.parquet'] }
        [[table]]
        name = 'drafts'
        columns = [{ name = 'id', type = 'BIGINT' }]
    ";
    let views = names
        .split_whitespace()
        .map(|name| format!("[[view]]\nname = '{name}'\nsql = 'SELECT 1'\n"));
    let description = format!("{tables}\n{}", String::from_iter(views));
    pubgate_catalog::description::build(&description, Some(wire)).unwrap().bytes.into()
}

fn post(node: &Node, route: &str, body: &Value) -> Call {
    node.public(Method::POST, &format!("/v1/catalogs/shop/{route}")).body(body.to_string())
}

/// Publishes [`with_views`] under a revision named after its views.
async fn publish(node: &Node, views: &str, wire: Wire) -> (Identity, Descriptor) {
    publish_envelope(node, views, wire, with_views(views, wire)).await
}

async fn publish_envelope(
    node: &Node,
    revision: &str,
    wire: Wire,
    envelope: Bytes,
) -> (Identity, Descriptor) {
    let version = Header::read(&envelope).unwrap().catalog_version;
    let identity = Identity::shared("shop", revision, version, wire, "public");
    let descriptor = node.put(&identity, envelope).await.descriptor();
    (identity, descriptor)
}

/// The body of an apply of the plan as it is now, with every step allowed.
async fn planned(node: &Node, identity: &Identity) -> Value {
    let plan: Plan = post(node, "plan", &json!({"identity": identity})).await.expect(200).parse();
    let allow = Vec::from_iter(plan.blocked(&[]).map(|step| &step.id));
    json!({"identity": identity, "sha256": plan.sha256, "expected_sequence": plan.expected_sequence, "allow": allow})
}

async fn apply(node: &Node, identity: &Identity) -> HistoryEntry {
    post(node, "apply", &planned(node, identity).await).await.expect(200).parse()
}

async fn deploy(node: &Node, views: &str, wire: Wire) -> Descriptor {
    let (identity, descriptor) = publish(node, views, wire).await;
    apply(node, &identity).await;
    descriptor
}

async fn withdraw(node: &Node, Descriptor { key, manifest_id, .. }: &Descriptor) -> Value {
    let body =
        json!({"namespace": "shop", "key": key, "manifest_id": manifest_id, "withdraw": true});
    node.admin("invalidate", body).await.expect(200).json()["withdrawn"].clone()
}

async fn hosted(node: &Node) -> Hosted {
    node.public(Method::GET, "/v1/catalogs/shop/hosted?scope=public").await.expect(200).parse()
}

async fn attach(node: &Node, wire: Wire) -> Attached {
    Attached::new(node, wire, "shop", None).await.unwrap()
}

/// The views that a new client of the reference wire sees.
async fn seen(node: &Node) -> String {
    attach(node, V32).await.views(node).await.unwrap().1
}

async fn two_replicas(fleet: &Fleet) -> (Node, Node) {
    (fleet.start().await, fleet.start().await)
}
