//! Edits that look alike and differ in what DuckDB makes of them, and the other way round.

use pubgate_catalog::arrow_schema::{DataType, Field, TimeUnit, UnionFields, UnionMode};
use pubgate_catalog::builder::{CatalogBuilder, Column, Table};
use pubgate_catalog::plan::{Plan, Step};
use pubgate_catalog::source::Options;
use pubgate_catalog::{Catalog, Wire, ddl, decode, plan};

use super::{described, outline};

const TABLES: &str = "CREATE TABLE items (id INTEGER, label VARCHAR, day DATE);
                      CREATE TABLE stock (item INTEGER);";

fn catalog(sql: &str) -> Catalog {
    let built = ddl::build(sql, &Options::default()).unwrap_or_else(|e| panic!("{e}\n{sql}"));
    decode(&built.bytes, built.wire).unwrap()
}

/// The plan of one replacement in `TABLES` and `rest`.
pub(super) fn edited(rest: &str, old: &str, new: &str) -> Plan {
    let before = format!("{TABLES} {rest}");
    assert_eq!(before.matches(old).count(), 1, "{old}");
    plan(&catalog(&before), &catalog(&before.replace(old, new)))
}

pub(super) fn only(plan: Plan) -> Step {
    assert_eq!(plan.steps.len(), 1, "{plan:#?}");
    plan.steps[0].clone()
}

fn listed(step: &Step) -> Vec<String> {
    let through =
        |it: &Option<String>| it.iter().map(|it| format!(" through {it}")).collect::<String>();
    step.dependents.iter().map(|it| format!("{}{}", it.name, through(&it.through))).collect()
}

fn retyped(old: impl Into<Column>, new: impl Into<Column>) -> Vec<String> {
    let [old, new] = [old.into(), new.into()].map(|column| {
        let catalog = CatalogBuilder::new(1).table(Table::new("t").column(column));
        catalog.build(Wire::REFERENCE).unwrap().catalog
    });
    plan(&old, &new).steps.iter().map(|step| step.class.to_string()).collect()
}

#[test]
fn two_arrow_spellings_of_one_type_are_no_change() {
    use DataType::*;
    let field = |data_type| Field::new("v", data_type, true);
    let union = |child: &str, mode| {
        let many = Field::new_list("many", Field::new(child, Int32, true), true);
        field(Union(UnionFields::try_from_fields([field(Int32), many]).unwrap(), mode))
    };
    let marked = |data_type, name| field(data_type).with_metadata([("ARROW:extension:name", name)]);
    let zoned = |unit, zone: &str| field(Timestamp(unit, Some(zone.into())));
    for (old, new, class) in [
        (field(Utf8), field(LargeUtf8), None),
        (field(Utf8View), field(Dictionary(Box::new(Int8), Box::new(Utf8))), None),
        (field(Date32), field(Date64), None),
        (field(Decimal64(9, 2)), field(Decimal128(9, 2)), None),
        (field(Boolean), marked(Int8, "arrow.bool8"), None),
        (
            field(DataType::new_list(Utf8, true)),
            field(DataType::new_large_list(Utf8View, true)),
            None,
        ),
        (zoned(TimeUnit::Microsecond, "UTC"), zoned(TimeUnit::Microsecond, "Etc/UTC"), None),
        (union("item", UnionMode::Sparse), union("element", UnionMode::Sparse), None),
        (union("item", UnionMode::Sparse), union("item", UnionMode::Dense), Some("breaking")),
        (field(Decimal128(9, 2)), field(Decimal256(9, 2)), Some("breaking")),
        (field(Int8), marked(Int8, "arrow.bool8"), Some("breaking")),
        (field(Utf8), marked(Utf8, "arrow.json"), Some("breaking")),
        (field(Utf8), marked(Utf8, "acme.colour"), Some("breaking")),
    ] {
        assert_eq!(retyped(old.clone(), new.clone()), Vec::from_iter(class), "{old} to {new}");
    }
}

