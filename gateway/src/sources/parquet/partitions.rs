//! Hive partitions as columns, with the names, order and types that DuckDB gives them.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{NaiveDate, NaiveDateTime};
use percent_encoding::percent_decode_str;
use pubgate_catalog::Severity;
use pubgate_catalog::source::{Draft, Location};

use super::layout::Table;
use super::types::Column;

/// The partition value that both DuckDB and Polars read as null.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key and the value in a folder's name, such as `year=2024`.
pub(super) fn partition(name: &str) -> Option<(&str, &str)> {
    name.split_once('=').filter(|(key, value)| {
        !key.is_empty() && !value.contains('=') && !name.contains(['?', '\n'])
    })
}

fn of_path(path: &str) -> BTreeMap<&str, &str> {
    // If a key repeats, the outermost folder's value wins.
    path.rsplit('/').skip(1).filter_map(partition).collect()
}

/// Adds a table's partition keys to `columns`. Returns whether the scan has to read partition
/// values from the file paths, or `None` after reporting an error.
pub(super) fn add(
    table: &Table,
    location: &Location,
    columns: &mut Vec<Column>,
    draft: &mut Draft,
) -> Option<bool> {
    let own_keys = |path| of_path(path).into_keys().collect::<Vec<_>>();
    let keys = own_keys(table.data[0]);
    if let Some(other) = table.data.iter().find(|path| own_keys(path) != keys) {
        let message = format!(
            "its files disagree: {} is partitioned by {keys:?}, and {other} by {:?}; move one of them",
            table.data[0],
            own_keys(other)
        );
        draft.report(Severity::Error, "columns_disagree", table.path, &message);
        return None;
    }
    // Polars also writes the partition columns into the files, where they keep their exact types.
    // The paths are not needed then.
    if keys.iter().all(|key| columns.iter().any(|column| column.name == *key)) {
        return Some(false);
    }

    let outer = of_path(location.as_str());
    let mut values = BTreeMap::<&str, BTreeSet<&str>>::new();
    for path in &table.data {
        for (key, value) in of_path(path).into_iter().filter(|(key, _)| !outer.contains_key(key)) {
            values.entry(key).or_default().insert(value);
        }
    }
    for (key, value) in outer {
        let message = format!(
            "its location has the folder {key}={value}, which the clients take for a partition, so \
             {key:?} is a column too"
        );
        draft.report(Severity::Warning, "partition_column", table.path, &message);
        values.entry(key).or_default().insert(value);
    }
    for (key, values) in values {
        let sql_type = in_duckdb(&values);
        if let Some(cause) = polars_differs(&values, sql_type) {
            let message =
                format!("the partition {key:?} is {sql_type}, as DuckDB reads it, but {cause}");
            draft.report(Severity::Warning, "partition_column", table.path, &message);
        }
        match columns.iter_mut().find(|column| column.name.eq_ignore_ascii_case(key)) {
            Some(column) => column.sql_type = sql_type.into(),
            None => columns.push(Column {
                name: key.into(),
                sql_type: sql_type.into(),
                polars: Default::default(),
            }),
        }
    }
    Some(true)
}

/// The type that DuckDB infers for a partition column. It infers the type before it percent-decodes
/// the values.
fn in_duckdb(values: &BTreeSet<&str>) -> &'static str {
    let sql_type = |value: &str| {
        let digits = value.trim_start_matches('-');
        if value.parse::<i64>().is_ok() && (digits == "0" || !digits.starts_with(['0', '+'])) {
            "BIGINT"
        } else if is_date(value) {
            "DATE"
        } else if is_timestamp(value) {
            "TIMESTAMP"
        } else {
            "VARCHAR"
        }
    };
    let known =
        values.iter().filter(|value| **value != NULL && !value.eq_ignore_ascii_case("null"));
    let types: BTreeSet<_> = known.map(|value| sql_type(value)).collect();
    types.first().copied().filter(|_| types.len() == 1).unwrap_or("VARCHAR")
}

fn polars_differs(values: &BTreeSet<&str>, sql_type: &str) -> Option<&'static str> {
    if values.contains("") {
        return Some("Polars reads its empty value as null");
    }
    if sql_type != "VARCHAR" {
        let spells_null = values.iter().any(|value| value.eq_ignore_ascii_case("null"));
        return spells_null.then_some("Polars reads it as text, because one value is spelled NULL");
    }
    let known = values.iter().filter(|value| **value != NULL);
    let decoded: Vec<_> =
        known.map(|value| percent_decode_str(value).decode_utf8_lossy()).collect();
    let all = |holds: fn(&str) -> bool| !decoded.is_empty() && decoded.iter().all(|it| holds(it));
    if all(|it| !it.starts_with('+') && it.parse::<f64>().is_ok()) {
        Some("Polars reads it as a number")
    } else if all(|it| it.eq_ignore_ascii_case("true") || it.eq_ignore_ascii_case("false")) {
        Some("Polars reads it as a boolean")
    } else if all(|it| it.get(..19).is_some_and(is_timestamp)) {
        Some("Polars reads it as a timestamp")
    } else {
        None
    }
}

fn is_date(value: &str) -> bool {
    value.find('-') == Some(4) && NaiveDate::parse_from_str(value, "%Y-%m-%d").is_ok()
}

fn is_timestamp(value: &str) -> bool {
    let value = value.trim_end_matches('Z').replacen('T', " ", 1);
    NaiveDateTime::parse_from_str(&value, "%Y-%m-%d %H:%M:%S%.f").is_ok()
}
