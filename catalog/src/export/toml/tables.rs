//! The keys of `[[table]]`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::Field;
use foldhash::{HashMap, HashSet};

use super::inline::{Inline, Keys};
use super::values::{self, attributes, field_type, named_values, options, take_documentation};
use crate::builder::{derived_id, rewrite_nullability};
use crate::description::{COUNTED_STATISTICS, default_fault};
use crate::export::{constraints, expression};
use crate::model::{
    BindResult, Constraint, ConstraintKind, ForeignKey, Path, SqlExpression, Statistics, Table,
    TableFunction, TableLayout, keys,
};

pub(super) fn table(table: &Table, is_legacy: bool) -> Keys {
    let (mut flags, constraints) = constraint_keys(table);
    let columns = table.columns.fields().iter().map(|field| {
        column(table, field, flags.remove(field.name()).unwrap_or_default(), is_legacy)
    });
    let filters = (table.required_filters.iter())
        .map(|group| Inline::array(group.iter().map(|path| Inline::path(path))));
    let calls = [
        ("scan", &table.scan_function),
        ("insert", &table.insert_function),
        ("update", &table.update_function),
        ("delete", &table.delete_function),
    ];
    let calls = calls.into_iter().filter_map(|(key, it)| Some((key, call(it.as_ref()?))));
    Keys::from_iter(calls)
        .texts("write_results", &table.write_result_modes)
        .maybe("cardinality", table.cardinality_estimate.map(Inline::bare))
        .maybe("max_cardinality", table.cardinality_max.map(Inline::bare))
        .array("columns", columns)
        .array("constraints", constraints)
        .array("required_filters", filters)
        .flag("supports_statistics", table.supports_column_statistics)
        .and(table.column_statistics.as_ref().map(|it| statistics(table, it)).unwrap_or_default())
        .maybe("layout", table.layout.as_ref().map(layout))
        .and(options(table.options.as_ref()))
        .word("scan_planning", table.scan_planning)
        .maybe("bind", table.bind_result.as_ref().map(bind))
        .table("metadata", table.columns.metadata().iter().collect())
}

fn column(table: &Table, field: &Field, flags: Keys, is_legacy: bool) -> Keys {
    let mut rest = field.clone();
    if !is_legacy {
        // The builder derives nullability from the constraints.
        rewrite_nullability(&mut rest, &mut Path::new(), &HashSet::default());
    }
    let documentation = take_documentation(&mut rest);
    let default = take_expression(table, &mut rest, [keys::DEFAULT, keys::LEGACY_DEFAULT]);
    let generated = take_expression(table, &mut rest, [keys::GENERATED, keys::LEGACY_GENERATED]);
    if generated.is_some() {
        rest.metadata_mut().remove(keys::GENERATION);
    }
    // The `default` key refuses SQL that looks like a mistake, and any default on a generated
    // column. Such a default is written under `metadata`, which accepts anything.
    let (default, unusual) = match default {
        Some(sql) if generated.is_some() || default_fault(&sql).is_some() => (None, Some(sql)),
        default => (default, None),
    };
    rest.metadata_mut().extend(unusual.map(|sql| (keys::LEGACY_DEFAULT, sql)));
    let is_row_id = rest.metadata().get(keys::ROW_ID).is_some_and(String::is_empty);
    if is_row_id {
        rest.metadata_mut().remove(keys::ROW_ID);
    }
    let (named, arrow) = field_type(rest);
    (Keys::default().with("name", field.name()).and(named).and(flags))
        .maybe("default", default.as_ref())
        .maybe("generated", generated.as_ref())
        .flag("row_id", is_row_id)
        .and(documentation)
        .table("arrow", arrow)
}

/// Removes a default or generated expression from a field's metadata, and returns its SQL. Returns
/// `None` and leaves the metadata unchanged if the SQL alone would lose information: the field has
/// both `spellings`, or the expression has a non-default dialect, schema or context.
fn take_expression(table: &Table, field: &mut Field, spellings: [&str; 2]) -> Option<String> {
    let found = expression(field, &table.schema_path, spellings)?;
    let has_both = spellings.iter().all(|key| field.metadata().contains_key(key));
    if has_both || found != SqlExpression::scalar(&table.schema_path, &found.sql) {
        return None;
    }
    field.metadata_mut().retain(|key, _| !spellings.contains(&key.as_str()));
    Some(found.sql)
}

