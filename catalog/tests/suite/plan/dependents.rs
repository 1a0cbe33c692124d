//! The views and macros that a breaking step lists.

use pubgate_catalog::plan::Step;
use pubgate_catalog::{Wire, plan};

use super::described;

const ORDERS: &str = "[[table]]\nname = 'orders'\n\
                      columns = [{ name = 'id', type = 'INT' }, { name = 'note', type = 'TEXT' }]\n";

/// The only step of the plan from `ORDERS` to `tables`, where schema `main` also holds these views.
fn step(tables: &str, views: &[(&str, &str)], rest: &str) -> Step {
    let mut others = format!("[[schema]]\nname = 'main'\n{rest}\n");
    for (name, sql) in views {
        others += &format!("[[view]]\nname = '{name}'\nsql = '''{sql} '''\n");
    }
    let [old, new] = [ORDERS, tables].map(|t| described(&(others.clone() + t), Wire::REFERENCE));
    let mut steps = plan(&old, &new).steps;
    assert_eq!(steps.len(), 1, "{steps:?}");
    steps.remove(0)
}

fn listed(step: &Step) -> Vec<String> {
    let mark = |unreadable| if unreadable { "?" } else { "" };
    step.dependents.iter().map(|one| format!("{}{}", one.object, mark(one.unreadable))).collect()
}

#[test]
fn a_dropped_table_lists_what_mentions_it_and_what_could_not_be_read() {
    let views = [
        ("bare", "select 1 from ORDERS"),
        ("qualified", r#"SELECT 1 FROM shop.main."orders""#),
        ("longer_name", "SELECT 1 FROM orders_2"),
        ("in_text", "SELECT 'orders' /* orders */"),
        ("other_schema", "SELECT 1 FROM depot.orders"),
        ("unclosed", "SELECT 'x"),
        ("no_query", "see the wiki"),
        ("dynamic", "FROM query_table(getvariable('t'))"),
    ];
    let rest = "[[schema]]\nname = 'depot'\n\
                [[table]]\nschema = 'depot'\nname = 'orders'\ncolumns = [{ name = 'id', type = 'INT' }]\n\
                [[view]]\nschema = 'depot'\nname = 'own'\nsql = 'FROM orders'\n\
                [[macro]]\nname = 'total'\nsql = '(SELECT count(*) FROM orders)'";
    assert_eq!(
        listed(&step("", &views, rest)),
        [
            "main.bare",
            "main.qualified",
            "main.total",
            "main.dynamic?",
            "main.no_query?",
            "main.unclosed?"
        ]
    );
}

#[test]
fn a_dropped_column_lists_what_names_it_or_takes_every_column() {
    let views = [
        ("counts", "SELECT count(*), id * 2 FROM orders"),
        ("elsewhere", "SELECT note FROM letters"),
        ("from_first", "FROM orders"),
        ("named", "SELECT o.note FROM orders o"),
        ("star", "SELECT o.* FROM orders o"),
    ];
    let narrower = ORDERS.replace(", { name = 'note', type = 'TEXT' }", "");
    assert_eq!(
        listed(&step(&narrower, &views, "")),
        ["main.from_first", "main.named", "main.star"]
    );

    let commented = ORDERS.replace("'TEXT'", "'TEXT', comment = 'Safe'");
    assert_eq!(listed(&step(&commented, &views, "")), [""; 0]);
}

#[test]
fn a_long_list_is_cut_and_counted() {
    let names: Vec<_> = (0..130).map(|number| format!("v{number}")).collect();
    let views: Vec<_> = names.iter().map(|name| (name.as_str(), "FROM orders")).collect();
    let step = step("", &views, "");
    assert_eq!((step.dependents.len(), step.dependents_omitted), (100, 30));
}
