//! How a table is read and written: its calls, `files`, statistics and layout.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UnionArray};
use arrow_schema::{DataType, Field, Schema, UnionFields};

use super::fields::described_field;
use super::node::{Entry, Node};
use super::values::{attributes, named_values, options, typed};
use crate::builder::{Call, Table};
use crate::constant::{self, Constant};
use crate::model::{
    BindResult, LayoutCoverage, NullOrder, ScanPlanning, SortDirection, SortKey, SqlExpression,
    Statistics, TableLayout,
};
use crate::source::Location;

const CALL_KEYS: &[&str] = &["function", "schema", "arguments", "named_arguments", "extensions"];
const LAYOUT_KEYS: &[&str] = &["partition_by", "sorted_by", "coverage"];
const SORT_KEYS: &[&str] = &["sql", "direction", "nulls"];
const BIND_KEYS: &[&str] = &["columns", "metadata", "attributes"];
const STATISTICS_KEYS: &[&str] = &[
    "column",
    "min",
    "max",
    "has_null",
    "has_not_null",
    "distinct_count",
    "contains_unicode",
    "max_string_length",
];
/// The statistics that follow `min` and `max`, with their types.
pub(crate) const COUNTED_STATISTICS: [(&str, DataType); 5] = [
    ("has_null", DataType::Boolean),
    ("has_not_null", DataType::Boolean),
    ("distinct_count", DataType::Int64),
    ("contains_unicode", DataType::Boolean),
    ("max_string_length", DataType::UInt64),
];

/// Applies the keys for calls, statistics and layout. The table must already have its columns.
pub(super) fn apply(entry: &Entry, table: Table, location: &Location) -> Table {
    let scan = match (entry.get("scan"), entry.get("files")) {
        (Some(_), Some(node)) => node.refuse("`files` is the short form of `scan`; give only one"),
        (Some(node), None) => call(node),
        (None, node) => node.and_then(|node| files(node, location)),
    };
    let statistics = statistics(entry, &table);
    let call = |key| entry.read(key, call).map(Into::into);
    table.edit(|table| {
        table.scan_function = scan.map(Into::into);
        table.insert_function = call("insert");
        table.update_function = call("update");
        table.delete_function = call("delete");
        table.write_result_modes = entry.nullable_texts("write_results");
        table.cardinality_estimate = entry.read("cardinality", Node::integer);
        table.cardinality_max = entry.read("max_cardinality", Node::integer);
        table.supports_column_statistics = entry.when("supports_statistics").is_some();
        table.column_statistics = statistics;
        table.bind_result = entry.read("bind", bind);
        table.options = options(entry);
        table.layout = entry.read("layout", |node| layout(node, &table.schema_path));
        let planning = entry.read("scan_planning", |node| node.keyword(ScanPlanning::ALL));
        table.scan_planning = planning.unwrap_or_default();
        table.columns.metadata.extend(entry.texts_by_key("metadata"));
    })
}

fn call(node: Node) -> Option<Call> {
    let entry = node.entry("call", CALL_KEYS)?;
    let call = Call::new(entry.require("function")?.text()?);
    let call = entry.apply("schema", Node::names, call, Call::in_schema);
    let arguments = entry.items("arguments").into_iter().filter_map(|node| typed(node, None));
    let call = arguments.fold(call, Call::typed_argument);
    let call = named_values(&entry, "named_arguments").into_iter().fold(call, Call::typed_named);
    Some(entry.items("extensions").into_iter().filter_map(Node::text).fold(call, Call::extension))
}

