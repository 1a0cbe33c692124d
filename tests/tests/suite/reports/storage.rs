//! Reported faults that the storage layer handles by itself.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use futures::future::join_all;
use pubgate_storage::{Commit, ProbeError, StoreError, open};
use pubgate_tests::{
    on_stores,
    stores::{Ending, FaultProxy, Gate, Mischief, Seen, StoreKind, TestStore},
};
use reqwest::Method;
use secrecy::ExposeSecret;
use url::Url;

use crate::backends::{
    HOUR, Note, assert_all_unavailable, get, key, noise, note, read_bytes, read_note, read_range,
    request, unavailable, won,
};

on_stores!([fake_s3, fake_gcs, minio, r2]:
    report_01_a_lease_whose_reply_is_lost_is_held_and_renewed,
    report_02_a_commit_whose_reply_is_lost_makes_one_revision,
    report_04_equal_contents_do_not_pass_for_our_own_write,
    report_05_a_409_that_stored_nothing_is_tried_again,
    report_06_an_html_404_is_not_a_missing_key,
);
on_stores!([local, fake_s3, fake_gcs, minio]: report_06_a_vanished_store_is_not_a_missing_key);
on_stores!([fake_s3, minio]:
    report_06_broken_keys_are_not_a_missing_key,
    report_09_a_proxy_that_drops_either_condition_is_refused,
    report_11_a_weak_or_empty_etag_is_a_store_fault,
    report_17_no_url_is_promised_past_its_credentials,
    report_18_a_url_names_the_public_endpoint_which_is_never_called,
);
on_stores!([fake_s3, r2]: report_11_an_unquoted_etag_still_matches);
on_stores!([fake_s3, fake_gcs, r2]: report_12_throttled_writers_lose_no_update);
on_stores!([fake_gcs]:
    report_09_a_proxy_that_drops_the_generation_is_refused,
    report_11_a_missing_generation_is_a_store_fault,
    report_16_a_transcoding_store_without_lengths_serves_the_stored_bytes,
);
on_stores!([fake_s3, fake_gcs, r2]: report_17_a_lifetime_above_seven_days_is_refused);
on_stores!([fake_s3, fake_gcs, minio, r2]: report_19_a_url_is_read_by_get_and_range_alone);

/// <https://github.com/opentofu/opentofu/issues/4405>
async fn report_01_a_lease_whose_reply_is_lost_is_held_and_renewed(store: &TestStore) {
    let store = store.behind_proxy().await;
    let repository = store.repository();
    for (name, ending) in [("a", Ending::Error(500, "InternalError")), ("b", Ending::Close)] {
        let key = key(name);
        store.proxy().always(Seen::is_put, Mischief::LoseReply(ending));
        let taken = won(repository.commit(&key, None, note("mine")).await);
        let renewed = won(repository.commit(&key, Some(&taken), note("still mine")).await);
        assert_eq!(renewed.sequence, 2);
        assert_eq!(read_note(&repository, &key).await, Some(renewed));
        store.proxy().heal();
    }
}

/// <https://github.com/earth-mover/icechunk/issues/2099>
async fn report_02_a_commit_whose_reply_is_lost_makes_one_revision(store: &TestStore) {
    let losses = [
        Mischief::LoseReply(Ending::Close),
        Mischief::LoseReply(Ending::Reset),
        Mischief::LoseReply(Ending::Silence),
        Mischief::LoseReply(Ending::Error(503, "ServiceUnavailable")),
        // A proxy that resends the write by itself would return this reply.
        Mischief::LoseReply(Ending::Error(412, "PreconditionFailed")),
        Mischief::SetReplyHeader("etag", None),
    ];
    let commits = losses.into_iter().enumerate().map(|(index, loss)| async move {
        let (store, key) = (store.behind_proxy().await, key(&format!("manifest-{index}")));
        store.proxy().once(Seen::is_put, loss);
        let record = won(store.repository().commit(&key, None, note("manifest")).await);
        assert_eq!(record.sequence, 1);
        assert_eq!(read_note(&store.repository(), &key).await, Some(record));
    });
    join_all(commits).await;
}

