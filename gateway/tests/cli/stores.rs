//! `copy`, `purge` and `revoke`, and `list` for a reader.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::deploy::sandbox;
use crate::harness::Sandbox;
use crate::revisions::{DROP_STATUS, PUBLIC};

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn a_copy_is_verified_resumed_brought_up_to_date_and_served() {
    let mut sandbox = sandbox();
    let server = sandbox.serve("--store ./live");
    sandbox.run(&format!("deploy shop.toml --create {PUBLIC}")).exits(0);
    let counts = |sandbox: &Sandbox| {
        let report = sandbox.json("copy ./live ./backup");
        ["objects", "records", "unchanged"].map(|field| report[field].as_u64().unwrap())
    };
    assert_eq!(counts(&sandbox), [2, 2, 0]);
    assert_eq!(counts(&sandbox), [0, 0, 4]);
    std::fs::write(&files(&sandbox.path("backup/objects"))[0], "cut short").unwrap();
    sandbox.run(&format!("deploy next.toml --allow {DROP_STATUS} {PUBLIC}")).exits(0);
    sandbox.run("revoke --subject gone").exits(0).prints("gone");
    assert_eq!(counts(&sandbox), [3, 3, 2]);
    let history = sandbox.json("history shop --scope public");
    server.stop();

    let _server = sandbox.serve("--store ./backup");
    assert_eq!(sandbox.json("history shop --scope public"), history);
    sandbox.run("verify").exits(0).prints("2 publications, 1 history: no damage");
    sandbox.run("revoke").exits(0).prints("gone");
    sandbox
        .run(&format!(
            "deploy @1 --allow add_constraint:main.customers:customers_email_key {PUBLIC}"
        ))
        .exits(0);
    sandbox.run("copy ./live ./backup").exits(1).prints("--overwrite");
    assert_eq!(sandbox.json("fetch shop --scope public")["hosted_as"], 3);
    sandbox.write("live.toml", "store.url = './live'");
    sandbox.run("copy live.toml ./backup --overwrite").exits(0);
    assert_eq!(sandbox.json("history shop --scope public"), history);
}

#[test]
fn a_copy_names_a_mistyped_or_damaged_source() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("--store ./live");
    sandbox.run(&format!("publish shop.toml {PUBLIC}")).exits(0);
    sandbox.run("copy ./lvie ./backup").exits(1).says("holds no pubgate store");
    assert!(!sandbox.path("lvie").exists() && !sandbox.path("backup").exists());
    sandbox.run("copy ./live ./live/").exits(2);
    std::fs::write(&files(&sandbox.path("live/objects"))[0], "rotten").unwrap();
    sandbox.run("copy ./live ./backup").exits(1).prints("missing or damaged in the source");
    assert!(!sandbox.path("backup/objects").exists());
}

#[test]
fn a_purge_needs_confirmation_and_a_revoked_reader_lists_no_more() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    sandbox.run(&format!("deploy shop.toml --create {PUBLIC}")).exits(0);
    sandbox.run("publish shop.toml -n other --scope public").exits(0);
    let reader = sandbox.json("token --subject ann -n shop --actions read");
    sandbox.write("reader", reader["token"].as_str().unwrap());
    let listed = sandbox.run("list --token-file reader").exits(0).prints("pubgate-cli");
    assert!(!listed.stdout.contains("other"));
    sandbox.run(&format!("revoke --id {}", reader["id"].as_str().unwrap())).exits(0);
    sandbox.run("list --token-file reader").exits(1).says("revoked");

    sandbox
        .run("purge shop --dry-run")
        .exits(0)
        .prints("Would remove shop: 1 history, 1 record, 2 objects");
    sandbox.run("purge shop").exits(2).says("--yes");
    assert_eq!(sandbox.json("purge shop --yes")["objects"], json!(2));
    sandbox.run("purge shop").exits(0).prints("holds nothing");
    assert_eq!(sandbox.json("list --all")["publications"].as_array().unwrap().len(), 1);
}

#[test]
fn a_restore_keeps_later_revocations_and_replaces_damaged_ones() {
    let mut sandbox = sandbox();
    let server = sandbox.serve("--store ./live");
    sandbox.run(&format!("publish shop.toml {PUBLIC}")).exits(0);
    sandbox.run("revoke --subject early").exits(0);
    sandbox.run("copy ./live ./backup").exits(0);
    sandbox.run("revoke --subject late").exits(0);
    sandbox.run("copy ./backup ./live --overwrite").exits(0);
    sandbox.run("revoke").exits(0).prints("early").prints("late");
    server.stop();

    sandbox.write("live/auth/revocations.json", "{\"revo");
    sandbox.run("serve --check --store ./live").exits(1).says("restore it from a backup");
    sandbox.run("copy ./backup ./live --overwrite").exits(0);
    let _server = sandbox.serve("--store ./live");
    sandbox.run("revoke").exits(0).prints("early");
}

#[test]
fn a_revocation_that_would_match_nothing_is_refused() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    let token = sandbox.json("token --subject ann -n shop --actions read");
    sandbox
        .run(&format!("revoke --id {}", token["token"].as_str().unwrap()))
        .exits(1)
        .says("`jti`");
    sandbox.run("revoke --subject an*").exits(1).says("exactly");
    sandbox.run("revoke --subject ann --undo").exits(1).says("no such revocation");
    sandbox.run("revoke --subject ann").exits(0).prints("ann");
    sandbox.run("revoke --subject ann --undo").exits(0).prints("Nothing is revoked");
}

#[test]
fn a_reader_who_cannot_reach_the_internal_listener_still_lists() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    sandbox.run(&format!("publish shop.toml {PUBLIC}")).exits(0);
    let reader = sandbox.json("token --subject ann -n shop --actions read");
    sandbox.write("reader", reader["token"].as_str().unwrap());
    let listed = sandbox.run("list --token-file reader --internal-url http://127.0.0.1:1");
    listed.exits(0).prints("pubgate-cli").says("only what the token may read");
}
