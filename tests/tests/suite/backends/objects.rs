//! Immutable objects.

use std::ops::Range;

use bytes::Bytes;
use chrono::Utc;
use futures::future::try_join_all;
use pubgate_tests::{on_every_store, stores::TestStore};

use super::{key, noise, read_bytes, read_range};

on_every_store!(
    an_object_of_any_size_reads_back_whole,
    a_range_gives_the_bytes_that_lie_in_it,
    a_missing_object_is_none_however_it_is_asked_for,
    an_object_stays_as_created_until_it_is_repaired,
    racing_uploads_all_succeed_and_leave_one_whole_object,
    the_store_tells_the_time,
);

async fn an_object_of_any_size_reads_back_whole(store: &TestStore) {
    let repository = store.repository();
    for size in [0, 1, 128 * 1024, 128 * 1024 + 1, 1_300_001] {
        let (key, body) = (key(&format!("objects/{size}.zst")), noise(size));
        repository.create_object(&key, body.clone()).await.unwrap();
        assert_eq!(repository.object_size(&key).await, Ok(Some(size as u64)));
        assert!(
            read_range(&repository, &key, None).await == Ok(Some((size as u64, body))),
            "{size}"
        );
    }
}

async fn a_range_gives_the_bytes_that_lie_in_it(store: &TestStore) {
    let (repository, key) = (store.repository(), key("digits"));
    repository.create_object(&key, "0123456789".into()).await.unwrap();
    let cases = [
        (0..1, "0"),
        (3..7, "3456"),
        (9..10, "9"),
        (0..10, "0123456789"),
        (7..11, "789"),
        (7..u64::MAX, "789"),
        (4..4, ""),
        (Range { start: 6, end: 2 }, ""),
        (10..11, ""),
        (500..600, ""),
        (u64::MAX - 1..u64::MAX, ""),
    ];
    for (range, expected) in cases {
        let read = read_range(&repository, &key, Some(range.clone())).await;
        assert_eq!(read, Ok(Some((10, Bytes::from(expected)))), "{range:?}");
    }
}

async fn a_missing_object_is_none_however_it_is_asked_for(store: &TestStore) {
    let repository = store.repository();
    repository.create_object(&key("folder/present"), noise(5)).await.unwrap();
    for missing in ["folder/absent", "folder/pres", "folder", "other/absent"].map(key) {
        assert_eq!(repository.object_size(&missing).await, Ok(None), "{missing}");
        for range in [None, Some(0..1), Some(5..5)] {
            assert_eq!(read_range(&repository, &missing, range).await, Ok(None), "{missing}");
        }
        repository.delete(&missing).await.unwrap();
    }
    assert_eq!(read_bytes(&repository, &key("folder/present")).await, Some(noise(5)));
}

async fn an_object_stays_as_created_until_it_is_repaired(store: &TestStore) {
    let (repository, key) = (store.repository(), key("object"));
    repository.create_object(&key, noise(100)).await.unwrap();
    for size in [200, 4 << 20] {
        repository.create_object(&key, vec![0; size].into()).await.unwrap();
        assert_eq!(read_bytes(&repository, &key).await, Some(noise(100)));
    }
    repository.repair_object(&key, noise(50)).await.unwrap();
    assert_eq!(read_bytes(&repository, &key).await, Some(noise(50)));

    repository.delete(&key).await.unwrap();
    repository.repair_object(&key, noise(60)).await.unwrap();
    assert_eq!(read_bytes(&repository, &key).await, Some(noise(60)));
}

async fn racing_uploads_all_succeed_and_leave_one_whole_object(store: &TestStore) {
    let (repository, key) = (store.repository(), key("a/b/c/object"));
    let bodies: Vec<Bytes> = (0..12).map(|byte| vec![byte; 200_000].into()).collect();
    try_join_all(bodies.iter().map(|body| repository.create_object(&key, body.clone())))
        .await
        .unwrap();
    assert!(bodies.contains(&read_bytes(&repository, &key).await.unwrap()));
}

async fn the_store_tells_the_time(store: &TestStore) {
    let repository = store.repository();
    let time = repository.store_time().await.unwrap();
    assert!((Utc::now() - time).num_seconds().abs() < 60, "{time}");
}