/// <https://github.com/Altinity/ClickHouse/issues/2207>
async fn report_04_equal_contents_do_not_pass_for_our_own_write(store: &TestStore) {
    let (unlucky, key, gate) = (store.behind_proxy().await, key("lease"), Gate::new());
    unlucky.proxy().once(Seen::is_put, Mischief::Hold(gate.clone()));
    unlucky.proxy().once(Seen::is_put, Mischief::LoseReply(Ending::Reset));
    let (first, second) = (unlucky.repository(), store.repository());
    let (outcome, owner) = tokio::join!(first.commit(&key, None, note("the same")), async {
        gate.reached().await;
        let owner = won(second.commit(&key, None, note("the same")).await);
        gate.open();
        owner
    });
    assert_eq!(outcome, Ok(Commit::Lost(Some(owner.clone()))));
    assert_eq!(read_note(&second, &key).await, Some(owner));
}

/// <https://github.com/apache/arrow-rs-object-store/pull/852>
async fn report_05_a_409_that_stored_nothing_is_tried_again(store: &TestStore) {
    let store = store.behind_proxy().await;
    let repository = store.repository();
    let conflict = Mischief::Refuse(Ending::Error(409, "ConditionalRequestConflict"));
    store.proxy().times(2, Seen::is_put, conflict.clone());
    repository.create_object(&key("object"), noise(100)).await.unwrap();
    assert_eq!(read_bytes(&repository, &key("object")).await, Some(noise(100)));
    store.proxy().times(2, Seen::is_put, conflict.clone());
    let record = won(repository.commit(&key("record"), None, note("ours")).await);
    assert_eq!(read_note(&repository, &key("record")).await, Some(record));

    store.proxy().always(Seen::is_put, conflict);
    unavailable(repository.create_object(&key("never"), noise(100)).await);
    unavailable(repository.commit(&key("never"), None, note("ours")).await);
    assert_eq!(repository.object_size(&key("never")).await, Ok(None));
}

/// <https://github.com/app-sre/qontract-reconcile/pull/1904>
async fn report_06_a_vanished_store_is_not_a_missing_key(store: &TestStore) {
    let (repository, key) = (store.repository(), key("folder/record"));
    let record = won(repository.commit(&key, None, note("kept")).await);
    store.vanish().await;
    assert_all_unavailable(&repository, &key, &record).await;
}

async fn report_06_an_html_404_is_not_a_missing_key(store: &TestStore) {
    let (proxied, key) = (store.behind_proxy().await, key("folder/record"));
    let record = won(store.repository().commit(&key, None, note("kept")).await);
    proxied.proxy().always(|_| true, Mischief::Refuse(Ending::Html(404)));
    assert_all_unavailable(&proxied.repository(), &key, &record).await;
}

async fn report_06_broken_keys_are_not_a_missing_key(store: &TestStore) {
    let key = key("folder/record");
    let record = won(store.repository().commit(&key, None, note("kept")).await);
    let broken = store.with(|settings| settings.credentials.access_key_id = Some("revoked".into()));
    assert_all_unavailable(&broken.repository(), &key, &record).await;
    let message = unavailable(broken.repository().read::<Note>(&key).await);
    assert!(
        message.ends_with("(InvalidAccessKeyId); check the access key and its secret"),
        "{message}"
    );
    assert_eq!(read_note(&store.repository(), &key).await, Some(record));
}

async fn probe_without(store: &TestStore, header: &'static str) -> ProbeError {
    let store = store.behind_proxy().await;
    store.proxy().always(Seen::is_put, Mischief::StripRequestHeader(header));
    store.repository().probe().await.unwrap_err()
}

/// <https://github.com/developmentseed/multistore/issues/120>
async fn report_09_a_proxy_that_drops_either_condition_is_refused(store: &TestStore) {
    for (header, named) in [("if-match", "(If-Match)"), ("if-none-match", "(If-None-Match)")] {
        match probe_without(store, header).await {
            ProbeError::Unsafe(cause) => assert!(cause.contains(named), "{cause}"),
            // MinIO rejects the request earlier, because a signed header is missing.
            error => assert!(
                store.kind() == StoreKind::Minio && error.to_string().contains("400 Bad Request"),
                "{error}"
            ),
        }
    }
}

async fn report_09_a_proxy_that_drops_the_generation_is_refused(store: &TestStore) {
    let error = probe_without(store, "x-goog-if-generation-match").await;
    assert!(matches!(error, ProbeError::Unsafe(_)), "{error}");
}

