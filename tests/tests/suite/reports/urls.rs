//! Reported faults with signed URLs and encodings, tested through the gateway. Their links are in
//! [`storage`](super::storage).

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use pubgate_client::Client;
use pubgate_tests::fixtures::{attached, shared, tiny};
use pubgate_tests::gateway::{DAY, Fleet, follow, full_access_token};
use pubgate_tests::on_stores;
use pubgate_tests::stores::{FaultProxy, TestStore};

on_stores!([fake_gcs]: report_16_a_transcoding_store_without_lengths_is_published_to_and_collected);
on_stores!([fake_s3]: report_17_no_descriptor_outlasts_its_credentials);
on_stores!([fake_s3, minio]: report_18_the_gateway_never_calls_the_public_endpoint);
on_stores!([fake_s3, fake_gcs, minio]: report_19_the_client_downloads_by_get_with_no_token);

async fn report_16_a_transcoding_store_without_lengths_is_published_to_and_collected(
    store: &TestStore,
) {
    store.fake().set(|quirks| (quirks.transcode, quirks.omit_content_length) = (true, true));
    let (fleet, identity) = (Fleet::on(store), attached("a"));
    let (a, b) = (fleet.start().await, fleet.start().await);
    a.publish(&identity, tiny("a")).await;
    a.publish(&attached("known bytes"), tiny("a")).await;
    b.get(&identity).await.expect(200);
    assert_eq!(follow(&b.recheck(&identity).await.expect(200).descriptor()).await, tiny("a"));
    fleet.clock.advance(DAY * 3);
    b.collect(false).await;
    assert!(fleet.is_empty().await);
}

async fn report_17_no_descriptor_outlasts_its_credentials(store: &TestStore) {
    let (identity, end) = (shared("r1"), Utc::now() + TimeDelta::minutes(15));
    let fleet = Fleet::on(&store.with(|settings| {
        settings.credentials.session_token = Some("token".into());
        settings.credentials.expires_at = Some(end);
    }));
    let node = fleet.start().await;
    assert!(node.publish(&identity, tiny("a")).await.expires_at <= end);

    fleet.clock.advance(Duration::from_secs(14 * 60 + 10));
    node.get(&identity).await.refused(503, "store_unavailable");
    node.lease(&identity, 0).await.refused(503, "store_unavailable");
    node.put(&identity, tiny("a")).await.refused(503, "store_unavailable");
    node.put(&shared("r2"), tiny("b")).await.refused(503, "store_unavailable");
}

async fn report_18_the_gateway_never_calls_the_public_endpoint(store: &TestStore) {
    let public = FaultProxy::start(store.settings().endpoint.as_ref().unwrap()).await;
    let store = store.with(|settings| settings.public_endpoint = Some(public.url().clone()));
    let (fleet, identity) = (Fleet::on(&store), shared("r1"));
    let (a, b) = (fleet.start().await, fleet.start().await);
    let published = a.publish(&identity, tiny("a")).await;
    let known_bytes = a.publish(&shared("r2"), tiny("a")).await;
    let recovered = b.get(&identity).await.expect(200).descriptor();
    assert_eq!(public.connections(), 0);
    for descriptor in [published, known_bytes, recovered] {
        assert_eq!(follow(&descriptor).await, tiny("a"));
    }
    assert_eq!(public.take_requests().len(), 3);
}

async fn report_19_the_client_downloads_by_get_with_no_token(store: &TestStore) {
    let store = store.behind_proxy().await;
    let node = Fleet::on(&store).quiet().start().await;
    node.publish(&shared("r1"), tiny("a")).await;
    store.proxy().take_requests();

    let client = Client::new(node.gateway.public_url().as_str(), full_access_token()).unwrap();
    let (_, envelope) = client.fetch(&shared("r1")).await.unwrap().expect("it is published");
    assert_eq!(envelope, tiny("a"));
    let [download] = store.proxy().take_requests().try_into().expect("one request");
    assert!(download.is_get() && !download.headers.contains_key("authorization"));
}
