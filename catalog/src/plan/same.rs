//! Equality by meaning, which ignores differences between encoders.

use std::collections::BTreeMap;
use std::mem::discriminant;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, Fields, Schema};

use super::types::{self, TypeChange};
use crate::constant::Constant;
use crate::model::{Extra, OptionState, SqlExpression, Value, keys};
use crate::query::{Form, same_meaning};

/// Field metadata that is only documentation.
pub(super) const DOCUMENTATION: [&str; 3] = [keys::COMMENT, keys::TAGS, "vgi_doc"];

/// Whether both are absent, or both present and the same.
pub(super) fn optional<T>(old: Option<T>, new: Option<T>, same: impl Fn(T, T) -> bool) -> bool {
    match (old, new) {
        (Some(old), Some(new)) => same(old, new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

/// Whether both have the same items in the same order.
pub(super) fn sequence<T>(old: &[T], new: &[T], same: impl Fn(&T, &T) -> bool) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| same(old, new))
}

fn data_type(old: &DataType, new: &DataType) -> bool {
    let [old, new] = [old, new].map(|it| Field::new("", it.clone(), true));
    types::compare(&old, &new) == TypeChange::None
}

/// Compares fields, ignoring their documentation.
fn fields(old: &Fields, new: &Fields) -> bool {
    sequence(old, new, |old, new| {
        old.name() == new.name() && types::member(old, new) == TypeChange::None
    })
}

/// Compares schemas, ignoring documentation. An absent schema equals an empty one.
pub(super) fn schema(old: Option<&Schema>, new: Option<&Schema>) -> bool {
    let empty = Schema::empty();
    let (old, new) = (old.unwrap_or(&empty), new.unwrap_or(&empty));
    fields(old.fields(), new.fields()) && old.metadata() == new.metadata()
}

/// Collects the `[old, new]` pairs of documentation from two field lists of the same shape,
/// including nested fields.
pub(super) fn documentation<'a>(
    old: impl IntoIterator<Item = &'a Field>,
    new: impl IntoIterator<Item = &'a Field>,
) -> Vec<[Option<&'a String>; 2]> {
    let mut found = Vec::new();
    for (old, new) in old.into_iter().zip(new) {
        found.extend(DOCUMENTATION.map(|key| [old, new].map(|field| field.metadata().get(key))));
        found.extend(documentation(children(old.data_type()), children(new.data_type())));
    }
    found
}

/// The fields directly inside a type.
pub(super) fn children(data_type: &DataType) -> Vec<&Field> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item],
        FixedSizeList(item, _) | Map(item, _) => vec![item],
        Struct(fields) => fields.iter().map(AsRef::as_ref).collect(),
        Union(members, _) => members.iter().map(|(_, member)| member.as_ref()).collect(),
        Dictionary(_, values) => children(values),
        RunEndEncoded(_, values) => children(values.data_type()),
        _ => Vec::new(),
    }
}

/// Compares batches of named values, ignoring column order and declared nullability. An absent
/// batch equals one without columns.
pub(super) fn named_values(old: Option<&RecordBatch>, new: Option<&RecordBatch>) -> bool {
    fn by_name(batch: Option<&RecordBatch>) -> Vec<(&Field, &ArrayRef)> {
        let mut columns: Vec<_> = batch
            .into_iter()
            .flat_map(|batch| {
                batch.schema_ref().fields().iter().map(AsRef::as_ref).zip(batch.columns())
            })
            .collect();
        columns.sort_by_key(|(field, _): &(&Field, _)| field.name());
        columns
    }
    sequence(&by_name(old), &by_name(new), |(old_field, old), (new_field, new)| {
        old_field.name() == new_field.name()
            && old_field.metadata() == new_field.metadata()
            && data_type(old.data_type(), new.data_type())
            && values(old, new)
    })
}

fn values(old: &dyn Array, new: &dyn Array) -> bool {
    old.len() == new.len()
        && (0..old.len()).all(|row| value(&old.slice(row, 1), &new.slice(row, 1)))
}

/// Compares two arrays of one row, looking through unions and dictionaries.
pub(super) fn value(old: &ArrayRef, new: &ArrayRef) -> bool {
    optional(plain(old), plain(new), |old, new| {
        if !data_type(old.data_type(), new.data_type()) {
            return false;
        }
        match old.data_type() {
            layout if discriminant(layout) != discriminant(new.data_type()) => {
                Constant::read(&old, 0).is_some_and(|old| Some(old) == Constant::read(&new, 0))
            }
            DataType::List(_) => {
                values(&old.as_list::<i32>().value(0), &new.as_list::<i32>().value(0))
            }
            DataType::Map(..) => {
                let (old, new) = (old.as_map().value(0), new.as_map().value(0));
                sequence(old.columns(), new.columns(), |old, new| values(old, new))
            }
            DataType::Struct(_) => {
                sequence(old.as_struct().columns(), new.as_struct().columns(), value)
            }
            _ => *old == *new,
        }
    })
}

/// The value in a one-row array, looking through unions and dictionaries. `None` for a null.
pub(super) fn plain(row: &ArrayRef) -> Option<ArrayRef> {
    if row.is_null(0) || row.data_type() == &DataType::Null {
        None
    } else if let Some(union) = row.as_union_opt() {
        plain(&union.value(0))
    } else if let Some(dictionary) = row.as_any_dictionary_opt() {
        plain(&dictionary.values().slice(dictionary.normalized_keys()[0], 1))
    } else {
        Some(row.clone())
    }
}

/// Compares options. Absent options equal empty ones.
pub(super) fn options(old: Option<&OptionState>, new: Option<&OptionState>) -> bool {
    let none = OptionState::default();
    let OptionState { values, explicit_names, extra } = old.unwrap_or(&none);
    let new = new.unwrap_or(&none);
    named_values(Some(values), Some(&new.values))
        && set(explicit_names, &new.explicit_names)
        && *extra == new.extra
}

/// Compares lists as sets.
pub(super) fn set<T: Ord>(old: &[T], new: &[T]) -> bool {
    use std::collections::BTreeSet;
    BTreeSet::from_iter(old) == BTreeSet::from_iter(new)
}

pub(super) fn expression(old: &SqlExpression, new: &SqlExpression) -> bool {
    let SqlExpression { sql, profile, schema_path, evaluation_context, extra } = old;
    same_meaning(sql, &new.sql, Form::Expression)
        && (profile, schema_path, evaluation_context, extra)
            == (&new.profile, &new.schema_path, &new.evaluation_context, &new.extra)
}

/// Compares a contract field that the model does not name.
pub(super) fn extra_field(name: &str, old: &Extra, new: &Extra) -> bool {
    // One SDK writes an unset `max_workers` as 0.
    let is_set = |value: &&Value| !(name == "max_workers" && **value == Value::Int(0));
    optional(old.get(name).filter(is_set), new.get(name).filter(is_set), extra_value)
}

fn extra_value(old: &Value, new: &Value) -> bool {
    fn by_key(entries: &[(Value, Value)]) -> BTreeMap<String, &Value> {
        entries.iter().map(|(key, value)| (format!("{key:?}"), value)).collect()
    }
    match (old, new) {
        (Value::Map(old), Value::Map(new)) => by_key(old) == by_key(new),
        _ => old == new,
    }
}
