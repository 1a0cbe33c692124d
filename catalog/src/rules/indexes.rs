//! The rules for index definitions. What the wire forbids is an error, and what only DuckDB's
//! client refuses is a warning.

use foldhash::HashSet;

use super::constraints::reference_error;
use super::{Context, ensure, names};
use crate::Rule;
use crate::limits::LIST_ITEMS;
use crate::model::{Index, IndexConstraintType, IndexDefinition};
use crate::report::{Dotted, Place};

/// Checks an index. Returns true if it is well formed enough to look up its table.
pub(super) fn check(at: Place<'_>, index: &Index, context: &mut Context) -> bool {
    let definition = &index.definition;
    context.require("index.definition.read");
    if definition.constraint_type != IndexConstraintType::None {
        context.require("constraint.records.read");
    }
    names::check(at, "its algorithm", &definition.algorithm);
    check_constraint(at, definition);
    check_options(at, index);
    let table = &definition.table;
    let cause = format_args!("its table is in another schema, {}", Dotted(&table.schema_path));
    ensure(table.schema_path == index.schema_path, at, Rule::IndexUnsupported, cause);
    let table_error = reference_error(table, &table.schema_path, None);
    if let Some(fault) = &table_error {
        at.flag(Rule::IndexDefinition, format_args!("its table {fault}"));
    }
    check_keys(at, definition) && table_error.is_none()
}

fn check_keys(at: Place<'_>, definition: &IndexDefinition) -> bool {
    let count = definition.keys.len();
    let cause = format_args!("it has {count} keys, not 1 to {LIST_ITEMS}");
    let mut well_formed =
        ensure((1..=LIST_ITEMS).contains(&count), at, Rule::IndexDefinition, cause);
    let mut seen = HashSet::default();
    for (position, key) in definition.keys.iter().enumerate() {
        match (&key.column_path, &key.expression) {
            (Some(path), None) => {
                let at = at.column(path);
                well_formed &= names::check_path(at, path);
                ensure(
                    path.len() <= 1,
                    at,
                    Rule::IndexUnsupported,
                    "DuckDB's client cannot index a nested field",
                );
                ensure(seen.insert(path), at, Rule::IndexUnsupported, "the column is a key twice");
            }
            (None, Some(expression)) => {
                let cause = format_args!(
                    "the expression of key {position} is in another schema than the table"
                );
                ensure(
                    expression.schema_path == definition.table.schema_path,
                    at,
                    Rule::IndexDefinition,
                    cause,
                );
                at.flag(
                    Rule::IndexUnsupported,
                    format_args!("key {position} is an expression, which DuckDB's client refuses"),
                );
            }
            _ => {
                at.flag(
                    Rule::IndexDefinition,
                    format_args!("key {position} must be either a column_path or an expression"),
                );
                well_formed = false;
            }
        }
    }
    well_formed
}

fn check_constraint(at: Place<'_>, definition: &IndexDefinition) {
    let table = &definition.table;
    match (definition.constraint_type, &definition.associated_constraint) {
        (IndexConstraintType::Primary, None) => {
            at.flag(Rule::IndexDefinition, "a PRIMARY index needs an associated_constraint")
        }
        (_, None) => {}
        (IndexConstraintType::None, Some(key)) => {
            at.constraint(&key.name)
                .flag(Rule::IndexDefinition, "an index of type NONE has no associated_constraint");
        }
        (_, Some(key)) => {
            let at = at.constraint(&key.name);
            match reference_error(key, &table.schema_path, Some(&table.name)) {
                Some(fault) => at
                    .flag(Rule::IndexDefinition, format_args!("its associated_constraint {fault}")),
                None => at.flag(
                    Rule::IndexUnsupported,
                    "it has an associated_constraint, which DuckDB's client refuses",
                ),
            }
        }
    }
}

fn check_options(at: Place<'_>, index: &Index) {
    let (declared, state) = (&index.definition.options, &index.options);
    let bare = declared.num_columns() == 0
        && declared.num_rows() == 1
        && declared.schema_ref().metadata().is_empty();
    if !bare || !state.explicit_names.is_empty() {
        at.flag(
            Rule::IndexUnsupported,
            "DuckDB's client takes no options: only one row of no columns, without metadata",
        );
    } else if *declared != state.values {
        at.flag(
            Rule::IndexUnsupported,
            "the options in its definition differ from those in its options field",
        );
    }
}
