//! Translates tables, and caches a summary of each for the foreign keys and indexes that refer to
//! it.
//!
//! A foreign key may refer to a table that comes later. That table is then decoded early, once, and
//! only its summary is kept, so that all the tables are never in memory together.

use std::cell::OnceCell;

use arrow_schema::Schema;
use foldhash::HashMap;

use super::{LostParts, Outcome, Part, Target, Translator, columns};
use crate::decode::Decode;
use crate::ipc::Result;
use crate::model::{ConstraintKind, Path, ScanPlanning, Table};
use crate::profiles::{
    CONSTRAINT_RECORDS_READ, SCALAR_EXPRESSION, TABLE_LAYOUT_READ, TABLE_OPTIONS_READ, TYPE_TUPLE,
    TYPE_VARIANT_PARQUET,
};
use crate::report::Dotted;

/// Fields that are the same in every wire, and that no translation changes.
const COPIED: [&str; 5] =
    ["scan_function", "insert_function", "update_function", "delete_function", "column_statistics"];
/// Fields of a bind result that `vgi.v2` lacks.
const BIND_HINTS: [&str; 2] = ["projection_expression_profiles", "repeatability"];

#[derive(Default)]
pub(super) struct Tables {
    /// Each table's position, by its schema and its name in lower case. Built on first use.
    positions: Option<HashMap<(Path, String), usize>>,
    summaries: HashMap<usize, TableSummary>,
    any_left_out: Option<bool>,
}

/// What foreign keys and indexes need to know about a translated table.
#[derive(Default)]
pub(super) struct TableSummary {
    pub(super) is_left_out: bool,
    /// The ids of its constraints that were left out. Empty until the table is fully translated.
    pub(super) lost_constraints: Vec<String>,
    /// The table's name. This field and those below are filled only when upgrading.
    pub(super) name: String,
    /// The id and the columns of each primary or unique key.
    pub(super) keys: Vec<(String, Vec<String>)>,
    /// The names of its columns, separated by NUL.
    columns: String,
    /// The column names, by their lower-case form. Built only if the table has an index.
    spellings: OnceCell<HashMap<String, String>>,
}

impl TableSummary {
    /// Returns a column's exact name, given that name in lower case.
    pub(super) fn column(&self, name: &str) -> Option<&String> {
        let unpack = || self.columns.split('\0').map(|it| (it.to_ascii_lowercase(), it.to_owned()));
        self.spellings.get_or_init(|| unpack().collect()).get(name)
    }
}

