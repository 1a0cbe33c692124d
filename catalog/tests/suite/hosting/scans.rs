//! What the real clients refuse of a native scan.

use std::sync::Arc;

use pubgate_catalog::arrow_array::builder::{ListBuilder, StringBuilder};
use pubgate_catalog::arrow_array::{ArrayRef, RecordBatch};
use pubgate_catalog::arrow_schema::DataType;
use pubgate_catalog::builder::{Call, CatalogBuilder, Column, Function, Table};
use pubgate_catalog::model::FunctionType;
use pubgate_catalog::{Finding, Rule, Wire, check_scans, description};

use super::legacy;
use crate::support::{assert_only, wire};

fn parquet(path: &str) -> Call {
    Call::new("read_parquet").argument(path)
}

fn list_of_paths(table: Table) -> Table {
    let mut paths = ListBuilder::new(StringBuilder::new());
    paths.append_value([Some("a.parquet"), Some("b.parquet")]);
    let row = RecordBatch::try_from_iter([("arg_0", Arc::new(paths.finish()) as ArrayRef)]);
    table.scan(parquet("")).edit(|table| table.scan_function.as_mut().unwrap().arguments = row.ok())
}

/// The rule, what its message says, whether it stops a deployment, and the fault.
type Case = (Rule, &'static str, bool, fn(Table) -> Table);

#[rustfmt::skip]
pub(crate) const CASES: &[Case] = &[
    (Rule::ScanFunction, "DuckDB runs but vgi-polars does not", true, |it| it.scan(Call::new("parquet_scan").argument("a"))),
    (Rule::ScanFunction, "DuckDB runs but vgi-polars does not", true, |it| it.scan(Call::new("READ_PARQUET").argument("a"))),
    (Rule::ScanFunction, "\"read_parqet\", which is not listed", true, |it| it.scan(Call::new("read_parqet"))),
    (Rule::ScanPath, "no path", true, |it| it.scan(Call::new("read_csv"))),
    (Rule::ScanPath, "no path", true, |it| it.scan(Call::new("read_csv").argument(7))),
    (Rule::ScanPath, "a list of paths", true, list_of_paths),
    (Rule::ScanPath, "a glob over HTTP", true, |it| it.scan(parquet("https://files.example/*.parquet"))),
    (Rule::ScanArgument, "silently ignores", true, |it| it.scan(parquet("a").argument("b"))),
    (Rule::ScanArgument, "\"hive_partitioning\", which DuckDB takes", true, |it| it.scan(Call::new("read_csv").argument("a").named_argument("hive_partitioning", true))),
    (Rule::ScanGeneratedColumn, "column next: it is generated", true, |it| it.scan(parquet("a")).column(Column::new("next", DataType::Int32).generated("day + 1"))),
    (Rule::ScanHivePartitioning, "column day", false, |it| it.scan(parquet("s3://lake/t/day=*/*.parquet"))),
    (Rule::ScanRequiredFilter, "acknowledge", false, |it| it.scan(parquet("a")).require_filter(["day"])),
];

fn findings(wire: Wire, edit: fn(Table) -> Table) -> Vec<Finding> {
    let table = edit(Table::new("t").column(Column::new("day", DataType::Int32)));
    let catalog =
        CatalogBuilder::new(1).table(table).function(Function::new("worker", FunctionType::Table));
    let built = catalog.build(wire).unwrap();
    assert_eq!(built.summary.warnings, [], "publishing does not apply the rules for scans");
    check_scans(&built.catalog)
}

#[test]
fn each_fault_in_a_scan_gives_its_finding() {
    for (rule, saying, stops, fault) in CASES {
        assert_eq!(rule.stops_deployment(), *stops, "{rule}");
        for wire in [legacy(), Wire::REFERENCE] {
            assert_only(&findings(wire, *fault), *rule, saying);
        }
    }
    assert!(Rule::Malformed.stops_deployment() && !Rule::BarrierView.stops_deployment());
}

#[test]
fn portable_scans_worker_scans_and_missing_scans_give_none() {
    let harmless: [fn(Table) -> Table; 6] = [
        |it| it.column(Column::new("next", DataType::Int32).generated("day + 1")),
        |it| it.scan(Call::new("Worker").argument(1).argument(2)),
        |it| it.scan(parquet("t/day=*/*.parquet").named_argument("hive_partitioning", true)),
        |it| it.scan(parquet("t/other=1/a.parquet")),
        |it| it.scan(parquet("https://files.example/a.parquet?signed=*")),
        |it| it.scan(Call::new("iceberg_scan").argument("t").named_argument("snapshot_from_id", 3)),
    ];
    for (number, scan) in harmless.into_iter().enumerate() {
        assert_eq!(findings(Wire::REFERENCE, scan), [], "{number}");
    }
}

#[test]
fn a_native_function_need_not_be_listed() {
    findings(wire("vgi.v3/3.3"), |it| it.scan(parquet("a")));
    findings(wire("vgi.v3/3.4"), |it| it.scan(Call::new("lance_scan").extension("lance")));
}

#[test]
fn a_description_gives_scan_warnings_apart_and_at_their_lines() {
    let text = "[[table]]\nname = 't'\ncolumns = [{ name = 'a', type = 'INT' }]\nscan = { function = 'read_csv' }";
    let built = description::build(text, None).unwrap();
    let found: Vec<_> =
        built.scan_warnings.iter().map(|it| (it.line, it.column, it.code)).collect();
    assert_eq!((found, built.warnings), (vec![(4, 8, "scan_path")], vec![]));
}
