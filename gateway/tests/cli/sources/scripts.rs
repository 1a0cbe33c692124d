//! SQL files, `EXPORT DATABASE` folders, a description's `files`, and `pubgate export`.

use super::folders::parquet;
use super::{absolute, places, scans};
use crate::harness::Sandbox;

const SCHEMA: &str = "CREATE TABLE orders(id BIGINT PRIMARY KEY,\n  state ENUM('new', 'paid'));\n";
const FIELDS: &str = "optional int64 id; optional binary state (UTF8);";

fn with_export() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("out/schema.sql", SCHEMA);
    sandbox.write("out/load.sql", "COPY orders FROM 'old/orders.parquet' (FORMAT 'parquet');\n");
    sandbox.write("out/orders.parquet", parquet(FIELDS));
    sandbox
}

#[test]
fn sql_as_an_editor_saves_it_builds_the_same_catalog() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sql", SCHEMA);
    sandbox.write("b.SQL", format!("\u{feff}{}", SCHEMA.replace('\n', "\r\n")));
    let [a, b] = ["a.sql", "b.SQL"].map(|name| sandbox.json(&format!("check {name}")));
    assert_eq!(a, b);
    assert_eq!(places(&a["warnings"]), ["2:3 enum_type"]);
}

#[test]
fn scans_are_absolute_unless_a_location_is_given() {
    let sandbox = with_export();
    let description =
        "[[table]]\nname = 'o'\nfiles = 'orders.parquet'\ncolumns = [{ name = 'a', type = 'INT' }]";
    sandbox.write("out/d.toml", description);
    for source in ["out", "./out/", "out/../out", "out/d.toml"] {
        assert_eq!(scans(&sandbox, source), [absolute(&sandbox, "out/orders.parquet")]);
        let moved = |location| scans(&sandbox, &format!("{source} --location {location}"));
        assert_eq!(moved("s3://lake/out/"), ["s3://lake/out/orders.parquet"]);
        assert_eq!(moved("copy"), [absolute(&sandbox, "copy/orders.parquet")]);
    }
}

#[test]
fn a_url_with_a_secret_is_refused_and_not_repeated() {
    let sandbox = with_export();
    for arguments in [
        "out --location https://h/out?sig=hush",
        "out --location s3://k:hush@lake",
        "s3://k:hush@lake",
    ] {
        let ran = sandbox.run(&format!("check {arguments}")).exits(2).says("without credentials");
        assert!(!ran.stderr.contains("hush"), "{}", ran.stderr);
    }
}

#[test]
fn every_command_shows_warnings_at_their_place_and_can_deny_them() {
    let mut sandbox = with_export();
    let _server = sandbox.serve("");
    sandbox.run("check out").exits(0).prints("--> out/schema.sql:2:3");
    sandbox.run("check out --deny-warnings").exits(1);
    for command in [
        "inspect out",
        "build out -o out.arrow",
        "export out --format sql",
        "plan out.arrow out",
        "plan out -n shop --scope public",
        "publish out -n shop --scope public",
        "deploy out -n shop --scope public --create",
    ] {
        let denied = sandbox.run(&format!("{command} --deny-warnings")).exits(1);
        denied.says("out has 1 warning, and --deny-warnings allows none");
        sandbox.run(command).exits(0).says("--> out/schema.sql:2:3");
    }
    sandbox.run("apply out -n shop --scope public").exits(0).prints("Already current as @1");
}

#[test]
fn a_revision_is_preferred_to_a_folder_of_its_name() {
    let mut sandbox = with_export();
    let _server = sandbox.serve("");
    sandbox.run("publish shop.toml -n shop --scope public --revision out").exits(0);
    let applied = sandbox.json("apply out -n shop --scope public");
    assert_eq!(applied["sha256"], sandbox.json("check shop.toml")["sha256"]);
}

#[test]
fn one_cause_is_summarized_and_json_lists_all() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.sql",
        (0..40).map(|n| format!("CREATE TABLE t{n}(a BIGNIT);\n")).collect::<String>(),
    );
    sandbox
        .run("check a.sql")
        .exits(1)
        .prints("35 more like this, at line 6, ")
        .prints("40 errors");
    assert_eq!(places(&sandbox.run("check a.sql --json").exits(1).json()["findings"]).len(), 40);
}

#[test]
fn a_scan_warning_points_into_the_source() {
    let sandbox = with_export();
    sandbox.write("out/load.sql", "\nCOPY orders FROM 'orders.json' (FORMAT 'json');");
    sandbox.write("out/orders.json", "{}");
    let warnings = places(&sandbox.json("check out")["warnings"]);
    assert_eq!(warnings, ["schema.sql:2:3 enum_type", "load.sql:2:18 scan_function"]);
}

