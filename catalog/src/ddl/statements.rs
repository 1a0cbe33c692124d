//! Runs one statement on the database.

use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, Fault, ParseResult, QualifiedName};
use super::database::{Database, OnConflict};
use super::expressions::declared_type;
use super::objects::{Body, Kind};
use super::{routines, tables};
use crate::model::MacroType;
use crate::report::{Dotted, Quoted};
use crate::source::Report;
use crate::sql_type::ColumnType;
use crate::suggest::did_you_mean;

/// The first words of the statements that are ignored, because they only move or show data, or
/// change the session.
#[rustfmt::skip]
const IGNORED_STATEMENTS: &[&str] = &[
    "ANALYZE", "BEGIN", "CALL", "CHECKPOINT", "COMMIT", "COPY", "DEALLOCATE", "DELETE", "DESCRIBE",
    "DETACH", "END", "EXECUTE", "EXPLAIN", "EXPORT", "FORCE", "FROM", "INSERT", "INSTALL", "LOAD",
    "MERGE", "PIVOT", "PRAGMA", "PREPARE", "RESET", "SELECT", "SHOW", "START", "SUMMARIZE",
    "TRUNCATE", "UNPIVOT", "UPDATE", "VACUUM", "VALUES", "WITH",
];
const PARSED_STATEMENTS: [&str; 7] = ["CREATE", "ALTER", "DROP", "COMMENT", "USE", "SET", "ATTACH"];

/// The keywords that name a kind of object. `MACRO TABLE` precedes `MACRO`, and likewise for
/// `FUNCTION`, so that the longer form matches first.
const KINDS: [(&str, Kind, &str); 10] = [
    ("TABLE", Kind::TableOrView, "table"),
    ("VIEW", Kind::TableOrView, "view"),
    ("MACRO TABLE", Kind::Macro(MacroType::Table), "macro"),
    ("FUNCTION TABLE", Kind::Macro(MacroType::Table), "macro"),
    ("MACRO", Kind::Macro(MacroType::Scalar), "macro"),
    ("FUNCTION", Kind::Macro(MacroType::Scalar), "macro"),
    ("INDEX", Kind::Index, "index"),
    ("TYPE", Kind::Type, "type"),
    ("SEQUENCE", Kind::Sequence, "sequence"),
    ("TRIGGER", Kind::Trigger, "trigger"),
];

/// The remedy for a statement whose effect only DuckDB can determine.
pub(super) const EXPORT_INSTEAD: &str =
    "run the script in DuckDB, and give the folder that EXPORT DATABASE writes";

pub(super) fn run(at: &mut Cursor, database: &mut Database, report: &Report) -> ParseResult<()> {
    let start = at.span();
    if IGNORED_STATEMENTS.iter().any(|word| at.sees(word)) || at.sees_token(&Token::LParen) {
        return Ok(());
    }
    if at.is_cut {
        let message = "this statement has more than a million tokens";
        return Err(Fault::new("limit_exceeded", &start, message));
    }
    match PARSED_STATEMENTS.into_iter().find(|word| at.accept(word)) {
        Some("CREATE") => create(at, database, report),
        Some("ALTER") if at.accept("TABLE") => tables::alter(at, database),
        Some("ALTER") if at.accept("SEQUENCE") => Ok(()),
        Some("DROP") => drop_objects(at, database),
        Some("COMMENT") => comment(at, database),
        Some("USE") => {
            database.use_schema(&at.qualified_name("a schema")?.parts(), &start);
            at.expect_end("`;`")
        }
        Some("SET") => set(at, database),
        Some("ATTACH") => {
            at.until(|_, next| next.is("AS"))?;
            if at.accept("AS") {
                database.attach(&at.name("a database's name")?.text);
            }
            Ok(())
        }
        _ if at.span() != start
            || ["ROLLBACK", "ABORT", "IMPORT"].iter().any(|it| at.accept(it)) =>
        {
            let message = format!("this statement is not supported; {EXPORT_INSTEAD}");
            Err(Fault::new("unsupported_statement", &at.since(&start), message))
        }
        _ => {
            let typed = at.peek().and_then(|first| first.name()).unwrap_or_default();
            let advice = did_you_mean(typed, PARSED_STATEMENTS.into_iter().chain(["INSERT"]));
            let fault = at.expected("a statement of DuckDB's");
            Err(Fault { message: fault.message + &advice.unwrap_or_default(), ..fault })
        }
    }
}

