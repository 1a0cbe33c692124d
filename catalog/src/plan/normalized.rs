//! A table's constraints in one form, whether they came as records or as the positional lists of
//! 2.2.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sha2::{Digest, Sha256};

use super::sql;
use super::text::{escaped_path, excerpt, joined, referred, shown, shown_path};
use crate::model::{
    Constraint, ConstraintDefinition, ConstraintKind, Extra, ForeignKey, Path, SqlExpression, Table,
};
use crate::query::{Form, spelling};

/// One constraint.
pub(super) struct NormalizedConstraint<'a> {
    pub(super) kind: ConstraintKind,
    /// The columns that the constraint names. For a CHECK, these are the columns in its SQL.
    pub(super) columns: Vec<Path>,
    /// A key for what the constraint enforces. Constraints with equal keys enforce the same
    /// condition, whatever their names.
    pub(super) condition: String,
    /// For a CHECK: its SQL, and the part of `condition` that does not come from the SQL.
    check: Option<(String, String)>,
    /// The contract fields that the model does not name.
    pub(super) extras: Vec<Extra>,
    /// Absent in 2.2.
    pub(super) id: Option<&'a str>,
    pub(super) declared_name: Option<&'a str>,
    /// The constraint as SQL, for display.
    pub(super) sql: String,
}

impl NormalizedConstraint<'_> {
    /// For a CHECK, a key like `condition` that also ignores redundant brackets.
    pub(super) fn meaning(&self) -> Option<(String, &str)> {
        let (sql, context) = self.check.as_ref()?;
        Some((spelling(sql, Form::Expression)?, context))
    }

    /// The suffix of a step's id: the constraint's id or, if it has none, its kind and columns.
    pub(super) fn id_detail(&self) -> String {
        if let Some(id) = self.id {
            return escaped_path(id.split('.'));
        }
        let kind = self.kind.as_str().to_ascii_lowercase();
        let columns = joined(self.columns.iter().map(escaped_path), "+");
        match self.kind {
            ConstraintKind::Check | ConstraintKind::ForeignKey => {
                format!("{kind}:{columns}:{}", hex::encode(&Sha256::digest(&self.condition)[..4]))
            }
            _ => format!("{kind}:{columns}"),
        }
    }

    /// The declared name and the id, such as `one_per_email (id customers.email.uq)`. `None` in
    /// 2.2.
    pub(super) fn names(&self) -> Option<String> {
        let id = shown_path(self.id?.split('.'));
        Some(match self.declared_name {
            Some(name) => format!("{} (id {id})", shown(name)),
            None => id,
        })
    }

    /// The constraint's names and SQL, for a sentence.
    pub(super) fn described(&self) -> String {
        match self.names() {
            Some(names) => format!("constraint {names}: {}", self.sql),
            None => self.sql.clone(),
        }
    }
}

/// All constraints of one table.
pub(super) struct TableConstraints<'a> {
    pub(super) all: Vec<NormalizedConstraint<'a>>,
    required: HashSet<Path>,
}

impl<'a> TableConstraints<'a> {
    pub(super) fn of(table: &'a Table) -> Self {
        let names = ColumnNames::of(table);
        let legacy = table.legacy_records();
        let all: Vec<_> = (table.constraints.iter())
            .map(|record| NormalizedConstraint {
                id: Some(record.id()),
                declared_name: record.definition.declared_name.as_deref(),
                ..without_names(record, &names)
            })
            .chain(legacy.iter().map(|record| without_names(record, &names)))
            .collect();
        let required = all
            .iter()
            .filter(|constraint| {
                matches!(constraint.kind, ConstraintKind::NotNull | ConstraintKind::PrimaryKey)
            })
            .flat_map(|constraint| constraint.columns.iter().cloned())
            .collect();
        Self { all, required }
    }

    /// Whether a NOT NULL or the primary key names this column.
    pub(super) fn require(&self, path: &Path) -> bool {
        self.required.contains(path)
    }
}

/// Looks up a table's top-level columns as SQL does, ignoring ASCII case.
pub(super) struct ColumnNames<'a>(HashMap<String, &'a String>);

impl<'a> ColumnNames<'a> {
    pub(super) fn of(table: &'a Table) -> Self {
        let fields = table.columns.fields().iter();
        Self(fields.map(|field| (field.name().to_ascii_lowercase(), field.name())).collect())
    }

    /// The columns that an expression names, in order of name.
    pub(super) fn named_in(&self, sql: &str) -> Vec<Path> {
        let named: BTreeSet<_> = sql::names(sql).iter().filter_map(|w| self.0.get(w)).collect();
        named.into_iter().map(|&name| vec![name.clone()]).collect()
    }
}

fn without_names<'a>(record: &Constraint, names: &ColumnNames) -> NormalizedConstraint<'a> {
    // `reference` is the id and the owner, so it is not part of the condition. Neither is
    // `referenced_constraint`, which changes only with the referenced columns or their key's id.
    let Constraint {
        reference,
        definition,
        enforcement,
        validation,
        referenced_constraint: _,
        extra,
    } = record;
    let ConstraintDefinition {
        kind,
        column_paths,
        declared_name: _,
        check_expression,
        foreign_key,
        extra: definition_extra,
    } = definition;
    let mut extras = vec![extra.clone(), definition_extra.clone(), reference.extra.clone()];
    let mut columns = column_paths.clone();
    let mut sql = format!("{} ({})", kind.as_str().replace('_', " "), list(&columns));
    let mut condition = format!("{kind} {enforcement} {validation} ");
    let mut checked = None;

    if let Some(check) = check_expression {
        let SqlExpression { sql: text, profile, schema_path: _, evaluation_context, extra } = check;
        columns = names.named_in(text);
        sql = format!("CHECK ({})", excerpt(text));
        condition += &format!("{profile:?} {evaluation_context:?} ");
        checked = Some((text.clone(), condition.clone()));
        condition += &sql::canonical(text);
        extras.push(extra.clone());
    } else if let Some(key) = foreign_key {
        let ForeignKey {
            referenced_table: table,
            referenced_column_paths: referenced,
            match_type,
            on_update,
            on_delete,
            extra,
        } = key;
        let pairs: BTreeSet<_> = columns.iter().zip(referenced).collect();
        let target = (&table.schema_path, table.name.to_ascii_lowercase());
        sql += &format!(" REFERENCES {} ({})", referred(table), list(referenced));
        for (event, action) in [("UPDATE", on_update), ("DELETE", on_delete)] {
            if *action != Default::default() {
                sql += &format!(" ON {event} {}", action.as_str().replace('_', " "));
            }
        }
        condition += &format!("{target:?} {pairs:?} {match_type} {on_update} {on_delete}");
        extras.push(extra.clone());
    } else {
        // A primary key's column order matters: a foreign key that names only the table matches its
        // columns to the primary key's by position.
        if *kind != ConstraintKind::PrimaryKey {
            columns.sort();
        }
        condition += &format!("{columns:?}");
    }
    NormalizedConstraint {
        kind: *kind,
        columns,
        condition,
        check: checked,
        extras,
        id: None,
        declared_name: None,
        sql,
    }
}

fn list(paths: &[Path]) -> String {
    joined(paths.iter().map(shown_path), ", ")
}
