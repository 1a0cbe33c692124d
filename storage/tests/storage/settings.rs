//! Settings that are refused, and the URLs that accepted ones lead to. Nothing here connects.

use std::{sync::Arc, time::Duration};

use pubgate_storage::{Repository, StoreSettings, SystemClock, SystemEntropy, open};
use secrecy::ExposeSecret;

use crate::key;

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "hunter2")];
const EMULATOR_KEY: &str =
    r#"{"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": true}"#;

fn settings(url: &str, variables: &[(&str, &str)]) -> StoreSettings {
    let mut settings = StoreSettings::new(url);
    settings.environment = variables.iter().copied().collect();
    settings
}

fn with_endpoints(url: &str, endpoint: &str, public_endpoint: &str) -> StoreSettings {
    let mut settings = settings(url, &KEYS);
    (settings.endpoint, settings.public_endpoint) =
        (endpoint.parse().ok(), public_endpoint.parse().ok());
    settings
}

#[track_caller]
fn assert_refused(settings: &StoreSettings, setting: &str, remedy: &str) {
    let error = open(settings).unwrap_err();
    assert_eq!(error.setting, setting, "{error}");
    assert!(error.remedy.contains(remedy), "{error}");
    assert!(!error.remedy.contains("hunter2"), "{error}");
}

#[test]
fn a_bad_url_is_refused_with_what_to_write() {
    let cases = [
        ("", "s3://bucket/prefix"),
        ("./data", "file:///absolute/dir"),
        ("/var/lib/pubgate", "file:///absolute/dir"),
        ("gcs://bucket", "gs://bucket/prefix"),
        ("file://data/store", "absolute path"),
        ("file://./data", "absolute path"),
        ("file:data", "absolute path"),
        ("file://", "absolute path"),
        ("file:///data#1", "%23"),
        ("http://127.0.0.1:9000/bucket", "store.endpoint"),
        ("s3://127.0.0.1:9000/bucket", "store.endpoint"),
        ("s3://", "name a bucket"),
        ("s3://id:hunter2@bucket", "store.credentials"),
        ("s3://bucket?region=eu-west-1", "no options"),
        ("s3://bucket/a b", "letters, digits"),
        ("s3://bucket/a//b", "letters, digits"),
    ];
    for (url, remedy) in cases {
        assert_refused(&settings(url, &KEYS), "store.url", remedy);
    }
}

#[test]
fn a_file_in_place_of_the_directory_is_refused_and_kept() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "precious").unwrap();
    let url = url::Url::from_file_path(file.path()).unwrap();
    assert_refused(&StoreSettings::new(url), "store.url", "name a directory");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "precious");
}

#[test]
fn the_machines_own_identity_is_never_used_unasked() {
    for url in ["s3://bucket", "gs://bucket"] {
        let settings = settings(url, &[("AWS_ACCESS_KEY_ID", ""), ("AWS_ROLE_ARN", "role")]);
        assert_refused(&settings, "store.credentials", "store.ambient_credentials");
    }
    let mut ruled_out = settings("s3://bucket", &[("AWS_EC2_METADATA_DISABLED", "TRUE")]);
    ruled_out.ambient_credentials = true;
    assert_refused(&ruled_out, "AWS_EC2_METADATA_DISABLED", "unset it");
}

