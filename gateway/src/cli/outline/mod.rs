//! A summary of a catalog in SQL's terms, which is printed as a tree or as JSON.

mod tree;

use std::collections::HashMap;

use pubgate_catalog::model;
use pubgate_catalog::{Catalog, Wire};
use pubgate_openapi::Counts;
use serde::Serialize;

use super::findings::Refusal;
use crate::sources::CatalogFile;
use crate::text::attach::SampleTable;
use crate::text::sql::{self, Column};

#[derive(Serialize)]
pub(super) struct Outline {
    wire: Wire,
    catalog_version: i64,
    etag: Option<String>,
    sha256: String,
    raw_size: usize,
    counts: Counts,
    schemas: Vec<Schema>,
    /// A table whose rows an attached client can read.
    #[serde(skip)]
    pub(super) sample: Option<SampleTable>,
}

#[derive(Default, Serialize)]
struct Schema {
    path: Vec<String>,
    comment: Option<String>,
    tables: Vec<Table>,
    views: Vec<Object>,
    functions: Vec<Object>,
    macros: Vec<Object>,
    indexes: Vec<Object>,
}

#[derive(Serialize)]
struct Table {
    name: String,
    comment: Option<String>,
    columns: Vec<Column>,
    constraints: Vec<Constraint>,
    /// The call that reads its rows.
    scan: Option<String>,
}

#[derive(Serialize)]
struct Constraint {
    /// `None` on wire 2.2, whose constraints have no ids.
    id: Option<String>,
    definition: String,
}

/// A view, an index, or one overload of a function or macro.
#[derive(Serialize)]
struct Object {
    name: String,
    kind: String,
    /// What follows the name in SQL.
    definition: String,
    comment: Option<String>,
}

impl Outline {
    /// Outlines a catalog. With `matching`, it lists only the objects whose names contain that
    /// text. The counts always cover the whole catalog.
    pub(super) fn of(
        name: &str,
        file: &CatalogFile,
        matching: Option<&str>,
    ) -> Result<Self, Refusal> {
        let catalog = pubgate_catalog::decode(&file.bytes, file.wire)
            .map_err(|invalid| Refusal::of_invalid(name, &invalid))?;
        Ok(Self {
            wire: file.wire,
            catalog_version: catalog.version,
            etag: catalog.etag.clone(),
            sha256: file.sha256(),
            raw_size: file.bytes.len(),
            counts: Counts::from(&catalog.counts()),
            schemas: schemas(&catalog, &matching.unwrap_or_default().to_lowercase()),
            sample: SampleTable::of(&catalog),
        })
    }
}

/// Schemas in order of first mention. An invalid catalog may have objects in a schema that it does
/// not list.
#[derive(Default)]
struct Schemas<'a> {
    positions: HashMap<&'a [String], usize>,
    all: Vec<Schema>,
}

impl<'a> Schemas<'a> {
    fn at(&mut self, path: &'a [String]) -> &mut Schema {
        let position = *self.positions.entry(path).or_insert(self.all.len());
        if position == self.all.len() {
            self.all.push(Schema { path: path.into(), ..Schema::default() });
        }
        &mut self.all[position]
    }
}

fn schemas(catalog: &Catalog, matching: &str) -> Vec<Schema> {
    let wanted = |name: &str| name.to_lowercase().contains(matching);
    let object = |name: &str, comment: &Option<String>, kind: &str, definition| Object {
        name: name.into(),
        kind: kind.to_lowercase().replace('_', " "),
        definition,
        comment: comment.clone(),
    };
    let mut schemas = Schemas::default();
    for schema in &catalog.schemas {
        schemas.at(&schema.path).comment.clone_from(&schema.comment);
    }
    for table in catalog.tables.iter().filter(|table| wanted(&table.name)) {
        schemas.at(&table.schema_path).tables.push(Table::of(table));
    }
    for view in catalog.views.iter().filter(|view| wanted(&view.name)) {
        let shown = object(&view.name, &view.comment, "view", sql::view(view));
        schemas.at(&view.schema_path).views.push(shown);
    }
    for function in catalog.functions.iter().filter(|function| wanted(&function.name)) {
        let kind = format!("{} function", function.function_type);
        let shown = object(&function.name, &function.comment, &kind, sql::function(function));
        schemas.at(&function.schema_path).functions.push(shown);
    }
    for family in catalog.macros.iter().filter(|family| wanted(&family.name)) {
        let kind = format!("{} macro", family.macro_type);
        let show = |overload| object(&family.name, &family.comment, &kind, sql::overload(overload));
        schemas.at(&family.schema_path).macros.extend(family.overloads.iter().map(show));
    }
    for index in catalog.indexes.iter().filter(|index| wanted(&index.name)) {
        let is_unique = index.definition.constraint_type != model::IndexConstraintType::None;
        let kind = if is_unique { "unique index" } else { "index" };
        let shown = object(&index.name, &index.comment, kind, sql::index(&index.definition));
        schemas.at(&index.schema_path).indexes.push(shown);
    }
    schemas.all
}

impl Table {
    fn of(table: &model::Table) -> Self {
        let records = table.constraints.iter().filter_map(|constraint| {
            let definition = sql::constraint(&constraint.definition)?;
            Some(Constraint { id: Some(constraint.id().into()), definition })
        });
        let lists =
            sql::legacy_constraints(table).map(|definition| Constraint { id: None, definition });
        let not_null = |position| table.legacy_constraints.not_null.contains(&position);
        let columns = (0..).zip(table.columns.fields());
        Self {
            name: table.name.clone(),
            comment: table.comment.clone(),
            columns: columns
                .map(|(position, field)| Column::of(field, not_null(position)))
                .collect(),
            constraints: records.chain(lists).collect(),
            scan: table.scan_function.as_ref().map(sql::scan),
        }
    }
}
