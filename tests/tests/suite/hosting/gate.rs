//! Only an apply or a withdrawal changes what readers see, and no apply skips the plan.

use chrono::TimeDelta;
use pubgate_storage::{Clock, Condition};
use pubgate_tests::stores::{CallKind, Effect, Gate};

use super::*;

#[tokio::test]
async fn no_publication_changes_what_readers_see() {
    let fleet = Fleet::in_memory().await;
    let (a, b) = two_replicas(&fleet).await;
    let (identity, applied) = publish(&a, "one", V32).await;
    assert_eq!(Attached::new(&a, V32, "shop", None).await.unwrap_err().code, "NOT_FOUND");
    apply(&a, &identity).await;
    assert_eq!(seen(&a).await, "one");

    // A rendering's own identity is the nearest that a caller can come to its key.
    let [name] = fleet.keys("renderings").await.try_into().unwrap();
    let (record, _) = fleet.store.backend().get(&name, 1 << 20).await.unwrap().unwrap();
    let rendering = serde_json::from_slice::<Value>(&record).unwrap()["identity"].clone();
    let rendering: Identity = serde_json::from_value(rendering).unwrap();
    fleet.store.repository().delete(&name).await.unwrap();
    let its_owner =
        pubgate_tests::gateway::token(rendering.subject.as_ref().unwrap(), "shop", &["publish"]);
    a.put(&rendering, with_views("forged", V32)).token(its_owner).await.expect(201);
    a.invalidate(&applied).await.expect(200);
    a.publish(&identity, with_views("replaced", V32)).await;
    publish(&a, "newer", v22()).await;

    fleet.clock.advance(REVALIDATE);
    assert_eq!([seen(&a).await, seen(&b).await], ["one", "one"]);
}

#[tokio::test]
async fn a_change_of_wire_is_planned_against_the_hosted_catalog() {
    let (a, b) = two_replicas(&Fleet::in_memory().await).await;
    deploy(&a, "one two", V32).await;
    // First into a wire with no history, and then back into one that was not applied last.
    for (views, wire, dropped) in [("one three", v22(), "two"), ("one two", V32, "three")] {
        let mut body = planned(&b, &publish(&b, views, wire).await.0).await;
        let allowed = body["allow"].take();
        assert!(
            allowed.as_array().unwrap().contains(&json!(format!("drop_view:main.{dropped}"))),
            "{allowed}"
        );
        body["allow"] = json!([]);
        b.store.take_calls();
        post(&b, "apply", &body).await.refused(409, "plan_blocked");
        assert!(!b.store.calls().iter().any(|call| call.is_write()));
        body["allow"] = allowed;
        post(&b, "apply", &body).await.expect(200);
        assert_eq!((seen(&b).await, hosted(&a).await.wire), (views.into(), Some(wire.to_string())));
    }
}

/// Each apply adds a view, so it is safe against the start and breaking against the other.
#[tokio::test]
async fn of_two_overlapping_applies_in_different_wires_one_is_planned_against_the_other() {
    let v30 = "vgi.v3/3.0".parse().unwrap();
    let v31 = "vgi.v3/3.1".parse().unwrap();
    for (start, held_wire, other_wire) in
        [(None, v30, v31), (Some(v30), v30, v31), (Some(v30), v31, v30), (Some(v30), v31, V32)]
    {
        let mut paused = 0;
        for call in 0.. {
            let (a, b) = two_replicas(&Fleet::in_memory().await.quiet()).await;
            if let Some(wire) = start {
                deploy(&a, "base", wire).await;
            }
            let held = planned(&a, &publish(&a, "base held", held_wire).await.0).await;
            let other = planned(&b, &publish(&b, "base other", other_wire).await.0).await;
            let gate = Gate::new();
            a.store.at_call(call, Effect::Hold(gate.clone()));
            let mut applying = tokio::spawn(post(&a, "apply", &held).into_future());
            tokio::select! {
                () = gate.reached() => paused += 1,
                _ = &mut applying => break,
            }
            post(&b, "apply", &other).await.expect(200);
            gate.open();
            applying.await.unwrap().refused(409, "plan_blocked");
            assert_eq!(hosted(&a).await.entry.unwrap().identity.revision, "base other");
        }
        assert!(paused > 10);
    }
}

#[tokio::test]
async fn the_later_apply_is_hosted_even_if_its_replicas_clock_is_behind() {
    let fleet = Fleet::in_memory().await;
    let mut behind = fleet.clone();
    behind.clock = fleet.clock.skewed(TimeDelta::minutes(-10));
    let (a, b) = (fleet.start().await, behind.start().await);
    for (node, views, wire) in
        [(&a, "one", V32), (&b, "two", v22()), (&b, "three", v22()), (&b, "four", V32)]
    {
        deploy(node, views, wire).await;
        assert_eq!(hosted(&a).await.entry.unwrap().identity.revision, views);
    }
}

#[tokio::test]
async fn histories_that_the_first_release_wrote_host_their_last_apply() {
    let fleet = Fleet::in_memory().await;
    let node = fleet.start().await;
    deploy(&node, "one", V32).await;
    fleet.clock.advance(REVALIDATE);
    deploy(&node, "two", v22()).await;
    let backend = fleet.store.backend();
    for name in fleet.keys("pointers").await {
        let (body, version) = backend.get(&name, 1 << 20).await.unwrap().unwrap();
        let mut record: Value = serde_json::from_slice(&body).unwrap();
        record.as_object_mut().unwrap().remove("last_applied_at").unwrap();
        record["written_at"] = json!(fleet.clock.now() + REVALIDATE);
        backend
            .put(&name, record.to_string().into(), &Condition::Unchanged(version))
            .await
            .unwrap();
    }
    assert_eq!(seen(&fleet.start().await).await, "two");

    // An apply that stops after its claim changes nothing.
    let body = planned(&node, &publish(&node, "three", V32).await.0).await;
    node.store.always(|call| call.kind == CallKind::PutObject, Effect::denied());
    post(&node, "apply", &body).await.expect(503);
    assert_eq!((seen(&fleet.start().await).await, hosted(&node).await.version), ("two".into(), 2));
}