fn create(at: &mut Cursor, database: &mut Database, report: &Report) -> ParseResult<()> {
    let replaces = at.accept("OR REPLACE");
    let _ = at.accept("LOCAL") || at.accept("PERSISTENT");
    let is_temporary = at.accept("TEMP") || at.accept("TEMPORARY");
    if at.accept("SECRET") {
        return Ok(());
    }
    let [is_unique, is_barrier, is_recursive] =
        ["UNIQUE", "SECURE", "RECURSIVE"].map(|word| at.accept(word));
    let words =
        ["SCHEMA", "TABLE", "VIEW", "MACRO", "FUNCTION", "INDEX", "TYPE", "SEQUENCE", "TRIGGER"];
    let word = words.into_iter().find(|word| at.accept(word));
    let word =
        word.ok_or_else(|| at.expected("SCHEMA, TABLE, VIEW, MACRO, INDEX, TYPE or SEQUENCE"))?;
    let on_conflict = match at.accept("IF NOT EXISTS") {
        true => OnConflict::Keep,
        false if replaces => OnConflict::Replace,
        false => OnConflict::Fail,
    };
    if word == "INDEX" && at.sees("ON") {
        return Err(at.expected("the index's name"));
    }
    let mut name = at.qualified_name("a name")?;
    if is_temporary {
        let message = format!("{} is temporary, and so is left out", Quoted(&name.name.text));
        report.warning("temporary", name.name.span.clone(), &message);
        database.skip(&name.name);
        return Ok(());
    }
    let body = match word {
        "SCHEMA" => return create_schema(at, database, &name, on_conflict),
        "TABLE" => tables::create(at, database, report),
        "VIEW" => routines::view(at, database, &name.name, is_barrier, is_recursive).map(Some),
        "INDEX" => routines::index(at, database, &mut name, is_unique).map(Some),
        "TYPE" => Ok(Some(Body::Type(user_type(at, database).unwrap_or_else(|fault| {
            // Use a placeholder type, so that the columns of this type cause no further errors.
            fault.report(report);
            ColumnType::of_enum()
        })))),
        "SEQUENCE" => Ok(Some(Body::Sequence)),
        "TRIGGER" => Ok(Some(Body::Trigger)),
        _ => routines::family(at, database).map(Some),
    };
    match body {
        Ok(Some(body)) => database.create(name, body, on_conflict),
        other => {
            database.skip(&name.name);
            other.map(drop)
        }
    }
}

fn create_schema(
    at: &Cursor,
    database: &mut Database,
    name: &QualifiedName,
    on_conflict: OnConflict,
) -> ParseResult<()> {
    let span = &name.name.span;
    let schema = database.schema(&name.parts(), span);
    if !std::mem::replace(&mut schema.is_created, true) {
        schema.span = span.clone();
    } else if on_conflict == OnConflict::Fail && !schema.span.is_empty() {
        let message = format!("schema {} already exists", Dotted(&schema.path));
        return Err(Fault::new("duplicate_name", span, message));
    }
    at.expect_end("`;`")
}

fn user_type(at: &mut Cursor, database: &Database) -> ParseResult<ColumnType> {
    at.expect("AS")?;
    // An ENUM's values are not kept, so skip them, even if they come from a query.
    let mut values = at.clone();
    if values.accept("ENUM") && values.enclosed().is_ok() && values.is_empty() {
        return Ok(ColumnType::of_enum());
    }
    let declared = declared_type(at, "", database)?;
    at.expect_end("`;`").map(|()| declared)
}

