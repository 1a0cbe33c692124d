//! References from one object to a table: foreign keys and indexes.
//!
//! References are collected while objects are checked, and resolved at the end. They are grouped by
//! target table, so that each table's field names are unpacked at most once.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::field_names::FieldNames;
use super::schemas::{SchemaId, Schemas, TableId};
use super::{ensure, names};
use crate::Rule;
use crate::model::{ConstraintKind, Index, Path, Table};
use crate::report::{Dotted, Place, Quoted, Report};

#[derive(Default)]
pub(super) struct Links {
    tables: Vec<Target>,
    links: Vec<Link>,
    incomplete: bool,
}

/// The parts of a table that a reference can name.
struct Target {
    name: Box<str>,
    field_names: FieldNames,
    /// Each record's id and, for a primary or unique key, its columns in sorted order.
    constraints: Box<[(String, Option<Vec<Path>>)]>,
    /// For each primary or unique key in wire 2.2, its sorted column positions.
    legacy_keys: Box<[Vec<i32>]>,
}

struct Link {
    /// The schema of the referring object.
    schema_id: SchemaId,
    source: Source,
    target_schema: Path,
    target_name: String,
}

enum Source {
    ForeignKey { table: TableId, id: String, column: Path, key: String, sorted_columns: Vec<Path> },
    LegacyForeignKey { table: TableId, column: String, columns: Vec<String> },
    Index { name: String, columns: Vec<Path>, constraint: Option<String> },
}

impl Links {
    /// The id that the next table added will have.
    pub(super) fn next_table(&self) -> TableId {
        self.tables.len()
    }

    pub(super) fn add_table(
        &mut self,
        schema_id: SchemaId,
        mut table: Table,
        well_formed_foreign_keys: Vec<usize>,
    ) {
        let id = self.next_table();
        for position in well_formed_foreign_keys {
            self.links.extend(take_foreign_key(&mut table, id, schema_id, position));
        }
        // Use `drain`, because collecting from `into_iter` would keep the records' much larger
        // allocation.
        let constraints = table.constraints.drain(..).map(|constraint| {
            let is_key = matches!(
                constraint.definition.kind,
                ConstraintKind::PrimaryKey | ConstraintKind::Unique
            );
            (constraint.reference.name, is_key.then(|| sorted(constraint.definition.column_paths)))
        });
        let lists = table.legacy_constraints;
        self.tables.push(Target {
            name: table.name.into(),
            field_names: FieldNames::new(table.columns.fields()),
            constraints: constraints.collect(),
            legacy_keys: lists.primary_key.into_iter().chain(lists.unique).map(sorted).collect(),
        });
    }

    pub(super) fn add_index(
        &mut self,
        schema_id: SchemaId,
        Index { name, mut definition, .. }: Index,
    ) {
        let columns = definition.keys.drain(..).filter_map(|key| key.column_path).collect();
        let source = Source::Index {
            name,
            columns,
            constraint: definition.associated_constraint.map(|key| key.name),
        };
        self.links.push(Link {
            schema_id,
            source,
            target_schema: definition.table.schema_path,
            target_name: definition.table.name,
        });
    }

    /// Suppresses findings about missing tables, because a table may have failed to decode.
    pub(super) fn may_be_incomplete(&mut self) {
        self.incomplete = true;
    }

    pub(super) fn resolve(self, report: &Report, schemas: &Schemas) {
        let found = |link: &Link| schemas.find_table(&link.target_schema, &link.target_name);
        let mut links: Vec<_> = self.links.iter().map(|link| (found(link), link)).collect();
        links.sort_by_key(|(target, _)| *target);
        for group in links.chunk_by(|(left, _), (right, _)| left == right) {
            let links = group.iter().map(|(_, link)| (self.place(report, schemas, link), *link));
            match group[0].0 {
                Some(target) => self.tables[target].check_references(schemas, links),
                None if self.incomplete => {}
                None => links.for_each(|(at, link)| link.flag_missing_table(at)),
            }
        }
    }

    fn place<'a>(&'a self, report: &'a Report, schemas: &'a Schemas, link: &'a Link) -> Place<'a> {
        let in_table = |table: &TableId| {
            report.at("table").object(schemas.path(link.schema_id), &self.tables[*table].name)
        };
        match &link.source {
            Source::ForeignKey { table, id, column, .. } => {
                in_table(table).constraint(id).column(column)
            }
            Source::LegacyForeignKey { table, column, .. } => in_table(table).column(column),
            Source::Index { name, .. } => {
                report.at("index").object(schemas.path(link.schema_id), name)
            }
        }
    }
}