#[test]
fn only_a_lossless_widening_is_relaxing() {
    for (narrow, wide, class) in [
        ("INTEGER", "BIGINT", "relaxing"),
        ("UINTEGER", "BIGINT", "relaxing"),
        ("BIGINT", "HUGEINT", "relaxing"),
        ("INTEGER", "DOUBLE", "relaxing"),
        ("INTEGER", "DECIMAL(10,0)", "relaxing"),
        ("FLOAT", "DOUBLE", "relaxing"),
        ("DECIMAL(5,2)", "DECIMAL(7,3)", "relaxing"),
        ("TIMESTAMP_MS", "TIMESTAMP", "relaxing"),
        ("MAP(VARCHAR, INTEGER[])", "MAP(VARCHAR, BIGINT[])", "relaxing"),
        ("INTEGER", "UBIGINT", "breaking"),
        ("INTEGER", "FLOAT", "breaking"),
        ("BIGINT", "DOUBLE", "breaking"),
        ("INTEGER", "DECIMAL(9,0)", "breaking"),
        ("DECIMAL(5,2)", "DECIMAL(5,3)", "breaking"),
        ("TIMESTAMP", "TIMESTAMP_NS", "breaking"),
        ("INTEGER", "VARCHAR", "breaking"),
    ] {
        let [old, new] = [narrow, wide].map(|name| Column::sql("v", name).unwrap());
        assert_eq!(retyped(old.clone(), new.clone()), [class], "{narrow} to {wide}");
        assert_eq!(retyped(new, old), ["breaking"], "{wide} to {narrow}");
    }
}

#[test]
fn sql_is_compared_by_what_reaches_the_result() {
    for (old, new, is_same) in [
        ("SELECT id FROM items", "select ID from \"Items\"", true),
        ("SELECT id FROM items WHERE id > 1", "(SELECT (id) FROM items WHERE ((id) > (1)));", true),
        ("SELECT 1 + 2 * 3 AS n", "SELECT (1 + (2 * 3)) n", true),
        ("SELECT upper(label) FROM items", "SELECT UPPER(label) FROM items", true),
        ("SELECT (id + 1)::BIGINT FROM items", "SELECT CAST(id + 1 AS BIGINT) FROM items", true),
        ("SELECT 1 + 2::BIGINT AS n", "SELECT CAST(1 + 2 AS BIGINT) AS n", false),
        ("SELECT 1::BIGINT AS n", "SELECT TRY_CAST(1 AS BIGINT) AS n", false),
        ("FROM items ORDER BY id", "FROM items ORDER BY id ASC", false),
        ("PIVOT items ON id", "pivot items on id", true),
        ("SELECT 1 + 2 * 3 AS n", "SELECT (1 + 2) * 3 AS n", false),
        ("SELECT 3 - 2 - 1 AS n", "SELECT 3 - (2 - 1) AS n", false),
        ("SELECT NOT true AND false AS n", "SELECT NOT (true AND false) AS n", false),
        ("SELECT -1::VARCHAR AS n", "SELECT (-1)::VARCHAR AS n", false),
        ("SELECT 1 UNION SELECT 2 LIMIT 1", "SELECT 1 UNION (SELECT 2 LIMIT 1)", false),
        ("SELECT id AS total FROM items", "SELECT id AS Total FROM items", false),
        ("SELECT max(id) FROM items", "SELECT max(ID) FROM items", false),
        ("SELECT {a: 1} AS n", "SELECT {A: 1} AS n", false),
        ("SELECT 'a' AS n", "SELECT 'A' AS n", false),
        ("SELECT null AS n", "SELECT \"null\" AS n", false),
        ("FROM \"orders.csv\"", "FROM \"Orders.csv\"", false),
    ] {
        let [old_view, new_view] =
            [old, new].map(|it| catalog(&format!("{TABLES} CREATE VIEW v AS {it}")));
        assert_eq!(plan(&old_view, &new_view).steps.is_empty(), is_same, "{old} to {new}");
    }
    let table = |default: &str, check: &str| {
        let text = format!(
            "[[table]]\nname = 't'\ncolumns = [{{ name = 'v', type = 'DATE', default = '{default}' }}, \
             {{ name = 'n', type = 'INT', check = '{check}' }}]"
        );
        described(&text, Wire::REFERENCE)
    };
    let respelt = plan(&table("current_date", "n > 0"), &table("(CURRENT_DATE)", "((n) > 0)"));
    assert_eq!(outline(&respelt), [""; 0]);
}

