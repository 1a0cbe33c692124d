//! The rules for a table that need no other object.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, UnionMode};
use foldhash::HashSet;

use super::columns::Columns;
use super::{Context, constraints, ensure, fields, generated, legacy, paths};
use crate::Rule;
use crate::limits::KIB;
use crate::model::{ScanPlanning, Table};
use crate::report::Place;

const DEFINITION_REVISION_BYTES: usize = 64 * KIB;

/// Checks a table. Returns the positions of the well-formed foreign keys, whose targets are looked
/// up later.
pub(super) fn check(at: Place<'_>, table: &Table, context: &mut Context) -> Vec<usize> {
    paths::check(at, table, context);
    let columns = Columns::of(at, table.columns.fields());
    let well_formed_foreign_keys = if context.wire.is_legacy() {
        legacy::check_constraints(at, &table.legacy_constraints, &columns)
    } else {
        let well_formed_foreign_keys = constraints::check(at, table, &columns, context);
        fields::check(at, table, &columns, context);
        generated::check(at, table, &columns, context);
        well_formed_foreign_keys
    };
    check_required_filters(at, table, &columns, context.wire.is_legacy());

    if table.scan_planning == ScanPlanning::Filtered && table.scan_function.is_some() {
        at.flag(Rule::ScanPlanning, "scan_planning is filtered, yet it has a scan_function");
    }
    if table
        .definition_revision
        .as_ref()
        .is_some_and(|token| token.len() > DEFINITION_REVISION_BYTES)
    {
        at.flag(Rule::DefinitionRevision, "its definition_revision exceeds 65,536 bytes");
    }
    if let Some(statistics) = &table.column_statistics {
        check_statistics(at, &statistics.rows);
    }
    if table.options.is_some() {
        context.require("table.options.read");
    }
    if table.layout.is_some() {
        context.require("table.layout.read");
    }
    well_formed_foreign_keys
}

fn check_required_filters(at: Place<'_>, table: &Table, columns: &Columns<'_>, is_legacy: bool) {
    let rule = if is_legacy { Rule::LegacyRequiredFilter } else { Rule::RequiredFilter };
    for group in &table.required_filters {
        ensure(!group.is_empty(), at, Rule::RequiredFilter, "required_filters has an empty group");
        let mut seen = HashSet::default();
        for path in group {
            let at = at.column(path);
            if path.first().and_then(|name| columns.named(name)).is_none() {
                at.flag(
                    Rule::RequiredFilter,
                    "required_filters names it, but there is no such column",
                );
            } else if columns.at_path(path, |_| true).is_none() {
                at.flag(rule, "required_filters names it, but no one field has exactly this path");
            } else if !seen.insert(path) {
                at.flag(rule, "a group of required_filters names it twice");
            }
        }
    }
}

fn check_statistics(at: Place<'_>, rows: &RecordBatch) {
    let is_bound = |found: &DataType| matches!(found, DataType::Union(_, UnionMode::Sparse));
    let expected = [
        ("column_name", Some(DataType::Utf8)),
        ("min", None),
        ("max", None),
        ("has_null", Some(DataType::Boolean)),
        ("has_not_null", Some(DataType::Boolean)),
        ("distinct_count", Some(DataType::Int64)),
        ("contains_unicode", Some(DataType::Boolean)),
        ("max_string_length", Some(DataType::UInt64)),
    ];
    let schema = rows.schema_ref();
    let fits = |name, wanted: &Option<DataType>| {
        let found = schema.fields().find(name).map(|(_, field)| field.data_type());
        found.is_some_and(|found| {
            wanted.as_ref().map_or_else(|| is_bound(found), |wanted| wanted == found)
        })
    };
    match expected.iter().find(|(name, wanted)| !fits(name, wanted)) {
        Some((name, _)) => at.flag(
            Rule::StatisticsShape,
            format_args!("column_statistics lacks {name}, or mistypes it"),
        ),
        None if schema.fields().len() > expected.len() => {
            at.flag(Rule::StatisticsShape, "column_statistics has more than its eight columns");
        }
        None => {}
    }
}
