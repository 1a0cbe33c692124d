//! From an Arrow field to the name of its SQL type.

use std::borrow::Cow;

use arrow_schema::{DataType, Field, FieldRef, TimeUnit};

use super::{EXTENSIONS, PLAIN};
use crate::model::keys;
use crate::sql::is_reserved;

/// The DuckDB name of a field's type, such as `DECIMAL(10,2)` or `STRUCT(city VARCHAR)[]`.
///
/// Arrow layouts that hold the same SQL type share its name, and nullability is not shown.
pub fn sql_type_name(field: &Field) -> String {
    if field.extension_type_name() == Some(keys::VARIANT_EXTENSION) {
        return "VARIANT".to_owned();
    }
    if field.extension_type_name() == Some("arrow.bool8") {
        return "BOOLEAN".to_owned();
    }
    if let DataType::Struct(items) = field.data_type()
        && field.metadata().get(keys::LOGICAL_TYPE).is_some_and(|name| name == "tuple")
    {
        let items: Vec<_> = items.iter().map(|item| sql_type_name(item)).collect();
        return format!("TUPLE({})", items.join(", "));
    }
    match EXTENSIONS.iter().find(|extension| extension.describes(field)) {
        Some(extension) => extension.spellings[0].to_owned(),
        None => type_name(field.data_type()),
    }
}

fn type_name(data_type: &DataType) -> String {
    use DataType::*;
    if let Some((spellings, _)) = PLAIN.iter().find(|(_, plain)| plain == data_type) {
        return spellings[0].to_owned();
    }
    match data_type {
        Float16 => "FLOAT".to_owned(),
        LargeUtf8 | Utf8View => "VARCHAR".to_owned(),
        LargeBinary | BinaryView | FixedSizeBinary(_) => "BLOB".to_owned(),
        Date64 => "DATE".to_owned(),
        Time32(_) | Time64(_) => "TIME".to_owned(),
        Timestamp(TimeUnit::Nanosecond, _) => "TIMESTAMPTZ_NS".to_owned(),
        Timestamp(..) => "TIMESTAMPTZ".to_owned(),
        Duration(_) | Interval(_) => "INTERVAL".to_owned(),
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => format!("DECIMAL({precision},{scale})"),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => {
            format!("{}[]", sql_type_name(item))
        }
        FixedSizeList(item, length) => format!("{}[{length}]", sql_type_name(item)),
        Struct(fields) => format!("STRUCT({})", members(fields.iter())),
        Union(fields, _) => format!("UNION({})", members(fields.iter().map(|(_, field)| field))),
        Map(entries, _) => match entries.data_type() {
            Struct(pair) if pair.len() == 2 => {
                format!("MAP({}, {})", sql_type_name(&pair[0]), sql_type_name(&pair[1]))
            }
            _ => "MAP".to_owned(),
        },
        Dictionary(_, values) => type_name(values),
        RunEndEncoded(_, values) => sql_type_name(values),
        other => other.to_string(),
    }
}

fn members<'a>(fields: impl Iterator<Item = &'a FieldRef>) -> String {
    let member =
        |field: &FieldRef| format!("{} {}", sql_identifier(field.name()), sql_type_name(field));
    fields.map(member).collect::<Vec<_>>().join(", ")
}

/// Quotes a name for SQL, unless it is a single word that is not reserved.
pub(crate) fn sql_identifier(name: &str) -> Cow<'_, str> {
    let starts_a_word = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
    if starts_a_word
        && !is_reserved(&name.to_ascii_lowercase())
        && name.chars().all(|c| c.is_alphabetic() || c.is_ascii_digit() || c == '_')
    {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(format!("\"{}\"", name.replace('"', "\"\"")))
    }
}

/// Joins names with dots, quoting each with [`sql_identifier`].
pub(crate) fn sql_path(path: &[String]) -> String {
    path.iter().map(|name| sql_identifier(name)).collect::<Vec<_>>().join(".")
}
