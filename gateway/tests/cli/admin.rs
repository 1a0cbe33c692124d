//! `list`, `warm`, `invalidate`, `verify` and `gc` against a gateway.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::harness::{Mock, Sandbox, eventually};

fn publish(sandbox: &Sandbox, namespace: &str, revision: &str) -> Value {
    sandbox.json(&format!("publish shop.toml -n {namespace} --scope public --revision {revision}"))
}

fn states(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.json("list --all");
    let state =
        |one: &Value| format!("{} {}", one["identity"]["revision"], one["state"]).replace('"', "");
    let mut states: Vec<_> = listed["publications"].as_array().unwrap().iter().map(state).collect();
    states.sort();
    states
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn publications_within_one_second_are_listed_newest_first() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    for revision in 0..8 {
        publish(&sandbox, "shop", &revision.to_string());
    }
    let listed = sandbox.json("list shop");
    let revisions = listed["publications"].as_array().unwrap().iter();
    let revisions = revisions.map(|one| one["identity"]["revision"].as_str().unwrap());
    assert_eq!(String::from_iter(revisions), "76543210");
}

#[test]
fn invalidate_retires_exactly_what_is_named() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("--store memory://");
    let first = publish(&sandbox, "shop", "r1");
    let (key, id) = (first["key"].as_str().unwrap(), first["manifest_id"].as_str().unwrap());
    for (namespace, revision) in [("shop", "r2"), ("shop", "r3"), ("hr", "r4")] {
        publish(&sandbox, namespace, revision);
    }
    let table = sandbox
        .run("list shop --revision r1")
        .exits(0)
        .prints("NAMESPACE")
        .prints(&key[..12])
        .stdout;
    assert_eq!(table.lines().count(), 2);

    sandbox.run("invalidate shop --scope public").exits(2).says("3 publications match");
    sandbox.run("invalidate shop --revision r4").exits(1).says("no live publication");
    sandbox.run(&format!("invalidate shop --key {}", &key[..12])).exits(0).prints("Invalidated");
    assert_eq!(states(&sandbox), ["r1 invalidated", "r2 live", "r3 live", "r4 live"]);

    assert_eq!(sandbox.json("list")["publications"].as_array().unwrap().len(), 3);
    let retired = sandbox.json("invalidate shop --revision r1 --withdraw");
    assert_eq!(retired["results"][0]["manifest_id"], id);

    publish(&sandbox, "shop", "r1");
    let late = sandbox.json(&format!("invalidate shop --key {key} --manifest-id {id}"));
    assert_eq!(late["results"][0]["invalidated"], false);
    sandbox.run("invalidate shop --all").exits(0);
    assert_eq!(states(&sandbox), ["r1 invalidated", "r2 invalidated", "r3 invalidated", "r4 live"]);
}

#[test]
fn invalidate_sends_its_requests_without_waiting_for_earlier_answers() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("--store memory://");
    let keys = ["r1", "r2", "r3"].map(|revision| publish(&sandbox, "shop", revision)["key"].take());
    let (listed, waiting) = (sandbox.json("list shop").to_string(), AtomicUsize::new(0));
    let gateway = Mock::start(move |path| {
        if !path.ends_with("/invalidate") {
            return listed.clone().into();
        }
        waiting.fetch_add(1, Ordering::SeqCst);
        eventually(|| waiting.load(Ordering::SeqCst) == 3);
        br#"{"invalidated": true}"#.into()
    });
    sandbox.set("PUBGATE_INTERNAL_URL", &gateway.url);

    let retired = sandbox.json("invalidate shop --all");
    let results = retired["results"].as_array().unwrap();
    assert_eq!(results.len(), 3);
    assert!(keys.iter().all(|key| results.iter().any(|result| result["key"] == *key)));
}

#[test]
fn warm_recovers_after_a_restart_and_fails_on_what_is_missing() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve("");
    publish(&sandbox, "shop", "r1");
    server.stop();
    let _server = sandbox.serve("");
    assert_eq!(sandbox.json("warm shop")["results"][0]["outcome"], "recovered");
    assert_eq!(
        sandbox.json("warm shop --scope public --revision r1 --version 1")["results"][0]["outcome"],
        "warm"
    );
    sandbox.run("warm shop --scope public --revision r2 --version 1").exits(1).prints("missing");
    sandbox.run("warm empty").exits(0).prints("Nothing to warm");
    sandbox.run("warm --source nobody").exits(1).says("nobody");
}

#[test]
fn verify_fails_until_damage_is_repaired_and_gc_keeps_what_is_live() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    let stored_size = publish(&sandbox, "shop", "r1")["stored_size"].as_u64().unwrap();
    sandbox.run("gc").exits(0).prints("Nothing to remove");
    assert_eq!(sandbox.json("gc --dry-run")["dry_run"], json!(true));
    sandbox.run("verify").exits(0).prints("Checked 1 publication: no damage");

    let store = files(&sandbox.path("pubgate-data/store"));
    let object =
        store.iter().find(|path| fs::metadata(path).unwrap().len() == stored_size).unwrap();
    fs::write(object, vec![0; stored_size as usize]).unwrap();
    sandbox.run("verify shop").exits(1).prints("1 damaged; --repair");
    assert_eq!(states(&sandbox), ["r1 live"]);
    sandbox.run("verify --repair").exits(0).prints("retired");
    assert_eq!(states(&sandbox), ["r1 damaged"]);
}

#[test]
fn only_a_revision_that_is_a_digest_may_be_abbreviated() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    publish(&sandbox, "shop", &"0123456789abcdef".repeat(4));
    publish(&sandbox, "shop", "release-42");
    sandbox.run("fetch shop --revision 0123456789ab...").exits(0).prints("customers");
    for too_little in ["012345", "release-4"] {
        sandbox.run(&format!("list shop --revision {too_little}")).prints("No publications");
    }
}
