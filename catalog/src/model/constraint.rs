//! Constraints: the records of `vgi.v3` and the lists of `vgi.v2`.

use super::{
    ConstraintKind, Enforcement, Extra, ForeignKeyAction, ForeignKeyMatch, ObjectRef, Path,
    SqlExpression, Table, Validation,
};

/// A constraint record (`ConstraintInfo`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Constraint {
    /// Its id and owner: the wire's `ref`.
    pub reference: ObjectRef,
    /// The condition that it enforces.
    pub definition: ConstraintDefinition,
    /// Whether the worker enforces it.
    pub enforcement: Enforcement,
    /// Which rows are known to meet it.
    pub validation: Validation,
    /// The key that a foreign key refers to.
    pub referenced_constraint: Option<ObjectRef>,
    /// Further contract fields.
    pub extra: Extra,
}

impl Constraint {
    /// Its id, unique in the table.
    pub fn id(&self) -> &str {
        &self.reference.name
    }
}

/// The condition that a constraint enforces (`ConstraintDefinition`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ConstraintDefinition {
    /// Its kind.
    pub kind: ConstraintKind,
    /// Its columns; none for a CHECK.
    pub column_paths: Vec<Path>,
    /// The name that it was given in SQL.
    pub declared_name: Option<String>,
    /// The condition of a CHECK.
    pub check_expression: Option<SqlExpression>,
    /// The target of a foreign key.
    pub foreign_key: Option<ForeignKey>,
    /// Further contract fields.
    pub extra: Extra,
}

/// The target of a foreign key (`ForeignKeyDefinition`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ForeignKey {
    /// The table referred to.
    pub referenced_table: ObjectRef,
    /// The referenced columns, paired in order with the constraint's own columns.
    pub referenced_column_paths: Vec<Path>,
    /// The wire's `match`.
    pub match_type: ForeignKeyMatch,
    /// The action when the referenced key changes.
    pub on_update: ForeignKeyAction,
    /// The action when the referenced row is deleted.
    pub on_delete: ForeignKeyAction,
    /// Further contract fields.
    pub extra: Extra,
}

/// The five constraint lists of wire 2.2. Positions are zero-based among all top-level columns.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LegacyConstraints {
    /// The positions of the NOT NULL columns.
    pub not_null: Vec<i32>,
    /// A group of positions for each UNIQUE constraint.
    pub unique: Vec<Vec<i32>>,
    /// The raw SQL of each CHECK.
    pub check: Vec<String>,
    /// The positions of the primary key's columns. There is at most one group.
    pub primary_key: Vec<Vec<i32>>,
    /// The foreign keys.
    pub foreign_keys: Vec<LegacyForeignKey>,
}

impl LegacyConstraints {
    /// Whether all five lists are empty.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A foreign key of wire 2.2 (`ForeignKeyInfo`).
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LegacyForeignKey {
    /// The table's own columns.
    pub fk_columns: Vec<String>,
    /// The columns referred to.
    pub pk_columns: Vec<String>,
    /// The table referred to.
    pub referenced_table: String,
    /// The referenced table's schema.
    pub referenced_schema_path: Path,
    /// Further contract fields.
    pub extra: Extra,
}

impl Table {
    /// Converts the constraint lists of wire 2.2 to records without ids. Column positions become
    /// column names.
    pub(crate) fn legacy_records(&self) -> Vec<Constraint> {
        let LegacyConstraints { not_null, unique, check, primary_key, foreign_keys } =
            &self.legacy_constraints;
        let column = |position: &i32| {
            let field =
                usize::try_from(*position).ok().and_then(|at| self.columns.fields().get(at));
            vec![field.map_or_else(|| format!("#{position}"), |field| field.name().clone())]
        };
        let over = |kind, positions: &[i32]| ConstraintDefinition {
            kind,
            column_paths: positions.iter().map(column).collect(),
            ..ConstraintDefinition::default()
        };
        let paths = |names: &[String]| names.iter().map(|name| vec![name.clone()]).collect();

        let mut definitions = Vec::new();
        definitions.extend(not_null.iter().map(|&at| over(ConstraintKind::NotNull, &[at])));
        definitions.extend(unique.iter().map(|group| over(ConstraintKind::Unique, group)));
        definitions.extend(primary_key.iter().map(|group| over(ConstraintKind::PrimaryKey, group)));
        definitions.extend(check.iter().map(|sql| ConstraintDefinition {
            check_expression: Some(SqlExpression::scalar(&self.schema_path, sql)),
            ..over(ConstraintKind::Check, &[])
        }));
        definitions.extend(foreign_keys.iter().map(|key| {
            let LegacyForeignKey {
                fk_columns,
                pk_columns,
                referenced_table,
                referenced_schema_path,
                extra,
            } = key;
            ConstraintDefinition {
                column_paths: paths(fk_columns),
                foreign_key: Some(ForeignKey {
                    referenced_table: ObjectRef::table(referenced_schema_path, referenced_table),
                    referenced_column_paths: paths(pk_columns),
                    extra: extra.clone(),
                    ..ForeignKey::default()
                }),
                ..over(ConstraintKind::ForeignKey, &[])
            }
        }));
        let record = |definition| Constraint { definition, ..Constraint::default() };
        definitions.into_iter().map(record).collect()
    }
}
