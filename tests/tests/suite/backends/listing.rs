//! Listing keys and folders.

use chrono::Utc;
use futures::{StreamExt, TryStreamExt, stream};
use pubgate_storage::{Key, Repository};
use pubgate_tests::{on_every_store, on_stores, stores::TestStore};

use super::key;

on_every_store!(
    keys_come_in_byte_order_from_any_starting_point,
    folders_are_sorted_and_go_with_their_last_key,
);
on_stores!([memory, fake_s3, fake_gcs, minio, own_bucket]: a_listing_runs_past_a_thousand_keys);
on_stores!([fake_s3, fake_gcs]: short_pages_and_foreign_names_do_not_end_a_listing);

/// In byte order, where `-` and `.` come before `/`, and digits and `_` after it.
const KEYS: [&str; 8] =
    ["top/a-b/x", "top/a.z", "top/a/b/c", "top/a/b0", "top/a0", "top/a_/x", "top/b", "top/c/d/e/f"];
const NEIGHBOURS: [&str; 4] = ["to/x", "top-1/x", "top0/x", "topmost"];

async fn fill(repository: &Repository, keys: impl IntoIterator<Item = &str>) {
    let uploads = stream::iter(keys).map(|text| async move {
        repository.create_object(&key(text), text.to_owned().into()).await
    });
    uploads.buffer_unordered(8).try_collect::<()>().await.unwrap();
}

async fn names(repository: &Repository, after: Option<&str>, limit: usize) -> Vec<String> {
    let after: Option<Key> = after.map(key);
    let entries = repository.list(&key("top"), after.as_ref(), limit).await.unwrap();
    entries.iter().map(|entry| entry.key.to_string()).collect()
}

async fn keys_come_in_byte_order_from_any_starting_point(store: &TestStore) {
    let repository = store.repository();
    assert_eq!(repository.list(&key("top"), None, 10).await, Ok(vec![]));
    fill(&repository, KEYS.into_iter().chain(NEIGHBOURS)).await;

    assert_eq!(names(&repository, None, usize::MAX).await, KEYS);
    for entry in repository.list(&key("top"), None, 100).await.unwrap() {
        assert_eq!(entry.size, entry.key.as_str().len() as u64);
        assert!((Utc::now() - entry.modified).num_seconds().abs() < 120, "{entry:?}");
    }
    let absent = ["a", "top", "top/a", "top/a/b", "top/a/z", "top/c/d", "top/gone/x", "z"];
    for after in KEYS.into_iter().chain(NEIGHBOURS).chain(absent) {
        for limit in [0, 1, 3, 100] {
            let expected: Vec<_> =
                KEYS.into_iter().filter(|&key| key > after).take(limit).collect();
            assert_eq!(
                names(&repository, Some(after), limit).await,
                expected,
                "{limit} after {after}"
            );
        }
    }
    assert_eq!(repository.list(&key("topmost"), None, 10).await, Ok(vec![]));
}

async fn folders_are_sorted_and_go_with_their_last_key(store: &TestStore) {
    let repository = store.repository();
    assert_eq!(repository.list_folders(&key("top")).await, Ok(vec![]));
    fill(&repository, KEYS.into_iter().chain(NEIGHBOURS)).await;
    assert_eq!(repository.list_folders(&key("top")).await.unwrap(), ["a", "a-b", "a_", "c"]);
    assert_eq!(repository.list_folders(&key("top/c")).await.unwrap(), ["d"]);

    repository.delete(&key("top/c/d/e/f")).await.unwrap();
    repository.delete(&key("top/a/b0")).await.unwrap();
    assert_eq!(repository.list_folders(&key("top")).await.unwrap(), ["a", "a-b", "a_"]);
}

async fn a_listing_runs_past_a_thousand_keys(store: &TestStore) {
    let repository = store.repository();
    let keys: Vec<_> = (0..1010).map(|index| format!("top/{index:04}/key")).collect();
    fill(&repository, keys.iter().map(String::as_str)).await;

    assert_eq!(names(&repository, None, 5000).await, keys);
    assert_eq!(names(&repository, Some(&keys[2]), 1003).await, keys[3..1006]);
    let folders: Vec<_> = keys.iter().map(|key| &key[4..8]).collect();
    assert_eq!(repository.list_folders(&key("top")).await.unwrap(), folders);
}

async fn short_pages_and_foreign_names_do_not_end_a_listing(store: &TestStore) {
    let repository = store.repository();
    fill(&repository, KEYS).await;
    for foreign in ["", ".DS_Store", "A", "B/x", "README", "a b", "b~"] {
        store.fake().insert(&format!("prefix/top/{foreign}"), "", &[]);
    }
    store.fake().set(|quirks| quirks.page_size = Some(2));

    assert_eq!(names(&repository, None, 100).await, KEYS);
    assert_eq!(names(&repository, None, 1).await, KEYS[..1]);
    assert_eq!(repository.list_folders(&key("top")).await.unwrap(), ["a", "a-b", "a_", "c"]);
}
