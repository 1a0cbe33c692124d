//! `pubgate plan` of two large catalogs, beside `pubgate check` of both.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::ensure;
use pubgate_catalog::arrow_schema::{DataType, Field, Schema};
use pubgate_catalog::model::Table;
use pubgate_catalog::{decode, encode};

use crate::input::Input;
use crate::median;

const ROUNDS: usize = 5;

pub(crate) fn report(inputs: &[Input]) -> anyhow::Result<()> {
    println!(
        "| Input | Tables edited | Check both, ms | Plan, ms | Ratio |\n|---|--:|--:|--:|--:|"
    );
    let folder = tempfile::tempdir()?;
    let (old, new) = (folder.path().join("old.arrow"), folder.path().join("new.arrow"));
    for input in inputs {
        std::fs::write(&old, &input.bytes)?;
        for every in [100, 1] {
            let mut catalog = decode(&input.bytes, input.wire)?;
            let edited = catalog.tables.iter_mut().step_by(every).map(add_column).count();
            // A breaking step, so that its dependents are looked for too.
            catalog.views.pop();
            std::fs::write(&new, encode(&catalog, input.wire)?)?;
            let (mut checks, mut plans) = (Vec::new(), Vec::new());
            for _ in 0..ROUNDS {
                checks.push(milliseconds("check", &[&old])? + milliseconds("check", &[&new])?);
                plans.push(milliseconds("plan", &[&old, &new])?);
            }
            let (check, plan) = (median(checks), median(plans));
            println!(
                "| {} | {edited} | {check:.0} | {plan:.0} | {:.2} |",
                input.name,
                plan / check
            );
        }
    }
    Ok(())
}

fn add_column(table: &mut Table) {
    let added = Field::new("added_later", DataType::Utf8, true);
    let fields: Vec<_> = table.columns.fields().iter().cloned().chain([added.into()]).collect();
    table.columns = Schema::new_with_metadata(fields, table.columns.metadata().clone());
}

fn milliseconds(command: &str, files: &[&Path]) -> anyhow::Result<f64> {
    let mut process = Command::new(env!("CARGO_BIN_EXE_pubgate"));
    process.arg(command).args(files).stdout(Stdio::null());
    let began = Instant::now();
    let status = process.status()?;
    ensure!(matches!(status.code(), Some(0 | 3)), "pubgate {command} ended with {status}");
    Ok(began.elapsed().as_secs_f64() * 1e3)
}
