//! Lowers a builder to the model of one wire, with rows in the order that the SDKs write.

use std::collections::{BTreeMap, HashMap};

use arrow_schema::Field;

use super::{CatalogBuilder, Schema, Table, default_schema};
use crate::Catalog;
use crate::encode::{Inexpressible, Writer};
use crate::model::{self, FunctionType, Path, keys};
use crate::report::{Place, Report};

/// What lowering one object needs: the wire, the other tables, and where to report faults.
///
/// A faulty part is reported and left out, so that the rules can still check the rest.
#[derive(Clone, Copy)]
pub(super) struct Lowering<'a> {
    pub(super) writer: Writer,
    tables: &'a Tables<'a>,
    pub(super) at: Place<'a>,
}

type Tables<'a> = HashMap<(&'a [String], String), &'a Table>;

impl<'a> Lowering<'a> {
    pub(super) fn is_legacy(&self) -> bool {
        self.writer.wire.is_legacy()
    }

    /// Finds a table as SQL does, ignoring ASCII case.
    pub(super) fn table(&self, schema: &'a [String], name: &str) -> Option<&'a Table> {
        self.tables.get(&(schema, name.to_ascii_lowercase())).copied()
    }

    pub(super) fn constraint(self, id: &'a str) -> Self {
        Self { at: self.at.constraint(id), ..self }
    }

    pub(super) fn column(self, field: &'a Field) -> Self {
        Self { at: self.at.column(field), ..self }
    }

    pub(super) fn cannot_express(&self, what: impl Into<String>) {
        Inexpressible(what.into()).report(self.writer.wire, self.at);
    }
}

pub(super) fn catalog(builder: &CatalogBuilder, writer: Writer, report: &Report) -> Catalog {
    let by_name = builder.tables.iter().rev();
    let tables: Tables = by_name
        .map(|table| {
            ((table.object.schema_path.as_slice(), table.object.name.to_ascii_lowercase()), table)
        })
        .collect();
    macro_rules! lowered {
        ($category:ident, $kind:literal) => {{
            let lowered = builder.$category.iter().map(|item| {
                let at = report.at($kind).object(&item.object.schema_path, &item.object.name);
                item.lower(Lowering { writer, tables: &tables, at })
            });
            lowered.collect()
        }};
    }
    let mut catalog = Catalog {
        version: builder.version,
        schemas: builder.schemas.iter().map(|schema| schema.object.clone()).collect(),
        tables: lowered!(tables, "table"),
        views: lowered!(views, "view"),
        functions: lowered!(functions, "function"),
        macros: lowered!(macros, "macro"),
        indexes: lowered!(indexes, "index"),
        ..Catalog::default()
    };
    complete_schemas(&mut catalog);
    sort(&mut catalog);
    catalog
}

/// The key of `estimated_object_count` for a kind of function, and that kind's rank in row order.
pub(crate) fn function_class(function_type: FunctionType) -> (&'static str, u8) {
    match function_type {
        FunctionType::Scalar => ("scalar_function", 0),
        FunctionType::Aggregate => ("aggregate_function", 1),
        FunctionType::Table | FunctionType::TableBuffering => ("table_function", 2),
    }
}

/// Declares the default schema if it is used or the catalog has no schemas, and counts each
/// schema's objects.
fn complete_schemas(catalog: &mut Catalog) {
    let objects = (catalog.tables.iter().map(|it| (&it.schema_path, "table")))
        .chain(catalog.views.iter().map(|it| (&it.schema_path, "view")))
        .chain(
            catalog
                .functions
                .iter()
                .map(|it| (&it.schema_path, function_class(it.function_type).0)),
        )
        .chain(catalog.macros.iter().map(|it| (&it.schema_path, "macro")))
        .chain(catalog.indexes.iter().map(|it| (&it.schema_path, "index")));
    let mut counts: HashMap<&Path, BTreeMap<&str, i64>> = HashMap::new();
    for (path, kind) in objects {
        *counts.entry(path).or_default().entry(kind).or_default() += 1;
    }

    let main = default_schema();
    let declared = |schema: &model::Schema| matches!(&schema.path[..], [name] if name.eq_ignore_ascii_case(&main[0]));
    let wanted = counts.contains_key(&main)
        || catalog.schemas.iter().any(|schema| schema.path.starts_with(&main));
    if (wanted || catalog.schemas.is_empty()) && !catalog.schemas.iter().any(declared) {
        catalog.schemas.insert(0, Schema::new(main).object);
    }

    for schema in &mut catalog.schemas {
        let count = |kind| {
            counts.get(&schema.path).and_then(|counts| counts.get(kind)).copied().unwrap_or(0)
        };
        let exact = keys::OBJECT_COUNTS
            .into_iter()
            .map(|kind| (kind.to_owned(), Some(count(kind))))
            .collect();
        schema.estimated_object_count.get_or_insert(exact);
    }
}

fn sort(catalog: &mut Catalog) {
    catalog.schemas.sort_by_key(|schema| schema.path.len());
    let positions: HashMap<&Path, usize> =
        catalog.schemas.iter().map(|schema| &schema.path).zip(0..).collect();
    let position = |path: &Path| positions.get(path).copied().unwrap_or(usize::MAX);
    catalog.tables.sort_by_cached_key(|it| position(&it.schema_path));
    catalog.views.sort_by_cached_key(|it| position(&it.schema_path));
    catalog
        .functions
        .sort_by_cached_key(|it| (position(&it.schema_path), function_class(it.function_type).1));
    catalog.macros.sort_by_cached_key(|it| (position(&it.schema_path), it.macro_type));
    catalog.indexes.sort_by_cached_key(|it| position(&it.schema_path));
}
