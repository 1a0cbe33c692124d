//! What users of earlier releases rely on: their programs compile, their settings load, and their
//! stores open whole.
//!
//! The files in `tests/releases/*/` and `tests/stores/` are never changed. `CONTRIBUTING.md` says
//! how a release adds its own.

#[rustfmt::skip]
#[path = "../../releases/0.1.0/api.rs"]
mod api_0_1_0;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use flate2::read::GzDecoder;
use pubgate::Config;
use pubgate_catalog::Header;
use pubgate_openapi::{Descriptor, GcReport, History, Identity};
use pubgate_storage::{Clock, StoreSettings};
use pubgate_tests::fixtures::{attached, sha256, shared, tiny};
use pubgate_tests::gateway::{DAY, HOUR};
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{CallKind, Effect};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

const WRITTEN_AT: &str = "2030-01-07T12:00:00Z";
const HISTORY: &str = "scope=public&wire=vgi.v3/3.2";

struct StoppedClock(DateTime<Utc>);

impl Clock for StoppedClock {
    fn now(&self) -> DateTime<Utc> {
        self.0
    }
}

fn written_at() -> DateTime<Utc> {
    WRITTEN_AT.parse().unwrap()
}

async fn open_at(store: &Path, time: DateTime<Utc>) -> Inline {
    let settings = StoreSettings::new(Url::from_directory_path(store).unwrap());
    let (backend, clock) =
        (pubgate_storage::open(&settings).unwrap(), Arc::new(StoppedClock(time)));
    let node = Inline::start(backend, clock.clone(), &inline::config(""), rand::random()).await;
    node.store.set_store_clock(clock);
    node
}

