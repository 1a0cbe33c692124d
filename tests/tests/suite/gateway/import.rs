//! Importing an upstream SDK's publication from a server that the test starts.

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use pubgate_catalog::Header;
use pubgate_openapi::Identity;
use pubgate_tests::fixtures::{envelope, sha256};
use pubgate_tests::gateway::{Call, Fleet, Node, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{StoreKind, TestStore};
use serde_json::{Value, json};

const SHOP: &str = "vgi.v3-3.0/shop-v1.arrow";

on_every_store!(an_import_is_copied_into_our_store);

/// Serves a fixture at `/bucket/object` and `/private/object`, and gives its manifest.
async fn sdk_publication(file: &str) -> (String, Value) {
    let raw = envelope(file);
    let stored = zstd::encode_all(&raw[..], 3).unwrap();
    let stored_size = stored.len();
    let object = get(async move || ([("content-encoding", "zstd")], stored.clone()));
    let bucket = Router::new()
        .route("/bucket/object", object.clone())
        .route("/bucket-other/object", object.clone())
        .route("/private/object", object)
        .route("/bucket/away", get(async || Redirect::temporary("/private/object")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, bucket).await });
    let manifest = json!({
        "cache_key": "ignored", "format_version": 1, "expires_at": 1798220108.87,
        "protocol_name": "vgi.v3", "wire_revision": "3.0", "codec_revision": "catalog-collections-1",
        "catalog_version": 1, "etag": Header::read(&raw).unwrap().etag, "sha256": sha256(&raw),
        "raw_size": raw.len(), "stored_size": stored_size,
        "url": format!("{origin}/bucket/object?X-Amz-Signature=hush"),
    });
    (origin, manifest)
}

fn identity() -> Identity {
    Identity::shared("shop", "r1", 1, "vgi.v3/3.0".parse().unwrap(), "public")
}

fn import(node: &Node, manifest: &Value) -> Call {
    node.admin("import", json!({"identity": identity(), "manifest": manifest}))
}

fn allowing(store: &TestStore, origin: &str) -> Fleet {
    Fleet::on(store).set(&format!("import.allowed_prefixes = ['{origin}/bucket']"))
}

async fn an_import_is_copied_into_our_store(store: &TestStore) {
    let (origin, manifest) = sdk_publication(SHOP).await;
    let node = allowing(store, &origin).start().await;
    let imported = import(&node, &manifest).await.expect(201).descriptor();
    assert!(!imported.url.starts_with(&origin));
    assert_eq!(follow(&imported).await, envelope(SHOP));
    assert_eq!(import(&node, &manifest).await.expect(200).descriptor(), imported);
    assert_eq!(node.get(&identity()).await.descriptor(), imported);
}

#[tokio::test]
async fn an_import_is_held_to_the_allowed_prefixes_and_to_its_manifest() {
    let (origin, manifest) = sdk_publication(SHOP).await;
    let store = TestStore::new(StoreKind::Memory).await;
    import(&Fleet::on(&store).start().await, &manifest).await.refused(400, "invalid_request");

    let fleet = allowing(&store, &origin);
    let node = fleet.start().await;
    let url = |path: &str| json!(format!("{origin}{path}?X-Amz-Signature=hush"));
    for (field, value, status, code) in [
        ("url", url("/private/object"), 400, "invalid_request"),
        ("url", url("/bucket-other/object"), 400, "invalid_request"),
        ("url", url("/bucket/../private/object"), 400, "invalid_request"),
        ("url", url("/bucket/away"), 400, "invalid_request"),
        ("url", url("/bucket/absent"), 502, "fetch_failed"),
        ("sha256", json!("0".repeat(64)), 502, "fetch_failed"),
        ("raw_size", json!(1000), 502, "fetch_failed"),
        ("stored_size", json!(1000), 502, "fetch_failed"),
        ("etag", json!(null), 502, "fetch_failed"),
        ("catalog_version", json!(2), 502, "fetch_failed"),
        ("raw_size", json!(1u64 << 40), 413, "too_large"),
        ("wire_revision", json!("3.2"), 400, "invalid_request"),
        ("contract_hash", json!("abc"), 400, "invalid_request"),
    ] {
        let mut altered = manifest.clone();
        altered[field] = value;
        let detail = import(&node, &altered).await.refused(status, code).detail;
        assert!(!detail.contains("hush"), "{detail}");
    }
    assert!(fleet.is_empty().await);
}

#[tokio::test]
async fn an_import_meets_every_rule() {
    let (origin, manifest) = sdk_publication("vgi.v3-3.0/refused/not-enforced.arrow").await;
    let fleet = allowing(&TestStore::new(StoreKind::Memory).await, &origin);
    let problem = import(&fleet.start().await, &manifest).await.refused(422, "invalid_catalog");
    assert_eq!(problem.findings[0].constraint_id.as_deref(), Some("kettles.serial.uq"));
    assert!(fleet.is_empty().await);
}
