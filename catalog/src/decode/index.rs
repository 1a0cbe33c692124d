//! Indexes.

use super::common::{OBJECT_REF, OPTION_STATE, SQL_EXPRESSION, enumeration, options, text_map};
use crate::Rule;
use crate::ipc::{Cell, Mapping, Reader, Result, Row};
use crate::limits::RECORD_BYTES;
use crate::model::{
    Index, IndexConstraintType, IndexDefinition, IndexKey, ObjectRef, OptionState, SqlExpression,
    TextMap,
};

pub(super) fn index(reader: &mut Reader, mut row: Row<'_>) -> Result<Index> {
    let schema_path = row.take("schema_path").strings();
    let options = row.take("options");
    let (definition, options, legacy_options) = if reader.wire.is_legacy() {
        (
            legacy_definition(reader, &mut row, &schema_path)?,
            OptionState::default(),
            text_map(reader, options),
        )
    } else {
        (
            size_checked(reader, row.take("definition"), DEFINITION)?,
            size_checked(reader, options, OPTION_STATE)?,
            TextMap::new(),
        )
    };
    Ok(Index {
        comment: row.take("comment").optional_string(),
        tags: text_map(reader, row.take("tags")),
        name: row.take("name").string(),
        schema_path,
        definition,
        options,
        legacy_options,
        extra: row.rest(),
    })
}

fn size_checked<T>(reader: &mut Reader, cell: Cell<'_>, mapping: Mapping<T>) -> Result<T> {
    if cell.bytes().len() > RECORD_BYTES {
        reader.defer_finding(
            Rule::IndexUnsupported,
            format_args!("its {} record exceeds 8 MiB", cell.name()),
        );
    }
    reader.nested(cell, mapping)
}

const DEFINITION: Mapping<IndexDefinition> = ("IndexDefinition", |reader, mut row| {
    Ok(IndexDefinition {
        table: reader.nested(row.take("table"), OBJECT_REF)?,
        algorithm: row.take("algorithm").string(),
        keys: reader.list(row.take("keys"), KEY)?,
        options: options(reader, row.take("options"))?,
        constraint_type: enumeration(row.take("constraint_type"), IndexConstraintType::from_wire)?,
        associated_constraint: reader.optional(row.take("associated_constraint"), OBJECT_REF)?,
        extra: row.rest(),
    })
});

const KEY: Mapping<IndexKey> = ("IndexKey", |reader, mut row| {
    Ok(IndexKey {
        column_path: row.take("column_path").present().map(Cell::strings),
        expression: reader.optional(row.take("expression"), SQL_EXPRESSION)?,
        extra: row.rest(),
    })
});

fn legacy_definition(
    reader: &mut Reader,
    row: &mut Row<'_>,
    schema_path: &[String],
) -> Result<IndexDefinition> {
    let expressions = row.take("expressions");
    // Each key gets a copy of the path and of the default context, so charge the budget for those.
    let path_bytes: usize = schema_path.iter().map(|name| name.len() + size_of::<String>()).sum();
    reader.budget.spend_values(expressions.items().len().saturating_mul(16))?;
    reader.budget.spend_expansion(expressions.items().len().saturating_mul(path_bytes))?;
    let key = |sql: Cell<'_>| IndexKey {
        expression: Some(SqlExpression::scalar(schema_path, sql.text())),
        ..IndexKey::default()
    };
    Ok(IndexDefinition {
        table: ObjectRef::table(schema_path, row.take("table_name").text()),
        algorithm: row.take("index_type").string(),
        keys: expressions.items().map(key).collect(),
        constraint_type: enumeration(row.take("constraint_type"), IndexConstraintType::from_wire)?,
        ..IndexDefinition::default()
    })
}
