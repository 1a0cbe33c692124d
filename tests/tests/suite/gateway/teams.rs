//! What many teams on one gateway need: their own listings, revocation and quotas.

use std::time::Duration;

use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, PublicationPage};
use pubgate_storage::Clock;
use pubgate_tests::fixtures::{attached, shared, tiny};
use pubgate_tests::gateway::{Call, DAY, Fleet, eventually, token, token_with};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, TestStore};
use reqwest::Method;
use serde_json::json;

on_every_store!(a_quota_refuses_only_new_bytes_of_its_own_namespace);

fn named(namespace: &str, revision: &str, scope: &str) -> Identity {
    Identity::shared(namespace, revision, 1, Wire::REFERENCE, scope)
}

async fn listed(call: Call) -> Vec<String> {
    let page: PublicationPage = call.await.expect(200).parse();
    let describe = |one: &pubgate_openapi::Publication| {
        format!("{} by {}", one.identity.revision, one.published_by.as_ref().unwrap())
    };
    let mut listed = Vec::from_iter(page.publications.iter().map(describe));
    listed.sort();
    listed
}

#[tokio::test]
async fn a_reader_lists_what_it_may_read_and_who_published_it_even_after_a_renewal() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    let put = |identity: Identity, by: &str| {
        node.put(&identity, tiny("a")).token(token(by, "*", &["publish"]))
    };
    put(named("shop", "open", "public"), "ci").await.expect(201);
    put(named("shop", "closed", "payroll"), "ci").await.expect(201);
    put(named("other", "foreign", "public"), "ci").await.expect(201);
    put(attached("handle"), "ann").await.expect(201);
    put(attached("handle"), "bob").await.expect(201);

    let grant = json!([{"namespace": "shop", "actions": ["read"], "scopes": ["public"]}]);
    let ann = token_with(json!({"sub": "ann", "pubgate": grant}));
    let list = || node.public(Method::GET, "/v1/publications").token(&ann);
    assert_eq!(listed(list()).await, ["open by ci", "r1 by ann"]);
    list().query("namespace", "other").await.refused(403, "forbidden");
    list().token(token("t", "*", &["apply"])).await.refused(403, "forbidden");

    fleet.clock.advance(DAY * 16);
    let warmed = node.admin("warm", json!({"identity": shared("open")})).await.json();
    assert_eq!(warmed["results"][0]["outcome"], "published");
    assert_eq!(listed(list()).await, ["open by ci"]);
}

#[tokio::test]
async fn listings_cost_a_page_of_calls_and_one_key_costs_one_read() {
    let (node, envelope) = (Fleet::in_memory().await.quiet().start().await, tiny("a"));
    let mut last = String::new();
    for at in 0..130 {
        node.publish(&named(&format!("team{at}"), "r", "s"), envelope.clone()).await;
        last = node.publish(&shared(&at.to_string()), envelope.clone()).await.key;
    }
    let list = || node.internal(Method::GET, "/internal/v1/publications");
    node.store.take_calls();
    assert_eq!(listed(list()).await.len(), 200);
    assert_eq!(node.store.count(CallKind::List), 1);

    node.store.take_calls();
    assert_eq!(
        listed(list().query("namespace", "shop").query("key", &last[..8])).await,
        ["129 by tester"]
    );
    assert_eq!(node.store.count(CallKind::Get), 1);
    list().query("namespace", "shop").query("key", "../x").await.refused(400, "invalid_request");

    let grants = ["shop", "team1*"].map(|name| json!({"namespace": name, "actions": ["admin"]}));
    let some = token_with(json!({"pubgate": grants}));
    assert_eq!(listed(list().token(&some)).await.len(), 130 + 41);
    let rest = list().token(&some).query("cursor", "records/team12.0/z");
    assert_eq!(listed(rest).await.len(), 10 + 7);
}