#[test]
fn what_is_no_source_is_named() {
    let mut sandbox = Sandbox::new();
    sandbox.set("PUBGATE_LIMITS__RAW_BYTES", "1MiB");
    sandbox.write("it's.db", [&b"checksumDUCK"[..], &vec![0; 2 << 20]].concat());
    sandbox.write("one.parquet", "PAR1");
    sandbox.write("empty.sql", "-- nothing\n");
    sandbox.write("empty/README.md", "nothing");
    let export = r#"duckdb 'it'\''s.db' "EXPORT DATABASE 'out' (FORMAT parquet)""#;
    sandbox.run("check it's.db").exits(1).says(export);
    sandbox.run("check one.parquet").exits(1).says("give the folder");
    sandbox.write("shop.ddl", SCHEMA);
    sandbox.run("check shop.ddl").exits(1).prints("a source is a description (.toml), SQL (.sql)");
    sandbox.run("check empty.sql").exits(1).prints("error[empty_source]");
    sandbox.run("check empty").exits(1).prints("error[empty_source]");
    sandbox.run("check s3://lake/out").exits(1).says("AWS_ACCESS_KEY_ID");
    sandbox.run("check ftp://127.0.0.1/out").exits(1).says("write s3://bucket/folder");
}

#[test]
fn a_warm_entry_takes_a_folder_beside_its_settings() {
    let mut sandbox = with_export();
    let entry = |scope: &str| {
        format!(
            "[[warm]]\nnamespace = 'shop'\nscope = '{scope}'\nrevision = 'r1'\nfile = '../out'\n"
        )
    };
    sandbox.write("etc/p.toml", entry("here") + &entry("there") + "location = 's3://lake/x'\n");
    let _server = sandbox.serve("--config etc/p.toml --data-dir pubgate-data");
    assert_eq!(
        scans(&sandbox, "r1 -n shop --scope here"),
        [absolute(&sandbox, "out/orders.parquet")]
    );
    assert_eq!(scans(&sandbox, "r1 -n shop --scope there"), ["s3://lake/x/orders.parquet"]);
}

#[test]
fn an_exported_description_plans_no_change() {
    let mut sandbox = with_export();
    let _server = sandbox.serve("");
    sandbox.run("deploy out -n shop --scope public --create").exits(0);
    for source in ["current", "@1", "out"] {
        sandbox
            .run(&format!("export {source} -n shop --scope public --format toml -o x.toml"))
            .exits(0);
        assert_eq!(
            sandbox.json("plan x.toml -n shop --scope public")["steps"],
            serde_json::json!([])
        );
    }
    let views = sandbox.json("export current -n shop --scope public --format views");
    assert!(views["text"].as_str().unwrap().contains("read_parquet"), "{views}");
    sandbox.run("export current --format sql").exits(2).says("--namespace");
}

#[test]
fn a_failed_export_leaves_the_file_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("a.sql", "CREATE TABLE t(a INT);");
    sandbox.write("kept.sql", "kept");
    sandbox
        .run("export a.sql --format views -o kept.sql --deny-warnings")
        .exits(1)
        .says("warning: ");
    assert_eq!(sandbox.read("kept.sql"), b"kept");
}

#[test]
fn a_mistyped_location_is_refused_or_gets_a_warning() {
    let sandbox = with_export();
    for location in ["s3:/lake/out", "s3:lake", "s3:///lake", "https:/host/out"] {
        sandbox.run(&format!("check out --location {location}")).exits(2).says("two slashes");
    }
    for (location, is_missing) in [
        ("otu", true),
        ("s3//lake/out", true),
        ("./s3:lake", true),
        ("file:///no/such/folder", true),
        ("s4://lake/out", true),
        ("out", false),
        ("s3://lake/out", false),
    ] {
        let warnings =
            places(&sandbox.json(&format!("check out --location {location}"))["warnings"]);
        assert_eq!(warnings.contains(&" missing_location".into()), is_missing, "{location}");
    }
}

#[test]
fn an_exports_file_is_compared_with_its_table() {
    let sandbox = with_export();
    for (file, code, cause) in [
        (Vec::new(), "empty_file", "is empty"),
        (b"PAR1".to_vec(), "parquet_file", "cut short"),
        (parquet("optional int64 id;"), "columns_disagree", r#"lacks the column "state""#),
        (
            parquet(&format!("{FIELDS} optional int32 n;")),
            "columns_disagree",
            r#"extra column "n""#,
        ),
    ] {
        sandbox.write("out/orders.parquet", file);
        let warnings = sandbox.json("check out")["warnings"].take();
        assert_eq!(places(&warnings)[1..], [format!("load.sql:1:18 {code}")]);
        let message = warnings[1]["message"].as_str().unwrap();
        assert!(message.starts_with("table main.orders: ") && message.contains(cause), "{message}");
    }
}

#[test]
fn move_files_allows_every_move_and_no_other_step() {
    let mut sandbox = with_export();
    let _server = sandbox.serve("");
    let run = |release: &str, flags: &str| {
        let location = format!("--location s3://lake/{release}");
        sandbox.run(&format!("deploy out -n shop --scope public --create {location} {flags}"))
    };
    run("r1", "").exits(0);
    run("r2", "").exits(3).prints("move_files:main.orders");
    let moved = run("r2", "--allow move_files").exits(0).prints("Deployed as @2");
    assert!(!moved.stderr.contains("names no") && !moved.stdout.contains("no scan"));
    sandbox.write("out/schema.sql", "CREATE TABLE orders(id BIGINT PRIMARY KEY);");
    let blockers = run("r3", "--allow move_files --json").exits(3).json()["blockers"].take();
    let ids = blockers.as_array().unwrap().iter().map(|it| &it["id"]);
    assert_eq!(Vec::from_iter(ids), ["drop_column:main.orders:state"]);
}
