//! Tables and the records nested in them, other than constraints.

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use super::common::{
    OPTION_STATE, SQL_EXPRESSION, enumeration, named_values, paths, schema_only, text_map,
};
use super::constraint::{constraints, legacy_constraints};
use crate::Rule;
use crate::ipc::{Cell, Mapping, Reader, Result, Row};
use crate::model::{
    BindResult, LayoutCoverage, NullOrder, Path, ScanPlanning, SortDirection, SortKey, Statistics,
    Table, TableFunction, TableLayout,
};
use crate::report::Quoted;

pub(super) fn table(reader: &mut Reader, mut row: Row<'_>) -> Result<Table> {
    Ok(Table {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        name: row.take("name").string(),
        schema_path: row.take("schema_path").strings(),
        columns: columns(reader, row.take("columns"))?,
        constraints: constraints(reader, row.take("constraints"))?,
        legacy_constraints: legacy_constraints(reader, &mut row)?,
        definition_revision: row
            .take("definition_revision")
            .present()
            .map(|cell| cell.bytes().to_vec()),
        write_result_modes: text_map(reader, row.take("write_result_modes")),
        supports_column_statistics: row.take("supports_column_statistics").flag(),
        scan_function: unless_empty(reader, row.take("scan_function"), TABLE_FUNCTION)?,
        insert_function: unless_empty(reader, row.take("insert_function"), TABLE_FUNCTION)?,
        update_function: unless_empty(reader, row.take("update_function"), TABLE_FUNCTION)?,
        delete_function: unless_empty(reader, row.take("delete_function"), TABLE_FUNCTION)?,
        cardinality_estimate: row.take("cardinality_estimate").integer(),
        cardinality_max: row.take("cardinality_max").integer(),
        column_statistics: row
            .take("column_statistics")
            .non_empty()
            .map(|cell| statistics(reader, cell))
            .transpose()?,
        bind_result: unless_empty(reader, row.take("bind_result"), BIND_RESULT)?,
        required_filters: required_filters(reader, row.take("required_filters"))?,
        options: reader.optional(row.take("options"), OPTION_STATE)?,
        layout: reader.optional(row.take("layout"), LAYOUT)?,
        scan_planning: enumeration(row.take("scan_planning"), ScanPlanning::from_wire)?,
        extra: row.rest(),
    })
}

/// Decodes an optional record. Zero-length bytes are treated as null.
fn unless_empty<T>(reader: &mut Reader, cell: Cell<'_>, mapping: Mapping<T>) -> Result<Option<T>> {
    cell.non_empty().map(|cell| reader.nested(cell, mapping)).transpose()
}

fn columns(reader: &mut Reader, cell: Cell<'_>) -> Result<Schema> {
    // The field is never null in an envelope, but reads as null if the caller marked it unused.
    if cell.is_null() {
        return Ok(Schema::empty());
    }
    let values = reader.columns(cell)?;
    if let Some((field, key)) = values.repeated_key.as_ref().filter(|_| !reader.wire.is_legacy()) {
        let (field, key) = (Quoted(field), Quoted(key));
        reader.defer_finding(
            Rule::ColumnMetadata,
            format_args!("field {field} repeats the metadata key {key}"),
        );
    }
    schema_only(cell, values)
}

fn statistics(reader: &mut Reader, cell: Cell<'_>) -> Result<Statistics> {
    let values = reader.values(cell)?;
    if values.batches != 1 {
        reader.defer_finding(
            Rule::StatisticsShape,
            format_args!("column_statistics has {} batches, not one", values.batches),
        );
    }
    Ok(match values.first {
        Some((rows, metadata)) => Statistics { rows, metadata },
        None => RecordBatch::new_empty(values.schema.into()).into(),
    })
}

fn required_filters(reader: &mut Reader, cell: Cell<'_>) -> Result<Vec<Vec<Path>>> {
    if !reader.wire.is_legacy() {
        return Ok(cell.items().map(paths).collect());
    }
    reader.each(cell, |reader, group| {
        reader
            .budget
            .spend_values(group.items().map(|path| path.text().matches('.').count()).sum())?;
        Ok(group.items().map(|path| path.text().split('.').map(str::to_owned).collect()).collect())
    })
}

const TABLE_FUNCTION: Mapping<TableFunction> = ("ScanFunctionResult", |reader, mut row| {
    Ok(TableFunction {
        function_name: row.take("function_name").string(),
        arguments: named_values(reader, row.take("arguments"))?,
        required_extensions: row.take("required_extensions").strings(),
        schema_path: row.take("schema_path").present().map(Cell::strings),
        extra: row.rest(),
    })
});

const BIND_RESULT: Mapping<BindResult> = ("BindResponse", |reader, mut row| {
    let output_schema = row.take("output_schema");
    Ok(BindResult {
        output_schema: schema_only(output_schema, reader.values(output_schema)?)?,
        extra: row.rest(),
    })
});

const LAYOUT: Mapping<TableLayout> = ("TableLayout", |reader, mut row| {
    Ok(TableLayout {
        partition_by: reader.list(row.take("partition_by"), SQL_EXPRESSION)?,
        sorted_by: reader.list(row.take("sorted_by"), SORT_KEY)?,
        coverage: enumeration(row.take("coverage"), LayoutCoverage::from_wire)?,
        extra: row.rest(),
    })
});

const SORT_KEY: Mapping<SortKey> = ("SortKey", |reader, mut row| {
    Ok(SortKey {
        expression: reader.nested(row.take("expression"), SQL_EXPRESSION)?,
        direction: enumeration(row.take("direction"), SortDirection::from_wire)?,
        null_order: enumeration(row.take("null_order"), NullOrder::from_wire)?,
        extra: row.rest(),
    })
});
