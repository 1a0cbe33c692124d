//! Scripts that build.

use pubgate_catalog::model::{MacroType, ViewSecurity};
use pubgate_catalog::{Finding, Rule, Wire, sql_type_name};

use super::{SHOP_SQL, assert_same, built_on, described, legacy, model, places};

#[track_caller]
fn assert_gives(sql: &str, description: &str) {
    let built = built_on(sql, Wire::REFERENCE);
    assert_eq!(built.warnings, []);
    assert_same(&described(description, built.wire), &model(&built));
}

#[test]
fn the_example_is_the_described_example_on_every_wire() {
    for wire in Wire::all() {
        let built = built_on(SHOP_SQL, wire);
        assert_eq!(built.warnings, []);
        assert_same(
            &described(include_str!("../../../../examples/shop.toml"), wire),
            &model(&built),
        );
    }
}

#[test]
fn a_byte_order_mark_and_crlf_make_no_difference() {
    let clean = SHOP_SQL.replace("\r\n", "\n").replace("SELECT * ", "SELECT *\n");
    for variant in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.replace(";\n", ";;\u{a0}\n"),
    ] {
        assert!(built_on(&variant, legacy()).bytes == built_on(&clean, legacy()).bytes);
    }
}

#[test]
fn names_are_found_as_duckdb_finds_them_and_keep_their_spelling() {
    assert_gives(
        r#"create table "Dépôt"."Bin ""A""" (हिन्दी int, Shelf int references shelves (ID));
           create index by_shelf on memory."dépôt"."bin ""a""" (shelf desc);
           create schema if not exists "Dépôt";
           use "dépôt";
           create table Shelves (Id int not null, primary key (id),);
           comment on column shelves.ID is E'it\'s\tone';
           set schema = 'main';
           create view shop.main.v (n) as from "Dépôt".shelves"#,
        r#"schema = [{ name = "Dépôt" }]
           view = [{ name = "v", sql = 'from "Dépôt".shelves', aliases = "n" }]
           index = [{ schema = "Dépôt", name = "by_shelf", table = 'Bin "A"', columns = "Shelf" }]
           [[table]]
           schema = "Dépôt"
           name = 'Bin "A"'
           columns = [{ name = "हिन्दी", type = "INT" }, { name = "Shelf", type = "INT", references = "Shelves" }]
           [[table]]
           schema = "Dépôt"
           name = "Shelves"
           columns = [{ name = "Id", type = "INT", primary_key = true, comment = "it's\tone" }]"#,
    );
}

#[test]
fn later_statements_change_earlier_ones_and_data_is_passed_over() {
    assert_gives(
        "BEGIN; DROP TABLE IF EXISTS t CASCADE; CREATE SECRET s (TYPE s3, SECRET 'x');
         CREATE TABLE t (old INT); CREATE INDEX gone ON t (old);
         CREATE OR REPLACE TABLE t (a INT, b INT NOT NULL DEFAULT 1);
         CREATE TABLE IF NOT EXISTS t (other INT);
         INSERT INTO t VALUES (1, $$;CREATE$$), (2, ';'); COPY t FROM 'x.csv'; -- ;
         ALTER TABLE t ADD CONSTRAINT pk PRIMARY KEY (a);
         ALTER TABLE t ADD COLUMN c TEXT DEFAULT 'x' || 'y' NOT NULL, ADD IF NOT EXISTS a TEXT;
         ALTER TABLE t ALTER b DROP NOT NULL; ALTER TABLE t ALTER b DROP DEFAULT;
         ALTER TABLE t ALTER COLUMN b SET DATA TYPE BIGINT; ALTER TABLE IF EXISTS u ADD x INT;
         CREATE SCHEMA s; CREATE VIEW s.v AS SELECT 1; DROP SCHEMA s CASCADE; COMMIT",
        r#"[[table]]
           name = "t"
           columns = [
             { name = "a", type = "INT" },
             { name = "b", type = "BIGINT" },
             { name = "c", type = "TEXT", default = "'x' || 'y'", not_null = true },
           ]
           constraints = [{ primary_key = "a", name = "pk" }]"#,
    );
}

