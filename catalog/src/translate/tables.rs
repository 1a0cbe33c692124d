//! Translates tables, and remembers what foreign keys and indexes need to know about each.
//!
//! A foreign key may refer to a later table. That table is then decoded early, once, so that the
//! whole category never has to be in memory.

use std::cell::OnceCell;

use arrow_schema::Schema;
use foldhash::HashMap;

use super::{Notes, Outcome, Part, Target, Translator, columns};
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
    facts: HashMap<usize, Facts>,
    any_left_out: Option<bool>,
}

/// What references to a table need to know about its translation.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) is_left_out: bool,
    /// The ids of the records that it lost. Known only once the table has been translated.
    pub(super) lost_constraints: Vec<String>,
    /// The rest is filled only when upgrading.
    pub(super) name: String,
    /// The id and the columns of each primary or unique key.
    pub(super) keys: Vec<(String, Vec<String>)>,
    /// The names of its columns, separated by NUL.
    columns: String,
    /// The same names by their lower case, unpacked only if the table has an index.
    spellings: OnceCell<HashMap<String, String>>,
}

impl Facts {
    /// The exact spelling of the column with this name in lower case.
    pub(super) fn column(&self, name: &str) -> Option<&String> {
        let unpack = || self.columns.split('\0').map(|it| (it.to_ascii_lowercase(), it.to_owned()));
        self.spellings.get_or_init(|| unpack().collect()).get(name)
    }
}

impl Translator<'_> {
    pub(super) fn table(&mut self, position: usize, notes: &mut Notes) -> Result<Outcome<Table>> {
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
            if let Err(reason) = self.translate_definition(position, &mut table, notes)? {
                return Ok(Outcome::LeftOut(reason));
            }
            if table.columns.fields().as_ptr() == original.as_ptr() {
                table.columns = Schema::empty();
                copied.push("columns");
            }
        }
        translate_settings(&mut table, target, notes);
        Ok(match converts || !notes.is_empty() {
            true => Outcome::Changed { object: table, copied },
            false => Outcome::Unchanged,
        })
    }

    /// The facts about the table with this name, which is matched ignoring ASCII case.
    pub(super) fn find_table(&mut self, schema: &[String], name: &str) -> Result<Option<&Facts>> {
        let positions = self.tables.positions.get_or_insert_with(|| {
            let names = self.source.ids(Table::CATEGORY).map(|id| (self.source.name(id), id.1));
            names
                .map(|(it, position)| ((it.schema, it.name.to_ascii_lowercase()), position))
                .collect()
        });
        let position = positions.get(&(schema.to_vec(), name.to_ascii_lowercase())).copied();
        position.map(|position| self.facts(position)).transpose()
    }

    /// Translates columns, required filters and constraints. The inner error is the reason for leaving
    /// the table out.
    fn translate_definition(
        &mut self,
        position: usize,
        table: &mut Table,
        notes: &mut Notes,
    ) -> Result<Result<(), String>> {
        if let Err(reason) = self.translate_columns(table, notes) {
            self.tables.facts.insert(position, Facts { is_left_out: true, ..Facts::default() });
            return Ok(Err(reason));
        }
        let facts = if self.target.upgrades() {
            self.upgrade_constraints(table, notes)?;
            upgraded_facts(table)
        } else {
            Facts { lost_constraints: self.filter_constraints(table, notes)?, ..Facts::default() }
        };
        self.tables.facts.insert(position, facts);
        Ok(Ok(()))
    }

    /// The part of a translation that decides whether the table is left out. It needs no other table.
    fn translate_columns(&mut self, table: &mut Table, notes: &mut Notes) -> Result<(), String> {
        columns::check_logical_types(table, self.target)?;
        if self.target.upgrades() {
            columns::upgrade(table, &mut self.rules, notes)?;
            columns::upgrade_required_filters(table)?;
        } else if self.target.downgrades() {
            let mut filtered = table.required_filters.iter().flatten();
            if let Some(path) = filtered.find(|path| path.iter().any(|name| name.contains('.'))) {
                let (path, to) = (Dotted(path), self.target.to);
                return Err(format!(
                    "it requires a filter on {path}, and {to} cannot express a dot in such a name"
                ));
            }
            columns::downgrade(table, &mut self.rules, notes)?;
        }
        Ok(())
    }

    fn facts(&mut self, position: usize) -> Result<&Facts> {
        if !self.tables.facts.contains_key(&position) {
            let facts = self.work_out_facts(position)?;
            self.tables.facts.insert(position, facts);
        }
        Ok(&self.tables.facts[&position])
    }

    /// Translates just enough of a table, ahead of its turn. Its losses are noted when its turn comes.
    fn work_out_facts(&mut self, position: usize) -> Result<Facts> {
        let target = self.target;
        if !target.upgrades() && target.has(TYPE_TUPLE) && target.has(TYPE_VARIANT_PARQUET) {
            return Ok(Facts::default());
        }
        let unused = [&COPIED[..], &["constraints", "foreign_key_constraints", "bind_result"]];
        let mut table: Table = self.source.get(position, &unused.concat())?;
        let notes = &mut Notes::default();
        let is_left_out = self.translate_columns(&mut table, notes).is_err();
        if is_left_out || !target.upgrades() {
            return Ok(Facts { is_left_out, ..Facts::default() });
        }
        table.legacy_constraints.foreign_keys.clear();
        self.upgrade_constraints(&mut table, notes)?;
        Ok(upgraded_facts(&table))
    }

    fn is_any_table_left_out(&mut self) -> Result<bool> {
        if self.tables.any_left_out.is_none() {
            let mut any = false;
            for position in 0..self.source.len(Table::CATEGORY) {
                any |= self.facts(position)?.is_left_out;
            }
            self.tables.any_left_out = Some(any);
        }
        Ok(self.tables.any_left_out == Some(true))
    }
}

fn upgraded_facts(table: &Table) -> Facts {
    let keys = table.constraints.iter().filter(|record| {
        matches!(record.definition.kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
    });
    let columns: Vec<_> =
        table.columns.fields().iter().map(|field| field.name().as_str()).collect();
    Facts {
        name: table.name.clone(),
        keys: keys.map(|key| (key.id().to_owned(), key.definition.column_paths.concat())).collect(),
        columns: columns.join("\0"),
        ..Facts::default()
    }
}

/// Drops the options, layout and planning hints that the client cannot hold.
fn translate_settings(table: &mut Table, target: Target, notes: &mut Notes) {
    if table.options.take_if(|_| !target.has(TABLE_OPTIONS_READ)).is_some() {
        notes.add(Part::Options, target.needs(TABLE_OPTIONS_READ));
    }
    if table.layout.take_if(|_| !target.has(TABLE_LAYOUT_READ)).is_some() {
        notes.add(Part::Layout, target.needs(TABLE_LAYOUT_READ));
    }
    let to = target.to;
    // A table with this planning has no scan, so no client can read it from a snapshot anyway.
    if table.scan_planning != ScanPlanning::Bind && !target.has_field("TableInfo", "scan_planning")
    {
        table.scan_planning = ScanPlanning::Bind;
        notes.add(Part::ScanHint, format_args!("{to} has no scan_planning"));
    }
    if target.downgrades() {
        table.definition_revision = None;
        for hint in BIND_HINTS {
            if table.bind_result.as_mut().and_then(|result| result.extra.remove(hint)).is_some() {
                notes.add(Part::ScanHint, format_args!("{to} has no {hint}"));
            }
        }
    }
}
