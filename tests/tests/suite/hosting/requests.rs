//! The probe, CORS, the list of catalogs, and bad input.

use std::io::Write;

use pubgate_catalog::rpc;
use pubgate_tests::gateway::{token, token_with};
use pubgate_tests::vgi::path;

use super::*;

fn call(node: &Node, wire: Wire, method: &str, body: impl Into<reqwest::Body>) -> Call {
    node.public(Method::POST, &path("/vgi/public", wire, method)).body(body)
}

async fn serving() -> Node {
    let node = Fleet::in_memory().await.start().await;
    deploy(&node, "one", V32).await;
    node
}

#[tokio::test]
async fn the_probe_needs_no_token_and_is_the_same_for_every_scope() {
    let node = serving().await;
    for (method, path) in [
        (Method::OPTIONS, "/vgi/public/health"),
        (Method::HEAD, "/vgi/none/health"),
        (Method::GET, "/vgi/public//health"),
    ] {
        let answer = node.public(method, path).anonymous().await.expect(200);
        assert_eq!(answer.header("vgi-accept-max-response-bytes-support"), Some("true"));
        assert_eq!(answer.header("vgi-supported-encodings"), Some("zstd, gzip"));
        let newest = Wire::all().last().unwrap().revision();
        assert_eq!(answer.header("vgi-protocol-versions"), Some(&*format!("vgi.v3=3.0-{newest}")));
    }
}

#[tokio::test]
async fn a_missing_or_bad_token_gets_the_json_that_clients_show() {
    let node = serving().await;
    let attach = || call(&node, V32, rpc::ATTACH, rpc::attach_request(V32, "shop", &[]));
    for (attach, cause) in [
        (attach().anonymous(), "Bearer"),
        (attach().token(token_with(json!({"exp": 1}))), "expired"),
    ] {
        let answer = attach.await.expect(401);
        assert_eq!(answer.header("vgi-accept-max-response-bytes-support"), Some("true"));
        assert!(answer.json()["detail"].as_str().unwrap().contains(cause));
    }
}

#[tokio::test]
async fn a_caller_without_the_grant_cannot_tell_whether_a_catalog_exists() {
    let node = Fleet::in_memory().await.quiet().start().await;
    let elsewhere = token_with(
        json!({"pubgate": [{"namespace": "shop", "actions": ["read"], "scopes": ["other"]}]}),
    );
    let attempt = async |token: &str, pin| {
        let body = rpc::attach_request_pinned(V32, "shop", &[], &Default::default(), pin);
        call(&node, V32, rpc::ATTACH, body).token(token).await.rpc().unwrap_err()
    };
    let absent = attempt(&token("reader", "shop", &["read"]), None).await;
    deploy(&node, "one", V32).await;
    node.store.take_calls();
    for (token, pin) in
        [(&elsewhere, None), (&elsewhere, Some("@9")), (&token("a", "other", &["read"]), None)]
    {
        assert_eq!(attempt(token, pin).await, absent);
    }
    assert_eq!(node.store.take_calls(), []);
}

#[tokio::test]
async fn the_list_of_catalogs_holds_what_the_token_may_attach() {
    let node = serving().await;
    for (namespace, scope) in [("payroll", "public"), ("elsewhere", "a/b é")] {
        let identity = Identity::shared(namespace, "r1", 1, V32, scope);
        let sha256 = node.publish(&identity, with_views("", V32)).await.sha256;
        let body =
            json!({"identity": identity, "sha256": sha256, "expected_sequence": 0}).to_string();
        node.public(Method::POST, &format!("/v1/catalogs/{namespace}/apply"))
            .body(body)
            .await
            .expect(200);
    }
    let listed = async |scope: &str, namespaces: &str| {
        let list = node
            .public(Method::POST, &path(scope, V32, "catalog_catalogs"))
            .body(rpc::catalogs_request(V32));
        let cell = list.token(token("reader", namespaces, &["read"])).await.cell().unwrap();
        let text = String::from_utf8_lossy(&cell).into_owned();
        Vec::from_iter(
            ["elsewhere", "payroll", "shop"].into_iter().filter(|name| text.contains(name)),
        )
    };
    assert_eq!(listed("/vgi/public", "*").await, ["payroll", "shop"]);
    assert_eq!(listed("/vgi/public", "shop").await, ["shop"]);
    assert_eq!(listed("/vgi/a%2Fb%20%C3%A9", "*").await, ["elsewhere"]);
    node.store.always(|_| true, pubgate_tests::stores::Effect::denied());
    assert_eq!(listed("/vgi/public", "*").await, ["payroll", "shop"]);
}

#[tokio::test]
async fn a_request_may_be_compressed_but_not_past_its_limit() {
    let node = serving().await;
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let sized = |bytes: &[u8]| zstd::bulk::compress(bytes, 1).unwrap();
    let streamed = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let (attach, bomb) = (rpc::attach_request(V32, "shop", &[]), vec![0; 64 << 20]);
    let send = async |encoding, body: Vec<u8>| {
        let answer = call(&node, V32, rpc::ATTACH, body).header("content-encoding", encoding).await;
        answer.rpc().map_or_else(|failure| (failure.status, failure.code), |_| (200, "OK".into()))
    };
    for (encoding, body, status, code) in [
        ("zstd", sized(&attach), 200, "OK"),
        ("zstd", streamed(&attach), 200, "OK"),
        ("gzip", gzip(&attach), 200, "OK"),
        ("zstd", sized(&bomb), 413, "RESOURCE_EXHAUSTED"),
        ("zstd", streamed(&bomb), 413, "RESOURCE_EXHAUSTED"),
        ("gzip", gzip(&bomb[..2 << 20]), 413, "RESOURCE_EXHAUSTED"),
        ("identity", bomb[..2 << 20].to_vec(), 413, "RESOURCE_EXHAUSTED"),
        ("zstd", attach.clone(), 400, "UNKNOWN"),
        ("zstd", sized(&attach)[..40].to_vec(), 400, "UNKNOWN"),
        ("br", attach.clone(), 415, "UNKNOWN"),
        ("identity", attach[..attach.len() / 2].to_vec(), 400, "UNKNOWN"),
        ("identity", Vec::new(), 400, "UNKNOWN"),
    ] {
        assert_eq!(send(encoding, body).await, (status, code.into()), "{encoding}");
    }
}

