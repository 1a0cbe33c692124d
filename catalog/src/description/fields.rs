//! A field's `type`, and its `arrow` table for the details that a SQL type cannot express.

use std::sync::Arc;

use arrow_schema::{DataType, Field, UnionFields, UnionMode};

use super::node::{Entry, Node};
use crate::builder::Column;
use crate::sql_field;

const ARROW_KEYS: &[&str] = &["type", "fields", "nullable", "metadata"];
pub(super) const FIELD_KEYS: &[&str] = &["name", "type", "arrow", "comment", "tags"];
/// The longest Arrow type name that is parsed. It is short because Arrow's parser is recursive.
const ARROW_TYPE_BYTES: usize = 200;

/// Builds a field from the keys `type` and `arrow`. The `sql_type` callback parses a SQL type name.
pub(super) fn field<E: std::fmt::Display>(
    entry: &Entry,
    name: &str,
    sql_type: impl FnOnce(&str) -> Result<Field, E>,
) -> Option<Field> {
    let Some(arrow) = entry.get("arrow") else {
        return entry.require("type")?.parse(sql_type, "sql_type");
    };
    let named = match entry.get("type") {
        Some(node) => Some(node.parse(sql_type, "sql_type")?),
        None => None,
    };
    exact_field(name, named, arrow)
}

/// Parses a field that has a name, a type, and optionally a comment and tags.
pub(super) fn described_field(node: Node) -> Option<Field> {
    let entry = node.entry("field", FIELD_KEYS)?;
    let name = entry.require("name")?.text()?;
    let field = field(&entry, name, |sql_type| sql_field(name, sql_type))?;
    Some(described!(entry, Column::from(field)).into())
}

/// Applies an `arrow` table to `named`, the field parsed from the SQL `type`. If `named` is `None`,
/// the `arrow` table must declare the type.
pub(super) fn exact_field(name: &str, named: Option<Field>, arrow: Node) -> Option<Field> {
    let entry = arrow.entry("`arrow` table", ARROW_KEYS)?;
    let mut field = match (named, entry.get("type").or(entry.get("fields"))) {
        (Some(_), Some(node)) => return node.refuse("give a SQL type or an Arrow type, not both"),
        (Some(field), None) => field,
        (None, _) => {
            let children: Vec<_> = entry.items("fields").into_iter().map(described_field).collect();
            let children = children.into_iter().collect::<Option<_>>()?;
            let parse = |text: &str| arrow_type(text.trim(), children);
            Field::new(name, entry.require("type")?.parse(parse, "value")?, true)
        }
    };
    field.set_nullable(entry.read("nullable", Node::flag).unwrap_or(true));
    field.metadata_mut().extend(entry.texts_by_key("metadata"));
    Some(field)
}

/// Parses an Arrow type. A type without members uses the spelling of `arrow-rs`. For a nested type,
/// `text` names the kind and `children` are its members.
fn arrow_type(text: &str, children: Vec<Field>) -> Result<DataType, String> {
    use DataType::*;
    let (kind, argument) =
        text.strip_suffix(')').and_then(|it| it.split_once('(')).unwrap_or((text, ""));
    let union = |mode| {
        let members = UnionFields::try_from_fields(children.clone()).ok()?;
        Some(Union(members, mode))
    };
    let shared = |field: &Field| Arc::new(field.clone());
    let is_pair = |entry: &Field| matches!(entry.data_type(), Struct(pair) if pair.len() == 2);
    let data_type = match (kind, argument, children.as_slice()) {
        ("List", "", [item]) => Some(List(shared(item))),
        ("LargeList", "", [item]) => Some(LargeList(shared(item))),
        ("ListView", "", [item]) => Some(ListView(shared(item))),
        ("LargeListView", "", [item]) => Some(LargeListView(shared(item))),
        ("FixedSizeList", length, [item]) => {
            length.parse().ok().filter(|it| *it >= 0).map(|it| FixedSizeList(shared(item), it))
        }
        ("Map", "" | "sorted", [entry]) if is_pair(entry) => {
            Some(Map(shared(entry), argument == "sorted"))
        }
        ("Struct", "", members) => Some(Struct(members.iter().cloned().collect())),
        ("Union", "sparse", _) => union(UnionMode::Sparse),
        ("Union", "dense", _) => union(UnionMode::Dense),
        ("RunEndEncoded", "", [ends, values]) if ends.data_type().is_run_ends_type() => {
            Some(RunEndEncoded(shared(ends), shared(values)))
        }
        ("Dictionary", index, [values]) => (plain(index).filter(DataType::is_dictionary_key_type))
            .map(|index| Dictionary(index.into(), values.data_type().clone().into())),
        (_, _, []) => plain(text),
        _ => None,
    };
    let count = children.len();
    data_type.ok_or_else(|| format!("`{text}` with {count} `fields` is not an Arrow type"))
}

fn plain(text: &str) -> Option<DataType> {
    let data_type: DataType = (text.len() <= ARROW_TYPE_BYTES).then(|| text.parse().ok())??;
    let has_members = data_type.is_nested()
        || matches!(data_type, DataType::Dictionary(..) | DataType::RunEndEncoded(..));
    (!has_members).then_some(data_type)
}
