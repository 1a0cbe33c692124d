//! `deploy`, and what `check` says about hosting.

use serde_json::{Value, json};

use crate::harness::{SHOP, Sandbox, refused_envelope};
use crate::revisions::{self, DROP_STATUS, PUBLIC};

/// A table whose scan only DuckDB runs.
pub(crate) const JSON_SCAN: &str = r#"
[[table]]
name = "events"
columns = [{ name = "id", type = "BIGINT" }]
scan = { function = "read_json", arguments = ["/lake/events.json"] }
"#;

/// The shop and its `next.toml`, with a view that does not use the column that `next.toml` drops.
pub(crate) fn sandbox() -> Sandbox {
    let sandbox = revisions::sandbox();
    for name in ["shop.toml", "next.toml"] {
        let text = String::from_utf8(sandbox.read(name)).unwrap();
        sandbox.write(name, text.replace("WHERE status = 'new'", "WHERE quantity > 0"));
    }
    sandbox
}

/// The revisions that have ever been published.
pub(crate) fn published(sandbox: &Sandbox) -> Vec<Value> {
    let listed = sandbox.json("list --all")["publications"].take();
    listed.as_array().unwrap().iter().map(|one| one["identity"]["revision"].clone()).collect()
}

#[test]
fn a_catalog_is_deployed_once_changed_and_rolled_back_without_admin() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    let token = sandbox.run("token --subject ci -n shop --scope public --actions publish,apply");
    sandbox.set("PUBGATE_TOKEN", token.stdout.trim());
    let run = |arguments: &str| sandbox.run(&format!("deploy {arguments} {PUBLIC}"));

    let first = run("shop.toml --revision r1 --create").exits(0).prints("Deployed as @1");
    let first = first.prints("2 of 2 tables have no scan, so they are listed but cannot be read");
    assert_eq!(first.stderr, "");
    let again = run("shop.toml --revision r1 --create --json").exits(0);
    assert_eq!((&again.json()["applied"], &again.json()["sequence"]), (&false.into(), &1.into()));
    assert!(!(first.stdout + &again.stdout).contains(token.stdout.trim()));

    run("next.toml --revision r1").exits(3);
    run(&format!("next.toml --revision r1 --allow {DROP_STATUS}")).exits(1).says("new --revision");
    let next = run(&format!("next.toml --allow {DROP_STATUS} --json")).exits(0).json();
    assert_eq!((&next["sequence"], &next["applied_by"]), (&2.into(), &"ci".into()));
    assert_eq!(next["steps"][1]["id"], DROP_STATUS);

    let unique = "add_constraint:main.customers:customers_email_key";
    run("@1").exits(3).prints(unique);
    run(&format!("r1 --allow {unique}")).exits(0).prints("Deployed as @3: shop revision \"r1\"");
    run("@1").exits(0).prints("Already hosted as @3");
    run(&format!("@2 --allow {DROP_STATUS}")).exits(0).prints("Deployed as @4");
    run("@9").exits(1).says("no entry @9");
    run("absent.toml").exits(1).says("absent.toml");
    run("otu").exits(1).says("there is no file or folder \"otu\"");
}

#[test]
fn a_deployment_that_is_refused_publishes_nothing() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    sandbox.write("bad.arrow.zst", refused_envelope());
    sandbox.write("scans.toml", format!("{SHOP}{JSON_SCAN}"));
    let run = |arguments: &str| sandbox.run(&format!("deploy {arguments} {PUBLIC}"));
    run("shop.toml").exits(1).says("--create");
    run("shop.toml --revision r1 --create").exits(0);

    sandbox.run("deploy shop.toml -n shop --scope pubic").exits(1).says("\"pubic\" of shop has no");
    sandbox.run("deploy shop.toml -n shop").exits(2).says("--scope");
    run("bad.arrow.zst").exits(1).says("not a valid catalog");
    run("shop.toml --version 7").exits(1).says("version 1, not 7");
    run("scans.toml").exits(1).says("warning[scan_function]").says("--allow scan_function");
    run("next.toml").exits(3).prints(&format!("--allow {DROP_STATUS}"));
    let blocked = run("next.toml --wire vgi.v3/3.4 --json").exits(3).json();
    assert_eq!(blocked["code"], "plan_blocked");
    assert_eq!(blocked["blockers"][0]["id"], DROP_STATUS);
    let allowed = format!("next.toml --allow {DROP_STATUS}");
    run(&format!("{allowed} --expected-sequence 0")).exits(1).prints("sequence 1, not 0");
    let hosted = sandbox.json("check shop.toml")["sha256"].take();
    run(&format!("{allowed} --revision r1 --sha256 {}", hosted.as_str().unwrap()))
        .exits(1)
        .prints("contents have digest");
    assert_eq!(published(&sandbox), ["r1"]);

    let reviewed = sandbox.run(&format!("plan next.toml {PUBLIC}")).exits(3).stdout;
    let reviewed = format!("{allowed} {}", reviewed.lines().last().unwrap());
    run(&reviewed).exits(0).prints("Deployed as @2");
    run(&reviewed).exits(0).prints("Already hosted as @2");
}

