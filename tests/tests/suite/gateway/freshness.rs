//! How long a cached descriptor is trusted: invalidation, URL renewal, outages and expiry.

use std::future::IntoFuture;
use std::time::Duration;

use pubgate_catalog::Wire;
use pubgate_openapi::Identity;
use pubgate_storage::Clock;
use pubgate_tests::fixtures::{attached, shared, shop, tiny};
use pubgate_tests::gateway::{DAY, Fleet, HOUR, eventually, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, Gate, StoreKind, TestStore};

const REVALIDATE: Duration = Duration::from_secs(5);

on_every_store!(
    an_invalidation_reaches_every_replica_and_spares_a_newer_generation,
    a_vanished_object_is_noticed_and_uploaded_again,
    an_outage_serves_what_is_warm_and_retires_nothing,
);

async fn an_invalidation_reaches_every_replica_and_spares_a_newer_generation(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let (a, b) = (fleet.start().await, fleet.start().await);
    let old = a.publish(&identity, tiny("old")).await;
    b.get(&identity).await.expect(200);

    assert_eq!(a.invalidate(&old).await.expect(200).json()["invalidated"], true);
    a.get(&identity).await.refused(404, "not_published");
    fleet.clock.advance(REVALIDATE);
    b.get(&identity).await.refused(404, "not_published");

    let new = b.publish(&identity, tiny("new")).await;
    assert_eq!(a.invalidate(&old).await.expect(200).json()["invalidated"], false);
    assert_eq!(a.get(&identity).await.expect(200).descriptor().manifest_id, new.manifest_id);
    a.collect(false).await;
    assert_eq!(follow(&old).await, tiny("old"));
}

async fn a_vanished_object_is_noticed_and_uploaded_again(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let node = fleet.start().await;
    let vanish = async || store.repository().delete(&fleet.only_object().await).await.unwrap();

    node.publish(&shared("asked"), shop()).await;
    vanish().await;
    node.recheck(&shared("asked")).await.refused(404, "not_published");

    node.publish(&shared("probed"), shop()).await;
    vanish().await;
    fleet.clock.advance(Duration::from_secs(600));
    let slow_tombstone = Effect::Delay(Duration::from_millis(1100));
    node.store.once(|call| call.kind == CallKind::Put, slow_tombstone);
    node.get(&shared("probed")).await.refused(404, "not_published");

    node.publish(&attached("a"), shop()).await;
    vanish().await;
    assert_eq!(follow(&node.publish(&attached("b"), shop()).await).await, shop());
}

async fn an_outage_serves_what_is_warm_and_retires_nothing(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let (warm, cold) = (fleet.start().await, fleet.start().await);
    let published = warm.publish(&identity, shop()).await;
    warm.store.always(|_| true, Effect::denied());
    cold.store.always(|_| true, Effect::denied());

    fleet.clock.advance(HOUR / 2);
    assert_eq!(warm.get(&identity).await.expect(200).descriptor(), published);
    cold.get(&identity).await.refused(503, "store_unavailable");
    warm.get(&shared("r2")).await.refused(503, "store_unavailable");
    fleet.clock.advance(HOUR / 2 - Duration::from_secs(60));
    warm.get(&identity).await.refused(503, "store_unavailable");

    for node in [warm, cold] {
        node.store.heal();
        let back = async || node.get(&identity).await.status == 200;
        eventually("service resumes", back).await;
        assert_eq!(node.get(&identity).await.descriptor().manifest_id, published.manifest_id);
    }
}

#[tokio::test]
async fn a_read_begun_before_an_invalidation_cannot_bring_the_entry_back() {
    let (fleet, identity, gate) = (Fleet::in_memory().await.quiet(), shared("r1"), Gate::new());
    let published = fleet.start().await.publish(&identity, shop()).await;
    let node = fleet.start().await;
    node.store.once(|call| call.kind == CallKind::GetObject, Effect::HoldReply(gate.clone()));
    let early = tokio::spawn(node.get(&identity).into_future());
    gate.reached().await;

    node.invalidate(&published).await.expect(200);
    gate.open();
    early.await.unwrap().refused(404, "not_published");
    node.get(&identity).await.refused(404, "not_published");
}

#[tokio::test]
async fn the_recovery_of_an_older_generation_does_not_hide_the_end_of_a_newer_one() {
    let (fleet, identity, gate) = (Fleet::in_memory().await, shared("r1"), Gate::new());
    let (node, operator) = (fleet.start().await, fleet.start().await);
    let old = operator.publish(&identity, tiny("old")).await;
    node.store.once(|call| call.kind == CallKind::GetObject, Effect::HoldReply(gate.clone()));
    tokio::spawn(node.get(&identity).into_future());
    gate.reached().await;

    operator.invalidate(&old).await.expect(200);
    let new = node.publish(&identity, tiny("new")).await;
    operator.invalidate(&new).await.expect(200);
    fleet.clock.advance(REVALIDATE);
    node.get(&identity).await.refused(404, "not_published");
}

