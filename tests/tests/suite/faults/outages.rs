//! Real gateways, in real time, while their store hangs or fails over HTTP.

use std::time::Duration;

use futures::future::join_all;
use pubgate_tests::fixtures::{shared, tiny};
use pubgate_tests::gateway::{Call, Fleet, eventually, follow};
use pubgate_tests::on_stores;
use pubgate_tests::stores::{CallKind, Ending, Mischief, TestStore};
use serde_json::json;
use tokio::time::timeout;

on_stores!([fake_s3, fake_gcs, minio]: an_outage_serves_what_is_warm_refuses_the_rest_and_retires_nothing);

async fn an_outage_serves_what_is_warm_refuses_the_rest_and_retires_nothing(store: &TestStore) {
    let endings = [Ending::Silence, Ending::Reset, Ending::Error(503, "SlowDown")];
    join_all(endings.map(|ending| check_outage(store, ending))).await;
}

async fn check_outage(store: &TestStore, ending: Ending) {
    let store = store.behind_proxy().await;
    let fleet = Fleet::on(&store);
    let (identity, vacant) = (shared(&format!("{ending:?}")), shared("vacant"));
    let (warm, cold) = (fleet.start().await, fleet.start().await);
    let (envelope, another) = (tiny("kept"), tiny("another"));
    let published = warm.publish(&identity, envelope.clone()).await;
    warm.store.take_calls();
    store.proxy().always(|_| true, Mischief::Refuse(ending));
    fleet.clock.advance(Duration::from_secs(120));

    let refused = async |call: Call| {
        let answer = timeout(Duration::from_secs(10), call).await.expect("an answer within 10 s");
        answer.refused(503, "store_unavailable");
    };
    let needing_the_store = [
        cold.get(&identity),
        cold.put(&identity, another.clone()),
        cold.lease(&vacant, 20),
        cold.invalidate(&published),
        cold.admin("gc", json!({})),
        cold.admin("verify", json!({"repair": true})),
        warm.get(&vacant),
        warm.put(&vacant, another),
        warm.recheck(&identity),
    ];
    let served = async || assert_eq!(warm.get(&identity).await.expect(200).descriptor(), published);
    futures::join!(join_all(needing_the_store.map(refused)), served());
    served().await;

    store.proxy().heal();
    for node in [warm, cold] {
        eventually("service resumes", async || node.recheck(&identity).await.status == 200).await;
        let found = node.get(&identity).await.descriptor();
        assert_eq!(found.manifest_id, published.manifest_id);
        assert_eq!(follow(&found).await, envelope);
        assert_eq!(node.store.count(CallKind::Put) + node.store.count(CallKind::Delete), 0);
    }
}
