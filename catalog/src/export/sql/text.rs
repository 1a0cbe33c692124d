//! Formats names, values and a catalog's own SQL as parts of a statement. No input can end the
//! statement or start another.

use arrow_array::Array;
use arrow_schema::{DataType, Field};
use sqlparser::tokenizer::Token;

use crate::builder::DEFAULT_SCHEMA;
use crate::constant::Constant;
use crate::rules::columns::{children, is_extension};
use crate::sql_type_name;
use crate::tokens::{Lexeme, Tokens};

/// Every name is quoted, because each release of DuckDB reserves more words.
pub(super) fn name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub(super) fn path<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|part| name(part)).collect::<Vec<_>>().join(".")
}

pub(super) fn qualified(schema: &[String], object: &String) -> String {
    if schema == [DEFAULT_SCHEMA] { name(object) } else { path(schema.iter().chain([object])) }
}

pub(super) fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

pub(super) fn string(text: &str) -> String {
    let needs_escape = |c: char| c.is_ascii_control() && !matches!(c, '\n' | '\t');
    if !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |c: char| match c {
        // DuckDB has no escape for NUL. Keep it, so that `Script::add` rejects the statement.
        '\0' => c.to_string(),
        _ if needs_escape(c) || matches!(c, '\\' | '\'') => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("E'{}'", text.chars().map(escape).collect::<String>())
}

pub(super) fn sql_type(field: &Field) -> String {
    if field.data_type().is_null() { name("NULL") } else { sql_type_name(field) }
}

/// Strips the comments around an expression or a query, and its trailing semicolons. Returns an
/// error unless the rest is one piece of SQL with its brackets and quotes closed.
pub(super) fn fragment(sql: &str) -> Result<&str, String> {
    let refusal = || "its SQL is not one whole expression or query".to_owned();
    let tokens = Tokens::all(sql).map_err(|_| refusal())?;
    let end = tokens.iter().rposition(|it| it.token != Token::SemiColon).ok_or_else(refusal)?;
    let mut depth = 0;
    let is_inside = |lexeme: &Lexeme| {
        depth += lexeme.nesting();
        // In `x'…'` the tokenizer treats `\'` as an escape, but DuckDB ends the string there.
        let is_misread = matches!(lexeme.token, Token::HexStringLiteral(_))
            && sql[lexeme.span.clone()].contains('\\');
        depth >= 0 && lexeme.token != Token::SemiColon && !is_misread
    };
    let is_whole = tokens[..=end].iter().all(is_inside) && depth == 0;
    is_whole.then(|| &sql[tokens[0].span.start..tokens[end].span.end]).ok_or_else(refusal)
}

/// Formats the first value of an array as a SQL expression of the same type.
pub(crate) fn value(field: &Field, array: &dyn Array) -> Result<String, String> {
    let written = Constant::read(array, 0).and_then(|value| literal(field, &value));
    written.ok_or_else(|| format!("a value of type {} cannot be written", sql_type_name(field)))
}

fn literal(field: &Field, value: &Constant) -> Option<String> {
    let data_type = field.data_type();
    let members = children(data_type);
    let untyped = match (value, data_type) {
        (Constant::Null, DataType::Null) => return Some("NULL".into()),
        (Constant::Null, _) => "NULL".into(),
        (Constant::Text(text), _) if is_extension(field) => {
            matches!(sql_type_name(field).as_str(), "UUID" | "JSON").then(|| string(text))?
        }
        (Constant::Bool(flag), _) => return Some(flag.to_string()),
        (Constant::Int(number), DataType::Int32) if *number != i32::MIN.into() => {
            return Some(number.to_string());
        }
        (Constant::Int(number), integer) if integer.is_integer() => number.to_string(),
        (Constant::Float(number), DataType::Float64) if number.is_finite() => {
            return Some(format!("{number:e}"));
        }
        (Constant::Float(number), _) => string(&number.to_string()),
        (Constant::Text(text), text_type) if text_type.is_string() => return Some(string(text)),
        (Constant::Text(digits), &DataType::Decimal128(precision, 1..))
            if digits.matches(char::is_numeric).count() == usize::from(precision) =>
        {
            return Some(digits.clone());
        }
        (Constant::Text(text), DataType::Timestamp(_, Some(_))) => string(&format!("{text}+00")),
        (Constant::Text(text), other) if other.is_temporal() || other.is_numeric() => string(text),
        (Constant::Text(hex), _) => return Some(format!("from_hex({})", string(hex))),
        (Constant::Struct(parts), DataType::Interval(_)) => {
            let [(_, Constant::Int(months)), (_, Constant::Int(days)), (_, Constant::Int(nanos))] =
                parts[..]
            else {
                return None;
            };
            string(&format!("{months} months {days} days {} microseconds", nanos / 1000))
        }
        (Constant::List(entries), DataType::Map(..)) => {
            let entries = entries.iter().map(|entry| literal(members[0], entry));
            format!("map_from_entries([{}])", list(entries.collect::<Option<Vec<_>>>()?))
        }
        (Constant::List(items), _) => {
            let items = items.iter().map(|item| literal(members[0], item));
            let written = format!("[{}]", list(items.collect::<Option<Vec<_>>>()?));
            if written != "[]" && !matches!(data_type, DataType::FixedSizeList(..)) {
                return Some(written);
            }
            written
        }
        (Constant::Struct(values), _) => {
            let member = |(field, (key, value)): (&Field, &(String, Constant))| {
                Some(format!("{}: {}", string(key), literal(field, value)?))
            };
            let members = members.into_iter().zip(values).map(member);
            return Some(format!("{{{}}}", list(members.collect::<Option<Vec<_>>>()?)));
        }
        (Constant::Int(_), _) => return None,
    };
    Some(format!("CAST({untyped} AS {})", sql_type(field)))
}
