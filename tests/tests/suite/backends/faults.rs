//! How the repository handles failing store calls, under a paused clock.

use std::{sync::Arc, time::Duration};

use futures::future::join_all;
use pubgate_storage::{
    Backend, Commit, Condition, Entropy, Fault, MemoryBackend, Repository, StoreError,
};
use pubgate_tests::stores::{
    Call, CallKind, Effect, FaultyBackend, Gate, SeededEntropy, TestClock,
};
use tokio::time::{Instant, sleep};

use super::{Note, key, noise, note, read_bytes, read_note, unavailable, won};

/// Two repositories on one store. Faults are injected into the calls of `ours`, and not of `rival`.
struct Rig {
    faults: Arc<FaultyBackend>,
    ours: Repository,
    rival: Repository,
}

fn rig(seed: u64) -> Rig {
    let (clock, entropy) = (TestClock::new(), SeededEntropy::new(seed));
    let store = Arc::new(MemoryBackend::new(clock.clone()));
    let faults = FaultyBackend::new(store.clone());
    let ours = Repository::new(faults.clone(), clock.clone(), entropy.clone());
    Rig { faults, ours, rival: Repository::new(store, clock, entropy) }
}

fn is_put(call: &Call) -> bool {
    call.kind == CallKind::Put
}

fn is_get(call: &Call) -> bool {
    call.kind == CallKind::Get
}

/// Commits with a lost reply, and lets `meanwhile` run before the commit can read.
async fn commit_in_doubt(rig: &Rig, meanwhile: impl Future) -> Result<Commit<Note>, StoreError> {
    let (key, gate) = (key("record"), Gate::new());
    let base = won(rig.rival.commit(&key, None, note("base")).await);
    rig.faults.once(is_put, Effect::LoseReply);
    rig.faults.once(is_get, Effect::Hold(gate.clone()));
    let interfere = async {
        gate.reached().await;
        meanwhile.await;
        gate.open();
    };
    tokio::join!(rig.ours.commit(&key, Some(&base), note("ours")), interfere).0
}

