//! Catalogs as TOML and SQL.

use pubgate_catalog::{Catalog, Wire, decode, export};

use super::details::DETAILS;
use super::{SHOP_SQL, assert_same, built_on, described, legacy, model};
use crate::support::{fixture, stock, wire};

#[track_caller]
fn assert_described_whole(catalog: &Catalog, wire: Wire) {
    let exported = export::toml(catalog, wire);
    assert_eq!(exported.omissions, [""; 0], "{}", exported.text);
    assert_same(catalog, &described(&exported.text, wire));
}

#[test]
fn a_description_loses_nothing_of_what_the_sdks_wrote() {
    for (name, revision) in [
        ("vgi.v2-2.2/library.arrow", "vgi.v2/2.2"),
        ("vgi.v3-3.0/empty.arrow", "vgi.v3/3.0"),
        ("vgi.v3-3.0/shop-v1.arrow", "vgi.v3/3.0"),
        ("vgi.v3-3.0/shop-v2.arrow", "vgi.v3/3.0"),
        ("vgi.v3-3.2/shop-v1.arrow", "vgi.v3/3.2"),
    ] {
        assert_described_whole(&decode(&fixture(name), wire(revision)).unwrap(), wire(revision));
    }
    Wire::all().for_each(|wire| assert_described_whole(&stock(wire), wire));
    assert_described_whole(&described(DETAILS, Wire::REFERENCE), Wire::REFERENCE);
}

#[test]
fn what_a_description_cannot_hold_is_named() {
    let mut catalog = stock(Wire::REFERENCE);
    catalog.macros[0].overloads[0].evaluation_context.timezone = "Asia/Tokyo".into();
    let [omission] = &export::toml(&catalog, Wire::REFERENCE).omissions[..] else { panic!() };
    assert!(
        omission.contains("main.plus") && omission.contains("how it is evaluated"),
        "{omission}"
    );
}

#[test]
fn sql_reads_back_as_the_same_catalog_whatever_its_names_and_comments() {
    let awkward = r#"CREATE SCHEMA "s"";--"; CREATE TABLE "s"";--"."select" ("a
b" STRUCT("x y" INT)[] DEFAULT [], k INT CONSTRAINT "k'" UNIQUE, r INT REFERENCES "select" (k));
        COMMENT ON TABLE "s"";--"."select" IS E'it''s; \\ \r\n\x1b';
        CREATE MACRO m(a := 1, b := 2::BIGINT, c := -0.50, d := 1e-7, e := ['''']) AS TABLE FROM v;"#;
    for wire in [legacy(), Wire::REFERENCE] {
        let catalog = model(&built_on(&format!("{SHOP_SQL}{awkward}"), wire));
        let exported = export::sql(&catalog);
        assert_eq!(exported.omissions, [""; 0]);
        assert_same(&catalog, &model(&built_on(&exported.text, wire)));
        assert_described_whole(&catalog, wire);
    }
}

/// The names of the objects that a script creates, in order.
fn created(sql: &str) -> Vec<&str> {
    let lines = sql.lines().filter(|line| line.starts_with("CREATE"));
    lines.map(|line| line.split('"').nth(1).unwrap()).collect()
}

#[test]
fn each_object_follows_what_it_uses() {
    let sql = "CREATE VIEW a AS SELECT * FROM (SELECT 1), main.b;
        CREATE VIEW b AS SELECT a, later(1) FROM child;
        CREATE MACRO later(x) AS (FROM c);
        CREATE VIEW c AS WITH a AS (SELECT 1) FROM a;
        CREATE TABLE child (a INT REFERENCES parent);
        CREATE TABLE parent (id INT PRIMARY KEY DEFAULT first_id());
        CREATE MACRO first_id() AS 1";
    let exported = export::sql(&model(&built_on(sql, Wire::REFERENCE)));
    assert_eq!(created(&exported.text), ["first_id", "parent", "child", "c", "later", "b", "a"]);
}

#[test]
fn what_would_not_run_is_left_out_with_what_uses_it() {
    let catalog = described(
        r#"function = [{ name = "remote", returns = "INT" }]
           view = [
             { name = "ends", sql = "SELECT 1; COPY t TO 'x'" },
             { name = "closes", sql = "SELECT 1)" },
             { name = "hides", sql = "SELECT 1 -- \r; SELECT 2" },
             { name = "calls", sql = "SELECT remote()" },
             { name = "above", sql = "FROM calls" },
             { name = "fine", sql = "FROM scanned; -- done" },
             { name = "unread", sql = "FROM scanned, bare" },
           ]
           table = [
             { name = "bare", columns = { name = "id", type = "INT", primary_key = true, references = "scanned" } },
             { name = "scanned", files = "/a.parquet", columns = { name = "id", type = "INT", primary_key = true, references = "bare" } },
           ]"#,
        Wire::REFERENCE,
    );
    let (sql, views) = (export::sql(&catalog), export::views(&catalog));
    assert_eq!(created(&sql.text), ["bare", "scanned", "fine", "unread"]);
    assert!(sql.text.contains("AS FROM scanned;\n"));
    assert!(
        sql.omissions.iter().any(|it| it.starts_with("the FOREIGN KEY (id) of table main.bare"))
    );
    assert_eq!(created(&views.text), ["scanned", "fine"]);
    assert_eq!((sql.omissions.len(), views.omissions.len()), (7, 8));
}
