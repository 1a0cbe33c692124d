//! `[[schema]]`, `[[view]]` and `[[index]]`.

use super::node::{Entry, Node};
use super::values::options;
use crate::builder::{Index, Schema, View};
use crate::model::{IndexConstraintType, ObjectRef, ViewSecurity};
use crate::source::{Part, Place, Places};
use crate::{Rule, Wire};

const SCHEMA_KEYS: &[&str] = &["name", "comment", "tags", "options", "default_options"];
const VIEW_KEYS: &[&str] =
    &["name", "schema", "comment", "tags", "sql", "aliases", "column_comments", "security"];
const INDEX_KEYS: &[&str] = &[
    "name",
    "schema",
    "comment",
    "tags",
    "table",
    "columns",
    "unique",
    "primary",
    "constraint",
    "algorithm",
    "options",
    "default_options",
];

pub(super) fn schema(node: Node, places: &mut Places) -> Option<Schema> {
    let entry = node.entry("schema", SCHEMA_KEYS)?;
    let name = entry.require("name")?;
    let path = name.names()?;
    places.add(Place::schema(&path, name.span()));
    Some(
        described_object!(entry, Schema::new(path)).edit(|schema| schema.options = options(&entry)),
    )
}

pub(super) fn view(node: Node, places: &mut Places) -> Option<View> {
    let entry = node.entry("view", VIEW_KEYS)?;
    let query = entry.require("sql").and_then(|sql| match sql.text()?.trim() {
        "" => sql.refuse("`sql` is blank"),
        query if query.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("create")) => {
            sql.refuse("`sql` is the query alone; remove CREATE VIEW ... AS")
        }
        query => Some(query),
    });
    let mut place = Place::of_object("view", &entry)?;
    let view = View::new(&place.name, query.unwrap_or_default()).in_schema(place.schema.clone());
    let view = entry.apply("aliases", Node::names, described_object!(entry, view), View::aliases);
    let view =
        entry.apply("security", |node| node.keyword(ViewSecurity::ALL), view, View::security);
    place.mark_key(Rule::SqlSyntax, &entry, "sql");
    place.mark_key(Rule::BarrierView, &entry, "security");
    places.add(place);
    Some(view.edit(|view| view.column_comments = entry.nullable_texts("column_comments")))
}

pub(super) fn index(node: Node, places: &mut Places, wire: Wire) -> Option<Index> {
    let entry = node.entry("index", INDEX_KEYS)?;
    let table = entry.require("table").and_then(Node::text);
    let keys = entry.require("columns").and_then(|node| match node.items() {
        keys if keys.is_empty() => node.refuse("`columns` needs at least one name"),
        keys => Some(keys),
    });
    let mut place = Place::of_object("index", &entry)?;
    let index = Index::new(&place.name, table.unwrap_or_default(), [""; 0]);
    let mut index = described_object!(entry, index.in_schema(place.schema.clone()));
    for key in keys? {
        index = if key.members().is_some() {
            index.expression(key.entry("key", &["sql"])?.require("sql")?.text()?)
        } else {
            let path = key.names()?;
            place.mark(Part::Member(path[0].clone()), key.span());
            index.column(path)
        };
    }
    place.mark_key(Rule::IndexTarget, &entry, "table");
    let table = table?;
    places.add(place);
    let algorithm = |node: Node| node.text().map(str::to_ascii_uppercase);
    let index = entry.apply("algorithm", algorithm, index, Index::algorithm);
    Some(index_details(&entry, entry.switch("unique", index, Index::unique), table, wire))
}

fn index_details(entry: &Entry, index: Index, table: &str, wire: Wire) -> Index {
    index.edit(|index| {
        if entry.when("primary").is_some() {
            index.definition.constraint_type = IndexConstraintType::Primary;
        }
        let constraint = |id| ObjectRef::constraint(&index.schema_path, table, id);
        index.definition.associated_constraint =
            entry.read("constraint", Node::text).map(constraint);
        if wire.is_legacy() && entry.get("default_options").is_none() {
            index.legacy_options = entry.nullable_texts("options");
        } else if let Some(options) = options(entry) {
            index.definition.options = options.values.clone();
            index.options = options;
        }
    })
}