async fn overwrite(repository: &Repository, times: usize) {
    for _ in 0..times {
        let base = read_note(repository, &key("record")).await;
        won(repository.commit(&key("record"), base.as_ref(), note("rival")).await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_landed_and_was_replaced_is_superseded() {
    for later_writes in [1, 16] {
        let rig = rig(1);
        let outcome = commit_in_doubt(&rig, overwrite(&rig.rival, later_writes)).await;
        let current = read_note(&rig.rival, &key("record")).await.unwrap();
        assert_eq!(outcome, Ok(Commit::Superseded(current)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_trace_is_gone_has_an_unknown_outcome() {
    for (deleted, later_writes) in [(false, 17), (true, 0), (true, 1), (true, 2), (true, 3)] {
        let rig = rig(1);
        let meanwhile = async {
            if deleted {
                rig.rival.delete(&key("record")).await.unwrap();
            }
            overwrite(&rig.rival, later_writes).await;
        };
        let outcome = commit_in_doubt(&rig, meanwhile).await;
        assert!(
            matches!(outcome, Err(StoreError::OutcomeUnknown(_))),
            "{later_writes}: {outcome:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_without_a_read_is_no_conflict() {
    let (rig, key) = (rig(1), key("record"));
    won(rig.rival.commit(&key, None, note("rival")).await);
    rig.faults.always(is_get, Effect::unavailable());
    unavailable(rig.ours.commit(&key, None, note("ours")).await);
}

#[tokio::test(start_paused = true)]
async fn a_write_that_may_still_land_is_unknown_and_not_unavailable() {
    let (rig, key, gate) = (rig(1), key("record"), Gate::new());
    rig.faults.once(is_put, Effect::LandLate(gate.clone()));
    rig.faults.always(is_put, Effect::denied());
    let outcome = rig.ours.commit(&key, None, note("ours")).await;
    assert!(matches!(outcome, Err(StoreError::OutcomeUnknown(_))), "{outcome:?}");

    assert_eq!(read_note(&rig.rival, &key).await, None);
    gate.open_and_wait().await;
    assert_eq!(read_note(&rig.rival, &key).await.unwrap().body, note("ours"));
}

#[tokio::test(start_paused = true)]
async fn a_record_that_was_copied_under_a_new_version_is_still_the_base() {
    let (rig, key) = (rig(1), key("record"));
    let base = won(rig.ours.commit(&key, None, note("base")).await);
    let (bytes, version) = rig.faults.get(&key, 1000).await.unwrap().unwrap();
    rig.faults.put(&key, bytes, &Condition::Unchanged(version)).await.unwrap().unwrap();
    assert_eq!(won(rig.ours.commit(&key, Some(&base), note("next")).await).sequence, 2);
}

#[tokio::test(start_paused = true)]
async fn a_silent_store_fails_every_call_in_time() {
    let (rig, key) = (rig(1), key("record"));
    rig.faults.always(|_| true, Effect::Hang);
    let start = Instant::now();
    unavailable(rig.ours.read::<Note>(&key).await);
    assert_eq!(start.elapsed().as_secs(), 4);
    let outcome = rig.ours.commit(&key, None, note("ours")).await;
    assert!(matches!(outcome, Err(StoreError::OutcomeUnknown(_))));
    assert_eq!(start.elapsed().as_secs(), 8);
    unavailable(rig.ours.create_object(&key, noise(1000)).await);
    assert_eq!(start.elapsed().as_secs(), 14);
}

#[tokio::test(start_paused = true)]
async fn one_dead_connection_costs_a_call_two_seconds() {
    let (rig, key) = (rig(1), key("record"));
    let start = Instant::now();
    rig.faults.once(is_put, Effect::Hang);
    let record = won(rig.ours.commit(&key, None, note("ours")).await);
    rig.faults.once(is_get, Effect::Hang);
    assert_eq!(read_note(&rig.ours, &key).await, Some(record));
    assert_eq!(start.elapsed().as_secs(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_store_that_takes_three_seconds_a_call_still_serves() {
    let (rig, key) = (rig(1), key("record"));
    rig.faults.always(|_| true, Effect::Delay(Duration::from_secs(3)));
    let record = won(rig.ours.commit(&key, None, note("ours")).await);
    assert_eq!(read_note(&rig.ours, &key).await, Some(record));
}

#[tokio::test(start_paused = true)]
async fn four_failures_are_retried_and_a_refusal_is_not() {
    let (rig, key) = (rig(1), key("record"));
    let record = won(rig.rival.commit(&key, None, note("kept")).await);
    rig.faults.times(4, is_get, Effect::unavailable());
    assert_eq!(read_note(&rig.ours, &key).await, Some(record));
    assert_eq!(rig.faults.take_calls().len(), 5);

    rig.faults.always(|_| true, Effect::denied());
    unavailable(rig.ours.read::<Note>(&key).await);
    unavailable(rig.ours.commit(&key, None, note("ours")).await);
    unavailable(rig.ours.create_object(&key, noise(1)).await);
    assert_eq!(rig.faults.take_kinds(), [CallKind::Get, CallKind::Put, CallKind::PutObject]);
}

#[tokio::test(start_paused = true)]
async fn retries_outlast_an_outage_of_one_second() {
    let (rig, start) = (rig(1), Instant::now());
    rig.faults.always(move |_| start.elapsed() <= Duration::from_secs(1), Effect::unavailable());
    let record = won(rig.ours.commit(&key("record"), None, note("ours")).await);
    assert_eq!(read_note(&rig.rival, &key("record")).await, Some(record));
}

#[tokio::test(start_paused = true)]
async fn an_upload_whose_reply_is_lost_is_not_sent_again() {
    let (rig, key) = (rig(1), key("object"));
    rig.faults.at_call(0, Effect::LoseReply);
    rig.ours.create_object(&key, noise(100)).await.unwrap();
    assert_eq!(rig.faults.take_kinds(), [CallKind::PutObject, CallKind::Size]);
    assert_eq!(read_bytes(&rig.rival, &key).await, Some(noise(100)));
}

/// Four writers append their own marks to one record through random faults. Returns each mark with
/// its commit's outcome, and the record's final text.
async fn simulate(seed: u64) -> (Vec<(String, Result<Commit<Note>, StoreError>)>, String) {
    let (rig, key, dice) = (rig(seed), key("record"), SeededEntropy::new(!seed));
    rig.faults.decide(move |_| {
        let delay = Duration::from_millis((dice.next() % 2500) as u64);
        Some(match dice.next() % 12 {
            0 => Effect::LoseReply,
            1 => Effect::LandAfter(delay * 3),
            2 => Effect::unavailable(),
            3 => Effect::denied(),
            4 => Effect::Fail(Fault::Throttled("429".into())),
            5 => Effect::Hang,
            6 => Effect::DelayReply(delay),
            _ => Effect::Delay(delay / 10),
        })
    });
    let (rig, key) = (&rig, &key);
    let writers = (0..4).map(|writer| async move {
        let mut outcomes = Vec::new();
        for round in 0..6 {
            let mark = format!("[{writer}.{round}]");
            let base = read_note(&rig.rival, key).await;
            let text = base.as_ref().map(|base| base.body.text.clone()).unwrap_or_default() + &mark;
            outcomes.push((mark, rig.ours.commit(key, base.as_ref(), note(text)).await));
        }
        outcomes
    });
    let outcomes = join_all(writers).await.concat();
    sleep(Duration::from_secs(60)).await;
    (outcomes, read_note(&rig.rival, key).await.map(|record| record.body.text).unwrap_or_default())
}

#[tokio::test(start_paused = true)]
async fn under_random_faults_every_commit_is_told_the_truth() {
    let mut kinds_seen = [false; 5];
    for seed in 0..300 {
        let (outcomes, text) = simulate(seed).await;
        for (mark, outcome) in outcomes {
            let (kind, allowed) = match outcome {
                Ok(Commit::Won(_)) => (0, 1..=1),
                Ok(Commit::Superseded(_)) => (1, 1..=1),
                Ok(Commit::Lost(_)) => (2, 0..=0),
                Err(StoreError::OutcomeUnknown(_)) => (3, 0..=1),
                Err(_) => (4, 0..=0),
            };
            kinds_seen[kind] = true;
            let landed = text.matches(&mark).count();
            assert!(allowed.contains(&landed), "seed {seed}: {mark} got {outcome:?}, in {text}");
        }
    }
    assert_eq!(kinds_seen, [true; 5]);
}

#[tokio::test(start_paused = true)]
async fn one_seed_gives_one_history() {
    assert_eq!(simulate(7).await, simulate(7).await);
    assert_ne!(simulate(7).await, simulate(8).await);
}
