//! The steps of a publication, and recovery.

use std::future::IntoFuture;
use std::io::Write;

use futures::future::join_all;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::{Header, Wire};
use pubgate_openapi::{Identity, Published};
use pubgate_tests::fixtures::{self, attached, envelope, sha256, shared, shop, tiny};
use pubgate_tests::gateway::{Fleet, eventually, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::CallKind::{Get, GetObject, Put, PutObject, Sign, Size};
use pubgate_tests::stores::{CallKind, Effect, Gate, TestStore};
use reqwest::Method;
use serde_json::Value;

on_every_store!(
    a_publication_survives_a_restart,
    each_path_makes_exactly_these_store_calls,
    racing_publishers_on_two_replicas_all_get_the_winner,
    twenty_attachments_with_equal_contents_store_one_object,
    namespaces_that_differ_in_case_stay_apart,
    a_damaged_object_is_repaired_by_the_next_publisher,
);

async fn a_publication_survives_a_restart(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("../a b/%2F\n\u{1F375}"));
    let first = fleet.start().await;
    first.get(&identity).await.refused(404, "not_published");
    let published = first.publish(&identity, shop()).await;
    assert_eq!(follow(&published).await, shop());
    assert_eq!((published.counts.tables, &published.revision), (6, &identity.revision));
    assert_eq!(published.etag, Header::read(&shop()).unwrap().etag);
    assert_eq!(first.get(&identity).await.expect(200).descriptor(), published);
    first.gateway.shutdown().await;

    let second = fleet.start().await;
    let mut recovered = second.get(&identity).await.expect(200).descriptor();
    assert_eq!(follow(&recovered).await, shop());
    (recovered.url, recovered.expires_at) = (published.url.clone(), published.expires_at);
    assert_eq!(recovered, published);
}

