//! The parser's cursor over the tokens, and the role that parsing assigns to each token.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::syntax::{ENDINGS, OPENERS};
use crate::limits::{SQL_BYTES, SQL_DEPTH};
use crate::sql::is_reserved;
use crate::tokens::{Tokens, UnclosedToken};

/// Words that the generated-column grammar reserves and a query does not.
const UNRESERVED: [&str; 6] = ["between", "exists", "filter", "interval", "over", "try_cast"];

/// Why a text could not be parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// The text is certainly invalid in DuckDB too, for this reason.
    Invalid(String),
    /// The text may be valid, but it exceeds a limit or uses syntax that this parser lacks.
    Unsupported,
}

pub(super) type ParseResult<T> = Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    QuotedWord,
    Number,
    Text,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Syntax,
    /// A name whose letter case has no effect.
    Name,
    /// A part of a column's name in an expression.
    Column,
    /// A name whose letter case affects the result, such as a column alias.
    Label,
    /// A token that can be omitted without changing the tree, such as a grouping bracket.
    Redundant,
}

#[derive(Debug)]
pub(super) struct QueryToken {
    pub(super) kind: Kind,
    /// A word in lower case, the value of a string, or else the text itself.
    pub(super) value: String,
    pub(super) span: Range<usize>,
    pub(super) role: Role,
}

impl QueryToken {
    pub(super) fn is(&self, syntax: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.value == syntax
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedWord)
    }

    /// Whether the token can name a column or a table.
    pub(super) fn is_name(&self) -> bool {
        let is_free = || !is_reserved(&self.value) || UNRESERVED.contains(&&*self.value);
        self.kind == Kind::QuotedWord || self.kind == Kind::Word && is_free()
    }
}

