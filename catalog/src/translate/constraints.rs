//! Translates a table's constraints. Constraints only describe the rows, so one that the client
//! does not support is left out and the table is kept.

use std::fmt;

use foldhash::{HashMap, HashSet};

use super::{LostParts, Part, Translator, columns};
use crate::builder::{IdNumbering, derived_id, required_paths};
use crate::ipc::Result;
use crate::limits::{LIST_ITEMS, RECORD_BYTES};
use crate::model::{
    Constraint, ConstraintDefinition, ConstraintKind, ForeignKeyAction, LegacyConstraints,
    LegacyForeignKey, ObjectRef, Table,
};
use crate::profiles::{CONSTRAINT_RECORDS_READ, SCALAR_EXPRESSION};
use crate::report::{Dotted, Quoted};
use crate::rules::columns::Columns;

/// An upper bound on the encoded size of a constraint record, excluding its names and SQL.
const RECORD_OVERHEAD: usize = 7000;

impl Translator<'_> {
    /// Drops the constraint records that the client does not support, and returns their ids. For a
    /// `vgi.v2` client, converts the remaining records to constraint lists.
    pub(super) fn filter_constraints(
        &mut self,
        table: &mut Table,
        lost_parts: &mut LostParts,
    ) -> Result<Vec<String>> {
        let target = self.target;
        let records = std::mem::take(&mut table.constraints);
        if !target.downgrades() && !target.has(CONSTRAINT_RECORDS_READ) {
            lost_parts.add_many(
                Part::Constraint,
                records.len(),
                target.needs(CONSTRAINT_RECORDS_READ),
            );
            columns::set_nullability(table);
            return Ok(records.into_iter().map(|record| record.reference.name).collect());
        }
        let mut lost = Vec::new();
        for record in records {
            match self.check_record(&record.definition)? {
                Ok(()) => table.constraints.push(record),
                Err(cause) => {
                    record_loss(lost_parts, &record.definition, cause);
                    lost.push(record.reference.name);
                }
            }
        }
        if target.downgrades() {
            table.legacy_constraints = lists(table, lost_parts);
            table.constraints.clear();
        }
        Ok(lost)
    }

    /// Converts the lists of `vgi.v2`, and its non-nullable fields, to records.
    pub(super) fn upgrade_constraints(
        &mut self,
        table: &mut Table,
        lost_parts: &mut LostParts,
    ) -> Result<()> {
        let mut records = table.legacy_records();
        table.legacy_constraints = LegacyConstraints::default();
        let required = required_paths(&records);
        let mut flagged = columns::non_nullable_paths(table);
        flagged.retain(|path| !required.contains(path));
        records.extend(flagged.into_iter().map(|path| Constraint {
            definition: ConstraintDefinition { column_paths: vec![path], ..Default::default() },
            ..Constraint::default()
        }));

        let target = self.target;
        if !target.has(CONSTRAINT_RECORDS_READ) {
            lost_parts.add_many(
                Part::Constraint,
                records.len(),
                target.needs(CONSTRAINT_RECORDS_READ),
            );
        } else if table.schema_path.len() != 1 {
            let reason = "vgi.v3 allows none in a nested schema";
            lost_parts.add_many(Part::Constraint, records.len(), reason);
        } else {
            self.add_records(table, records, lost_parts)?;
        }
        columns::set_nullability(table);
        Ok(())
    }

    /// Completes each record with its id and references, and adds it if the rules accept it.
    fn add_records(
        &mut self,
        table: &mut Table,
        mut records: Vec<Constraint>,
        lost_parts: &mut LostParts,
    ) -> Result<()> {
        // Primary and unique keys go first, so that their ids, and whether they fit the limits, do
        // not depend on any other table.
        records.sort_by_key(|record| match record.definition.kind {
            ConstraintKind::PrimaryKey => 0,
            ConstraintKind::Unique => 1,
            ConstraintKind::NotNull | ConstraintKind::Check => 2,
            ConstraintKind::ForeignKey => 3,
        });
        let fields = table.columns.fields().clone();
        let columns = Columns::index(&fields);
        let (mut ids, mut bytes) = (IdNumbering::default(), 0);
        for mut record in records {
            let mut verdict = match record.definition.foreign_key.is_some() {
                true => self.resolve_foreign_key(table, &columns, &mut record)?,
                false => self.check_record(&record.definition)?,
            };
            let ConstraintDefinition { kind, column_paths, check_expression, .. } =
                &record.definition;
            let sql = check_expression.as_ref().map(|check| check.sql.as_str());
            let id = ids.number(derived_id(*kind, &table.name, column_paths, sql));
            record.reference = ObjectRef::constraint(&table.schema_path, &table.name, id);
            verdict = verdict.and_then(|()| self.rules.constraint(table, &columns, &record));

            let size = size_bound(&record);
            if verdict.is_ok()
                && (table.constraints.len() == LIST_ITEMS || bytes + size > RECORD_BYTES)
            {
                verdict = Err("vgi.v3 allows a table 1024 constraints and 8 MiB of them".into());
            }
            match verdict {
                Ok(()) => {
                    bytes += size;
                    table.constraints.push(record);
                }
                Err(cause) => record_loss(lost_parts, &record.definition, cause),
            }
        }
        Ok(())
    }

    /// Returns an inner `Err` with the reason to drop a constraint: it is a CHECK and the client
    /// lacks the expression profile, or it is a foreign key to a table that is left out.
    fn check_record(&mut self, definition: &ConstraintDefinition) -> Result<Result<(), String>> {
        let target = self.target;
        let reads_checks = target.to.is_legacy() || target.has(SCALAR_EXPRESSION);
        if definition.kind == ConstraintKind::Check && !reads_checks {
            return Ok(Err(target.needs(SCALAR_EXPRESSION).to_string()));
        }
        let Some(key) = &definition.foreign_key else { return Ok(Ok(())) };
        let ObjectRef { schema_path, name, .. } = &key.referenced_table;
        Ok(match self.find_table(schema_path, name)? {
            Some(summary) if !summary.is_left_out => Ok(()),
            _ => Err(format!("the table {} is left out", Quoted(name))),
        })
    }

    /// Links a `vgi.v2` foreign key to the primary or unique key that it refers to, and corrects
    /// the case of its table and column names. The inner `Err` is the reason to drop the foreign
    /// key.
    fn resolve_foreign_key(
        &mut self,
        table: &Table,
        columns: &Columns,
        record: &mut Constraint,
    ) -> Result<Result<(), String>> {
        if let Err(cause) = self.check_record(&record.definition)? {
            return Ok(Err(cause));
        }
        let definition = &mut record.definition;
        let Some(key) = &mut definition.foreign_key else { return Ok(Ok(())) };
        if key.referenced_table.schema_path != table.schema_path {
            return Ok(Err("vgi.v3 cannot refer to a table in another schema".into()));
        }
        let referenced = self.find_table(&table.schema_path, &key.referenced_table.name)?;
        let referenced = referenced.expect("check_record found the table");
        let wanted: HashSet<_> = key
            .referenced_column_paths
            .iter()
            .flatten()
            .map(|it| it.to_ascii_lowercase())
            .collect();
        let is_wanted = |names: &[String]| {
            names.len() == wanted.len()
                && names.iter().all(|name| wanted.contains(&name.to_ascii_lowercase()))
        };
        let Some((id, names)) = referenced.keys.iter().find(|(_, names)| is_wanted(names)) else {
            return Ok(Err("vgi.v3 can only refer to a primary or unique key".into()));
        };
        let spellings: HashMap<_, _> =
            names.iter().map(|it| (it.to_ascii_lowercase(), it)).collect();
        for name in key.referenced_column_paths.iter_mut().flatten() {
            name.clone_from(spellings[&name.to_ascii_lowercase()]);
        }
        for name in definition.column_paths.iter_mut().flatten() {
            if let Some(column) = columns.named(name) {
                name.clone_from(column.name());
            }
        }
        key.referenced_table.name.clone_from(&referenced.name);
        record.referenced_constraint =
            Some(ObjectRef::constraint(&table.schema_path, &referenced.name, id));
        Ok(Ok(()))
    }
}

