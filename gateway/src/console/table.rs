//! One table: its columns, keys and indexes, with links along foreign keys in both directions. The
//! constraint records of `vgi.v3` and the lists of `vgi.v2` look the same here.

use std::collections::HashMap;

use askama::Template;
use pubgate_catalog::arrow_schema::{DataType, Field};
use pubgate_catalog::model::{ConstraintKind, IndexConstraintType, ObjectRef, Path, Table};

use super::links::Href;
use super::page::{self, Link, Pager};
use super::revision::Opened;
use crate::text::sql::{self, Column};

/// Columns on a page.
const PAGE: usize = 500;
/// Foreign keys of other tables, and likewise indexes, that are listed.
const RELATED: usize = 200;

#[derive(Template)]
#[template(path = "parts/table.html")]
pub(super) struct TableView {
    facts: Vec<(&'static str, String)>,
    columns: Vec<ColumnRow>,
    pager: Pager,
    constraints: Vec<ConstraintRow>,
    /// Headings, with their tables or indexes and how many more there are.
    related: Vec<(&'static str, Vec<Related>, usize)>,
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

struct Related {
    link: Link,
    detail: String,
}

/// A constraint of either wire.
#[derive(Default)]
struct Rule<'a> {
    kind: ConstraintKind,
    name: Option<&'a str>,
    columns: Vec<Path>,
    condition: Option<&'a str>,
    target: Option<(ObjectRef, Vec<Path>)>,
}

impl TableView {
    pub(super) fn new(opened: &Opened, table: &Table, page: Option<usize>) -> Self {
        let here = opened.links.object(&table.schema_path, &table.name);
        let link = |schema: &Path, name: &str| {
            let prefix = (*schema != table.schema_path).then(|| sql::path(schema) + ".");
            let text = prefix.unwrap_or_default() + &sql::name(name);
            Link { text, href: opened.links.object(schema, name) }
        };
        let rules = rules(table);
        let (columns, pager) = columns(table, &rules, &link, page, &here);
        let constraints = rules.iter().filter(|rule| rule.kind != ConstraintKind::NotNull);
        let constraints = constraints.map(|rule| ConstraintRow {
            kind: rule.kind.as_str().replace('_', " "),
            subject: rule
                .condition
                .map_or_else(|| sql::paths(&rule.columns), |sql| format!("({sql})")),
            target: (rule.target.as_ref())
                .map(|(to, columns)| (link(&to.schema_path, &to.name), sql::paths(columns))),
            name: rule.name.unwrap_or_default().to_owned(),
        });

        let catalog = &opened.indexed.catalog;
        let is_this = |schema: &Path, name: &str| {
            name.eq_ignore_ascii_case(&table.name) && *schema == table.schema_path
        };
        let referrers = catalog.tables.iter().flat_map(|other| {
            let keys = foreign_keys_to(other, is_this);
            keys.map(move |(own, theirs)| Related {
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
                Related { link: link(&index.schema_path, &index.name), detail }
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
    mut all: impl Iterator<Item = Related>,
) -> (&'static str, Vec<Related>, usize) {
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
        ("Read by", table.scan_function.as_ref().map(|scan| sql::name(&scan.function_name))),
        ("Writes", Some(writes)),
        ("Must filter on", Some(filters.collect::<Vec<_>>().join("; and "))),
    ];
    let known = facts.into_iter().filter_map(|(label, value)| Some((label, value?)));
    known.filter(|(_, value)| !value.is_empty()).collect()
}

/// One page of the columns, each followed by the fields of its struct.
fn columns(
    table: &Table,
    rules: &[Rule<'_>],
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
    let mut rules_on: HashMap<Path, Vec<&Rule<'_>>> = HashMap::new();
    for rule in rules {
        for path in &rule.columns {
            let folded = path.iter().map(|name| name.to_ascii_lowercase()).collect();
            rules_on.entry(folded).or_default().push(rule);
        }
    }

    let pager = Pager::new(fields.len(), PAGE, page, here);
    let rows = pager.of(&fields).iter().map(|(path, field)| {
        let rules = rules_on.get(path).map_or(&[][..], Vec::as_slice);
        let has = |kind| rules.iter().any(|rule| rule.kind == kind);
        let is_unique =
            rules.iter().any(|rule| rule.kind == ConstraintKind::Unique && rule.columns.len() == 1);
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
        let targets = rules.iter().filter_map(|rule| rule.target.as_ref());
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
fn rules(table: &Table) -> Vec<Rule<'_>> {
    let records = table.constraints.iter().map(|constraint| {
        let definition = &constraint.definition;
        Rule {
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
        Rule { kind, columns: columns.collect(), ..Rule::default() }
    };
    let mut rules: Vec<_> = records.collect();
    rules.push(on(ConstraintKind::NotNull, &lists.not_null));
    rules.extend(lists.primary_key.iter().map(|group| on(ConstraintKind::PrimaryKey, group)));
    rules.extend(lists.unique.iter().map(|group| on(ConstraintKind::Unique, group)));
    rules.extend(
        (lists.check.iter())
            .map(|sql| Rule { condition: Some(sql), ..on(ConstraintKind::Check, &[]) }),
    );
    rules.extend(lists.foreign_keys.iter().map(|key| {
        let to = ObjectRef::table(&key.referenced_schema_path, &key.referenced_table);
        let (columns, target) = (paths(&key.fk_columns), Some((to, paths(&key.pk_columns))));
        Rule { kind: ConstraintKind::ForeignKey, columns, target, ..Rule::default() }
    }));
    rules.sort_by_key(|rule| rule.kind);
    rules
}

/// The own and the referenced columns of those foreign keys of `table` whose target is wanted.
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
