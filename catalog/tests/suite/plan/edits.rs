//! Single edits to a description, forwards and back.

use pubgate_catalog::plan::{Class, Plan};
use pubgate_catalog::{Wire, plan};

use super::{described, legacy, outline};

const SHOP: &str = r#"
[[table]]
name = "customers"
columns = [
  { name = "id", type = "BIGINT", primary_key = true },
]

[[table]]
name = "orders"
comment = "Placed"
columns = [
  { name = "ref", type = "BIGINT", primary_key = true },
  { name = "code", type = "VARCHAR", not_null = true, unique = true },
  { name = "customer", type = "BIGINT", references = "customers" },
  { name = "qty", type = "INTEGER", check = "qty > 0", default = "1" },
  { name = "ship", type = "STRUCT(street VARCHAR, city VARCHAR)" },
  { name = "note", type = "VARCHAR" },
]

[[view]]
name = "big"
sql = "SELECT ref FROM orders WHERE qty > 9"

[[function]]
name = "twice"
parameters = [{ name = "n", type = "INTEGER" }]
returns = "BIGINT"
description = "Doubles"

[[macro]]
name = "taxed"
parameters = ["cents", { name = "rate", default = 0.2 }]
sql = "cents * (1 + rate)"

[[index]]
name = "by_qty"
table = "orders"
columns = ["qty"]
"#;
const QTY: &str = r#"{ name = "qty", type = "INTEGER", check = "qty > 0", default = "1" },"#;
const CODE: &str = r#"{ name = "code", type = "VARCHAR", not_null = true, unique = true },"#;
const BY_QTY: &str = "[[index]]\nname = \"by_qty\"\ntable = \"orders\"\ncolumns = [\"qty\"]";

/// The plans to the edited shop and back.
fn edited(edits: &[(&str, &str)], wire: Wire) -> [Plan; 2] {
    let text = edits.iter().fold(SHOP.to_owned(), |text, (old, new)| {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        text.replace(old, new)
    });
    let (old, new) = (described(SHOP, wire), described(&text, wire));
    [plan(&old, &new), plan(&new, &old)]
}

