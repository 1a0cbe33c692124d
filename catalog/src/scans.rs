//! The rules for native scans, which a client runs itself because no worker serves the rows.
//!
//! They matter only for a hosted catalog, so [`crate::check`] does not apply them and they never
//! refuse a publication. Two clients run native scans: DuckDB's, and vgi-polars.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use foldhash::HashSet;

use crate::model::{Catalog, FunctionType, Table, TableFunction, keys};
use crate::report::{Place, Quoted, Report};
use crate::rules::columns::is_generated;
use crate::{Finding, Rule};

/// The functions that both clients run, each with the named arguments that both accept.
const PORTABLE: [(&str, &[&str]); 3] = [
    ("read_parquet", &["hive_partitioning"]),
    ("read_csv", &[]),
    ("iceberg_scan", &["snapshot_from_id"]),
];

/// The other functions with which DuckDB and its core extensions read files and databases.
#[rustfmt::skip]
const DUCKDB_ONLY: &[&str] = &[
    "delta_scan", "mysql_query", "parquet_scan", "postgres_query", "postgres_scan", "read_avro",
    "read_blob", "read_csv_auto", "read_duckdb", "read_json", "read_json_auto", "read_json_objects",
    "read_ndjson", "read_ndjson_auto", "read_ndjson_objects", "read_text", "read_xlsx",
    "sqlite_scan", "st_read",
];

/// Whether DuckDB is known to have a table function of this name for reading data.
pub(crate) fn is_native_function(name: &str) -> bool {
    let mut known = PORTABLE.iter().map(|(name, _)| name).chain(DUCKDB_ONLY);
    known.any(|known| known.eq_ignore_ascii_case(name))
}

/// Warns of each native scan that a client would refuse or misread.
///
/// A table is skipped if it has no scan, or if its scan calls a function that the catalog lists,
/// because a worker serves its rows. See [`Rule::stops_deployment`] for which findings are serious.
pub fn check_scans(catalog: &Catalog) -> Vec<Finding> {
    let is_table_function =
        |kind| matches!(kind, FunctionType::Table | FunctionType::TableBuffering);
    let listed = catalog.functions.iter().filter(|it| is_table_function(it.function_type));
    let listed: HashSet<_> = listed.map(|function| function.name.to_ascii_lowercase()).collect();
    let report = Report::default();
    for table in &catalog.tables {
        let Some(scan) = &table.scan_function else { continue };
        let name = &scan.function_name;
        if is_native_function(name) || !listed.contains(&name.to_ascii_lowercase()) {
            check_scan(report.at("table").object(&table.schema_path, &table.name), table, scan);
        }
    }
    report.finish().expect("these rules are warnings")
}

fn check_scan(at: Place, table: &Table, scan: &TableFunction) {
    let function = Quoted(&scan.function_name);
    let Some((_, accepted)) = PORTABLE.iter().find(|(name, _)| *name == scan.function_name) else {
        let cause = match is_native_function(&scan.function_name) {
            true => "which DuckDB runs but vgi-polars does not",
            false => {
                "which is not listed; vgi-polars cannot run it, and DuckDB only if it has such a function"
            }
        };
        return at.flag(Rule::ScanFunction, format_args!("its scan calls {function}, {cause}"));
    };
    for column in table.columns.fields() {
        if is_generated(column) || column.metadata().contains_key(keys::LEGACY_GENERATED) {
            at.column(&**column).flag(
                Rule::ScanGeneratedColumn,
                "it is generated, so DuckDB refuses to scan the table, and vgi-polars omits the column",
            );
        }
    }

    let argument = |name| scan.arguments.as_ref()?.column_by_name(name);
    let names = scan.arguments.iter().flat_map(|row| row.schema_ref().fields()).map(|it| it.name());
    for name in names.filter(|name| *name != "arg_0" && !accepted.contains(&name.as_str())) {
        let is_positional = name.strip_prefix("arg_").is_some_and(|it| it.parse::<u32>().is_ok());
        let cause = match is_positional {
            true => "a second positional argument, which vgi-polars silently ignores".to_owned(),
            false => {
                format!("the argument {}, which DuckDB takes but vgi-polars refuses", Quoted(name))
            }
        };
        at.flag(Rule::ScanArgument, format_args!("its scan gives {function} {cause}"));
    }

    match path(argument("arg_0")) {
        Err(cause) => at.flag(Rule::ScanPath, format_args!("its scan gives {function} {cause}")),
        Ok(path)
            if scan.function_name == "read_parquet" && argument("hive_partitioning").is_none() =>
        {
            let partitions =
                path.split(['/', '\\']).filter_map(|part| Some(part.split_once('=')?.0));
            let partitions: HashSet<_> = partitions.collect();
            for column in
                table.columns.fields().iter().filter(|it| partitions.contains(&**it.name()))
            {
                at.column(&**column).flag(
                    Rule::ScanHivePartitioning,
                    "it is a Hive partition in the scan's path, which DuckDB detects but vgi-polars may not",
                );
            }
        }
        Ok(_) => {}
    }
    if !table.required_filters.is_empty() {
        at.flag(
            Rule::ScanRequiredFilter,
            "it has required filters, which DuckDB enforces; vgi-polars reads it only with acknowledge_required_filters=True",
        );
    }
}

/// The path or glob in a scan's first argument, or what is wrong with that argument.
fn path(argument: Option<&ArrayRef>) -> Result<&str, &'static str> {
    const NO_PATH: &str = "no path as its first argument, so no client can run it";
    let argument = argument.filter(|it| it.len() == 1 && it.is_valid(0)).ok_or(NO_PATH)?;
    let path = (argument.as_string_opt::<i32>().map(|texts| texts.value(0)))
        .or_else(|| Some(argument.as_string_opt::<i64>()?.value(0)))
        .or_else(|| Some(argument.as_string_view_opt()?.value(0)));
    let is_http = |path: &str| path.starts_with("http://") || path.starts_with("https://");
    match path {
        None if argument.data_type().is_list() => {
            Err("a list of paths, which DuckDB takes but vgi-polars refuses")
        }
        None | Some("") => Err(NO_PATH),
        Some(url) if is_http(url) && url.split('?').next().is_some_and(|it| it.contains('*')) => {
            Err("a glob over HTTP, which no client can expand")
        }
        Some(path) => Ok(path),
    }
}
