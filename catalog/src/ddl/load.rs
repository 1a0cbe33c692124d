//! Parses the `load.sql` of an export, which names each table's data file.

use std::collections::{BTreeMap, BTreeSet};

use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, Fault, ParseResult, each_statement};
use super::database::Database;
use super::objects::{Body, Kind, Scan, Table};
use crate::builder::Call;
use crate::constant::{Constant, TypedValue};
use crate::report::Quoted;
use crate::source::{Location, Report, Span};
use crate::sql_type_name;

/// Each CSV option's name in `COPY`, its name in `read_csv`, and the default value that both DuckDB
/// and vgi-polars assume.
const CSV_OPTIONS: [(&str, &str, &str); 11] = [
    ("delimiter", "delim", ","),
    ("delim", "delim", ","),
    ("sep", "delim", ","),
    ("quote", "quote", "\""),
    ("escape", "escape", "\""),
    ("null", "nullstr", ""),
    ("nullstr", "nullstr", ""),
    ("compression", "compression", "none"),
    ("dateformat", "dateformat", ""),
    ("timestampformat", "timestampformat", ""),
    ("new_line", "new_line", "\\n"),
];

/// What an export's folder holds under the name of a table's file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataFile {
    /// There is no such file.
    Missing,
    /// The file has no bytes.
    Empty,
    /// The file exists, and was not read.
    Unread,
    /// The file cannot be read as Parquet, for this reason.
    Damaged(String),
    /// A Parquet file, with the names of its columns and its number of rows.
    Parquet(Vec<String>, i64),
}

/// Sets each table's scan from the `COPY` statement that loads its file.
pub(super) fn read(
    text: &str,
    script: Span,
    database: &mut Database,
    (location, inspect): (&Location, &dyn Fn(&str) -> DataFile),
    report: &Report,
) {
    each_statement(text, script, report, |at| {
        at.expect("COPY")?;
        let name = at.qualified_name("a table's name")?;
        if at.sees_token(&Token::LParen) {
            at.names()?;
        }
        at.expect("FROM")?;
        let span = at.span();
        // Like IMPORT DATABASE, use only the file's name, because the folder may have been moved.
        let file = at.string()?.rsplit(['/', '\\']).next().unwrap_or_default();
        let options = options(at)?;
        let about = database.find(Kind::TableOrView, &name).map(|id| database.get(id).to_string());
        let (Some(table), Some(about)) = (database.table_mut(&name)?, about) else { return Ok(()) };
        let warn =
            |code, text: &str| report.warning(code, span.clone(), &format!("{about}: {text}"));
        if table.scan.is_some() {
            return Err(Fault::new("sql", &span, "an export has one file for each table"));
        }
        let extension = file.rsplit('.').next().unwrap_or_default();
        let format = options.get("format").map_or(extension, String::as_str).to_ascii_lowercase();
        let (found, is_parquet) = (inspect(file), format == "parquet");
        if let Some((code, cause)) = fault_of(file, &found, is_parquet, table) {
            warn(code, &cause);
        }
        let path = location.file(file);
        let call = match format.as_str() {
            "parquet" => Call::read_parquet(&path, false),
            "csv" => csv(&path, &options, table, |text| warn("csv_scan", text)),
            "json" => with_columns(Call::new("read_json").argument(path), table),
            _ => {
                let message = "an export is read only as Parquet, CSV or JSON; use FORMAT parquet";
                return Err(Fault::new("unsupported_statement", &span, message));
            }
        };
        let rows = if let DataFile::Parquet(_, rows) = found { Some(rows) } else { None };
        table.scan = Some(Scan { call, is_parquet, rows, span });
        Ok(())
    });
    for object in database.objects().filter(|_| !report.has_errors()) {
        if matches!(object.body, Body::Table(Table { scan: None, .. })) {
            let message = format!("{object}: load.sql names no file for it, so it cannot be read");
            report.warning("missing_file", object.name.span.clone(), &message);
        }
    }
}

/// Returns a warning's code and cause if the table cannot be read from its file.
fn fault_of(
    file: &str,
    found: &DataFile,
    is_parquet: bool,
    table: &Table,
) -> Option<(&'static str, String)> {
    let file = Quoted(file);
    match found {
        DataFile::Missing => Some((
            "missing_file",
            format!("it cannot be read, because the folder has no file {file}"),
        )),
        // An empty CSV or JSON file is a table without rows.
        _ if !is_parquet => None,
        DataFile::Unread => None,
        DataFile::Empty => Some((
            "empty_file",
            format!("it cannot be read, because {file} is empty; export again"),
        )),
        DataFile::Damaged(cause) => Some(("parquet_file", format!("{file}: {cause}"))),
        DataFile::Parquet(columns, _) => {
            let stored = table.columns.iter().filter(|column| column.generated.is_none());
            let declared: BTreeSet<_> = stored.map(|column| &column.name.text).collect();
            let written: BTreeSet<_> = columns.iter().collect();
            let name = declared.symmetric_difference(&written).next()?;
            let has = if written.contains(name) { "has the extra" } else { "lacks the" };
            Some((
                "columns_disagree",
                format!("{file} {has} column {}; export again", Quoted(name)),
            ))
        }
    }
}

/// Parses the options of `COPY` into a map by lower-case name. An option without a value is `true`.
fn options(at: &mut Cursor) -> ParseResult<BTreeMap<String, String>> {
    let items = if at.is_empty() { Vec::new() } else { at.list()? };
    at.expect_end("`;`")?;
    let option = |mut item: Cursor| {
        let name = item.name("an option")?.text.to_ascii_lowercase();
        let value = item
            .peek()
            .map_or("true", |next| next.string().unwrap_or(&item.text[next.span.clone()]));
        Ok((name, value.to_owned()))
    };
    items.into_iter().map(option).collect()
}

/// Builds the scan of a CSV file. A file with default options gets only the path, because
/// vgi-polars refuses every other argument of `read_csv`.
fn csv(path: &str, options: &BTreeMap<String, String>, table: &Table, warn: impl Fn(&str)) -> Call {
    let mut call = Call::new("read_csv").argument(path);
    let has_header =
        options.get("header").is_none_or(|it| it != "0" && !it.eq_ignore_ascii_case("false"));
    let mut arguments = BTreeMap::new();
    for (option, argument, usual) in CSV_OPTIONS {
        arguments.extend(options.get(option).filter(|it| *it != usual).map(|it| (argument, it)));
    }
    if has_header && arguments.is_empty() {
        warn(
            "CSV has no types, so each client guesses them from the rows, and may read \"\" as NULL; \
             export with FORMAT parquet to keep them",
        );
        return call;
    }
    warn(
        "this CSV file needs options that vgi-polars refuses, so only DuckDB can read it; export \
         with FORMAT parquet",
    );
    for (argument, value) in arguments {
        call = call.named_argument(argument, value.as_str());
    }
    // DuckDB cannot detect the dialect of an empty file.
    let call = call.named_argument("auto_detect", false);
    let call =
        call.named_argument("header", has_header).named_argument("allow_quoted_nulls", false);
    with_columns(call, table)
}

/// Tells DuckDB the name and type of each column in the file.
fn with_columns(call: Call, table: &Table) -> Call {
    let stored = table.columns.iter().filter(|column| column.generated.is_none());
    let columns = stored.filter_map(|column| {
        let sql_type = sql_type_name(&column.declared.as_ref()?.field);
        Some((column.name.text.clone(), Constant::Text(sql_type)))
    });
    let columns = TypedValue::natural(&Constant::Struct(columns.collect()));
    call.typed_named(columns.expect("a struct of texts fits its own type").named("columns"))
}
