//! What `analyze` finds, and what it leaves alone.

use std::collections::BTreeSet;
use std::sync::Arc;

use pubgate_catalog::arrow_schema::{DataType, Field, UnionFields, UnionMode};
use pubgate_catalog::builder::{CatalogBuilder, Column, Table, View};
use pubgate_catalog::source::Options;
use pubgate_catalog::{
    Catalog, Finding, Rule, Wire, analyze, check, ddl, decode, sql_field, sql_type_name, synthetic,
};

use crate::support::wire;

/// Each line's verdict and SQL. The first is the schema.
fn definitions() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("../../fixtures/definitions.txt").lines();
    lines.filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

/// The rules that these tests break.
pub(crate) fn rules() -> impl Iterator<Item = Rule> {
    let is_used = |rule: &Rule| definitions().any(|(verdict, _)| verdict == rule.code());
    Rule::ALL.iter().copied().filter(is_used).chain([Rule::UnreadableType])
}

fn of_views(views: impl IntoIterator<Item = (String, String)>) -> Vec<Finding> {
    let table = Table::new("t").column(Column::new("a", DataType::Int32));
    let add = |catalog: CatalogBuilder, (name, sql)| catalog.view(View::new(name, sql));
    let catalog = views.into_iter().fold(CatalogBuilder::new(1).table(table), add);
    analyze(&catalog.build(Wire::REFERENCE).unwrap().catalog)
}

fn of_view(sql: &str) -> Vec<Finding> {
    of_views([("v".to_owned(), sql.to_owned())])
}

fn with_column(column: impl Into<Column>, wire: Wire) -> Catalog {
    let catalog = CatalogBuilder::new(1).table(Table::new("t").column(column.into()));
    catalog.build(wire).unwrap().catalog
}

fn codes(findings: &[Finding]) -> Vec<&'static str> {
    findings.iter().map(|finding| finding.rule.code()).collect()
}

