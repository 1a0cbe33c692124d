//! Types, and the expressions and queries that are kept as text.

use std::cell::Cell;

use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, Fault, ParseResult, span_of};
use super::database::Database;
use crate::limits::RECORD_BYTES;
use crate::source::Span;
use crate::sql_type::{ColumnType, column_type};
use crate::sql_type_name;
use crate::tokens::{Lexeme, is_enclosed};

/// The words that end a default, because they begin a column's next clause.
const CLAUSES: [&str; 10] = [
    "NOT",
    "NULL",
    "PRIMARY",
    "UNIQUE",
    "CHECK",
    "REFERENCES",
    "CONSTRAINT",
    "COLLATE",
    "USING",
    "DEFAULT",
];
/// The most tokens that are passed to `sqlparser`. Its tree is dropped recursively, so a deep one
/// could overflow the stack.
const PARSED_TOKENS: usize = 256;
/// The most pairs of parentheses that are removed from around an expression.
const REDUNDANT_PARENTHESES: usize = 8;

/// The source text of an expression or a query, with each user type in a cast replaced by its
/// underlying type.
pub(super) struct Sql {
    pub(super) text: String,
    pub(super) span: Span,
    /// The position of the first cast to a user type, and the name of the type that replaced it.
    pub(super) recast: Option<(Span, String)>,
    pub(super) uses_sequence: bool,
}

impl Sql {
    /// Takes tokens until `ends` returns true, as [`Cursor::until`] does. It is an error if there
    /// are no tokens.
    pub(super) fn until(
        at: &mut Cursor,
        wanted: &str,
        database: &Database,
        ends: impl FnMut(&[Lexeme], &Lexeme) -> bool,
    ) -> ParseResult<Self> {
        let tokens = at.until(ends)?;
        let starts_comment = |it: &&[Lexeme]| {
            it[0].is("COMMENT")
                && it[1].is("ON")
                && it[2].is_any(&["TABLE", "COLUMN", "VIEW", "MACRO"])
        };
        match tokens.windows(3).find(starts_comment) {
            Some(next) => {
                Err(Fault::new("sql", &next[0].span, "expected `;` before this statement"))
            }
            None if tokens.is_empty() => Err(at.expected(wanted)),
            None => Self::of(at, tokens, database),
        }
    }

    /// The expression in the parentheses that come next.
    pub(super) fn enclosed(at: &mut Cursor, database: &Database) -> ParseResult<Self> {
        let start = at.span();
        match at.enclosed()? {
            [] => Err(Fault::new("sql", &start, "expected an expression in these parentheses")),
            tokens => Self::of(at, without_parentheses(tokens), database),
        }
    }

    pub(super) fn of(at: &Cursor, tokens: &[Lexeme], database: &Database) -> ParseResult<Self> {
        let span = span_of(tokens);
        let (mut text, mut copied, mut recast) = (String::new(), span.start, None);
        for (cast, declared) in user_type_casts(tokens, database) {
            let name = sql_type_name(&declared.field);
            text.extend([&at.text[copied..cast.start], &name]);
            if text.len() > RECORD_BYTES {
                let message = "with its user types written out, this is longer than 8 MiB";
                return Err(Fault::new("limit_exceeded", &span, message));
            }
            copied = cast.end;
            recast.get_or_insert((cast, name));
        }
        text.push_str(&at.text[copied..span.end]);
        let uses_sequence = (tokens.windows(2))
            .any(|pair| pair[1].token == Token::LParen && pair[0].is_any(&["nextval", "currval"]));
        Ok(Self { text, span, recast, uses_sequence })
    }
}

