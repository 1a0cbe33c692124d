//! Folders of Parquet files. The files here are footers without rows.

use std::sync::Arc;

use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{places, scans, tables};
use crate::harness::Sandbox;

const ID: &str = "optional int64 id;";

pub(super) fn parquet(fields: &str) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap().into_inner().unwrap()
}

/// A folder `lake` with a file of one column at each of these paths.
fn lake(paths: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    paths.iter().for_each(|path| sandbox.write(&format!("lake/{path}"), parquet(ID)));
    sandbox
}

fn errors(sandbox: &Sandbox, source: &str) -> Vec<String> {
    places(&sandbox.run(&format!("check {source} --json")).exits(1).json()["findings"])
}

fn types(sandbox: &Sandbox) -> Vec<String> {
    let columns = tables(sandbox, "lake")[0]["columns"].as_array().unwrap().clone();
    columns.iter().map(|column| column["type"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_scan_matches_the_data_files_and_no_others() {
    for (paths, scan) in [
        (
            &["t.snappy.parquet", ".t.parquet", "_old/t.parquet", "README.md"][..],
            "t.snappy.parquet",
        ),
        (&["t.parquet/a.parquet", "t.parquet/_SUCCESS"], "t.parquet/*.parquet"),
        (&["t/a.parquet", "t/._a.parquet", "t/_b.parquet"], "t/[0-9A-Za-z]*.parquet"),
        (&["t/k=1/a.parquet", "t/_temporary/a.parquet"], "t/k=*/*.parquet"),
        (&["t/2024/a.parquet", "t/_temporary/a.parquet"], "t/[0-9A-Za-z]*/*.parquet"),
        (&["t/a.parquet", "t/more/b.parquet"], "t/**/*.parquet"),
        (&["t/000000_0", "t/_SUCCESS"], "t/[0-9A-Za-z]*"),
    ] {
        let sandbox = lake(paths);
        assert_eq!(scans(&sandbox, "lake --location /x"), [format!("/x/{scan}")]);
        assert_eq!(tables(&sandbox, "lake --deny-warnings")[0]["name"].as_str(), Some("t"));
    }
}

#[test]
fn a_partitioned_source_is_one_table() {
    let sandbox = lake(&["z=1/day=2024-01-31/a.parquet", "z=NULL/day=2024-02-01/a.parquet"]);
    assert_eq!(tables(&sandbox, "lake")[0]["name"].as_str(), Some("lake"));
    assert_eq!(types(&sandbox), ["BIGINT", "DATE", "BIGINT"]);
    assert_eq!(scans(&sandbox, "lake --location /x"), ["/x/z=*/day=*/*.parquet"]);
}

#[test]
fn what_is_left_out_is_named() {
    let sandbox =
        lake(&["t/part-0.parquet", "d/a.parquet", "d/_delta_log/0.json", "i/data/a.parquet"]);
    for (name, text) in [
        ("e.parquet", ""),
        ("t/empty.parquet", ""),
        ("a.csv", "a"),
        ("docs/README", "hello"),
        ("i/metadata/v1.metadata.json", "{}"),
    ] {
        sandbox.write(&format!("lake/{name}"), text);
    }
    let mut warnings = places(&sandbox.json("check lake")["warnings"]);
    warnings.sort();
    let expected = [
        "a.csv other_file",
        "d table_format",
        "docs other_file",
        "e.parquet empty_file",
        "i table_format",
        "t stray_file",
        "t/empty.parquet empty_file",
    ];
    assert_eq!(warnings, expected);
    assert_eq!(scans(&sandbox, "lake --location /x"), ["/x/t/[0-9A-Za-df-z]*.parquet"]);

    sandbox.write("lake/t/part-1.parquet", "");
    assert_eq!(errors(&sandbox, "lake"), ["t/part-1.parquet stray_file"]);
}

#[test]
fn a_table_with_a_log_is_never_read_as_loose_files() {
    let sandbox = lake(&[
        "d/k=1/a.parquet",
        "d/_delta_log/0.json",
        "i/data/a.parquet",
        "i/metadata/version-hint.text",
    ]);
    for (source, name) in
        [("d", "Delta"), ("d/k=1", "Delta"), ("i", "Iceberg"), ("i/data", "Iceberg")]
    {
        sandbox
            .run(&format!("check lake/{source}"))
            .exits(1)
            .prints("error[table_format]")
            .prints(name);
    }
}

#[test]
fn files_that_disagree_are_named_in_one_run() {
    let sandbox = lake(&["a/1.parquet", "b/1.parquet", "c/k=1/1.parquet", "c/2.parquet"]);
    sandbox.write("lake/a/2.parquet", parquet("optional int32 id;"));
    sandbox.write("lake/b/2.parquet", parquet(&format!("{ID} optional int32 more;")));
    sandbox.write("lake/d/1.parquet", parquet("optional int32 a; required int64 b;"));
    sandbox.write("lake/d/2.parquet", parquet("optional int64 b; optional int32 a;"));
    (sandbox.run("check lake").exits(1).prints("3 errors"))
        .prints(r#""id" is BIGINT in a/1.parquet, and INTEGER in a/2.parquet"#)
        .prints(r#"b/2.parquet has the column "more", and b/1.parquet does not"#)
        .prints(r#"c/2.parquet is partitioned by [], and c/k=1/1.parquet by ["k"]"#);
}

#[test]
fn lists_of_old_writers_are_lists() {
    let sandbox = Sandbox::new();
    let fields = "repeated int32 a;
        optional group b (LIST) { repeated int32 item; }
        optional group c (LIST) { repeated group array { optional int32 x; } }
        optional group d (LIST) { repeated group item { optional int32 x; optional int96 y; } }
        optional group e (MAP) { repeated group map (MAP_KEY_VALUE) { required binary key (UTF8); optional int32 value; } }";
    sandbox.write("lake/t.parquet", parquet(fields));
    let expected = [
        "INTEGER[]",
        "INTEGER[]",
        "STRUCT(x INTEGER)[]",
        "STRUCT(x INTEGER, y TIMESTAMP)[]",
        "MAP(VARCHAR, INTEGER)",
    ];
    assert_eq!(types(&sandbox), expected);
}

#[test]
fn a_footer_longer_than_the_first_read_is_read_whole() {
    let sandbox = Sandbox::new();
    let file = parquet(&(0..900).map(|n| format!("optional int32 c{n:0100};")).collect::<String>());
    assert!(file.len() > 64 << 10);
    sandbox.write("lake/t.parquet", file);
    assert_eq!(types(&sandbox).len(), 900);
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_crash() {
    let sandbox = Sandbox::new();
    let whole = parquet(ID);
    // Version 1, and a schema of 262,144 groups, each the only child of the one before.
    let groups = [0x35, 2, 0x18, 1, b'g', 0x15, 2, 0].repeat(1 << 18);
    let deep = [&[0x15, 2, 0x19, 0xfc, 0x80, 0x80, 0x10][..], &groups, &[0]].concat();
    sandbox.write(
        "lake/deep.parquet",
        [&deep[..], &(deep.len() as u32).to_le_bytes(), b"PAR1"].concat(),
    );
    sandbox.write("lake/cut.parquet", &whole[..whole.len() - 1]);
    sandbox.write("lake/long.parquet", b"PAR1\xff\xff\xff\xffPAR1");
    sandbox.write("lake/secret.parquet", b"PARE\0\0\0\0PARE");
    let ran = sandbox.run("check lake").exits(1).prints("4 errors").prints("nest too deeply");
    ran.prints("cut short").prints("claims 4294967295 bytes").prints("encrypted");

    let whole = parquet(
        "optional group b (LIST) { repeated group list { optional int32 element (DECIMAL(9,2)); } }",
    );
    for (at, bit) in (0..whole.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
        let mut file = whole.clone();
        file[at] ^= 1 << bit;
        sandbox.write(&format!("flipped/t{at}_{bit}.parquet"), file);
    }
    assert!(errors(&sandbox, "flipped").len() > whole.len());
}

#[test]
fn a_link_that_loops_is_an_error() {
    let sandbox = lake(&["t/a.parquet"]);
    std::os::unix::fs::symlink(".", sandbox.path("lake/t/again")).unwrap();
    sandbox.run("check lake").exits(1).says("folders deep");
}

#[test]
fn a_table_that_polars_cannot_read_gets_a_warning() {
    let sandbox = lake(&["fine.parquet"]);
    for (file, unit) in [("t/0", "MILLIS"), ("t/1", "MILLIS"), ("t/2", "MICROS")] {
        let field = format!("optional int64 at (TIMESTAMP({unit},false));");
        sandbox.write(&format!("lake/{file}.parquet"), parquet(&field));
    }
    let nested = "optional group g { optional fixed_len_byte_array(12) i (INTERVAL); }";
    sandbox.write("lake/i.parquet", parquet(nested));
    assert_eq!(
        places(&sandbox.json("check lake")["warnings"]),
        ["i.parquet file_type", "t file_type"]
    );
    (sandbox.run("check lake").prints(r#""g" holds INTERVAL in i.parquet"#))
        .prints(r#""at" is Datetime(ms) in t/0.parquet, and Datetime(us) in t/2.parquet"#);
}
