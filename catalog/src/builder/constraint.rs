//! Constraints as an author states them, and their two forms on the wire: records, and the lists of
//! `vgi.v2`.

use std::collections::BTreeSet;

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::lower::Lowering;
use super::{IntoPath, Table, names};
use crate::Rule;
use crate::model::{
    self, ConstraintKind, ForeignKeyAction, LegacyConstraints, ObjectRef, Path, SqlExpression,
};
use crate::plan::sql::canonical;
use crate::report::{Dotted, Quoted};

/// The longest stem (table and column names) of a derived id. With its suffix, the id then stays
/// within 4096 bytes.
const MAX_ID_STEM_CHARS: usize = 256;

/// A constraint, for [`Table::constraint`]. The table has a shorthand for each kind.
#[derive(Clone, Debug)]
#[must_use]
pub struct Constraint {
    kind: ConstraintKind,
    columns: Vec<Path>,
    sql: Option<String>,
    reference: Option<Reference>,
    name: Option<String>,
    id: Option<String>,
}

/// What a foreign key refers to. A table's name converts into a reference to its primary key.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reference {
    schema: Option<Path>,
    table: String,
    columns: Option<Vec<String>>,
    on_update: ForeignKeyAction,
    on_delete: ForeignKeyAction,
}

impl Reference {
    /// The primary key of a table in the same schema.
    pub fn table(name: impl Into<String>) -> Self {
        let action = ForeignKeyAction::NoAction;
        Self {
            schema: None,
            table: name.into(),
            columns: None,
            on_update: action,
            on_delete: action,
        }
    }

    /// Refers to the primary or unique key over these columns, paired in order with the foreign
    /// key's own.
    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.columns = Some(names(columns));
        self
    }

    /// Looks for the table in another schema, which only `vgi.v2` allows.
    pub fn in_schema(mut self, path: impl IntoPath) -> Self {
        self.schema = Some(path.into_path());
        self
    }

    /// Sets what happens when the referenced key changes.
    pub fn on_update(mut self, action: ForeignKeyAction) -> Self {
        self.on_update = action;
        self
    }

    /// Sets what happens when the referenced row is deleted.
    pub fn on_delete(mut self, action: ForeignKeyAction) -> Self {
        self.on_delete = action;
        self
    }
}

impl From<&str> for Reference {
    fn from(table: &str) -> Self {
        Self::table(table)
    }
}

impl Constraint {
    fn on(kind: ConstraintKind, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let columns = columns.into_iter().map(|name| vec![name.into()]).collect();
        Self { kind, columns, sql: None, reference: None, name: None, id: None }
    }

    /// NOT NULL on a column, or on a field inside structs: `["address", "city"]`.
    pub fn not_null(column: impl IntoPath) -> Self {
        Self { columns: vec![column.into_path()], ..Self::on(ConstraintKind::NotNull, [""; 0]) }
    }

    /// The primary key.
    pub fn primary_key(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::on(ConstraintKind::PrimaryKey, columns)
    }

    /// A unique key.
    pub fn unique(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::on(ConstraintKind::Unique, columns)
    }

    /// A CHECK. In `vgi.v3` it must be a single comparison whose operands are numeric columns or
    /// numbers.
    pub fn check(sql: impl Into<String>) -> Self {
        Self { sql: Some(sql.into()), ..Self::on(ConstraintKind::Check, [""; 0]) }
    }

    /// A foreign key.
    pub fn foreign_key(
        columns: impl IntoIterator<Item = impl Into<String>>,
        to: impl Into<Reference>,
    ) -> Self {
        Self { reference: Some(to.into()), ..Self::on(ConstraintKind::ForeignKey, columns) }
    }

    /// Gives it a name in SQL.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Gives it an id. By default the id is derived from its kind and columns, such as
    /// `orders_email_key`.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    pub(super) fn given_id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub(super) fn derived_id(&self, table: &str) -> String {
        derived_id(self.kind, table, &self.columns, self.sql.as_deref())
    }
}

/// Derives a constraint's id from that constraint alone, so that editing other constraints does not
/// change the id.
pub(crate) fn derived_id(
    kind: ConstraintKind,
    table: &str,
    columns: &[Path],
    sql: Option<&str>,
) -> String {
    let (columns, suffix) = match kind {
        ConstraintKind::PrimaryKey => (&[][..], "pkey".to_owned()),
        ConstraintKind::NotNull => (columns, "not_null".to_owned()),
        ConstraintKind::Unique => (columns, "key".to_owned()),
        ConstraintKind::ForeignKey => (columns, "fkey".to_owned()),
        ConstraintKind::Check => {
            let digest = Sha256::digest(canonical(sql.unwrap_or_default()));
            (&[][..], format!("{}_check", hex::encode(&digest[..4])))
        }
    };
    let words: Vec<_> =
        [table].into_iter().chain(columns.iter().flatten().map(String::as_str)).collect();
    let stem: String =
        words.join("_").chars().filter(|c| *c != '\0').take(MAX_ID_STEM_CHARS).collect();
    format!("{stem}_{suffix}")
}

/// Makes one table's derived ids unique, by appending a number to each repeat.
#[derive(Clone, Debug, Default)]
pub(crate) struct IdNumbering(HashMap<String, usize>);

impl IdNumbering {
    pub(crate) fn number(&mut self, id: String) -> String {
        match *self.0.entry(id.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => id,
            uses => format!("{id}{uses}"),
        }
    }
}

/// A constraint with the id that it has in its table.
#[derive(Clone, Debug)]
pub(super) struct TableConstraint {
    pub(super) id: String,
    pub(super) constraint: Constraint,
}

