//! Each fault, at each store call of each operation, on each store. A clean run finds the calls.
//!
//! Whatever happens, each record is as before or as after, what is live can be downloaded, an
//! acknowledgement is true, and one retry ends where the clean run did.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use pubgate_storage::Key;
use pubgate_tests::fixtures::sha256;
use pubgate_tests::on_stores;
use pubgate_tests::stores::{Call, Crash, Effect, FaultyBackend, Gate, StoreKind, TestStore};

use super::operations::Held;
use super::operations::Operation::{self, *};
use super::scene::{Picture, Scene, subject};

on_stores!([memory, local, fake_s3, fake_gcs, minio, r2]:
    publishing_is_all_or_nothing,
    importing_and_invalidating_are_all_or_nothing,
    leases_are_all_or_nothing,
    recovery_and_renewal_are_all_or_nothing,
    collecting_is_all_or_nothing,
);

async fn publishing_is_all_or_nothing(store: &TestStore) {
    break_each_call(store.kind(), &[Publish, PublishKnownBytes, PublishAfterInvalidation]).await;
}

async fn importing_and_invalidating_are_all_or_nothing(store: &TestStore) {
    break_each_call(store.kind(), &[Import, Invalidate]).await;
}

async fn leases_are_all_or_nothing(store: &TestStore) {
    break_each_call(store.kind(), &[TakeLease, RenewLease, ReleaseLease]).await;
}

async fn recovery_and_renewal_are_all_or_nothing(store: &TestStore) {
    break_each_call(store.kind(), &[Recover, RenewUrl, RenewGeneration]).await;
}

async fn collecting_is_all_or_nothing(store: &TestStore) {
    break_each_call(store.kind(), &[Collect]).await;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Error,
    CrashBefore,
    LostReply,
    CrashAfter,
    /// The store then fails, so the replica cannot ask what happened.
    LostReplyAndOutage,
    /// The store fails, and the write lands after the caller was answered.
    LandsBeforeRetry,
    /// The replica goes on without it, and the write lands when all is over.
    LandsAfterRetry,
}

impl Fault {
    const AT_ANY_CALL: [Self; 4] =
        [Self::Error, Self::CrashBefore, Self::LostReply, Self::CrashAfter];
    const AT_A_WRITE: [Self; 3] =
        [Self::LostReplyAndOutage, Self::LandsBeforeRetry, Self::LandsAfterRetry];

    /// Calls that run side by side have no fixed order, so `call` is found by its kind and key.
    fn inject(self, store: &FaultyBackend, call: Call, occurrence: usize, gate: &Gate) {
        let effect = match self {
            Self::Error => Effect::denied(),
            Self::CrashBefore => Effect::CrashBefore(Crash::Hang),
            Self::CrashAfter => Effect::CrashAfter(Crash::Hang),
            Self::LostReply | Self::LostReplyAndOutage => Effect::LoseReply,
            Self::LandsBeforeRetry | Self::LandsAfterRetry => Effect::LandLate(gate.clone()),
        };
        let outage_follows = matches!(self, Self::LostReplyAndOutage | Self::LandsBeforeRetry);
        let mut seen = 0;
        store.decide(move |made| {
            if seen > occurrence {
                return outage_follows.then(Effect::denied);
            }
            seen += usize::from(*made == call);
            (seen > occurrence).then(|| effect.clone())
        });
    }
}

/// An operation with no fault.
struct CleanRun {
    operation: Operation,
    calls: Vec<Call>,
    before: Picture,
    after: Picture,
}

async fn break_each_call(kind: StoreKind, operations: &[Operation]) {
    if kind == StoreKind::Memory {
        tokio::time::pause();
    }
    let runs =
        futures::future::join_all(operations.iter().map(|&each| run_clean(kind, each))).await;
    let mut cases = Vec::new();
    for clean in &runs {
        for (index, call) in clean.calls.iter().enumerate() {
            let at_a_write = Fault::AT_A_WRITE.iter().filter(|_| call.is_write());
            let faults = Fault::AT_ANY_CALL.iter().chain(at_a_write);
            cases.extend(faults.map(|&fault| (clean, index, fault)));
        }
    }
    // R2's cases spend their time waiting for their one write a second.
    let at_once = if kind == StoreKind::R2 { 32 } else { 4 };
    let run = async |(clean, index, fault): (&CleanRun, usize, Fault)| {
        let outcome = AssertUnwindSafe(run_faulted(kind, clean, index, fault)).catch_unwind().await;
        assert!(
            outcome.is_ok(),
            "{:?} with {fault:?} at {:?}",
            clean.operation,
            clean.calls[index]
        );
    };
    stream::iter(cases).for_each_concurrent(at_once, run).await;
}