/// Splits a table's constraints in two. The map has those that can be written as a key of one
/// column, such as `not_null = true`, by column name. The list has the rest, for `constraints`.
fn constraint_keys(table: &Table) -> (HashMap<String, Keys>, Vec<Keys>) {
    let (mut flags, mut flagged) = (HashMap::<String, Keys>::default(), HashSet::default());
    let mut others = Vec::new();
    for Constraint { reference, definition, .. } in constraints(table) {
        let (kind, paths) = (definition.kind, &definition.column_paths);
        let sql = definition.check_expression.as_ref().map(|check| check.sql.as_str());
        let is_derived = reference.name.is_empty()
            || reference.name == derived_id(kind, &table.name, paths, sql);
        let names = Keys::default()
            .maybe("name", definition.declared_name.as_ref())
            .maybe("id", (!is_derived).then_some(&reference.name));
        let key = kind.as_str().to_ascii_lowercase();
        let target = definition.foreign_key.as_ref().map(|it| target(table, it));
        if let [path] = &paths[..]
            && let [name] = &path[..]
            && names.is_empty()
            && table.columns.fields().find(name).is_some()
            && flagged.insert((name.clone(), kind))
        {
            let keys = flags.entry(name.clone()).or_default();
            *keys = std::mem::take(keys).flag(&key, target.is_none()).maybe("references", target);
            continue;
        }
        let subject = match (kind, sql) {
            (_, Some(sql)) => sql.into(),
            (ConstraintKind::NotNull, _) => Inline::path(&paths.concat()),
            _ => Inline::array(&paths.concat()),
        };
        others.push(Keys::default().with(&key, subject).maybe("references", target).and(names));
    }
    (flags, others)
}

fn target(table: &Table, key: &ForeignKey) -> Keys {
    let schema = &key.referenced_table.schema_path;
    (Keys::default().with("table", &key.referenced_table.name))
        .maybe("schema", (*schema != table.schema_path).then(|| Inline::path(schema)))
        .array("columns", &key.referenced_column_paths.concat())
        .word("on_update", key.on_update)
        .word("on_delete", key.on_delete)
}

fn call(call: &TableFunction) -> Keys {
    let mut named: Vec<_> = call.arguments.iter().flat_map(named_values).collect();
    let mut positional = Vec::new();
    while let Some(at) = named.iter().position(|it| *it.0 == format!("arg_{}", positional.len())) {
        positional.push(named.remove(at).1);
    }
    (Keys::default().with("function", &call.function_name))
        .maybe("schema", call.schema_path.as_deref().map(Inline::path))
        .array("arguments", positional)
        .table("named_arguments", Keys::from_iter(named))
        .array("extensions", &call.required_extensions)
}

fn statistics(table: &Table, Statistics { rows, metadata }: &Statistics) -> Keys {
    let columns: HashMap<_, _> =
        table.columns.fields().iter().map(|it| (it.name().as_str(), &**it)).collect();
    let names = rows.column_by_name("column_name").and_then(|names| names.as_string_opt::<i32>());
    let row = |row: usize| {
        let name = names.map_or("", |names| names.value(row));
        let cell = |key: &'static str, implied: Option<&Field>| {
            let cell = plain(rows.column_by_name(key)?.slice(row, 1))?;
            let field = Field::new("", cell.data_type().clone(), true);
            Some((key, values::value(&field, &cell, 0, implied)))
        };
        let bounds = ["min", "max"].map(|key| cell(key, columns.get(name).copied()));
        let counts = COUNTED_STATISTICS.map(|(key, it)| cell(key, Some(&Field::new("", it, true))));
        Keys::default()
            .with("column", name)
            .and(bounds.into_iter().chain(counts).flatten().collect())
    };
    Keys::default()
        .with("statistics", Inline::array((0..rows.num_rows()).map(row)))
        .table("statistics_metadata", metadata.iter().collect())
}

/// Unwraps any unions and dictionaries around the value in a one-row array. Returns `None` for a
/// null.
fn plain(cell: ArrayRef) -> Option<ArrayRef> {
    if cell.logical_null_count() > 0 {
        None
    } else if let Some(union) = cell.as_union_opt() {
        plain(union.value(0))
    } else if let Some(dictionary) = cell.as_any_dictionary_opt() {
        plain(dictionary.values().slice(dictionary.normalized_keys()[0], 1))
    } else {
        Some(cell)
    }
}

fn layout(layout: &TableLayout) -> Keys {
    let sort_keys = layout.sorted_by.iter().map(|key| {
        let keys = Keys::default().with("sql", &key.expression.sql);
        keys.word("direction", key.direction).word("nulls", key.null_order)
    });
    Keys::default()
        .array("partition_by", layout.partition_by.iter().map(|key| &key.sql))
        .array("sorted_by", sort_keys)
        .word("coverage", layout.coverage)
}

fn bind(result: &BindResult) -> Keys {
    Keys::default()
        .array("columns", result.output_schema.fields().iter().map(|field| values::field(field)))
        .table("metadata", result.output_schema.metadata().iter().collect())
        .and(attributes(&result.extra))
}
