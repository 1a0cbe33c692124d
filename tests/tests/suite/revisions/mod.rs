//! Plan and apply over HTTP: `current`, its history, and the entries' copies.

mod applying;
mod faults;
mod keeping;
mod requests;

use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_openapi::{Current, Descriptor, History, HistoryEntry, Plan};
use pubgate_tests::fixtures::shared;
use pubgate_tests::gateway::{Call, Fleet, Node, follow};
use reqwest::Method;
use serde_json::{Value, json};

/// A catalog with these views and nothing else: adding one is safe, and dropping one is breaking.
fn with_views(names: &[&str]) -> Bytes {
    let views = names.iter().map(|name| format!("[[view]]\nname = '{name}'\nsql = 'SELECT 1'\n"));
    pubgate_catalog::description::build(&String::from_iter(views), None).unwrap().bytes.into()
}

/// The identity of [`shared`] as a caller writes it, without the namespace.
fn identity(revision: &str) -> Value {
    json!({"revision": revision, "version": 1, "wire": Wire::REFERENCE, "scope": "public"})
}

fn post(node: &Node, route: &str, body: &Value) -> Call {
    node.public(Method::POST, &format!("/v1/catalogs/shop/{route}")).body(body.to_string())
}

fn get(node: &Node, route: &str) -> Call {
    let call = node.public(Method::GET, &format!("/v1/catalogs/shop/{route}"));
    call.query("scope", "public").query("wire", Wire::REFERENCE.as_str())
}

async fn plan(node: &Node, revision: &str) -> Plan {
    post(node, "plan", &json!({"identity": identity(revision)})).await.expect(200).parse()
}

/// Plans `revision`, and returns the body of an apply that allows every step.
async fn planned(node: &Node, revision: &str) -> Value {
    let plan = plan(node, revision).await;
    json!({
        "identity": identity(revision),
        "sha256": plan.sha256,
        "expected_sequence": plan.expected_sequence,
        "allow": Vec::from_iter(plan.blocked(&[]).map(|step| &step.id)),
    })
}

async fn apply(node: &Node, revision: &str) -> HistoryEntry {
    post(node, "apply", &planned(node, revision).await).await.expect(200).parse()
}

/// Publishes and applies a revision with one view, which is named after it.
async fn deploy(node: &Node, revision: &str) -> Descriptor {
    let descriptor = node.publish(&shared(revision), with_views(&[revision])).await;
    apply(node, revision).await;
    descriptor
}

async fn history(node: &Node) -> History {
    get(node, "history").await.expect(200).parse()
}

/// The revisions in the history, newest first.
async fn revisions(node: &Node) -> Vec<String> {
    history(node).await.entries.into_iter().map(|entry| entry.identity.revision).collect()
}

async fn current(node: &Node) -> Current {
    get(node, "current").await.expect(200).parse()
}

/// Downloads the envelope of `current` or `history/N`.
async fn contents(node: &Node, route: &str) -> Bytes {
    follow(&get(node, route).await.expect(200).descriptor()).await
}

/// The sequence numbers in the names of the stored copies.
async fn copies(fleet: &Fleet) -> Vec<u64> {
    let number = |name: &str| name.rsplit('/').next()?.split('-').next()?.parse().ok();
    fleet.keys("objects/history").await.iter().map(|key| number(key.as_str()).unwrap()).collect()
}

fn withdraw(node: &Node, Descriptor { key, manifest_id, .. }: &Descriptor) -> Call {
    let body =
        json!({"namespace": "shop", "key": key, "manifest_id": manifest_id, "withdraw": true});
    node.admin("invalidate", body)
}