#[test]
fn a_new_column_is_breaking_if_a_view_then_fails_or_means_something_else() {
    let join = "FROM items JOIN stock ON item = id";
    for (query, is_broken) in [
        (format!("SELECT label {join}"), true),
        (format!("SELECT items.label {join}"), false),
        (format!("SELECT * {join}"), false),
        (format!("SELECT stock.*, items.* {join}"), true),
        ("SELECT label FROM items, everything".into(), true),
        ("SELECT item AS label FROM stock WHERE label > 0".into(), true),
        ("SELECT (SELECT max(item) FROM stock WHERE label = 'x') AS n FROM items".into(), true),
        ("FROM stock NATURAL JOIN (SELECT id AS item, label FROM items)".into(), true),
        ("FROM stock UNION SELECT 1".into(), true),
        ("SELECT sum(COLUMNS(*)) FROM everything".into(), true),
        ("SELECT sum(COLUMNS(['item'])) FROM stock".into(), false),
        ("UNPIVOT everything ON COLUMNS(*)".into(), true),
        ("PIVOT stock ON item IN (1)".into(), true),
        ("SELECT label FROM stock".into(), false),
    ] {
        let views = format!(
            "CREATE VIEW everything AS FROM stock; CREATE VIEW held AS {query};
             CREATE VIEW above AS SELECT 1 FROM held"
        );
        let step = only(edited(&views, "item INTEGER", "item INTEGER, label VARCHAR"));
        assert_eq!(step.id, "add_column:main.stock:label");
        assert_eq!(step.class.as_str(), if is_broken { "breaking" } else { "safe" }, "{query}");
        if is_broken {
            assert_eq!(listed(&step), ["held", "above through main.held"], "{query}");
        }
    }
}

#[test]
fn a_widening_or_a_new_object_is_breaking_if_a_view_then_fails_or_means_something_else() {
    let typed = "CREATE MACRO f(n INTEGER) AS n; CREATE VIEW v AS SELECT id + 1 AS k FROM items;
                 CREATE VIEW w AS SELECT f(k) FROM v";
    let step = only(edited(typed, "id INTEGER", "id BIGINT"));
    assert_eq!((step.class.as_str(), listed(&step)), ("breaking", vec!["w".to_owned()]));
    assert!(step.consequence.ends_with("no overload of the macro \"f\" takes (BIGINT)."));

    let hiding = "CREATE SCHEMA s; CREATE VIEW s.v AS SELECT upper(label) FROM items; --";
    for added in ["CREATE TABLE s.items (label VARCHAR)", "CREATE MACRO upper(x) AS x"] {
        assert_eq!(only(edited(hiding, "--", added)).class.as_str(), "breaking", "{added}");
    }
    assert_eq!(only(edited(hiding, "--", "CREATE TABLE s.stock (n INT)")).class.as_str(), "safe");
}

#[test]
fn dependents_follow_a_column_through_views_of_views() {
    let views = "CREATE VIEW starred AS FROM items; CREATE VIEW unharmed AS SELECT id FROM starred;
                 CREATE VIEW naming AS SELECT label AS name FROM starred;
                 CREATE VIEW above AS SELECT 1 FROM naming;
                 CREATE VIEW alike AS SELECT id AS label FROM items;
                 CREATE VIEW shadowed AS WITH items AS (SELECT 1 AS label) SELECT label FROM items";
    let step = only(edited(views, " label VARCHAR,", ""));
    assert_eq!(listed(&step), ["naming", "starred", "above through main.naming"]);
}

