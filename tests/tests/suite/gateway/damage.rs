//! Each kind of damage that `verify` finds and mends, and purging a namespace.

use std::time::Duration;

use bytes::Bytes;
use pubgate_catalog::Wire;
use pubgate_openapi::{Identity, PurgeReport, VerifyReport};
use pubgate_storage::{Condition, Key};
use pubgate_tests::fixtures::{attached, shared, shop, tiny};
use pubgate_tests::gateway::{Fleet, Node, follow, token};
use pubgate_tests::stores::{CallKind, Effect, TestStore};
use pubgate_tests::vgi::Attached;
use pubgate_tests::{on_every_store, on_stores};
use reqwest::Method;
use serde_json::json;

on_every_store!(
    recovery_serves_no_record_that_misdescribes_its_object,
    recovery_retires_an_object_with_one_wrong_byte,
    verify_finds_cut_records_and_lost_copies,
    verify_finds_cut_renderings_handles_and_revocations,
    verify_finds_a_record_under_another_key,
    a_purge_removes_one_namespace_from_every_replica
);
on_stores!([fake_s3, minio]: verify_finds_and_restores_lost_headers);

async fn deploy(node: &Node, identity: &Identity, envelope: Bytes) {
    let sha256 = node.publish(identity, envelope).await.sha256;
    let body = json!({"identity": identity, "sha256": sha256, "expected_sequence": 0});
    let path = format!("/v1/catalogs/{}/apply", identity.namespace);
    node.public(Method::POST, &path).body(body.to_string()).await.expect(200);
}

/// Writes a key's changed bytes as a record, and so without an object's headers.
async fn rewrite(store: &TestStore, key: &Key, change: impl Fn(Bytes) -> Bytes) {
    store.wait_out_write_limit().await;
    let (bytes, version) = store.backend().get(key, usize::MAX).await.unwrap().unwrap();
    store.backend().put(key, change(bytes), &Condition::Unchanged(version)).await.unwrap().unwrap();
}

async fn verify(node: &Node, repair: bool) -> Vec<String> {
    let report: VerifyReport =
        node.admin("verify", json!({"repair": repair})).await.expect(200).parse();
    let mut found =
        Vec::from_iter(report.damaged.iter().map(|one| format!("{} {}", one.kind, one.repaired)));
    found.sort();
    found
}

async fn recovery_serves_no_record_that_misdescribes_its_object(store: &TestStore) {
    let fleet = Fleet::on(store);
    let wrong = [
        ("sha256", json!("0".repeat(64))),
        ("raw_size", json!(7)),
        ("catalog_version", json!(7)),
        ("etag", json!("another")),
    ];
    for (field, value) in wrong {
        let published = fleet.start().await.publish(&shared(field), shop()).await;
        assert_eq!(
            follow(&fleet.start().await.get(&shared(field)).await.descriptor()).await,
            shop()
        );
        let records = fleet.keys("records").await;
        let key = records.iter().find(|key| key.as_str().contains(&published.key)).unwrap();
        rewrite(store, key, |bytes| {
            let mut record: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
            assert!(record["object"]["checksum"].is_string());
            record["contents"][field] = value.clone();
            record.to_string().into()
        })
        .await;
        assert_ne!(fleet.start().await.get(&shared(field)).await.status, 200, "{field}");
    }
}

async fn recovery_retires_an_object_with_one_wrong_byte(store: &TestStore) {
    let fleet = Fleet::on(store);
    fleet.start().await.publish(&shared("r1"), shop()).await;
    let (repository, object) = (store.repository(), fleet.only_object().await);
    let mut frame = store.backend().get(&object, usize::MAX).await.unwrap().unwrap().0.to_vec();
    let middle = frame.len() / 2;
    frame[middle] ^= 0xff;
    repository.repair_object(&object, frame.into()).await.unwrap();
    fleet.start().await.get(&shared("r1")).await.expect(404);
}

