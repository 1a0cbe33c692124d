//! Apply and `current` on a store that fails.

use pubgate_tests::fixtures::shared;
use pubgate_tests::gateway::Fleet;
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, Crash, Effect, Gate, TestStore};

use super::*;

on_every_store!(a_fault_at_any_call_leaves_current_old_or_new_and_a_retry_converges);

async fn a_fault_at_any_call_leaves_current_old_or_new_and_a_retry_converges(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let (faulty, healthy) = (fleet.start().await, fleet.start().await);
    let effects = [
        Effect::denied(),
        Effect::LoseReply,
        Effect::CrashBefore(Crash::Fail),
        Effect::CrashAfter(Crash::Fail),
    ];
    // A replica with a crashed store retries for seconds, so the cases run concurrently, each with
    // its own replica and scope.
    let case = async |node: &Node, scope: String, fault: Option<(usize, Effect)>| {
        let at = |revision| shared(revision).in_scope(Some(&scope));
        let read = || {
            let call = healthy.public(Method::GET, "/v1/catalogs/shop/current");
            call.query("scope", &scope).query("wire", Wire::REFERENCE.as_str())
        };
        let (old, new) = (with_views(&["a"]), with_views(&["a", "b"]));
        let mut bodies = Vec::new();
        for (sequence, revision, bytes) in [(0, "old", &old), (1, "new", &new)] {
            let sha256 = healthy.publish(&at(revision), bytes.clone()).await.sha256;
            bodies.push(
                json!({"identity": at(revision), "sha256": sha256, "expected_sequence": sequence}),
            );
        }
        post(&healthy, "apply", &bodies[0]).await.expect(200);
        store.wait_out_write_limit().await;

        fault.into_iter().for_each(|(call, effect)| node.store.at_call(call, effect));
        let answer = post(node, "apply", &bodies[1]).await;
        let calls = node.store.calls().len();
        let seen = follow(&read().await.expect(200).descriptor()).await;
        match (answer.status, answer.json()["code"].as_str()) {
            (200, _) => assert_eq!(seen, new, "{scope}"),
            (503, Some("store_unavailable")) => assert_eq!(seen, old, "{scope}"),
            (503, Some("outcome_unknown")) => assert!(seen == old || seen == new, "{scope}"),
            _ => panic!("{scope}: {}", answer.text()),
        }

        node.store.heal();
        let retried = post(node, "apply", &bodies[1]).await.expect(200);
        assert_eq!(retried.json()["sequence"], 2, "{scope}");
        let current: Current = read().await.expect(200).parse();
        assert_eq!((current.sequence, follow(&current.descriptor).await), (2, new), "{scope}");
        (calls, answer.status)
    };
    let (calls, _) = case(&faulty, "clean".into(), None).await;
    assert_eq!(calls, if store.can_sign() { 13 } else { 17 });

    let mut cases = Vec::new();
    for (kind, effect) in effects.iter().enumerate() {
        for call in 0..calls {
            cases.push((
                fleet.start().await,
                format!("fault {kind} at {call}"),
                (call, effect.clone()),
            ));
        }
    }
    let running =
        cases.iter().map(|(node, scope, fault)| case(node, scope.clone(), Some(fault.clone())));
    let outcomes = futures::future::join_all(running).await;
    assert!(
        outcomes[2 * calls..].iter().all(|(_, status)| *status == 503),
        "a crash is no success"
    );
}

#[tokio::test]
async fn a_failing_store_is_never_no_current_and_never_a_conflict() {
    let node = Fleet::in_memory().await.start().await;
    deploy(&node, "r1").await;
    node.publish(&shared("r2"), with_views(&["r2"])).await;
    let body = planned(&node, "r2").await;
    node.store.always(|_| true, Effect::denied());
    for route in ["current", "history", "history/1"] {
        get(&node, route).await.refused(503, "store_unavailable");
    }
    post(&node, "plan", &json!({"identity": identity("r2")}))
        .await
        .refused(503, "store_unavailable");
    post(&node, "apply", &body).await.refused(503, "store_unavailable");
    node.store.heal();
    assert_eq!(contents(&node, "current").await, with_views(&["r1"]));
}

#[tokio::test]
async fn a_plan_does_not_wait_for_the_objects_of_another_namespace() {
    let (node, gate) = (Fleet::in_memory().await.start().await, Gate::new());
    let mut elsewhere = shared("r1");
    elsewhere.namespace = "other".into();
    for identity in [shared("r1"), elsewhere] {
        node.publish(&identity, with_views(&["a"])).await;
    }
    let body = json!({"identity": identity("r1")});
    node.store.once(|call| call.kind == CallKind::GetObject, Effect::Hold(gate.clone()));
    tokio::spawn(post(&node, "plan", &body).into_future());
    gate.reached().await;
    node.store.always(|call| call.key.contains("/shop."), Effect::denied());

    let other = node.public(Method::POST, "/v1/catalogs/other/plan").body(body.to_string());
    assert!(!other.await.expect(200).parse::<Plan>().steps.is_empty());
}

