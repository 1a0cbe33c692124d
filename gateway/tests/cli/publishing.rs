//! `publish`, `fetch` and `import` against a gateway.

use serde_json::json;

use crate::harness::{Mock, Ran, SHOP, Sandbox, refused_envelope, sha256};

#[test]
fn what_is_published_is_fetched_byte_for_byte_with_no_set_up() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    let envelope = sandbox.envelope();
    let first = sandbox.json("publish shop.toml --namespace shop --scope public");
    assert_eq!((&first["created"], &first["revision"]), (&json!(true), &json!(sha256(&envelope))));
    assert_eq!(first.get("url"), None);
    let again = sandbox
        .run("publish shop.arrow -n shop --scope public")
        .exits(0)
        .prints("Already published");
    assert_eq!(again.prints(first["manifest_id"].as_str().unwrap()).stderr, "");

    sandbox.run("fetch shop").exits(0).prints(&sha256(&envelope)).prints("table customers");
    sandbox.run("fetch --namespace shop -o copy.arrow").exits(0).prints("Saved copy.arrow");
    assert_eq!(sandbox.read("copy.arrow"), envelope);
    assert_eq!(sandbox.command("fetch shop -o -").output().unwrap().stdout, envelope);
    assert_eq!(sandbox.json("fetch shop")["catalog"]["counts"]["tables"], 2);
}

#[test]
fn fetch_takes_the_newest_match_and_never_guesses_a_scope() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("--store memory://");
    sandbox.run("fetch shop").exits(1).says("nothing that matches is published");
    for flags in [
        "--scope a --revision old",
        "--scope a --revision new --wire vgi.v2/2.2",
        "--scope b --revision newer",
    ] {
        sandbox.run(&format!("publish shop.toml -n shop {flags}")).exits(0);
    }
    assert_eq!(sandbox.json("fetch shop --scope a")["revision"], "new");
    assert_eq!(
        sandbox.json("fetch shop --scope a --revision new --version 1")["wire"],
        "vgi.v2/2.2"
    );
    sandbox.run("fetch shop").exits(2).says("choose with --scope");
    sandbox
        .run("fetch shop --scope a --revision none --version 1")
        .exits(1)
        .says("is not published");

    let attachment = format!("--attachment {}", "AB".repeat(32));
    sandbox.run(&format!("publish shop.toml -n private {attachment}")).exits(0);
    sandbox.run("fetch private").exits(1);
    sandbox.run(&format!("fetch private {attachment}")).exits(0);
}

#[test]
fn a_publication_that_readers_would_not_get_is_a_failure() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("--store memory://");
    sandbox.write("bad.zst", refused_envelope());
    let refused =
        sandbox.run("publish bad.zst -n shop --scope s --json").exits(1).says("--> bad.zst").json();
    assert_eq!(refused["code"], "invalid_catalog");
    assert_eq!(refused["findings"], sandbox.run("check bad.zst --json").json()["findings"]);
    sandbox
        .run("publish shop.toml -n shop --scope s --version 2")
        .exits(1)
        .says("has version 1, not 2");
    sandbox.run("list").prints("No publications");

    sandbox.run("publish shop.toml -n shop --scope s --revision r").exits(0);
    sandbox.write("shop.toml", SHOP.replace("People", "Those"));
    let second = sandbox.run("publish shop.toml -n shop --scope s --revision r --json").exits(1);
    assert_eq!(second.says("Give a new --revision").json()["diverged"], true);
}

#[test]
fn a_given_token_is_used_as_it_is_and_a_missing_one_is_explained() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("--store memory://");
    sandbox.run("publish shop.toml -n shop --scope s --revision r").exits(0);
    sandbox.run("list --data-dir elsewhere").exits(1).says("there is no token");
    sandbox.write("elsewhere/secret", "x".repeat(32));
    sandbox
        .run("list --data-dir elsewhere")
        .exits(1)
        .says("signed its own token with elsewhere/secret");

    let reader = sandbox.run("token --subject reader -n shop --actions read").stdout;
    sandbox.write("admin-token", sandbox.token());
    sandbox.set("PUBGATE_TOKEN", &reader);
    sandbox.run("fetch shop --scope s --revision r --version 1").exits(0);
    sandbox.run("fetch shop").exits(1).says("give --revision, --version and --scope");
    assert_eq!(
        sandbox.run("publish shop.toml -n shop --scope s --json").exits(1).json()["code"],
        "forbidden"
    );
    sandbox.run("list --token-file admin-token").exits(0);
}

#[test]
fn import_copies_the_object_of_an_sdks_manifest() {
    let mut sandbox = Sandbox::new();
    let envelope = sandbox.envelope();
    let bucket = Mock::start({
        let envelope = envelope.clone();
        move |_| envelope.clone()
    });
    sandbox.set("PUBGATE_IMPORT__ALLOWED_PREFIXES", &format!("{}/allowed/", bucket.url));
    let _server = sandbox.serve("--store memory://");
    let manifest = |path: &str| {
        json!({
            "url": format!("{}/{path}?signature=hunter2", bucket.url), "sha256": sha256(&envelope),
            "raw_size": envelope.len(), "stored_size": envelope.len(), "catalog_version": 1,
            "etag": sandbox.json("check shop.arrow")["etag"], "protocol_name": "vgi.v3",
            "wire_revision": "3.2", "cache_key": "ignored", "expires_at": 1.5,
        })
    };
    sandbox.write("outside.json", manifest("other/object").to_string());
    let refused =
        sandbox.run("import outside.json -n shop --scope s").exits(1).says("allowed_prefixes");
    assert!(!refused.stderr.contains("hunter2") && bucket.requests.try_recv().is_err());
    sandbox.run("import shop.toml -n shop --scope s").exits(1).says("is not an SDK's manifest");

    sandbox.write("manifest.json", format!("\u{feff}{:#}\r\n", manifest("allowed/object")));
    sandbox.run("import manifest.json -n shop --scope s").exits(0).prints("Published shop");
    let stdin = std::fs::File::open(sandbox.path("manifest.json")).unwrap();
    Ran::of(sandbox.command("import - -n shop --scope s").stdin(stdin))
        .exits(0)
        .prints("Already published");
    assert_eq!(sandbox.command("fetch shop -o -").output().unwrap().stdout, envelope);
}
