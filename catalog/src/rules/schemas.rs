//! The schemas of a catalog, and the names that are taken in each.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::{ensure, names};
use crate::Rule;
use crate::model::{Path, Schema, keys};
use crate::report::{Dotted, Place, Quoted};

/// A schema's position in the catalog.
pub(super) type SchemaId = usize;
/// A table's position among the tables whose schema is listed.
pub(super) type TableId = usize;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Table(TableId),
    View,
    ScalarFunction,
    AggregateFunction,
    TableFunction,
    ScalarMacro,
    TableMacro,
    Index,
}

impl Kind {
    /// This kind's key in `estimated_object_count`.
    fn count_key(self) -> &'static str {
        match self {
            Kind::Table(_) => "table",
            Kind::View => "view",
            Kind::ScalarFunction => "scalar_function",
            Kind::AggregateFunction => "aggregate_function",
            Kind::TableFunction => "table_function",
            Kind::ScalarMacro | Kind::TableMacro => "macro",
            Kind::Index => "index",
        }
    }

    /// The namespace in which the name of such an object must be unique. Functions have none,
    /// because overloads share a name.
    fn namespace(self) -> Option<Namespace> {
        match self {
            Kind::Table(_) | Kind::View => Some(Namespace::Relations),
            Kind::ScalarMacro => Some(Namespace::ScalarMacros),
            Kind::TableMacro => Some(Namespace::TableMacros),
            Kind::Index => Some(Namespace::Indexes),
            Kind::ScalarFunction | Kind::AggregateFunction | Kind::TableFunction => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Namespace {
    Relations,
    ScalarMacros,
    TableMacros,
    Indexes,
}

#[derive(Default)]
pub(super) struct Schemas {
    listed: Vec<ListedSchema>,
    /// By the path in lower case, as Python compares it.
    by_unicode_case: HashMap<Path, SchemaId>,
    /// By the path in ASCII lower case, as DuckDB compares it.
    by_ascii_case: HashMap<Path, SchemaId>,
    exactly: HashMap<Path, SchemaId>,
    taken: HashMap<(SchemaId, Namespace, Box<str>), Kind>,
    incomplete: bool,
}

struct ListedSchema {
    path: Path,
    /// The kinds for which its `estimated_object_count` is zero.
    counted_as_zero: Vec<&'static str>,
}

impl Schemas {
    pub(super) fn add(&mut self, at: Place<'_>, schema: &Schema) {
        let path = &schema.path;
        names::check_path(at, path);
        if let [parent @ .., _] = path.as_slice()
            && !parent.is_empty()
        {
            let listed = self.incomplete || self.exactly.contains_key(parent);
            ensure(
                listed,
                at,
                Rule::SchemaParent,
                format_args!("its parent {} is not listed before it", Dotted(parent)),
            );
            at.flag(
                Rule::NestedSchema,
                "it is nested, and DuckDB's client reads only top-level schemas",
            );
        }

        let id = self.listed.len();
        let ascii = *self
            .by_ascii_case
            .entry(path.iter().map(|name| name.to_ascii_lowercase()).collect())
            .or_insert(id);
        let unicode = *self
            .by_unicode_case
            .entry(path.iter().map(|name| name.to_lowercase()).collect())
            .or_insert(id);
        if ascii != id {
            at.flag(
                Rule::DuplicateSchema,
                format_args!("it is already listed, as {}", Dotted(self.path(ascii))),
            );
        } else if unicode != id {
            at.flag(
                Rule::SchemaCaseCollision,
                format_args!("it differs from {} only in case", Dotted(self.path(unicode))),
            );
        }
        self.exactly.entry(path.clone()).or_insert(id);

        let mut counted_as_zero = Vec::new();
        for (key, count) in schema.estimated_object_count.iter().flatten() {
            match keys::OBJECT_COUNTS.into_iter().find(|known| known == key) {
                Some(kind) => counted_as_zero.extend((*count == Some(0)).then_some(kind)),
                None => at.flag(
                    Rule::ObjectCount,
                    format_args!("estimated_object_count has the unknown key {}", Quoted(key)),
                ),
            }
        }
        self.listed.push(ListedSchema { path: path.clone(), counted_as_zero });
    }

    /// Checks and registers an object's name. Returns its schema's id, or `None` if the schema is
    /// not listed.
    pub(super) fn register(
        &mut self,
        at: Place<'_>,
        kind: Kind,
        schema_path: &[String],
        name: &str,
    ) -> Option<SchemaId> {
        names::check(at, "its name", name);
        let Some(schema_id) = self.find(schema_path) else {
            let cause =
                format_args!("its schema {} is not listed in that spelling", Dotted(schema_path));
            ensure(self.incomplete, at, Rule::UnknownSchema, cause);
            return None;
        };
        let (zero_kinds, key) = (&mut self.listed[schema_id].counted_as_zero, kind.count_key());
        if let Some(broken) = zero_kinds.iter().position(|kind| *kind == key) {
            zero_kinds.swap_remove(broken);
            let cause = format_args!(
                "its schema's estimated_object_count has 0 for {key}, so DuckDB's client skips it"
            );
            at.flag(Rule::ObjectCount, cause);
        }
        match kind
            .namespace()
            .map(|namespace| self.taken.entry((schema_id, namespace, names::fold(name).into())))
        {
            Some(Entry::Occupied(other)) => {
                let other = other.get().count_key();
                at.flag(
                    Rule::DuplicateName,
                    format_args!("an earlier {other} of the schema has this name, ignoring case"),
                );
            }
            Some(Entry::Vacant(free)) => {
                free.insert(kind);
            }
            None => {}
        }
        Some(schema_id)
    }

    pub(super) fn find(&self, path: &[String]) -> Option<SchemaId> {
        self.exactly.get(path).copied()
    }

    /// The table with this name, ignoring ASCII case.
    pub(super) fn find_table(&self, schema_path: &[String], name: &str) -> Option<TableId> {
        match self.taken.get(&(
            self.find(schema_path)?,
            Namespace::Relations,
            names::fold(name).into(),
        ))? {
            Kind::Table(id) => Some(*id),
            _ => None,
        }
    }

    pub(super) fn path(&self, id: SchemaId) -> &[String] {
        &self.listed[id].path
    }

    /// Suppresses findings about missing schemas, because a schema failed to decode.
    pub(super) fn may_be_incomplete(&mut self) {
        self.incomplete = true;
    }
}
