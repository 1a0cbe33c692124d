//! Catalogs from SQL and from `EXPORT DATABASE`, and catalogs as text again. DuckDB itself judges the
//! same code in `tests/sources`.

mod bad_sql;
mod details;
mod export;
mod exported_database;
mod sql;
mod warnings;

use pubgate_catalog::source::{Built, Diagnostic, Options};
use pubgate_catalog::{Catalog, Wire, ddl, decode, description, plan};

const SHOP_SQL: &str = include_str!("../../../../examples/shop.sql");

fn legacy() -> Wire {
    "vgi.v2/2.2".parse().unwrap()
}

fn on(wire: Wire) -> Options {
    let mut options = Options::default();
    options.wire = Some(wire);
    options
}

#[track_caller]
fn built_on(sql: &str, wire: Wire) -> Built {
    ddl::build(sql, &on(wire)).unwrap_or_else(|error| panic!("{}", error.render("test.sql")))
}

fn model(built: &Built) -> Catalog {
    decode(&built.bytes, built.wire).unwrap()
}

#[track_caller]
fn described(text: &str, wire: Wire) -> Catalog {
    let built = description::build(text, Some(wire));
    model(&built.unwrap_or_else(|error| panic!("{}", error.render("test.toml"))))
}

#[track_caller]
fn assert_same(old: &Catalog, new: &Catalog) {
    let steps: Vec<_> = plan(old, new).steps.into_iter().map(|step| step.consequence).collect();
    assert_eq!(steps, [""; 0]);
}

/// Each as `line:column code`.
fn places<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Vec<String> {
    diagnostics.into_iter().map(|it| format!("{}:{} {}", it.line, it.column, it.code)).collect()
}
