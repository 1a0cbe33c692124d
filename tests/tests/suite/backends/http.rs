//! How the S3 and GCS backends handle broken connections and bad replies.

use std::{sync::Arc, time::Duration};

use axum::{Router, routing::get as route};
use chrono::Utc;
use futures::TryStreamExt;
use pubgate_storage::{Condition, Fault, open};
use pubgate_tests::{
    on_stores,
    stores::{Ending, FakeStore, Mischief, Seen, StoreKind, TestStore},
};
use secrecy::ExposeSecret;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::aws_lc_rs},
};

use super::{HOUR, Note, get, key, noise, note, read_note, read_range, unavailable, won};

on_stores!([fake_s3, fake_gcs, minio]:
    reads_share_one_connection,
    a_body_that_is_cut_short_is_an_error,
    a_page_in_place_of_a_listing_is_not_an_empty_listing,
    service_resumes_with_the_store,
    a_backend_sends_each_write_once,
);
on_stores!([fake_s3, minio]: refused_writes_do_not_fail_the_calls_after_them);

async fn reads_share_one_connection(store: &TestStore) {
    won(store.repository().commit(&key("record"), None, note("a")).await);
    let store = store.behind_proxy().await;
    let repository = store.repository();
    for _ in 0..10 {
        assert!(read_note(&repository, &key("record")).await.is_some());
        assert!(read_note(&repository, &key("absent")).await.is_none());
        assert!(repository.object_size(&key("record")).await.unwrap().is_some());
    }
    // A request can start just before the previous one's connection has returned to the pool.
    assert!(store.proxy().connections() <= 3, "{}", store.proxy().connections());
}

async fn refused_writes_do_not_fail_the_calls_after_them(store: &TestStore) {
    let (backend, key) = (store.backend(), key("record"));
    let create = || backend.put(&key, "{}".into(), &Condition::Absent);
    assert!(create().await.unwrap().is_some());
    for _ in 0..150 {
        assert_eq!(create().await, Ok(None));
        assert_eq!(backend.get(&key, 10).await.unwrap().unwrap().0, "{}");
    }
}

async fn a_backend_sends_each_write_once(store: &TestStore) {
    let store = store.behind_proxy().await;
    let backend = store.backend();
    for ending in [Ending::Close, Ending::Reset, Ending::Error(503, "SlowDown"), Ending::Html(502)]
    {
        store.proxy().once(Seen::is_put, Mischief::LoseReply(ending));
        let outcome = backend.put(&key("record"), "{}".into(), &Condition::Absent).await;
        assert!(matches!(outcome, Err(Fault::Unclear(_))), "{ending:?}: {outcome:?}");
        assert_eq!(store.proxy().take_requests().len(), 1, "{ending:?}");
    }
}

async fn a_body_that_is_cut_short_is_an_error(store: &TestStore) {
    let store = store.behind_proxy().await;
    let repository = store.repository();
    repository.create_object(&key("object"), noise(100_000)).await.unwrap();
    let record = won(repository.commit(&key("record"), None, note("whole")).await);

    store.proxy().always(Seen::is_get, Mischief::CutBody(Ending::Close));
    unavailable(read_range(&repository, &key("object"), None).await);
    unavailable(repository.read::<Note>(&key("record")).await);
    store.proxy().heal();
    assert_eq!(read_note(&repository, &key("record")).await, Some(record));
}

#[tokio::test]
async fn a_download_that_stalls_is_given_up() {
    let store = TestStore::new(StoreKind::FakeS3).await.behind_proxy().await;
    let repository = store.repository();
    repository.create_object(&key("object"), noise(1000)).await.unwrap();
    store.proxy().always(Seen::is_get, Mischief::CutBody(Ending::Silence));
    let body = repository.read_object(&key("object"), None).await.unwrap().unwrap();
    tokio::time::pause();
    let chunks = body.stream.try_collect::<Vec<_>>().await;
    assert!(unavailable(chunks).contains("stopped sending"));
}

#[tokio::test]
async fn a_large_upload_that_stalls_is_given_up_long_before_its_deadline() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let store =
        TestStore::new(StoreKind::FakeS3).await.with(|settings| settings.endpoint = Some(endpoint));
    let upload = tokio::spawn(async move {
        store.repository().create_object(&key("object"), vec![0; 64 << 20].into()).await
    });
    let _never_read = listener.accept().await.unwrap();
    tokio::time::pause();
    assert!(unavailable(upload.await.unwrap()).contains("stopped taking the upload"));
}

async fn a_page_in_place_of_a_listing_is_not_an_empty_listing(store: &TestStore) {
    let store = store.behind_proxy().await;
    let (repository, folder) = (store.repository(), key("folder"));
    store.proxy().always(|_| true, Mischief::Refuse(Ending::Html(200)));
    let (keys, folders) =
        tokio::join!(repository.list(&folder, None, 10), repository.list_folders(&folder));
    assert!(unavailable(keys).contains("did not answer with a listing"));
    unavailable(folders);
}

async fn service_resumes_with_the_store(store: &TestStore) {
    let store = store.behind_proxy().await;
    let (repository, key) = (store.repository(), key("record"));
    let record = won(repository.commit(&key, None, note("kept")).await);
    store.proxy().set_outage(true);
    unavailable(repository.read::<Note>(&key).await);
    store.proxy().set_outage(false);
    assert_eq!(read_note(&repository, &key).await, Some(record));
}