#[tokio::test]
async fn a_renewal_that_hangs_and_is_overtaken_does_not_hide_an_invalidation() {
    let (fleet, identity, gate) = (Fleet::in_memory().await, shared("r1"), Gate::new());
    let (node, operator) = (fleet.start().await, fleet.start().await);
    let published = node.publish(&identity, shop()).await;
    fleet.clock.advance(HOUR);
    node.store.once(|call| call.kind == CallKind::GetObject, Effect::Hold(gate.clone()));
    tokio::spawn(node.get(&identity).into_future());
    gate.reached().await;

    node.recheck(&identity).await.expect(200);
    operator.invalidate(&published).await.expect(200);
    fleet.clock.advance(REVALIDATE);
    node.get(&identity).await.refused(404, "not_published");
}

#[tokio::test]
async fn an_object_that_is_restored_just_after_its_url_failed_is_served() {
    for was_verified in [false, true] {
        let (fleet, gate) = (Fleet::in_memory().await.quiet(), Gate::new());
        let (node, restorer) = (fleet.start().await, fleet.start().await);
        for revision in ["known", "asked"] {
            restorer.publish(&shared(revision), shop()).await;
        }
        if was_verified {
            node.get(&shared("known")).await.expect(200);
        }
        fleet.store.repository().delete(&fleet.only_object().await).await.unwrap();
        node.store.once(
            |call| call.key.starts_with("objects") && call.kind != CallKind::Sign,
            Effect::HoldReply(gate.clone()),
        );
        let asking = tokio::spawn(node.get(&shared("asked")).into_future());
        gate.reached().await;

        restorer.publish(&shared("restoring"), shop()).await;
        gate.open();
        assert_eq!(follow(&asking.await.unwrap().expect(200).descriptor()).await, shop());
    }
}

#[tokio::test]
async fn a_store_whose_urls_end_within_the_margin_is_refused_at_startup() {
    let store = TestStore::new(StoreKind::FakeS3).await;
    let temporary = store.with(|settings| settings.credentials.session_token = Some("t".into()));
    let fleet = Fleet::on(&temporary).set("urls.margin = '10m'");
    let refusal = fleet.try_start().await.err().unwrap().to_string();
    assert!(refusal.contains("within `urls.margin`"), "{refusal}");

    let node = fleet.set("store.proxy = true").start().await;
    assert_eq!(follow(&node.publish(&shared("r1"), shop()).await).await, shop());
}

#[tokio::test]
async fn a_request_after_a_commit_is_not_answered_from_a_read_before_it() {
    let (fleet, identity, gate) = (Fleet::in_memory().await, shared("r1"), Gate::new());
    let (reader, writer) = (fleet.start().await, fleet.start().await);
    reader.store.once(|call| call.kind == CallKind::Get, Effect::HoldReply(gate.clone()));
    tokio::spawn(reader.get(&identity).into_future());
    gate.reached().await;

    writer.publish(&identity, shop()).await;
    let late = tokio::spawn(reader.get(&identity).into_future());
    let misses = r#"pubgate_cache_lookups_total{result="miss"}"#;
    eventually("both wait", async || reader.metric(misses).await == 2.0).await;
    gate.open();
    late.await.unwrap().expect(200);
}

