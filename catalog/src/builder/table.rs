//! Tables, and the calls that read and write them.

use std::collections::HashMap;

use arrow_schema::{Field, Schema};
use sha2::{Digest, Sha256};

use super::column::{required_paths, rewrite_nullability, translate_expressions};
use super::constraint::{IdNumbering, TableConstraint};
use super::lower::Lowering;
use super::{Column, Constraint, IntoPath, Literal, Reference, default_schema};
use crate::constant::TypedValue;
use crate::model::{self, Path};

/// A table.
#[derive(Clone, Debug)]
#[must_use]
pub struct Table {
    pub(super) object: model::Table,
    pub(super) constraints: Vec<TableConstraint>,
    columns: Vec<Field>,
    derived_ids: IdNumbering,
    keeps_nullability: bool,
}

impl Table {
    /// A table without columns.
    pub fn new(name: impl Into<String>) -> Self {
        let object =
            model::Table { name: name.into(), schema_path: default_schema(), ..Default::default() };
        Self {
            object,
            constraints: Vec::new(),
            columns: Vec::new(),
            derived_ids: IdNumbering::default(),
            keeps_nullability: false,
        }
    }

    in_a_schema!(model::Table);

    /// Adds a column, or an Arrow field as one.
    pub fn column(self, column: impl Into<Column>) -> Self {
        self.columns([column])
    }

    /// Adds several columns.
    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        self.columns.extend(columns.into_iter().map(|column| Field::from(column.into())));
        self
    }

    /// Adds a constraint.
    pub fn constraint(mut self, constraint: Constraint) -> Self {
        self.attach(constraint);
        self
    }

    /// Adds a [`Constraint::not_null`].
    pub fn not_null(self, column: impl IntoPath) -> Self {
        self.constraint(Constraint::not_null(column))
    }

    /// Adds a [`Constraint::primary_key`].
    pub fn primary_key(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.constraint(Constraint::primary_key(columns))
    }

    /// Adds a [`Constraint::unique`].
    pub fn unique(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.constraint(Constraint::unique(columns))
    }

    /// Adds a [`Constraint::check`].
    pub fn check(self, sql: impl Into<String>) -> Self {
        self.constraint(Constraint::check(sql))
    }

    /// Adds a [`Constraint::foreign_key`].
    pub fn foreign_key(
        self,
        columns: impl IntoIterator<Item = impl Into<String>>,
        to: impl Into<Reference>,
    ) -> Self {
        self.constraint(Constraint::foreign_key(columns, to))
    }

    /// Sets the definition revision, in place of one derived from the columns and constraints.
    pub fn definition_revision(self, token: impl Into<Vec<u8>>) -> Self {
        self.edit(|table| table.definition_revision = Some(token.into()))
    }

    /// Sets the call that reads the table, which saves the client from asking for it.
    pub fn scan(self, call: Call) -> Self {
        self.edit(|table| table.scan_function = Some(call.into()))
    }

    /// Sets its estimated number of rows.
    pub fn cardinality(self, rows: i64) -> Self {
        self.edit(|table| table.cardinality_estimate = Some(rows))
    }

    /// Requires every query to filter on at least one of these columns.
    pub fn require_filter(self, any_of: impl IntoIterator<Item = impl IntoPath>) -> Self {
        self.edit(|table| {
            table.required_filters.push(any_of.into_iter().map(IntoPath::into_path).collect())
        })
    }

    /// Adds a constraint and returns its id.
    pub(crate) fn attach(&mut self, constraint: Constraint) -> &str {
        let derived = || self.derived_ids.number(constraint.derived_id(&self.object.name));
        let id = constraint.given_id().map_or_else(derived, str::to_owned);
        &self.constraints.push_mut(TableConstraint { id, constraint }).id
    }

    /// Its schema and name.
    pub(crate) fn path(&self) -> (&[String], &str) {
        (&self.object.schema_path, &self.object.name)
    }

    /// Keeps each field's own nullability instead of deriving it from the constraints. This applies
    /// only to `vgi.v2`, because `vgi.v3` requires the two to agree.
    pub(crate) fn keep_nullability(self) -> Self {
        Self { keeps_nullability: true, ..self }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.object.columns.fields().iter().map(AsRef::as_ref).chain(&self.columns)
    }

    pub(super) fn lower<'a>(&'a self, lowering: Lowering<'a>) -> model::Table {
        let mut table = self.object.clone();
        if lowering.is_legacy() {
            let positions: HashMap<&str, i32> =
                self.fields().map(|field| field.name().as_str()).zip(0..).collect();
            let position = |name: &str| positions.get(name).copied();
            for attached in &self.constraints {
                attached.add_to_lists(
                    &mut table.legacy_constraints,
                    &self.object,
                    position,
                    lowering,
                );
            }
        } else {
            table
                .constraints
                .extend(self.constraints.iter().filter_map(|it| it.record(&self.object, lowering)));
        }

        let required = required_paths(&table.constraints);
        let mut fields: Vec<Field> = self.fields().cloned().collect();
        for field in &mut fields {
            translate_expressions(field, &table.schema_path, lowering);
            if !(self.keeps_nullability && lowering.is_legacy()) {
                rewrite_nullability(field, &mut Path::new(), &required);
            }
        }
        table.columns = Schema::new_with_metadata(fields, table.columns.metadata.clone());

        if !lowering.is_legacy() && table.definition_revision.is_none() {
            table.definition_revision = Some(definition_revision(&table, lowering));
        }
        table
    }
}

