//! Faults that other projects have reported, tested through the gateway: lost, wrong and throttled
//! store replies. Each test links to its bug report, unless the test with the same number in
//! [`storage`](super::storage) already does.

use std::collections::BTreeSet;
use std::future::IntoFuture;

use futures::future::join_all;
use pubgate_openapi::Lease;
use pubgate_storage::Record;
use pubgate_tests::fixtures::{attached, shared, tiny};
use pubgate_tests::gateway::{DAY, Fleet, Node, follow};
use pubgate_tests::on_stores;
use pubgate_tests::stores::{CallKind, Effect, Ending, Gate, Mischief, Seen, StoreKind, TestStore};
use reqwest::Method;
use serde_json::{Value, json};

on_stores!([fake_s3, fake_gcs, minio, r2]:
    report_01_a_worker_whose_lease_reply_was_lost_builds,
    report_02_a_publisher_whose_reply_was_lost_is_told_that_it_won,
    report_03_a_commit_that_lands_after_its_caller_gave_up_has_its_object,
    report_04_of_two_equal_requests_with_one_reply_lost_one_gets_the_lease,
    report_06_behind_an_html_404_every_route_is_unavailable,
);
on_stores!([local, fake_s3, fake_gcs, minio]: report_06_on_a_vanished_store_every_route_is_unavailable);
on_stores!([fake_s3, fake_gcs]:
    report_08_a_record_that_goes_backwards_is_counted,
    report_09_startup_is_refused_on_a_store_that_ignores_conditions,
);
on_stores!([fake_s3, fake_gcs, r2]: report_12_throttled_publishers_all_get_the_one_winner);

async fn report_01_a_worker_whose_lease_reply_was_lost_builds(store: &TestStore) {
    let (store, identity) = (store.behind_proxy().await, shared("r1"));
    let node = Fleet::on(&store).start().await;
    store.proxy().always(Seen::is_put, Mischief::LoseReply(Ending::Error(500, "InternalError")));
    let Lease { lease, .. } = node.lease(&identity, 0).await.expect(201).parse();
    let renewal = node.about(Method::POST, &identity, "/lease").query("lease", &lease);
    assert_eq!(renewal.await.expect(201).parse::<Lease>().lease, lease);
    node.lease(&identity, 0).await.expect(202);
}

async fn report_02_a_publisher_whose_reply_was_lost_is_told_that_it_won(store: &TestStore) {
    let endings = [Ending::Close, Ending::Reset, Ending::Silence, Ending::Error(503, "SlowDown")];
    let publications = endings.map(async |ending| {
        let store = store.behind_proxy().await;
        let node = Fleet::on(&store).start().await;
        store.proxy().once(Seen::is_record_put, Mischief::LoseReply(ending));
        let name = format!("{ending:?}");
        node.publish(&shared(&name), tiny(&name)).await;
    });
    join_all(publications).await;
    let mut sequences = Vec::new();
    for key in Fleet::on(store).keys("records").await {
        let record: Record<Value> = store.repository().read(&key).await.unwrap().unwrap();
        sequences.push(record.sequence);
    }
    assert_eq!(sequences, [1; 4]);
}

/// <https://github.com/apache/iceberg/pull/3717>
async fn report_03_a_commit_that_lands_after_its_caller_gave_up_has_its_object(store: &TestStore) {
    let (store, identity, gate) = (store.behind_proxy().await, shared("r1"), Gate::new());
    let node = Fleet::on(&store).start().await;
    store.proxy().once(Seen::is_record_put, Mischief::LandLate(Ending::Reset, gate.clone()));
    store.proxy().always(Seen::is_record_put, Mischief::Refuse(Ending::Error(403, "AccessDenied")));
    node.put(&identity, tiny("late")).await.refused(503, "outcome_unknown");
    node.get(&identity).await.refused(404, "not_published");
    node.collect(false).await;

    gate.open_and_wait().await;
    assert_eq!(follow(&node.get(&identity).await.expect(200).descriptor()).await, tiny("late"));
}

async fn report_04_of_two_equal_requests_with_one_reply_lost_one_gets_the_lease(store: &TestStore) {
    let (proxied, identity, gate) = (store.behind_proxy().await, shared("r1"), Gate::new());
    let (unlucky, lucky) = (Fleet::on(&proxied).start().await, Fleet::on(store).start().await);
    proxied.proxy().always(Seen::is_put, Mischief::Hold(gate.clone()));
    proxied.proxy().once(Seen::is_put, Mischief::LoseReply(Ending::Reset));
    let first = tokio::spawn(unlucky.lease(&identity, 0).into_future());
    gate.reached().await;
    lucky.lease(&identity, 0).await.expect(201);
    gate.open();
    first.await.unwrap().expect(202);
}

