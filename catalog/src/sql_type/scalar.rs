//! Resolves non-nested SQL types from their name and arguments.

use arrow_schema::{DataType, Field, TimeUnit};

use super::{EXTENSION_METADATA, EXTENSION_NAME, EXTENSIONS, PLAIN};
use crate::model::keys;
use crate::suggest::did_you_mean;

/// A field with the default name of a list's item. The caller renames it.
pub(super) fn unnamed(data_type: DataType) -> Field {
    Field::new_list_field(data_type, true)
}

/// Resolves a type to a field. `name` must be in upper case, with single spaces between words.
pub(super) fn scalar(name: &str, arguments: &[i32]) -> Result<Field, String> {
    let in_utc = |unit| unnamed(DataType::Timestamp(unit, Some("UTC".into())));
    let field = match name {
        "DECIMAL" | "NUMERIC" | "DEC" => return decimal(arguments).map(unnamed),
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => in_utc(TimeUnit::Microsecond),
        "TIMESTAMPTZ_NS" => in_utc(TimeUnit::Nanosecond),
        "VARIANT" => variant(),
        _ => named(name)?,
    };
    let data_type = match (field.data_type(), arguments) {
        // DuckDB accepts a length on text and bit strings, and ignores it.
        (_, []) | (DataType::Utf8, [_]) | (DataType::Float32, [1..=24]) => return Ok(field),
        (_, [_]) if name.starts_with("BIT") => return Ok(field),
        (DataType::Timestamp(_, Some(_)), [0..=6]) => return Ok(field),
        (DataType::Float32, [25..=53]) => DataType::Float64,
        (DataType::Timestamp(TimeUnit::Microsecond, None), [digits @ 0..=9]) => {
            let unit = match digits {
                0 => TimeUnit::Second,
                1..=3 => TimeUnit::Millisecond,
                4..=6 => TimeUnit::Microsecond,
                _ => TimeUnit::Nanosecond,
            };
            DataType::Timestamp(unit, None)
        }
        (DataType::Utf8 | DataType::Float32 | DataType::Timestamp(TimeUnit::Microsecond, _), _) => {
            return Err(format!("{name} takes no such length or precision"));
        }
        _ => return Err(format!("{name} takes no arguments")),
    };
    Ok(unnamed(data_type))
}

fn named(name: &str) -> Result<Field, String> {
    if let Some((_, data_type)) = PLAIN.iter().find(|(spellings, _)| spellings.contains(&name)) {
        return Ok(unnamed(data_type.clone()));
    }
    if let Some(extension) = EXTENSIONS.iter().find(|extension| extension.spellings.contains(&name))
    {
        return Ok(extension.field("item"));
    }
    let known = PLAIN
        .iter()
        .flat_map(|(spellings, _)| *spellings)
        .chain(EXTENSIONS.iter().flat_map(|extension| extension.spellings))
        .chain(&["DECIMAL", "NUMERIC", "TIMESTAMPTZ", "STRUCT", "MAP", "UNION", "VARIANT"]);
    Err(format!("unknown type `{name}`{}", did_you_mean(name, known.copied()).unwrap_or_default()))
}

fn variant() -> Field {
    let parts = vec![
        Field::new("metadata", DataType::Binary, false),
        Field::new("value", DataType::Binary, true),
    ];
    unnamed(DataType::Struct(parts.into()))
        .with_metadata([(EXTENSION_NAME, keys::VARIANT_EXTENSION), (EXTENSION_METADATA, "")])
}

fn decimal(arguments: &[i32]) -> Result<DataType, String> {
    let (precision, scale) = match *arguments {
        [] => (18, 3),
        [precision] => (precision, 0),
        [precision, scale] => (precision, scale),
        _ => return Err("DECIMAL takes a precision and a scale".into()),
    };
    if !(1..=38).contains(&precision) {
        return Err("a DECIMAL's precision is 1 to 38".into());
    }
    if scale > precision {
        return Err("a DECIMAL's scale is at most its precision".into());
    }
    Ok(DataType::Decimal128(precision as u8, scale as i8))
}
