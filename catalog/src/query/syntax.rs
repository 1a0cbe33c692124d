//! Distinguishes invalid SQL from syntax that this parser merely does not support.
//!
//! Unsupported syntax always begins with a keyword or a symbol. So a text is reported as invalid
//! only if parsing stops at a plain name, a number, or a word whose every use this parser supports.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::cursor::{Failure, Kind, ParseResult, Parser, QueryToken, Role};
use crate::report::Quoted;

/// The words with which a query begins.
pub(super) const OPENERS: [&str; 4] = ["select", "from", "with", "values"];
/// The words that begin the kinds of query that this parser does not support.
#[rustfmt::skip]
const OTHER_OPENERS: &[&str] = &[
    "table", "pivot", "pivot_wider", "unpivot", "pivot_longer", "describe", "desc", "summarize",
    "show",
];
/// No expression and no table begins with one of these.
#[rustfmt::skip]
pub(super) const ENDINGS: &[&str] = &[
    ")", "]", "}", ",", "=", "and", "as", "else", "end", "except", "from", "group", "having",
    "intersect", "limit", "on", "or", "order", "qualify", "then", "union", "when", "where",
];
/// This parser supports every use of these tokens, so DuckDB also fails wherever it stops at one.
#[rustfmt::skip]
const UNDERSTOOD: &[&str] = &[
    ")", "]", "}", ",", "and", "as", "by", "case", "else", "end", "false", "from", "group", "or",
    "order", "select", "then", "true", "when", "where",
];

/// What DuckDB 2.0 lists in `duckdb_keywords()`.
static KEYWORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("keywords.txt").split_whitespace().collect());

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(word)
}

impl QueryToken {
    fn is_keyword(&self) -> bool {
        self.kind == Kind::Word && (is_keyword(&self.value) || self.value == "match_recognize")
    }
}

impl Parser<'_> {
    /// Classifies the failure, as invalid or unsupported, when the next token is not `wanted`.
    pub(super) fn stuck(&self, wanted: &str) -> Failure {
        let last = self.at.checked_sub(1).map(|at| &self.tokens[at]);
        // The previous token is a keyword that was parsed as a name. It may instead begin a clause
        // that this parser lacks.
        if self.is_loose || last.is_some_and(|it| it.is_keyword() && it.role != Role::Syntax) {
            return Failure::Unsupported;
        }
        let skipped = ["is", "not"].iter().enumerate().take_while(|(at, it)| self.sees_at(*at, it));
        let is_invalid = self.ahead(skipped.count()).is_none_or(|next| match next.kind {
            // A token that directly follows a number may be the rest of that number, split off by
            // the tokenizer.
            _ if last
                .is_some_and(|it| it.kind == Kind::Number && it.span.end == next.span.start) =>
            {
                next.kind == Kind::Symbol && self.sees_any(UNDERSTOOD)
            }
            Kind::Number => !next.value.starts_with('.'),
            Kind::Word | Kind::QuotedWord if !next.is_keyword() => true,
            _ => UNDERSTOOD.iter().any(|it| next.is(it)),
        });
        if is_invalid { self.invalid(wanted) } else { Failure::Unsupported }
    }

    pub(super) fn check_brackets(&self) -> ParseResult<()> {
        let mut open = Vec::new();
        for token in self.tokens.iter().filter(|token| token.kind == Kind::Symbol) {
            match &*token.value {
                "(" => open.push(")"),
                "[" => open.push("]"),
                "{" => open.push("}"),
                closing @ (")" | "]" | "}") if open.pop() != Some(closing) => {
                    return Err(Failure::Invalid(format!("`{closing}` closes nothing")));
                }
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |it| Err(Failure::Invalid(format!("a `{it}` is missing"))))
    }

    /// Fails if the text refers to a named window and defines none of that name.
    pub(super) fn check_window_name(&self) -> ParseResult<()> {
        let Some(name) = self.first_window_name.map(|at| &self.tokens[at]) else { return Ok(()) };
        let defines = |it: &[QueryToken]| it[0].value == name.value && it[1].is("as");
        if name.is_keyword() || self.tokens.windows(2).any(defines) {
            return Ok(());
        }
        Err(Failure::Invalid(format!("no WINDOW clause defines {}", Quoted(&name.value))))
    }

    /// Whether the EXCEPT after a `*` lists columns, and so is not a set operation.
    pub(super) fn sees_excepted_columns(&self) -> bool {
        let begins_query = |token: &QueryToken| {
            OPENERS.iter().chain(OTHER_OPENERS).chain(&["by"]).any(|it| token.is(it))
        };
        let first = self.ahead(1 + usize::from(self.sees_at(1, "(")));
        self.sees("except") && first.is_some_and(|it| it.is_name() && !begins_query(it))
    }

    pub(super) fn check_opening(&self) -> ParseResult<()> {
        match self.tokens.iter().find(|token| !token.is("(")) {
            Some(first) if OPENERS.iter().chain(OTHER_OPENERS).any(|it| first.is(it)) => Ok(()),
            Some(first) => Err(Failure::Invalid(format!(
                "a query cannot begin with {}",
                Quoted(&self.sql[first.span.clone()])
            ))),
            None => Err(Failure::Invalid("it is empty".into())),
        }
    }

    /// Fails as invalid if the text ends, or one of `ENDINGS` comes next, where `wanted` must
    /// begin.
    pub(super) fn check_not_ended(&self, wanted: &str) -> ParseResult<()> {
        if self.peek().is_none() || self.sees_any(ENDINGS) {
            return Err(self.invalid(wanted));
        }
        Ok(())
    }

    /// Fails if a name follows an alias, which indicates a mistyped keyword or a missing comma.
    pub(super) fn check_after_alias(&self) -> ParseResult<()> {
        const CLAUSES: [&str; 4] = ["approx", "exact", "nearest", "match_recognize"];
        let is_clause = |token: &QueryToken| CLAUSES.iter().any(|it| token.is(it));
        match (self.peek(), &self.tokens[self.at - 1]) {
            (Some(next), alias) if next.is_name() && !is_clause(next) && !is_clause(alias) => {
                let alias = Quoted(&self.sql[alias.span.clone()]);
                Err(self.invalid(&format!("a comma or a clause after the alias {alias}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn invalid(&self, wanted: &str) -> Failure {
        Failure::Invalid(match self.peek() {
            Some(next) => {
                format!("expected {wanted}, found {}", Quoted(&self.sql[next.span.clone()]))
            }
            None => format!("expected {wanted}, but the text ends"),
        })
    }
}