pub(super) struct Parser<'a> {
    pub(super) sql: &'a str,
    pub(super) tokens: Vec<QueryToken>,
    pub(super) at: usize,
    /// The token range of each operation. These preserve the grouping when `spelling` drops
    /// redundant brackets.
    pub(super) operations: Vec<Range<usize>>,
    /// Whether brackets must be kept, because the text has an operator whose precedence differs
    /// between versions of DuckDB.
    pub(super) needs_brackets: bool,
    /// Whether the text has a clause that is parsed only loosely, so that no later failure is
    /// certain.
    pub(super) is_loose: bool,
    /// The index of the first token that refers to a named window.
    pub(super) first_window_name: Option<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(sql: &'a str) -> ParseResult<Self> {
        if sql.len() > SQL_BYTES {
            return Err(Failure::Unsupported);
        }
        let mut tokens = Vec::<QueryToken>::new();
        for lexeme in Tokens::new(sql, 0) {
            let lexeme =
                lexeme.map_err(|UnclosedToken(at)| match sql[at..].starts_with(['\'', '"']) {
                    true => Failure::Invalid("a quote is not closed".into()),
                    false => Failure::Unsupported,
                })?;
            let written = &sql[lexeme.span.clone()];
            let (kind, value) = match (&lexeme.token, lexeme.string()) {
                (Token::Word(word), _) => (
                    if word.quote_style.is_some() { Kind::QuotedWord } else { Kind::Word },
                    word.value.to_ascii_lowercase(),
                ),
                (Token::Number(..), _) => (Kind::Number, written.to_owned()),
                (_, Some(text)) => (Kind::Text, text.to_owned()),
                _ => (Kind::Symbol, written.to_owned()),
            };
            // The tokenizer splits these operators in two, so join them again.
            if let Some(last) = tokens.last_mut()
                && last.kind == Kind::Symbol
                && matches!((&*last.value, written), ("/", "/") | ("*", "*") | ("<<" | ">>", "="))
                && last.span.end == lexeme.span.start
            {
                last.value += written;
                last.span.end = lexeme.span.end;
                continue;
            }
            tokens.push(QueryToken { kind, value, span: lexeme.span, role: Role::Syntax });
        }
        while tokens.pop_if(|last| last.is(";")).is_some() {}
        Ok(Self {
            sql,
            tokens,
            at: 0,
            operations: Vec::new(),
            needs_brackets: false,
            is_loose: false,
            first_window_name: None,
            depth: 0,
        })
    }

    /// Runs `read` one nesting level deeper, or fails at the depth limit.
    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth >= SQL_DEPTH {
            return Err(Failure::Unsupported);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn peek(&self) -> Option<&QueryToken> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Option<&QueryToken> {
        self.tokens.get(self.at + distance)
    }

    pub(super) fn sees(&self, syntax: &str) -> bool {
        self.sees_at(0, syntax)
    }

    pub(super) fn sees_at(&self, distance: usize, syntax: &str) -> bool {
        self.ahead(distance).is_some_and(|token| token.is(syntax))
    }

    pub(super) fn sees_any(&self, among: &[&str]) -> bool {
        among.iter().any(|syntax| self.sees(syntax))
    }

    pub(super) fn sees_text_at(&self, distance: usize) -> bool {
        self.ahead(distance).is_some_and(|token| token.kind == Kind::Text)
    }

    pub(super) fn sees_name(&self) -> bool {
        self.peek().is_some_and(QueryToken::is_name)
    }

    /// Whether the next token opens a bracket that contains only a query.
    pub(super) fn sees_subquery(&self) -> bool {
        let opens = |at| OPENERS.iter().any(|it| self.sees_at(at, it));
        let brackets = (0..SQL_DEPTH).take_while(|at| self.sees_at(*at, "(")).count();
        if brackets == 0 || !opens(brackets) {
            return false;
        }
        // In `((SELECT 1) + 1)` the outer bracket is an expression. It is recognized by the token
        // after the inner bracket, which cannot continue a query.
        let (mut depth, mut lowest) = (brackets, brackets);
        for at in brackets..self.tokens.len() - self.at {
            if lowest == 1 {
                break;
            }
            depth += usize::from(self.sees_at(at, "("));
            depth -= usize::from(self.sees_at(at, ")"));
            if depth < lowest {
                lowest = depth;
                let follows = [")", "union", "except", "intersect", "order", "limit"];
                if !follows.iter().any(|it| self.sees_at(at + 1, it)) {
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn accept(&mut self, syntax: &str) -> bool {
        self.accept_all(&[syntax])
    }

    pub(super) fn accept_any(&mut self, among: &[&str]) -> bool {
        among.iter().any(|syntax| self.accept(syntax))
    }

    pub(super) fn accept_all(&mut self, sequence: &[&str]) -> bool {
        let is_next = sequence.iter().enumerate().all(|(at, syntax)| self.sees_at(at, syntax));
        self.at += if is_next { sequence.len() } else { 0 };
        is_next
    }

    /// Accepts an optional keyword that does not change the meaning, and marks it as redundant.
    pub(super) fn accept_redundant(&mut self, syntax: &str) -> bool {
        let is_next = self.accept(syntax);
        if is_next {
            self.tokens[self.at - 1].role = Role::Redundant;
        }
        is_next
    }

    pub(super) fn expect(&mut self, syntax: &str) -> ParseResult<()> {
        if self.accept(syntax) {
            Ok(())
        } else {
            Err(self.stuck(&format!("`{}`", syntax.to_uppercase())))
        }
    }

    /// Consumes any word, even a reserved one, and assigns it `role`.
    pub(super) fn word(&mut self, role: Role) -> ParseResult<String> {
        if !self.peek().is_some_and(QueryToken::is_word) {
            return Err(self.stuck("a name"));
        }
        let next = &mut self.tokens[self.at];
        next.role = role;
        self.at += 1;
        Ok(next.value.clone())
    }

    /// Parses words joined by dots. Stops before a dot that is not followed by a word.
    pub(super) fn path(&mut self, role: Role) -> ParseResult<Vec<String>> {
        let mut path = vec![self.word(role)?];
        while self.ahead(1).is_some_and(QueryToken::is_word) && self.accept(".") {
            path.push(self.word(role)?);
        }
        Ok(path)
    }

    /// Parses items separated by commas. DuckDB allows a trailing comma.
    pub(super) fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            if self.sees(",") {
                return Err(self.invalid("something between the commas"));
            }
            if self.peek().is_none() || self.sees_any(ENDINGS) {
                self.tokens[self.at - 1].role = Role::Redundant;
                break;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Parses a list in parentheses, which may be empty.
    pub(super) fn enclosed<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect("(")?;
        let items = if self.sees(")") { Vec::new() } else { self.list(item)? };
        self.check_comma_between_texts()?;
        self.expect(")").map(|()| items)
    }

    /// Parses a list of at least one item in parentheses.
    pub(super) fn enclosed_some<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")").map(|()| items)
    }
}
