//! Schemas, views, and the parts that several kinds of object share.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::ipc::{Cell, Fault, Mapping, Reader, Result, Row, Values};
use crate::model::{
    EvaluationContext, ObjectRef, OptionState, Path, Schema, SqlExpression, TextMap, View,
    ViewSecurity,
};
use crate::report::Quoted;
use crate::{Invalid, Rule, Wire, limits};

/// The end of a stream: a continuation marker and a length of zero.
const END_MARKER: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];

pub(super) fn schema(reader: &mut Reader, mut row: Row<'_>) -> Result<Schema> {
    Ok(Schema {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        path: row.take("path").strings(),
        estimated_object_count: row
            .take("estimated_object_count")
            .present()
            .map(|cell| map(reader, cell, Cell::integer)),
        options: reader.optional(row.take("options"), OPTION_STATE)?,
        extra: row.rest(),
    })
}

pub(super) fn view(reader: &mut Reader, mut row: Row<'_>) -> Result<View> {
    Ok(View {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        name: row.take("name").string(),
        schema_path: row.take("schema_path").strings(),
        definition: row.take("definition").string(),
        column_comments: text_map(reader, row.take("column_comments")),
        aliases: row.take("aliases").strings(),
        security: enumeration(row.take("security"), ViewSecurity::from_wire)?,
        extra: row.rest(),
    })
}

pub(super) const OBJECT_REF: Mapping<ObjectRef> = ("CatalogObjectRef", |_, mut row| {
    Ok(ObjectRef {
        kind: row.take("kind").string(),
        schema_path: row.take("schema_path").strings(),
        name: row.take("name").string(),
        owner_table: row.take("owner_table").optional_string(),
        extra: row.rest(),
    })
});

pub(super) const SQL_EXPRESSION: Mapping<SqlExpression> = ("SqlExpression", |_, mut row| {
    Ok(SqlExpression {
        sql: row.take("sql").string(),
        profile: row.take("profile").string(),
        schema_path: row.take("schema_path").strings(),
        evaluation_context: evaluation_context(row.take("evaluation_context").fields()),
        extra: row.rest(),
    })
});

pub(super) const OPTION_STATE: Mapping<OptionState> = ("OptionState", |reader, mut row| {
    Ok(OptionState {
        values: options(reader, row.take("values"))?,
        explicit_names: row.take("explicit_names").strings(),
        extra: row.rest(),
    })
});

pub(super) fn evaluation_context(mut row: Row<'_>) -> EvaluationContext {
    EvaluationContext {
        timezone: row.take("timezone").string(),
        collation: row.take("collation").string(),
        default_order: row.take("default_order").string(),
        default_null_order: row.take("default_null_order").string(),
        preserve_insertion_order: row.take("preserve_insertion_order").flag(),
        extra: row.rest(),
    }
}

impl SqlExpression {
    /// Decodes the value of a column's [`GENERATED`](crate::model::keys::GENERATED) or
    /// [`DEFAULT`](crate::model::keys::DEFAULT) key.
    pub fn from_metadata(value: &str) -> Result<Self, Invalid> {
        expression_in_metadata(&mut Reader::new(Wire::REFERENCE), value)
            .map_err(|fault| fault.into_invalid("expression"))
    }
}

/// Decodes a `SqlExpression` record from canonical, padded base64.
pub(crate) fn expression_in_metadata(reader: &mut Reader, value: &str) -> Result<SqlExpression> {
    if value.len() > limits::RECORD_BYTES.div_ceil(3) * 4 {
        return Err(Fault::limit(limits::RECORD_BYTES, "bytes in the record"));
    }
    let bytes = BASE64_STANDARD.decode(value);
    let bytes = bytes
        .map_err(|error| Fault::malformed(format_args!("not standard padded base64: {error}")))?;
    reader.budget.start_object();
    let expression = reader.record(&bytes, SQL_EXPRESSION.0, SQL_EXPRESSION.1)?;
    if bytes.ends_with(&END_MARKER) {
        Ok(expression)
    } else {
        Err(Fault::malformed("the record has no end marker"))
    }
}

/// Decodes one of the model's enumerations. A null, or a field that the wire lacks, becomes the
/// default value.
pub(super) fn enumeration<T: Default>(
    cell: Cell<'_>,
    from_wire: fn(&str) -> Option<T>,
) -> Result<T> {
    if cell.is_null() {
        return Ok(T::default());
    }
    from_wire(cell.text()).or_else(|| from_wire(cell.canonical()?)).ok_or_else(|| {
        Fault::new(Rule::UnknownEnumValue, format_args!("{} is not supported", Quoted(cell.text())))
            .within(cell.name())
    })
}

pub(super) fn paths(cell: Cell<'_>) -> Vec<Path> {
    cell.items().map(Cell::strings).collect()
}

pub(super) fn text_map(reader: &mut Reader, cell: Cell<'_>) -> TextMap {
    map(reader, cell, Cell::optional_string)
}

/// Decodes a map. A repeated key is reported, and its last value wins.
fn map<'a, T>(
    reader: &mut Reader,
    cell: Cell<'a>,
    value_of: fn(Cell<'a>) -> T,
) -> BTreeMap<String, T> {
    let mut map = BTreeMap::new();
    for (key, value) in cell.entries() {
        if map.insert(key.string(), value_of(value)).is_some() {
            reader.defer_finding(
                Rule::RepeatedMapKey,
                format_args!("{} repeats the key {}", cell.name(), Quoted(key.text())),
            );
        }
    }
    map
}

/// Returns a stream's schema, or an error if the stream also has a batch.
pub(super) fn schema_only(cell: Cell<'_>, values: Values) -> Result<arrow_schema::Schema> {
    match values.batches {
        0 => Ok(values.schema),
        _ => Err(Fault::new(Rule::RecordShape, "a schema message must hold no batch")
            .within(cell.name())),
    }
}

/// Returns a stream's batch, or an error unless it is the only batch and has exactly one row.
pub(super) fn one_row(cell: Cell<'_>, values: &Values) -> Result<RecordBatch> {
    let fault =
        || Fault::new(Rule::RecordShape, "this must be one batch of one row").within(cell.name());
    values.one_row().cloned().ok_or_else(fault)
}

/// Decodes one row of named values. Returns `None` if there are no values, which writers encode as
/// zero-length bytes, a schema without a batch, or a batch without rows.
pub(super) fn named_values(reader: &mut Reader, cell: Cell<'_>) -> Result<Option<RecordBatch>> {
    let Some(values) = cell.non_empty().map(|cell| reader.shared_values(cell)).transpose()? else {
        return Ok(None);
    };
    (!values.schema.fields().is_empty()).then(|| one_row(cell, &values)).transpose()
}

/// Decodes one row of options. An empty batch is accepted too, because some writers cannot encode a
/// batch that has one row and no columns.
pub(super) fn options(reader: &mut Reader, cell: Cell<'_>) -> Result<RecordBatch> {
    let values = reader.shared_values(cell)?;
    match &values.first {
        Some((batch, _))
            if values.batches == 1 && batch.num_columns() == 0 && batch.num_rows() == 0 =>
        {
            Ok(batch.clone())
        }
        _ => one_row(cell, &values),
    }
}
