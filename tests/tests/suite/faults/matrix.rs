//! Injects each fault at each store call of each operation, on each store. A run without faults
//! lists the calls.
//!
//! After the fault, each record must be in its state from before or after the operation, and what is
//! live must download. An acknowledged operation must be stored, and one retry must leave the store
//! as the clean run did.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use pubgate_storage::Key;
use pubgate_tests::fixtures::sha256;
use pubgate_tests::on_stores;
use pubgate_tests::stores::{Call, Crash, Effect, FaultyBackend, Gate, StoreKind, TestStore};

use super::operations::CallerState;
use super::operations::Operation::{self, *};
use super::setup::{Setup, StoreState, test_identity};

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
    /// The reply is lost and the store then fails, so the replica cannot learn the outcome.
    LostReplyAndOutage,
    /// The store fails, and the write lands after the caller was answered.
    LandsBeforeRetry,
    /// The write is held back, and lands after the retry has finished.
    LandsAfterRetry,
}

impl Fault {
    const AT_ANY_CALL: [Self; 4] =
        [Self::Error, Self::CrashBefore, Self::LostReply, Self::CrashAfter];
    const AT_A_WRITE: [Self; 3] =
        [Self::LostReplyAndOutage, Self::LandsBeforeRetry, Self::LandsAfterRetry];

    /// Concurrent calls have no fixed order, so `call` is found by its kind and key.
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

/// The store calls and the effect of an operation that met no fault.
struct CleanRun {
    operation: Operation,
    calls: Vec<Call>,
    before: StoreState,
    after: StoreState,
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
    // R2 allows one write a second to a key, so its cases mostly wait and more can run at once.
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
    let setup = Setup::quiet(kind).await;
    let caller = operation.arrange(&setup).await;
    let before = setup.store_state().await;
    setup.faulty.store.take_calls();
    assert!(operation.request(&setup.faulty, &caller).await, "{operation:?}");
    let (mut calls, after) = (setup.faulty.store.take_calls(), setup.store_state().await);
    assert!(!calls.is_empty(), "{operation:?} made no call");
    assert_eq!(calls.iter().any(Call::is_write), before != after, "{operation:?}");
    // A throttled call is repeated, but not in every run, so repeats are not separate cases.
    calls.dedup();
    setup.store.clean_up().await;
    CleanRun { operation, calls, before, after }
}

async fn run_faulted(kind: StoreKind, clean: &CleanRun, index: usize, fault: Fault) {
    let CleanRun { operation, calls, after, .. } = clean;
    let (setup, gate, call) = (Setup::quiet(kind).await, Gate::new(), &calls[index]);
    let Setup { faulty, other, clock, .. } = &setup;
    let caller = operation.arrange(&setup).await;
    let occurrence = calls[..index].iter().filter(|earlier| *earlier == call).count();
    faulty.store.take_calls();
    fault.inject(&faulty.store, call.clone(), occurrence, &gate);

    let acknowledged = tokio::select! {
        biased;
        () = faulty.store.crashed() => false,
        acknowledged = operation.request(faulty, &caller) => acknowledged,
    };
    assert!(faulty.store.calls().contains(call), "the fault was never met");
    if fault == Fault::LandsBeforeRetry {
        gate.open_and_wait().await;
    }
    let state = setup.store_state().await;
    assert_before_or_after(&state, clean);
    assert!(!acknowledged || state == *after, "acknowledged, but the store holds {state:#?}");
    assert_served(&setup, &state, &caller).await;

    let survivor = if faulty.store.has_crashed() { other } else { faulty };
    survivor.store.heal();
    clock.advance(operation.retry_delay());
    assert!(operation.request(survivor, &caller).await, "the retry failed");
    gate.open_and_wait().await;
    if (kind, *operation, fault) == (StoreKind::Minio, Collect, Fault::LandsAfterRetry) {
        // Older MinIO lets an update create a missing key, so the late write restores a `reaping`
        // marker. One more collection removes it.
        assert!(operation.request(survivor, &caller).await);
    }
    let state = setup.store_state().await;
    assert_eq!(without_lease_sequences(state.clone()), without_lease_sequences(after.clone()));
    assert_served(&setup, &state, &CallerState::default()).await;
    setup.store.clean_up().await;
}

/// Asserts that each record and object is as it was before or after the clean run. A record that is
/// to be deleted may also be a `reaping` marker.
fn assert_before_or_after(now: &StoreState, CleanRun { before, after, .. }: &CleanRun) {
    for key in [now, before, after].iter().flat_map(|state| state.records.keys()) {
        let [now, before, after] = [now, before, after].map(|state| state.records.get(key));
        let is_marked = after.is_none() && now.is_some_and(|(state, _)| state == "reaping");
        assert!(now == before || now == after || is_marked, "{key} is {now:?}");
    }
    assert!(now.objects.is_superset(&(&before.objects & &after.objects)), "{now:#?}");
    assert!(now.objects.is_subset(&(&before.objects | &after.objects)), "{now:#?}");
}

/// Asserts that the other replica serves exactly what the store holds, and that a URL which was
/// issued earlier still works.
async fn assert_served(setup: &Setup, state: &StoreState, caller: &CallerState) {
    // A replica rechecks a key at most once a second.
    setup.clock.advance(Duration::from_secs(1));
    let answer = setup.other.recheck(&test_identity()).await;
    let descriptor = (answer.status != 404).then(|| answer.expect(200).descriptor());
    assert_eq!(descriptor.is_some(), state.is_test_identity_live, "{state:#?}");
    for descriptor in descriptor.iter().chain(&caller.descriptor) {
        assert_eq!(sha256(&setup.follow(descriptor).await), descriptor.sha256);
    }
}

/// A retry may write a lease again, so leases' sequence numbers are not compared. Those of
/// publications are, because a retry must not commit twice.
fn without_lease_sequences(mut state: StoreState) -> StoreState {
    let is_lease = |key: &Key| key.as_str().starts_with("leases/");
    for (_, (_, sequence)) in state.records.iter_mut().filter(|(key, _)| is_lease(key)) {
        *sequence = 0;
    }
    state
}