#[test]
fn a_default_ends_at_the_next_clause() {
    for default in [
        "NULL",
        "-1",
        "1 + NULL",
        "CASE WHEN 1 IS NOT NULL THEN NULL END",
        "DATE '2030-01-31'",
        "[1, 2][1]",
        "(1, 2)",
        "7 // 2",
        "INTERVAL 1 DAY",
    ] {
        assert_gives(
            &format!(
                "CREATE TABLE t (a TEXT DEFAULT {default} NOT NULL, b TEXT DEFAULT (({default})))"
            ),
            &format!(
                r#"table = [{{ name = "t", columns = [{{ name = "a", type = "TEXT", default = "{default}", not_null = true }}, {{ name = "b", type = "TEXT", default = "{default}" }}] }}]"#
            ),
        );
    }
}

#[test]
fn bodies_are_kept_as_written_whatever_their_syntax() {
    let query = "PIVOT t /* ; */ ON  k USING first((s)._x ^@ `a`)\n  -- why\n  GROUP BY ALL";
    let catalog = model(&built_on(
        &format!(
            "CREATE SECURE VIEW v AS {query} -- after\n;
             CREATE MACRO m(l) AS [x FOR x IN l], (a, b) AS list_transform(a, lambda x, i: x);
             CREATE FUNCTION m() AS TABLE SELECT 1, (2);
             CREATE MACRO n() AS TABLE (FROM t), (a) AS TABLE (SELECT a, 1)"
        ),
        Wire::REFERENCE,
    ));
    assert_eq!(
        (&*catalog.views[0].definition, catalog.views[0].security),
        (query, ViewSecurity::Barrier)
    );
    let overloads = catalog.macros.iter().flat_map(|family| &family.overloads);
    assert_eq!(
        overloads
            .map(|it| (it.macro_type == MacroType::Table, &*it.definition))
            .collect::<Vec<_>>(),
        [
            (false, "[x FOR x IN l]"),
            (false, "list_transform(a, lambda x, i: x)"),
            (true, "SELECT 1, (2)"),
            (true, "(FROM t)"),
            (true, "(SELECT a, 1)"),
        ]
    );
}