#[test]
fn a_bad_variable_is_named() {
    assert_refused(&settings("s3://bucket", &KEYS[..1]), "AWS_SECRET_ACCESS_KEY", "needs both");
    assert_refused(&settings("s3://bucket", &KEYS[1..]), "AWS_ACCESS_KEY_ID", "needs both");
    let cases = [
        ("s3://bucket", "AWS_SESSION_TOKEN", "hunter2\nhunter2", "line break"),
        ("s3://bucket", "AWS_REGION", "Europe (Ireland)", "eu-west-1"),
        ("s3://bucket", "AWS_ENDPOINT_URL", "localhost:9000", "http://host:port"),
        ("s3://bucket", "AWS_ENDPOINT_URL_S3", "127.0.0.1:9000", "http://host:port"),
        ("s3://bucket", "AWS_CREDENTIAL_EXPIRATION", "tomorrow", "2030-01-31T12:00:00Z"),
        ("gs://bucket", "GOOGLE_APPLICATION_CREDENTIALS", "absent.json", "absent.json"),
        (
            "gs://bucket",
            "GOOGLE_APPLICATION_CREDENTIALS",
            r#"{"private_key":"hunter2"}"#,
            "the path",
        ),
        ("gs://bucket", "GOOGLE_SERVICE_ACCOUNT_KEY", r#""hunter2""#, "JSON key"),
        ("gs://bucket", "GOOGLE_SERVICE_ACCOUNT_KEY", r#"{"type":"external_account"}"#, "JSON key"),
    ];
    for (url, name, value, remedy) in cases {
        assert_refused(&settings(url, &[KEYS[0], KEYS[1], (name, value)]), name, remedy);
    }
}

#[test]
fn an_endpoint_that_cannot_work_is_refused() {
    let (inside, outside) = ("http://127.0.0.1:9000", "https://store.example");
    let cases = [
        ("r2://bucket", "", "", "store.endpoint", "ACCOUNT_ID"),
        ("s3://bucket", "minio:9000", "", "store.endpoint", "http://host:port"),
        ("s3://bucket", "http://id:hunter2@127.0.0.1", "", "store.endpoint", "no credentials"),
        ("s3://bucket", "", outside, "store.public_endpoint", "store.endpoint"),
        ("s3://bucket", inside, "https://store.example/s3", "store.public_endpoint", "same path"),
        ("r2://bucket", inside, outside, "store.public_endpoint", "store.proxy"),
        ("gs://bucket", inside, outside, "store.public_endpoint", "store.proxy"),
    ];
    for (url, endpoint, public_endpoint, setting, remedy) in cases {
        assert_refused(&with_endpoints(url, endpoint, public_endpoint), setting, remedy);
    }
}

#[tokio::test]
async fn urls_name_the_host_bucket_prefix_and_region() {
    let in_ireland = |url| settings(url, &[KEYS[0], KEYS[1], ("AWS_REGION", "eu-west-1")]);
    let mut r2 = in_ireland("r2://bucket");
    r2.endpoint = "https://account.r2.cloudflarestorage.com".parse().ok();
    let in_region = |region| settings("s3://bucket", &[KEYS[0], KEYS[1], ("AWS_REGION", region)]);
    let mut virtual_hosted = with_endpoints("s3://bucket", "http://a.test:9000", "https://b.test");
    virtual_hosted.virtual_hosted = true;
    let cases = [
        (in_region("cn-north-1"), "https://bucket.s3.cn-north-1.amazonaws.com.cn/k", "cn-north-1"),
        (
            in_region("eusc-de-east-1"),
            "https://bucket.s3.eusc-de-east-1.amazonaws.eu/k",
            "eusc-de-east-1",
        ),
        (virtual_hosted, "https://bucket.b.test/k", "us-east-1"),
        (
            in_ireland("s3://bucket/A/b/"),
            "https://bucket.s3.eu-west-1.amazonaws.com/A/b/k",
            "eu-west-1",
        ),
        (
            in_ireland("s3://my.bucket"),
            "https://s3.eu-west-1.amazonaws.com/my.bucket/k",
            "eu-west-1",
        ),
        (r2, "https://account.r2.cloudflarestorage.com/bucket/k", "auto"),
        (
            with_endpoints(" s3://bucket/\n", "http://[::1]:9000/", ""),
            "http://[::1]:9000/bucket/k",
            "us-east-1",
        ),
    ];
    for (settings, expected, region) in cases {
        let backend = open(&settings).unwrap();
        assert!(!format!("{settings:?} {backend:?}").contains("hunter2"));
        let repository = Repository::new(backend, Arc::new(SystemClock), Arc::new(SystemEntropy));
        let location = repository.sign(&key("k"), Duration::from_secs(60)).await.unwrap().unwrap();
        let (url, query) = location.url.expose_secret().split_once('?').unwrap();
        assert_eq!(url, expected);
        assert!(query.contains(&format!("%2F{region}%2Fs3%2F")), "{query}");
    }
}

#[test]
fn a_setting_that_the_store_cannot_honour_is_refused() {
    let refused = |url, change: fn(&mut StoreSettings), setting, remedy| {
        let mut settings = with_endpoints(url, "http://127.0.0.1:9000", "");
        change(&mut settings);
        assert_refused(&settings, setting, remedy);
    };
    refused("s3://b--use1-az4--x-s3", |_| (), "store.url", "out of order");
    refused("s3://b", |it| it.encryption = Some("kms".into()), "store.encryption", "aws:kms");
    refused(
        "s3://b",
        |it| it.kms_key_id = Some("k".into()),
        "store.kms_key_id",
        "store.encryption",
    );
    refused("s3://b", |it| it.checksum = Some("md5".into()), "store.checksum", "sha256");
    refused("s3://b", |it| it.virtual_hosted = true, "store.virtual_hosted", "IP address");
    refused("gs://b", |it| it.encryption = Some("AES256".into()), "store.encryption", "s3://");
    refused("r2://b", |it| it.signing_account = Some("a".into()), "store.signing_account", "gs://");
    let user = |it: &mut StoreSettings| {
        it.credentials.service_account_key = Some(EMULATOR_KEY.into());
        it.signing_account = Some("someone@example.com".into());
    };
    refused("gs://b", user, "store.signing_account", "gserviceaccount.com");
}

#[test]
fn a_ca_file_must_hold_a_certificate() {
    for (path, remedy) in [("absent.pem", "PEM file"), ("Cargo.toml", "no certificate")] {
        let mut settings = settings("s3://bucket", &KEYS);
        settings.ca_file = Some(path.into());
        assert_refused(&settings, "store.ca_file", remedy);
    }
}

#[test]
fn amazons_endpoint_variable_is_in_force_only_for_s3_and_r2() {
    let endpoint = "http://minio:9000";
    let in_force = |url| settings(url, &[("AWS_ENDPOINT_URL", endpoint)]).endpoint_in_force();
    assert_eq!(["s3://b", "r2://b"].map(in_force), [endpoint.parse().ok(), endpoint.parse().ok()]);
    assert_eq!(["gs://b", "memory://"].map(in_force), [None, None]);
}
