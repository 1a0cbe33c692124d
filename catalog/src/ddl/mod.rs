//! Catalogs from DuckDB's SQL: a script, or the two scripts that `EXPORT DATABASE` writes.
//!
//! Nothing is lost silently. Whatever the wire cannot express is changed or left out, with a
//! warning at its line, and every error and warning is reported in one run.
//!
//! ```
//! use pubgate_catalog::{ddl, source::Options};
//!
//! let sql = "CREATE TABLE orders (id BIGINT PRIMARY KEY, state ENUM('new', 'paid'));";
//! let built = ddl::build(sql, &Options::default())?;
//! assert_eq!((built.warnings[0].code, built.warnings[0].column), ("enum_type", 45));
//! assert_eq!(pubgate_catalog::check(&built.bytes, built.wire).unwrap().counts.tables, 1);
//! # Ok::<(), pubgate_catalog::source::DescriptionError>(())
//! ```
//!
//! Statements are applied to a `Database` as DuckDB would run them, and the result is then fitted
//! to the wire. They are parsed from `sqlparser`'s tokens rather than its syntax tree, for two
//! reasons: the tree does not keep an expression's source text, and `sqlparser` refuses a whole
//! statement if a view or macro uses any syntax that it does not know.

mod constants;
mod cursor;
mod database;
mod expressions;
mod fit;
mod load;
mod objects;
mod routines;
mod statements;
mod tables;

use crate::Wire;
use crate::source::{self, Built, DescriptionError, Files, Options, Report, Span};
use database::Database;
pub use load::DataFile;

/// Builds the catalog that a script creates. Its tables have no scans.
pub fn build(sql: &str, options: &Options) -> Result<Built, DescriptionError> {
    let mut files = Files::default();
    let script = files.add("", &source::normalized(sql));
    build_scripts(files, script, options, |_, _, _| ())
}

/// Builds the catalog of an `EXPORT DATABASE` folder from its `schema.sql` and `load.sql`. Each
/// table gets a scan of its file at the options' location. `inspect` must return what the
/// folder holds under the given file name.
pub fn build_export(
    schema: &str,
    load: &str,
    inspect: impl Fn(&str) -> DataFile,
    options: &Options,
) -> Result<Built, DescriptionError> {
    let mut files = Files::default();
    let [schema, load] = [("schema.sql", schema), ("load.sql", load)].map(|(name, text)| {
        // DuckDB ends lines with LF. If only some line breaks are CRLF, those are part of a name or
        // a default, and must be kept.
        match text.matches('\n').count() == text.matches("\r\n").count() {
            true => files.add(name, &source::normalized(text)),
            false => files.add(name, text.trim_start_matches('\u{feff}')),
        }
    });
    build_scripts(files, schema, options, |text, database, report| {
        load::read(text, load, database, (&options.location, &inspect), report);
    })
}

fn build_scripts(
    files: Files,
    script: Span,
    options: &Options,
    add_scans: impl FnOnce(&str, &mut Database, &Report),
) -> Result<Built, DescriptionError> {
    let (report, mut database) = (Report::default(), Database::default());
    cursor::each_statement(files.text(), script, &report, |statement| {
        statements::run(statement, &mut database, &report)
    });
    add_scans(files.text(), &mut database, &report);
    let wire = options.wire.unwrap_or(Wire::REFERENCE);
    let (catalog, places) = fit::catalog(&database, wire, &report);
    drop(database);
    source::finish(catalog, wire, (files, places), report)
}
