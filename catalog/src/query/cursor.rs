//! The parser's position among the tokens, and the part that each token turned out to play.

use std::ops::Range;

use sqlparser::tokenizer::Token;

use super::syntax::{ENDINGS, OPENERS};
use crate::limits::{SQL_BYTES, SQL_DEPTH};
use crate::sql::is_reserved;
use crate::tokens::{Tokens, Unclosed};

/// Words that the generated-column grammar reserves and a query does not.
const UNRESERVED: [&str; 6] = ["between", "exists", "filter", "interval", "over", "try_cast"];

/// Why a text has no tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// DuckDB cannot parse it either, for this reason.
    Invalid(String),
    /// It may be valid.
    Unread,
}

pub(super) type Read<T> = Result<T, Failure>;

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
    /// A name whose letter case reaches the result.
    Label,
    /// It has no effect, as a bracket that only groups has none once the tree is known.
    Redundant,
}

#[derive(Debug)]
pub(super) struct Piece {
    pub(super) kind: Kind,
    /// A word in lower case, the value of a string, or else the text itself.
    pub(super) value: String,
    pub(super) span: Range<usize>,
    pub(super) role: Role,
}

impl Piece {
    pub(super) fn is(&self, syntax: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.value == syntax
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedWord)
    }

    /// Whether it can name a column or a table.
    pub(super) fn is_name(&self) -> bool {
        let is_free = || !is_reserved(&self.value) || UNRESERVED.contains(&&*self.value);
        self.kind == Kind::QuotedWord || self.kind == Kind::Word && is_free()
    }
}

pub(super) struct Parser<'a> {
    pub(super) sql: &'a str,
    pub(super) pieces: Vec<Piece>,
    pub(super) at: usize,
    /// The pieces that each operation covers, which say what the redundant brackets said.
    pub(super) operations: Vec<Range<usize>>,
    /// An operator was met whose precedence differs between versions of DuckDB.
    pub(super) needs_brackets: bool,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(sql: &'a str) -> Read<Self> {
        if sql.len() > SQL_BYTES {
            return Err(Failure::Unread);
        }
        let mut pieces = Vec::<Piece>::new();
        for lexeme in Tokens::new(sql, 0) {
            let lexeme =
                lexeme.map_err(|Unclosed(at)| match sql[at..].starts_with(['\'', '"']) {
                    true => Failure::Invalid("a quote is not closed".into()),
                    false => Failure::Unread,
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
            // The tokenizer splits `//` and `**`.
            if let Some(last) = pieces.last_mut()
                && matches!(written, "/" | "*")
                && last.is(written)
                && last.span.end == lexeme.span.start
            {
                last.value += written;
                last.span.end = lexeme.span.end;
                continue;
            }
            pieces.push(Piece { kind, value, span: lexeme.span, role: Role::Syntax });
        }
        while pieces.pop_if(|last| last.is(";")).is_some() {}
        Ok(Self { sql, pieces, at: 0, operations: Vec::new(), needs_brackets: false, depth: 0 })
    }

    /// Runs `read` one level deeper.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth >= SQL_DEPTH {
            return Err(Failure::Unread);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn peek(&self) -> Option<&Piece> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Option<&Piece> {
        self.pieces.get(self.at + distance)
    }

    pub(super) fn sees(&self, syntax: &str) -> bool {
        self.sees_at(0, syntax)
    }

    pub(super) fn sees_at(&self, distance: usize, syntax: &str) -> bool {
        self.ahead(distance).is_some_and(|piece| piece.is(syntax))
    }

    pub(super) fn sees_any(&self, among: &[&str]) -> bool {
        among.iter().any(|syntax| self.sees(syntax))
    }

    pub(super) fn sees_name(&self) -> bool {
        self.peek().is_some_and(Piece::is_name)
    }

    /// Whether a bracket comes next that holds a query and nothing else.
    pub(super) fn sees_subquery(&self) -> bool {
        let opens = |at| OPENERS.iter().any(|it| self.sees_at(at, it));
        let brackets = (0..SQL_DEPTH).take_while(|at| self.sees_at(*at, "(")).count();
        if brackets == 0 || !opens(brackets) {
            return false;
        }
        // In `((SELECT 1) + 1)`, the inner bracket is followed by something that no query has.
        let (mut depth, mut lowest) = (brackets, brackets);
        for at in brackets..self.pieces.len() - self.at {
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

    /// Accepts syntax that means the same when it is left out.
    pub(super) fn accept_redundant(&mut self, syntax: &str) -> bool {
        let is_next = self.accept(syntax);
        if is_next {
            self.pieces[self.at - 1].role = Role::Redundant;
        }
        is_next
    }

    pub(super) fn expect(&mut self, syntax: &str) -> Read<()> {
        if self.accept(syntax) {
            Ok(())
        } else {
            Err(self.stuck(&format!("`{}`", syntax.to_uppercase())))
        }
    }

    /// Any word, even a reserved one.
    pub(super) fn word(&mut self, role: Role) -> Read<String> {
        if !self.peek().is_some_and(Piece::is_word) {
            return Err(self.stuck("a name"));
        }
        let next = &mut self.pieces[self.at];
        next.role = role;
        self.at += 1;
        Ok(next.value.clone())
    }

    /// Words joined by dots. It stops before a dot that no word follows.
    pub(super) fn path(&mut self, role: Role) -> Read<Vec<String>> {
        let mut path = vec![self.word(role)?];
        while self.ahead(1).is_some_and(Piece::is_word) && self.accept(".") {
            path.push(self.word(role)?);
        }
        Ok(path)
    }

    /// Items separated by commas. DuckDB allows a comma after the last.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            if self.sees(",") {
                return Err(self.invalid("something between the commas"));
            }
            if self.peek().is_none() || self.sees_any(ENDINGS) {
                self.pieces[self.at - 1].role = Role::Redundant;
                break;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in round brackets, which may be empty.
    pub(super) fn enclosed<T>(&mut self, item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        self.expect("(")?;
        let items = if self.sees(")") { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }
}
