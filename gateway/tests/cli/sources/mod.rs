//! SQL, exports and Parquet folders as the source of a command. `tests/python/` has DuckDB judge the
//! same on files that it wrote.

mod folders;
mod scripts;

use serde_json::Value;

use crate::harness::Sandbox;

/// Each message of `check --json`, as `file:line:column code`.
fn places(messages: &Value) -> Vec<String> {
    let place = |it: &Value| {
        let parts =
            [it["file"].as_str().map(String::from), number(&it["line"]), number(&it["column"])];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        format!("{} {}", parts.join(":"), it["rule"].as_str().unwrap())
    };
    messages.as_array().unwrap().iter().map(place).collect()
}

fn number(value: &Value) -> Option<String> {
    value.as_u64().map(|number| number.to_string())
}

/// The tables of a source, as its description has them.
fn tables(sandbox: &Sandbox, arguments: &str) -> Vec<toml::Value> {
    let ran = sandbox.run(&format!("export {arguments} --format toml")).exits(0);
    ran.stdout.parse::<toml::Table>().unwrap()["table"].as_array().unwrap().clone()
}

/// The path in each table's scan.
fn scans(sandbox: &Sandbox, arguments: &str) -> Vec<String> {
    let path = |table: &toml::Value| {
        let arguments = &table["scan"]["arguments"];
        arguments.get(0).unwrap_or(arguments).as_str().unwrap().to_owned()
    };
    tables(sandbox, arguments).iter().map(path).collect()
}

fn absolute(sandbox: &Sandbox, name: &str) -> String {
    sandbox.path("").canonicalize().unwrap().join(name).display().to_string()
}
