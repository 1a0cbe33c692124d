//! How long revisions are kept: beyond retention, until collected, or until withdrawn.

use std::time::Duration;

use pubgate_storage::Clock;
use pubgate_tests::fixtures::shared;
use pubgate_tests::gateway::{DAY, Fleet, HOUR};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Effect, TestStore};

use super::*;

on_every_store!(
    older_revisions_outlive_their_publications_and_can_be_applied,
    a_copy_goes_only_after_its_last_url,
    lowering_the_url_lifetime_does_not_shorten_issued_urls,
    the_copy_of_an_apply_that_failed_stays_until_its_number_is_taken,
    withdrawn_bytes_leave_the_history_and_current_does_not_move_by_itself,
    a_lost_copy_is_never_missing_and_comes_back_from_its_publication,
);

const MINUTE: Duration = Duration::from_secs(60);

/// A fleet whose clock can be advanced. It serves objects itself, because a real store would refuse
/// a URL that was signed at a future time.
fn fleet_serving_objects(store: &TestStore) -> Fleet {
    Fleet::on(store).set("store.proxy = true")
}

async fn older_revisions_outlive_their_publications_and_can_be_applied(store: &TestStore) {
    let fleet = fleet_serving_objects(store);
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    deploy(&node, "r2").await;
    fleet.clock.advance(400 * DAY);
    let collected = node.collect(false).await;
    assert_eq!((collected.objects, collected.history_copies), (2, 0));

    let node = fleet.start().await;
    node.get(&shared("r1")).await.refused(404, "not_published");
    assert_eq!(contents(&node, "current").await, with_views(&["r2"]));
    assert_eq!(contents(&node, "history/1").await, with_views(&["r1"]));
    assert_eq!(apply(&node, "r1").await.sequence, 3);
    assert_eq!(contents(&node, "current").await, with_views(&["r1"]));
}

async fn a_copy_goes_only_after_its_last_url(store: &TestStore) {
    let fleet = fleet_serving_objects(store)
        .set("retention = { history = 2, attachment = '8d' }\nurls.lifetime = '7d'");
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    deploy(&node, "r2").await;
    fleet.clock.advance(3 * DAY);
    let last_url = get(&node, "history/1").await.expect(200).descriptor();
    deploy(&node, "r3").await;
    assert_eq!(revisions(&node).await, ["r3", "r2"]);
    get(&node, "history/1").await.refused(404, "not_published");

    fleet.clock.advance(7 * DAY - 5 * MINUTE);
    assert_eq!(node.collect(false).await.history_copies, 0);
    assert_eq!(follow(&last_url).await, with_views(&["r1"]));

    fleet.clock.advance(HOUR + 10 * MINUTE);
    assert_eq!((node.collect(true).await.history_copies, copies(&fleet).await), (1, vec![1, 2, 3]));
    let collected = node.collect(false).await;
    assert_eq!((collected.history_copies, collected.bytes), (1, last_url.stored_size));
    assert_eq!(copies(&fleet).await, [2, 3]);
    assert_eq!(contents(&node, "history/2").await, with_views(&["r2"]));
}

async fn lowering_the_url_lifetime_does_not_shorten_issued_urls(store: &TestStore) {
    let fleet = fleet_serving_objects(store).set("retention = { history = 1, attachment = '8d' }");
    let signer = fleet.clone().set("urls.lifetime = '7d'").start().await;
    deploy(&signer, "r1").await;
    let long_lived = current(&signer).await.descriptor;

    let node = fleet.set("urls.lifetime = '1h'");
    let (clock, node) = (node.clock.clone(), node.start().await);
    for revision in ["r2", "r3", "r4"] {
        deploy(&node, revision).await;
        clock.advance(2 * DAY);
        node.collect(false).await;
        assert_eq!(follow(&long_lived).await, with_views(&["r1"]));
    }
}

async fn the_copy_of_an_apply_that_failed_stays_until_its_number_is_taken(store: &TestStore) {
    let fleet = fleet_serving_objects(store);
    let node = fleet.start().await;
    node.publish(&shared("failing"), with_views(&["failing"])).await;
    for (number, revision) in [(1, "r1"), (2, "r2")] {
        let body = planned(&node, "failing").await;
        let mut has_copy = false;
        node.store.decide(move |call| {
            has_copy |= call.kind == CallKind::PutObject;
            (has_copy && call.kind == CallKind::Put).then(Effect::denied)
        });
        post(&node, "apply", &body).await.refused(503, "store_unavailable");
        node.store.heal();
        fleet.clock.advance(DAY);
        assert_eq!(node.collect(false).await.history_copies, 0);
        deploy(&node, revision).await;
        assert_eq!(node.collect(false).await.history_copies, 1);
        assert_eq!(copies(&fleet).await, Vec::from_iter(1..=number));
        assert_eq!(contents(&node, "current").await, with_views(&[revision]));
    }
}

