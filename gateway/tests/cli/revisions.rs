//! `plan`, `apply` and `history`.

use crate::harness::{SHOP, Sandbox, refused_envelope};

pub(crate) const PUBLIC: &str = "-n shop --scope public";
pub(crate) const DROP_STATUS: &str = "drop_column:main.orders:status";

/// Writes `next.toml`: the shop without a UNIQUE and a column.
pub(crate) fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let lines = SHOP.lines().filter(|line| !line.contains(r#"name = "status""#));
    sandbox.write("next.toml", Vec::from_iter(lines).join("\n").replace(", unique = true", ""));
    sandbox
}

#[test]
fn two_files_are_planned_offline_and_a_blocked_plan_exits_3() {
    let sandbox = sandbox();
    sandbox.envelope();
    sandbox.run("plan shop.arrow shop.toml").exits(0).prints("No changes.");
    let text = sandbox.run("plan shop.arrow next.toml").exits(3);
    let text =
        text.prints("May break view main.open_orders").prints(&format!("--allow {DROP_STATUS}"));

    let json = sandbox.run("plan shop.arrow next.toml --json").exits(3).json();
    assert_eq!(Vec::from_iter(json.as_object().unwrap().keys()).len(), 2);
    assert_eq!((&json["supported"], json["steps"].as_array().unwrap().len()), (&false.into(), 2));
    for step in json["steps"].as_array().unwrap() {
        for field in ["id", "class", "consequence"] {
            assert!(text.stdout.contains(step[field].as_str().unwrap()), "{step}");
        }
    }
    sandbox
        .run(&format!("plan shop.toml next.toml --allow {DROP_STATUS}"))
        .exits(0)
        .prints("(allowed)");
    sandbox.run("plan shop.toml next.toml --allow drop_column").exits(3).says("names no step");
}

#[test]
fn what_cannot_be_planned_says_why() {
    let sandbox = sandbox();
    sandbox.write("bad.arrow.zst", refused_envelope());
    sandbox.write("junk.arrow", "junk");
    sandbox.run("plan shop.toml bad.arrow.zst").exits(1).says("bad.arrow.zst");
    sandbox.run("plan junk.arrow shop.toml").exits(1).says("junk.arrow");
    sandbox.run("plan shop.toml absent.toml").exits(1).says("absent.toml");
    sandbox.run("plan shop.toml").exits(2).says("two files");
    sandbox.run("plan a b c").exits(2);
    sandbox.run("apply shop.toml -n shop").exits(2).says("--scope");
}

#[test]
fn catalog_text_reaches_the_terminal_as_text() {
    let sandbox = sandbox();
    sandbox.write(
        "odd.toml",
        format!("{SHOP}\n[[view]]\nname = \"x\\u001b[2J\\u202e;y\"\nsql = 'FROM t'"),
    );
    let shown = sandbox.run("plan odd.toml shop.toml").exits(3).stdout;
    assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{shown}");
    let allow = shown.lines().last().unwrap();
    let binary = crate::harness::BINARY;
    sandbox.run_in_shell(&format!("{binary} plan odd.toml shop.toml {allow}")).exits(0);
}

#[test]
fn a_file_is_planned_published_applied_and_rolled_back() {
    let mut sandbox = sandbox();
    let server = sandbox.serve("");
    let run = |arguments: &str| sandbox.run(&format!("{arguments} {PUBLIC}"));
    run("history").exits(0).prints("Nothing has been applied");
    run("apply shop.toml").exits(1).says("pubgate publish");
    run("publish shop.toml").exits(0);
    run("apply shop.toml").exits(0).prints("Applied as @1").says("with an empty catalog");
    run("plan next.toml --wire vgi.v3/3.3").exits(3).says("compares with @1 on vgi.v3/3.2");
    assert_eq!(run("plan shop.toml").exits(0).stderr, "");
    run("apply shop.toml").exits(0).prints("Already current as @1");

    let reviewed = run("plan next.toml").exits(3).prints("--expected-sequence 1").stdout;
    let binding = reviewed.lines().last().unwrap();
    run("publish next.toml").exits(0);
    run("apply next.toml").exits(3).prints(DROP_STATUS).says("nothing was applied");
    run(&format!("apply next.toml {binding} --allow {DROP_STATUS}"))
        .exits(0)
        .prints("Applied as @2");
    run("plan @1 current").exits(3).prints(DROP_STATUS);

    let unique = "add_constraint:main.customers:customers_email_key";
    assert_eq!(run("apply @1 --json").exits(3).json()["blockers"][0]["id"], unique);
    run(&format!("apply @1 --allow {unique}")).exits(0).prints("Applied as @3");
    run(&format!("apply next.toml {binding} --allow {DROP_STATUS}")).exits(1).says("applied as @2");
    let stale = run("apply next.toml --expected-sequence 2").exits(1).says("stale");
    stale.prints("sequence 3, not 2").prints(DROP_STATUS);

    run("history").exits(0).prints("@3 (current)").prints("1 relaxing, 1 breaking");
    run("history --entry @1 -o first.arrow").exits(0);
    assert_eq!(sandbox.read("first.arrow"), sandbox.envelope());
    run("apply @9").exits(1).says("no entry @9");
    let log = server.stop();
    assert!(
        log.contains("apply") && log.contains(DROP_STATUS) && !log.contains("signature="),
        "{log}"
    );
}

#[test]
fn revisions_are_found_by_name_on_any_wire_and_a_reader_gives_the_version() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    sandbox.write("later.toml", SHOP.replace("version = 1", "version = 2"));
    for arguments in
        ["shop.toml --revision r1", "next.toml --revision r2", "later.toml --revision r2"]
    {
        sandbox.run(&format!("publish {arguments} {PUBLIC} --wire vgi.v2/2.2")).exits(0);
    }
    sandbox.run(&format!("plan r1 r2 {PUBLIC}")).exits(2).says("--version");
    sandbox.run(&format!("plan r1 r2 --version 1 {PUBLIC}")).exits(3).prints("unique:email");
    sandbox.run(&format!("apply r7 {PUBLIC}")).exits(1).says("no revision \"r7\"");
    sandbox.run(&format!("apply --revision r1 {PUBLIC}")).exits(0);

    let token = sandbox.run("token --subject ci --namespace shop --actions read").exits(0).stdout;
    sandbox.set("PUBGATE_TOKEN", token.trim());
    sandbox.run(&format!("plan r1 {PUBLIC}")).exits(0).prints("No changes.");
    sandbox.run(&format!("plan r2 {PUBLIC}")).exits(1).says("give --version");
    sandbox.run(&format!("plan r2 --version 1 {PUBLIC}")).exits(3);
    sandbox.run(&format!("plan 95417ee --version 1 {PUBLIC}")).exits(1).says("given whole");
    sandbox.run(&format!("apply r2 --version 2 {PUBLIC}")).exits(1).says("`apply`");
    assert_eq!(
        sandbox.json("history shop --scope public")["entries"][0]["identity"]["revision"],
        "r1"
    );
}