#[tokio::test]
async fn a_forged_or_foreign_handle_is_not_recognized() {
    let node = serving().await;
    let handle = String::from_utf8(attach(&node, V32).await.handle().to_vec()).unwrap();
    for (scope, wire, handle) in [
        ("/vgi/public", V32, ""),
        ("/vgi/public", V32, "\0\u{1b}[2J"),
        ("/vgi/public", V32, &handle[..handle.len() / 2]),
        ("/vgi/public", V32, &handle.replace("shop", "../x")),
        ("/vgi/other", V32, &handle),
        ("/vgi/public", v22(), &handle),
    ] {
        let body = rpc::contents_request(wire, handle.as_bytes(), None);
        let failure = node
            .public(Method::POST, &path(scope, wire, rpc::CONTENTS))
            .body(body)
            .await
            .rpc()
            .unwrap_err();
        assert_eq!(failure.kind.as_deref(), Some("opaque_data_not_recognized"), "{handle:?}");
    }
    let from_the_future =
        rpc::contents_request(V32, handle.as_bytes(), Some("18446744073709551615-0"));
    call(&node, V32, rpc::CONTENTS, from_the_future).await.cell().unwrap();
}

#[tokio::test]
async fn what_is_not_served_gets_the_protocols_own_error() {
    let node = serving().await;
    let legacy_attach = rpc::attach_request(v22(), "shop", &[]);
    for (method, path, status, code) in [
        (Method::POST, "/vgi/public/vgi.v3/catalog_attach", 400, "UNKNOWN"),
        (Method::POST, "/vgi/public/vgi.v9/catalog_attach", 404, "UNIMPLEMENTED"),
        (Method::POST, "/vgi/public/vgi.v2/catalog_nothing", 404, "UNIMPLEMENTED"),
        (Method::POST, "/vgi/public/vgi.v2/catalog_table_drop", 200, "FAILED_PRECONDITION"),
        (Method::POST, "/vgi/public/vgi.v2/init/init", 200, "UNIMPLEMENTED"),
        (Method::POST, "/vgi/vgi.v2/catalog_attach", 404, "UNIMPLEMENTED"),
        (Method::POST, "/vgi/%FF/vgi.v2/catalog_attach", 404, "UNIMPLEMENTED"),
        (Method::GET, "/vgi/public", 404, "UNIMPLEMENTED"),
        (Method::PUT, "/vgi/public/health", 404, "UNIMPLEMENTED"),
    ] {
        let failure =
            node.public(method, path).body(legacy_attach.clone()).await.rpc().unwrap_err();
        assert_eq!((failure.status, &*failure.code), (status, code), "{path}: {}", failure.message);
    }
    let mut newer = rpc::attach_request(V32, "shop", &[]);
    let version = newer.windows(5).position(|text| text == b"3.2.0").unwrap();
    newer[version + 2] = b'9';
    let failure = call(&node, V32, rpc::ATTACH, newer).await.rpc().unwrap_err();
    assert_eq!((failure.status, failure.kind.as_deref()), (400, Some("protocol_version_mismatch")));
    for name in ["", "../shop", "Shop", &"x".repeat(5000)] {
        assert_eq!(Attached::new(&node, V32, name, None).await.unwrap_err().code, "NOT_FOUND");
    }
}

#[tokio::test]
async fn only_a_configured_origin_may_read_replies_in_a_browser() {
    let node = Fleet::in_memory()
        .await
        .set("attach.cors_origins = ['https://Shell.example.com:443/']")
        .start()
        .await;
    let origin = "https://shell.example.com";
    let preflight = |origin| {
        let call = node.public(Method::OPTIONS, &path("/vgi/public", V32, rpc::ATTACH)).anonymous();
        call.header("origin", origin)
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", "authorization, x-vgi-accept-encoding")
    };
    let allowed = preflight(origin).await.expect(200);
    assert_eq!(allowed.header("access-control-allow-origin"), Some(origin));
    assert_eq!(
        allowed.header("access-control-allow-headers"),
        Some("authorization, x-vgi-accept-encoding")
    );
    assert_eq!(
        preflight("https://shell.example.com.evil.test")
            .await
            .header("access-control-allow-origin"),
        None
    );

    let refused = call(&node, V32, rpc::ATTACH, rpc::attach_request(V32, "shop", &[]))
        .header("origin", origin)
        .await;
    let exposed = refused.header("access-control-expose-headers").unwrap();
    assert!(
        exposed.contains("x-vgi-rpc-error")
            && exposed.contains("vgi-accept-max-response-bytes-support")
    );
    assert_eq!(refused.header("vary"), Some("origin"));
}
