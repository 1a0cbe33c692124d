//! One table: its columns, keys and indexes, with links along foreign keys in both directions. The
//! constraint records of `vgi.v3` and the lists of `vgi.v2` are shown alike.

use std::collections::HashMap;

use askama::Template;
use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::model::{ConstraintKind, IndexConstraintType, ObjectRef, Path, Table};

use super::links::Href;
use super::page::{self, Link, Pager};
use super::revision::RevisionContext;
use crate::text::sql::{self, Column};

/// The most columns on one page.
const PAGE: usize = 500;
/// The page lists at most this many referring foreign keys, and this many indexes.
const RELATED: usize = 200;

#[derive(Template)]
#[template(path = "parts/table.html")]
pub(super) struct TableView {
    facts: Vec<(&'static str, String)>,
    columns: Vec<ColumnRow>,
    pager: Pager,
    constraints: Vec<ConstraintRow>,
    /// Each list's heading, its tables or indexes, and the number that were left out.
    related: Vec<(&'static str, Vec<RelatedRow>, usize)>,
}

impl askama::filters::HtmlSafe for TableView {}

struct ColumnRow {
    column: Column,
    /// How many structs it is inside.
    depth: usize,
    keys: Vec<&'static str>,
    references: Vec<Link>,
}

struct ConstraintRow {
    kind: String,
    subject: String,
    target: Option<(Link, String)>,
    name: String,
}

struct RelatedRow {
    link: Link,
    detail: String,
}

/// A constraint, from either a `vgi.v3` record or a `vgi.v2` list.
#[derive(Default)]
struct Constraint<'a> {
    kind: ConstraintKind,
    name: Option<&'a str>,
    columns: Vec<Path>,
    condition: Option<&'a str>,
    target: Option<(ObjectRef, Vec<Path>)>,
}

impl TableView {
    pub(super) fn new(context: &RevisionContext, table: &Table, page: Option<usize>) -> Self {
        let here = context.links.object(&table.schema_path, &table.name);
        let link = |schema: &Path, name: &str| {
            let prefix = (*schema != table.schema_path).then(|| sql::path(schema) + ".");
            let text = prefix.unwrap_or_default() + &sql::name(name);
            Link { text, href: context.links.object(schema, name) }
        };
        let constraints = constraints_of(table);
        let (columns, pager) = columns(table, &constraints, &link, page, &here);
        let constraints =
            constraints.iter().filter(|constraint| constraint.kind != ConstraintKind::NotNull);
        let constraints = constraints.map(|constraint| ConstraintRow {
            kind: constraint.kind.as_str().replace('_', " "),
            subject: constraint
                .condition
                .map_or_else(|| sql::paths(&constraint.columns), |sql| format!("({sql})")),
            target: (constraint.target.as_ref())
                .map(|(to, columns)| (link(&to.schema_path, &to.name), sql::paths(columns))),
            name: constraint.name.unwrap_or_default().to_owned(),
        });

        let catalog = &context.indexed.catalog;
        let is_this = |schema: &Path, name: &str| {
            name.eq_ignore_ascii_case(&table.name) && *schema == table.schema_path
        };
        let referrers = catalog.tables.iter().flat_map(|other| {
            let keys = foreign_keys_to(other, is_this);
            keys.map(move |(own, theirs)| RelatedRow {
                link: link(&other.schema_path, &other.name),
                detail: format!("{} → {}", sql::paths(&own), sql::paths(&theirs)),
            })
        });
        let indexes = (catalog.indexes.iter())
            .filter(|index| {
                is_this(&index.definition.table.schema_path, &index.definition.table.name)
            })
            .map(|index| {
                let is_unique = index.definition.constraint_type != IndexConstraintType::None;
                let prefix = if is_unique { "UNIQUE " } else { "" };
                let detail = format!("{prefix}{}", sql::index(&index.definition));
                RelatedRow { link: link(&index.schema_path, &index.name), detail }
            });
        Self {
            facts: facts(table),
            columns,
            pager,
            constraints: constraints.collect(),
            related: vec![first_of("Referenced by", referrers), first_of("Indexes", indexes)],
        }
    }
}

fn first_of(
    heading: &'static str,
    mut all: impl Iterator<Item = RelatedRow>,
) -> (&'static str, Vec<RelatedRow>, usize) {
    (heading, all.by_ref().take(RELATED).collect(), all.count())
}

fn facts(table: &Table) -> Vec<(&'static str, String)> {
    let rows = table.cardinality_estimate.and_then(|rows| usize::try_from(rows).ok());
    let writes = Vec::from_iter(table.write_result_modes.keys().map(String::as_str)).join(", ");
    let filters = table
        .required_filters
        .iter()
        .map(|group| group.iter().map(|path| sql::path(path)).collect::<Vec<_>>().join(" or "));
    let facts = [
        ("Columns", Some(page::number(table.columns.fields().len()))),
        ("Rows", rows.map(|rows| format!("about {}", page::number(rows)))),
        ("Read by", table.scan_function.as_ref().map(sql::scan)),
        ("Writes", Some(writes)),
        ("Must filter on", Some(filters.collect::<Vec<_>>().join("; and "))),
    ];
    let known = facts.into_iter().filter_map(|(label, value)| Some((label, value?)));
    known.filter(|(_, value)| !value.is_empty()).collect()
}

/// One page of the table's columns. A struct column is followed by its fields.
fn columns(
    table: &Table,
    constraints: &[Constraint<'_>],
    link: &impl Fn(&Path, &str) -> Link,
    page: Option<usize>,
    here: &Href,
) -> (Vec<ColumnRow>, Pager) {
    fn flatten<'a>(field: &'a Field, parent: &[String], into: &mut Vec<(Path, &'a Field)>) {
        let path = [parent, &[field.name().to_ascii_lowercase()]].concat();
        into.push((path.clone(), field));
        if let DataType::Struct(children) = field.data_type() {
            children.iter().for_each(|child| flatten(child, &path, into));
        }
    }
    let mut fields = Vec::new();
    table.columns.fields().iter().for_each(|field| flatten(field, &[], &mut fields));
    let mut constraints_on: HashMap<Path, Vec<&Constraint<'_>>> = HashMap::new();
    for constraint in constraints {
        for path in &constraint.columns {
            let folded = path.iter().map(|name| name.to_ascii_lowercase()).collect();
            constraints_on.entry(folded).or_default().push(constraint);
        }
    }

    let pager = Pager::new(fields.len(), PAGE, page, here);
    let rows = pager.of(&fields).iter().map(|(path, field)| {
        let constraints = constraints_on.get(path).map_or(&[][..], Vec::as_slice);
        let has = |kind| constraints.iter().any(|constraint| constraint.kind == kind);
        let is_unique = constraints.iter().any(|constraint| {
            constraint.kind == ConstraintKind::Unique && constraint.columns.len() == 1
        });
        let mut column =
            Column::of(field, has(ConstraintKind::NotNull) || has(ConstraintKind::PrimaryKey));
        if matches!(field.data_type(), DataType::Struct(_))
            && column.sql_type.starts_with("STRUCT(")
        {
            column.sql_type = "STRUCT".into();
        }
        let keys = [
            ("primary key", has(ConstraintKind::PrimaryKey)),
            ("unique", is_unique),
            ("row id", column.row_id),
        ];
        let targets = constraints.iter().filter_map(|constraint| constraint.target.as_ref());
        ColumnRow {
            column,
            depth: path.len() - 1,
            keys: keys.into_iter().filter_map(|(key, holds)| holds.then_some(key)).collect(),
            references: targets.map(|(to, _)| link(&to.schema_path, &to.name)).collect(),
        }
    });
    (rows.collect(), pager)
}

/// Every constraint, the primary key first.
fn constraints_of(table: &Table) -> Vec<Constraint<'_>> {
    let records = table.constraints.iter().map(|constraint| {
        let definition = &constraint.definition;
        Constraint {
            kind: definition.kind,
            name: Some(definition.declared_name.as_deref().unwrap_or(constraint.id())),
            columns: definition.column_paths.clone(),
            condition: definition.check_expression.as_ref().map(|check| check.sql.as_str()),
            target: (definition.foreign_key.as_ref())
                .map(|key| (key.referenced_table.clone(), key.referenced_column_paths.clone())),
        }
    });
    let lists = &table.legacy_constraints;
    let on = |kind, positions: &[i32]| {
        let field = |&at: &i32| table.columns.fields().get(usize::try_from(at).ok()?);
        let columns = positions.iter().filter_map(field).map(|field| vec![field.name().clone()]);
        Constraint { kind, columns: columns.collect(), ..Constraint::default() }
    };
    let mut constraints: Vec<_> = records.collect();
    constraints.push(on(ConstraintKind::NotNull, &lists.not_null));
    constraints.extend(lists.primary_key.iter().map(|group| on(ConstraintKind::PrimaryKey, group)));
    constraints.extend(lists.unique.iter().map(|group| on(ConstraintKind::Unique, group)));
    constraints.extend(
        (lists.check.iter())
            .map(|sql| Constraint { condition: Some(sql), ..on(ConstraintKind::Check, &[]) }),
    );
    constraints.extend(lists.foreign_keys.iter().map(|key| {
        let to = ObjectRef::table(&key.referenced_schema_path, &key.referenced_table);
        let (columns, target) = (paths(&key.fk_columns), Some((to, paths(&key.pk_columns))));
        Constraint { kind: ConstraintKind::ForeignKey, columns, target, ..Constraint::default() }
    }));
    constraints.sort_by_key(|constraint| constraint.kind);
    constraints
}

/// The referring and the referenced columns of each foreign key of `table` whose target satisfies
/// `is_wanted`.
fn foreign_keys_to(
    table: &Table,
    is_wanted: impl Fn(&Path, &str) -> bool + Copy,
) -> impl Iterator<Item = (Vec<Path>, Vec<Path>)> {
    let records = table.constraints.iter().filter_map(move |constraint| {
        let key = constraint.definition.foreign_key.as_ref()?;
        is_wanted(&key.referenced_table.schema_path, &key.referenced_table.name).then(|| {
            (constraint.definition.column_paths.clone(), key.referenced_column_paths.clone())
        })
    });
    let lists = (table.legacy_constraints.foreign_keys.iter())
        .filter(move |key| is_wanted(&key.referenced_schema_path, &key.referenced_table))
        .map(|key| (paths(&key.fk_columns), paths(&key.pk_columns)));
    records.chain(lists)
}

fn paths(names: &[String]) -> Vec<Path> {
    names.iter().map(|name| vec![name.clone()]).collect()
}