/// Fills a store with expired data, breaks it, and asserts that every route is unavailable.
async fn assert_every_route_unavailable(store: &TestStore, break_it: impl AsyncFnOnce()) -> Node {
    let (fleet, identity) = (Fleet::on(store), attached("a"));
    let node = fleet.start().await;
    let published = node.publish(&identity, tiny("a")).await;
    fleet.clock.advance(DAY * 3);
    break_it().await;
    let routes = [
        node.get(&identity),
        node.about(Method::GET, &identity, "/reply"),
        node.put(&identity, tiny("a")),
        node.lease(&identity, 0),
        node.about(Method::DELETE, &identity, "/lease").query("lease", "any"),
        node.invalidate(&published),
        node.internal(Method::GET, "/internal/v1/publications"),
        node.admin("warm", json!({"namespace": "shop"})),
        node.admin("verify", json!({"repair": true})),
        node.admin("gc", json!({})),
    ];
    for answer in join_all(routes.map(IntoFuture::into_future)).await {
        answer.refused(503, "store_unavailable");
    }
    assert_eq!(node.store.count(CallKind::Delete), 0);
    node
}

async fn report_06_on_a_vanished_store_every_route_is_unavailable(store: &TestStore) {
    assert_every_route_unavailable(store, async || store.vanish().await).await;
}

async fn report_06_behind_an_html_404_every_route_is_unavailable(store: &TestStore) {
    let store = store.behind_proxy().await;
    let page = async || store.proxy().always(|_| true, Mischief::Refuse(Ending::Html(404)));
    let node = assert_every_route_unavailable(&store, page).await;
    store.proxy().heal();
    let report = node.collect(true).await;
    assert_eq!((report.records, report.objects), (1, 1));
}

/// <https://github.com/minio/minio/issues/21603>
async fn report_08_a_record_that_goes_backwards_is_counted(store: &TestStore) {
    const REGRESSIONS: &str = "pubgate_store_regressions_total";
    let (fleet, identity, gate) = (Fleet::on(store).quiet(), shared("r1"), Gate::new());
    let (late, winner) = (fleet.start().await, fleet.start().await);
    late.store.always(|call| call.kind == CallKind::Put, Effect::Hold(gate.clone()));
    let (ours, theirs) = (tiny("winner"), tiny("late"));
    let overwrite = tokio::spawn(late.put(&identity, theirs).into_future());
    gate.reached().await;
    winner.publish(&identity, ours).await;
    assert_eq!(winner.metric(REGRESSIONS).await, 0.0);

    store.fake().set(|quirks| quirks.ignore_conditions = true);
    gate.open();
    overwrite.await.unwrap().expect(201);
    winner.recheck(&identity).await.expect(200);
    assert_eq!(winner.metric(REGRESSIONS).await, 1.0);
}

async fn report_09_startup_is_refused_on_a_store_that_ignores_conditions(store: &TestStore) {
    store.fake().set(|quirks| quirks.ignore_conditions = true);
    let refusal = Fleet::on(store).try_start().await.err().expect("a refusal");
    assert!(format!("{refusal:#}").contains("ignores the condition"), "{refusal:#}");
    assert_eq!(store.fake().keys(), [""; 0]);
}

async fn report_12_throttled_publishers_all_get_the_one_winner(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let nodes = join_all([(); 4].map(|()| fleet.start())).await;
    if store.kind() != StoreKind::R2 {
        store.fake().set(|quirks| quirks.one_write_a_second = true);
    }
    let envelopes = ["a", "b", "c"].map(tiny);
    let old = nodes[0].publish(&identity, tiny("old")).await;
    nodes[0].invalidate(&old).await.expect(200);

    let offer = |at: usize| nodes[at % 4].put(&identity, envelopes[at % 3].clone()).into_future();
    let mut answers = join_all((0..32).map(offer)).await;
    answers.retain(|answer| answer.header("retry-after").is_none());
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 1);
    answers.push(nodes[0].recheck(&identity).await);
    let generations: BTreeSet<_> = answers.iter().map(|a| a.descriptor().manifest_id).collect();
    assert_eq!(generations.len(), 1);
}