#[test]
fn a_scan_that_one_client_refuses_can_be_allowed_and_does_not_hold_up_a_rollback() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    sandbox.write("scans.toml", JSON_SCAN);
    sandbox.run("check scans.toml").exits(0).prints("warning[scan_function]").prints("--allow");
    sandbox.run("check scans.toml --deny-warnings").exits(1);
    let run = |arguments: &str| sandbox.run(&format!("deploy {arguments} {PUBLIC}"));
    assert_eq!(run("scans.toml --create --json").json()["stopped_by"], json!(["scan_function"]));

    sandbox.run(&format!("publish scans.toml --revision r1 {PUBLIC}")).exits(0);
    run("r1 --create").exits(1).says("--allow scan_function");
    let allowed = run("r1 --create --allow scan_function").exits(0);
    assert!(!allowed.says("warning[scan_function]").stderr.contains("names no step"));
    sandbox.write("both.toml", format!("{SHOP}{JSON_SCAN}").replace("read_json", "read_csv"));
    let blockers = run("both.toml --json").exits(3).json()["blockers"].take();
    let changed_scan = blockers[0]["id"].as_str().unwrap();
    run(&format!("both.toml --allow {changed_scan}")).exits(0);
    run("@1").exits(3).says("warning[scan_function]").prints("drop_table:main.orders");
}

#[test]
fn check_and_deploy_say_what_the_readers_of_each_wire_will_not_get() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    let view = |n| format!("[[view]]\nname = 'pay{n}'\nsql = 'SELECT 1'\nsecurity = 'barrier'\n");
    sandbox.write("views.toml", (0..8).map(view).collect::<String>());
    for command in ["check views.toml".into(), format!("deploy views.toml --create {PUBLIC}")] {
        let text = sandbox.run(&command).exits(0).prints("For readers of vgi.v2/2.2");
        let text = text.prints("view main.pay4 is left out").prints("and 3 more like it");
        assert!(!text.prints("For DuckDB's extension").stdout.contains("pay5 is left out"));
        let result = sandbox.json(&command);
        let losses = result["losses"].as_array().unwrap();
        assert_eq!((losses.len(), result["duckdb_losses"].as_array().unwrap().len()), (8, 8));
        let last = ["wire", "kind", "object", "part"].map(|field| losses[7][field].clone());
        assert_eq!(last, ["vgi.v2/2.2", "view", "pay7", "whole"]);
    }
    sandbox.write("plain.toml", "[[view]]\nname = 'v'\nsql = 'SELECT 1'");
    assert_eq!(sandbox.json("check plain.toml")["losses"], json!([]));
}

#[test]
fn deploy_warns_if_a_catalog_is_too_large_to_render_with_its_constraints() {
    let mut sandbox = Sandbox::new();
    let _server = sandbox.serve("");
    let column = |n| format!("{{ name = 'c{n}', type = 'INTEGER', unique = true }},");
    let columns: String = (0..100).map(column).collect();
    sandbox.write("wide.toml", format!("[[table]]\nname = 't'\ncolumns = [{columns}]"));
    let deploy = format!("deploy wide.toml --wire vgi.v2/2.2 --create {PUBLIC}");
    assert_eq!(sandbox.run(&deploy).exits(0).stderr, "");
    sandbox.set("PUBGATE_LIMITS__RAW_BYTES", "128KiB");
    sandbox.run(&deploy).exits(0).says("more than 128.0 KiB, so they get no constraints");
}

