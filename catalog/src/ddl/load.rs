//! Parses the `load.sql` of an export, which names each table's data file.

use std::collections::BTreeMap;

use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, Fault, ParseResult, each_statement};
use super::database::Database;
use super::objects::{Body, Scan, Table};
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

/// Sets each table's scan from the `COPY` statement that loads its file.
pub(super) fn read(
    text: &str,
    script: Span,
    database: &mut Database,
    (location, has_file): (&Location, &dyn Fn(&str) -> bool),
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
        let Some(table) = database.table_mut(&name)? else { return Ok(()) };
        if table.scan.is_some() {
            return Err(Fault::new("sql", &span, "an export has one file for each table"));
        }
        if !has_file(file) {
            let message =
                format!("the folder has no file {}, so the table cannot be read", Quoted(file));
            report.warning("missing_file", span.clone(), &message);
        }
        let extension = file.rsplit('.').next().unwrap_or_default();
        let format = options.get("format").map_or(extension, String::as_str).to_ascii_lowercase();
        let path = location.file(file);
        let call = match format.as_str() {
            "parquet" => Call::read_parquet(&path, false),
            "csv" => {
                csv(&path, &options, table, |text| report.warning("csv_scan", span.clone(), text))
            }
            "json" => with_columns(Call::new("read_json").argument(path), table),
            _ => {
                let message = "an export is read only as Parquet, CSV or JSON; use FORMAT parquet";
                return Err(Fault::new("unsupported_statement", &span, message));
            }
        };
        table.scan = Some(Scan { call, is_parquet: format == "parquet", span });
        Ok(())
    });
    for object in database.objects().filter(|_| !report.has_errors()) {
        if matches!(object.body, Body::Table(Table { scan: None, .. })) {
            let message = format!("{object}: load.sql names no file for it, so it cannot be read");
            report.warning("missing_file", object.name.span.clone(), &message);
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
