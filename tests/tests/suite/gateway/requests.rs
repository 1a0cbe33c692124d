//! Malformed requests get an error that names the cause.

use pubgate_tests::fixtures::{shared, shop};
use pubgate_tests::gateway::Fleet;
use reqwest::Method;
use serde_json::json;

#[tokio::test]
async fn a_malformed_identity_is_refused_by_the_name_of_its_field() {
    let node = Fleet::in_memory().await.start().await;
    let (rest, long) = ("version=1&wire=vgi.v3/3.2", "x".repeat(513));
    for (namespace, query, named) in [
        ("-a", format!("revision=r&scope=s&{rest}"), "namespace"),
        ("a%2Fb", format!("revision=r&scope=s&{rest}"), "namespace"),
        ("%FF", format!("revision=r&scope=s&{rest}"), "namespace"),
        ("a", format!("scope=s&{rest}"), "revision"),
        ("a", format!("revision=&scope=s&{rest}"), "revision"),
        ("a", format!("revision={long}&scope=s&{rest}"), "revision"),
        ("a", format!("revision=a&revision=b&scope=s&{rest}"), "revision"),
        ("a", format!("revision=%FF&scope=s&{rest}"), "UTF-8"),
        ("a", format!("revision=r&{rest}"), "exactly one"),
        ("a", format!("revision=r&scope=s&attachment={:064}&{rest}", 0), "exactly one"),
        ("a", format!("revision=r&scope=&{rest}"), "scope"),
        ("a", format!("revision=r&attachment=abc&{rest}"), "attachment"),
        ("a", format!("revision=r&scope=s&profile=x&{rest}"), "profile"),
        ("a", "revision=r&scope=s&version=1.5&wire=vgi.v3/3.2".into(), "version"),
        ("a", "revision=r&scope=s&version=1&wire=3.9".into(), "vgi.v3/3.2"),
        ("a", "revision=r&scope=s&version=1".into(), "wire"),
    ] {
        let path = format!("/v1/catalogs/{namespace}/publication?{query}");
        let problem = node.public(Method::GET, &path).await.refused(400, "invalid_request");
        assert!(problem.detail.contains(named), "{query}: {}", problem.detail);
    }
    assert_eq!(node.store.calls(), []);
}

#[tokio::test]
async fn profiles_name_one_publication_in_any_order() {
    let (node, identity) = (Fleet::in_memory().await.start().await, shared("r1"));
    node.put(&identity, shop()).query("profiles", "b.v1,a.v1").await.expect(201);
    node.get(&identity).query("profiles", "a.v1, b.v1,a.v1").await.expect(200);
    node.get(&identity).query("profiles", "a.v1").await.expect(404);
    node.get(&identity).query("profiles", "").await.expect(404);
}

#[tokio::test]
async fn a_malformed_body_is_refused_without_repeating_its_values() {
    let node = Fleet::in_memory().await.start().await;
    let (secret, mut misspelt) = ("hush".repeat(30), json!(shared("r")));
    misspelt["profile"] = json!(["a"]);
    for (route, body, named) in [
        ("gc", json!({&secret: true}), "unknown field"),
        ("warm", json!({"source": secret}), "[workers]"),
        ("warm", json!({"identity": misspelt}), "`profile`"),
        ("import", json!({"identity": misspelt}), "`profile`"),
        ("gc", json!({"dryrun": true}), "dryrun"),
        ("gc", json!({"dry_run": "yes"}), "dry_run"),
        ("gc", json!({"cursor": "nonsense"}), "cursor"),
        ("gc", json!([true]), "object"),
        ("warm", json!({}), "exactly one"),
        ("warm", json!({"source": "absent"}), "absent"),
        ("warm", json!({"identity": pubgate_tests::fixtures::attached("a")}), "subject"),
        ("invalidate", json!({"namespace": "a", "key": "../b", "manifest_id": "c"}), "key"),
        ("import", json!({"identity": shared("r"), "manifest": "https://a/?sig=hush"}), "manifest"),
    ] {
        let detail = node.admin(route, body).await.refused(400, "invalid_request").detail;
        assert!(detail.contains(named) && !detail.contains("hush"), "{route}: {detail}");
    }
    node.admin("gc", json!({"cursor": "x".repeat(1 << 20)})).await.refused(413, "too_large");
    for wait in ["-1", "NaN", "soon"] {
        let call = node.about(Method::POST, &shared("r"), "/lease").query("wait", wait);
        call.await.refused(400, "invalid_request");
    }
}

#[tokio::test]
async fn every_reply_has_a_request_id_and_a_harmless_one_is_kept() {
    let node = Fleet::in_memory().await.start().await;
    let wrong = node.about(Method::PATCH, &shared("r"), "").header("x-request-id", "trace-7").await;
    assert_eq!(wrong.header("allow"), Some("GET,HEAD,PUT"));
    assert_eq!(wrong.refused(405, "method_not_allowed").request_id, "trace-7");
    for path in ["/healthz", "/readyz"] {
        let answer =
            node.public(Method::GET, path).anonymous().header("x-request-id", "a\"b").await;
        assert_eq!(answer.expect(200).header("x-request-id").unwrap().len(), 24);
    }
}