async fn each_path_makes_exactly_these_store_calls(store: &TestStore) {
    // If the store signs URLs, objects are downloaded over HTTP, which is not counted as a store call.
    let calls = |all: &[CallKind]| -> Vec<_> {
        all.iter().copied().filter(|&call| call != GetObject || !store.can_sign()).collect()
    };
    let fleet = Fleet::on(store).quiet();
    let (node, identity) = (fleet.start().await, shared("r1"));

    let answer = node.put(&identity, shop()).await.expect(201);
    assert_eq!(node.store.take_kinds(), calls(&[Get, PutObject, Sign, GetObject, Put]), "cold");

    let tag = answer.header("etag").unwrap();
    let etag = answer.descriptor().etag.unwrap();
    node.get(&identity).await.expect(200);
    node.get(&identity).header("if-none-match", tag).await.expect(304);
    node.about(Method::GET, &identity, "/reply").query("if_none_match", &etag).await.expect(200);
    node.lease(&identity, 0).await.expect(200);
    assert_eq!(node.store.take_kinds(), [], "warm and not modified");

    node.put(&identity, shop()).await.expect(200);
    assert_eq!(node.store.take_kinds(), [Get, Size], "sent again");
    node.publish(&attached("a"), shop()).await;
    assert_eq!(node.store.take_kinds(), calls(&[Get, Sign, GetObject, Put]), "known bytes");

    let other = fleet.start().await;
    other.get(&identity).await.expect(200);
    assert_eq!(other.store.take_kinds(), calls(&[Get, Sign, GetObject]), "recovery");
    other.get(&attached("a")).await.expect(200);
    assert_eq!(other.metric(r#"pubgate_stage_seconds_count{stage="recover"}"#).await, 1.0);
    assert_eq!(node.metric(r#"pubgate_stage_seconds_count{stage="check"}"#).await, 1.0);
}

async fn racing_publishers_on_two_replicas_all_get_the_winner(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (nodes, identity) = ([fleet.start().await, fleet.start().await], shared("r1"));
    let offers: Vec<_> = (0..8).map(|n| tiny(&format!("etag {}", n % 3))).collect();
    let put = |(n, offer): (usize, &bytes::Bytes)| nodes[n % 2].put(&identity, offer.clone());
    let answers = join_all(offers.iter().enumerate().map(put).map(IntoFuture::into_future)).await;

    let [winner] = answers.iter().filter(|a| a.status == 201).collect::<Vec<_>>()[..] else {
        panic!("not one winner: {answers:?}")
    };
    let winner = winner.descriptor();
    for (answer, offer) in answers.iter().zip(&offers) {
        let published: Published = answer.parse();
        assert_eq!(published.descriptor.manifest_id, winner.manifest_id);
        assert_eq!(published.diverged, sha256(offer) != winner.sha256);
        assert_eq!(sha256(&follow(&published.descriptor).await), winner.sha256);
    }
}

async fn twenty_attachments_with_equal_contents_store_one_object(store: &TestStore) {
    let fleet = Fleet::on(store);
    let nodes = [fleet.start().await, fleet.start().await];
    let identities: Vec<_> = (0..20).map(|n| attached(&n.to_string())).collect();
    let publish = |(n, identity): (usize, _)| nodes[n % 2].publish(identity, shop());
    let descriptors = join_all(identities.iter().enumerate().map(publish)).await;

    assert_eq!((fleet.keys("objects").await.len(), fleet.keys("records").await.len()), (1, 20));
    assert_eq!(nodes.each_ref().map(|node| node.store.count(PutObject)), [1, 1]);
    assert_eq!(follow(&descriptors[19]).await, shop());
    nodes[0].get(&attached("another")).await.refused(404, "not_published");
}

async fn namespaces_that_differ_in_case_stay_apart(store: &TestStore) {
    let node = Fleet::on(store).start().await;
    let namespaces = ["shop", "Shop", "shop.1", &"Z".repeat(128)];
    let named = |namespace: &str| Identity::shared(namespace, "r", 1, Wire::REFERENCE, "s");
    for namespace in namespaces {
        node.publish(&named(namespace), tiny(namespace)).await;
    }
    for namespace in namespaces {
        let descriptor = node.recheck(&named(namespace)).await.expect(200).descriptor();
        assert_eq!(follow(&descriptor).await, tiny(namespace));
    }
}

async fn a_damaged_object_is_repaired_by_the_next_publisher(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let old = fleet.start().await.publish(&identity, shop()).await;
    let noise = vec![7; old.stored_size as usize];
    store.repository().repair_object(&fleet.only_object().await, noise.into()).await.unwrap();

    let node = fleet.start().await;
    node.get(&identity).await.refused(404, "not_published");
    let new = node.publish(&identity, shop()).await;
    assert_ne!(new.manifest_id, old.manifest_id);
    assert_eq!(follow(&new).await, shop());
}

#[tokio::test]
async fn every_wire_and_content_encoding_is_served_as_the_publishers_bytes() {
    let node = Fleet::in_memory().await.start().await;
    for (file, wire, version) in [
        ("vgi.v2-2.2/library.arrow", "vgi.v2/2.2", 7),
        ("vgi.v2-2.2/multibatch.arrow", "vgi.v2/2.2", 8),
        ("vgi.v3-3.0/empty.arrow", "vgi.v3/3.0", 1),
        ("vgi.v3-3.0/shop-v1-batches.arrow", "vgi.v3/3.1", 1),
        ("vgi.v3-3.2/shop-v2.arrow", "vgi.v3/3.2", 2),
    ] {
        let raw = envelope(file);
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&raw).unwrap();
        let frames = raw.chunks(3000).flat_map(|part| zstd::encode_all(part, 1).unwrap()).collect();
        for (encoding, body) in
            [("identity", raw.to_vec()), ("zstd", frames), ("GZip", gzip.finish().unwrap())]
        {
            let identity = Identity::shared("a", file, version, wire.parse().unwrap(), encoding);
            let answer = node.put(&identity, body).header("content-encoding", encoding).await;
            assert_eq!(follow(&answer.expect(201).descriptor()).await, raw, "{file} {encoding}");
        }
    }
}

#[tokio::test]
async fn each_refused_fixture_is_named_and_leaves_nothing() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    let expected = std::fs::read(fixtures::path("vgi.v3-3.0/expected.json")).unwrap();
    let expected: serde_json::Map<String, Value> = serde_json::from_slice(&expected).unwrap();
    let refused: Vec<_> = expected.iter().filter(|(_, facts)| facts["valid"] == false).collect();
    assert_eq!(refused.len(), 20);
    for (file, facts) in refused {
        let identity = Identity::shared("a", file, 1, "vgi.v3/3.0".parse().unwrap(), "s");
        let answer = node.put(&identity, envelope(&format!("vgi.v3-3.0/{file}"))).await;
        let findings = answer.json()["findings"].as_array().unwrap().clone();
        let object = ["table", "view", "macro"].map(|kind| &facts[kind]);
        let object = object.into_iter().find(|name| !name.is_null()).unwrap_or(&Value::Null);
        let named = [
            ("schema", &facts["schema_path"]),
            ("object", object),
            ("constraint_id", &facts["constraint_id"]),
            ("column_path", &facts["column_path"]),
        ];
        let names_all = |found: &Value| {
            named.iter().all(|(field, name)| name.is_null() || found[field] == **name)
        };
        assert!(findings.iter().any(names_all), "{file}: {findings:?}");
        answer.refused(422, "invalid_catalog");
    }
    assert!(fleet.is_empty().await);
    assert_eq!(node.metric(r#"pubgate_publications_total{outcome="refused"}"#).await, 20.0);
}

#[tokio::test]
async fn known_bytes_are_still_held_to_the_declared_version_and_wire() {
    let node = Fleet::in_memory().await.start().await;
    node.publish(&shared("r1"), shop()).await;
    let declared =
        |version, wire: &str| Identity::shared("a", "r", version, wire.parse().unwrap(), "s");

    let problem =
        node.put(&declared(2, "vgi.v3/3.2"), shop()).await.refused(422, "invalid_catalog");
    assert!(problem.detail.contains("catalog_version is 1, not 2"), "{}", problem.detail);
    let problem =
        node.put(&declared(1, "vgi.v3/3.0"), shop()).await.refused(422, "invalid_catalog");
    assert!(problem.detail.contains("vgi.v3/3.2"), "{}", problem.detail);
    for junk in [&b""[..], b"not Arrow", &shop()[..9000], &[&shop()[..], &[0]].concat()] {
        node.put(&shared("r1"), junk.to_vec()).await.refused(422, "invalid_catalog");
    }
}

#[tokio::test]
async fn the_reply_is_a_pointer_unless_the_client_holds_the_etag() {
    let (node, identity) = (Fleet::in_memory().await.start().await, shared("r1"));
    let descriptor = node.publish(&identity, tiny("tea & cake")).await;
    let reply_to = |etag| node.about(Method::GET, &identity, "/reply").query("if_none_match", etag);

    let pointer = reply::read(&reply_to("tea").await.expect(200).body).unwrap();
    let Reply::Pointer { url, sha256, .. } = pointer else { panic!("no pointer") };
    assert_eq!((url, sha256), (descriptor.url, Some(descriptor.sha256)));
    let inline = Header::read(&reply_to("tea & cake").await.expect(200).body).unwrap();
    assert_eq!(
        (inline.not_modified, inline.etag, inline.catalog_version),
        (true, descriptor.etag, 1)
    );
}

#[tokio::test]
async fn a_publication_outlives_its_caller_and_holds_up_no_other_key() {
    let (node, gate) = (Fleet::in_memory().await.start().await, Gate::new());
    node.store.once(|call| call.kind == PutObject, Effect::Hold(gate.clone()));
    let caller = tokio::spawn(node.put(&shared("left"), shop()).into_future());
    gate.reached().await;
    caller.abort();

    node.publish(&shared("other"), tiny("other")).await;
    node.get(&shared("left")).await.refused(404, "not_published");
    gate.open();
    eventually("it is published", async || node.get(&shared("left")).await.status == 200).await;
}

#[tokio::test]
async fn a_shutdown_lets_a_publication_read_back_and_commit() {
    let (fleet, gate) = (Fleet::in_memory().await, Gate::new());
    let node = fleet.start().await;
    node.store.once(|call| call.kind == PutObject, Effect::Hold(gate.clone()));
    let caller = tokio::spawn(node.put(&shared("r1"), shop()).into_future());
    gate.reached().await;

    let address = node.gateway.public_url().socket_addrs(|| None).unwrap();
    let shutdown = tokio::spawn(node.gateway.shutdown());
    let closed = async || tokio::net::TcpStream::connect(&address[..]).await.is_err();
    eventually("it accepts nothing more", closed).await;
    gate.open();
    caller.await.unwrap().expect(201);
    shutdown.await.unwrap();
    fleet.start().await.get(&shared("r1")).await.expect(200);
}

#[tokio::test]
async fn an_object_that_does_not_read_back_is_never_committed() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    node.store.always(|call| call.kind == GetObject, Effect::denied());
    node.put(&shared("r1"), shop()).await.refused(503, "store_unavailable");
    assert_eq!(fleet.keys("records").await, []);
    node.store.heal();
    node.publish(&shared("r1"), shop()).await;
}