#[test]
fn each_definition_gives_its_rule_or_nothing() {
    let (_, schema) = definitions().next().unwrap();
    let mut failures = Vec::new();
    for (verdict, sql) in definitions().skip(1) {
        let is_query = !sql.starts_with("CREATE");
        let text = format!("{schema} {}", if is_query { "CREATE VIEW v AS SELECT 1" } else { sql });
        let built = ddl::build(&text, &Options::default()).unwrap_or_else(|e| panic!("{sql}: {e}"));
        let mut catalog = decode(&built.bytes, built.wire).unwrap();
        if is_query {
            catalog.views[0].definition = sql.to_owned();
        }
        let findings = analyze(&catalog);
        let expected = BTreeSet::from_iter((verdict != "ok").then_some(verdict));
        if BTreeSet::from_iter(codes(&findings)) != expected {
            failures.push(format!("{verdict} {sql}: {findings:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_name_that_may_come_from_outside_gives_nothing() {
    for sql in [
        "SELECT x FROM lake.orders",
        "SELECT x FROM lake.main.t",
        "SELECT x, a FROM t, 'orders.parquet'",
        "SELECT x FROM \"data/orders.csv\", orders.csv",
        "SELECT x FROM read_parquet(orders, hive_partitioning = true)",
        "SELECT st_area(a), geo.area(a), a::geography FROM t",
        "SELECT a, an_aggregate(a) FROM t GROUP BY a",
        "SELECT a <<= '10.0.0.0/8', a >>= a FROM t",
        "SELECT upper('joined'\n'lines')",
        "FROM other.main.v",
        "SELECT x FROM t MATCH_RECOGNIZE (PATTERN (p))",
    ] {
        assert_eq!(of_view(sql), [], "{sql}");
    }
}

#[test]
fn a_finding_names_its_object_and_suggests_the_nearest_name() {
    let findings = of_view("SELECT totl FROM (SELECT a AS total FROM t)");
    assert_eq!(findings[0].object.as_deref(), Some("v"));
    assert_eq!(
        findings[0].message,
        "view main.v: it names the column \"totl\", which is not there; did you mean `total`?"
    );
    assert_eq!(codes(&of_view("SELEKT ((((")), ["sql_syntax"]);
    assert_eq!(codes(&of_view("SELECT 'a")), ["sql_syntax"]);
}

#[test]
fn a_default_has_to_fit_on_both_protocols() {
    let (fits, misfit) = (None, Some("default_type"));
    for wire in [Wire::REFERENCE, wire("vgi.v2/2.2")] {
        for (sql_type, default, code) in [
            ("INTEGER", "' 1.5e1 '", fits),
            ("INTEGER", "'0x1F'", fits),
            ("INTEGER", "'many'", misfit),
            ("TINYINT", "127.4", fits),
            ("TINYINT", "128", misfit),
            ("UINTEGER", "-1", misfit),
            ("DECIMAL(5,2)", "1000", misfit),
            ("BIGINT", "9.2e18", fits),
            ("BIGINT", "1e300", misfit),
            ("DOUBLE", "1e300", fits),
            ("DOUBLE", "'-inf'", fits),
            ("BOOLEAN", "'yes'", fits),
            ("BOOLEAN", "'on'", misfit),
            ("DATE", "'2028/2/29'", fits),
            ("DATE", "'2030-02-30'", misfit),
            ("DATE", "now()", fits),
            ("DATE", "0", misfit),
            ("INTEGER", "CURRENT_DATE", misfit),
            ("UUID", "uuid()", fits),
            ("INTEGER[]", "'{}'", misfit),
            ("VARCHAR", "an_extension(1)", fits),
            ("BIGINT", "nextval('nope')", Some("unknown_sequence")),
            ("BIGINT", "nextval('other.ids')", fits),
            ("BIGINT", "1 +", Some("sql_syntax")),
        ] {
            let catalog = with_column(Column::sql("v", sql_type).unwrap().default(default), wire);
            assert_eq!(codes(&analyze(&catalog)), Vec::from_iter(code), "{sql_type} {default}");
        }
    }
}

#[test]
fn an_arrow_type_that_duckdb_cannot_read_is_found_at_any_depth() {
    let members = UnionFields::try_from_fields([Field::new("n", DataType::Int32, true)]).unwrap();
    for (data_type, is_readable) in [
        (DataType::Decimal256(60, 2), false),
        (DataType::Decimal256(10, 2), false),
        (DataType::Decimal128(5, -2), false),
        (DataType::Decimal64(10, 2), true),
        (DataType::new_list(DataType::Float16, true), false),
        (DataType::Union(members.clone(), UnionMode::Dense), false),
        (DataType::Union(members, UnionMode::Sparse), true),
    ] {
        let catalog = with_column(Column::new("v", data_type.clone()), Wire::REFERENCE);
        let expected = Vec::from_iter((!is_readable).then_some("unreadable_type"));
        assert_eq!(codes(&analyze(&catalog)), expected, "{data_type}");
    }
}

#[test]
fn a_type_has_the_name_that_duckdb_gives_it() {
    let bool8 = [("ARROW:extension:name", "arrow.bool8")];
    let flag = Field::new("v", DataType::Int8, true).with_metadata(bool8);
    assert_eq!(sql_type_name(&flag), "BOOLEAN");
    assert_eq!(sql_type_name(&Field::new("v", DataType::List(Arc::new(flag)), true)), "BOOLEAN[]");
    assert_eq!(sql_type_name(&sql_field("v", "INTEGER ARRAY[3]").unwrap()), "INTEGER[3]");
}

#[test]
fn publishing_takes_what_the_analysis_warns_of_and_only_certain_findings_stop_a_deployment() {
    let built = CatalogBuilder::new(1).view(View::new("v", "FROM nowhere")).build(Wire::REFERENCE);
    assert_eq!(check(&built.unwrap().bytes, Wire::REFERENCE).unwrap().warnings, []);
    let uncertain: Vec<_> = rules().filter(|rule| !rule.stops_deployment()).collect();
    assert_eq!(
        uncertain,
        [
            Rule::MacroTable,
            Rule::MacroColumn,
            Rule::MacroParameterConflict,
            Rule::MisspeltFunction,
            Rule::MisspeltName,
            Rule::ArrowLambda,
            Rule::UnknownSequence,
            Rule::DefaultText
        ]
    );
}

#[test]
fn the_synthetic_warehouse_gives_nothing() {
    for wire in [Wire::REFERENCE, wire("vgi.v2/2.2")] {
        assert_eq!(analyze(&decode(&synthetic::catalog(120, wire), wire).unwrap()), []);
    }
}

#[test]
fn long_chains_and_deep_nesting_overflow_no_stack() {
    let link = |at| (format!("v{at}"), format!("SELECT *, * FROM v{}", at + 1));
    let last = [("v20".to_owned(), "FROM t".to_owned())];
    assert_eq!(of_views((0..20).map(link).chain(last)), []);

    let link = |at| (format!("v{at}"), format!("SELECT a FROM v{}", at + 1));
    let last = [("v5000".to_owned(), "SELECT a AS b FROM t".to_owned())];
    let findings = of_views((0..5000).map(link).chain(last));
    assert_eq!(findings.iter().map(|it| it.object.as_deref()).collect::<Vec<_>>(), [Some("v4999")]);

    let sum = format!("SELECT {}nothing FROM t", "a + ".repeat(20_000));
    assert_eq!(codes(&of_view(&sum)), ["unknown_column"]);
    for depth in [15, 30, 62, 5000] {
        for (open, close) in [
            ("(", ")"),
            ("abs(", ")::INT[1][1].a.b.f().g().h()"),
            ("(SELECT ", ")"),
            ("(FROM t JOIN t u ON ", " SELECT 1)"),
            ("NOT ", ""),
        ] {
            let sql = format!("SELECT {}1{}", open.repeat(depth), close.repeat(depth));
            assert_eq!(of_view(&sql), [], "{open} {depth}");
        }
    }
}