impl Translator<'_> {
    pub(super) fn table(
        &mut self,
        position: usize,
        lost_parts: &mut LostParts,
    ) -> Result<Outcome<Table>> {
        let target = self.target;
        if target.stays_legacy() {
            return Ok(Outcome::Unchanged);
        }
        let converts = target.upgrades() || target.downgrades();
        let keeps_definition = !converts
            && target.has(CONSTRAINT_RECORDS_READ)
            && target.has(SCALAR_EXPRESSION)
            && !self.is_any_table_left_out()?;
        let mut copied = COPIED.to_vec();
        if !converts {
            copied.push("bind_result");
        }
        if keeps_definition {
            copied.extend(["columns", "constraints"]);
        }

        let mut table: Table = self.source.get(position, &copied)?;
        if !keeps_definition {
            let original = table.columns.fields().clone();
            if let Err(reason) = self.translate_definition(position, &mut table, lost_parts)? {
                return Ok(Outcome::LeftOut(reason));
            }
            if table.columns.fields().as_ptr() == original.as_ptr() {
                table.columns = Schema::empty();
                copied.push("columns");
            }
        }
        translate_settings(&mut table, target, lost_parts);
        Ok(match converts || !lost_parts.is_empty() {
            true => Outcome::Changed { object: table, copied },
            false => Outcome::Unchanged,
        })
    }

    /// Returns the summary of the table with this name, which is matched ignoring ASCII case.
    pub(super) fn find_table(
        &mut self,
        schema: &[String],
        name: &str,
    ) -> Result<Option<&TableSummary>> {
        let positions = self.tables.positions.get_or_insert_with(|| {
            let names = self.source.ids(Table::CATEGORY).map(|id| (self.source.name(id), id.1));
            names
                .map(|(it, position)| ((it.schema, it.name.to_ascii_lowercase()), position))
                .collect()
        });
        let position = positions.get(&(schema.to_vec(), name.to_ascii_lowercase())).copied();
        position.map(|position| self.summary(position)).transpose()
    }

    /// Translates columns, required filters and constraints. The inner error is the reason for
    /// leaving the table out.
    fn translate_definition(
        &mut self,
        position: usize,
        table: &mut Table,
        lost_parts: &mut LostParts,
    ) -> Result<Result<(), String>> {
        if let Err(reason) = self.translate_columns(table, lost_parts) {
            self.tables
                .summaries
                .insert(position, TableSummary { is_left_out: true, ..TableSummary::default() });
            return Ok(Err(reason));
        }
        let summary = if self.target.upgrades() {
            self.upgrade_constraints(table, lost_parts)?;
            upgraded_summary(table)
        } else {
            TableSummary {
                lost_constraints: self.filter_constraints(table, lost_parts)?,
                ..TableSummary::default()
            }
        };
        self.tables.summaries.insert(position, summary);
        Ok(Ok(()))
    }

    /// Translates the columns and required filters. An `Err` is the reason for leaving the table
    /// out. Only this step decides that, and it does not depend on any other table.
    fn translate_columns(
        &mut self,
        table: &mut Table,
        lost_parts: &mut LostParts,
    ) -> Result<(), String> {
        columns::check_logical_types(table, self.target)?;
        if self.target.upgrades() {
            columns::upgrade(table, &mut self.rules, lost_parts)?;
            columns::upgrade_required_filters(table)?;
        } else if self.target.downgrades() {
            let mut filtered = table.required_filters.iter().flatten();
            if let Some(path) = filtered.find(|path| path.iter().any(|name| name.contains('.'))) {
                let (path, to) = (Dotted(path), self.target.to);
                return Err(format!(
                    "it requires a filter on {path}, and {to} cannot express a dot in such a name"
                ));
            }
            columns::downgrade(table, &mut self.rules, lost_parts)?;
        }
        Ok(())
    }

    fn summary(&mut self, position: usize) -> Result<&TableSummary> {
        if !self.tables.summaries.contains_key(&position) {
            let summary = self.summarize_early(position)?;
            self.tables.summaries.insert(position, summary);
        }
        Ok(&self.tables.summaries[&position])
    }

    /// Translates just enough of a table to summarize it early. Its losses are discarded here, and
    /// recorded when the table is fully translated.
    fn summarize_early(&mut self, position: usize) -> Result<TableSummary> {
        let target = self.target;
        if !target.upgrades() && target.has(TYPE_TUPLE) && target.has(TYPE_VARIANT_PARQUET) {
            return Ok(TableSummary::default());
        }
        let unused = [&COPIED[..], &["constraints", "foreign_key_constraints", "bind_result"]];
        let mut table: Table = self.source.get(position, &unused.concat())?;
        let lost_parts = &mut LostParts::default();
        let is_left_out = self.translate_columns(&mut table, lost_parts).is_err();
        if is_left_out || !target.upgrades() {
            return Ok(TableSummary { is_left_out, ..TableSummary::default() });
        }
        table.legacy_constraints.foreign_keys.clear();
        self.upgrade_constraints(&mut table, lost_parts)?;
        Ok(upgraded_summary(&table))
    }

    fn is_any_table_left_out(&mut self) -> Result<bool> {
        if self.tables.any_left_out.is_none() {
            let mut any = false;
            for position in 0..self.source.len(Table::CATEGORY) {
                any |= self.summary(position)?.is_left_out;
            }
            self.tables.any_left_out = Some(any);
        }
        Ok(self.tables.any_left_out == Some(true))
    }
}

fn upgraded_summary(table: &Table) -> TableSummary {
    let keys = table.constraints.iter().filter(|record| {
        matches!(record.definition.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
    });
    let columns: Vec<_> =
        table.columns.fields().iter().map(|field| field.name().as_str()).collect();
    TableSummary {
        name: table.name.clone(),
        keys: keys.map(|key| (key.id().to_owned(), key.definition.column_paths.concat())).collect(),
        columns: columns.join("\0"),
        ..TableSummary::default()
    }
}

/// Drops the options, layout and planning hints that the client does not support.
fn translate_settings(table: &mut Table, target: Target, lost_parts: &mut LostParts) {
    if table.options.take_if(|_| !target.has(TABLE_OPTIONS_READ)).is_some() {
        lost_parts.add(Part::Options, target.needs(TABLE_OPTIONS_READ));
    }
    if table.layout.take_if(|_| !target.has(TABLE_LAYOUT_READ)).is_some() {
        lost_parts.add(Part::Layout, target.needs(TABLE_LAYOUT_READ));
    }
    let to = target.to;
    // Resetting `filtered` planning is safe. The rules forbid such a table to have a scan, so no
    // client can read it from a snapshot anyway.
    if table.scan_planning != ScanPlanning::Bind && !target.has_field("TableInfo", "scan_planning")
    {
        table.scan_planning = ScanPlanning::Bind;
        lost_parts.add(Part::ScanHint, format_args!("{to} has no scan_planning"));
    }
    if target.downgrades() {
        table.definition_revision = None;
        for hint in BIND_HINTS {
            if table.bind_result.as_mut().and_then(|result| result.extra.remove(hint)).is_some() {
                lost_parts.add(Part::ScanHint, format_args!("{to} has no {hint}"));
            }
        }
    }
}
