//! Interleavings that could break a guarantee, each reproduced on a paused clock.

use std::time::Duration;

use futures::join;
use pubgate_storage::Clock;
use pubgate_tests::fixtures::attached;
use pubgate_tests::gateway::DAY;
use pubgate_tests::inline;
use pubgate_tests::stores::{CallKind, Effect, Gate, StoreKind};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::setup::{OURS, Setup, THEIRS, test_identity};

const SECOND: Duration = Duration::from_secs(1);

async fn setup() -> Setup {
    Setup::new(StoreKind::Memory, &inline::config("")).await
}

#[tokio::test(start_paused = true)]
async fn a_collector_whose_delete_goes_unanswered_spares_the_next_publication() {
    let (Setup { faulty, other, clock, .. }, identity) = (setup().await, attached("a"));
    other.publish(&identity, THEIRS.clone()).await;
    clock.advance(DAY * 3);
    faulty.store.once(|call| call.kind == CallKind::Delete, Effect::DelayReply(SECOND * 3));

    let (_, published) = join!(faulty.admin("gc", json!({})), async {
        sleep(SECOND).await;
        other.publish(&identity, OURS.clone()).await
    });
    let found = faulty.get(&identity).await.expect(200).descriptor();
    assert_eq!(found.manifest_id, published.manifest_id);
}

#[tokio::test(start_paused = true)]
async fn invalidating_a_renewed_generation_stops_the_one_before_it_at_once() {
    let Setup { faulty, other, clock, .. } = setup().await;
    other.publish(&test_identity(), OURS.clone()).await;
    clock.advance(DAY * 16);
    let old = faulty.get(&test_identity()).await.expect(200).descriptor();
    other.admin("warm", json!({"identity": test_identity()})).await.expect(200);
    let renewed = other.get(&test_identity()).await.expect(200).descriptor();
    assert_ne!(renewed.manifest_id, old.manifest_id);

    assert_eq!(faulty.invalidate(&renewed).await.json()["invalidated"], true);
    faulty.get(&test_identity()).await.refused(404, "not_published");
}

#[tokio::test(start_paused = true)]
async fn a_slow_invalidation_leaves_cached_what_was_published_after_its_record_was_reaped() {
    let Setup { faulty, other, clock, .. } = Setup::quiet(StoreKind::Memory).await;
    let (identity, gate) = (attached("a"), Gate::new());
    let old = other.publish(&identity, THEIRS.clone()).await;
    other.invalidate(&old).await.expect(200);
    clock.advance(DAY * 3);
    faulty.store.once(|call| call.kind == CallKind::Get, Effect::HoldReply(gate.clone()));

    let (late, new) = join!(faulty.invalidate(&old), async {
        gate.reached().await;
        other.admin("gc", json!({})).await.expect(200);
        let new = faulty.publish(&identity, OURS.clone()).await;
        gate.open();
        new
    });
    assert_eq!(late.json()["invalidated"], false);
    faulty.store.always(|_| true, Effect::denied());
    assert_eq!(faulty.get(&identity).await.expect(200).descriptor().manifest_id, new.manifest_id);
}

#[tokio::test(start_paused = true)]
async fn a_publisher_who_joins_a_slow_commit_does_not_get_what_was_invalidated_meanwhile() {
    let (Setup { faulty, other, .. }, gate, identity) =
        (setup().await, Gate::new(), test_identity());
    faulty.store.once(|call| call.kind == CallKind::Put, Effect::HoldReply(gate.clone()));
    join!(faulty.put(&identity, OURS.clone()), async {
        gate.reached().await;
        let first = other.get(&identity).await.expect(200).descriptor();
        faulty.invalidate(&first).await.expect(200);
        let second = other.publish(&identity, THEIRS.clone()).await;
        faulty.get(&identity).await.expect(200);

        let (late, ()) = join!(faulty.put(&identity, OURS.clone()), async {
            sleep(SECOND / 2).await;
            gate.open();
        });
        assert_eq!(late.expect(200).descriptor().manifest_id, second.manifest_id);
    });
}

#[tokio::test(start_paused = true)]
async fn a_publisher_does_not_get_a_generation_that_ran_out_while_it_was_verified() {
    let Setup { faulty, other, clock, .. } = setup().await;
    let old = other.publish(&test_identity(), OURS.clone()).await;
    clock.advance((old.retain_until - clock.now()).to_std().unwrap() - SECOND * 61);
    faulty.store.once(|call| call.kind == CallKind::GetObject, Effect::Delay(SECOND * 2));
    assert!(faulty.publish(&test_identity(), OURS.clone()).await.retain_until > old.retain_until);
}

#[tokio::test(start_paused = true)]
async fn probes_that_hang_do_not_hold_up_an_invalidation() {
    let Setup { faulty, other, clock, .. } = setup().await;
    let published = faulty.publish(&test_identity(), OURS.clone()).await;
    faulty.store.always(|call| call.kind == CallKind::Size, Effect::Hang);
    clock.advance(SECOND * 60);
    faulty.get(&test_identity()).await.expect(200);

    other.invalidate(&published).await.expect(200);
    sleep(SECOND * 3).await;
    faulty.get(&test_identity()).await;
    sleep(SECOND * 2).await;
    faulty.get(&test_identity()).await.refused(404, "not_published");
}

#[tokio::test(start_paused = true)]
async fn a_warm_request_never_waits_on_a_store_that_hangs() {
    let Setup { faulty, .. } = setup().await;
    faulty.publish(&test_identity(), OURS.clone()).await;
    faulty.store.always(|_| true, Effect::Hang);
    for _ in 0..300 {
        sleep(SECOND / 10).await;
        let asked = Instant::now();
        faulty.get(&test_identity()).await.expect(200);
        assert_eq!(asked.elapsed(), Duration::ZERO);
    }
}
