//! vgi-python reads what is written for `vgi.v2`. `PUBGATE_TEST_PYTHON` names an interpreter that
//! has it.

use std::io::Write;
use std::process::{Command, Stdio};

use pubgate_catalog::{description, synthetic};
use serde_json::{Value, json};

use super::description::EVERYTHING_IN_V2;
use super::{SHOP, legacy};

fn read_by_the_sdk(envelope: &[u8]) -> Value {
    let python = std::env::var_os("PUBGATE_TEST_PYTHON").expect("PUBGATE_TEST_PYTHON is not set");
    let mut child = Command::new(python)
        .args(["-c", include_str!("python_sdk.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(envelope).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs Python with vgi-python 0.47.0"]
fn the_python_sdk_reads_the_example_as_it_was_described() {
    let main = &read_by_the_sdk(&description::build(SHOP, Some(legacy())).unwrap().bytes)["main"];
    assert_eq!(
        main["tables"]["orders"],
        json!({
            "columns": ["id int64", "customer_id int64", "quantity int32", "unit_cents int64", "total_cents int64", "status string"],
            "metadata": {"total_cents": {"generated_expression": "quantity * unit_cents"}, "status": {"default": "'new'"}},
            "primary_key": [[0]],
            "not_null": [1],
            "unique": [],
            "check": ["quantity > 0"],
            "foreign_keys": [{
                "fk_columns": ["customer_id"],
                "pk_columns": ["id"],
                "referenced_table": "customers",
                "referenced_schema_path": ["main"],
            }],
            "scan": null,
        })
    );
    assert_eq!(main["views"], json!({"open_orders": "SELECT * FROM orders WHERE status = 'new'"}));
    assert_eq!(main["macros"], json!({"with_tax": [["cents", "rate"], [{"rate": 0.2}]]}));
    assert_eq!(main["indexes"], json!({"orders_by_customer": ["orders", ["customer_id"]]}));
}

#[test]
#[ignore = "needs Python with vgi-python 0.47.0"]
fn the_python_sdk_reads_scans_and_function_signatures() {
    let depot = &read_by_the_sdk(
        &description::build(EVERYTHING_IN_V2, Some(legacy())).unwrap().bytes,
    )["dépôt"];
    assert_eq!(
        depot["tables"]["棚"]["scan"],
        json!(["read_parquet", ["shelves.parquet"], {"hive_partitioning": true}])
    );
    assert_eq!(
        depot["functions"]["weigh"],
        json!([[0, "value", false], ["digits", "digits", true]])
    );
}

#[test]
#[ignore = "needs Python with vgi-python 0.47.0"]
fn the_python_sdk_reads_a_catalog_of_several_batches() {
    let schemas = read_by_the_sdk(&synthetic::catalog(1100, legacy()));
    let count = |kind| {
        schemas
            .as_object()
            .unwrap()
            .values()
            .map(|it| it[kind].as_object().unwrap().len())
            .sum::<usize>()
    };
    assert_eq!(
        ["tables", "views", "functions", "macros", "indexes"].map(count),
        [1100, 110, 220, 22, 220]
    );
}