/// A token that changes whenever the columns or the constraints do.
fn definition_revision(table: &model::Table, lowering: Lowering) -> Vec<u8> {
    let mut hash =
        Sha256::new_with_prefix(lowering.writer.schema_message(&table.columns).unwrap_or_default());
    for constraint in &table.constraints {
        let definition = &constraint.definition;
        let check = definition.check_expression.as_ref().map(|expression| &expression.sql);
        let target = definition.foreign_key.as_ref().map(|key| {
            (
                &key.referenced_table.name,
                &key.referenced_column_paths,
                key.on_update.as_str(),
                key.on_delete.as_str(),
            )
        });
        let meaning = (
            constraint.id(),
            definition.kind.as_str(),
            &definition.column_paths,
            &definition.declared_name,
            check,
            target,
        );
        hash.update(serde_json::to_vec(&meaning).expect("texts and lists are JSON"));
    }
    hex::encode(&hash.finalize()[..8]).into_bytes()
}

/// A call of a table function with constant arguments, such as `read_parquet('orders.parquet')`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call {
    call: model::TableFunction,
    positional: Vec<TypedValue>,
    named: Vec<TypedValue>,
}

impl Call {
    /// A call without arguments.
    pub fn new(function: impl Into<String>) -> Self {
        let call = model::TableFunction { function_name: function.into(), ..Default::default() };
        Self { call, positional: Vec::new(), named: Vec::new() }
    }

    /// Names the schema that holds the function.
    pub fn in_schema(mut self, path: impl IntoPath) -> Self {
        self.call.schema_path = Some(path.into_path());
        self
    }

    /// Adds a positional argument.
    pub fn argument(self, value: impl Into<Literal>) -> Self {
        self.typed_argument(value.into().into())
    }

    pub(crate) fn typed_argument(mut self, value: TypedValue) -> Self {
        self.positional.push(value.named(format!("arg_{}", self.positional.len())));
        self
    }

    /// Adds a named argument.
    pub fn named_argument(self, name: impl Into<String>, value: impl Into<Literal>) -> Self {
        self.typed_named(TypedValue::from(value.into()).named(name))
    }

    pub(crate) fn typed_named(mut self, value: TypedValue) -> Self {
        self.named.push(value);
        self
    }

    /// Names an extension that DuckDB must load first.
    pub fn extension(mut self, name: impl Into<String>) -> Self {
        self.call.required_extensions.push(name.into());
        self
    }
}

impl From<Call> for model::TableFunction {
    fn from(Call { call, positional, named }: Call) -> Self {
        Self { arguments: TypedValue::row(positional.into_iter().chain(named)), ..call }
    }
}