async fn assert_store_fault(store: &TestStore, name: &str, mischief: Mischief, cause: &str) {
    let (proxied, key) = (store.behind_proxy().await, key(name));
    let record = won(store.repository().commit(&key, None, note("kept")).await);
    proxied.proxy().always(|_| true, mischief);
    let repository = proxied.repository();

    let message = unavailable(repository.read::<Note>(&key).await);
    assert!(message.contains(cause), "{message}");
    unavailable(repository.commit(&key, None, note("rival")).await);
    assert!(matches!(repository.probe().await, Err(ProbeError::Store(_))));
    assert_eq!(read_note(&store.repository(), &key).await, Some(record));
}

/// <https://github.com/nexu-io/open-design/pull/7690>
async fn report_11_a_weak_or_empty_etag_is_a_store_fault(store: &TestStore) {
    tokio::join!(
        assert_store_fault(store, "weak", Mischief::WeakEtag, "weak ETag"),
        assert_store_fault(store, "blank", Mischief::SetReplyHeader("etag", Some("")), "no ETag"),
        assert_store_fault(
            store,
            "empty",
            Mischief::SetReplyHeader("etag", Some("\"\"")),
            "no ETag"
        ),
        assert_store_fault(store, "absent", Mischief::SetReplyHeader("etag", None), "no ETag"),
    );
}

async fn report_11_a_missing_generation_is_a_store_fault(store: &TestStore) {
    let generation = |value| Mischief::SetReplyHeader("x-goog-generation", value);
    tokio::join!(
        assert_store_fault(store, "absent", generation(None), "no generation"),
        assert_store_fault(store, "zero", generation(Some("0")), "no generation"),
    );
}

async fn report_11_an_unquoted_etag_still_matches(store: &TestStore) {
    let (store, key) = (store.behind_proxy().await, key("record"));
    store.proxy().always(|_| true, Mischief::UnquotedEtag);
    let repository = store.repository();
    won(repository.commit(&key, None, note("first")).await);
    let base = read_note(&repository, &key).await;
    assert_eq!(won(repository.commit(&key, base.as_ref(), note("second")).await).sequence, 2);
}

/// <https://github.com/delta-io/delta-rs/issues/3066>
async fn report_12_throttled_writers_lose_no_update(store: &TestStore) {
    if store.kind() != StoreKind::R2 {
        store.fake().set(|quirks| quirks.one_write_a_second = true);
    }
    let (store, key) = (store.behind_proxy().await, key("record"));
    let repository = store.repository();
    let mut expected = won(repository.commit(&key, None, note("")).await);
    for _ in 0..2 {
        store.proxy().take_requests();
        let commits = (0..32).map(|writer| {
            repository.commit(
                &key,
                Some(&expected),
                note(format!("{} {writer}", expected.body.text)),
            )
        });
        let mut winners = Vec::new();
        for outcome in join_all(commits).await {
            match outcome {
                Ok(Commit::Won(record)) => winners.push(record),
                Ok(Commit::Lost(Some(_))) | Err(StoreError::Unavailable(_)) => {}
                other => panic!("{other:?}"),
            }
        }
        let puts = store.proxy().take_requests().iter().filter(|seen| seen.is_put()).count();
        assert!(puts <= 2 * 32, "writers did not pause: {puts} writes");
        [expected] = winners.try_into().expect("one winner");
    }
    assert_eq!(expected.sequence, 3);
    assert_eq!(read_note(&repository, &key).await, Some(expected));
}

/// <https://github.com/apache/arrow-rs-object-store/issues/774>
async fn report_16_a_transcoding_store_without_lengths_serves_the_stored_bytes(store: &TestStore) {
    store.fake().set(|quirks| (quirks.transcode, quirks.omit_content_length) = (true, true));
    let (repository, ours) = (store.repository(), key("objects/ours"));
    let plain = "catalog ".repeat(1000);
    let stored = bytes::Bytes::from(zstd::encode_all(plain.as_bytes(), 1).unwrap());
    let size = stored.len() as u64;
    repository.create_object(&ours, stored.clone()).await.unwrap();

    assert_eq!(repository.object_size(&ours).await, Ok(Some(size)));
    assert_eq!(read_bytes(&repository, &ours).await.unwrap(), stored);
    assert_eq!(
        read_range(&repository, &ours, Some(2..9)).await,
        Ok(Some((size, stored.slice(2..9))))
    );
    let reply = get(&repository.sign(&ours, HOUR).await.unwrap().unwrap()).await;
    assert_eq!(reply.content_length(), None);
    assert_eq!(reply.bytes().await.unwrap(), stored);

    // The store decompresses an object without `no-transform`. The result must not be returned as
    // the stored bytes.
    let unmarked = key("objects/unmarked");
    store.fake().insert("prefix/objects/unmarked", stored, &[("content-encoding", "zstd")]);
    let reply = get(&repository.sign(&unmarked, HOUR).await.unwrap().unwrap()).await;
    assert_eq!(reply.text().await.unwrap(), plain);
    unavailable(read_range(&repository, &unmarked, None).await);

    for entry in repository.list(&key("objects"), None, 10).await.unwrap() {
        repository.delete(&entry.key).await.unwrap();
    }
    assert_eq!(store.fake().keys(), [""; 0]);
}

