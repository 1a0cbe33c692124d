//! Schemas, views and indexes.

use std::collections::HashSet;

use super::lower::Lowering;
use super::{IntoPath, default_schema, names};
use crate::Rule;
use crate::model::{
    self, IndexConstraintType, IndexKey, ObjectRef, Path, SqlExpression, ViewSecurity,
};
use crate::report::Quoted;
use crate::sql_type::sql_path;

/// A schema.
#[derive(Clone, Debug)]
#[must_use]
pub struct Schema {
    pub(super) object: model::Schema,
}

impl Schema {
    /// A schema by its name, or by its path if it is nested in another.
    pub fn new(path: impl IntoPath) -> Self {
        Self { object: model::Schema { path: path.into_path(), ..Default::default() } }
    }

    described!(model::Schema);
}

/// A view.
#[derive(Clone, Debug)]
#[must_use]
pub struct View {
    pub(super) object: model::View,
}

impl View {
    /// A view of a query, without `CREATE VIEW`.
    pub fn new(name: impl Into<String>, query: impl Into<String>) -> Self {
        let (name, definition) = (name.into(), query.into());
        Self {
            object: model::View {
                name,
                definition,
                schema_path: default_schema(),
                ..Default::default()
            },
        }
    }

    in_a_schema!(model::View);

    /// Names its output columns, in order.
    pub fn aliases(self, aliases: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.edit(|view| view.aliases = names(aliases))
    }

    /// Comments on an output column.
    pub fn column_comment(mut self, column: impl Into<String>, comment: impl Into<String>) -> Self {
        self.object.column_comments.insert(column.into(), Some(comment.into()));
        self
    }

    /// Sets whether it is a security barrier.
    pub fn security(self, security: ViewSecurity) -> Self {
        self.edit(|view| view.security = security)
    }

    pub(super) fn lower(&self, lowering: Lowering) -> model::View {
        let mut view = self.object.clone();
        if lowering.is_legacy() {
            if !std::mem::take(&mut view.aliases).is_empty() {
                lowering.cannot_express("a view's aliases; name the columns in its query");
            }
            if std::mem::take(&mut view.security) != ViewSecurity::Regular {
                lowering.cannot_express("a barrier view");
            }
        }
        view
    }
}

/// An index on a table of its schema.
#[derive(Clone, Debug)]
#[must_use]
pub struct Index {
    pub(super) object: model::Index,
    table: String,
    keys: Vec<Key>,
}

#[derive(Clone, Debug)]
enum Key {
    Column(Path),
    Expression(String),
}

impl Index {
    /// A non-unique `ART` index over columns.
    pub fn new(
        name: impl Into<String>,
        table: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let object =
            model::Index { name: name.into(), schema_path: default_schema(), ..Default::default() };
        let keys = names(columns).into_iter().map(|name| Key::Column(vec![name])).collect();
        Self { object, table: table.into(), keys }.algorithm("ART")
    }

    in_a_schema!(model::Index);

    /// Makes it unique.
    pub fn unique(self) -> Self {
        self.edit(|index| index.definition.constraint_type = IndexConstraintType::Unique)
    }

    /// Sets its algorithm.
    pub fn algorithm(self, algorithm: impl Into<String>) -> Self {
        self.edit(|index| index.definition.algorithm = algorithm.into())
    }

    /// Adds a key that is an expression. The wire allows one, but DuckDB's `vgi.v3` client does
    /// not.
    pub fn expression(mut self, sql: impl Into<String>) -> Self {
        self.keys.push(Key::Expression(sql.into()));
        self
    }

    /// Adds a key that is a column, or a field inside structs.
    pub(crate) fn column(mut self, path: Path) -> Self {
        self.keys.push(Key::Column(path));
        self
    }

    pub(super) fn lower<'a>(&'a self, lowering: Lowering<'a>) -> model::Index {
        let mut index = self.object.clone();
        let schema = &self.object.schema_path;
        let table = lowering.table(schema, &self.table);
        index.definition.table =
            ObjectRef::table(schema, table.map_or(&self.table, |table| &table.object.name));
        if lowering.is_legacy() && index.definition.associated_constraint.take().is_some() {
            lowering.cannot_express("an index's constraint");
        }

        let expression = |sql: &str| IndexKey {
            expression: Some(SqlExpression::scalar(schema, sql)),
            ..Default::default()
        };
        index.definition.keys.extend(self.keys.iter().map(|key| match key {
            Key::Expression(sql) => expression(sql),
            Key::Column(path) if lowering.is_legacy() => expression(&sql_path(path)),
            Key::Column(path) => IndexKey { column_path: Some(path.clone()), ..Default::default() },
        }));
        if let Some(table) = table.filter(|_| lowering.is_legacy()) {
            self.check_legacy_keys(table.fields().map(|field| field.name()).collect(), lowering);
        }
        index
    }

    /// Checks the key columns here, because `vgi.v2` stores them as raw SQL, which the rules do not
    /// parse.
    fn check_legacy_keys(&self, columns: HashSet<&String>, lowering: Lowering) {
        if self.keys.is_empty() && self.object.definition.keys.is_empty() {
            lowering.at.flag(Rule::IndexDefinition, "it has no keys");
        }
        for key in &self.keys {
            if let Key::Column(path) = key
                && let Some(name) = path.first()
                && !columns.contains(name)
            {
                let cause = format!("table {} has no such column", Quoted(&self.table));
                lowering.at.column(name).flag(Rule::IndexTarget, cause);
            }
        }
    }
}
