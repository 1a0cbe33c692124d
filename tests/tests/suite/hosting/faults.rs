//! A fault at each store call of a hosted read, and of an apply that changes the wire.

use futures::future::join_all;
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::on_stores;
use pubgate_tests::stores::{Crash, Effect, StoreKind, TestClock, TestStore};

use super::*;

on_stores!([memory, local, fake_s3, fake_gcs, minio]:
    a_read_gives_the_catalog_or_says_to_retry_and_a_retry_works,
    a_change_of_wire_shows_nothing_or_everything,
);

/// Two replicas on a new store, with the views `old` hosted in wire 3.2.
async fn start(kind: StoreKind) -> (TestStore, [Inline; 2], std::sync::Arc<TestClock>) {
    let (store, clock) = (TestStore::new(kind).await, TestClock::new());
    let config = inline::config("cache.revalidate = '10m'");
    let start = |seed| Inline::start(store.backend(), clock.clone(), &config, seed);
    let nodes = [start(1).await, start(2).await];
    let old = publish_inline(&nodes[1], "old", V32).await;
    nodes[1].post("/v1/catalogs/shop/apply", old).await.expect(200);
    (store, nodes, clock)
}

/// Publishes a catalog, and returns the body of its wire's first apply.
async fn publish_inline(node: &Inline, views: &str, wire: Wire) -> Value {
    let identity = Identity::shared("shop", views, 1, wire, "public");
    let sha256 = node.publish(&identity, with_views(views, wire)).await.sha256;
    let plan: Plan =
        node.post("/v1/catalogs/shop/plan", json!({"identity": identity})).await.parse();
    let allow = Vec::from_iter(plan.blocked(&[]).map(|step| &step.id));
    json!({"identity": identity, "sha256": sha256, "expected_sequence": 0, "allow": allow})
}

async fn read(node: &Inline) -> Result<(i64, String), String> {
    let read = async { Attached::new(node, v22(), "shop", None).await?.views(node).await };
    read.await.map_err(|failure| failure.code)
}

/// Runs `case` without a fault to count its store calls, and then with each fault at each call.
async fn at_each_call(kind: StoreKind, case: impl AsyncFn(Option<(usize, Effect)>) -> usize) {
    if kind == StoreKind::Memory {
        tokio::time::pause();
    }
    let calls = case(None).await;
    assert!(calls > 10);
    for effect in [
        Effect::denied(),
        Effect::LoseReply,
        Effect::CrashBefore(Crash::Hang),
        Effect::CrashAfter(Crash::Hang),
    ] {
        join_all((0..calls).map(|call| case(Some((call, effect.clone()))))).await;
    }
}

async fn a_read_gives_the_catalog_or_says_to_retry_and_a_retry_works(store: &TestStore) {
    let kind = store.kind();
    at_each_call(kind, async |fault| {
        let (store, [faulty, other], clock) = start(kind).await;
        let expected = Ok((1, "old".to_owned()));
        fault.into_iter().for_each(|(call, effect)| faulty.store.at_call(call, effect));
        tokio::select! {
            biased;
            () = faulty.store.crashed() => {}
            read = read(&faulty) => assert!(read == expected || read == Err("UNAVAILABLE".into()), "{read:?}"),
        }
        let calls = faulty.store.calls().len();
        clock.advance(Duration::from_secs(30));
        assert_eq!(read(&other).await, expected);
        if !faulty.store.has_crashed() {
            assert_eq!(read(&faulty).await, expected);
        }
        store.clean_up().await;
        calls
    })
    .await;
}

async fn a_change_of_wire_shows_nothing_or_everything(store: &TestStore) {
    let kind = store.kind();
    at_each_call(kind, async |fault| {
        let (store, [faulty, other], _) = start(kind).await;
        let body = publish_inline(&other, "new", v22()).await;
        let (old, new) = (Ok((1, "old".to_owned())), Ok((2, "new".to_owned())));
        fault.into_iter().for_each(|(call, effect)| faulty.store.at_call(call, effect));
        let status = tokio::select! {
            biased;
            () = faulty.store.crashed() => 503,
            answer = faulty.post("/v1/catalogs/shop/apply", body.clone()) => answer.status,
        };
        let seen = read(&other).await;
        assert!(seen == new || (status == 503 && seen == old), "{status} {seen:?}");
        other.post("/v1/catalogs/shop/apply", body).await.expect(200);
        let state: Hosted = other.fetch("/v1/catalogs/shop/hosted?scope=public").await.parse();
        assert_eq!((state.version, state.entry.unwrap().identity.revision), (2, "new".into()));
        store.clean_up().await;
        faulty.store.calls().len()
    })
    .await;
}
