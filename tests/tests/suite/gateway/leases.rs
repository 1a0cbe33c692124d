//! Build leases, across replicas.

use std::future::IntoFuture;
use std::time::Duration;

use pubgate_openapi::{Identity, Lease};
use pubgate_tests::fixtures::{shared, shop};
use pubgate_tests::gateway::{Call, Fleet, Node, eventually};
use pubgate_tests::on_every_store;
use pubgate_tests::stores::{CallKind, TestStore};
use reqwest::Method;

on_every_store!(waiters_get_the_holders_publication, a_lease_passes_on_when_its_holder_is_done);

async fn take(node: &Node, identity: &Identity) -> String {
    node.lease(identity, 20).await.expect(201).parse::<Lease>().lease
}

fn with_lease(node: &Node, method: Method, identity: &Identity, lease: &str) -> Call {
    node.about(method, identity, "/lease").query("lease", lease)
}

async fn waiters_get_the_holders_publication(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let (a, b) = (fleet.start().await, fleet.start().await);
    let lease = take(&a, &identity).await;
    assert_eq!(b.lease(&identity, 0).await.expect(202).header("retry-after"), Some("1"));

    let waiters = [&a, &b, &b].map(|node| tokio::spawn(node.lease(&identity, 20).into_future()));
    let published = a.put(&identity, shop()).query("lease", &lease).await.expect(201).descriptor();
    for waiter in waiters {
        assert_eq!(
            waiter.await.unwrap().expect(200).descriptor().manifest_id,
            published.manifest_id
        );
    }
    with_lease(&a, Method::POST, &identity, &lease).await.expect(200);

    b.invalidate(&published).await.expect(200);
    b.lease(&identity, 0).await.expect(201);
}

async fn a_lease_passes_on_when_its_holder_is_done(store: &TestStore) {
    let (fleet, identity) = (Fleet::on(store), shared("r1"));
    let (a, b) = (fleet.start().await, fleet.start().await);

    let given_up = take(&a, &identity).await;
    with_lease(&b, Method::DELETE, &identity, &given_up).await.expect(204);
    let refused = take(&b, &identity).await;
    a.put(&identity, "junk").query("lease", &refused).await.refused(422, "invalid_catalog");
    let run_out = a.lease(&identity, 0).await.expect(201).parse::<Lease>().lease;
    fleet.clock.advance(Duration::from_secs(30));
    let current = b.lease(&identity, 0).await.expect(201).parse::<Lease>().lease;

    with_lease(&a, Method::POST, &identity, &run_out).await.expect(202);
    with_lease(&a, Method::DELETE, &identity, &run_out).await.expect(204);
    for _ in 0..2 {
        fleet.clock.advance(Duration::from_secs(16));
        let renewed = with_lease(&a, Method::POST, &identity, &current).await.expect(201);
        assert_eq!(renewed.parse::<Lease>().lease, current);
        a.lease(&identity, 0).await.expect(202);
    }
}

#[tokio::test]
async fn one_poll_serves_all_of_a_replicas_waiters_and_one_of_them_gets_the_lease() {
    let (fleet, identity) = (Fleet::in_memory().await, shared("r1"));
    let (holder, node) = (fleet.start().await, fleet.start().await);
    let lease = take(&holder, &identity).await;
    let mut waiters = tokio::task::JoinSet::new();
    for _ in 0..30 {
        waiters.spawn(node.lease(&identity, 60).into_future());
    }
    eventually("it polls", async || node.store.count(CallKind::Get) >= 6).await;

    with_lease(&holder, Method::DELETE, &identity, &lease).await.expect(204);
    waiters.join_next().await.unwrap().unwrap().expect(201);
    node.publish(&identity, shop()).await;
    assert!(waiters.join_all().await.iter().all(|answer| answer.status == 200));
    let calls = node.store.calls();
    let polls = calls.iter().filter(|call| call.key.starts_with("leases/")).count();
    assert!(polls < 30, "{polls} calls for the lease");
}

#[tokio::test]
async fn a_shutdown_sends_waiters_elsewhere() {
    let (node, identity) = (Fleet::in_memory().await.start().await, shared("r1"));
    take(&node, &identity).await;
    node.store.take_calls();
    let waiter = tokio::spawn(node.lease(&identity, 120).into_future());
    eventually("it polls", async || node.store.count(CallKind::Get) >= 2).await;
    node.gateway.shutdown().await;
    waiter.await.unwrap().expect(202);
}