async fn withdrawn_bytes_leave_the_history_and_current_does_not_move_by_itself(store: &TestStore) {
    let fleet = fleet_serving_objects(store);
    let (node, other) = (fleet.start().await, fleet.start().await);
    let secret = deploy(&node, "secret").await;
    let kept = deploy(&node, "r2").await;
    node.publish(&shared("again"), with_views(&["secret"])).await;
    apply(&node, "again").await;
    let (issued, planned_before) = (current(&other).await, planned(&node, "r2").await);

    assert_eq!(node.invalidate(&kept).await.json(), json!({"invalidated": true}));
    assert_eq!(withdraw(&node, &secret).await.json(), json!({"invalidated": true, "withdrawn": 2}));
    assert_eq!(
        withdraw(&node, &secret).await.json(),
        json!({"invalidated": false, "withdrawn": 0})
    );
    assert_eq!((revisions(&other).await, history(&other).await.current), (vec!["r2".into()], None));
    for route in ["current", "history/1", "history/3"] {
        get(&other, route).await.refused(404, "not_published");
    }
    node.collect(false).await;
    assert_eq!(follow(&issued.descriptor).await, with_views(&["secret"]));

    post(&node, "apply", &planned_before).await.refused(409, "stale_plan");
    assert_eq!(apply(&node, "r2").await.changes.to_string(), "no changes");
    fleet.clock.advance(8 * DAY);
    node.collect(false).await;
    assert_eq!(copies(&fleet).await, [2, 5]);
}

async fn a_lost_copy_is_never_missing_and_comes_back_from_its_publication(store: &TestStore) {
    let fleet = fleet_serving_objects(store);
    let node = fleet.start().await;
    let published = deploy(&node, "r1").await;
    current(&node).await;
    node.invalidate(&published).await.expect(200);
    let [copy] = fleet.keys("objects/history").await.try_into().unwrap();
    store.repository().delete(&copy).await.unwrap();
    fleet.clock.advance(2 * MINUTE);
    let problem = get(&node, "current").await.refused(503, "store_unavailable");
    assert!(problem.detail.contains("publishing the same bytes"), "{}", problem.detail);

    node.publish(&shared("r1"), with_views(&["r1"])).await;
    assert_eq!(contents(&node, "current").await, with_views(&["r1"]));
    store.repository().repair_object(&copy, Bytes::from_static(b"rot")).await.unwrap();
    assert_eq!(contents(&fleet.start().await, "current").await, with_views(&["r1"]));
}

#[tokio::test]
async fn a_generation_that_was_replaced_can_still_be_applied_or_withdrawn() {
    let node = Fleet::in_memory().await.start().await;
    let first = deploy(&node, "r1").await;
    node.invalidate(&first).await.expect(200);
    let second = node.publish(&shared("r1"), with_views(&["other"])).await;
    apply(&node, "r1").await;

    let picked = json!({"identity": identity("r1"), "sha256": first.sha256});
    assert_eq!(post(&node, "plan", &picked).await.json()["sha256"], first.sha256);
    assert_eq!(withdraw(&node, &first).await.json(), json!({"invalidated": false, "withdrawn": 1}));
    post(&node, "plan", &picked).await.refused(404, "not_published");
    assert_eq!(current(&node).await.descriptor.manifest_id, second.manifest_id);
}

#[tokio::test]
async fn the_url_of_current_is_renewed_in_time_and_nothing_else_changes() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    let answer = get(&node, "current").await.expect(200);
    assert_eq!(answer.header("cache-control"), Some("private, no-cache"));
    let (first, tag) = (answer.descriptor(), answer.header("etag").unwrap());
    fleet.clock.advance(2 * MINUTE);
    get(&node, "current").header("if-none-match", tag).await.expect(304);

    for _ in 0..5 {
        fleet.clock.advance(HOUR - 2 * MINUTE - MINUTE / 2);
        let renewed = get(&node, "current").header("if-none-match", tag).await.expect(200);
        let mut renewed = renewed.descriptor();
        assert!(renewed.expires_at > fleet.clock.now() + MINUTE);
        follow(&renewed).await;
        (renewed.url, renewed.expires_at) = (first.url.clone(), first.expires_at);
        assert_eq!(renewed, first);
    }
}

#[tokio::test]
async fn the_collector_pages_through_more_copies_than_one_page_holds() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    let [copy] = fleet.keys("objects/history").await.try_into().unwrap();
    let (stem, _) = copy.as_str().rsplit_once('-').unwrap();
    for loser in 0..1100 {
        let name = format!("{stem}-{loser:064}.arrow.zst").parse().unwrap();
        fleet.store.repository().create_object(&name, Bytes::from_static(b"x")).await.unwrap();
    }
    assert_eq!(node.collect(true).await.history_copies, 1100);
    fleet.clock.advance(40 * DAY);
    assert_eq!(node.collect(false).await.history_copies, 1100);
    assert_eq!(fleet.keys("objects").await, [copy]);
}
