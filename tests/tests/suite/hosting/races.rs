//! Reads and applies that overlap a purge or a withdrawal at one chosen store call.

use pubgate_tests::stores::{Call as StoreCall, CallKind, Effect, Gate};

use super::*;

fn reads_a_history(call: &StoreCall) -> bool {
    call.kind == CallKind::Get && call.key.starts_with("pointers/")
}

#[tokio::test]
async fn a_read_that_straddles_a_purge_does_not_host_a_replaced_wire() {
    let fleet = Fleet::in_memory().await.quiet();
    let (a, b) = two_replicas(&fleet).await;
    deploy(&a, "replaced", v22()).await;
    let replaced = fleet.keys("pointers").await.remove(0);
    deploy(&a, "hosted", V32).await;

    let gate = Gate::new();
    let is_held = move |call: &StoreCall| reads_a_history(call) && call.key != replaced.as_str();
    b.store.always(is_held, Effect::Hold(gate.clone()));
    let purge = async {
        gate.reached().await;
        a.admin("purge", json!({"namespace": "shop"})).await.expect(200);
        gate.open();
    };
    let (attached, ()) = tokio::join!(Attached::new(&b, V32, "shop", None), purge);
    let failure = attached.err().unwrap();
    let later = Attached::new(&a, V32, "shop", None).await.err().unwrap();
    assert_eq!((failure.code, failure.message), (later.code, later.message));
}

#[tokio::test]
async fn a_local_write_during_a_reread_does_not_show_a_client_an_older_version() {
    let (a, b) = two_replicas(&Fleet::in_memory().await.quiet()).await;
    deploy(&a, "one", V32).await;
    let mut client = attach(&b, V32).await;
    deploy(&a, "two", V32).await;
    client.refresh(&a).await.unwrap();
    let (_, never_applied) = publish(&b, "other", v22()).await;

    let (gate, wires) = (Gate::new(), Wire::all().count());
    b.store.times(wires, reads_a_history, Effect::HoldReply(gate.clone()));
    let write = async {
        gate.reached_by(wires).await;
        withdraw(&b, &never_applied).await;
        gate.open();
    };
    let (read, ()) = tokio::join!(client.views(&b), write);
    assert_eq!(read.unwrap(), (2, "two".into()));
}

#[tokio::test]
async fn a_generation_that_was_replaced_and_then_withdrawn_is_not_applied() {
    let (a, b) = two_replicas(&Fleet::in_memory().await.quiet()).await;
    let (identity, first) = publish(&a, "one", V32).await;
    let plan = planned(&a, &identity).await;

    let gate = Gate::new();
    a.store.always(|call| call.kind == CallKind::PutObject, Effect::Hold(gate.clone()));
    let replace = async {
        gate.reached().await;
        b.invalidate(&first).await.expect(200);
        let (_, second) = publish(&b, "one", V32).await;
        assert_eq!(withdraw(&b, &first).await, 0);
        gate.open();
        second
    };
    let (applied, second) = tokio::join!(post(&a, "apply", &plan).into_future(), replace);
    assert_eq!(applied.expect(200).parse::<HistoryEntry>().manifest_id, second.manifest_id);
}
