//! Fields and values. Each is written in the shortest form that parses back unchanged.

use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, UnionMode};

use super::inline::{Inline, Keys};
use crate::constant::Constant;
use crate::description::is_cast;
use crate::model::{Extra, OptionState, TextMap, Value, keys};
use crate::rules::columns::children;
use crate::{sql_field, sql_type_name};

/// A field with its `name`, type, `comment` and `tags`.
pub(super) fn field(field: &Field) -> Keys {
    let mut rest = field.clone();
    let documentation = take_documentation(&mut rest);
    let (named, arrow) = field_type(rest);
    Keys::default().with("name", field.name()).and(named).and(documentation).table("arrow", arrow)
}

/// Moves a field's `comment` and `tags` out of its metadata.
pub(super) fn take_documentation(field: &mut Field) -> Keys {
    let comment = field.metadata_mut().remove(keys::COMMENT);
    let tags = field.metadata().get(keys::TAGS).and_then(|it| serde_json::from_str(it).ok());
    let tags = tags.filter(|tags: &TextMap| !tags.is_empty() && tags.values().all(Option::is_some));
    if tags.is_some() {
        field.metadata_mut().remove(keys::TAGS);
    }
    Keys::default().maybe("comment", comment.as_ref()).texts("tags", &tags.unwrap_or_default())
}

/// Returns two sets of keys: `type`, if a SQL type matches this field, and the contents of the
/// `arrow` table for everything that the SQL type does not cover.
pub(super) fn field_type(mut field: Field) -> (Keys, Keys) {
    let name = sql_type_name(&field);
    let named = sql_field("", &name).ok().filter(|named| {
        named.data_type() == field.data_type()
            && named.metadata().iter().all(|(key, value)| field.metadata().get(key) == Some(value))
    });
    let (sql, arrow) = match named {
        Some(named) => {
            field.metadata_mut().retain(|key, _| !named.metadata().contains_key(key));
            (Keys::default().with("type", &name), Keys::default())
        }
        None => (Keys::default(), arrow_type(field.data_type())),
    };
    let nullable = (!field.is_nullable()).then(|| Inline::bare(false));
    (sql, arrow.maybe("nullable", nullable).table("metadata", field.metadata().iter().collect()))
}

fn arrow_type(data_type: &DataType) -> Keys {
    let name = match data_type {
        DataType::List(_) => "List".to_owned(),
        DataType::LargeList(_) => "LargeList".to_owned(),
        DataType::ListView(_) => "ListView".to_owned(),
        DataType::LargeListView(_) => "LargeListView".to_owned(),
        DataType::FixedSizeList(_, length) => format!("FixedSizeList({length})"),
        DataType::Map(_, false) => "Map".to_owned(),
        DataType::Map(_, true) => "Map(sorted)".to_owned(),
        DataType::Struct(_) => "Struct".to_owned(),
        DataType::Union(_, UnionMode::Sparse) => "Union(sparse)".to_owned(),
        DataType::Union(_, UnionMode::Dense) => "Union(dense)".to_owned(),
        DataType::RunEndEncoded(..) => "RunEndEncoded".to_owned(),
        DataType::Dictionary(index, values) => {
            let values = field(&Field::new("values", DataType::clone(values), true));
            let keys = Keys::default().with("type", &format!("Dictionary({index})"));
            return keys.array("fields", [values]);
        }
        other => other.to_string(),
    };
    Keys::default().with("type", &name).array("fields", children(data_type).into_iter().map(field))
}

/// Formats the value at `row`. Its type is written too, unless a parser would infer it: from
/// `implied` if that is given, and otherwise from the value itself.
pub(super) fn value(
    field: &Field,
    array: &dyn Array,
    row: usize,
    implied: Option<&Field>,
) -> Inline {
    let Some(value) = Constant::read(array, row) else { return Inline::null() };
    let is_plain = match implied {
        Some(implied) => implied.data_type() == array.data_type(),
        None => field.metadata().is_empty() && value.natural_type() == *array.data_type(),
    };
    let looks_cast = matches!(&value, Constant::Struct(members) if is_cast(&Vec::from_iter(members.iter().map(|it| it.0.as_str()))));
    if is_plain && !looks_cast { constant(&value) } else { cast(field, &value) }
}

/// Formats a value with an explicit type, as `{ value, as }`.
pub(super) fn cast(field: &Field, value: &Constant) -> Inline {
    let field = field.clone().with_nullable(true);
    let as_type: Inline = match field_type(field.clone()) {
        (_, arrow) if arrow.is_empty() => (&sql_type_name(&field)).into(),
        _ => arrow_type(field.data_type())
            .table("metadata", field.metadata().iter().collect())
            .into(),
    };
    let value = (*value != Constant::Null).then(|| constant(value));
    Keys::default().maybe("value", value).with("as", as_type).into()
}

pub(super) fn constant(value: &Constant) -> Inline {
    match value {
        Constant::Null => Inline::null(),
        Constant::Bool(flag) => Inline::bare(flag),
        Constant::Int(number) if i64::try_from(*number).is_ok() => Inline::bare(number),
        Constant::Int(number) => (&number.to_string()).into(),
        Constant::Float(number) => Inline::bare(format!("{number:?}").to_ascii_lowercase()),
        Constant::Text(text) => text.into(),
        Constant::List(items) => Inline::array(items.iter().map(constant)),
        Constant::Struct(members) => {
            Keys::from_iter(members.iter().map(|(name, value)| (name, constant(value)))).into()
        }
    }
}

/// The values of a one-row batch, by name.
pub(super) fn named_values(row: &RecordBatch) -> impl Iterator<Item = (&String, Inline)> {
    let columns = row.schema_ref().fields().iter().zip(row.columns());
    columns.map(|(field, array)| (field.name(), value(field, array, 0, None)))
}

pub(super) fn options(options: Option<&OptionState>) -> Keys {
    let Some(options) = options else { return Keys::default() };
    let (explicit, defaults): (Vec<_>, Vec<_>) =
        named_values(&options.values).partition(|(name, _)| options.explicit_names.contains(name));
    let explicit = (!explicit.is_empty() || defaults.is_empty()).then(|| Keys::from_iter(explicit));
    Keys::default().maybe("options", explicit).table("default_options", Keys::from_iter(defaults))
}

pub(super) fn attributes(extra: &Extra) -> Keys {
    Keys::default()
        .table("attributes", extra.iter().map(|(key, it)| (key, attribute(it))).collect())
}

pub(super) fn attribute(value: &Value) -> Inline {
    match value {
        Value::Null | Value::Map(_) => Inline::null(),
        Value::Bool(flag) => Inline::bare(flag),
        Value::Int(number) => Inline::bare(number),
        Value::UInt(number) => Inline::bare(number),
        Value::Text(text) => text.into(),
        Value::Bytes(bytes) => (&hex::encode(bytes)).into(),
        Value::List(items) => Inline::array(items.iter().map(attribute)),
        Value::Struct(members) => {
            let set = members.iter().filter(|(_, value)| *value != Value::Null);
            Keys::from_iter(set.map(|(name, value)| (name, attribute(value)))).into()
        }
    }
}
