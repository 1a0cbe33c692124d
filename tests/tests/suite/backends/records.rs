//! Reading and committing records.

use futures::future::join_all;
use pubgate_storage::{Commit, Condition, Record, StoreError};
use pubgate_tests::{
    on_every_store, on_stores,
    stores::{CallKind, FaultyBackend, StoreKind, TestStore, repository_on},
};

use super::{Note, key, note, read_bytes, read_note, won};

on_every_store!(
    a_record_reads_back_as_it_was_committed,
    a_stale_base_loses_even_when_the_body_has_come_back,
    of_32_creators_one_wins_and_all_see_its_record,
    of_32_equal_updates_one_wins,
    a_commit_and_a_read_are_one_store_call_each,
    an_unreadable_record_is_an_error_and_stays,
    the_largest_record_is_kept_and_a_larger_one_refused,
    a_deleted_record_can_be_made_again,
);
on_stores!([memory, local, fake_s3, fake_gcs, minio]: racing_increments_lose_no_update);
// MinIO before RELEASE.2025-09-06 creates the key, which the probe warns of.
on_stores!([memory, local, fake_s3, fake_gcs, r2]: an_update_does_not_bring_back_a_deleted_record);

async fn a_record_reads_back_as_it_was_committed(store: &TestStore) {
    let (writer, reader, key) = (store.repository(), store.repository(), key("a/b-c/d_e.json"));
    assert_eq!(read_note(&reader, &key).await, None);

    let text = "naïve \"text\"\n\0 <Code>NoSuchKey</Code> 🦆";
    let first = won(writer.commit(&key, None, note(text)).await);
    assert_eq!((first.sequence, &*first.body.text), (1, text));
    let read = read_note(&reader, &key).await.unwrap();
    assert_eq!(read, first);

    let second = won(reader.commit(&key, Some(&read), note("second")).await);
    assert_eq!(second.sequence, 2);
    let stored = read_bytes(&writer, &key).await.unwrap();
    let expected = serde_json::json!({
        "format_version": 1,
        "write_id": second.write_id,
        "sequence": 2,
        "previous": [first.write_id],
        "text": "second",
    });
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&stored).unwrap(), expected);
}

async fn a_stale_base_loses_even_when_the_body_has_come_back(store: &TestStore) {
    let (repository, key) = (store.repository(), key("record"));
    let first = won(repository.commit(&key, None, note("a")).await);
    let second = won(repository.commit(&key, Some(&first), note("b")).await);
    let third = won(repository.commit(&key, Some(&second), note("a")).await);

    for base in [None, Some(&first), Some(&second)] {
        let outcome = repository.commit(&key, base, note("late")).await;
        assert_eq!(outcome, Ok(Commit::Lost(Some(third.clone()))));
    }
    assert_eq!(read_note(&repository, &key).await, Some(third));
}

async fn race(store: &TestStore, updating: bool, body: impl Fn(usize) -> Note) {
    let key = key("race/record");
    let replicas = [store.repository(), store.repository(), store.repository()];
    let base = match updating {
        true => Some(won(replicas[0].commit(&key, None, body(0)).await)),
        false => None,
    };
    let commits =
        (0..32).map(|writer| replicas[writer % 3].commit(&key, base.as_ref(), body(writer)));
    let outcomes = join_all(commits).await;

    let stored = read_note(&replicas[0], &key).await.unwrap();
    assert_eq!(stored.sequence, 1 + u64::from(updating));
    let count = |wanted| outcomes.iter().filter(|&outcome| outcome.as_ref() == Ok(wanted)).count();
    let (winner, loser) = (Commit::Won(stored.clone()), Commit::Lost(Some(stored)));
    assert_eq!((count(&winner), count(&loser)), (1, 31), "{outcomes:?}");
}

async fn of_32_creators_one_wins_and_all_see_its_record(store: &TestStore) {
    race(store, false, note).await;
}

async fn of_32_equal_updates_one_wins(store: &TestStore) {
    race(store, true, |_| note("the same")).await;
}