/// <https://github.com/boto/boto3/issues/2392>
async fn report_17_no_url_is_promised_past_its_credentials(store: &TestStore) {
    let sign = async |end| {
        let temporary = store.with(|settings| {
            settings.credentials.session_token = Some("token".into());
            settings.credentials.expires_at = end;
        });
        temporary.repository().sign(&key("object"), 2 * HOUR).await
    };
    let end = Utc::now() + TimeDelta::minutes(15);
    let expires_at = sign(Some(end)).await.unwrap().unwrap().expires_at;
    assert!(expires_at <= end && end - expires_at < TimeDelta::seconds(1), "{expires_at}");

    let unannounced = sign(None).await.unwrap().unwrap();
    assert!(unannounced.expires_at <= Utc::now() + TimeDelta::minutes(5));
    let message = unavailable(sign(Some(Utc::now() - TimeDelta::seconds(1))).await);
    assert!(message.contains("credentials ended"), "{message}");
}

async fn report_17_a_lifetime_above_seven_days_is_refused(store: &TestStore) {
    let open_for =
        |lifetime| open(store.with(|settings| settings.url_lifetime = lifetime).settings());
    open_for(HOUR * 24 * 7).unwrap();
    let error = open_for(HOUR * 24 * 7 + Duration::from_secs(1)).unwrap_err();
    assert_eq!(error.setting, "urls.lifetime");
}

/// <https://github.com/minio/minio/issues/20964>
async fn report_18_a_url_names_the_public_endpoint_which_is_never_called(store: &TestStore) {
    let internal = store.settings().endpoint.clone().unwrap();
    let public = FaultProxy::start(&internal).await;
    let repository =
        store.with(|settings| settings.public_endpoint = Some(public.url().clone())).repository();
    repository.probe().await.unwrap();
    repository.create_object(&key("object"), noise(100)).await.unwrap();
    let location = repository.sign(&key("object"), HOUR).await.unwrap().unwrap();
    assert_eq!(location.connect_to.as_ref(), Some(&internal));
    assert_eq!(public.connections(), 0);

    let url = Url::parse(location.url.expose_secret()).unwrap();
    assert_eq!(url.origin(), public.url().origin());
    assert_eq!(get(&location).await.bytes().await.unwrap(), noise(100));

    let mut inside = location.clone();
    inside.url = url.as_str().replace(url.authority(), internal.authority()).into();
    assert_eq!(get(&inside).await.status(), 403);
    let with_host = request(Method::GET, &inside).header("host", url.authority());
    assert_eq!(with_host.send().await.unwrap().bytes().await.unwrap(), noise(100));
}

/// <https://github.com/pola-rs/polars/issues/18186>
async fn report_19_a_url_is_read_by_get_and_range_alone(store: &TestStore) {
    let (repository, key, body) = (store.repository(), key("object"), noise(1000));
    repository.create_object(&key, body.clone()).await.unwrap();
    let location = repository.sign(&key, HOUR).await.unwrap().unwrap();
    assert_eq!(request(Method::HEAD, &location).send().await.unwrap().status(), 403);

    let part = request(Method::GET, &location).header("range", "bytes=10-19").send().await.unwrap();
    assert_eq!(part.status(), 206);
    assert_eq!(part.headers()["content-range"], "bytes 10-19/1000");
    assert_eq!(part.bytes().await.unwrap(), body.slice(10..20));
    assert_eq!(get(&location).await.bytes().await.unwrap(), body);
}