#[test]
fn the_attach_instructions_quote_every_name() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve("");
    let odd = JSON_SCAN.replace("read_json", "read_csv").replace("events\"", r#"a\"\\\u001b'""#);
    sandbox.write("odd.toml", odd);
    let attach =
        sandbox.json("deploy odd.toml -n my.shop --scope o'é/?% --create")["attach"].take();
    let location = format!("{}/vgi/o%27%C3%A9%2F%3F%25", server.url());
    assert_eq!(attach["location"], location);
    assert_eq!(
        attach["duckdb"],
        format!(
            "ATTACH 'my.shop' AS \"my.shop\" (TYPE vgi, LOCATION '{location}', bearer_token '<token>');"
        )
    );
    assert!(attach["polars"].as_str().unwrap().contains(r#".table("main", "a\"\\\u001b'")"#));
}

#[test]
fn fetch_with_only_a_scope_gives_the_hosted_catalog_and_list_marks_it() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    let revision = |sandbox: &Sandbox, flags: &str| {
        sandbox.json(&format!("fetch shop {flags}"))["revision"].take()
    };
    sandbox.run(&format!("publish shop.toml --revision r1 {PUBLIC}")).exits(0);
    assert_eq!(revision(&sandbox, "--scope public"), "r1");
    sandbox.run(&format!("deploy r1 --create {PUBLIC}")).exits(0);
    sandbox.run(&format!("publish next.toml --revision blocked {PUBLIC}")).exits(0);
    assert_eq!(revision(&sandbox, ""), "blocked");
    assert_eq!(revision(&sandbox, "--scope public --wire vgi.v3/3.2"), "blocked");

    let listed = sandbox.json("list")["publications"].take();
    assert_eq!([&listed[0]["hosted_as"], &listed[1]["hosted_as"]], [&Value::Null, &json!(1)]);
    let table = sandbox.run("list").exits(0).stdout;
    assert_eq!(
        Vec::from_iter(table.lines().filter_map(|line| line.rsplit(' ').next())),
        ["HOSTED", "-", "@1"]
    );

    let reader = sandbox.run("token --subject reader -n shop --scope public --actions read");
    sandbox.set("PUBGATE_TOKEN", reader.stdout.trim());
    assert_eq!(revision(&sandbox, "--scope public"), "r1");
    sandbox
        .run("fetch shop --scope public")
        .exits(0)
        .prints("hosted as @1")
        .prints("ATTACH 'shop'");
    sandbox.run("fetch shop --scope public -o hosted.arrow").exits(0);
    assert_eq!(sandbox.read("hosted.arrow"), sandbox.envelope());
}

#[test]
fn inspect_shows_each_scan_and_how_to_attach() {
    let sandbox = Sandbox::new();
    sandbox.write("scans.toml", JSON_SCAN);
    let shown =
        sandbox.run("inspect scans.toml").exits(0).prints("SCAN read_json('/lake/events.json')");
    shown.prints("pubgate deploy scans.toml -n NAME").prints("ATTACH 'NAME'");
}

#[test]
fn a_warm_file_is_deployed_once_and_a_blocked_one_leaves_the_current_entry() {
    let mut sandbox = sandbox();
    let mut start = |entry: &str| {
        sandbox.write(
            "p.toml",
            format!("[[warm]]\nnamespace = 'shop'\nscope = 'public'\ndeploy = true\n{entry}"),
        );
        let server = sandbox.serve("--config p.toml");
        let hosted = sandbox.json("fetch shop --scope public")["hosted_as"].take();
        (server.ready.clone(), hosted, published(&sandbox).len(), server.stop())
    };
    for _ in 0..2 {
        let (ready, hosted, publications, _) = start("file = 'shop.toml'");
        assert_eq!(
            (&ready["warmed"][0]["hosted"]["sequence"], hosted, publications),
            (&json!(1), json!(1), 1)
        );
    }
    let (ready, hosted, publications, log) = start("file = 'next.toml'");
    assert_eq!((&ready["warmed"], hosted, publications), (&json!([]), json!(1), 1));
    assert_eq!(ready["blocked"][0]["blockers"], json!([DROP_STATUS]));
    assert!(log.contains("was not deployed") && log.contains(DROP_STATUS), "{log}");
    let (_, hosted, publications, _) =
        start(&format!("file = 'next.toml'\nallow = ['{DROP_STATUS}']"));
    assert_eq!((hosted, publications), (json!(2), 2));
}
