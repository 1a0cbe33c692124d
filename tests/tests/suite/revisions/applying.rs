//! Applies that succeed, and applies that are refused.

use pubgate_catalog::Wire;
use pubgate_client::{Client, ErrorKind};
use pubgate_openapi::{HistoryEntry, Identity, Problem};
use pubgate_tests::fixtures::{envelope, sha256, shared, shop};
use pubgate_tests::gateway::{Fleet, Node, full_access_token};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{Call, CallKind, Effect, Gate, TestStore};
use serde_json::json;

use super::*;

on_every_store!(
    a_client_plans_applies_reads_and_rolls_back,
    a_stale_or_blocked_apply_lists_every_blocker_and_writes_nothing,
    an_apply_sent_again_after_it_won_answers_the_same,
    of_two_racing_applies_one_wins,
    an_apply_costs_the_same_few_calls_however_long_the_history,
);

fn is_history_write(call: &Call) -> bool {
    call.kind == CallKind::Put && call.key.starts_with("pointers/")
}

fn reasons(problem: &Problem) -> Vec<&str> {
    problem
        .blockers
        .iter()
        .map(|blocker| blocker.id.as_ref().unwrap_or(&blocker.reason).as_str())
        .collect()
}

async fn a_client_plans_applies_reads_and_rolls_back(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (node, other) = (fleet.start().await, fleet.start().await);
    let connect =
        |node: &Node| Client::new(node.gateway.public_url(), full_access_token()).unwrap();
    let (client, reader, wire) = (connect(&node), connect(&other), Wire::REFERENCE);
    let (v1, v2) = (shared("r1"), Identity::shared("shop", "r2", 2, wire, "public"));
    let next = envelope("vgi.v3-3.2/shop-v2.arrow");
    node.publish(&v1, shop()).await;
    node.publish(&v2, next.clone()).await;
    assert_eq!(reader.current("shop", "public", wire).await.unwrap(), None);

    let first = client.plan(&v1).await.unwrap();
    assert_eq!((first.supported, first.expected_sequence), (true, Some(0)));
    let first = client.apply(&v1, &first, &[]).await.unwrap();
    assert_eq!(reader.current("shop", "public", wire).await.unwrap().unwrap().sequence, 1);

    let plan = client.plan(&v2).await.unwrap();
    assert_eq!((plan.steps.len(), plan.supported, &plan.sha256), (5, false, &Some(sha256(&next))));
    let between = client.plan_between(&v1, &v2).await.unwrap();
    assert_eq!((&between.steps, between.expected_sequence), (&plan.steps, None));
    let refusal = client.apply(&v2, &plan, &[]).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Conflict);
    assert_eq!(reasons(refusal.problem().unwrap()), ["drop_view:main.cheap_teas"]);
    let second = client.apply(&v2, &plan, &["drop_view:main.cheap_teas".into()]).await.unwrap();
    assert_eq!(second.changes.to_string(), "2 safe, 2 relaxing, 1 breaking");
    assert_eq!(second.applied_by, "tester");

    let current = reader.current("shop", "public", wire).await.unwrap().unwrap();
    assert_eq!((current.sequence, current.descriptor.catalog_version), (2, 2));
    assert!(current.descriptor.url.contains("objects/history/"));
    assert_eq!(reader.download(&current.descriptor).await.unwrap(), next);
    let older = reader.history_entry("shop", "public", wire, 1).await.unwrap().unwrap();
    assert_eq!(reader.download(&older.descriptor).await.unwrap(), shop());

    let back = client.plan_rollback(&first).await.unwrap();
    let allow: Vec<_> = back.blocked(&[]).map(|step| step.id.clone()).collect();
    assert_eq!(allow.len(), 3, "the two constraints and the column");
    let third = client.apply(&v1, &back, &allow).await.unwrap();
    let history = reader.history("shop", "public", wire).await.unwrap();
    assert_eq!((history.current, history.entries), (Some(3), vec![third, second, first]));
    assert_eq!(contents(&other, "current").await, shop());
}

async fn a_stale_or_blocked_apply_lists_every_blocker_and_writes_nothing(store: &TestStore) {
    let node = Fleet::on(store).quiet().start().await;
    node.publish(&shared("r1"), with_views(&["a", "b", "c"])).await;
    node.publish(&shared("r2"), with_views(&["d"])).await;
    apply(&node, "r1").await;
    let mut body = planned(&node, "r2").await;
    node.store.take_calls();

    body["allow"] = json!(["drop_view:main.b", "drop_view:main.none", "*"]);
    let blocked = post(&node, "apply", &body).await.refused(409, "plan_blocked");
    assert_eq!(reasons(&blocked), ["drop_view:main.a", "drop_view:main.c"]);
    assert_eq!(blocked.blockers[0].step.as_ref().unwrap().kind.as_str(), "drop_view");

    for sequence in [0, 2, u64::MAX] {
        (body["expected_sequence"], body["sha256"]) = (sequence.into(), sha256(b"other").into());
        let stale = post(&node, "apply", &body).await.refused(409, "stale_plan");
        let all = ["stale_sequence", "stale_sha256", "drop_view:main.a", "drop_view:main.c"];
        assert_eq!(reasons(&stale), all);
    }
    assert!(!node.store.calls().iter().any(Call::is_write));
    assert_eq!(revisions(&node).await, ["r1"]);
}