fn kind(at: &mut Cursor) -> ParseResult<(Kind, &'static str)> {
    let found = KINDS.into_iter().find(|(words, ..)| at.accept(words));
    let (_, kind, noun) = found.ok_or_else(|| at.expected("TABLE, VIEW, MACRO or INDEX"))?;
    Ok((kind, noun))
}

/// Falls back to a table macro if no scalar macro has this name, because `DROP MACRO` finds both.
fn existing_kind(kind: Kind, name: &QualifiedName, database: &Database) -> Kind {
    match kind {
        Kind::Macro(_) if database.find(kind, name).is_none() => Kind::Macro(MacroType::Table),
        _ => kind,
    }
}

fn drop_objects(at: &mut Cursor, database: &mut Database) -> ParseResult<()> {
    if at.rest().iter().take(2).any(|word| word.is("SECRET")) && !at.sees("TABLE") {
        return Ok(());
    }
    let kind = if at.accept("SCHEMA") { None } else { Some(kind(at)?) };
    let is_optional = at.accept("IF EXISTS");
    loop {
        let name = at.qualified_name("a name")?;
        match kind.map(|(kind, noun)| (existing_kind(kind, &name, database), noun)) {
            None if database.drop_schema(&name.parts()) || is_optional => {}
            None => {
                let message = "no earlier statement creates this schema";
                return Err(Fault::new("unknown_object", &name.name.span, message));
            }
            Some((kind, _)) if is_optional && database.find(kind, &name).is_none() => {}
            Some((kind, noun)) => {
                database.require(kind, noun, &name)?.into_iter().for_each(|id| database.remove(id));
            }
        }
        if !at.accept_token(&Token::Comma) {
            break;
        }
    }
    if at.accept("ON") {
        at.qualified_name("a table")?;
    }
    let _ = at.accept("CASCADE") || at.accept("RESTRICT");
    at.expect_end("`;`")
}

fn comment(at: &mut Cursor, database: &mut Database) -> ParseResult<()> {
    at.expect("ON")?;
    let part = ["SCHEMA", "COLUMN"].into_iter().find(|word| at.accept(word));
    let (kind, noun) = if part.is_some() { (Kind::TableOrView, "table") } else { kind(at)? };
    let mut name = at.qualified_name("a name")?;
    at.expect("IS")?;
    let text = if at.accept("NULL") { None } else { Some(at.string()?.to_owned()) };
    at.expect_end("`;`")?;
    match part {
        Some("SCHEMA") => database.schema(&name.parts(), &name.name.span).comment = text,
        Some(_) => {
            let no_table =
                || Fault::new("sql", &name.name.span, "write the column as TABLE.COLUMN");
            let table = name.qualifiers.pop().ok_or_else(no_table)?;
            let column = std::mem::replace(&mut name.name, table);
            match database.find(kind, &name).map(|id| &mut database.get_mut(id).body) {
                Some(Body::View(view)) => view.column_comments.push((column.text, text)),
                _ => {
                    if let Some(table) = database.table_mut(&name)? {
                        table.column_mut(&column)?.comment = text;
                    }
                }
            }
        }
        None => {
            if let Some(id) = database.require(existing_kind(kind, &name, database), noun, &name)? {
                database.get_mut(id).comment = text;
            }
        }
    }
    Ok(())
}

/// Runs `SET`. Every setting is ignored except those that choose the current schema.
fn set(at: &mut Cursor, database: &mut Database) -> ParseResult<()> {
    let _ = ["SESSION", "LOCAL", "GLOBAL"].iter().any(|scope| at.accept(scope));
    if at.accept("SCHEMA") || at.accept("SEARCH_PATH") {
        let _ = at.accept("TO") || at.accept_token(&Token::Eq);
        let value = at.peek().and_then(|next| next.string().or(next.name()));
        let value = value.ok_or_else(|| at.expected("a schema"))?;
        let first = value.split(',').next().unwrap_or_default().trim();
        let names: Vec<_> = first.split('.').map(|name| name.trim_matches('"')).collect();
        let names = if first.is_empty() { vec![crate::builder::DEFAULT_SCHEMA] } else { names };
        database.use_schema(&names, &at.span());
    }
    Ok(())
}
