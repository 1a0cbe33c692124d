//! The CHECK and generated-column grammars, over the columns of the `stock` table.

use std::sync::LazyLock;

use pubgate_catalog::arrow_schema::DataType::{self, Boolean, Int8, Int16, Int32, Int64, Utf8};
use pubgate_catalog::{Catalog, Finding, Rule, Wire};

use super::columns::generated;
use super::constraints::condition;
use crate::support::{add_column, assert_only, findings, stock};

static STOCK: LazyLock<Catalog> = LazyLock::new(|| {
    let mut catalog = stock(Wire::REFERENCE);
    for name in ["order", "größe", "a\"b", "abs", "date", "x$1", "मात्रा"] {
        add_column(&mut catalog, pubgate_catalog::arrow_schema::Field::new(name, Int8, true));
    }
    catalog
});

fn as_check(sql: &str) -> Vec<Finding> {
    let mut catalog = STOCK.clone();
    condition(&mut catalog).sql = sql.into();
    findings(&catalog, Wire::REFERENCE)
}

fn as_generated(sql: &str, data_type: DataType) -> Vec<Finding> {
    let mut catalog = STOCK.clone();
    add_column(&mut catalog, generated("result", data_type, sql));
    findings(&catalog, Wire::REFERENCE)
}

#[track_caller]
fn assert_gives(sql: &str, findings: &[Finding], rule: Rule) {
    assert_eq!(
        findings.iter().map(|finding| finding.rule).collect::<Vec<_>>(),
        [rule],
        "{sql}: {findings:?}"
    );
}

#[test]
fn a_check_is_one_comparison_of_columns_and_numbers() {
    let accepted = [
        "qty >= 1",
        "0 < total",
        "qty <= total",
        "ratio < 0.75",
        "ratio > -.5",
        "ratio <= 2.5E-3",
        "ratio <> 1.",
        "qty != -1",
        "qty>=-40",
        "total == 12",
        "QTY = 3",
        "\"unit count\" > 0",
        "((qty > 2))",
        "(qty) < (100)",
        "1 < 2",
        "total < 99999999999999999999",
        "\"order\">0",
        "GRößE<1",
        "\"a\"\"b\" = x$1",
        "abs < date",
        "मात्रा > 0",
        "qty\r\n>\t(-1e+3)",
        "qty<>-1",
    ];
    for sql in accepted {
        assert_eq!(as_check(sql), [], "{sql}");
    }
}

#[test]
fn any_other_check_is_refused() {
    let outside_grammar = [
        "qty",
        "qty > 0 AND qty < 50",
        "0 < qty < 50",
        "NOT qty = 3",
        "qty + 1 > total",
        "abs(ratio) < 1",
        "qty::BIGINT > 0",
        "qty!=-1",
        "qty > +5",
        "qty BETWEEN 1 AND 9",
        "qty <> NULL",
        "qty > '4'",
        "stock.qty > 0",
        "",
        " ",
        "qty > 0\0",
        "order > 0",
        "qty > - -1",
        "-qty < 0",
        "qty > 0x1F",
        "qty > 1e",
        "qty > 1..2",
        "qty > 1_",
        "qty --1 > 0",
        "qty > 0 /*",
        "qty > 0;;",
        "(qty > 0",
        "qty > 0)",
        "\"qty > 0",
        "qty IS NULL",
        "qty > TRUE",
        "qty <=> 1",
        "(qty, total) > 0",
        "qty > $1",
        "(qty > 1) = 1",
    ];
    for sql in outside_grammar {
        assert_gives(sql, &as_check(sql), Rule::CheckGrammar);
    }
    for sql in
        ["price > 0", "hits > 0", "rid > 0", "label = 1", "active = 1", "GRÖßE > 0", "\"\" > 0"]
    {
        assert_gives(sql, &as_check(sql), Rule::CheckColumn);
    }
}

#[test]
fn an_accepted_expression_has_the_type_that_duckdb_gives_it() {
    let accepted = [
        ("qty * 12", Int32),
        ("qty + total", Int64),
        ("-(qty - 3) % 7", Int32),
        ("\"unit count\" + 1", Int16),
        ("abs(total)", Int64),
        ("Upper(label)", Utf8),
        ("label || '''s'", Utf8),
        ("coalesce(qty, total, 0)", Int64),
        ("CAST(qty AS BIGINT) * 1000", Int64),
        ("total::TEXT", Utf8),
        ("qty >= 10 AND NOT active", Boolean),
        ("label IS NOT NULL OR active", Boolean),
        ("lower(label) <> 'n/a'", Boolean),
        ("42", Int32),
        ("CAST(NULL AS BOOL)", Boolean),
        ("2147483648", Int64),
        ("-2147483648", Int32),
        ("9223372036854775807", Int64),
        ("abs + -128", Int8),
        ("abs + 128", Int32),
        ("abs(abs)", Int8),
        ("qty * 3000000000", Int64),
        ("coalesce(NULL, label, 'x')", Utf8),
        ("label || qty + 1", Utf8),
        ("qty + 1 || label = label", Boolean),
        ("NOT NOT qty = 1 IS NULL", Boolean),
        ("(qty < 1) = active", Boolean),
        ("- - qty*-+1", Int32),
        ("-qty::short", Int16),
        ("qty::int1::LOGICAL", Boolean),
        ("CAST(qty > 1 AS signed)", Int32),
        ("'a\\' || 'b'", Utf8),
        ("'--/*'", Utf8),
        ("true", Boolean),
    ];
    for (sql, data_type) in accepted {
        let other = if data_type == Int64 { Int32 } else { Int64 };
        assert_eq!(as_generated(sql, data_type), [], "{sql}");
        assert_gives(sql, &as_generated(sql, other), Rule::GeneratedResultType);
    }
}