/// Finds each `::` and `CAST` whose type names a user type, and yields the type's span and the
/// resolved type.
fn user_type_casts<'a>(
    tokens: &'a [Lexeme],
    database: &'a Database,
) -> impl Iterator<Item = (Span, ColumnType)> {
    // For each open bracket, whether it belongs to a CAST.
    let mut open = Vec::new();
    let tokens = if database.has_types() { tokens } else { &[] };
    tokens.iter().enumerate().filter_map(move |(position, lexeme)| {
        match lexeme.nesting() {
            1 => open.push(position > 0 && tokens[position - 1].is_any(&["CAST", "TRY_CAST"])),
            -1 => drop(open.pop()),
            _ => {}
        }
        if lexeme.token != Token::DoubleColon && !(lexeme.is("AS") && open.last() == Some(&true)) {
            return None;
        }
        let is_users = Cell::new(false);
        let user_type = |path: &[&str]| database.user_type(path).inspect(|_| is_users.set(true));
        let rest = &tokens[position + 1..];
        let (declared, length) = column_type(rest, "", &user_type).ok()?;
        let is_plain = !rest[..length].iter().any(|lexeme| lexeme.is("AS"));
        (is_users.get() && is_plain).then(|| (span_of(&rest[..length]), declared))
    })
}

/// Removes the parentheses that DuckDB writes around every expression. Those of a subquery or a row
/// stay.
pub(super) fn without_parentheses(mut tokens: &[Lexeme]) -> &[Lexeme] {
    for _ in 0..REDUNDANT_PARENTHESES {
        let [_, inside @ .., _] = tokens else { break };
        let mut depth = 0;
        let is_row = inside.iter().any(|lexeme| {
            depth += lexeme.nesting();
            depth == 0 && lexeme.token == Token::Comma
        });
        let is_query = inside.first().is_none_or(|first| first.is_any(&["SELECT", "FROM", "WITH"]));
        if is_row || is_query || !is_enclosed(tokens) {
            break;
        }
        tokens = inside;
    }
    tokens
}

/// Parses a column's default, which ends where the column's next clause begins.
pub(super) fn default(at: &mut Cursor, database: &Database) -> ParseResult<Sql> {
    let mut cases = 0;
    let tokens = at.until(|before, next| {
        cases += i32::from(next.is("CASE")) - i32::from(next.is("END"));
        let continues = before.last().is_none_or(|last| {
            last.is_any(&["IS", "NOT", "AND", "OR", "FROM"]) || is_operator(last)
        });
        cases <= 0 && !continues && next.is_any(&CLAUSES)
    })?;
    if tokens.is_empty() {
        return Err(at.expected("a default"));
    }
    if let Some(extra) = after_expression(tokens) {
        let wanted = "`,` or a constraint after the default (put a long one in parentheses)";
        return Err(at.over(extra).expected(wanted));
    }
    Sql::of(at, without_parentheses(tokens), database)
}

fn is_operator(lexeme: &Lexeme) -> bool {
    let is_operand = matches!(lexeme.token, Token::Number(..) | Token::HexStringLiteral(_));
    !is_operand && lexeme.name().or(lexeme.string()).is_none() && lexeme.nesting() >= 0
}

/// Returns any tokens that follow a complete expression, which suggest a forgotten comma. Returns
/// `None` if `sqlparser` cannot parse the expression, so that it is accepted unchanged.
fn after_expression(tokens: &[Lexeme]) -> Option<&[Lexeme]> {
    if tokens.len() == 1 || is_enclosed(tokens) {
        return None;
    }
    let parsed = tokens.iter().take(PARSED_TOKENS).map(|lexeme| lexeme.token.clone()).collect();
    let mut parser = Parser::new(&DuckDbDialect).with_recursion_limit(12).with_tokens(parsed);
    parser.parse_expr().ok()?;
    let rest = tokens.get(parser.index()..).filter(|_| parser.index() < PARSED_TOKENS)?;
    rest.first().and_then(Lexeme::name).map(|_| rest)
}

pub(super) fn declared_type(
    at: &mut Cursor,
    name: &str,
    database: &Database,
) -> ParseResult<ColumnType> {
    if at.is_empty() {
        return Err(at.expected("a type"));
    }
    let (declared, length) = column_type(at.rest(), name, &|path| database.user_type(path))
        .map_err(|(error, span)| Fault::new("sql_type", &span, error.to_string()))?;
    at.advance(length);
    Ok(declared)
}
