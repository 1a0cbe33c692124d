//! A report holds every error, has a bounded size, and escapes users' text.

use pubgate_catalog::model::{Enforcement, ViewSecurity};
use pubgate_catalog::{Catalog, Rule, Wire, check, encode};

use crate::reading::raw::with_cell;
use crate::support::{findings, findings_in, path, stock};

const WIRE: Wire = Wire::REFERENCE;

fn with_views(count: usize, edit: impl Fn(&mut pubgate_catalog::model::View)) -> Catalog {
    let mut catalog = stock(WIRE);
    edit(&mut catalog.views[0]);
    catalog.views = vec![catalog.views[0].clone(); count];
    catalog
        .views
        .iter_mut()
        .enumerate()
        .for_each(|(number, view)| view.name += &number.to_string());
    catalog
}

#[test]
fn all_errors_come_back_together_with_the_warnings() {
    let mut catalog = stock(WIRE);
    catalog.tables[0].constraints[1].enforcement = Enforcement::MetadataOnly;
    catalog.views[0].security = ViewSecurity::Barrier;
    catalog.macros[0].overloads.clear();
    catalog.indexes[0].definition.table.name = "yards".into();
    let invalid = check(&encode(&catalog, WIRE).unwrap(), WIRE).unwrap_err();

    let rules: Vec<_> =
        invalid.findings.iter().chain(&invalid.warnings).map(|finding| finding.rule).collect();
    assert_eq!(
        rules,
        [Rule::ConstraintNotEnforced, Rule::MacroOverloads, Rule::IndexTarget, Rule::BarrierView]
    );
    assert!(invalid.to_string().ends_with("(and 2 more)"));
    let expected = serde_json::json!({
        "rule": "constraint_not_enforced",
        "message": "table main.stock, constraint \"uq\", column label: it is METADATA_ONLY for ALL_ROWS, not ENFORCED for ALL_ROWS",
        "schema": ["main"],
        "object": "stock",
        "constraint_id": "uq",
        "column_path": ["label"],
    });
    assert_eq!(serde_json::to_value(&invalid.findings[0]).unwrap(), expected);
}

#[test]
fn errors_stop_at_a_hundred() {
    assert_eq!(
        findings(&with_views(150, |view| view.schema_path = path(&["gone"])), WIRE).len(),
        100
    );
}

#[test]
fn a_common_warning_leaves_room_for_others() {
    let mut catalog = with_views(150, |view| view.security = ViewSecurity::Barrier);
    catalog.indexes[0].definition.table.name = "Stock".into();
    let found = findings(&catalog, WIRE);
    assert_eq!((found.len(), found[20].rule), (21, Rule::TableSpelling));
}

#[test]
fn a_finding_is_small_and_one_line_whatever_the_names() {
    let hostile = "é\u{1b}[2J\n".repeat(2000);
    let catalog = with_views(1, |view| {
        (view.name, view.schema_path) = (hostile.clone(), vec![hostile.clone(); 100])
    });
    let found = findings(&catalog, WIRE);
    assert_eq!(found.len(), 2);
    for finding in found {
        assert!(
            finding.message.len() <= 1024 && !finding.message.contains(char::is_control),
            "{finding}"
        );
        assert!(
            finding.message.ends_with("4096 bytes")
                || finding.message.ends_with("in that spelling"),
            "{finding}"
        );
        assert!(
            finding.object.unwrap().len() <= 1024 && finding.schema.unwrap().concat().len() <= 1024
        );
    }
}

#[test]
fn an_unreadable_table_is_not_also_reported_as_missing() {
    let envelope =
        with_cell(&encode(&stock(WIRE), WIRE).unwrap(), "tables", "columns", b"nonsense");
    let found: Vec<_> = findings_in(&envelope, WIRE).iter().map(ToString::to_string).collect();
    let expected = |table| {
        format!("error[malformed]: table main.{table}: in columns: not an Arrow IPC stream")
    };
    assert_eq!(found, [expected("stock"), expected("depots")]);
}
