//! Who may do what. A refusal makes no store call, and does not reveal what exists.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use pubgate_catalog::Wire;
use pubgate_openapi::Identity;
use pubgate_tests::fixtures::{attached, shared, shop};
use pubgate_tests::gateway::{Fleet, full_access_token, token, token_with};
use reqwest::Method;
use serde_json::json;

#[tokio::test]
async fn a_bad_token_or_grant_is_refused_alike_whether_or_not_the_thing_exists() {
    let node = Fleet::in_memory().await.quiet().start().await;
    node.publish(&shared("exists"), shop()).await;
    node.store.take_calls();

    let everything = json!([{"namespace": "*", "actions": ["publish"], "scopes": ["*"]}]);
    let with_claim = |claim: &str, value| token_with(json!({claim: value, "pubgate": everything}));
    let granted = |grant| token_with(json!({"pubgate": [grant]}));
    let claims = full_access_token().split('.').nth(1).unwrap().to_owned();
    let unsigned = format!("{}.{claims}.", BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#));
    let table = [
        ("no token", String::new(), 401),
        ("expired", with_claim("exp", json!(1_000_000)), 401),
        ("not yet valid", with_claim("nbf", json!(1u64 << 32)), 401),
        ("wrong issuer", with_claim("iss", json!("other")), 401),
        ("wrong audience", with_claim("aud", json!("other")), 401),
        ("alg none", unsigned, 401),
        ("other namespace", token("t", "sho", &["publish"]), 403),
        ("namespace in another case", token("t", "Shop", &["publish"]), 403),
        ("other action", token("t", "shop", &["apply", "admin"]), 403),
        ("no scopes", granted(json!({"namespace": "shop", "actions": ["publish"]})), 403),
        (
            "other scope",
            granted(json!({"namespace": "shop", "actions": ["publish"], "scopes": ["pub"]})),
            403,
        ),
    ];
    for (case, token, status) in table {
        let code = if status == 401 { "unauthenticated" } else { "forbidden" };
        for (method, suffix) in [
            (Method::GET, ""),
            (Method::GET, "/reply"),
            (Method::PUT, ""),
            (Method::POST, "/lease"),
            (Method::DELETE, "/lease"),
        ] {
            let ask = async |revision| {
                let call = node.about(method.clone(), &shared(revision), suffix).body("junk");
                let call = if token.is_empty() { call.anonymous() } else { call.token(&token) };
                call.await.refused(status, code).detail
            };
            assert_eq!(ask("exists").await, ask("absent").await, "{case}");
        }
    }
    let reader = token("t", "sh*", &["read"]);
    node.get(&shared("exists")).token(&reader).await.expect(200);
    node.put(&shared("absent"), shop()).token(&reader).await.refused(403, "forbidden");
    node.lease(&shared("absent"), 0).token(&reader).await.refused(403, "forbidden");
    assert_eq!(node.store.calls(), []);
}

#[tokio::test]
async fn an_attachment_is_private_to_its_subject() {
    let (node, identity) = (Fleet::in_memory().await.start().await, attached("handle"));
    let of = |subject| {
        token_with(
            json!({"sub": subject, "pubgate": [{"namespace": "shop", "actions": ["publish"]}]}),
        )
    };
    node.put(&identity, shop()).token(of("ana")).await.expect(201);
    node.get(&identity).token(of("ana")).await.expect(200);
    node.get(&identity).token(of("ben")).await.refused(404, "not_published");
    let posing = node.get(&identity).query("subject", "ana").token(of("ben"));
    posing.await.refused(400, "invalid_request");
    let as_scope = identity.clone().in_scope(identity.attachment.as_deref());
    node.get(&as_scope).token(token("ana", "shop", &["read"])).await.refused(404, "not_published");
}

#[tokio::test]
async fn operators_reach_only_their_namespaces_and_only_on_the_internal_listener() {
    let node = Fleet::in_memory().await.start().await;
    let theirs = Identity::shared("depot", "r", 1, Wire::REFERENCE, "s");
    node.publish(&shared("r1"), shop()).await;
    let published = node.publish(&theirs, shop()).await;
    let (operator, worker) = (token("o", "shop", &["admin"]), token("w", "*", &["publish"]));

    let listed = || node.internal(Method::GET, "/internal/v1/publications");
    let page = listed().token(&operator).await.expect(200).json();
    assert_eq!(page["publications"].as_array().unwrap().len(), 1);
    assert_eq!(node.admin("verify", json!({})).token(&operator).await.json()["checked"], 1);
    for call in [
        listed().query("namespace", "depot"),
        node.invalidate(&published),
        node.admin("warm", json!({"namespace": "depot"})),
        node.admin("warm", json!({"identity": theirs})),
        node.admin("warm", json!({"source": "any"})),
        node.admin("verify", json!({"namespace": "depot"})),
        node.admin("gc", json!({"dry_run": true})),
    ] {
        call.token(&operator).await.refused(403, "forbidden");
    }
    listed().token(&worker).await.refused(403, "forbidden");
    listed().anonymous().await.refused(401, "unauthenticated");
    for path in ["/internal/v1/publications", "/metrics", "/console"] {
        node.public(Method::GET, path).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn a_subject_past_its_rate_is_told_to_wait_and_others_are_not() {
    let node = Fleet::in_memory().await.set("limits.requests_per_second = 1").start().await;
    let ask = |subject| node.get(&shared("r1")).token(token(subject, "shop", &["read"]));
    ask("eager").await.expect(404);
    let mut answer = ask("eager").await;
    while answer.status == 404 {
        answer = ask("eager").await;
    }
    answer.refused(429, "busy");
    ask("patient").await.expect(404);
}
