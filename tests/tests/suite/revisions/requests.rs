//! Who may plan and apply, and how a malformed request is refused.

use pubgate_openapi::Identity;
use pubgate_tests::fixtures::{attached, shared};
use pubgate_tests::gateway::{Fleet, token, token_with};

use super::*;

#[tokio::test]
async fn each_route_needs_its_action_in_its_scope_before_the_store_is_asked() {
    let node = Fleet::in_memory().await.quiet().start().await;
    deploy(&node, "r1").await;
    let (to_apply, to_plan) = (planned(&node, "r1").await, json!({"identity": identity("r1")}));
    let reads = || {
        let gets = ["current", "history", "history/1"].map(|route| get(&node, route));
        gets.into_iter().chain([post(&node, "plan", &to_plan)])
    };
    let in_scopes = |scopes: &[&str]| {
        let grant = json!({"namespace": "shop", "actions": ["read", "apply"], "scopes": scopes});
        token_with(json!({"pubgate": [grant]}))
    };
    node.store.take_calls();
    for stranger in [token("s", "other", &["read", "apply"]), in_scopes(&["staff"]), in_scopes(&[])]
    {
        for call in reads().chain([post(&node, "apply", &to_apply)]) {
            call.token(&stranger).await.refused(403, "forbidden");
        }
    }
    for call in reads().chain([post(&node, "apply", &to_apply)]) {
        call.anonymous().await.refused(401, "unauthenticated");
    }
    let publisher = token("p", "shop", &["publish", "admin"]);
    post(&node, "apply", &to_apply).token(publisher).await.refused(403, "forbidden");
    let peeking = json!({"identity": identity("r1"), "from": shared("r1").in_scope(Some("staff"))});
    post(&node, "plan", &peeking).token(in_scopes(&["public"])).await.refused(403, "forbidden");
    assert_eq!(node.store.take_calls(), []);

    for call in reads() {
        call.token(token("r", "shop", &["read"])).await.expect(200);
    }
    post(&node, "apply", &to_apply).token(token("a", "shop", &["apply"])).await.expect(200);
}

#[tokio::test]
async fn a_malformed_request_names_its_fault() {
    let node = Fleet::in_memory().await.start().await;
    let elsewhere = Identity::shared("Shop", "r1", 1, Wire::REFERENCE, "public");
    let applying =
        |sha256| json!({"identity": identity("r1"), "sha256": sha256, "expected_sequence": 0});
    let current = || node.public(Method::GET, "/v1/catalogs/shop/current");
    let cases = [
        (post(&node, "plan", &json!({})), "identity"),
        (post(&node, "plan", &json!({"identity": elsewhere})), "namespace"),
        (post(&node, "plan", &json!({"identity": attached("handle")})), "shared `scope`"),
        (post(&node, "plan", &json!({"identity": identity("r1"), "form": identity("r0")})), "form"),
        (post(&node, "apply", &json!({"identity": identity("r1")})), "sha256"),
        (post(&node, "apply", &applying("abc")), "64 hex digits"),
        (current().query("scope", "public"), "wire"),
        (current().query("scope", "public").query("wire", "3.2"), "vgi.v3/3.2"),
        (current().query("scope", "").query("wire", "vgi.v3/3.2"), "scope"),
        (get(&node, "history/first"), "sequence"),
    ];
    for (call, cause) in cases {
        let detail = call.await.refused(400, "invalid_request").detail;
        assert!(detail.contains(cause), "{detail}");
    }
    post(&node, "plan", &json!({"identity": shared("r1")})).await.refused(404, "not_published");
}

#[tokio::test]
async fn each_namespace_scope_and_wire_has_its_own_history() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    let others = [
        ("Shop", "public", "vgi.v3/3.2"),
        ("shop", "Public", "vgi.v3/3.2"),
        ("shop", "public", "vgi.v3/3.3"),
    ];
    for (namespace, scope, wire) in others {
        let call = node.public(Method::GET, &format!("/v1/catalogs/{namespace}/history"));
        let history = call.query("scope", scope).query("wire", wire).await.expect(200).json();
        assert_eq!(history, json!({"sequence": 0, "current": null, "entries": []}));
    }
}

#[tokio::test]
async fn neither_the_history_nor_its_record_holds_a_url() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    current(&node).await;
    deploy(&node, "r2").await;
    let [name] = fleet.keys("pointers").await.try_into().unwrap();
    let (record, _) = fleet.store.backend().get(&name, 1 << 20).await.unwrap().unwrap();
    for text in [get(&node, "history").await.text(), String::from_utf8(record.into()).unwrap()] {
        assert!(
            text.contains("r1") && !text.contains("http") && !text.contains("signature"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn every_reply_is_labelled_as_json() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    for route in ["current", "history", "history/1"] {
        assert_eq!(get(&node, route).await.header("content-type"), Some("application/json"));
    }
}

#[tokio::test]
async fn an_apply_may_allow_tens_of_thousands_of_steps() {
    let node = Fleet::in_memory().await.start().await;
    let identity = shared("r1");
    let sha256 = node.publish(&identity, pubgate_tests::fixtures::tiny("a")).await.sha256;
    let allow = Vec::from_iter(
        (0..30_000).map(|at| format!("drop_column:warehouse.customer_orders:column_{at}")),
    );
    let body =
        json!({"identity": identity, "sha256": sha256, "expected_sequence": 0, "allow": allow});
    node.public(Method::POST, "/v1/catalogs/shop/apply").body(body.to_string()).await.expect(200);
}
