//! Each rule, triggered by one fault in a catalog that is otherwise valid.

mod columns;
mod constraints;
mod grammars;
mod legacy;
mod objects;
mod reporting;

use std::collections::BTreeSet;

use pubgate_catalog::{Catalog, Rule, Severity, Wire, check, encode};

use crate::support::{findings, stock};

/// The rule, what its message says, and the fault.
type Case = (Rule, &'static str, fn(&mut Catalog));

/// Each fault must give its finding and no other error, and refuse the catalog exactly if the rule
/// is an error.
fn assert_cases(wire: Wire, cases: &[Case]) {
    let valid = stock(wire);
    let mut failures = Vec::new();
    for (rule, saying, fault) in cases {
        let mut catalog = valid.clone();
        fault(&mut catalog);
        let found = findings(&catalog, wire);
        let given = found.iter().any(|it| it.rule == *rule && it.message.contains(saying));
        let alone =
            found.iter().all(|it| it.rule == *rule || it.rule.severity() == Severity::Warning);
        if !given || !alone {
            failures.push(format!("expected {rule} saying {saying:?}, got {found:#?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Each change must leave the catalog without any finding.
fn assert_harmless(wire: Wire, changes: &[fn(&mut Catalog)]) {
    let valid = stock(wire);
    for (position, change) in changes.iter().enumerate() {
        let mut catalog = valid.clone();
        change(&mut catalog);
        assert_eq!(findings(&catalog, wire), [], "change {position}");
    }
}

#[test]
fn every_rule_that_a_model_can_break_has_a_case() {
    let tables =
        [columns::CASES, constraints::CASES, legacy::CASES, objects::CASES, objects::LISTING_CASES];
    let mut covered: BTreeSet<_> = tables.into_iter().flatten().map(|(rule, ..)| *rule).collect();
    covered.extend(crate::hosting::scans::CASES.iter().map(|(rule, ..)| *rule));
    covered.extend(crate::analysis::rules());
    let rest: Vec<_> =
        Rule::ALL.iter().filter(|rule| !covered.contains(rule)).map(|rule| rule.code()).collect();
    let of_bytes_or_callers = [
        "malformed",
        "contract_mismatch",
        "forbidden_null",
        "unknown_enum_value",
        "transport_metadata",
        "not_modified",
        "declared_mismatch",
        "inexpressible",
        "encoding_variation",
        "repeated_map_key",
        "column_metadata",
    ];
    assert_eq!(rest, of_bytes_or_callers);
}

#[test]
fn the_manual_lists_every_rule_once_with_its_severity_and_remedy() {
    let rows =
        include_str!("../../../../docs/rules.md").lines().filter(|line| line.starts_with("| `"));
    let documented: Vec<_> =
        rows.filter(|row| row.contains("| error |") || row.contains("| warning |")).collect();
    assert_eq!(documented.len(), Rule::ALL.len());
    for rule in Rule::ALL {
        let (start, end) = (
            format!("| `{rule}` | {} |", rule.severity()),
            format!("| {} |", rule.remedy().replace('|', "\\|")),
        );
        let matching =
            documented.iter().filter(|row| row.starts_with(&start) && row.ends_with(&end));
        assert_eq!(matching.count(), 1, "docs/rules.md needs one row {start} … {end}");
    }
}

#[test]
fn required_profiles_follow_the_contents() {
    let profiles = |catalog: &Catalog, wire| {
        check(&encode(catalog, wire).unwrap(), wire).unwrap().required_profiles
    };
    let named =
        |names: &[&str]| names.iter().map(|name| format!("vgi.{name}.v1")).collect::<Vec<_>>();
    let (wire, legacy) = (Wire::REFERENCE, crate::support::wire("vgi.v2/2.2"));
    assert_eq!(profiles(&stock(legacy), legacy), named(&[]));

    let mut catalog = stock(wire);
    assert_eq!(
        profiles(&catalog, wire),
        named(&["constraint.records.read", "expression.duckdb.scalar", "index.definition.read"])
    );

    catalog.tables.truncate(1);
    catalog.tables[0].constraints.clear();
    crate::support::edit_columns(&mut catalog, |fields| {
        fields.iter_mut().for_each(|field| field.set_nullable(true))
    });
    assert_eq!(profiles(&catalog, wire), named(&["index.definition.read"]));
    catalog.indexes[0].definition.constraint_type =
        pubgate_catalog::model::IndexConstraintType::Unique;
    assert_eq!(
        profiles(&catalog, wire),
        named(&["constraint.records.read", "index.definition.read"])
    );

    catalog.indexes.clear();
    catalog.schemas[0].options = Some(Default::default());
    catalog.tables[0].options = Some(Default::default());
    catalog.tables[0].layout = Some(Default::default());
    catalog.views[0].security = pubgate_catalog::model::ViewSecurity::Barrier;
    crate::support::add_column(&mut catalog, columns::tuple());
    crate::support::add_column(&mut catalog, columns::variant());
    let all = [
        "schema.options.read",
        "table.layout.read",
        "table.options.read",
        "type.tuple",
        "type.variant.parquet",
        "view.barrier.read",
    ];
    assert_eq!(profiles(&catalog, wire), named(&all));
}
