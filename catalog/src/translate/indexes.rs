//! Translates indexes. A unique index is left out rather than made non-unique.

use foldhash::HashSet;

use super::tables::TableSummary;
use super::{LostParts, Outcome, Part, Target, Translator};
use crate::ipc::Result;
use crate::limits::LIST_ITEMS;
use crate::model::{
    Index, IndexConstraintType, IndexDefinition, IndexKey, ObjectRef, OptionState, SqlExpression,
};
use crate::plan::sql::{tokens, word};
use crate::profiles::{CONSTRAINT_RECORDS_READ, INDEX_DEFINITION_READ};
use crate::report::Quoted;
use crate::rules::PartRules;
use crate::sql_type::sql_identifier;

impl Translator<'_> {
    pub(super) fn index(
        &mut self,
        position: usize,
        lost_parts: &mut LostParts,
    ) -> Result<Outcome<Index>> {
        let target = self.target;
        if target.stays_legacy() {
            return Ok(Outcome::Unchanged);
        }
        if !target.to.is_legacy() && !target.has(INDEX_DEFINITION_READ) {
            return Ok(Outcome::LeftOut(target.needs(INDEX_DEFINITION_READ).to_string()));
        }
        let index: Index = self.source.get(position, &[])?;
        let ObjectRef { schema_path, name, .. } = &index.definition.table;
        let Some(table) = self.find_table(schema_path, name)?.filter(|it| !it.is_left_out) else {
            return Ok(Outcome::LeftOut(format!("its table {} is left out", Quoted(name))));
        };
        let outcome = if target.downgrades() {
            downgrade(index, lost_parts).map(Outcome::changed)
        } else {
            check_constraint(&index.definition, table, target).and_then(|()| {
                match target.upgrades() {
                    true => upgrade(index, table, lost_parts).map(Outcome::changed),
                    false => Ok(Outcome::Unchanged),
                }
            })
        };
        Ok(outcome.unwrap_or_else(Outcome::LeftOut))
    }
}

fn check_constraint(
    index: &IndexDefinition,
    table: &TableSummary,
    target: Target,
) -> Result<(), String> {
    if index.constraint_type != IndexConstraintType::None && !target.has(CONSTRAINT_RECORDS_READ) {
        return Err(format!("it is unique, which {}", target.lacking(CONSTRAINT_RECORDS_READ)));
    }
    match &index.associated_constraint {
        Some(key) if table.lost_constraints.contains(&key.name) => {
            Err(format!("its constraint {} is left out", Quoted(&key.name)))
        }
        _ => Ok(()),
    }
}

/// Converts an index to `vgi.v2`, which stores every key as raw SQL. An `Err` is the reason for
/// leaving the index out.
fn downgrade(mut index: Index, lost_parts: &mut LostParts) -> Result<Index, String> {
    if index.definition.associated_constraint.is_some() {
        lost_parts.add(Part::AssociatedConstraint, "vgi.v2 has no field for this");
    }
    let IndexDefinition { table, algorithm, keys, options, constraint_type, .. } = index.definition;
    let schema = &index.schema_path;
    if table.schema_path != *schema {
        return Err("its table is in another schema, which vgi.v2 cannot express".into());
    }
    let key = |key: IndexKey| {
        let path = key.column_path.iter().flatten().map(|name| sql_identifier(name));
        let column = || SqlExpression::scalar(schema, path.collect::<Vec<_>>().join("."));
        let expression = key.expression.clone().unwrap_or_else(column);
        match expression == SqlExpression::scalar(schema, &expression.sql) {
            true => Ok(IndexKey { expression: Some(expression), ..IndexKey::default() }),
            false => Err("a key has a dialect or settings that vgi.v2 cannot express"),
        }
    };
    let keys = keys.into_iter().map(key).collect::<Result<_, _>>()?;
    if options.num_columns() + index.options.values.num_columns() > 0 {
        lost_parts.add(Part::Options, "vgi.v2 has no typed options");
    }
    index.options = OptionState::default();
    index.definition =
        IndexDefinition { table, algorithm, keys, constraint_type, ..IndexDefinition::default() };
    Ok(index)
}

/// Converts an index to `vgi.v3`. An index that DuckDB's client would refuse is an `Err`, and is
/// left out, because no other client reads indexes.
fn upgrade(
    mut index: Index,
    table: &TableSummary,
    lost_parts: &mut LostParts,
) -> Result<Index, String> {
    let definition = &mut index.definition;
    if definition.constraint_type == IndexConstraintType::Primary {
        return Err("it is a PRIMARY index, which DuckDB's client refuses in vgi.v3".into());
    }
    if definition.algorithm.is_empty() {
        definition.algorithm = "ART".into();
    }
    if !PartRules::is_valid_name(&definition.algorithm) {
        return Err("the name of its algorithm is not valid in vgi.v3".into());
    }
    if !(1..=LIST_ITEMS).contains(&definition.keys.len()) {
        return Err("vgi.v3 allows an index 1 to 1024 keys".into());
    }
    let mut seen = HashSet::default();
    for key in &mut definition.keys {
        let sql = key.expression.take().unwrap_or_default().sql;
        let column = match tokens(&sql).as_deref() {
            Some([only]) => word(only).and_then(|name| table.column(&name)),
            _ => None,
        };
        let Some(column) = column.filter(|column| seen.insert(*column)) else {
            let needed = "DuckDB's client needs distinct columns in vgi.v3";
            return Err(format!("it has the key {}, and {needed}", Quoted(&sql)));
        };
        key.column_path = Some(vec![column.clone()]);
    }
    definition.table.name.clone_from(&table.name);
    if !std::mem::take(&mut index.legacy_options).is_empty() {
        lost_parts.add(Part::Options, "DuckDB's client takes none in vgi.v3");
    }
    Ok(index)
}
