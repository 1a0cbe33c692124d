//! Formats the `before` and `after` values of steps.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema};

use super::text::{joined, shown};
use crate::analysis::defaults::default_sql;
use crate::export::sql_value;
use crate::model::{
    Extra, MacroOverload, MacroParameter, OptionState, SortKey, TableFunction, TableLayout,
    TextMap, Value,
};
use crate::sql_type_name;

const NONE: &str = "none";

pub(super) fn optional<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NONE.to_owned(), show)
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    optional(Some(joined(items, ", ")).filter(|text| !text.is_empty()), |text| text)
}

/// A text in quotes.
pub(super) fn text(text: Option<&String>) -> String {
    optional(text, |text| format!("{text:?}"))
}

pub(super) fn map(entries: &TextMap) -> String {
    list(entries.iter().map(|(key, value)| format!("{} = {}", shown(key), text(value.as_ref()))))
}

/// Formats a column as `qty INTEGER NOT NULL DEFAULT 1`.
pub(super) fn column(field: &Field) -> String {
    let not_null = if field.is_nullable() { "" } else { " NOT NULL" };
    let default = default_sql(field).map(|sql| format!(" DEFAULT {sql}")).unwrap_or_default();
    format!("{} {}{not_null}{default}", shown(field.name()), sql_type_name(field))
}

pub(super) fn columns(schema: Option<&Schema>) -> String {
    list(schema.into_iter().flat_map(|schema| schema.fields()).map(|field| column(field)))
}

/// The value in a column of a batch's first row, as SQL.
pub(super) fn cell(batch: &RecordBatch, position: usize) -> String {
    let field = batch.schema_ref().field(position);
    sql_value(field, batch.column(position)).unwrap_or_else(|_| sql_type_name(field))
}

pub(super) fn array(row: &ArrayRef) -> String {
    let field = Field::new("", row.data_type().clone(), true);
    sql_value(&field, row).unwrap_or_else(|_| sql_type_name(&field))
}

pub(super) fn layout(layout: &TableLayout) -> String {
    let partitions = list(layout.partition_by.iter().map(|it| it.sql.clone()));
    let key =
        |it: &SortKey| format!("{} {} NULLS {}", it.expression.sql, it.direction, it.null_order);
    let (order, coverage) = (list(layout.sorted_by.iter().map(key)), layout.coverage);
    format!("partitioned by {partitions}; sorted by {order}; for {coverage}")
}

/// `name = value` for each column of a batch.
pub(super) fn named(batch: Option<&RecordBatch>) -> String {
    list(batch.into_iter().flat_map(|batch| {
        let names = batch.schema_ref().fields().iter().map(|field| shown(field.name()));
        names.enumerate().map(|(at, name)| format!("{name} = {}", cell(batch, at)))
    }))
}

pub(super) fn options(options: Option<&OptionState>) -> String {
    named(options.map(|options| &options.values))
}

pub(super) fn call(call: Option<&TableFunction>) -> String {
    optional(call, |it| format!("{}({})", shown(&it.function_name), named(it.arguments.as_ref())))
}

/// Formats an overload's parameters as `(amount, rate INTEGER := 2)`.
pub(super) fn parameters(overload: &MacroOverload) -> String {
    let parameter = |it: &MacroParameter| {
        let declared = it.declared_type.iter().flat_map(|schema| schema.fields());
        let declared: String = declared.map(|field| format!(" {}", sql_type_name(field))).collect();
        let default = it.default_value.as_ref().filter(|batch| batch.num_columns() > 0);
        let default = default.map(|batch| format!(" := {}", cell(batch, 0))).unwrap_or_default();
        format!("{}{declared}{default}", shown(&it.name))
    };
    format!("({})", joined(overload.parameters.iter().map(parameter), ", "))
}

pub(super) fn overload(overload: &MacroOverload) -> String {
    format!("{} AS {}", parameters(overload), overload.definition)
}

pub(super) fn extra(extra: &Extra, name: &str) -> String {
    optional(extra.get(name), value)
}

fn value(shown: &Value) -> String {
    match shown {
        Value::Null => NONE.to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(number) => number.to_string(),
        Value::UInt(number) => number.to_string(),
        Value::Text(content) => text(Some(content)),
        Value::Bytes(bytes) => format!("0x{}", hex::encode(bytes)),
        Value::List(items) => format!("[{}]", joined(items.iter().map(value), ", ")),
        Value::Map(pairs) => {
            list(pairs.iter().map(|(k, v)| format!("{} = {}", value(k), value(v))))
        }
        Value::Struct(fields) => list(fields.iter().map(|(k, v)| format!("{k} = {}", value(v)))),
    }
}
