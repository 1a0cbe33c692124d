//! The startup probe.

use futures::future::try_join_all;
use pubgate_storage::{ProbeError, StoreError};
use pubgate_tests::{
    on_every_store, on_stores,
    stores::{CallKind, Effect, FaultyBackend, StoreKind, TestStore, repository_on},
};

use super::{HOUR, key, noise};

on_every_store!(replicas_probe_at_once_and_leave_nothing);
on_stores!([memory, local, fake_s3, fake_gcs]: a_lost_reply_at_any_step_does_not_fail_the_probe);
on_stores!([fake_s3, fake_gcs]:
    a_store_that_ignores_conditions_is_refused,
    a_missing_bucket_is_named,
    a_store_that_takes_one_write_a_second_passes,
    an_update_that_creates_a_key_is_only_a_warning,
    keys_of_crashed_probes_are_swept_once_old,
);

async fn replicas_probe_at_once_and_leave_nothing(store: &TestStore) {
    let replicas = [(); 4].map(|()| store.repository());
    let warnings =
        try_join_all(replicas.iter().map(|replica| replica.probe())).await.unwrap().concat();
    let may_be_old_minio = matches!(store.kind(), StoreKind::Minio | StoreKind::OwnBucket);
    let expected = |warning: &String| may_be_old_minio && warning.contains("create a missing key");
    assert!(warnings.iter().all(expected), "{warnings:?}");
    assert_eq!(replicas[0].list(&key("probe"), None, 10).await, Ok(vec![]));
}

async fn a_lost_reply_at_any_step_does_not_fail_the_probe(store: &TestStore) {
    let backend = FaultyBackend::new(store.backend());
    let repository = repository_on(backend.clone());
    repository.probe().await.unwrap();
    for step in 0..backend.take_calls().len() {
        backend.at_call(step, Effect::LoseReply);
        assert_eq!(repository.probe().await, Ok(vec![]), "step {step}");
    }
    assert_eq!(repository.list(&key("probe"), None, 10).await, Ok(vec![]));
}

async fn a_store_that_ignores_conditions_is_refused(store: &TestStore) {
    store.fake().set(|quirks| quirks.ignore_conditions = true);
    let outcome = store.repository().probe().await;
    assert!(matches!(outcome, Err(ProbeError::Unsafe(_))), "{outcome:?}");
    assert_eq!(store.fake().keys(), [""; 0]);
}

async fn a_missing_bucket_is_named(store: &TestStore) {
    store.vanish().await;
    let error = store.repository().probe().await.unwrap_err();
    assert!(matches!(error, ProbeError::Store(StoreError::Unavailable(_))));
    assert!(error.to_string().contains("(NoSuchBucket); create the bucket"), "{error}");
}

async fn a_store_that_takes_one_write_a_second_passes(store: &TestStore) {
    store.fake().set(|quirks| quirks.one_write_a_second = true);
    assert_eq!(store.repository().probe().await, Ok(vec![]));
}

async fn an_update_that_creates_a_key_is_only_a_warning(store: &TestStore) {
    store.fake().set(|quirks| quirks.update_creates_missing_key = true);
    let warnings = store.repository().probe().await.unwrap();
    assert!(
        matches!(&warnings[..], [only] if only.contains("create a missing key")),
        "{warnings:?}"
    );
    assert_eq!(store.fake().keys(), [""; 0]);
}

async fn keys_of_crashed_probes_are_swept_once_old(store: &TestStore) {
    let repository = store.repository();
    repository.create_object(&key("probe/old"), noise(1)).await.unwrap();
    store.fake().set(|quirks| quirks.clock_ahead = 2 * HOUR);
    repository.create_object(&key("probe/running"), noise(1)).await.unwrap();
    assert_eq!(repository.probe().await, Ok(vec![]));
    assert_eq!(store.fake().keys(), ["prefix/probe/running"]);
}

#[tokio::test]
async fn credentials_that_cannot_list_or_delete_are_a_warning() {
    for kind in [CallKind::List, CallKind::Delete] {
        let backend = FaultyBackend::new(TestStore::new(StoreKind::Memory).await.backend());
        backend.always(move |call| call.kind == kind, Effect::denied());
        let warnings = repository_on(backend).probe().await.unwrap();
        assert!(
            matches!(&warnings[..], [only] if only.contains("garbage collection")),
            "{warnings:?}"
        );
    }
}
