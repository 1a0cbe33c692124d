//! A catalog as text: a description, DuckDB's DDL, or views over its files.
//!
//! All three formats escape names, comments and values, so no character in them is parsed as
//! syntax.
//!
//! ```
//! use pubgate_catalog::{ddl, decode, export, source::Options};
//!
//! let built = ddl::build("CREATE TABLE orders (id INT8 PRIMARY KEY)", &Options::default())?;
//! let catalog = decode(&built.bytes, built.wire)?;
//! assert!(export::toml(&catalog, built.wire).text.contains(r#"type = "BIGINT", primary_key = true"#));
//! assert!(export::sql(&catalog).text.contains(r#"PRIMARY KEY ("id")"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod sql;
mod toml;

use arrow_schema::Field;

use crate::model::{Constraint, SqlExpression, Table};
use crate::{Catalog, Wire, decode, description, plan};

/// The result of an export.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The text, ready to save.
    pub text: String,
    /// A sentence for each thing that the format could not express.
    pub omissions: Vec<String>,
}

/// Exports a description that builds to the same catalog. This function builds the description and
/// compares the result, so if there are no omissions, the [`plan`](fn@plan) from `catalog` to the
/// description is empty.
pub fn toml(catalog: &Catalog, wire: Wire) -> Exported {
    let text = toml::write(catalog, wire);
    let omissions = match description::build(&text, None) {
        Ok(built) => {
            let rebuilt = decode(&built.bytes, wire).expect("what was built decodes");
            let steps = plan(catalog, &rebuilt).steps.into_iter();
            steps.map(|step| format!("the description differs: {}", step.consequence)).collect()
        }
        Err(error) => {
            error.errors().map(|it| format!("the description does not build: {it}")).collect()
        }
    };
    Exported { text, omissions }
}

/// Exports DuckDB statements that create the schemas, tables, views, macros and indexes in
/// dependency order. SQL cannot express scans, tags, statistics, layouts or options.
pub fn sql(catalog: &Catalog) -> Exported {
    sql::write(catalog, sql::Tables::Empty)
}

/// Like [`sql`](fn@sql), with each table as a view over its scan, and without indexes. DuckDB needs
/// no VGI extension to run it.
pub fn views(catalog: &Catalog) -> Exported {
    sql::write(catalog, sql::Tables::AsViews)
}

pub(crate) use sql::text::value as sql_value;

/// A table's constraints as records, including those in the lists of `vgi.v2`.
fn constraints(table: &Table) -> Vec<Constraint> {
    table.constraints.iter().cloned().chain(table.legacy_records()).collect()
}

/// Reads a column's default or generated expression from its metadata. `record` is the key of the
/// encoded form, which takes precedence, and `raw` is the key of the raw SQL form.
fn expression(field: &Field, schema: &[String], [record, raw]: [&str; 2]) -> Option<SqlExpression> {
    match field.metadata().get(record) {
        Some(encoded) => SqlExpression::from_metadata(encoded).ok(),
        None => field.metadata().get(raw).map(|sql| SqlExpression::scalar(schema, sql)),
    }
}
