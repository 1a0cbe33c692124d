//! Scripts that do not build.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pubgate_catalog::source::Options;
use pubgate_catalog::{check, ddl};

use super::{SHOP_SQL, places};

#[track_caller]
fn errors(sql: &str) -> Vec<String> {
    places(ddl::build(sql, &Options::default()).unwrap_err().errors())
}

#[test]
fn every_fault_comes_in_one_run_and_gives_one_error() {
    let sql = "CREATE TABLE a (x BIGNIT, y INT AUTO_INCREMENT, x2 INT DEFAULT 1 z INT, w);
CREATE INDEX on_a ON a (x); COMMENT ON TABLE a IS 'hidden by the errors above';
CREATE TABLE b (id INT REFERENCES a, k INT REFERENCES nothing, UNIQUE (gone), CHECK (lost > 0));
CREATE VIEW B AS SELECT 1;
CREATE TABLE nowhere.c (n INT, g AS (n / 2));
CREATE TABLE d AS SELECT 1;
CRAETE TABLE e (n INT);
ALTER TABLE b RENAME TO f;
COMMENT ON COLUMN b.none IS 'x';
CREATE INDEX on_b ON b (gone);
CREATE TABLE g (n INT, N INT);
CREATE VIEW v AS SELECT (1;
CREATE TABLE “h” (n INT);
CREATE VIEW w AS SELECT 'open;";
    assert_eq!(
        errors(sql),
        [
            "1:19 sql_type",
            "1:33 sql",
            "1:66 sql",
            "1:73 sql",
            "3:55 foreign_key_target",
            "3:64 constraint_column",
            "3:79 check_column",
            "4:13 duplicate_name",
            "5:14 unknown_schema",
            "5:32 sql_type",
            "6:16 unsupported_statement",
            "7:1 sql",
            "8:15 unsupported_statement",
            "9:21 unknown_object",
            "10:25 index_target",
            "11:24 duplicate_name",
            "12:25 sql",
            "13:14 sql",
            "14:25 sql",
        ]
    );
}

#[test]
fn a_forgotten_semicolon_hides_no_statement() {
    for first in ["CREATE VIEW v AS FROM t", "INSERT INTO t VALUES (1)", "CREATE SEQUENCE s"] {
        for second in ["CREATE TABLE u (a INT)", "ALTER TABLE t ADD b INT"] {
            assert_eq!(errors(&format!("CREATE TABLE t (a INT);\n{first}\n{second}")), ["3:1 sql"]);
        }
    }
    assert_eq!(errors("CREATE VIEW v AS FROM t\nCOMMENT ON VIEW v IS 'x'"), ["2:1 sql"]);
}

#[test]
fn a_script_that_creates_nothing_is_not_an_empty_catalog() {
    for sql in
        ["", "-- to do\n", "SELECT 1;", "CREATE SCHEMA s", "CREATE TABLE t (a INT); DROP TABLE t"]
    {
        assert_eq!(errors(sql), ["1:1 empty_source"], "{sql}");
    }
}

#[test]
fn a_cause_that_repeats_is_summarized_and_another_is_still_shown() {
    let tables = (1..=300).map(|number| format!("CREATE TABLE t{number} (id SERIAL);\n"));
    let sql = tables.collect::<String>() + "CREATE TABLE last (id MONEY)";
    let error = ddl::build(&sql, &Options::default()).unwrap_err();
    assert_eq!(error.diagnostics.len(), 301);
    let rendered = error.render("big.sql");
    assert_eq!(rendered.matches("unknown type `SERIAL`").count(), 5);
    assert!(
        rendered.contains("error[sql_type]: 295 more like this, at line 6, line 7,"),
        "{rendered}"
    );
    assert!(rendered.contains("`MONEY`\n   --> big.sql:301:23"), "{rendered}");
}

#[test]
fn size_and_nesting_are_bounded() {
    let deep = 100_000;
    let (open, close) = ("(".repeat(deep), ")".repeat(deep));
    let doubling: String = (0..20)
        .map(|level| format!("CREATE TYPE t{} AS STRUCT(a t{level}, b t{level});", level + 1))
        .collect();
    let wide: String = (0..600).map(|number| format!("CREATE TABLE w{number} (c t13);")).collect();
    for (sql, cause) in [
        (format!("CREATE TABLE t (a {}INT{close})", "LIST(".repeat(deep)), "nests more than 24"),
        (format!("CREATE TYPE t0 AS INT; {doubling}"), "more than 65536 fields"),
        (format!("CREATE TABLE {} (a INT)", "n".repeat(5000)), "4096 bytes"),
        (format!("CREATE TYPE t0 AS INT; {doubling} {wide}"), "larger than 2 GiB"),
    ] {
        let message = ddl::build(&sql, &Options::default()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message:.300}");
    }
    let sql = format!(
        "CREATE TABLE t (a INT DEFAULT -{open}1{close} CHECK ({open}a{close} > 0));
         CREATE MACRO m(a := {}1{}) AS a",
        "[".repeat(deep),
        "]".repeat(deep)
    );
    let warnings = ddl::build(&sql, &Options::default()).unwrap().warnings;
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|it| it.code)),
        ["check_left_out", "macro_left_out"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_mutated_script_builds_a_valid_catalog_or_has_an_error_within_it(
        at in any::<prop::sample::Index>(),
        removed in 0..12usize,
        inserted in r#"[a-z0-9é"'\[\]$();,:=. \n\\]{0,3}"#,
    ) {
        let mut text: Vec<char> = SHOP_SQL.chars().collect();
        let at = at.index(text.len() - removed);
        text.splice(at..at + removed, inserted.chars());
        let text = String::from_iter(text);
        match ddl::build(&text, &Options::default()) {
            Ok(built) => prop_assert!(check(&built.bytes, built.wire).is_ok()),
            Err(error) => {
                let first = error.errors().next().unwrap();
                let line = text.split('\n').nth(first.line - 1).unwrap();
                prop_assert!(first.column <= line.chars().count() + 1, "{}", error.render("f"));
            }
        }
    }
}
