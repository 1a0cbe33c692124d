//! What the collector removes, and when.

use std::future::IntoFuture;

use chrono::TimeDelta;
use pubgate_openapi::GcReport;
use pubgate_tests::fixtures::{attached, shared, shop, tiny};
use pubgate_tests::gateway::{DAY, Fleet, eventually, follow};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{Call, CallKind, Effect, Gate, TestStore};

on_every_store!(each_thing_goes_after_its_own_time_and_a_dry_run_only_counts);

/// A report's counts of objects, tombstoned records, deleted records and leases.
fn counts(report: GcReport) -> [u64; 4] {
    [report.objects, report.tombstoned, report.records, report.leases]
}

async fn each_thing_goes_after_its_own_time_and_a_dry_run_only_counts(store: &TestStore) {
    let fleet = Fleet::on(store);
    let node = fleet.start().await;
    node.lease(&attached("a"), 0).await.expect(201);
    node.publish(&attached("a"), tiny("private")).await;
    node.publish(&shared("r1"), shop()).await;
    assert_eq!(counts(node.collect(false).await), [0; 4]);

    fleet.clock.advance(DAY * 3);
    node.store.take_calls();
    assert_eq!(counts(node.collect(true).await), [1, 0, 1, 1]);
    assert!(!node.store.calls().iter().any(|call| call.is_write()));
    assert_eq!(counts(node.collect(false).await), [1, 0, 1, 1]);
    assert_eq!(follow(&node.get(&shared("r1")).await.expect(200).descriptor()).await, shop());

    fleet.clock.advance(DAY * 29);
    assert_eq!(counts(node.collect(false).await), [1, 1, 0, 0]);
    assert_eq!(counts(node.collect(false).await), [0; 4]);
    let left = ["records", "objects", "leases"].map(|folder| fleet.keys(folder));
    let left: Vec<_> = futures::future::join_all(left).await.iter().map(Vec::len).collect();
    assert_eq!(left, [1, 0, 0]);
    node.publish(&shared("r1"), shop()).await;
    node.publish(&attached("a"), tiny("private")).await;
}

#[tokio::test]
async fn a_replica_whose_clock_runs_ahead_of_the_stores_collects_nothing_early() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    node.publish(&attached("a"), shop()).await;
    fleet.clock.advance(DAY * 365);
    node.store.set_store_clock(fleet.clock.skewed(TimeDelta::days(-365)));
    assert_eq!(counts(node.collect(false).await), [0; 4]);
}

#[tokio::test]
async fn nobody_publishes_under_a_record_that_is_being_deleted() {
    let (fleet, identity, gate) = (Fleet::in_memory().await, attached("a"), Gate::new());
    let (collector, node) = (fleet.start().await, fleet.start().await);
    node.publish(&identity, shop()).await;
    fleet.clock.advance(DAY * 3);
    collector.store.once(
        |call| call.kind == CallKind::Delete && call.key.starts_with("records/"),
        Effect::Hold(gate.clone()),
    );
    let collection = tokio::spawn(collector.admin("gc", serde_json::json!({})).into_future());
    gate.reached().await;

    node.put(&identity, shop()).await.refused(429, "busy");
    gate.open();
    collection.await.unwrap().expect(200);
    node.publish(&identity, shop()).await;
    node.recheck(&identity).await.expect(200);
}

#[tokio::test]
async fn a_large_store_is_collected_in_pages() {
    let fleet = Fleet::in_memory().await;
    let (node, envelope) = (fleet.start().await, tiny("a"));
    for handle in 0..520 {
        node.publish(&attached(&handle.to_string()), envelope.clone()).await;
    }
    fleet.clock.advance(DAY * 3);
    let first: GcReport = node.admin("gc", serde_json::json!({"dry_run": true})).await.parse();
    assert!(first.next_cursor.is_some() && first.records < 520);
    assert_eq!(counts(node.collect(true).await), [1, 0, 520, 0]);
    assert_eq!(counts(node.collect(false).await), [1, 0, 520, 0]);
    assert!(fleet.is_empty().await);
}