async fn verify_finds_cut_records_and_lost_copies(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let node = fleet.start().await;
    let cut_short = |bytes: Bytes| bytes.slice(..40);
    let elsewhere = Identity::shared("other", "r1", 1, Wire::REFERENCE, "public");
    deploy(&node, &elsewhere, tiny("other")).await;
    rewrite(store, &fleet.keys("pointers").await[0], cut_short).await;
    rewrite(store, &fleet.keys("records").await[0], |_| r#"{"format_version": 2}"#.into()).await;
    node.publish(&shared("cut"), tiny("cut")).await;
    rewrite(store, &fleet.keys("records/shop.0").await[0], cut_short).await;
    node.lease(&shared("leased"), 0).await.expect(201);
    rewrite(store, &fleet.keys("leases").await[0], cut_short).await;
    deploy(&node, &shared("applied"), shop()).await;
    store.repository().delete(&fleet.keys("objects/history/shop.0").await[0]).await.unwrap();

    let node = fleet.start().await;
    let found =
        ["history false", "history_copy false", "lease false", "record false", "record false"];
    assert_eq!(verify(&node, false).await, found);
    node.put(&shared("cut"), tiny("cut")).await.expect(503);
    let mended =
        ["history false", "history_copy true", "lease true", "record false", "record true"];
    assert_eq!(verify(&node, true).await, mended);
    assert_eq!(verify(&node, false).await, ["history false", "record false"]);
    assert_eq!(follow(&node.publish(&shared("cut"), tiny("cut")).await).await, tiny("cut"));
    node.lease(&shared("leased"), 0).await.expect(201);
}

async fn verify_finds_cut_renderings_handles_and_revocations(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let (node, other) = (fleet.start().await, fleet.start().await);
    deploy(&node, &shared("r1"), shop()).await;
    let mut client = Attached::new(&node, Wire::REFERENCE, "shop", None).await.unwrap();
    let views = client.views(&node).await.unwrap();
    node.admin("revocations", json!({"subject": "gone"})).await.expect(200);
    for folder in ["renderings", "auth"] {
        rewrite(store, &fleet.keys(folder).await[0], |bytes| bytes.slice(..20)).await;
    }
    let handles = "attachments/w.0/7.json".parse().unwrap();
    store.backend().put(&handles, "{".into(), &Condition::Absent).await.unwrap().unwrap();

    assert_eq!(
        verify(&other, false).await,
        ["attachments false", "rendering false", "revocations false"]
    );
    assert_eq!(
        verify(&other, true).await,
        ["attachments true", "rendering true", "revocations false"]
    );
    assert_eq!(verify(&other, false).await, ["revocations false"]);
    assert_eq!(
        Attached::new(&other, Wire::REFERENCE, "shop", None)
            .await
            .unwrap()
            .views(&other)
            .await
            .unwrap(),
        views
    );
}

async fn verify_finds_a_record_under_another_key(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let node = fleet.start().await;
    for revision in ["a", "b"] {
        node.publish(&shared(revision), tiny(revision)).await;
    }
    let keys = fleet.keys("records").await;
    let (first, _) = store.backend().get(&keys[0], usize::MAX).await.unwrap().unwrap();
    rewrite(store, &keys[1], |_| first.clone()).await;
    let report: VerifyReport =
        node.admin("verify", json!({"repair": true})).await.expect(200).parse();
    let [damage] = &report.damaged[..] else { panic!("{report:?}") };
    assert!(
        !damage.repaired && damage.detail.ends_with(&format!("delete it: {}", keys[1])),
        "{damage:?}"
    );
}

async fn verify_finds_and_restores_lost_headers(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    deploy(&fleet.start().await, &shared("r1"), shop()).await;
    for object in fleet.keys("objects").await {
        rewrite(store, &object, |bytes| bytes).await;
    }
    let node = fleet.start().await;
    node.get(&shared("r1")).await.expect(503);
    assert_eq!(verify(&node, false).await, ["object_headers false"; 2]);
    assert_eq!(verify(&node, true).await, ["object_headers true"; 2]);
    assert_eq!(follow(&node.get(&shared("r1")).await.expect(200).descriptor()).await, shop());
}

async fn a_purge_removes_one_namespace_from_every_replica(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (node, other) = (fleet.start().await, fleet.start().await);
    let neighbours = ["Shop", "shop.0", "shop-2"]
        .map(|name| Identity::shared(name, "r1", 1, Wire::REFERENCE, "public"));
    for identity in neighbours.iter().chain([&shared("r1")]) {
        deploy(&node, identity, shop()).await;
    }
    node.publish(&attached("a"), tiny("a")).await;
    node.lease(&shared("leased"), 0).await.expect(201);
    let mut client = Attached::new(&other, Wire::REFERENCE, "shop", None).await.unwrap();
    other.get(&shared("r1")).await.expect(200);

    let purge =
        |dry_run: bool| node.admin("purge", json!({"namespace": "shop", "dry_run": dry_run}));
    purge(false).token(token("t", "shop", &["publish", "apply"])).await.refused(403, "forbidden");
    node.store.take_calls();
    let counted: PurgeReport = purge(true).await.expect(200).parse();
    assert!(!node.store.calls().iter().any(|call| call.is_write()));
    assert_eq!([counted.histories, counted.records, counted.leases, counted.objects], [1, 3, 2, 4]);
    assert_eq!(purge(false).await.expect(200).parse::<PurgeReport>(), counted);

    node.get(&shared("r1")).await.refused(404, "not_published");
    fleet.clock.advance(Duration::from_secs(5));
    other.get(&shared("r1")).await.refused(404, "not_published");
    assert_eq!(client.views(&other).await.unwrap_err().code, "NOT_FOUND");
    assert_eq!(other.metric("pubgate_store_regressions_total").await, 0.0);
    for folder in ["records", "renderings", "leases", "pointers", "objects"] {
        assert!(
            !fleet.keys(folder).await.iter().any(|key| key.as_str().contains("/shop.0/")),
            "{folder}"
        );
    }
    assert!(verify(&node, false).await.is_empty());
    for identity in &neighbours {
        assert_eq!(follow(&other.get(identity).await.expect(200).descriptor()).await, shop());
    }
    deploy(&other, &shared("r1"), shop()).await;
    client.views(&other).await.unwrap();
}

#[tokio::test]
async fn a_purge_that_fails_at_any_write_leaves_no_damage_and_can_be_repeated() {
    for failing in 0.. {
        let fleet = Fleet::in_memory().await.quiet();
        let node = fleet.start().await;
        deploy(&node, &shared("r1"), tiny("a")).await;
        let mut writes = 0..;
        node.store.decide(move |call| {
            (call.is_write() && writes.next() == Some(failing)).then(Effect::denied)
        });
        let purge = || node.admin("purge", json!({"namespace": "shop"}));
        if purge().await.status == 200 {
            return assert!(failing > 5 && node.store.count(CallKind::Delete) == 4, "{failing}");
        }
        assert!(verify(&node, false).await.is_empty(), "{failing}");
        assert_eq!(purge().await.expect(200).json()["done"], true);
        assert!(fleet.is_empty().await && fleet.keys("pointers").await.is_empty());
    }
}
