//! The owned, typed catalog: one model for every wire.
//!
//! The model follows the wire closely and can hold catalogs that break the rules; [`crate::check`]
//! finds those. To make a value, start from `Default` and set its fields. Contract fields that have
//! no field here are kept in [`Extra`].

mod constraint;
mod enums;
mod extra;
mod index;
pub mod keys;
mod routine;
mod table;

use std::collections::BTreeMap;

pub use constraint::{
    Constraint, ConstraintDefinition, ForeignKey, LegacyConstraints, LegacyForeignKey,
};
pub use enums::*;
pub use extra::{Extra, Value};
pub use index::{Index, IndexDefinition, IndexKey};
pub use routine::{Function, Macro, MacroOverload, MacroParameter, ParameterDefaults};
pub use table::{BindResult, OptionState, SortKey, Statistics, Table, TableFunction, TableLayout};

use crate::Counts;

/// The unquoted names that lead to a schema or a field, outermost first. A dot inside a name is not
/// a separator.
pub type Path = Vec<String>;

/// A map of strings, such as an object's tags. The wire allows null values.
pub type TextMap = BTreeMap<String, Option<String>>;

/// A whole snapshot. Objects keep the order of their rows.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Catalog {
    /// The catalog version; 0 means unknown.
    pub version: i64,
    /// A token that readers send back to ask whether the catalog has changed. If it is `None`, they
    /// cannot ask.
    pub etag: Option<String>,
    /// The schemas, each after its parent.
    pub schemas: Vec<Schema>,
    /// The tables of all schemas.
    pub tables: Vec<Table>,
    /// The views of all schemas.
    pub views: Vec<View>,
    /// The functions of all schemas, one for each overload.
    pub functions: Vec<Function>,
    /// The macro families of all schemas.
    pub macros: Vec<Macro>,
    /// The indexes of all schemas.
    pub indexes: Vec<Index>,
    /// Further fields of the response.
    pub extra: Extra,
}

impl Catalog {
    /// The number of objects of each kind.
    pub fn counts(&self) -> Counts {
        Counts {
            schemas: self.schemas.len() as u64,
            tables: self.tables.len() as u64,
            views: self.views.len() as u64,
            functions: self.functions.len() as u64,
            macros: self.macros.len() as u64,
            indexes: self.indexes.len() as u64,
        }
    }
}

/// A schema of the catalog (`SchemaInfo`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// The names of its ancestors, followed by its own name.
    pub path: Path,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// The number of objects of each kind (see [`keys::OBJECT_COUNTS`]). Clients treat the numbers
    /// as estimates, except that they skip a kind whose number is zero.
    pub estimated_object_count: Option<BTreeMap<String, Option<i64>>>,
    /// Its options, in wire 3.0 and later.
    pub options: Option<OptionState>,
    /// Further contract fields.
    pub extra: Extra,
}

/// A view (`ViewInfo`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// The schema that holds it.
    pub schema_path: Path,
    /// Its name.
    pub name: String,
    /// Its comment.
    pub comment: Option<String>,
    /// Its tags.
    pub tags: TextMap,
    /// The query, without `CREATE VIEW`.
    pub definition: String,
    /// Comments by output column.
    pub column_comments: TextMap,
    /// The names of its output columns, in order, in wire 3.0 and later.
    pub aliases: Vec<String>,
    /// Whether it is a security barrier, in wire 3.0 and later.
    pub security: ViewSecurity,
    /// Further contract fields.
    pub extra: Extra,
}

/// A reference to a table or a constraint (`CatalogObjectRef`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ObjectRef {
    /// `table` or `constraint`.
    pub kind: String,
    /// The schema that holds the object.
    pub schema_path: Path,
    /// A table's name or a constraint's id.
    pub name: String,
    /// The table that a constraint belongs to.
    pub owner_table: Option<String>,
    /// Further contract fields.
    pub extra: Extra,
}

impl ObjectRef {
    /// Refers to a table.
    pub fn table(schema_path: &[String], name: impl Into<String>) -> Self {
        Self {
            kind: "table".into(),
            schema_path: schema_path.to_vec(),
            name: name.into(),
            ..Self::default()
        }
    }

    /// Refers to a constraint of a table.
    pub fn constraint(
        schema_path: &[String],
        table: impl Into<String>,
        id: impl Into<String>,
    ) -> Self {
        Self {
            kind: "constraint".into(),
            owner_table: Some(table.into()),
            ..Self::table(schema_path, id)
        }
    }
}

/// SQL with what is needed to evaluate it (`SqlExpression`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SqlExpression {
    /// The text.
    pub sql: String,
    /// Its dialect, normally [`keys::SCALAR_PROFILE`].
    pub profile: String,
    /// The schema in which its names resolve.
    pub schema_path: Path,
    /// The settings under which it is evaluated.
    pub evaluation_context: EvaluationContext,
    /// Further contract fields.
    pub extra: Extra,
}

impl SqlExpression {
    /// A DuckDB scalar expression in the default context.
    pub fn scalar(schema_path: &[String], sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            profile: keys::SCALAR_PROFILE.into(),
            schema_path: schema_path.to_vec(),
            ..Self::default()
        }
    }
}

/// Settings that change what SQL means. `Default` returns the only context that DuckDB's client
/// accepts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EvaluationContext {
    /// `UTC` by default.
    pub timezone: String,
    /// `binary` by default.
    pub collation: String,
    /// `asc` by default.
    pub default_order: String,
    /// `nulls_last` by default.
    pub default_null_order: String,
    /// True by default.
    pub preserve_insertion_order: bool,
    /// Further contract fields.
    pub extra: Extra,
}

impl Default for EvaluationContext {
    fn default() -> Self {
        Self {
            timezone: "UTC".into(),
            collation: "binary".into(),
            default_order: "asc".into(),
            default_null_order: "nulls_last".into(),
            preserve_insertion_order: true,
            extra: Extra::default(),
        }
    }
}