#[tokio::test]
async fn a_write_that_could_not_connect_surely_did_not_land() {
    // The socket is bound but not listening, so nobody else gets the port and connections are
    // refused.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let endpoint = format!("http://{}", socket.local_addr().unwrap()).parse().unwrap();
    let store =
        TestStore::new(StoreKind::FakeS3).await.with(|settings| settings.endpoint = Some(endpoint));
    let message = unavailable(store.repository().commit(&key("record"), None, note("a")).await);
    assert!(message.contains("cannot connect to 127.0.0.1:"), "{message}");
}

#[tokio::test]
async fn an_error_shows_nothing_of_the_stores_reply_but_its_code() {
    let store = TestStore::new(StoreKind::FakeS3).await.behind_proxy().await;
    let echo = "InvalidToken</Code><Token-0>session-secret</Token-0><Code>x";
    store.proxy().once(|_| true, Mischief::Refuse(Ending::Error(400, echo)));
    let message = unavailable(store.repository().read::<Note>(&key("record")).await);
    let host = store.proxy().url().authority();
    assert_eq!(message, format!("reading record: {host} answered 400 Bad Request (InvalidToken)"));
}

#[tokio::test]
async fn variables_fill_in_for_settings_and_never_override_them() {
    let store = TestStore::new(StoreKind::FakeS3).await.behind_proxy().await;
    let authorization = async |store: TestStore| {
        assert_eq!(read_note(&store.repository(), &key("record")).await, None);
        let request = store.proxy().take_requests().remove(0);
        assert!(!request.headers.contains_key("x-amz-security-token"));
        request.headers["authorization"].to_str().unwrap().to_owned()
    };

    let from_variables = store.with(|settings| {
        settings.credentials = Default::default();
        let variables = [
            ("AWS_ENDPOINT_URL", settings.endpoint.take().unwrap().to_string()),
            ("AWS_ACCESS_KEY_ID", format!("{}\r\n", FakeStore::KEY_ID)),
            ("AWS_SECRET_ACCESS_KEY", FakeStore::SECRET.into()),
            ("AWS_SESSION_TOKEN", String::new()),
            ("AWS_DEFAULT_REGION", "eu-west-1".into()),
        ];
        settings.environment = variables.into_iter().collect();
    });
    assert!(authorization(from_variables).await.contains("/eu-west-1/s3/"));

    let from_settings = store.with(|settings| {
        settings.region = Some("ap-south-1".into());
        let names = ["AWS_ENDPOINT_URL_S3", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION"];
        settings.environment = names.map(|name| (name, "other")).into_iter().collect();
    });
    assert!(authorization(from_settings).await.contains("/ap-south-1/s3/"));
}

#[tokio::test]
async fn a_google_key_file_is_found_through_its_variable_and_may_start_with_a_bom() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let store = TestStore::new(StoreKind::FakeGcs).await.with(|settings| {
        let key = settings.credentials.service_account_key.take().unwrap();
        std::fs::write(&file, format!("\u{feff}{}\r\n", key.expose_secret())).unwrap();
        let variable = ("GOOGLE_APPLICATION_CREDENTIALS", file.path().to_str().unwrap());
        settings.environment = [variable].into_iter().collect();
    });
    assert_eq!(store.repository().probe().await, Ok(vec![]));
}

#[tokio::test]
async fn a_role_is_used_when_asked_for_and_its_urls_end_with_its_credentials() {
    let role = serde_json::json!({
        "AccessKeyId": FakeStore::KEY_ID,
        "SecretAccessKey": FakeStore::SECRET,
        "Token": "role-token",
        "Expiration": Utc::now() + Duration::from_secs(400),
    });
    let agent = Router::new().route("/role", route(async move || role.to_string()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let agent_url = format!("http://{}/role", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, agent).await });
    let token_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token_file, "pod-token").unwrap();

    let store = TestStore::new(StoreKind::FakeS3).await.with(|settings| {
        settings.credentials = Default::default();
        let variables = [
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &*agent_url),
            ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token_file.path().to_str().unwrap()),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ];
        settings.environment = variables.into_iter().collect();
    });
    assert_eq!(open(store.settings()).unwrap_err().setting, "store.credentials");

    let repository = store.with(|settings| settings.ambient_credentials = true).repository();
    repository.create_object(&key("object"), noise(10)).await.unwrap();
    let location = repository.sign(&key("object"), HOUR).await.unwrap().unwrap();
    assert_eq!((location.expires_at - Utc::now()).num_minutes(), 6);
    assert_eq!(get(&location).await.bytes().await.unwrap(), noise(10));
}

/// Serves `store` over TLS with a new self-signed certificate. Returns its address and PEM.
async fn behind_tls(store: &TestStore) -> (url::Url, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let private_key = made.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], private_key).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap()).parse().unwrap();
    let upstream = store.fake().url().socket_addrs(|| None).unwrap()[0];
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let handshake = acceptor.accept(socket);
            tokio::spawn(async move {
                let (mut outer, mut inner) =
                    (handshake.await?, TcpStream::connect(upstream).await?);
                tokio::io::copy_bidirectional(&mut outer, &mut inner).await
            });
        }
    });
    (url, made.cert.pem())
}

#[tokio::test]
async fn a_private_certificate_is_trusted_only_through_the_ca_file() {
    let store = TestStore::new(StoreKind::FakeS3).await;
    let (endpoint, pem) = behind_tls(&store).await;
    let store = store.with(|settings| settings.endpoint = Some(endpoint));
    let message = unavailable(store.repository().commit(&key("record"), None, note("a")).await);
    assert!(message.contains("certificate") && message.contains("store.ca_file"), "{message}");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pem.replace('\n', "\r\n")).unwrap();
    let repository =
        store.with(|settings| settings.ca_file = Some(file.path().into())).repository();
    let record = won(repository.commit(&key("record"), None, note("a")).await);
    assert_eq!(read_note(&repository, &key("record")).await, Some(record));
}