impl Link {
    fn flag_missing_table(&self, at: Place<'_>) {
        let (rule, subject) = match self.source {
            Source::Index { .. } => (Rule::IndexTarget, "it is on"),
            _ => (Rule::ForeignKeyTarget, "a foreign key refers to"),
        };
        let (table, schema) = (Quoted(&self.target_name), Dotted(&self.target_schema));
        at.flag(
            rule,
            format_args!("{subject} the table {table}, which the schema {schema} does not hold"),
        );
    }
}

impl Target {
    fn check_references<'a>(
        &self,
        schemas: &Schemas,
        links: impl Iterator<Item = (Place<'a>, &'a Link)>,
    ) {
        let constraints = LazyCell::new(|| {
            HashMap::from_iter(self.constraints.iter().map(|(id, key)| (id, key)))
        });
        let paths = LazyCell::new(|| self.field_names.paths());
        let positions = LazyCell::new(|| self.field_names.positions());
        let legacy_keys = LazyCell::new(|| HashSet::from_iter(self.legacy_keys.iter()));
        let table = Quoted(&self.name);
        for (at, link) in links {
            let cause = format_args!("it names the table {table} as {}", Quoted(&link.target_name));
            ensure(link.target_name == *self.name, at, Rule::TableSpelling, cause);
            match &link.source {
                Source::ForeignKey { key, sorted_columns, .. } => {
                    let fault = match constraints.get(key) {
                        Some(Some(columns)) if columns == sorted_columns => continue,
                        Some(Some(_)) => "is over other columns than those referred to",
                        Some(None) => "is neither PRIMARY_KEY nor UNIQUE",
                        None => "is not declared",
                    };
                    at.flag(
                        Rule::ForeignKeyTarget,
                        format_args!("the key {} of the table {table} {fault}", Quoted(key)),
                    );
                }
                Source::LegacyForeignKey { columns, .. } => {
                    let subject = format_args!("a foreign key refers to the table {table}");
                    let found = columns
                        .iter()
                        .map(|name| positions.get(&*names::fold(name)).copied().ok_or(name));
                    match found.collect::<Result<Vec<_>, _>>().map(sorted) {
                        Err(name) => at.flag(
                            Rule::ForeignKeyTarget,
                            format_args!("{subject}, which has no column {}", Quoted(name)),
                        ),
                        Ok(key) if legacy_keys.contains(&key) => {}
                        Ok(_) => at.flag(
                            Rule::LegacyForeignKey,
                            format_args!("{subject}, but to no key that it declares"),
                        ),
                    }
                    let cause = format_args!(
                        "{subject} in another schema, {}",
                        Dotted(&link.target_schema)
                    );
                    ensure(
                        schemas.find(&link.target_schema) == Some(link.schema_id),
                        at,
                        Rule::LegacyForeignKey,
                        cause,
                    );
                }
                Source::Index { columns, constraint, .. } => {
                    for path in columns.iter().filter(|path| !paths.contains(path)) {
                        at.column(path).flag(
                            Rule::IndexTarget,
                            format_args!("no one field of the table {table} has exactly this path"),
                        );
                    }
                    if let Some(id) = constraint.as_ref().filter(|id| !constraints.contains_key(id))
                    {
                        at.constraint(id).flag(
                            Rule::IndexTarget,
                            format_args!("the table {table} declares no such constraint"),
                        );
                    }
                }
            }
        }
    }
}

/// Builds the link for the foreign key at `position`, moving its data out of `table`. A table has
/// either constraint records or legacy lists, so `position` is unambiguous.
fn take_foreign_key(
    table: &mut Table,
    id: TableId,
    schema_id: SchemaId,
    position: usize,
) -> Option<Link> {
    if let Some(key) = table.legacy_constraints.foreign_keys.get_mut(position).map(std::mem::take) {
        let column = key.fk_columns.into_iter().next()?;
        let source = Source::LegacyForeignKey { table: id, column, columns: key.pk_columns };
        return Some(Link {
            schema_id,
            source,
            target_schema: key.referenced_schema_path,
            target_name: key.referenced_table,
        });
    }
    let constraint = table.constraints.get_mut(position)?;
    let target = constraint.definition.foreign_key.take()?;
    let source = Source::ForeignKey {
        table: id,
        id: constraint.id().to_owned(),
        column: constraint.definition.column_paths.first()?.clone(),
        key: constraint.referenced_constraint.take()?.name,
        sorted_columns: sorted(target.referenced_column_paths),
    };
    let table = target.referenced_table;
    Some(Link { schema_id, source, target_schema: table.schema_path, target_name: table.name })
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items
}