#[tokio::test]
async fn a_url_in_use_is_renewed_ahead_of_its_margin_and_nothing_else_changes() {
    let fleet = Fleet::in_memory().await.set("cache.revalidate = '50m'");
    let (node, identity) = (fleet.start().await, shared("r1"));
    let first = node.put(&identity, shop()).await.expect(201);
    let (old, tag) = (first.descriptor(), first.header("etag").unwrap());

    fleet.clock.advance(HOUR * 2 / 3);
    let changed = async || node.get(&identity).header("if-none-match", tag).await.status == 200;
    eventually("the URL is renewed", changed).await;
    let mut new = node.get(&identity).await.descriptor();
    assert!(new.expires_at > old.expires_at && new.url != old.url);
    assert_eq!((follow(&new).await, follow(&old).await), (shop(), shop()));
    (new.url, new.expires_at) = (old.url.clone(), old.expires_at);
    assert_eq!(new, old);
    assert_eq!(node.metric(r#"pubgate_cache_lookups_total{result="miss"}"#).await, 0.0);
}

#[tokio::test]
async fn a_slow_reread_does_not_bring_back_the_url_from_before_a_renewal() {
    let fleet = Fleet::in_memory().await.set("cache.revalidate = '50m'");
    let (node, identity, gate) = (fleet.start().await, shared("r1"), Gate::new());
    let old = node.publish(&identity, shop()).await;
    node.store.once(|call| call.kind == CallKind::Get, Effect::HoldReply(gate.clone()));
    fleet.clock.advance(HOUR * 2 / 3);
    let is_renewed = async || node.get(&identity).await.descriptor().url != old.url;
    eventually("the URL is renewed", is_renewed).await;

    gate.reached().await;
    node.store.always(|call| call.kind == CallKind::Sign, Effect::Hang);
    gate.open_and_wait().await;
    assert!(is_renewed().await);
}

#[tokio::test]
async fn no_url_is_served_in_its_margin_or_reaches_past_retention() {
    let (fleet, identity) = (Fleet::in_memory().await, attached("a"));
    let node = fleet.start().await;
    let first = node.publish(&identity, shop()).await;
    for step in [HOUR - Duration::from_secs(59), DAY - HOUR * 3 / 2] {
        fleet.clock.advance(step);
        let served = node.get(&identity).await.expect(200).descriptor();
        assert!(served.expires_at > fleet.clock.now() + Duration::from_secs(60));
        assert!(served.expires_at <= first.retain_until);
        follow(&served).await;
    }
    fleet.clock.advance(HOUR / 2);
    node.get(&identity).await.refused(404, "not_published");
    assert!(node.publish(&identity, shop()).await.retain_until > first.retain_until);
}

#[tokio::test]
async fn a_recheck_reads_the_store_at_most_once_a_second() {
    let (fleet, identity) = (Fleet::in_memory().await.quiet(), shared("r1"));
    let node = fleet.start().await;
    node.publish(&identity, shop()).await;
    node.store.take_calls();
    let began = fleet.clock.now();
    for _ in 0..20 {
        node.recheck(&identity).await.expect(200);
    }
    let allowed = 1 + (fleet.clock.now() - began).num_seconds() as usize;
    assert!((1..=allowed).contains(&node.store.count(CallKind::Get)));
    assert_eq!(node.store.count(CallKind::Size), node.store.count(CallKind::Get));
}

#[tokio::test]
async fn the_cache_drops_its_least_recently_used_descriptor() {
    let node = Fleet::in_memory().await.quiet().set("cache.descriptors = 2").start().await;
    for revision in ["a", "b", "c"] {
        node.publish(&shared(revision), shop()).await;
    }
    for (revision, reads) in [("b", 0), ("c", 0), ("a", 1), ("c", 0), ("b", 1)] {
        node.store.take_calls();
        node.get(&shared(revision)).await.expect(200);
        assert_eq!(node.store.count(CallKind::Get), reads, "{revision}");
    }
}

#[tokio::test]
async fn warming_more_than_the_cache_holds_leaves_the_descriptors_in_use() {
    let fleet = Fleet::in_memory().await.quiet();
    let publisher = fleet.start().await;
    for revision in 0..8 {
        publisher.publish(&shared(&revision.to_string()), shop()).await;
    }
    let hot = Identity::shared("hot", "r1", 1, Wire::REFERENCE, "public");
    // After 16 days, warming also commits a new generation of each publication.
    for (days, outcome) in [(0, "recovered"), (16, "published")] {
        fleet.clock.advance(DAY * days);
        let node = fleet.clone().set("cache.descriptors = 2").start().await;
        node.put(&hot, shop()).await.descriptor();
        let report = node.admin("warm", serde_json::json!({"namespace": "shop"})).await.json();
        assert_eq!(report["results"][7]["outcome"], outcome);
        node.store.take_calls();
        node.get(&hot).await.expect(200);
        assert_eq!(node.store.take_calls(), []);
    }
}

#[tokio::test]
async fn a_record_of_a_newer_format_is_an_error_and_is_left_as_it_is() {
    let (fleet, identity) = (Fleet::in_memory().await, shared("r1"));
    let published = fleet.start().await.publish(&identity, shop()).await;
    let (backend, record) = (fleet.store.backend(), fleet.keys("records").await.remove(0));
    let newer = bytes::Bytes::from(r#"{"format_version": 2}"#);
    backend.delete(&record).await.unwrap();
    backend.put(&record, newer.clone(), &pubgate_storage::Condition::Absent).await.unwrap();

    let node = fleet.start().await;
    node.get(&identity).await.refused(503, "store_unavailable");
    node.put(&identity, shop()).await.refused(503, "store_unavailable");
    node.invalidate(&published).await.refused(503, "store_unavailable");
    fleet.clock.advance(DAY * 90);
    assert_eq!(node.collect(false).await.unreadable, 1);
    assert_eq!(backend.get(&record, 1000).await.unwrap().unwrap().0, newer);
}
