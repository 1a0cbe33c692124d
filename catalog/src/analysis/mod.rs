//! Finds what DuckDB would refuse in a catalog that passes every rule of its wire: names that do
//! not resolve, and types that do not fit.
//!
//! Every finding is a warning, so [`crate::check`] does none of this work and a publication is
//! never refused for it. Nothing is reported for SQL that the parser does not support, or for a
//! name that may come from outside the catalog.

mod bind;
mod builtins;
pub(crate) mod defaults;
pub(crate) mod names;
pub(crate) mod overloads;
pub(crate) mod relation;
pub(crate) mod resolve;
mod signatures;
pub(crate) mod tables;
pub(crate) mod types;

use crate::model::Catalog;
use crate::report::Report;
use crate::{Finding, Rule};
pub(crate) use builtins::is_builtin;
use names::{Definition, Key, SqlNamespace};
use resolve::{ParseCache, ResolvedCatalog};

/// The most findings of one rule.
const FINDINGS_PER_RULE: usize = 100;

/// Warns of each view, macro, default, key and column type that DuckDB would refuse.
///
/// See [`Rule::stops_deployment`] for which findings are certain.
///
/// ```
/// use pubgate_catalog::builder::{CatalogBuilder, View};
/// use pubgate_catalog::{Rule, Wire, analyze};
///
/// let catalog = CatalogBuilder::new(1).view(View::new("recent", "SELECT * FROM orders"));
/// let findings = analyze(&catalog.build(Wire::REFERENCE)?.catalog);
/// assert_eq!(findings[0].rule, Rule::UnknownTable);
/// # Ok::<(), pubgate_catalog::Invalid>(())
/// ```
pub fn analyze(catalog: &Catalog) -> Vec<Finding> {
    let resolved = ResolvedCatalog::of(catalog, &mut ParseCache::default());
    let report = Report::with_room_for_each_rule(FINDINGS_PER_RULE);
    for table in &catalog.tables {
        let at = report.at("table").object(&table.schema_path, &table.name);
        for field in table.columns.fields() {
            let at = at.column(&**field);
            tables::check_column(at, field);
            if let Some(sql) = defaults::default_sql(field) {
                let schema = Key::new(SqlNamespace::Relation, &table.schema_path, "").schema;
                for (rule, cause) in defaults::column_faults(field, &sql, &schema, &resolved) {
                    at.flag(rule, cause);
                }
            }
        }
        tables::check_constraints(at, table, &resolved.names);
    }
    for index in &catalog.indexes {
        let at = report.at("index").object(&index.schema_path, &index.name);
        tables::check_index(at, index, &resolved.names);
    }
    for (position, definition) in resolved.names.definitions.iter().enumerate() {
        let (schema, name) = definition.place();
        let at = report.at(definition.noun()).object(schema, name);
        for (rule, cause) in &resolved.outcome(position).faults {
            at.flag(*rule, cause);
        }
        if let Definition::Macro(family) = definition {
            let parameters = family.overloads.iter().flat_map(|overload| &overload.parameters);
            for cause in parameters.filter_map(defaults::parameter_fault) {
                at.flag(Rule::DefaultType, cause);
            }
        }
    }
    report.finish().expect("these rules are warnings")
}
