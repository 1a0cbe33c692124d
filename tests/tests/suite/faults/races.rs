//! Orders of events that come close to breaking a guarantee, each played out on a paused clock.

use std::time::Duration;

use futures::join;
use pubgate_storage::Clock;
use pubgate_tests::fixtures::attached;
use pubgate_tests::gateway::DAY;
use pubgate_tests::inline;
use pubgate_tests::stores::{CallKind, Effect, Gate, StoreKind};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::scene::{OURS, Scene, THEIRS, subject};

const SECOND: Duration = Duration::from_secs(1);

async fn scene() -> Scene {
    Scene::new(StoreKind::Memory, &inline::config("")).await
}

#[tokio::test(start_paused = true)]
async fn a_collector_whose_delete_goes_unanswered_spares_the_next_publication() {
    let (Scene { victim, other, clock, .. }, identity) = (scene().await, attached("a"));
    other.publish(&identity, THEIRS.clone()).await;
    clock.advance(DAY * 3);
    victim.store.once(|call| call.kind == CallKind::Delete, Effect::DelayReply(SECOND * 3));

    let (_, published) = join!(victim.admin("gc", json!({})), async {
        sleep(SECOND).await;
        other.publish(&identity, OURS.clone()).await
    });
    let found = victim.get(&identity).await.expect(200).descriptor();
    assert_eq!(found.manifest_id, published.manifest_id);
}

#[tokio::test(start_paused = true)]
async fn invalidating_a_renewed_generation_stops_the_one_before_it_at_once() {
    let Scene { victim, other, clock, .. } = scene().await;
    other.publish(&subject(), OURS.clone()).await;
    clock.advance(DAY * 16);
    let old = victim.get(&subject()).await.expect(200).descriptor();
    other.admin("warm", json!({"identity": subject()})).await.expect(200);
    let renewed = other.get(&subject()).await.expect(200).descriptor();
    assert_ne!(renewed.manifest_id, old.manifest_id);

    assert_eq!(victim.invalidate(&renewed).await.json()["invalidated"], true);
    victim.get(&subject()).await.refused(404, "not_published");
}

#[tokio::test(start_paused = true)]
async fn a_publisher_who_joins_a_slow_commit_does_not_get_what_was_invalidated_meanwhile() {
    let (Scene { victim, other, .. }, gate, identity) = (scene().await, Gate::new(), subject());
    victim.store.once(|call| call.kind == CallKind::Put, Effect::HoldReply(gate.clone()));
    join!(victim.put(&identity, OURS.clone()), async {
        gate.reached().await;
        let first = other.get(&identity).await.expect(200).descriptor();
        victim.invalidate(&first).await.expect(200);
        let second = other.publish(&identity, THEIRS.clone()).await;
        victim.get(&identity).await.expect(200);

        let (late, ()) = join!(victim.put(&identity, OURS.clone()), async {
            sleep(SECOND / 2).await;
            gate.open();
        });
        assert_eq!(late.expect(200).descriptor().manifest_id, second.manifest_id);
    });
}

#[tokio::test(start_paused = true)]
async fn a_publisher_does_not_get_a_generation_that_ran_out_while_it_was_verified() {
    let Scene { victim, other, clock, .. } = scene().await;
    let old = other.publish(&subject(), OURS.clone()).await;
    clock.advance((old.retain_until - clock.now()).to_std().unwrap() - SECOND * 61);
    victim.store.once(|call| call.kind == CallKind::GetObject, Effect::Delay(SECOND * 2));
    assert!(victim.publish(&subject(), OURS.clone()).await.retain_until > old.retain_until);
}

#[tokio::test(start_paused = true)]
async fn probes_that_hang_do_not_hold_up_an_invalidation() {
    let Scene { victim, other, clock, .. } = scene().await;
    let published = victim.publish(&subject(), OURS.clone()).await;
    victim.store.always(|call| call.kind == CallKind::Size, Effect::Hang);
    clock.advance(SECOND * 60);
    victim.get(&subject()).await.expect(200);

    other.invalidate(&published).await.expect(200);
    sleep(SECOND * 3).await;
    victim.get(&subject()).await;
    sleep(SECOND * 2).await;
    victim.get(&subject()).await.refused(404, "not_published");
}

#[tokio::test(start_paused = true)]
async fn a_warm_request_never_waits_on_a_store_that_hangs() {
    let Scene { victim, .. } = scene().await;
    victim.publish(&subject(), OURS.clone()).await;
    victim.store.always(|_| true, Effect::Hang);
    for _ in 0..300 {
        sleep(SECOND / 10).await;
        let asked = Instant::now();
        victim.get(&subject()).await.expect(200);
        assert_eq!(asked.elapsed(), Duration::ZERO);
    }
}
