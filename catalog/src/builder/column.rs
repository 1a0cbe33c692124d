//! Columns, and how their Arrow fields are rewritten for a wire: expression metadata and
//! nullability.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Field};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use foldhash::HashSet;

use super::lower::Lowering;
use crate::encode::Writer;
use crate::model::{Constraint, ConstraintKind, Path, SqlExpression, keys};
use crate::rules::columns::{is_ordinary_struct, is_row_id};
use crate::{SqlTypeError, sql_field};

/// A column of a table. It is nullable unless a NOT NULL or PRIMARY KEY constraint names it.
///
/// Any Arrow field converts into one. Its nullability is ignored, and its `default` and
/// `generated_expression` metadata are read as [`default`](Self::default) and
/// [`generated`](Self::generated).
#[derive(Clone, Debug)]
#[must_use]
pub struct Column {
    field: Field,
    tags: BTreeMap<String, String>,
}

impl Column {
    /// A column of an Arrow type.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Field::new(name, data_type, true).into()
    }

    /// A column of a DuckDB type, such as `DECIMAL(10,2)`.
    pub fn sql(name: &str, sql_type: &str) -> Result<Self, SqlTypeError> {
        sql_field(name, sql_type).map(Self::from)
    }

    /// Sets its comment.
    pub fn comment(self, comment: impl Into<String>) -> Self {
        self.with_key(keys::COMMENT, comment)
    }

    /// Adds a tag.
    pub fn tag(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.tags.insert(key.into(), value.into());
        let json = serde_json::to_string(&self.tags).expect("a map of texts is JSON");
        self.with_key(keys::TAGS, json)
    }

    /// Sets its default, as SQL. Text must be in single quotes.
    pub fn default(self, sql: impl Into<String>) -> Self {
        self.with_key(keys::LEGACY_DEFAULT, sql)
    }

    /// Makes it a virtual generated column.
    pub fn generated(self, sql: impl Into<String>) -> Self {
        self.with_key(keys::LEGACY_GENERATED, sql)
    }

    /// Makes it the table's row id.
    pub fn row_id(self) -> Self {
        self.with_key(keys::ROW_ID, "")
    }

    fn with_key(mut self, key: &str, value: impl Into<String>) -> Self {
        self.field.metadata_mut().insert(key, value);
        self
    }
}

impl From<Field> for Column {
    fn from(field: Field) -> Self {
        let tags =
            field.metadata().get(keys::TAGS).and_then(|json| serde_json::from_str(json).ok());
        Self { tags: tags.unwrap_or_default(), field }
    }
}

impl From<Column> for Field {
    fn from(column: Column) -> Self {
        column.field
    }
}

/// Converts a top-level field's raw SQL into the expression records of `vgi.v3`. If the field
/// already has a record, the raw SQL stays, so that the rules report the conflict.
pub(super) fn translate_expressions(field: &mut Field, schema: &[String], lowering: Lowering) {
    let has = |field: &Field, key| field.metadata().contains_key(key);
    if lowering.is_legacy() {
        for key in [keys::GENERATED, keys::DEFAULT].into_iter().filter(|key| has(field, key)) {
            lowering
                .column(field)
                .cannot_express(format!("`{key}` metadata; give the expression as SQL"));
        }
        return;
    }
    let translate = |field: &mut Field, raw_key, key| {
        let sql = field.metadata_mut().remove(raw_key)?;
        field.metadata_mut().insert(key, expression_metadata(lowering.writer, schema, &sql));
        Some(())
    };
    if !has(field, keys::DEFAULT) {
        translate(field, keys::LEGACY_DEFAULT, keys::DEFAULT);
    }
    if !has(field, keys::GENERATED)
        && !has(field, keys::GENERATION)
        && translate(field, keys::LEGACY_GENERATED, keys::GENERATED).is_some()
    {
        field.metadata_mut().insert(keys::GENERATION, "virtual");
    }
}

/// Encodes an expression as the metadata value of a `vgi.v3` field.
pub(crate) fn expression_metadata(writer: Writer, schema: &[String], sql: &str) -> String {
    let record = writer.expression(&SqlExpression::scalar(schema, sql));
    STANDARD.encode(record.expect("vgi.v3 has expression records"))
}

/// The paths that NOT NULL and PRIMARY KEY records name.
pub(crate) fn required_paths(records: &[Constraint]) -> HashSet<&Path> {
    let definitions = records.iter().map(|record| &record.definition);
    definitions
        .filter(|it| matches!(it.kind, ConstraintKind::NotNull | ConstraintKind::PrimaryKey))
        .flat_map(|definition| &definition.column_paths)
        .collect()
}

/// Makes a field non-nullable if and only if its path is in `required`, and does the same for the
/// children of ordinary structs.
pub(crate) fn rewrite_nullability(field: &mut Field, path: &mut Path, required: &HashSet<&Path>) {
    if path.is_empty() && is_row_id(field) {
        return;
    }
    path.push(field.name().clone());
    field.set_nullable(!required.contains(path));
    if let DataType::Struct(children) = field.data_type()
        && is_ordinary_struct(field)
    {
        let mut children: Vec<Field> = children.iter().map(|child| Field::clone(child)).collect();
        children.iter_mut().for_each(|child| rewrite_nullability(child, path, required));
        field.set_data_type(DataType::Struct(children.into()));
    }
    path.pop();
}
