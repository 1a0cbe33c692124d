//! Reported faults in which a writer stalls while its lease expires or the collector runs.

use std::future::IntoFuture;
use std::time::Duration;

use chrono::Timelike;
use pubgate_openapi::Lease;
use pubgate_storage::Clock;
use pubgate_tests::fixtures::{attached, shared, tiny};
use pubgate_tests::gateway::{DAY, Fleet, HOUR, follow};
use pubgate_tests::stores::{CallKind, Effect, Gate, StoreKind, TestStore};
use pubgate_tests::{on_every_store, on_stores};
use reqwest::Method;
use serde_json::json;

const LEASE_TERM: Duration = Duration::from_secs(30);

on_stores!([memory, fake_s3, minio]: report_07_a_stalled_renewal_does_not_bring_back_what_was_collected);
on_stores!([memory, local, fake_s3, fake_gcs, minio]:
    report_10_a_late_release_leaves_the_next_holder_its_lease,
    report_13_a_builder_that_outlasts_its_lease_and_a_collection_gets_the_winner,
    report_14_a_collection_at_any_step_of_a_publication_leaves_no_record_without_its_object,
);
on_every_store!(report_15_the_collector_works_again_and_again_and_its_failure_shows);

/// <https://github.com/minio/minio/issues/21526>
async fn report_07_a_stalled_renewal_does_not_bring_back_what_was_collected(store: &TestStore) {
    if store.kind() == StoreKind::FakeS3 {
        store.fake().set(|quirks| quirks.update_creates_missing_key = true);
    }
    let (fleet, identity, gate) = (Fleet::on(store).quiet(), attached("a"), Gate::new());
    // A renewal uploads only if it ends on a later day than the first term, as it does from noon.
    fleet.clock.advance(HOUR * ((36 - fleet.clock.now().hour()) % 24));
    let (stalled, other) = (fleet.start().await, fleet.start().await);
    let published = other.publish(&identity, tiny("withdrawn")).await;
    fleet.clock.advance(HOUR * 20);
    stalled.store.once(|call| call.kind == CallKind::PutObject, Effect::Hold(gate.clone()));
    let body = json!({"identity": identity.clone().owned_by("pubgate", "tester")});
    let renewal = tokio::spawn(stalled.admin("warm", body).into_future());
    gate.reached().await;

    other.invalidate(&published).await.expect(200);
    fleet.clock.advance(HOUR * 6);
    assert_eq!(other.collect(false).await.records, 1);
    gate.open();
    renewal.await.unwrap().expect(200);
    other.get(&identity).await.refused(404, "not_published");
}

/// <https://github.com/pgsty/silo/issues/10>
async fn report_10_a_late_release_leaves_the_next_holder_its_lease(store: &TestStore) {
    let (fleet, identity, gate) = (Fleet::on(store), shared("r1"), Gate::new());
    let (a, b) = (fleet.start().await, fleet.start().await);
    let Lease { lease, .. } = a.lease(&identity, 0).await.expect(201).parse();
    a.store.always(|call| call.is_write(), Effect::Hold(gate.clone()));
    let release = a.about(Method::DELETE, &identity, "/lease").query("lease", &lease);
    let release = tokio::spawn(release.into_future());
    gate.reached().await;

    fleet.clock.advance(LEASE_TERM);
    b.lease(&identity, 0).await.expect(201);
    gate.open();
    release.await.unwrap().expect(204);
    a.lease(&identity, 0).await.expect(202);
}

/// <https://github.com/slatedb/slatedb/issues/352>
async fn report_13_a_builder_that_outlasts_its_lease_and_a_collection_gets_the_winner(
    store: &TestStore,
) {
    let (fleet, identity, gate) = (Fleet::on(store).quiet(), shared("r1"), Gate::new());
    let (stalled, other) = (fleet.start().await, fleet.start().await);
    let (ours, theirs) = (tiny("stalled"), tiny("winner"));
    let Lease { lease, .. } = stalled.lease(&identity, 0).await.expect(201).parse();
    stalled.store.always(|call| call.kind == CallKind::Put, Effect::Hold(gate.clone()));
    let late = tokio::spawn(stalled.put(&identity, ours).query("lease", &lease).into_future());
    gate.reached().await;

    fleet.clock.advance(LEASE_TERM);
    other.lease(&identity, 0).await.expect(201);
    let winner = other.publish(&identity, theirs.clone()).await;
    fleet.clock.advance(DAY);
    assert_eq!(other.collect(false).await.leases, 1);
    gate.open();
    let answer = late.await.unwrap().expect(200);
    assert_eq!(answer.json()["diverged"], true);
    assert_eq!(answer.descriptor().manifest_id, winner.manifest_id);
    assert_eq!(follow(&answer.descriptor()).await, theirs);
}

/// <https://github.com/slatedb/slatedb/pull/1029>
///
/// The report turns off a grace period. Our collector has none, so instead the publisher stalls
/// until its retention has ended.
async fn report_14_a_collection_at_any_step_of_a_publication_leaves_no_record_without_its_object(
    store: &TestStore,
) {
    let fleet = Fleet::on(store).quiet();
    let (publisher, collector) = (fleet.start().await, fleet.start().await);
    publisher.publish(&attached("clean"), tiny("clean")).await;
    let steps = 0..publisher.store.take_calls().len();
    for (step, stall) in steps.flat_map(|step| [(step, Duration::ZERO), (step, DAY * 3)]) {
        let (name, gate) = (format!("{step} {stall:?}"), Gate::new());
        let (identity, envelope) = (attached(&name), tiny(&name));
        publisher.store.at_call(step, Effect::HoldReply(gate.clone()));
        let publication = tokio::spawn(publisher.put(&identity, envelope.clone()).into_future());
        gate.reached().await;
        fleet.clock.advance(stall);
        collector.collect(false).await;
        gate.open();

        let mut answer = publication.await.unwrap();
        let report = collector.admin("verify", json!({})).await.expect(200).json();
        assert_eq!(report["damaged"], json!([]), "{name}");
        if answer.status == 503 && !stall.is_zero() {
            answer = publisher.put(&identity, envelope.clone()).await;
        }
        assert_eq!(follow(&answer.expect(201).descriptor()).await, envelope, "{name}");
    }
}

/// <https://github.com/slatedb/slatedb/issues/2089>
async fn report_15_the_collector_works_again_and_again_and_its_failure_shows(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let node = fleet.start().await;
    for round in [1.0, 2.0] {
        node.publish(&attached("a"), tiny("a")).await;
        node.publish(&shared("r1"), tiny("a")).await;
        fleet.clock.advance(DAY * 32);
        node.store.always(|call| call.is_write(), Effect::denied());
        node.admin("gc", json!({})).await.refused(503, "store_unavailable");
        assert_eq!(node.metric(r#"pubgate_gc_pages_total{outcome="failed"}"#).await, round);

        node.store.heal();
        let report = node.collect(false).await;
        assert_eq!((report.records, report.tombstoned, report.objects), (1, 1, 2));
    }
}