/// The live publications, and the etag of each one's catalog.
fn live() -> [(Identity, &'static str); 4] {
    let mut capitals = shared("r1");
    capitals.namespace = "Shop".into();
    [
        (shared("r1"), "first"),
        (capitals, "capitals"),
        (shared("r1").with_profiles(["vgi.b.v1", "vgi.a.v1"]), "profiles"),
        (attached("live"), "first"),
    ]
}

async fn write(store: &Path) {
    open_at(store, written_at() - DAY * 2).await.publish(&attached("reaping"), tiny("old")).await;
    let node = open_at(store, written_at()).await;
    node.store.once(
        |call| call.kind == CallKind::Delete && call.key.starts_with("records/"),
        Effect::denied(),
    );
    node.admin("gc", json!({})).await.expect(503);

    for (identity, etag) in live() {
        node.publish(&identity, tiny(etag)).await;
    }
    let retired = node.publish(&shared("retired"), tiny("second")).await;
    for (expected_sequence, (revision, etag)) in
        [("r1", "first"), ("retired", "second")].iter().enumerate()
    {
        let (identity, sha256) = (shared(revision), sha256(&tiny(etag)));
        let body =
            json!({"identity": identity, "sha256": sha256, "expected_sequence": expected_sequence});
        node.post("/v1/catalogs/shop/apply", body).await.expect(200);
    }
    node.invalidate(&retired).await.expect(200);

    node.lease(Method::POST, &shared("held"), ("wait", "0")).await.expect(201);
    let granted = node.lease(Method::POST, &shared("released"), ("wait", "0")).await.json();
    let lease = ("lease", granted["lease"].as_str().unwrap());
    node.lease(Method::DELETE, &shared("released"), lease).await.expect(204);
}

async fn assert_holds(node: &Inline, descriptor: Descriptor, etag: &str) {
    let stored = node.fetch(&descriptor.url).await.expect(200).body;
    let envelope = zstd::decode_all(&stored[..]).unwrap();
    assert_eq!(sha256(&envelope), descriptor.sha256);
    assert_eq!(Header::read(&envelope).unwrap().etag.as_deref(), Some(etag));
    assert_eq!(descriptor.etag.as_deref(), Some(etag));
}

async fn assert_history(node: &Inline) {
    let get =
        async |route| node.fetch(&format!("/v1/catalogs/shop/{route}?{HISTORY}")).await.expect(200);
    let History { current, entries, .. } = get("history").await.parse();
    let entries: Vec<_> = entries.iter().map(|e| (e.sequence, &*e.identity.revision)).collect();
    assert_eq!((current, entries), (Some(2), vec![(2, "retired"), (1, "r1")]));
    assert_holds(node, get("current").await.descriptor(), "second").await;
    assert_holds(node, get("history/1").await.descriptor(), "first").await;
}

/// Reads all that [`write`] wrote, writes on top of it, and collects it once it has expired.
async fn read(store: &Path) {
    let node = open_at(store, written_at() + Duration::from_secs(1)).await;
    for (identity, etag) in live() {
        let descriptor = node.get(&identity).await.expect(200).descriptor();
        let retention = if identity.scope.is_some() { DAY * 30 } else { DAY };
        assert_eq!(descriptor.retain_until, written_at() + retention);
        assert_holds(&node, descriptor, etag).await;
    }
    assert_history(&node).await;
    node.get(&shared("retired")).await.refused(404, "not_published");
    let listed = node.fetch("/internal/v1/publications?all=true").await.json();
    let states = listed["publications"].as_array().unwrap().iter().map(|row| &row["state"]);
    assert_eq!(states.filter(|state| *state != "live").collect::<Vec<_>>(), ["invalidated"]);
    node.put(&attached("reaping"), tiny("new")).await.refused(429, "busy");
    node.lease(Method::POST, &shared("held"), ("wait", "0")).await.expect(202);
    node.lease(Method::POST, &shared("released"), ("wait", "0")).await.expect(201);
    let report = node.admin("verify", json!({})).await.json();
    assert_eq!((&report["checked"], &report["damaged"]), (&json!(4), &json!([])));

    let node = open_at(store, written_at() + HOUR).await;
    node.lease(Method::POST, &shared("held"), ("wait", "0")).await.expect(201);
    node.publish(&attached("reaping"), tiny("new")).await;
    node.publish(&shared("retired"), tiny("new")).await;

    let node = open_at(store, written_at() + DAY * 40).await;
    let GcReport { tombstoned, records, leases, unreadable, .. } =
        node.admin("gc", json!({})).await.expect(200).parse();
    assert_eq!([tombstoned, records, leases, unreadable], [4, 2, 2, 0]);
    assert_eq!(fs::read_dir(store.join("objects")).unwrap().count(), 1, "only history is left");
    assert_history(&node).await;
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() {
            copy(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

#[tokio::test]
async fn a_store_of_format_1_is_read_written_and_collected() {
    let store = TempDir::new().unwrap();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("stores/format-1"), store.path());
    read(store.path()).await;
}

#[tokio::test]
async fn so_is_a_store_that_this_release_writes() {
    let store = TempDir::new().unwrap();
    write(store.path()).await;
    read(store.path()).await;
}

/// The `answers.json` that `tests/releases/write_store.py` packs beside a store.
#[derive(Deserialize)]
struct Answers {
    written_at: DateTime<Utc>,
    answers: Vec<ReleasedAnswer>,
}

/// What the release answered to a GET, without the URL and its expiry.
#[derive(Deserialize)]
struct ReleasedAnswer {
    path: String,
    status: u16,
    body: Value,
}

/// `today` without the fields that `released` does not have, since a reply may gain fields.
fn trimmed_to(released: &Value, today: &Value) -> Value {
    match (released, today) {
        (Value::Object(fields), _) => {
            fields.iter().map(|(name, old)| (name, trimmed_to(old, &today[name]))).collect()
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).map(|(old, new)| trimmed_to(old, new)).collect()
        }
        _ => today.clone(),
    }
}

/// Checks the reply and, if it is a descriptor, the object behind its URL.
async fn assert_answers_alike(node: &Inline, released: &ReleasedAnswer) {
    let ReleasedAnswer { path, status, body } = released;
    let today = node.fetch(path).await.expect(*status).json();
    assert_eq!(trimmed_to(body, &today), *body, "{path}");
    if body.get("sha256").is_some() {
        let stored = node.fetch(today["url"].as_str().unwrap()).await.expect(200).body;
        assert_eq!(sha256(&zstd::decode_all(&stored[..]).unwrap()), body["sha256"], "{path}");
    }
}

#[tokio::test]
async fn the_store_that_the_0_1_0_binary_wrote_answers_as_it_did_and_can_be_carried_on() {
    let folder = TempDir::new().unwrap();
    let archive = GzDecoder::new(&include_bytes!("../../stores/0.1.0.tar.gz")[..]);
    tar::Archive::new(archive).unpack(&folder).unwrap();
    let answers = fs::read(folder.path().join("answers.json")).unwrap();
    let Answers { written_at, answers } = serde_json::from_slice(&answers).unwrap();
    let store = folder.path().join("store");

    let node = open_at(&store, written_at).await;
    assert_eq!(answers.len(), 22);
    for answer in &answers {
        assert_answers_alike(&node, answer).await;
    }
    let report = node.admin("verify", json!({})).await.json();
    assert_eq!((&report["checked"], &report["damaged"]), (&json!(8), &json!([])));
    node.lease(Method::POST, &shared("held"), ("wait", "0")).await.expect(202);
    node.lease(Method::POST, &shared("released"), ("wait", "0")).await.expect(201);
    for retired in ["expired", "invalidated", "r2"] {
        node.publish(&shared(retired), tiny("new")).await;
    }

    let node = open_at(&store, written_at + DAY * 40).await;
    let GcReport { tombstoned, records, leases, unreadable, .. } =
        node.admin("gc", json!({})).await.expect(200).parse();
    assert_eq!([tombstoned, records, leases, unreadable], [10, 1, 2, 0]);
    for answer in answers.iter().filter(|answer| !answer.path.contains("/publication")) {
        assert_answers_alike(&node, answer).await;
    }
    let first = node.fetch(&format!("/v1/catalogs/shop/history/1?{HISTORY}")).await.descriptor();
    let rollback = json!({
        "identity": shared("r1"), "sha256": first.sha256, "expected_sequence": 3,
        "allow": ["alter_view:main.revision"],
    });
    assert_eq!(
        node.post("/v1/catalogs/shop/apply", rollback).await.expect(200).json()["sequence"],
        4
    );
}

#[test]
fn every_setting_of_0_1_0_is_still_accepted() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("releases/0.1.0");
    for file in ["settings.toml", "secrets-in-files.toml"] {
        let mut text = fs::read_to_string(folder.join(file)).unwrap();
        // `from_toml` starts relative paths from the working directory.
        for name in ["secret.txt", "ca.pem"] {
            text = text.replace(&format!("\"{name}\""), &json!(folder.join(name)).to_string());
        }
        Config::from_toml(&text).unwrap_or_else(|faults| panic!("{file}: {faults}"));
    }
}
