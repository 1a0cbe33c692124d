//! Values of any type: arguments, options, statistics and defaults.

use arrow_array::RecordBatch;
use arrow_schema::Field;

use super::fields::exact_field;
use super::node::{Entry, Node};
use crate::constant::{Constant, TypedValue};
use crate::contract::{Kind, Member};
use crate::model::{Extra, OptionState, Value};
use crate::suggest::did_you_mean;
use crate::{Wire, sql_field};

/// Whether a table with these keys is `{ value, as }`, rather than a struct.
pub(crate) fn is_cast(keys: &[&str]) -> bool {
    keys.contains(&"as") && keys.iter().all(|key| ["value", "as"].contains(key))
}

/// Parses a value. Its type is the one that its `as` key names, or else `implied`, or else the type
/// inferred from the value.
pub(super) fn typed(node: Node, implied: Option<&Field>) -> Option<TypedValue> {
    let keys: Vec<_> = node.members().unwrap_or_default().iter().map(|(key, _)| *key).collect();
    let typed = if is_cast(&keys) {
        let entry = node.entry("value", &keys)?;
        let field = match entry.get("as")? {
            named if named.is_text() => named.parse(|name| sql_field("", name), "sql_type")?,
            layout => exact_field("", None, layout)?,
        };
        TypedValue::new(field, &entry.get("value").map_or(Some(Constant::Null), Node::value)?)
    } else {
        match implied {
            Some(field) => TypedValue::new(field.clone(), &node.value()?),
            None => TypedValue::natural(&node.value()?),
        }
    };
    typed.map_or_else(|cause| node.refuse(&cause), Some)
}

/// Parses the TOML table at `key`, whose keys are arbitrary names, into named values.
pub(super) fn named_values<'a>(entry: &Entry<'a>, key: &'a str) -> Vec<TypedValue> {
    let pairs = entry.read(key, Node::pairs).unwrap_or_default();
    pairs.into_iter().filter_map(|(name, node)| Some(typed(node, None)?.named(name))).collect()
}

/// Parses `options` (those set explicitly) and `default_options`. Returns `None` if neither key is
/// present.
pub(super) fn options(entry: &Entry) -> Option<OptionState> {
    entry.get("options").or(entry.get("default_options"))?;
    let explicit = named_values(entry, "options");
    let explicit_names = explicit.iter().map(|it| it.field.name().clone()).collect();
    let values: Option<RecordBatch> =
        TypedValue::row(explicit.into_iter().chain(named_values(entry, "default_options")));
    let none = OptionState::default();
    Some(OptionState { values: values.unwrap_or(none.values), explicit_names, extra: none.extra })
}

/// Parses `attributes` into `extra`. It may set any field of the contract's `record` that is not in
/// `except`.
pub(super) fn attributes(entry: &Entry, record: &str, except: &[&str], extra: &mut Extra) {
    let newest = Wire::all().next_back().and_then(|wire| wire.contract().record(record));
    let members = newest.iter().flat_map(|record| &record.fields);
    let members: Vec<_> = members.filter(|member| !except.contains(&member.name)).collect();
    for (key, node) in entry.read("attributes", Node::pairs).unwrap_or_default() {
        let value = match members.iter().find(|member| member.name == key) {
            Some(member) => contract_value(node, member).map(|value| (member.name, value)),
            None => {
                let advice = did_you_mean(key, members.iter().map(|member| member.name));
                node.refuse(&format!("there is no attribute `{key}`{}", advice.unwrap_or_default()))
            }
        };
        if let Some((name, value)) = value {
            extra.insert(name, value);
        }
    }
}

fn contract_value(node: Node, member: &'static Member) -> Option<Value> {
    if node.is_null() {
        return Some(Value::Null);
    }
    Some(match &member.kind {
        _ if !member.allowed.is_empty() => Value::Text(node.keyword(&member.allowed)?.to_owned()),
        Kind::Bool => Value::Bool(node.flag()?),
        Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::Timestamp {} => Value::Int(node.integer()?),
        Kind::UInt64 => Value::UInt(node.count()?),
        Kind::Utf8 | Kind::Dictionary { .. } => Value::Text(node.text()?.to_owned()),
        Kind::Binary => Value::Bytes(node.parse(|text| hex::decode(text), "value")?),
        Kind::List(item) => Value::List(
            node.items().into_iter().filter_map(|node| contract_value(node, item)).collect(),
        ),
        Kind::Struct(members) => {
            let keys: Vec<_> = members.iter().map(|member| member.name).collect();
            let entry = node.entry("attribute", &keys)?;
            let value = |member: &'static Member| {
                let given = entry.read(member.name, |node| contract_value(node, member));
                (member.name, given.unwrap_or_else(|| member.blank()))
            };
            Value::Struct(members.iter().map(value).collect())
        }
        Kind::Map { .. } => return node.refuse("this attribute cannot be described"),
    })
}