#[test]
fn an_overload_or_a_parameter_is_safe_unless_a_call_changes() {
    for (old, new, step) in [
        ("(n) AS n * 2", "(n, rate := 2) AS n * 2", "safe alter_macro"),
        ("(n) AS n * 2", "(n, rate := 2) AS n * rate", "safe alter_macro"),
        ("(n) AS n * 2", "(n, rate := 3) AS n * rate", "breaking alter_macro"),
        ("(n) AS n * 2", "(n, rate) AS n * 2", "breaking alter_macro"),
        ("(n := 1) AS n", "(rate := 2, n := 1) AS n", "breaking alter_macro"),
        (
            "() AS TABLE SELECT id FROM items",
            "(id := 2) AS TABLE SELECT id FROM items",
            "breaking alter_macro",
        ),
        ("(n) AS n", "(n) AS n, (n, rate) AS n", "safe add_macro"),
        ("(n) AS n", "(n) AS n, (n, rate := 2) AS n", "breaking add_macro"),
        ("(n INTEGER) AS n", "(n INTEGER) AS n, (n BIGINT) AS n", "safe add_macro"),
        (
            "(d DECIMAL(5,2)) AS d",
            "(d DECIMAL(5,2)) AS d, (d DECIMAL(12,2)) AS d",
            "breaking add_macro",
        ),
        ("(a INT, b) AS a", "(a INT, b) AS a, (a, b INT) AS a", "breaking add_macro"),
    ] {
        let found = only(edited(&format!("CREATE MACRO fee{old}"), old, new));
        assert_eq!(format!("{} {}", found.class, found.kind), step, "{old} to {new}");
    }
}

#[test]
fn a_required_column_needs_a_default_that_gives_a_value() {
    for (column, class) in [
        ("n INTEGER NOT NULL DEFAULT 0", "safe"),
        ("n INTEGER NOT NULL", "tightening"),
        ("n INTEGER NOT NULL DEFAULT NULL", "tightening"),
        ("n INTEGER NOT NULL DEFAULT 0 UNIQUE", "tightening"),
        ("n INTEGER DEFAULT 'many'", "tightening"),
    ] {
        let step = only(edited("", "day DATE", &format!("day DATE, {column}")));
        assert_eq!(step.class.as_str(), class, "{column}");
        assert!(!step.consequence.contains("SELECT *"));
    }
    let between = only(edited("", "day DATE", "n INTEGER, day DATE"));
    assert!(between.consequence.contains("SELECT * and inserts without a column list"));
}

#[test]
fn moved_files_show_both_paths_and_keep_the_id_that_they_had() {
    let [old, new] = ["s3://lake/a/*.parquet", "s3://lake/b/*.parquet"].map(|files| {
        let text = format!(
            "[[table]]\nname = 't'\nfiles = '{files}'\ncolumns = [{{ name = 'v', type = 'INT' }}]"
        );
        described(&text, Wire::REFERENCE)
    });
    let step = only(plan(&old, &new));
    assert_eq!(
        (&*step.id, step.former_id.as_deref()),
        ("move_files:main.t", Some("alter_table:main.t"))
    );
    assert_eq!(step.before.as_deref(), Some("'s3://lake/a/*.parquet'"));
    assert_eq!(step.after.as_deref(), Some("'s3://lake/b/*.parquet'"));
}

#[test]
fn a_step_shows_the_old_and_the_new_value_and_a_long_one_where_it_differs() {
    let shown = |step: Step| [step.before, step.after].map(Option::unwrap_or_default);
    assert_eq!(shown(only(edited("", "id INTEGER", "id BIGINT"))), ["INTEGER", "BIGINT"]);
    assert_eq!(shown(only(edited("", ", day DATE", ""))), ["day DATE", ""]);
    assert_eq!(
        shown(only(edited("", "day DATE", "day DATE DEFAULT today()"))),
        ["none", "today()"]
    );
    let long = format!("CREATE VIEW v AS SELECT {}7 AS n", "1 + ".repeat(2000));
    let [before, after] = shown(only(edited(&long, "7", "8")));
    assert!(before.starts_with('…') && before.ends_with("+ 7 AS n") && after.ends_with("+ 8 AS n"));
}

#[test]
fn a_carriage_return_ends_a_comment_in_a_check() {
    let [old, new] = ["n -- at least\r > 0", "n -- at least\r > 5"].map(|condition| {
        let table = Table::new("t").column(Column::sql("n", "INT").unwrap()).check(condition);
        CatalogBuilder::new(1).table(table).build(Wire::REFERENCE).unwrap().catalog
    });
    assert!(!plan(&old, &new).supported());
}