/// Converts a table's constraint records to the lists of `vgi.v2`.
fn lists(table: &Table, lost_parts: &mut LostParts) -> LegacyConstraints {
    let names = table.columns.fields().iter().map(|field| field.name().as_str());
    let positions: HashMap<&str, i32> = names.zip(0..).collect();
    let mut lists = LegacyConstraints::default();
    for definition in table.constraints.iter().map(|record| &record.definition) {
        let position = |path: &Vec<String>| match path.as_slice() {
            [name] => positions.get(name.as_str()).copied(),
            _ => None,
        };
        let Some(columns) = definition.column_paths.iter().map(position).collect() else {
            record_loss(lost_parts, definition, "vgi.v2 cannot constrain a field of a struct");
            continue;
        };
        match definition.kind {
            ConstraintKind::NotNull => lists.not_null.extend::<Vec<_>>(columns),
            ConstraintKind::PrimaryKey => lists.primary_key.push(columns),
            ConstraintKind::Unique => lists.unique.push(columns),
            ConstraintKind::Check | ConstraintKind::ForeignKey => {}
        }
        lists.check.extend(definition.check_expression.as_ref().map(|check| check.sql.clone()));
        if let Some(key) = &definition.foreign_key {
            lists.foreign_keys.push(LegacyForeignKey {
                fk_columns: definition.column_paths.concat(),
                pk_columns: key.referenced_column_paths.concat(),
                referenced_table: key.referenced_table.name.clone(),
                referenced_schema_path: key.referenced_table.schema_path.clone(),
                ..LegacyForeignKey::default()
            });
            if [key.on_update, key.on_delete] != [ForeignKeyAction::NoAction; 2] {
                let key = described(definition);
                lost_parts
                    .add(Part::ForeignKeyAction, format_args!("vgi.v2 has no RESTRICT for {key}"));
            }
        }
        if let Some(name) = &definition.declared_name {
            let name = Quoted(name);
            lost_parts
                .add(Part::ConstraintName, format_args!("vgi.v2 has no field for the name {name}"));
        }
    }
    lists
}