#[test]
fn any_other_expression_is_refused() {
    let outside_grammar = [
        "qty / 12",
        "qty * 0.5",
        "total + 9223372036854775808",
        "length(label)",
        "main.upper(label)",
        "stock.qty + 1",
        "CASE WHEN active THEN 1 END",
        "TRY_CAST(label AS INT)",
        "qty::DOUBLE",
        "qty IN (1, 2)",
        "active IS TRUE",
        "label LIKE 'x%'",
        "(SELECT 42)",
        "qty%-2",
        "label||-1",
        "1 < qty < 3",
        "active = NOT active",
        "qty IS NULL IS NULL",
        "qty IS NULL = active",
        "-NOT active",
        "abs()",
        "abs(qty, 1)",
        "abs(*)",
        "coalesce()",
        "coalesce(qty,)",
        "abs(qty)(1)",
        "\"abs\"(qty)",
        "qty;",
        "1e3",
        "-9223372036854775808",
        "qty::INT(3)",
        "qty::INT[]",
        "qty::\"INT\"",
        "qty::CHARACTER",
        "CAST(qty)",
        "qty NOT NULL",
        "qty AS INT",
        "label 'x'",
        "NOT",
        "'open",
    ];
    for sql in outside_grammar {
        assert_gives(sql, &as_generated(sql, Int32), Rule::GeneratedGrammar);
    }
    for sql in ["ratio + 1", "weight + 1", "hits", "size IS NULL"] {
        assert_gives(sql, &as_generated(sql, Int32), Rule::GeneratedReference);
    }
}

#[test]
fn an_expression_that_duckdb_cannot_bind_is_a_warning() {
    for sql in ["lower(qty)", "label + 1", "abs(active)", "coalesce(qty, label)"] {
        assert_only(&as_generated(sql, Int32), Rule::GeneratedResultType, "has no type");
    }
}

#[test]
fn wider_spellings_read_as_their_plain_form_with_a_warning() {
    for sql in [
        "qty /* a /* b */ */ >/**/0",
        "qty > 0 -- c",
        "qty < 1_000",
        "qty > - 5",
        "qty > -(5)",
        "qty > 0 ;",
    ] {
        assert_gives(sql, &as_check(sql), Rule::WiderSpelling);
    }
    let expressions = [
        ("qty ISNULL", Boolean),
        ("qty NOTNULL", Boolean),
        ("E'it\\'s'", Utf8),
        ("total::INT32", Int32),
        ("qty::int64", Int64),
        ("qty::VARCHAR(8)", Utf8),
        ("CAST(qty AS CHARACTER VARYING)", Utf8),
        ("qty + 1_000", Int32),
        ("qty -- 1", Int32),
    ];
    for (sql, data_type) in expressions {
        assert_gives(sql, &as_generated(sql, data_type), Rule::WiderSpelling);
    }
}

#[test]
fn expressions_may_reach_the_limits() {
    let nested_calls = format!("{}qty{}", "abs(".repeat(63), ")".repeat(63));
    let padded = format!("qty{}", " ".repeat((1 << 20) - 3));
    for sql in [
        ["qty"; 64].join("+"),
        nested_calls,
        format!("coalesce({})", ["qty"; 4095].join(",")),
        padded,
    ] {
        assert_eq!(as_generated(&sql, Int32), []);
    }
    assert_eq!(as_generated(&["active"; 4095].join(" OR "), Boolean), []);
}

#[test]
fn expressions_beyond_the_limits_are_refused_on_a_small_stack() {
    let beyond = [
        (["qty"; 65].join("+"), "deep"),
        (["qty"; 2000].join("+"), "deep"),
        (vec!["1"; 400_000].join("+"), "nodes"),
        (["active"; 4096].join(" OR "), "nodes"),
        (["active"; 4096].join(" OR ") + " OR", "well-formed"),
        (format!("qty{}", "::INT".repeat(4000)), "deep"),
        (format!("qty{}", " ISNULL".repeat(100_000)), "nodes"),
        (format!("{}1{}", "(".repeat(10_000), ")".repeat(10_000)), "deep"),
        ("NOT ".repeat(10_000), "deep"),
        ("+-".repeat(400_000), "nodes"),
        ("CAST(".repeat(60), "well-formed"),
        ("coalesce(NOT (".repeat(40), "well-formed"),
        (format!("1{}", " ".repeat(1 << 20)), "1 MiB"),
    ];
    let refuse_all = || {
        for (sql, saying) in beyond {
            assert_only(&as_generated(&sql, Int32), Rule::GeneratedGrammar, saying);
            assert_only(&as_check(&sql), Rule::CheckGrammar, "");
        }
    };
    LazyLock::force(&STOCK);
    std::thread::Builder::new().stack_size(1 << 20).spawn(refuse_all).unwrap().join().unwrap();
}
