//! Tells text that DuckDB cannot parse from syntax that is only unknown here.
//!
//! Syntax that this parser lacks always begins with a keyword or a symbol. So text is called invalid
//! only at a plain name, at a number, or at a word whose every use is known.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::cursor::{Failure, Kind, Parser, Piece, Read, Role};
use crate::report::Quoted;

/// The words with which a query begins.
pub(super) const OPENERS: [&str; 4] = ["select", "from", "with", "values"];
/// The same for queries that are left unread.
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
/// Wherever the parser cannot go on at one of these, DuckDB cannot either.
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

impl Piece {
    fn is_keyword(&self) -> bool {
        self.kind == Kind::Word && (is_keyword(&self.value) || self.value == "match_recognize")
    }
}

impl Parser<'_> {
    /// The failure when what comes next is not `wanted`.
    pub(super) fn stuck(&self, wanted: &str) -> Failure {
        let last = self.at.checked_sub(1).map(|at| &self.pieces[at]);
        // A keyword that was taken for a name may have begun a clause.
        if last.is_some_and(|it| it.is_keyword() && it.role != Role::Syntax) {
            return Failure::Unread;
        }
        let skipped = ["is", "not"].iter().enumerate().take_while(|(at, it)| self.sees_at(*at, it));
        let is_invalid = self.ahead(skipped.count()).is_none_or(|next| match next.kind {
            // The tokenizer may have split a number.
            _ if last
                .is_some_and(|it| it.kind == Kind::Number && it.span.end == next.span.start) =>
            {
                next.kind == Kind::Symbol && self.sees_any(UNDERSTOOD)
            }
            Kind::Number => !next.value.starts_with('.'),
            Kind::Word | Kind::QuotedWord if !next.is_keyword() => true,
            _ => UNDERSTOOD.iter().any(|it| next.is(it)),
        });
        if is_invalid { self.invalid(wanted) } else { Failure::Unread }
    }

    pub(super) fn check_brackets(&self) -> Read<()> {
        let mut open = Vec::new();
        for piece in self.pieces.iter().filter(|piece| piece.kind == Kind::Symbol) {
            match &*piece.value {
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

    pub(super) fn check_opening(&self) -> Read<()> {
        match self.pieces.iter().find(|piece| !piece.is("(")) {
            Some(first) if OPENERS.iter().chain(OTHER_OPENERS).any(|it| first.is(it)) => Ok(()),
            Some(first) => Err(Failure::Invalid(format!(
                "a query cannot begin with {}",
                Quoted(&self.sql[first.span.clone()])
            ))),
            None => Err(Failure::Invalid("it is empty".into())),
        }
    }

    /// Fails if what comes next can only end something, where `wanted` has to begin.
    pub(super) fn check_not_ended(&self, wanted: &str) -> Read<()> {
        if self.peek().is_none() || self.sees_any(ENDINGS) {
            return Err(self.invalid(wanted));
        }
        Ok(())
    }

    /// Fails if a name follows an alias, as it does after a mistyped keyword or a lost comma.
    pub(super) fn check_after_alias(&self) -> Read<()> {
        const CLAUSES: [&str; 4] = ["approx", "exact", "nearest", "match_recognize"];
        let is_clause = |piece: &Piece| CLAUSES.iter().any(|it| piece.is(it));
        match (self.peek(), &self.pieces[self.at - 1]) {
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