#[test]
fn plan_apply_and_history_follow_the_wire_that_was_applied_last() {
    let mut sandbox = sandbox();
    let _server = sandbox.serve("");
    let run = |arguments: &str| sandbox.run(&format!("{arguments} {PUBLIC}"));
    let (old, new) = ("shop.toml --revision r1", "shop.toml --revision r1 --wire vgi.v3/3.4");
    for file in [old, new] {
        run(&format!("publish {file}")).exits(0);
    }
    run(&format!("apply {old}")).exits(0);
    let moved = run(&format!("apply {new}")).exits(0).prints("No changes.").prints("Applied as @1");
    assert!(!moved.says("compares with @1 on vgi.v3/3.2").stderr.contains("empty catalog"));

    assert_eq!(run("history --json").json()["entries"][0]["identity"]["wire"], "vgi.v3/3.4");
    run("history").prints("on vgi.v3/3.4. --wire shows those on vgi.v3/3.2");
    run("history --wire vgi.v3/3.2").prints("Readers follow the history on vgi.v3/3.4");
    run("plan current next.toml").exits(3).prints(DROP_STATUS);
    run("apply r1").exits(0).prints("Already current as @1").prints("vgi.v3/3.4");

    // The first wire's own current entry is no longer what readers get.
    run(&format!("apply {old} --expected-sequence 0")).exits(1).says("moved on");
    run(&format!("apply {old}")).exits(0).prints("Applied as @2");
}