async fn racing_increments_lose_no_update(store: &TestStore) {
    let key = key("counter");
    let writers = (0..5).map(|_| async {
        let repository = store.repository();
        let (mut base, mut wins) = (None, 0);
        while wins < 10 {
            let count =
                base.as_ref().map_or(0, |base: &Record<Note>| base.body.text.parse().unwrap());
            base = match repository.commit(&key, base.as_ref(), note(count + 1)).await.unwrap() {
                Commit::Won(record) | Commit::Superseded(record) => {
                    wins += 1;
                    Some(record)
                }
                Commit::Lost(current) => current,
            };
        }
    });
    join_all(writers).await;
    let counter = read_note(&store.repository(), &key).await.unwrap();
    assert_eq!((counter.sequence, counter.body), (50, note(50)));
}

async fn a_commit_and_a_read_are_one_store_call_each(store: &TestStore) {
    let backend = FaultyBackend::new(store.backend());
    let (repository, key) = (repository_on(backend.clone()), key("record"));
    assert_eq!(read_note(&repository, &key).await, None);
    let first = won(repository.commit(&key, None, note("a")).await);
    assert_eq!(read_note(&repository, &key).await.as_ref(), Some(&first));
    assert_eq!(backend.take_kinds(), [CallKind::Get, CallKind::Put, CallKind::Get]);

    if !matches!(store.kind(), StoreKind::R2 | StoreKind::OwnBucket) {
        won(repository.commit(&key, Some(&first), note("b")).await);
        assert_eq!(backend.take_kinds(), [CallKind::Put]);
    }
}

async fn an_unreadable_record_is_an_error_and_stays(store: &TestStore) {
    let oversized = " ".repeat(2 << 20);
    let cases = [
        (r#"{"format_version":2,"anything":"else"}"#, "format version 2"),
        (
            r#"{"format_version":1,"write_id":"a","sequence":1,"previous":[]}"#,
            "missing field `text`",
        ),
        (r#"{"format_version":1,"write_id":"a","seq"#, "damaged"),
        ("<html>Sign in</html>", "damaged"),
        ("", "damaged"),
        (&oversized, "larger than 1 MiB"),
    ];
    let (backend, repository) = (store.backend(), store.repository());
    for (index, (stored, cause)) in cases.into_iter().enumerate() {
        let key = key(&format!("record-{index}"));
        backend.put(&key, stored.to_owned().into(), &Condition::Absent).await.unwrap().unwrap();

        let error = repository.read::<Note>(&key).await.unwrap_err();
        assert!(matches!(&error, StoreError::Unreadable(text) if text.contains(cause)), "{error}");
        assert_eq!(repository.commit(&key, None, note("new")).await, Err(error));
        assert_eq!(read_bytes(&repository, &key).await.unwrap(), stored);
    }
}

async fn the_largest_record_is_kept_and_a_larger_one_refused(store: &TestStore) {
    let repository = store.repository();
    won(repository.commit(&key("empty"), None, note("")).await);
    let room = (1 << 20) - read_bytes(&repository, &key("empty")).await.unwrap().len();

    let largest = won(repository.commit(&key("largest"), None, note("x".repeat(room))).await);
    assert!(read_note(&repository, &key("largest")).await == Some(largest));
    let larger = repository.commit(&key("larger"), None, note("x".repeat(room + 1))).await;
    assert!(matches!(larger, Err(StoreError::Unreadable(_))));
    assert_eq!(read_note(&repository, &key("larger")).await, None);
}

async fn a_deleted_record_can_be_made_again(store: &TestStore) {
    let (repository, key) = (store.repository(), key("folder/record"));
    let old = won(repository.commit(&key, None, note("same")).await);
    repository.delete(&key).await.unwrap();
    repository.delete(&key).await.unwrap();
    assert_eq!(read_note(&repository, &key).await, None);

    let new = won(repository.commit(&key, None, note("same")).await);
    assert_eq!(
        repository.commit(&key, Some(&old), note("late")).await,
        Ok(Commit::Lost(Some(new)))
    );
}

async fn an_update_does_not_bring_back_a_deleted_record(store: &TestStore) {
    let (repository, key) = (store.repository(), key("folder/record"));
    let old = won(repository.commit(&key, None, note("old")).await);
    repository.delete(&key).await.unwrap();
    assert_eq!(repository.commit(&key, Some(&old), note("late")).await, Ok(Commit::Lost(None)));
    assert_eq!(read_note(&repository, &key).await, None);
}