#[tokio::test]
async fn replicas_collect_by_themselves() {
    let fleet = Fleet::in_memory().await.set("gc.interval = '1s'");
    let nodes = [fleet.start().await, fleet.start().await];
    nodes[0].publish(&attached("a"), shop()).await;
    fleet.clock.advance(DAY * 3);
    eventually("all is collected", async || fleet.is_empty().await).await;
}

#[tokio::test]
async fn a_key_that_cannot_be_deleted_is_reported_and_the_keys_after_it_still_go() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    for handle in ["a", "b", "c"] {
        node.publish(&attached(handle), tiny(handle)).await;
    }
    fleet.clock.advance(DAY * 3);
    let stuck = [fleet.keys("records").await.remove(0), fleet.keys("objects").await.remove(0)];
    for key in stuck.clone() {
        let is_its_delete =
            move |call: &Call| call.kind == CallKind::Delete && call.key == key.as_str();
        node.store.always(is_its_delete, Effect::denied());
    }

    let problem = node.admin("gc", serde_json::json!({})).await.refused(503, "store_unavailable");
    assert!(stuck.iter().all(|key| problem.detail.contains(key.as_str())), "{}", problem.detail);
    assert_eq!([fleet.keys("records").await, fleet.keys("objects").await].concat(), stuck);
    assert_eq!(node.metric(r#"pubgate_gc_pages_total{outcome="failed"}"#).await, 1.0);
}

#[tokio::test]
async fn a_folder_that_cannot_be_listed_does_not_hide_the_others() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    node.publish(&attached("a"), shop()).await;
    fleet.clock.advance(DAY * 3);
    node.store.always(|call| call.key == "records", Effect::denied());
    node.admin("gc", serde_json::json!({})).await.refused(503, "store_unavailable");
    assert_eq!(fleet.keys("objects").await, []);
}

#[tokio::test]
async fn a_failure_on_one_page_lets_the_run_go_on_and_fails_its_end() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    for number in 0..520 {
        let name = format!("objects/2020-01-01/shop.0/{number:03}.arrow.zst").parse().unwrap();
        fleet.store.repository().create_object(&name, "x".into()).await.unwrap();
    }
    node.store.always(|call| call.key.ends_with("/007.arrow.zst"), Effect::denied());
    let first: GcReport = node.admin("gc", serde_json::json!({})).await.expect(200).parse();
    assert_eq!((first.objects, first.failed), (499, 1));
    let last = node.admin("gc", serde_json::json!({"cursor": first.next_cursor})).await;
    assert!(last.refused(503, "store_unavailable").detail.contains("failed on 1 key"));
    assert!(fleet.only_object().await.as_str().ends_with("/007.arrow.zst"));
}

#[tokio::test]
async fn one_run_frees_a_full_disk_and_then_removes_the_records() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    node.publish(&attached("a"), tiny("private")).await;
    fleet.clock.advance(DAY * 3);
    let mut is_full = true;
    node.store.decide(move |call| {
        is_full &= !(call.kind == CallKind::Delete && call.key.starts_with("objects/"));
        (is_full && call.kind == CallKind::Put).then(Effect::denied)
    });
    assert_eq!(counts(node.collect(false).await), [1, 0, 1, 0]);
    assert!(fleet.is_empty().await);
}

#[tokio::test]
async fn a_clock_that_differs_from_the_stores_shows_in_a_metric() {
    let fleet = Fleet::in_memory().await;
    for ahead in [0, 90, -3600] {
        let clock = fleet.clock.skewed(TimeDelta::seconds(ahead));
        let entropy = std::sync::Arc::new(pubgate_storage::SystemEntropy);
        let dependencies =
            pubgate::testing::Dependencies::new(fleet.store.backend(), clock, entropy);
        let gateway = pubgate::Gateway::start_in(dependencies, fleet.config()).await.unwrap();
        gateway.ready().await.unwrap();
        let metrics = gateway.internal_url().join("/metrics").unwrap();
        let text = pubgate_tests::gateway::Call::new(reqwest::Method::GET, metrics).await.text();
        let shown = text.lines().find_map(|line| line.strip_prefix("pubgate_clock_skew_seconds "));
        assert!((shown.unwrap().parse::<i64>().unwrap() - ahead).abs() <= 2, "{shown:?}");
    }
}
