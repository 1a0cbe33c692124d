//! Distinguishes invalid SQL from syntax that this parser merely does not support.
//!
//! Unsupported syntax always begins with a keyword or a symbol. So a text is reported as invalid
//! only if parsing stops at a plain name, a number, a token whose every use this parser supports,
//! or a symbol in a place where DuckDB's grammar has none.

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
    "in", "intersect", "limit", "on", "or", "order", "qualify", "then", "union", "when", "where",
];
/// This parser supports every use of these tokens, so DuckDB also fails wherever it stops at one.
#[rustfmt::skip]
const UNDERSTOOD: &[&str] = &[
    ")", "]", "}", ",", ".", "and", "as", "by", "case", "cast", "distinct", "else", "end", "false",
    "from", "group", "or", "order", "select", "then", "true", "when", "where",
];
/// These symbols need something on their left. DuckDB reads most others as prefix operators.
const INFIX: [&str; 9] = [":", "::", "=", "<", ">", "<=", ">=", "<>", "!="];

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

    /// Whether the token is a keyword that was parsed as a name, and may instead begin a clause
    /// that this parser lacks.
    pub(super) fn may_begin_a_clause(&self) -> bool {
        let was_named = matches!(self.role, Role::Name | Role::Column | Role::Label);
        // A reserved word is parsed as a name only where nothing else may come, as after a dot.
        was_named && self.is_keyword() && self.is_name() && !self.is("exists")
    }

    /// Whether the token ends an operand that takes no arguments.
    fn ends_a_value(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::Text)
            || [")", "]", "*"].iter().any(|it| self.is(it))
    }
}

impl Parser<'_> {
    /// Classifies the failure, as invalid or unsupported, when the next token is not `wanted`.
    pub(super) fn stuck(&self, wanted: &str) -> Failure {
        let last = self.at.checked_sub(1).map(|at| &self.tokens[at]);
        if self.is_loose || last.is_some_and(QueryToken::may_begin_a_clause) {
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
            // No clause consists of one unreserved keyword.
            Kind::Word if next.is_name() && (self.sees_at(1, ")") || self.sees_at(1, ",")) => true,
            Kind::Symbol if last.is_some_and(|it| it.is(".")) => !next.is("*"),
            Kind::Symbol if next.is("(") => last.is_some_and(QueryToken::ends_a_value),
            _ => UNDERSTOOD.iter().any(|it| next.is(it)),
        });
        if is_invalid { self.invalid(wanted) } else { Failure::Unsupported }
    }

    /// Classifies the failure when the next token does not begin an operand.
    pub(super) fn stuck_at_operand(&self) -> Failure {
        // The tokenizer splits operators that it does not know, and slices have `[::` and `-:`.
        let is_continued = self.at.checked_sub(1).is_some_and(|at| {
            let (last, next) = (&self.tokens[at], self.peek());
            let touches = next.is_some_and(|it| it.span.start == last.span.end);
            last.is("[") || last.is(":") || last.is("-") || touches && last.kind == Kind::Symbol
        });
        match self.sees_any(&INFIX) && !is_continued && !self.is_loose {
            true => self.invalid("an expression"),
            false => self.stuck("an expression"),
        }
    }

    /// Classifies the failure in a place where no symbol but those that were tried may come.
    pub(super) fn stuck_without_operator(&self, wanted: &str) -> Failure {
        match self.peek().is_some_and(|it| it.kind == Kind::Symbol) && !self.is_loose {
            true => self.invalid(wanted),
            false => self.stuck(wanted),
        }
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

    /// Fails as unsupported at `OPERATOR(…)`, which would otherwise be read as a call or an alias.
    pub(super) fn check_no_operator_call(&self) -> ParseResult<()> {
        let has_one = self.tokens.windows(2).any(|it| it[0].is("operator") && it[1].is("("));
        if has_one { Err(Failure::Unsupported) } else { Ok(()) }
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

    /// Fails if an argument or a member that is a string has another after it. DuckDB joins two
    /// strings only across a line break.
    pub(super) fn check_comma_between_texts(&self) -> ParseResult<()> {
        let (last, next) = (&self.tokens[self.at - 1], self.peek());
        let is_on_line =
            |next: &QueryToken| !self.sql[last.span.end..next.span.start].contains(['\n', '\r']);
        if last.kind == Kind::Text && self.sees_text_at(0) && next.is_some_and(is_on_line) {
            return Err(self.invalid("a comma"));
        }
        Ok(())
    }

    /// Fails if a name, or a symbol that is not among `allowed`, follows an alias. That indicates a
    /// mistyped keyword or a missing comma.
    pub(super) fn check_after_alias(&self, allowed: &[&str]) -> ParseResult<()> {
        const CLAUSES: [&str; 4] = ["approx", "exact", "nearest", "match_recognize"];
        let is_clause = |token: &QueryToken| CLAUSES.iter().any(|it| token.is(it));
        let (Some(next), [.., before, alias]) = (self.peek(), &self.tokens[..self.at]) else {
            return Ok(());
        };
        let is_invalid = match next.kind {
            // The alias may be the rest of a number, split off by the tokenizer.
            Kind::Symbol if before.kind == Kind::Number && before.span.end == alias.span.start => {
                false
            }
            Kind::Symbol => !self.sees_any(allowed),
            _ => next.is_name() && !is_clause(next),
        };
        if is_invalid && !is_clause(alias) {
            let alias = Quoted(&self.sql[alias.span.clone()]);
            return Err(self.invalid(&format!("a comma or a clause after the alias {alias}")));
        }
        Ok(())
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