/// The table, columns and key that a foreign key's reference resolves to.
struct Target<'a> {
    schema: &'a Path,
    table: &'a str,
    columns: Vec<Path>,
    key: Option<&'a str>,
}

impl TableConstraint {
    pub(super) fn record<'a>(
        &'a self,
        table: &'a model::Table,
        lowering: Lowering<'a>,
    ) -> Option<model::Constraint> {
        let lowering = lowering.constraint(&self.id);
        let Constraint { kind, columns, sql, reference, name, .. } = &self.constraint;
        let mut record = model::Constraint {
            reference: ObjectRef::constraint(&table.schema_path, &table.name, &self.id),
            definition: model::ConstraintDefinition {
                kind: *kind,
                column_paths: columns.clone(),
                declared_name: name.clone(),
                check_expression: sql
                    .as_ref()
                    .map(|sql| SqlExpression::scalar(&table.schema_path, sql)),
                ..Default::default()
            },
            ..Default::default()
        };
        if let Some(reference) = reference {
            let target = reference.resolve(table, lowering)?;
            let Some(key) = target.key else {
                let columns: Vec<_> =
                    target.columns.iter().map(|path| Dotted(path).to_string()).collect();
                let (table, columns) = (Quoted(target.table), columns.join(", "));
                lowering.at.flag(
                    Rule::ForeignKeyTarget,
                    format_args!("{table} has no primary or unique key over ({columns})"),
                );
                return None;
            };
            record.referenced_constraint =
                Some(ObjectRef::constraint(target.schema, target.table, key));
            record.definition.foreign_key = Some(model::ForeignKey {
                referenced_table: ObjectRef::table(target.schema, target.table),
                referenced_column_paths: target.columns,
                on_update: reference.on_update,
                on_delete: reference.on_delete,
                ..Default::default()
            });
        }
        Some(record)
    }

    pub(super) fn add_to_lists<'a>(
        &'a self,
        lists: &mut LegacyConstraints,
        table: &'a model::Table,
        position: impl Fn(&str) -> Option<i32>,
        lowering: Lowering<'a>,
    ) -> Option<()> {
        let lowering = lowering.constraint(&self.id);
        let Constraint { kind, columns, sql, reference, name, id } = &self.constraint;
        let has_action =
            |it: &Reference| [it.on_update, it.on_delete] != [ForeignKeyAction::NoAction; 2];
        let lacking = [
            (name.is_some() || id.is_some(), "a constraint's name or id"),
            (columns.iter().any(|path| path.len() != 1), "NOT NULL inside a struct"),
            (reference.as_ref().is_some_and(has_action), "a foreign key's actions"),
        ];
        for (_, what) in lacking.into_iter().filter(|(used, _)| *used) {
            lowering.cannot_express(what);
        }
        let mut positions = Vec::new();
        for path in columns {
            let name = path.first()?;
            let Some(position) = position(name) else {
                lowering
                    .at
                    .column(path)
                    .flag(Rule::ConstraintColumn, "the table has no such column");
                return None;
            };
            positions.push(position);
        }
        match kind {
            ConstraintKind::NotNull => lists.not_null.extend(positions),
            ConstraintKind::PrimaryKey => lists.primary_key.push(positions),
            ConstraintKind::Unique => lists.unique.push(positions),
            ConstraintKind::Check => lists.check.extend(sql.clone()),
            ConstraintKind::ForeignKey => {
                let target = reference.as_ref()?.resolve(table, lowering)?;
                lists.foreign_keys.push(model::LegacyForeignKey {
                    fk_columns: columns.concat(),
                    pk_columns: target.columns.concat(),
                    referenced_table: target.table.to_owned(),
                    referenced_schema_path: target.schema.clone(),
                    ..Default::default()
                });
            }
        }
        Some(())
    }
}

impl Reference {
    fn resolve<'a>(&'a self, from: &'a model::Table, lowering: Lowering<'a>) -> Option<Target<'a>> {
        let schema = self.schema.as_ref().unwrap_or(&from.schema_path);
        let Some(table) = lowering.table(schema, &self.table) else {
            let cause =
                format!("there is no table {} in schema {}", Quoted(&self.table), Dotted(schema));
            lowering.at.flag(Rule::ForeignKeyTarget, cause);
            return None;
        };
        let columns = match (&self.columns, keys(table, ConstraintKind::PrimaryKey).next()) {
            (Some(columns), _) => columns.iter().map(|name| vec![name.clone()]).collect(),
            (None, Some(primary)) => primary.constraint.columns.clone(),
            (None, None) => {
                let cause = format!(
                    "{} has no primary key; declare one, or name a unique key's columns",
                    Quoted(&self.table)
                );
                lowering.at.flag(Rule::ForeignKeyTarget, cause);
                return None;
            }
        };
        let wanted: BTreeSet<&Path> = columns.iter().collect();
        let key = keys(table, ConstraintKind::PrimaryKey)
            .chain(keys(table, ConstraintKind::Unique))
            .find(|key| key.constraint.columns.iter().collect::<BTreeSet<_>>() == wanted);
        Some(Target {
            schema,
            table: &table.object.name,
            key: key.map(|key| key.id.as_str()),
            columns,
        })
    }
}

fn keys(table: &Table, kind: ConstraintKind) -> impl Iterator<Item = &TableConstraint> {
    let within_the_limit = table.constraints.iter().take(crate::limits::LIST_ITEMS);
    within_the_limit.filter(move |attached| attached.constraint.kind == kind)
}