async fn an_apply_sent_again_after_it_won_answers_the_same(store: &TestStore) {
    let fleet = Fleet::on(store).quiet();
    let (node, other) = (fleet.start().await, fleet.start().await);
    let published = node.publish(&shared("r1"), with_views(&["a"])).await;
    let body = planned(&node, "r1").await;
    let answer = post(&node, "apply", &body).await.expect(200).body;

    deploy(&node, "r2").await;
    node.invalidate(&published).await.expect(200);
    assert_eq!(post(&other, "apply", &body).await.expect(200).body, answer);
    assert_eq!(other.store.take_kinds(), [CallKind::Get]);
    assert_eq!(revisions(&other).await, ["r2", "r1"]);
}

async fn of_two_racing_applies_one_wins(store: &TestStore) {
    let fleet = Fleet::on(store);
    let (a, b) = (fleet.start().await, fleet.start().await);
    // The first round races to create the history's record, and the second to replace it.
    for (round, names) in [(1, ["a1", "b1"]), (2, ["a2", "b2"])] {
        let gate = Gate::new();
        let mut racing = Vec::new();
        for (node, name) in [(&a, names[0]), (&b, names[1])] {
            node.publish(&shared(name), with_views(&[name])).await;
            node.store.once(is_history_write, Effect::Hold(gate.clone()));
            racing
                .push(tokio::spawn(post(node, "apply", &planned(node, name).await).into_future()));
        }
        gate.reached_by(2).await;
        gate.open();
        let mut answers = futures::future::try_join_all(racing).await.unwrap();
        answers.sort_by_key(|answer| answer.status);
        let lost = answers.pop().unwrap().refused(409, "stale_plan");
        let won: HistoryEntry = answers.pop().unwrap().expect(200).parse();
        assert_eq!((reasons(&lost)[0], won.sequence), ("stale_sequence", round));
        for node in [&a, &b] {
            assert_eq!(contents(node, "current").await, with_views(&[&won.identity.revision]));
        }
    }
    assert_eq!(history(&a).await.entries.len(), 2);
}

async fn an_apply_costs_the_same_few_calls_however_long_the_history(store: &TestStore) {
    use CallKind::{Get, GetObject, Put, PutObject, Sign};
    let node = Fleet::on(store).quiet().start().await;
    // If the store cannot sign, the gateway serves the URL itself, which costs a store call.
    let fetch: &[_] = if store.can_sign() { &[Sign] } else { &[Sign, GetObject] };
    // The seven reads are of the publication, and of the history of each wire.
    deploy(&node, "r0").await;
    for revision in ["r1", "r2", "r3"] {
        node.publish(&shared(revision), with_views(&[revision])).await;
        store.wait_out_write_limit().await;
        node.store.take_calls();
        let body = planned(&node, revision).await;
        assert_eq!(node.store.take_kinds(), [&[Get; 7], fetch, fetch].concat());
        post(&node, "apply", &body).await.expect(200);
        let expected = [&[Get; 7], fetch, &[PutObject], fetch, &[Put]].concat();
        assert_eq!(node.store.take_kinds(), expected);
    }
    current(&node).await;
    node.store.take_calls();
    current(&node).await;
    history(&node).await;
    assert_eq!(node.store.take_kinds(), [Get, Get]);
}

#[tokio::test]
async fn an_identity_that_was_published_again_makes_its_plan_stale() {
    let node = Fleet::in_memory().await.start().await;
    let first = node.publish(&shared("r1"), with_views(&["a"])).await;
    let body = planned(&node, "r1").await;
    node.invalidate(&first).await.expect(200);
    post(&node, "apply", &body).await.refused(404, "not_published");
    node.publish(&shared("r1"), with_views(&["b"])).await;
    let stale = post(&node, "apply", &body).await.refused(409, "stale_plan");
    assert_eq!(reasons(&stale), ["stale_sha256"]);
}

#[tokio::test]
async fn an_apply_goes_on_when_its_caller_leaves() {
    let node = Fleet::in_memory().await.start().await;
    node.publish(&shared("r1"), with_views(&["a"])).await;
    let gate = Gate::new();
    // A scope's first apply writes a claim, and then its entry.
    node.store.once(is_history_write, Effect::Delay(std::time::Duration::ZERO));
    node.store.times(2, is_history_write, Effect::Hold(gate.clone()));
    let caller = tokio::spawn(post(&node, "apply", &planned(&node, "r1").await).into_future());
    gate.reached().await;
    caller.abort();
    get(&node, "current").await.refused(404, "not_published");
    gate.open_and_wait().await;
    assert_eq!(revisions(&node).await, ["r1"]);
}