fn files(node: Node, location: &Location) -> Option<Call> {
    let pattern = node.text()?.trim();
    let is_absolute = pattern.contains("://") || std::path::Path::new(pattern).is_absolute();
    let path = match is_absolute {
        true => pattern.to_owned(),
        false => location.glob(pattern.trim_start_matches("./")),
    };
    let (folders, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
    let name = name.to_ascii_lowercase();
    let has = |extensions: &[&str]| extensions.iter().any(|extension| name.ends_with(extension));
    if has(&[".parquet", ".parq", ".pq"]) {
        Some(Call::read_parquet(&path, folders.contains(['=', '*'])))
    } else if has(&[".csv", ".csv.gz", ".csv.zst"]) {
        Some(Call::new("read_csv").argument(path))
    } else {
        node.refuse(
            "`files` is a path or glob that ends in .parquet or .csv, such as \
             \"orders/*.parquet\"; for other files write a `scan`",
        )
    }
}

fn bind(node: Node) -> Option<BindResult> {
    let entry = node.entry("bind result", BIND_KEYS)?;
    let fields: Vec<_> = entry.items("columns").into_iter().filter_map(described_field).collect();
    let mut result = BindResult::from(Schema::new(fields));
    result.output_schema.metadata.extend(entry.texts_by_key("metadata"));
    attributes(&entry, "BindResponse", &["output_schema"], &mut result.extra);
    Some(result)
}

fn layout(node: Node, schema: &[String]) -> Option<TableLayout> {
    let entry = node.entry("layout", LAYOUT_KEYS)?;
    let expression = |node: Node| Some(SqlExpression::scalar(schema, node.text()?));
    let sort_key = |node: Node| {
        if node.is_text() {
            return Some(SortKey { expression: expression(node)?, ..SortKey::default() });
        }
        let entry = node.entry("sort key", SORT_KEYS)?;
        let direction = entry.read("direction", |node| node.keyword(SortDirection::ALL));
        let null_order = entry.read("nulls", |node| node.keyword(NullOrder::ALL));
        Some(SortKey {
            expression: expression(entry.require("sql")?)?,
            direction: direction.unwrap_or_default(),
            null_order: null_order.unwrap_or_default(),
            ..SortKey::default()
        })
    };
    let coverage = entry.read("coverage", |node| node.keyword(LayoutCoverage::ALL));
    Some(TableLayout {
        partition_by: entry.items("partition_by").into_iter().filter_map(expression).collect(),
        sorted_by: entry.items("sorted_by").into_iter().filter_map(sort_key).collect(),
        coverage: coverage.unwrap_or_default(),
        ..TableLayout::default()
    })
}

fn statistics(entry: &Entry, table: &Table) -> Option<Statistics> {
    let node = entry.get("statistics")?;
    let rows: Vec<_> =
        node.items().into_iter().filter_map(|it| it.entry("statistic", STATISTICS_KEYS)).collect();
    let types: foldhash::HashMap<_, _> =
        table.fields().map(|field| (field.name().as_str(), field)).collect();
    let mut cells: [Vec<(DataType, Constant)>; 8] = Default::default();
    for row in &rows {
        let name = row.require("column").and_then(Node::text).unwrap_or_default();
        let cell = |key, implied: Option<&Field>| {
            let read = |node| {
                let array = typed(node, implied)?.array;
                Some((array.data_type().clone(), Constant::read(&array, 0)?))
            };
            row.read(key, read).unwrap_or((DataType::Null, Constant::Null))
        };
        cells[0].push((DataType::Utf8, Constant::Text(name.to_owned())));
        cells[1].push(cell("min", types.get(name).copied()));
        cells[2].push(cell("max", types.get(name).copied()));
        for ((key, data_type), cells) in COUNTED_STATISTICS.into_iter().zip(&mut cells[3..]) {
            cells.push(cell(key, Some(&Field::new(key, data_type, true))));
        }
    }
    let rows = statistics_batch(&cells).map_or_else(|cause| node.refuse(&cause), Some)?;
    let metadata = entry.texts_by_key("statistics_metadata");
    let metadata = metadata.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
    Some(Statistics { rows, metadata })
}

fn statistics_batch(cells: &[Vec<(DataType, Constant)>; 8]) -> Result<RecordBatch, String> {
    let plain = |cells: &[(DataType, Constant)], data_type: &DataType| {
        constant::array(&Vec::from_iter(cells.iter().map(|(_, value)| value)), data_type)
    };
    let mut types = Vec::new();
    for (data_type, _) in cells[1..3].iter().flatten().filter(|(_, it)| *it != Constant::Null) {
        if !types.contains(&data_type) {
            types.push(data_type);
        }
    }
    if types.is_empty() {
        types.push(&DataType::Null);
    }
    let mut columns = vec![("column_name", plain(&cells[0], &DataType::Utf8)?, true)];
    columns.push(("min", bounds(&cells[1], &types)?, true));
    columns.push(("max", bounds(&cells[2], &types)?, true));
    for ((key, data_type), cells) in COUNTED_STATISTICS.into_iter().zip(&cells[3..]) {
        columns.push((key, plain(cells, &data_type)?, true));
    }
    RecordBatch::try_from_iter_with_nullable(columns).map_err(|error| error.to_string())
}

/// Builds the `min` or `max` column. On the wire it is a sparse union with one member for each
/// type, and each member is named after its position.
fn bounds(cells: &[(DataType, Constant)], types: &[&DataType]) -> Result<ArrayRef, String> {
    let member = |(at, data_type): (usize, &&DataType)| {
        Field::new(at.to_string(), DataType::clone(data_type), true)
    };
    let members = UnionFields::try_from_fields(types.iter().enumerate().map(member))
        .map_err(|_| "the bounds have more than 128 types")?;
    let child = |wanted: &&DataType| {
        let values =
            cells.iter().map(|(it, value)| if it == *wanted { value } else { &Constant::Null });
        constant::array(&Vec::from_iter(values), wanted)
    };
    let children = types.iter().map(child).collect::<Result<_, _>>()?;
    let id = |(data_type, _): &(DataType, _)| types.iter().position(|it| *it == data_type);
    let ids = cells.iter().map(|cell| id(cell).unwrap_or(0) as i8).collect();
    let union = UnionArray::try_new(members, ids, None, children);
    Ok(Arc::new(union.map_err(|error| error.to_string())?))
}