#[test]
fn a_macros_default_has_the_type_that_duckdb_gives_it() {
    for (default, value) in [
        ("-5", r#"{ value = -5, as = "INTEGER" }"#),
        ("3_000_000_000", "3000000000"),
        ("1.50", r#"{ value = "1.5", as = "DECIMAL(3,2)" }"#),
        ("1e3", "1000.0"),
        ("'o''clock'", r#""'o''clock'""#),
        ("NULL", r#""NULL""#),
        ("CAST('t' AS BOOLEAN)", "true"),
        ("DATE '2030-01-31'", r#"{ value = "2030-01-31", as = "DATE" }"#),
        ("NULL::TEXT", r#"{ as = "TEXT" }"#),
        (r#""system".main.list_value(1, NULL)"#, r#"{ value = [1, {}], as = "INT[]" }"#),
        ("['a']", r#"["a"]"#),
    ] {
        assert_gives(
            &format!("CREATE MACRO m(a TEXT[], b := {default}) AS b"),
            &format!(
                r#"macro = [{{ name = "m", sql = "b", parameters = [{{ name = "a", type = "TEXT[]" }}, {{ name = "b", default = {value} }}] }}]"#
            ),
        );
    }
}

const TOO_MUCH: &str = "CREATE TYPE mood AS ENUM ('sad', 'ok');
CREATE SEQUENCE ids;
CREATE SCHEMA s; CREATE TABLE s.p (id INT PRIMARY KEY);
CREATE TABLE t (
  id INT CONSTRAINT pk PRIMARY KEY DEFAULT nextval('ids'),
  moods STRUCT(m mood)[],
  name TEXT COLLATE nocase CHECK (name <> ''),
  half DOUBLE AS (id / 2),
  p INT REFERENCES s.p,
  up INT REFERENCES t ON DELETE CASCADE ON UPDATE RESTRICT
);
CREATE INDEX i ON t (lower(name));
CREATE VIEW v (m) AS SELECT 'ok'::mood, CAST(NULL AS mood[]), 1 AS mood, both_ways(1);
CREATE MACRO both_ways(a) AS a, (a, b) AS b;
CREATE MACRO today(d := now()) AS d;
CREATE TEMP TABLE scratch AS SELECT 1; DROP TABLE scratch;";

#[test]
fn what_a_wire_cannot_hold_is_a_warning_at_its_line_that_names_a_wire_which_can() {
    let warnings = |wire| {
        let warnings = built_on(TOO_MUCH, wire).warnings;
        let held_by =
            |text: &str| ["no wire", "2.2 can", "3.0 and"].into_iter().find(|it| text.contains(it));
        let lines = warnings
            .iter()
            .map(|it| format!("{} {} {}", it.line, it.code, held_by(&it.message).unwrap_or("-")));
        lines.collect::<Vec<_>>()
    };
    assert_eq!(
        warnings(Wire::REFERENCE),
        [
            "1 user_type no wire",
            "2 sequence no wire",
            "5 sequence no wire",
            "6 enum_type no wire",
            "7 column_setting no wire",
            "7 check_left_out 2.2 can",
            "8 generated_column 2.2 can",
            "9 constraint_left_out 2.2 can",
            "10 action_left_out no wire",
            "12 index_left_out 2.2 can",
            "13 user_type no wire",
            "15 macro_left_out no wire",
            "16 temporary -",
        ]
    );
    assert_eq!(
        warnings(legacy()),
        [
            "1 user_type no wire",
            "2 sequence no wire",
            "5 constraint_name 3.0 and",
            "5 sequence no wire",
            "6 enum_type no wire",
            "7 column_setting no wire",
            "9 legacy_foreign_key -",
            "10 action_left_out 3.0 and",
            "10 action_left_out no wire",
            "13 view_aliases 3.0 and",
            "13 view_left_out -",
            "13 user_type no wire",
            "14 macro_left_out 3.0 and",
            "15 macro_left_out no wire",
            "16 temporary -",
        ]
    );
}

#[test]
fn what_a_warning_says_was_done_is_done() {
    let expected = r#"
        schema = [{ name = "s" }]
        view = [{ name = "v", aliases = "m", sql = "SELECT 'ok'::VARCHAR, CAST(NULL AS VARCHAR[]), 1 AS mood, both_ways(1)" }]
        macro = [{ name = "both_ways", overloads = [{ parameters = "a", sql = "a" }, { parameters = ["a", "b"], sql = "b" }] }]
        [[table]]
        schema = "s"
        name = "p"
        columns = [{ name = "id", type = "INT", primary_key = true }]
        [[table]]
        name = "t"
        constraints = [{ primary_key = "id", name = "pk" }]
        columns = [
          { name = "id", type = "INT" },
          { name = "moods", type = "STRUCT(m TEXT)[]" },
          { name = "name", type = "TEXT" },
          { name = "half", type = "DOUBLE" },
          { name = "p", type = "INT" },
          { name = "up", type = "INT", references = { table = "t", on_update = "restrict" } },
        ]"#;
    assert_same(
        &described(expected, Wire::REFERENCE),
        &model(&built_on(TOO_MUCH, Wire::REFERENCE)),
    );
}

#[test]
fn a_generated_column_gets_the_type_of_its_expression_or_a_cast_to_its_own() {
    assert_gives(
        "CREATE TABLE t (a SMALLINT, b AS (a * 2), c BIGINT AS (b + 1) VIRTUAL)",
        r#"[[table]]
           name = "t"
           columns = [
             { name = "a", type = "SMALLINT" },
             { name = "b", type = "SMALLINT", generated = "a * 2" },
             { name = "c", type = "BIGINT", generated = "CAST(b + 1 AS BIGINT)" },
           ]"#,
    );
}

#[test]
fn a_wide_table_keeps_its_key_and_as_many_constraints_as_fit() {
    let columns: Vec<_> = (0..1026).map(|number| format!("c{number} INT NOT NULL")).collect();
    let sql =
        format!("CREATE TABLE t ({},\nk INT PRIMARY KEY, r INT REFERENCES t)", columns.join(",\n"));
    let built = built_on(&sql, Wire::REFERENCE);
    let lines: Vec<_> = built.warnings.iter().map(|it| it.line).collect();
    assert_eq!(lines, [1024, 1025, 1026, 1027]);
    let key = model(&built).tables[0].columns.field(1026).clone();
    assert_eq!((sql_type_name(&key).as_str(), key.is_nullable()), ("INTEGER", false));
}

#[test]
fn a_later_finding_is_placed_by_the_names_in_it() {
    let finding = |kind: &str, object: &str, column: Option<&str>| {
        let mut finding =
            Finding::new(Rule::WiderSpelling, format!("{kind} main.{object}: a cause"));
        (finding.schema, finding.object) = (Some(vec!["main".into()]), Some(object.into()));
        finding.column_path = column.map(|name| vec![name.into()]);
        finding
    };
    let findings =
        [finding("view", "open_orders", None), finding("table", "orders", Some("status"))];
    let located = built_on(SHOP_SQL, Wire::REFERENCE).locator.locate(&findings);
    assert_eq!(places(&located), ["16:5 wider_spelling", "19:13 wider_spelling"]);
}
