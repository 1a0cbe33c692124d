//! Indexes.

use arrow_array::RecordBatch;

use super::table::no_options;
use super::{Extra, IndexConstraintType, ObjectRef, OptionState, Path, SqlExpression, TextMap};

/// An index (`IndexInfo`).
///
/// When wire 2.2 is decoded, `table_name` becomes an [`ObjectRef::table`] in the index's schema,
/// `index_type` becomes the algorithm, and each of `expressions` becomes a key with a
/// [`SqlExpression::scalar`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Index {
    /// The schema that holds it.
    pub schema_path: Path,
    /// Its name.
    pub name: String,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// What is indexed, and how.
    pub definition: IndexDefinition,
    /// Its options, in wire 3.0 and later.
    pub options: OptionState,
    /// Its options as strings, in wire 2.2 only.
    pub legacy_options: TextMap,
    /// Further contract fields.
    pub extra: Extra,
}

/// What is indexed, and how (`IndexDefinition`).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IndexDefinition {
    /// The table.
    pub table: ObjectRef,
    /// The algorithm, such as `ART`.
    pub algorithm: String,
    /// The keys, in order.
    pub keys: Vec<IndexKey>,
    /// One row of the effective options, the same as in [`Index::options`].
    pub options: RecordBatch,
    /// The kind of constraint that it enforces.
    pub constraint_type: IndexConstraintType,
    /// A reference to the record of the constraint that it enforces.
    pub associated_constraint: Option<ObjectRef>,
    /// Further contract fields.
    pub extra: Extra,
}

impl Default for IndexDefinition {
    fn default() -> Self {
        Self {
            table: ObjectRef::default(),
            algorithm: String::new(),
            keys: Vec::new(),
            options: no_options(),
            constraint_type: IndexConstraintType::None,
            associated_constraint: None,
            extra: Extra::default(),
        }
    }
}

/// One key of an index (`IndexKey`): either a column or an expression, never both.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct IndexKey {
    /// The column.
    pub column_path: Option<Path>,
    /// The expression.
    pub expression: Option<SqlExpression>,
    /// Further contract fields.
    pub extra: Extra,
}
