//! Every release opens the stores in `tests/stores/`, which earlier ones wrote.
//!
//! Those are never written again. For a new format, run this module with `PUBGATE_TEST_KEEP_STORE`
//! naming a new folder, and add a test that opens it.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use pubgate_catalog::Header;
use pubgate_openapi::{Descriptor, GcReport, History, Identity};
use pubgate_storage::{Clock, StoreSettings};
use pubgate_tests::fixtures::{attached, sha256, shared, tiny};
use pubgate_tests::gateway::{DAY, HOUR};
use pubgate_tests::inline::{self, Inline};
use pubgate_tests::stores::{CallKind, Effect};
use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;
use url::Url;

const WRITTEN_AT: &str = "2030-01-07T12:00:00Z";
const LINE: &str = "scope=public&wire=vgi.v3/3.2";

struct Stopped(DateTime<Utc>);

impl Clock for Stopped {
    fn now(&self) -> DateTime<Utc> {
        self.0
    }
}

fn written_at() -> DateTime<Utc> {
    WRITTEN_AT.parse().unwrap()
}

async fn open_at(store: &Path, time: DateTime<Utc>) -> Inline {
    let settings = StoreSettings::new(Url::from_directory_path(store).unwrap());
    let (backend, clock) = (pubgate_storage::open(&settings).unwrap(), Arc::new(Stopped(time)));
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
    node.store.once(|call| call.kind == CallKind::Delete, Effect::denied());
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
    let turn = node.lease(Method::POST, &shared("released"), ("wait", "0")).await.json();
    let lease = ("lease", turn["lease"].as_str().unwrap());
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
        async |route| node.fetch(&format!("/v1/catalogs/shop/{route}?{LINE}")).await.expect(200);
    let History { current, entries, .. } = get("history").await.parse();
    let entries: Vec<_> = entries.iter().map(|e| (e.sequence, &*e.identity.revision)).collect();
    assert_eq!((current, entries), (Some(2), vec![(2, "retired"), (1, "r1")]));
    assert_holds(node, get("current").await.descriptor(), "second").await;
    assert_holds(node, get("history/1").await.descriptor(), "first").await;
}

/// Reads all that [`write`] wrote, writes on top of it, and lets it run out.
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
    if let Some(kept) = std::env::var_os("PUBGATE_TEST_KEEP_STORE") {
        fs::create_dir(&kept).expect("PUBGATE_TEST_KEEP_STORE must name a new folder");
        copy(store.path(), kept.as_ref());
    }
    read(store.path()).await;
}
