//! Parses what follows the object's name in `CREATE VIEW`, `CREATE MACRO` and `CREATE INDEX`.

use sqlparser::tokenizer::Token;

use super::constants::constant;
use super::cursor::{Cursor, Name, ParseResult, QualifiedName, span_of};
use super::database::Database;
use super::expressions::{Sql, declared_type, without_parentheses};
use super::objects::{Body, Index, Key, Overload, Parameter, View};
use crate::model::MacroType;
use crate::sql_type::sql_identifier;
use crate::tokens::Lexeme;

pub(super) fn view(
    at: &mut Cursor,
    database: &Database,
    name: &Name,
    is_barrier: bool,
    is_recursive: bool,
) -> ParseResult<Body> {
    let has_aliases = is_recursive || at.sees_token(&Token::LParen);
    let aliases = if has_aliases { at.names()? } else { Vec::new() };
    let mut aliases: Vec<_> = aliases.into_iter().map(|alias| alias.text).collect();
    at.expect("AS")?;
    let mut query = Sql::until(at, "a query", database, |_, _| false)?;
    if is_recursive {
        let columns: Vec<_> = aliases.iter().map(|alias| sql_identifier(alias)).collect();
        let (name, columns) = (sql_identifier(&name.text), columns.join(", "));
        query.text =
            format!("WITH RECURSIVE {name}({columns}) AS ({}) SELECT * FROM {name}", query.text);
        aliases.clear();
    }
    Ok(Body::View(View { query, aliases, is_barrier, column_comments: Vec::new() }))
}

pub(super) fn family(at: &mut Cursor, database: &Database) -> ParseResult<Body> {
    let (mut kind, mut overloads) = (None, Vec::new());
    loop {
        let parameters = at.list()?.into_iter().map(|mut item| parameter(&mut item, database));
        let parameters = parameters.collect::<ParseResult<_>>()?;
        at.expect("AS")?;
        let is_table = *kind.get_or_insert(at.sees("TABLE"));
        if is_table {
            at.expect("TABLE")?;
        } else if at.sees("TABLE") {
            return Err(at.expected("an expression, as in the first overload"));
        }
        // A query may contain commas, so a comma starts another overload of a table macro only if
        // the query before it is in parentheses.
        let mut ahead = at.clone();
        let ends_at_comma =
            !is_table || ahead.enclosed().is_ok() && ahead.sees_token(&Token::Comma);
        let ends = |_: &[Lexeme], next: &Lexeme| ends_at_comma && next.token == Token::Comma;
        let body = Sql::until(at, "the macro's body", database, ends)?;
        overloads.push(Overload { parameters, body });
        if !at.accept_token(&Token::Comma) {
            let kind = if is_table { MacroType::Table } else { MacroType::Scalar };
            return Ok(Body::Macro(kind, overloads));
        }
    }
}

fn parameter(at: &mut Cursor, database: &Database) -> ParseResult<Parameter> {
    let name = at.name("a parameter's name")?;
    let assigns =
        |at: &Cursor| [Token::Assignment, Token::RArrow].iter().any(|it| at.sees_token(it));
    let has_type = !at.is_empty() && !assigns(at);
    let declared = has_type.then(|| declared_type(at, &name.text, database)).transpose()?;
    if !assigns(at) {
        return at.expect_end("`:=`, `,` or `)`").map(|()| Parameter {
            name,
            declared,
            default: None,
        });
    }
    at.advance(1);
    if at.is_empty() {
        return Err(at.expected("a default"));
    }
    let default = constant(at.clone(), database).ok_or_else(|| span_of(at.rest()));
    Ok(Parameter { name, declared, default: Some(default) })
}

/// Parses an index, and replaces the qualifiers of `name` with those of the indexed table.
pub(super) fn index(
    at: &mut Cursor,
    database: &Database,
    name: &mut QualifiedName,
    is_unique: bool,
) -> ParseResult<Body> {
    at.expect("ON")?;
    let QualifiedName { qualifiers, name: table } = at.qualified_name("a table's name")?;
    name.qualifiers = qualifiers;
    let algorithm = at.accept("USING").then(|| at.name("an algorithm")).transpose()?;
    let keys = at.list()?.into_iter().map(|mut item| key(&mut item, database));
    let keys = keys.collect::<ParseResult<_>>()?;
    let start = at.span();
    let options = at.accept("WITH").then(|| at.enclosed().map(|_| at.since(&start))).transpose()?;
    at.expect_end("`;`")?;
    let algorithm = algorithm.map(|name| name.text.to_ascii_uppercase());
    Ok(Body::Index(Index { table, keys, is_unique, algorithm, options }))
}

/// Parses an index key. `ASC`, `DESC` and `NULLS` are skipped, because DuckDB ignores them.
fn key(at: &mut Cursor, database: &Database) -> ParseResult<Key> {
    let tokens =
        at.until(|before, next| !before.is_empty() && next.is_any(&["ASC", "DESC", "NULLS"]))?;
    let mut key = at.over(without_parentheses(tokens));
    match key.rest() {
        [only] if only.name().is_some() => key.name("a column's name").map(Key::Column),
        tokens => Sql::of(at, tokens, database).map(Key::Expression),
    }
}
