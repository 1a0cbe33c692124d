//! `[[schema]]`, `[[view]]` and `[[index]]`.

use super::node::Node;
use super::places::{Part, Place, Places};
use crate::Rule;
use crate::builder::{Index, Schema, View};
use crate::model::ViewSecurity;

const SCHEMA_KEYS: &[&str] = &["name", "comment", "tags"];
const VIEW_KEYS: &[&str] =
    &["name", "schema", "comment", "tags", "sql", "aliases", "column_comments", "security"];
const INDEX_KEYS: &[&str] =
    &["name", "schema", "comment", "tags", "table", "columns", "unique", "algorithm"];

pub(super) fn schema(node: Node, places: &mut Places) -> Option<Schema> {
    let entry = node.entry("schema", SCHEMA_KEYS)?;
    let name = entry.require("name")?;
    let path = name.names()?;
    places.add(Place::new("schema", path.clone(), name.span()));
    Some(described!(entry, Schema::new(path)))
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
    let view = entry.apply("aliases", Node::names, described!(entry, view), View::aliases);
    let view =
        entry.apply("security", |node| node.keyword(ViewSecurity::ALL), view, View::security);
    place.mark_key(Rule::BarrierView, &entry, "security");
    places.add(place);
    let comments = entry.texts_by_key("column_comments");
    Some(
        comments
            .into_iter()
            .fold(view, |view, (column, comment)| view.column_comment(column, comment)),
    )
}

pub(super) fn index(node: Node, places: &mut Places) -> Option<Index> {
    let entry = node.entry("index", INDEX_KEYS)?;
    let table = entry.require("table").and_then(Node::text);
    let columns = entry.require("columns").and_then(Node::names);
    let mut place = Place::of_object("index", &entry)?;
    let columns = columns?;
    for (name, node) in columns.iter().zip(entry.items("columns")) {
        place.mark(Part::Member(name.clone()), node);
    }
    place.mark_key(Rule::IndexTarget, &entry, "table");
    let index = Index::new(&place.name, table?, columns).in_schema(place.schema.clone());
    places.add(place);
    let index = entry.switch("unique", described!(entry, index), Index::unique);
    Some(entry.apply(
        "algorithm",
        |node| node.text().map(str::to_ascii_uppercase),
        index,
        Index::algorithm,
    ))
}
