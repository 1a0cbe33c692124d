//! The two scripts of `EXPORT DATABASE`.

use pubgate_catalog::ddl::DataFile;
use pubgate_catalog::source::{Built, DescriptionError, Location, Options};
use pubgate_catalog::{Wire, ddl};

use super::{assert_same, described, model};

const SCHEMA: &str = "CREATE TABLE t(a INTEGER, b VARCHAR DEFAULT('x\r\ny'));\n";

fn build(schema: &str, load: &str, location: &str) -> Result<Built, DescriptionError> {
    let mut options = Options::default();
    options.location = Location::new(location);
    let inspect = |file: &str| match file {
        "gone.parquet" => DataFile::Missing,
        "read.parquet" => DataFile::Parquet(vec!["b".into(), "a".into()], 7),
        _ => DataFile::Unread,
    };
    ddl::build_export(schema, load, inspect, &options)
}

fn codes(built: &Built) -> Vec<String> {
    let all = built.warnings.iter().chain(&built.scan_warnings);
    all.map(|it| format!("{}:{} {}", it.file.as_deref().unwrap(), it.line, it.code)).collect()
}

#[test]
fn each_table_scans_its_file_at_the_location() {
    let parquet = r"COPY t FROM 'C:\old\t 1.parquet' (FORMAT 'parquet', compression 'zstd');";
    let plain = "COPY t FROM 'out/t.csv' (FORMAT 'csv', force_not_null ('a', 'b'), quote '\"', delimiter ',', header 1);";
    let piped = "COPY main.T FROM 'out/t.csv' (FORMAT 'csv', HEADER FALSE, delimiter '|');";
    for (load, location, scan, warnings) in [
        (
            parquet,
            "s3://lake/out/",
            r#""read_parquet", arguments = "s3://lake/out/t 1.parquet""#,
            &[][..],
        ),
        (
            parquet,
            "https://h/a%20b",
            r#""read_parquet", arguments = "https://h/a%20b/t%201.parquet""#,
            &[],
        ),
        (
            parquet,
            "/v[2]/day=1",
            r#""read_parquet", arguments = "/v[[]2]/day=1/t 1.parquet", named_arguments = { hive_partitioning = false }"#,
            &[],
        ),
        (plain, "/out", r#""read_csv", arguments = "/out/t.csv""#, &["load.sql:1 csv_scan"]),
        (
            piped,
            "/out",
            r#""read_csv", arguments = "/out/t.csv", named_arguments = { delim = "|", auto_detect = false, header = false, allow_quoted_nulls = false, columns = { a = "INTEGER", b = "VARCHAR" } }"#,
            &["load.sql:1 csv_scan", "load.sql:1 scan_argument"],
        ),
    ] {
        let built = build(SCHEMA, load, location).unwrap();
        let expected = format!(
            r#"[[table]]
               name = "t"
               columns = [{{ name = "a", type = "INT" }}, {{ name = "b", type = "TEXT", default = "'x\r\ny'" }}]
               scan = {{ function = {scan} }}"#
        );
        assert_same(&described(&expected, Wire::REFERENCE), &model(&built));
        let mut found = codes(&built);
        found.dedup();
        assert_eq!(found, warnings);
    }
}

#[test]
fn what_the_files_lack_is_left_out_or_named() {
    let schema = "CREATE TABLE t(a HUGEINT[],
        g BIGINT GENERATED ALWAYS AS(1), CHECK((g > 0)));
        CREATE TABLE unloaded(a INTEGER);
        CREATE VIEW uses AS SELECT g FROM t;
        CREATE VIEW computes AS SELECT 1 AS g FROM t;
        CREATE VIEW unsure AS SELECT g FROM t, computes;";
    let built = build(schema, "\nCOPY t FROM 'gone.parquet' (FORMAT 'parquet');", "/out").unwrap();
    assert_eq!(
        codes(&built),
        [
            "schema.sql:1 file_type",
            "schema.sql:2 generated_column",
            "schema.sql:2 check_left_out",
            "schema.sql:3 missing_file",
            "schema.sql:4 view_left_out",
            "schema.sql:6 uses_left_out",
            "load.sql:2 missing_file",
        ]
    );
    assert_eq!(model(&built).tables[0].columns.fields().len(), 1);
}

#[test]
fn an_error_names_the_script_that_it_is_in() {
    let error = build(SCHEMA, "COPY other FROM 'o.parquet';", "/out").unwrap_err();
    assert!(error.to_string().starts_with("load.sql:1:6: error[unknown_object]"), "{error}");
    assert!(error.render("out/").contains("--> out/load.sql:1:6"));
}

#[test]
fn a_table_gets_its_files_row_count_and_is_named_in_a_warning_about_its_file() {
    let built = build(SCHEMA, "COPY t FROM 'read.parquet';", "/out").unwrap();
    assert_eq!((model(&built).tables[0].cardinality_estimate, codes(&built)), (Some(7), vec![]));
    let built = build(SCHEMA, "COPY t FROM 't.csv';", "/out").unwrap();
    assert!(built.warnings[0].message.starts_with("table main.t: CSV has no types"));
}