/// An upper bound on the encoded size of a record.
fn size_bound(record: &Constraint) -> usize {
    let definition = &record.definition;
    let key = definition.foreign_key.as_ref();
    let paths =
        definition.column_paths.iter().chain(key.iter().flat_map(|it| &it.referenced_column_paths));
    let references = [Some(&record.reference), record.referenced_constraint.as_ref()];
    // A reference's schema path and names count twice, because other nested records repeat them.
    let references = references.into_iter().flatten().flat_map(|reference| {
        reference.schema_path.iter().chain([&reference.name]).chain(&reference.owner_table)
    });
    RECORD_OVERHEAD
        + paths.flatten().map(|name| name.len() + 16).sum::<usize>()
        + references.map(|name| 2 * name.len()).sum::<usize>()
        + definition.check_expression.as_ref().map_or(0, |check| check.sql.len())
}

fn record_loss(
    lost_parts: &mut LostParts,
    definition: &ConstraintDefinition,
    cause: impl fmt::Display,
) {
    lost_parts.add(Part::Constraint, format_args!("{} ({cause})", described(definition)));
}

/// Describes a constraint for a message, such as `FOREIGN KEY on customer_id`.
fn described(definition: &ConstraintDefinition) -> impl fmt::Display {
    fmt::from_fn(|f| {
        f.write_str(&definition.kind.as_str().replace('_', " "))?;
        for (position, path) in definition.column_paths.iter().enumerate() {
            write!(f, "{}{}", if position == 0 { " on " } else { ", " }, Dotted(path))?;
        }
        definition
            .check_expression
            .iter()
            .try_for_each(|check| write!(f, " {}", Quoted(&check.sql)))
    })
}