async fn run_clean(kind: StoreKind, operation: Operation) -> CleanRun {
    let scene = Scene::quiet(kind).await;
    let held = operation.arrange(&scene).await;
    let before = scene.picture().await;
    scene.victim.store.take_calls();
    assert!(operation.ask(&scene.victim, &held).await, "{operation:?}");
    let (mut calls, after) = (scene.victim.store.take_calls(), scene.picture().await);
    assert!(!calls.is_empty(), "{operation:?} made no call");
    assert_eq!(calls.iter().any(Call::is_write), before != after, "{operation:?}");
    // A store that throttles has the same call made again, but not in every run.
    calls.dedup();
    scene.store.clean_up().await;
    CleanRun { operation, calls, before, after }
}

async fn run_faulted(kind: StoreKind, clean: &CleanRun, index: usize, fault: Fault) {
    let CleanRun { operation, calls, after, .. } = clean;
    let (scene, gate, call) = (Scene::quiet(kind).await, Gate::new(), &calls[index]);
    let Scene { victim, other, clock, .. } = &scene;
    let held = operation.arrange(&scene).await;
    let occurrence = calls[..index].iter().filter(|earlier| *earlier == call).count();
    victim.store.take_calls();
    fault.inject(&victim.store, call.clone(), occurrence, &gate);

    let acknowledged = tokio::select! {
        biased;
        () = victim.store.crashed() => false,
        acknowledged = operation.ask(victim, &held) => acknowledged,
    };
    assert!(victim.store.calls().contains(call), "the fault was never met");
    if fault == Fault::LandsBeforeRetry {
        gate.open_and_wait().await;
    }
    let picture = scene.picture().await;
    assert_before_or_after(&picture, clean);
    assert!(!acknowledged || picture == *after, "acknowledged, but the store holds {picture:#?}");
    assert_served(&scene, &picture, &held).await;

    let survivor = if victim.store.has_crashed() { other } else { victim };
    survivor.store.heal();
    clock.advance(operation.patience());
    assert!(operation.ask(survivor, &held).await, "the retry failed");
    gate.open_and_wait().await;
    if (kind, *operation, fault) == (StoreKind::Minio, Collect, Fault::LandsAfterRetry) {
        // Older MinIO lets an update create a missing key, so a marker comes back for the next run.
        assert!(operation.ask(survivor, &held).await);
    }
    let picture = scene.picture().await;
    assert_eq!(settled(picture.clone()), settled(after.clone()));
    assert_served(&scene, &picture, &Held::default()).await;
    scene.store.clean_up().await;
}

/// Besides those, a crash may leave an object that nothing names yet, or a `reaping` marker.
fn assert_before_or_after(now: &Picture, CleanRun { before, after, .. }: &CleanRun) {
    for key in [now, before, after].iter().flat_map(|picture| picture.records.keys()) {
        let [now, before, after] = [now, before, after].map(|picture| picture.records.get(key));
        let is_marked = after.is_none() && now.is_some_and(|(state, _)| state == "reaping");
        assert!(now == before || now == after || is_marked, "{key} is {now:?}");
    }
    assert!(now.objects.is_superset(&(&before.objects & &after.objects)), "{now:#?}");
    assert!(now.objects.is_subset(&(&before.objects | &after.objects)), "{now:#?}");
}

/// The other replica serves just what the store holds, and a URL that was out still works.
async fn assert_served(scene: &Scene, picture: &Picture, held: &Held) {
    // A recheck is made at most once a second.
    scene.clock.advance(Duration::from_secs(1));
    let answer = scene.other.recheck(&subject()).await;
    let descriptor = (answer.status != 404).then(|| answer.expect(200).descriptor());
    assert_eq!(descriptor.is_some(), picture.is_subject_live, "{picture:#?}");
    for descriptor in descriptor.iter().chain(&held.descriptor) {
        assert_eq!(sha256(&scene.follow(descriptor).await), descriptor.sha256);
    }
}

/// A lease counts its retries. A publication must have been written as often as in the clean run.
fn settled(mut picture: Picture) -> Picture {
    let is_lease = |key: &Key| key.as_str().starts_with("leases/");
    for (_, (_, sequence)) in picture.records.iter_mut().filter(|(key, _)| is_lease(key)) {
        *sequence = 0;
    }
    picture
}