#[tokio::test]
async fn a_revocation_holds_at_once_reaches_other_replicas_and_survives_a_restart() {
    let fleet = Fleet::in_memory().await.set("cache.revalidate = '100ms'");
    let (node, other) = (fleet.start().await, fleet.start().await);
    node.publish(&shared("r1"), tiny("a")).await;
    let grant = json!([{"namespace": "shop", "actions": ["read"], "scopes": ["*"]}]);
    let now = fleet.clock.now().timestamp();
    let tokens = [
        ("ann", "a1", json!(now)),
        ("ann", "a2", json!(now)),
        ("bob", "b1", json!(now - 1)),
        ("bob", "b2", json!(null)),
        ("bob", "b3", json!(now + 60)),
        ("a1", "bob", json!(now)),
    ]
    .map(|(subject, id, issued)| {
        token_with(json!({"sub": subject, "jti": id, "iat": issued, "pubgate": grant}))
    });
    let statuses = async |node: &pubgate_tests::gateway::Node| {
        let mut statuses = Vec::new();
        for token in &tokens {
            statuses.push(node.get(&shared("r1")).token(token).await.status);
        }
        statuses
    };
    assert_eq!(statuses(&other).await, [200; 6]);

    let revoke = |body| node.admin("revocations", body);
    revoke(json!({"id": "a1"}))
        .token(token("t", "shop", &["admin"]))
        .await
        .refused(403, "forbidden");
    for malformed in [json!({}), json!({"id": "a1", "subject": "ann"}), json!({"subject": ""})] {
        revoke(malformed).await.refused(400, "invalid_request");
    }
    for body in [
        json!({"id": "a1"}),
        json!({"subject": "bob"}),
        json!({"subject": "ann", "issuer": "https://other"}),
    ] {
        revoke(body).await.expect(200);
    }
    let expected = [401, 200, 401, 401, 200, 200];
    assert_eq!(statuses(&node).await, expected);
    eventually("it arrives", async || statuses(&other).await == expected).await;
    assert_eq!(statuses(&fleet.start().await).await, expected);
    let attach = other.public(Method::POST, "/vgi/public/vgi.v2/catalog_attach").token(&tokens[0]);
    assert!(attach.await.expect(401).text().contains("revoked"));

    revoke(json!({"subject": "bob", "undo": true})).await.expect(200);
    assert_eq!(statuses(&node).await, [401, 200, 200, 200, 200, 200]);
}

async fn a_quota_refuses_only_new_bytes_of_its_own_namespace(store: &TestStore) {
    let size = Fleet::on(store).start().await.publish(&shared("a"), tiny("a")).await.stored_size;
    let fleet = Fleet::on(store)
        .set(&format!("quotas = [{{ namespace = 'sh*', stored_bytes = {} }}]", size * 5 / 2));
    let node = fleet.start().await;
    node.publish(&shared("b"), tiny("b")).await;
    let refused = node.put(&shared("c"), tiny("c")).await.refused(413, "too_large");
    assert!(refused.detail.contains("quota"), "{}", refused.detail);
    node.get(&shared("c")).await.expect(404);
    fleet.start().await.publish(&shared("the same bytes"), tiny("b")).await;
    node.publish(&named("shed", "c", "s"), tiny("c")).await;

    node.admin("purge", json!({"namespace": "shop"})).await.expect(200);
    fleet.clock.advance(Duration::from_secs(1));
    node.publish(&shared("c"), tiny("c")).await;
}

#[tokio::test]
async fn an_upload_that_failed_takes_nothing_from_a_quota() {
    let size = Fleet::in_memory().await.start().await.publish(&shared("a"), tiny("a")).await;
    let quota =
        format!("quotas = [{{ namespace = '*', stored_bytes = {} }}]", size.stored_size + 9);
    let fleet = Fleet::in_memory().await.set(&quota);
    let node = fleet.start().await;
    node.store.once(|call| call.kind == CallKind::PutObject, Effect::denied());
    node.put(&shared("a"), tiny("a")).await.expect(503);
    node.publish(&shared("a"), tiny("a")).await;
}
