//! Compares the types of fields as DuckDB sees them, ignoring differences in Arrow layout.

use arrow_schema::{DataType, Field};

use super::same;
use crate::analysis::tables::unreadable_type;
use crate::analysis::types::Type;
use crate::model::keys;
use crate::sql_type_name;

/// Metadata that is part of a field's type.
pub(super) const TYPE_KEYS: [&str; 3] =
    [keys::EXTENSION, "ARROW:extension:metadata", keys::LOGICAL_TYPE];

/// How a new type relates to an old one, from least change to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TypeChange {
    None,
    /// The new type can represent every value of the old type.
    Widened,
    Other,
}

pub(super) fn compare(old: &Field, new: &Field) -> TypeChange {
    let same_keys = TYPE_KEYS.iter().all(|key| old.metadata().get(key) == new.metadata().get(key));
    if same_keys && old.data_type() == new.data_type() {
        return TypeChange::None;
    }
    if !(same_keys || is_understood(old) && is_understood(new)) {
        return TypeChange::Other;
    }
    use DataType::*;
    let named = |old: &Field, new: &Field| match old.name() == new.name() {
        true => member(old, new),
        false => TypeChange::Other,
    };
    match (stored(old.data_type()), stored(new.data_type())) {
        (
            List(old) | LargeList(old) | ListView(old) | LargeListView(old),
            List(new) | LargeList(new) | ListView(new) | LargeListView(new),
        ) => member(old, new),
        (FixedSizeList(old, length), FixedSizeList(new, new_length)) if length == new_length => {
            member(old, new)
        }
        (Map(old, _), Map(new, _)) => members(old.data_type(), new.data_type(), member),
        (old @ Struct(_), new @ Struct(_)) => members(old, new, named),
        (old @ Union(_, mode), new @ Union(_, new_mode)) if mode == new_mode => {
            members(old, new, named)
        }
        _ if unreadable_type(old).or(unreadable_type(new)).is_some() => TypeChange::Other,
        _ if sql_type_name(old) == sql_type_name(new) => TypeChange::None,
        _ if Type::of(old).widens_to(&Type::of(new)) => TypeChange::Widened,
        _ => TypeChange::Other,
    }
}

/// Whether a field's SQL type name fully describes its type metadata, so that fields with different
/// metadata can be compared by that name.
fn is_understood(field: &Field) -> bool {
    let is_plain = TYPE_KEYS.iter().all(|key| !field.metadata().contains_key(key));
    let name = || sql_type_name(field);
    is_plain
        || field.extension_type_name().is_some_and(|it| it.starts_with("arrow."))
            && !field.data_type().is_nested()
            && name() != sql_type_name(&Field::new("", field.data_type().clone(), true))
}

/// The value type, without any dictionary or run-end encoding.
fn stored(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => stored(values),
        DataType::RunEndEncoded(_, values) => stored(values.data_type()),
        other => other,
    }
}

fn members(
    old: &DataType,
    new: &DataType,
    each: impl Fn(&Field, &Field) -> TypeChange,
) -> TypeChange {
    let (old, new) = (same::children(old), same::children(new));
    let changes = old.iter().zip(&new).map(|(old, new)| each(old, new));
    if old.len() == new.len() {
        changes.max().unwrap_or(TypeChange::None)
    } else {
        TypeChange::Other
    }
}

/// Compares fields, ignoring their names and documentation.
pub(super) fn member(old: &Field, new: &Field) -> TypeChange {
    fn behaviour(field: &Field) -> impl Iterator<Item = (&String, &String)> {
        let is_behaviour =
            |key: &str| !same::DOCUMENTATION.contains(&key) && !TYPE_KEYS.contains(&key);
        field.metadata().iter().filter(move |(key, _)| is_behaviour(key))
    }
    match old.is_nullable() == new.is_nullable() && behaviour(old).eq(behaviour(new)) {
        true => compare(old, new),
        false => TypeChange::Other,
    }
}
