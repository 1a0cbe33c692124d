//! Signed URLs.

use std::time::Duration;

use chrono::Utc;
use pubgate_tests::{on_stores, stores::TestStore};
use secrecy::ExposeSecret;

use super::{HOUR, get, key, noise};

on_stores!([memory, local]: a_store_without_urls_says_so);
on_stores!([fake_s3, fake_gcs, minio, r2, own_bucket]: a_signed_url_serves_the_stored_bytes);
on_stores!([fake_s3, fake_gcs]: a_url_works_until_it_expires, no_url_outlives_seven_days);

async fn a_store_without_urls_says_so(store: &TestStore) {
    assert!(store.repository().sign(&key("object"), HOUR).await.unwrap().is_none());
}

async fn a_signed_url_serves_the_stored_bytes(store: &TestStore) {
    let (repository, key) = (store.repository(), key("objects/a-b/c_d.arrow.zst"));
    let body = zstd::encode_all(&*noise(5000), 1).unwrap();
    repository.create_object(&key, body.clone().into()).await.unwrap();

    let location = repository.sign(&key, HOUR).await.unwrap().unwrap();
    assert!(Utc::now() < location.expires_at && location.expires_at <= Utc::now() + HOUR);
    assert_eq!(location.connect_to, None);
    let (_, query) = location.url.expose_secret().split_once('?').unwrap();
    assert!(!format!("{location:?}").contains(query));

    let reply = get(&location).await;
    assert_eq!(reply.status(), 200);
    assert_eq!(reply.headers()["content-encoding"], "zstd");
    assert_eq!(reply.headers()["cache-control"], "no-transform");
    assert!(reply.bytes().await.unwrap() == body);
}

async fn a_url_works_until_it_expires(store: &TestStore) {
    let (repository, key) = (store.repository(), key("object"));
    repository.create_object(&key, noise(10)).await.unwrap();
    let location = repository.sign(&key, HOUR).await.unwrap().unwrap();
    let left = (location.expires_at - Utc::now()).to_std().unwrap();
    let slack = Duration::from_secs(10);
    assert!(left > HOUR - slack);

    store.fake().set(|quirks| quirks.clock_ahead = left - slack);
    assert_eq!(get(&location).await.bytes().await.unwrap(), noise(10));
    store.fake().set(|quirks| quirks.clock_ahead = left + slack);
    assert!(get(&location).await.status().is_client_error());
    assert!(repository.store_time().await.unwrap() > location.expires_at);
}

async fn no_url_outlives_seven_days(store: &TestStore) {
    let (repository, key) = (store.repository(), key("object"));
    repository.create_object(&key, noise(10)).await.unwrap();
    let location = repository.sign(&key, HOUR * 24 * 30).await.unwrap().unwrap();
    assert_eq!((location.expires_at - Utc::now()).num_hours(), 7 * 24 - 1);
    assert_eq!(get(&location).await.bytes().await.unwrap(), noise(10));
}
