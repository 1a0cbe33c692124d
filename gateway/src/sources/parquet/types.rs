//! The SQL type that DuckDB gives each column of a Parquet file.
//!
//! Like DuckDB, this reads Parquet's own types and ignores any Arrow schema stored beside them, so
//! files from different writers agree.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type;
use serde_json::Value;

use super::polars::{self, PolarsType};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) sql_type: String,
    pub(super) polars: PolarsType,
}

pub(super) fn columns(file: &FileMetaData) -> Result<Vec<Column>, String> {
    // GeoParquet names its geometry columns in the file's metadata.
    let geo = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "geo");
    let geo: Value =
        geo.and_then(|it| serde_json::from_str(it.value.as_ref()?).ok()).unwrap_or_default();
    let column = |field: &Type, polars| {
        let name = field.name().to_owned();
        let mut sql_type = of_field(field).map_err(|cause| format!("column {name:?} {cause}"))?;
        if sql_type == "BLOB" && geo["columns"][&name]["encoding"] == "WKB" {
            sql_type = "GEOMETRY".into();
        }
        Ok(Column { name, sql_type, polars })
    };
    let fields = file.schema().get_fields().iter().zip(polars::types(file));
    fields.map(|(field, polars)| column(field, polars)).collect()
}

fn is_repeated(field: &Type) -> bool {
    let info = field.get_basic_info();
    info.has_repetition() && info.repetition() == Repetition::REPEATED
}

fn of_field(field: &Type) -> Result<String, &'static str> {
    Ok(of_value(field)? + if is_repeated(field) { "[]" } else { "" })
}

/// The type of a single value of a field, ignoring whether the field is repeated.
fn of_value(field: &Type) -> Result<String, &'static str> {
    if field.is_primitive() {
        return Ok(primitive(field));
    }
    let (info, members) = (field.get_basic_info(), field.get_fields());
    match (info.logical_type_ref(), info.converted_type(), members) {
        (Some(LogicalType::Variant(_)), ..) => Ok("VARIANT".into()),
        (_, ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry]) if entry.is_group() => {
            match entry.get_fields() {
                [key, value] => Ok(format!("MAP({}, {})", of_field(key)?, of_field(value)?)),
                _ => Err("is a map without both keys and values"),
            }
        }
        (_, ConvertedType::LIST, [item]) if is_repeated(item) => {
            // In the legacy list layout, the repeated field is the element itself. If it is a
            // struct with one member, only its name distinguishes it from the standard layout's
            // wrapper.
            let is_old = item.name() == "array" || item.name() == format!("{}_tuple", field.name());
            match item.is_group().then(|| item.get_fields()) {
                Some([element]) if !is_old => Ok(of_field(element)? + "[]"),
                _ => of_field(item),
            }
        }
        (.., []) => Err("is a struct without members"),
        _ => {
            let member =
                |it: &Type| Ok(format!("\"{}\" {}", it.name().replace('"', "\"\""), of_field(it)?));
            let members: Result<Vec<_>, _> = members.iter().map(|it| member(it)).collect();
            members.map(|members| format!("STRUCT({})", members.join(", ")))
        }
    }
}

/// The SQL type of a primitive field. Most cases match on the converted type, which the `parquet`
/// crate derives from the logical type wherever there is an equivalent.
fn primitive(field: &Type) -> String {
    let info = field.get_basic_info();
    let name = match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Timestamp(it)), _) => {
            match (it.is_adjusted_to_u_t_c, it.unit == TimeUnit::NANOS) {
                (true, true) => "TIMESTAMPTZ_NS",
                (true, false) => "TIMESTAMPTZ",
                (false, true) => "TIMESTAMP_NS",
                (false, false) => "TIMESTAMP",
            }
        }
        (Some(LogicalType::Time(it)), _) if it.is_adjusted_to_u_t_c => "TIMETZ",
        (Some(LogicalType::Time(it)), _) if it.unit == TimeUnit::NANOS => "TIME_NS",
        (Some(LogicalType::Uuid), _) => "UUID",
        (Some(LogicalType::Float16), _) => "FLOAT",
        (Some(LogicalType::Unknown), _) => "NULL",
        (Some(LogicalType::Geometry(_) | LogicalType::Geography(_)), _) => "GEOMETRY",
        (_, ConvertedType::DECIMAL) if field.get_precision() > 38 => "DOUBLE",
        (_, ConvertedType::DECIMAL) => {
            return format!("DECIMAL({},{})", field.get_precision(), field.get_scale());
        }
        (_, ConvertedType::UTF8 | ConvertedType::ENUM) => "VARCHAR",
        (_, ConvertedType::JSON) => "JSON",
        (_, ConvertedType::DATE) => "DATE",
        (_, ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS) => "TIME",
        (_, ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS) => "TIMESTAMP",
        (_, ConvertedType::INTERVAL) => "INTERVAL",
        (_, ConvertedType::INT_8) => "TINYINT",
        (_, ConvertedType::INT_16) => "SMALLINT",
        (_, ConvertedType::UINT_8) => "UTINYINT",
        (_, ConvertedType::UINT_16) => "USMALLINT",
        (_, ConvertedType::UINT_32) => "UINTEGER",
        (_, ConvertedType::UINT_64) => "UBIGINT",
        _ => match field.get_physical_type() {
            Physical::BOOLEAN => "BOOLEAN",
            Physical::INT32 => "INTEGER",
            Physical::INT64 => "BIGINT",
            Physical::INT96 => "TIMESTAMP",
            Physical::FLOAT => "FLOAT",
            Physical::DOUBLE => "DOUBLE",
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => "BLOB",
        },
    };
    name.into()
}
