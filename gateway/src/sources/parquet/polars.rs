//! Finds the tables that DuckDB can read and Polars cannot.
//!
//! Polars takes a column's type from the Arrow schema in a file's metadata if there is one, keeps a
//! timestamp's unit and time zone, and refuses a table whose files differ in any of these.

use std::collections::HashMap;

use arrow_ipc as ipc;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type;
use pubgate_catalog::Severity;
use pubgate_catalog::source::Draft;

use super::footer::Footer;
use super::layout::Table;
use super::types::Column;

/// How Polars reads a column.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct PolarsType {
    /// The types within the column that its SQL type does not determine, such as `Datetime(ms)`.
    details: Vec<String>,
    /// A type within the column that keeps Polars from reading the file.
    unreadable: Option<&'static str>,
}

/// Returns the type of each top-level column, in order.
pub(super) fn types(file: &FileMetaData) -> Vec<PolarsType> {
    let mut stored = stored_details(file).unwrap_or_default();
    let of = |field: &Type| {
        let mut found = PolarsType::default();
        add_parquet(field, &mut found);
        PolarsType { details: stored.remove(field.name()).unwrap_or(found.details), ..found }
    };
    file.schema().get_fields().iter().map(|field| &**field).map(of).collect()
}

fn add_parquet(field: &Type, found: &mut PolarsType) {
    let info = field.get_basic_info();
    let is_int96 = field.is_primitive() && field.get_physical_type() == Physical::INT96;
    match (info.logical_type_ref(), info.converted_type()) {
        (Some(LogicalType::Variant(_)), _) => found.unreadable = Some("VARIANT"),
        (_, ConvertedType::INTERVAL) => found.unreadable = Some("INTERVAL"),
        _ if field.is_group() => field.get_fields().iter().for_each(|it| add_parquet(it, found)),
        (Some(LogicalType::Timestamp(it)), _) => {
            let unit = match it.unit {
                TimeUnit::MILLIS => "ms",
                TimeUnit::MICROS => "us",
                TimeUnit::NANOS => "ns",
            };
            found.details.push(datetime(unit, it.is_adjusted_to_u_t_c.then_some("UTC")));
        }
        (Some(LogicalType::Float16), _) => found.details.push("Float16".into()),
        (_, ConvertedType::TIMESTAMP_MILLIS) => found.details.push(datetime("ms", None)),
        (_, ConvertedType::TIMESTAMP_MICROS) => found.details.push(datetime("us", None)),
        _ if is_int96 => found.details.push(datetime("ns", None)),
        _ => {}
    }
}

/// The details of each column, by name, if the file has a valid Arrow schema.
fn stored_details(file: &FileMetaData) -> Option<HashMap<String, Vec<String>>> {
    let entry = file.key_value_metadata()?.iter().find(|entry| entry.key == "ARROW:schema")?;
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref()?).ok()?;
    // The message follows a continuation marker and its length.
    let message = ipc::root_as_message(bytes.get(8..)?).ok()?;
    let of = |field: ipc::Field| {
        let mut details = Vec::new();
        add_arrow(field, &mut details);
        Some((field.name()?.to_owned(), details))
    };
    message.header_as_schema()?.fields()?.iter().map(of).collect()
}

fn add_arrow(field: ipc::Field, details: &mut Vec<String>) {
    let unit = |unit| match unit {
        ipc::TimeUnit::NANOSECOND => "ns",
        ipc::TimeUnit::MICROSECOND => "us",
        _ => "ms",
    };
    let metadata = |prefix: &str| {
        let mut entries = field.custom_metadata()?.iter();
        entries.find(|entry| entry.key().is_some_and(|key| key.starts_with(prefix)))?.value()
    };
    let is_text =
        matches!(field.type_type(), ipc::Type::Utf8 | ipc::Type::LargeUtf8 | ipc::Type::Utf8View);
    let detail = if let Some(it) = field.type_as_timestamp() {
        Some(datetime(unit(it.unit()), it.timezone()))
    } else if let Some(it) = field.type_as_duration() {
        Some(format!("Duration({})", unit(it.unit())))
    } else if let Some(it) = field.type_as_date() {
        (it.unit() == ipc::DateUnit::MILLISECOND).then(|| datetime("ms", None))
    } else if let Some(it) = field.type_as_fixed_size_list() {
        Some(format!("Array({})", it.listSize()))
    } else if let Some(it) = field.type_as_floating_point() {
        (it.precision() == ipc::Precision::HALF).then(|| "Float16".into())
    } else if is_text && field.dictionary().is_some() {
        let values = metadata("_PL_ENUM_VALUES");
        Some(values.map_or("Categorical".into(), |values| format!("Enum({values:.200})")))
    } else {
        metadata("ARROW:extension:name").filter(|name| *name == "arrow.json").map(String::from)
    };
    details.extend(detail);
    field.children().into_iter().flatten().for_each(|child| add_arrow(child, details));
}

fn datetime(unit: &str, zone: Option<&str>) -> String {
    match zone {
        None | Some("") => format!("Datetime({unit})"),
        Some("+00:00") => datetime(unit, Some("UTC")),
        Some(zone) => format!("Datetime({unit}, {zone:.64})"),
    }
}

/// Warns if Polars cannot read a table. The table's files must agree in their SQL types.
pub(super) fn warn_if_unreadable(table: &Table, footers: &[Footer], draft: &mut Draft) {
    let (first, columns) = (table.data[0], &footers[0].columns);
    let unreadable = columns.iter().find_map(|Column { name, polars, .. }| {
        let found = polars.unreadable?;
        Some(format!("{name:?} holds {found} in {first}; write that column as another type"))
    });
    let by_name: HashMap<_, _> = columns.iter().map(|it| (&it.name, it)).collect();
    let shown = |column: &Column| match column.polars.details.join(" with ") {
        details if details.is_empty() => format!("plain {}", column.sql_type),
        details => details,
    };
    let differing = || {
        let mut others = table.data.iter().zip(footers).filter(|(_, it)| it.columns != *columns);
        others.find_map(|(file, footer)| {
            let mut pairs =
                footer.columns.iter().filter_map(|it| Some((*by_name.get(&it.name)?, it)));
            let (ours, theirs) = pairs.find(|(ours, theirs)| ours.polars != theirs.polars)?;
            Some(format!(
                "{:?} is {} in {first}, and {} in {file}; rewrite them alike",
                ours.name,
                shown(ours),
                shown(theirs)
            ))
        })
    };
    if let Some(cause) = unreadable.or_else(differing) {
        let message = format!("Polars cannot read this table, because {cause}");
        draft.report(Severity::Warning, "file_type", table.path, &message);
    }
}
