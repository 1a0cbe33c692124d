//! Which views and macros are warned about, and how a warning quotes the source.

use pubgate_catalog::Wire;

use super::built_on;

fn messages(sql: &str, code: &str) -> Vec<String> {
    let warnings = built_on(sql, Wire::REFERENCE).warnings.into_iter();
    warnings.filter(|it| it.code == code).map(|it| it.message).collect()
}

#[test]
fn a_definition_that_compares_a_changed_column_gets_a_warning() {
    let tables = "CREATE TABLE t(m ENUM('sad', 'ok'), a VARCHAR COLLATE NOCASE, n INT);
        CREATE TABLE plain(m VARCHAR, a VARCHAR, other ENUM('x'));
        CREATE VIEW everything AS SELECT * FROM t;
        CREATE MACRO largest(x) AS max(x);";
    let sorts = "m was an ENUM and now sorts alphabetically";
    let compares = "a has lost its collation and now compares as bytes";
    for (query, changes) in [
        ("SELECT max(m) FROM t", &[sorts][..]),
        ("SELECT arg_min(n, t.m) FROM t", &[sorts]),
        ("SELECT n FROM t WHERE m > 'sad'", &[sorts]),
        ("SELECT n FROM t WHERE m BETWEEN 'sad' AND 'ok'", &[sorts]),
        ("SELECT largest(m) FROM t", &[sorts]),
        ("SELECT a FROM everything ORDER BY m", &[sorts, compares]),
        ("SELECT n FROM t WHERE a = 'x'", &[compares]),
        ("SELECT n FROM t WHERE m = 'sad'", &[]),
        ("SELECT max(n) FROM t", &[]),
        ("SELECT max(m), a FROM plain", &[]),
    ] {
        for (noun, head) in [("view", "VIEW v AS"), ("macro", "MACRO v() AS TABLE")] {
            let expected = changes.iter().map(|change| {
                format!("{noun} main.v: its results may change, because the column {change}")
            });
            let found = messages(&format!("{tables} CREATE {head} {query};"), "changed_comparison");
            assert_eq!(found, Vec::from_iter(expected), "{query}");
        }
    }
}

#[test]
fn a_view_over_many_changed_tables_gets_a_warning() {
    let tables: String = (0..50).map(|n| format!("CREATE TABLE t{n}(c{n} ENUM('x'));")).collect();
    let all = Vec::from_iter((0..50).map(|n| format!("t{n}"))).join(", ");
    let sql = format!("{tables} CREATE VIEW v AS SELECT max(c49) FROM {all};");
    assert_eq!(messages(&sql, "changed_comparison").len(), 1);
}

#[test]
fn a_long_check_ends_in_an_ellipsis_and_an_operator_is_not_taken_for_a_column() {
    let condition = format!("rating IN ('{}')", "é".repeat(200));
    let sql = format!("CREATE TABLE t(rating VARCHAR CHECK ({condition}));");
    let shown: String = condition.chars().take(120).collect();
    let expected = format!(
        "table main.t, CHECK ({shown}…): it is left out (IN is not allowed); only vgi.v2/2.2 can hold it"
    );
    assert_eq!(messages(&sql, "check_left_out"), [expected]);
}