#[tokio::test]
async fn a_history_that_cannot_be_read_is_left_as_it_is_with_its_copies() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "r1").await;
    let body = planned(&node, "r1").await;
    let [record] = fleet.keys("pointers").await.try_into().unwrap();
    let newer = Bytes::from_static(br#"{"format_version": 2}"#);
    fleet.store.repository().repair_object(&record, newer).await.unwrap();

    get(&node, "current").await.refused(503, "store_unavailable");
    post(&node, "apply", &body).await.refused(503, "store_unavailable");
    fleet.clock.advance(pubgate_tests::gateway::DAY);
    assert_eq!((node.collect(false).await.unreadable, copies(&fleet).await), (1, vec![1]));
}

#[tokio::test]
async fn a_read_that_was_under_way_does_not_answer_for_one_that_began_after_an_apply() {
    let fleet = Fleet::in_memory().await.quiet();
    let (writer, reader) = (fleet.start().await, fleet.start().await);
    deploy(&writer, "r1").await;
    let gate = Gate::new();
    reader.store.once(|call| call.kind == CallKind::Get, Effect::HoldReply(gate.clone()));
    let early = tokio::spawn(get(&reader, "current").into_future());
    gate.reached().await;
    deploy(&writer, "r2").await;
    let late = tokio::spawn(get(&reader, "current").into_future());
    reader.public(Method::GET, "/healthz").await.expect(200);
    gate.open();
    early.await.unwrap().expect(200);
    assert_eq!(late.await.unwrap().descriptor().revision, "r2");
}

#[tokio::test]
async fn a_withdrawal_finds_its_bytes_though_the_key_is_published_again_meanwhile() {
    let fleet = Fleet::in_memory().await;
    let (node, operator, gate) = (fleet.start().await, fleet.start().await, Gate::new());
    let applied = deploy(&node, "r1").await;
    node.invalidate(&applied).await.expect(200);
    let same_bytes = node.publish(&shared("r1"), with_views(&["r1"])).await;
    operator.store.once(|call| call.kind == CallKind::Put, Effect::HoldReply(gate.clone()));
    let withdrawing = tokio::spawn(withdraw(&operator, &same_bytes).into_future());
    gate.reached().await;
    node.publish(&shared("r1"), with_views(&["mended"])).await;
    gate.open();
    assert_eq!(withdrawing.await.unwrap().json(), json!({"invalidated": true, "withdrawn": 1}));
}

#[tokio::test]
async fn an_apply_under_way_cannot_bring_withdrawn_bytes_in() {
    let fleet = Fleet::in_memory().await;
    let (node, operator) = (fleet.start().await, fleet.start().await);
    let secret = node.publish(&shared("r1"), with_views(&["secret"])).await;
    let gate = Gate::new();
    let body = planned(&node, "r1").await;
    node.store.once(|call| call.kind == CallKind::Put, Effect::Hold(gate.clone()));
    let applying = tokio::spawn(post(&node, "apply", &body).into_future());
    gate.reached().await;
    assert_eq!(
        withdraw(&operator, &secret).await.json(),
        json!({"invalidated": true, "withdrawn": 0})
    );
    gate.open();
    applying.await.unwrap().refused(404, "not_published");
    assert_eq!(history(&node).await, History::default());
}

#[tokio::test]
async fn an_apply_whose_copy_is_collected_because_it_lost_is_told_that_it_lost() {
    let fleet = Fleet::in_memory().await;
    let (loser, winner) = (fleet.start().await, fleet.start().await);
    loser.publish(&shared("r1"), with_views(&["r1"])).await;
    let (body, writes) = (planned(&loser, "r1").await, [Gate::new(), Gate::new()]);
    let mut gates = writes.clone().into_iter();
    loser.store.decide(move |call| {
        (call.kind == CallKind::PutObject).then(|| gates.next().map(Effect::HoldReply))?
    });
    let applying = tokio::spawn(post(&loser, "apply", &body).into_future());
    writes[0].reached().await;
    deploy(&winner, "r2").await;
    for write in writes {
        write.reached().await;
        assert_eq!(winner.collect(false).await.history_copies, 1);
        write.open();
    }
    applying.await.unwrap().refused(409, "stale_plan");
    assert_eq!(revisions(&loser).await, ["r2"]);
}