#[test]
fn one_edit_is_one_step_each_way_on_both_protocols() {
    let note = r#"{ name = "note", type = "VARCHAR" },"#;
    let (relax, tighten) = ("relaxing drop_constraint", "tightening add_constraint");
    let both = |step| [step, step];
    let cases = [
        (", unique = true", "", [relax, tighten]),
        (", not_null = true", "", [relax, tighten]),
        (r#", check = "qty > 0""#, "", [relax, tighten]),
        (r#", references = "customers""#, "", [relax, tighten]),
        (r#"check = "qty > 0""#, r#"check = "qty > 1""#, both("tightening alter_constraint")),
        (
            r#""ref", type = "BIGINT", primary_key = true"#,
            r#""ref", type = "BIGINT""#,
            ["breaking drop_constraint", "breaking add_constraint"],
        ),
        (
            note,
            r#"{ name = "note", type = "VARCHAR", primary_key = true },"#,
            both("breaking alter_constraint"),
        ),
        (note, "", ["breaking drop_column", "safe add_column"]),
        (CODE, "", ["breaking drop_column", "tightening add_column"]),
        (
            r#"{ name = "ref", type = "BIGINT", primary_key = true },"#,
            "",
            ["breaking drop_column", "breaking add_column"],
        ),
        ("street VARCHAR, ", "", ["breaking drop_column", "safe add_column"]),
        ("city VARCHAR", "city INTEGER", both("breaking retype_column")),
        (
            "street VARCHAR, city VARCHAR",
            "city VARCHAR, street VARCHAR",
            both("breaking reorder_columns"),
        ),
        (r#"default = "1""#, r#"default = "2""#, both("breaking alter_column")),
        (r#"default = "1""#, r#"default = "1", comment = "Tins""#, both("safe set_comment")),
        (r#"comment = "Placed""#, r#"comment = "Made""#, both("safe set_comment")),
        (
            "comment = \"Placed\"",
            "comment = \"Placed\"\ntags = { a = \"b\" }",
            both("safe set_tags"),
        ),
        (
            "comment = \"Placed\"",
            "comment = \"Placed\"\ncardinality = 5",
            both("safe update_statistics"),
        ),
        ("qty > 9", "qty > 8", both("breaking alter_view")),
        (r#""n", type = "INTEGER""#, r#""n", type = "BIGINT""#, both("breaking alter_function")),
        ("Doubles", "Multiplies by two", both("safe set_comment")),
        ("default = 0.2", "default = 0.25", both("breaking alter_macro")),
        (r#"["cents", "#, r#"["cents", "fee", "#, both("breaking alter_macro")),
        ("default = 0.2", "default = 0.2, comment = 'VAT'", both("safe set_comment")),
        (BY_QTY, "", ["safe drop_index", "safe add_index"]),
        (r#"columns = ["qty"]"#, r#"columns = ["note"]"#, both("safe alter_index")),
        (
            r#"columns = ["qty"]"#,
            "columns = [\"qty\"]\nunique = true",
            ["tightening alter_index", "relaxing alter_index"],
        ),
    ];
    for wire in [Wire::REFERENCE, legacy()] {
        for (old, new, expected) in cases {
            let steps = edited(&[(old, new)], wire).map(|plan| {
                assert!(plan.steps.iter().all(|step| step.before != step.after), "{plan:?}");
                let steps = plan.steps.iter().map(|step| format!("{} {}", step.class, step.kind));
                steps.collect::<Vec<_>>().join(", ")
            });
            assert_eq!(steps, expected, "{old} to {new} on {wire}");
        }
    }
}

#[test]
fn the_layout_of_sql_is_no_change() {
    for wire in [Wire::REFERENCE, legacy()] {
        let edits = [("WHERE qty > 9", "/* large */ WHERE  qty>9"), ("(1 + rate)", "(1+rate)")];
        assert_eq!(edited(&edits, wire), [Plan::default(), Plan::default()]);
        let respelt = edited(&[(r#""qty > 0""#, r#""QTY>0""#)], wire);
        assert_eq!(respelt, [Plan::default(), Plan::default()]);
    }
}

#[test]
fn one_description_means_the_same_on_both_protocols() {
    let (old, new) = (described(SHOP, legacy()), described(SHOP, Wire::REFERENCE));
    assert_eq!(outline(&plan(&old, &new)), [""; 0]);
}

#[test]
fn a_dropped_column_takes_the_constraints_and_indexes_that_name_only_it() {
    for wire in [Wire::REFERENCE, legacy()] {
        let [plan, _] = edited(&[(QTY, ""), (BY_QTY, "")], wire);
        assert_eq!(outline(&plan), ["breaking drop_column:main.orders:qty"]);
        let includes = &plan.steps[0].includes;
        assert!(includes[0].ends_with("CHECK (qty > 0)"), "{includes:?}");
        assert_eq!(includes[1..], ["index main.by_qty"]);
    }
}

#[test]
fn a_rule_that_also_names_a_column_that_stays_is_a_step_of_its_own() {
    let table = |rest: &str| {
        let text =
            format!("[[table]]\nname = 't'\ncolumns = [{{ name = 'a', type = 'INT' }}{rest}");
        described(&text, Wire::REFERENCE)
    };
    let old = table(
        ", { name = 'b', type = 'INT' }]\nconstraints = [{ unique = ['a', 'b'], id = 'ab' }]",
    );
    assert_eq!(
        outline(&plan(&old, &table("]"))),
        ["breaking drop_column:main.t:b", "relaxing drop_constraint:main.t:ab"]
    );
}

#[test]
fn a_constraint_is_known_by_what_it_demands() {
    let table = |constraints: &str| {
        let text = format!(
            "[[table]]\nname = 't'\nconstraints = [{constraints}]\n\
             columns = [{{ name = 'a', type = 'INT' }}, {{ name = 'b', type = 'INT' }}]"
        );
        described(&text, Wire::REFERENCE)
    };
    let old = table("{ check = 'a > 0', id = 'c1' }, { check = 'b > 0', id = 'c2' }");
    let cases = [
        ("{ check = 'b > 0', id = 'c1' }", "relaxing drop_constraint:main.t:c1"),
        (
            "{ check = 'a > 0', id = 'c1' }, { check = 'b > 0', id = 'c2', name = 'positive' }",
            "safe rename_constraint:main.t:c2",
        ),
    ];
    for (constraints, step) in cases {
        assert_eq!(outline(&plan(&old, &table(constraints))), [step]);
    }
    let [ab, ba] = ["'a', 'b'", "'b', 'a'"].map(|columns| {
        [
            table(&format!("{{ unique = [{columns}], id = 'k' }}")),
            table(&format!("{{ primary_key = [{columns}] }}")),
        ]
    });
    assert_eq!(plan(&ab[0], &ba[0]), Plan::default());
    assert_eq!(plan(&ab[1], &ba[1]).steps[0].class, Class::Breaking);
}

#[test]
fn one_overload_comes_or_goes_alone() {
    let overload = "[[function]]\nname = 'twice'\nreturns = 'DOUBLE'\n\
                    parameters = [{ name = 'n', type = 'DOUBLE' }]\n[[macro]]";
    let steps = edited(&[("[[macro]]", overload)], Wire::REFERENCE).map(|plan| outline(&plan));
    assert_eq!(
        steps,
        [
            ["safe add_function:main.twice:scalar:DOUBLE"],
            ["breaking drop_function:main.twice:scalar:DOUBLE"]
        ]
    );
}

#[test]
fn names_that_look_alike_have_different_ids_and_stay_text() {
    let view = |schema: &str, name: &str| {
        format!("[[view]]\nschema = \"{schema}\"\nname = \"{name}\"\nsql = 'SELECT 1'\n")
    };
    let schemas = "[[schema]]\nname = 'a'\n[[schema]]\nname = 'a.b'\n";
    let views =
        [("a.b", "c"), ("a", "b.c"), ("a", "b%2Ec"), ("a", "x, $(y)\\u001b[2J\\n"), ("a", "thé")];
    let old = schemas.to_owned() + &views.map(|(schema, name)| view(schema, name)).concat();
    let plan = plan(&described(&old, Wire::REFERENCE), &described(schemas, Wire::REFERENCE));
    assert_eq!(
        plan.steps.iter().map(|step| step.id.as_str()).collect::<Vec<_>>(),
        [
            "drop_view:a.b%252Ec",
            "drop_view:a.b%2Ec",
            "drop_view:a.thé",
            "drop_view:a.x%2C%20%24%28y%29%1B%5B2J%0A",
            "drop_view:a%2Eb.c",
        ]
    );
    assert_eq!(plan.steps[3].object, r#"a."x, $(y)\u{1b}[2J\n""#);
    assert!(!plan.steps[3].consequence.contains(char::is_control));
}
