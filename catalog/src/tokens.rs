//! Tokenizes DuckDB's SQL. Each token has its byte range; whitespace and comments are skipped.
//!
//! The text is tokenized one piece at a time, so memory does not grow with its length.

use std::any::TypeId;
use std::collections::VecDeque;
use std::ops::Range;

use sqlparser::dialect::{Dialect, PostgreSqlDialect};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use crate::limits::{KIB, MIB};

const PIECE_BYTES: usize = 16 * KIB;
const TOKEN_BYTES: usize = 8 * MIB;
/// How many tokens at the end of a piece are discarded and tokenized again with the next piece.
/// They may be fragments of a longer token, as `1`, `e` and `+` are of `1e+5`.
const UNSURE_TOKENS: usize = 4;

/// DuckDB's lexical rules. `sqlparser`'s own DuckDB dialect does not support `E'…'` strings or
/// names with combining marks or symbols, treats a backtick as a quote, and does not end a comment
/// at a carriage return.
#[derive(Debug)]
struct DuckDbLexicalRules;

impl Dialect for DuckDbLexicalRules {
    /// Identifies as PostgreSQL, which is the only way to make the tokenizer end a comment at a
    /// carriage return.
    fn dialect(&self) -> TypeId {
        TypeId::of::<PostgreSqlDialect>()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_' || !c.is_ascii() && !c.is_whitespace() && !is_curly(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit() || c == '$'
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '"'
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }
}

/// DuckDB would treat a curly quote as part of a name, which is never what the author meant.
fn is_curly(c: char) -> bool {
    matches!(c, '‘' | '’' | '“' | '”')
}

/// A token and its byte range in the text.
#[derive(Clone, Debug)]
pub(crate) struct Lexeme {
    pub(crate) token: Token,
    pub(crate) span: Range<usize>,
}

impl Lexeme {
    /// Whether the token is `keyword`, unquoted and in any letter case.
    pub(crate) fn is(&self, keyword: &str) -> bool {
        matches!(&self.token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(keyword))
    }

    pub(crate) fn is_any(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    /// The token's text if it is a word, quoted or not.
    pub(crate) fn name(&self) -> Option<&str> {
        match &self.token {
            Token::Word(word) => Some(&word.value),
            _ => None,
        }
    }

    /// The token's value if it is a string literal.
    pub(crate) fn string(&self) -> Option<&str> {
        match &self.token {
            Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) => Some(text),
            Token::DollarQuotedString(string) => Some(&string.value),
            _ => None,
        }
    }

    /// 1 for an opening bracket of any kind, -1 for a closing bracket, and otherwise 0.
    pub(crate) fn nesting(&self) -> isize {
        match self.token {
            Token::LParen | Token::LBracket | Token::LBrace => 1,
            Token::RParen | Token::RBracket | Token::RBrace => -1,
            _ => 0,
        }
    }
}

/// An unterminated string, quoted name or comment, with the byte offset at which it starts.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("this quote or comment is not closed, has an invalid escape, or is longer than 8 MiB")]
pub(crate) struct UnclosedToken(pub(crate) usize);

/// An iterator over the tokens of a text. It ends after the first error.
pub(crate) struct Tokens<'a> {
    text: &'a str,
    /// Where the next piece starts.
    at: usize,
    ready: VecDeque<Lexeme>,
}

impl<'a> Tokens<'a> {
    /// The tokens from the byte `start` onwards.
    pub(crate) fn new(text: &'a str, start: usize) -> Self {
        Self { text, at: start, ready: VecDeque::new() }
    }

    pub(crate) fn all(text: &str) -> Result<Vec<Lexeme>, UnclosedToken> {
        Tokens::new(text, 0).collect()
    }

    /// Tokenizes the next piece into `ready`. On success it advances by at least one token.
    fn read_piece(&mut self) -> Result<(), UnclosedToken> {
        let (rest, mut bytes) = (&self.text[self.at..], PIECE_BYTES);
        loop {
            let piece = &rest[..rest.floor_char_boundary(bytes)];
            let mut tokens = Vec::new();
            let failed = Tokenizer::new(&DuckDbLexicalRules, piece)
                .tokenize_with_location_into_buf(&mut tokens);
            let is_whole = piece.len() == rest.len();
            if !is_whole && failed.is_ok() {
                tokens.truncate(tokens.len().saturating_sub(UNSURE_TOKENS));
            }
            if !tokens.is_empty() {
                let mut position = Position { text: piece, byte: 0, at: Location::new(1, 1) };
                let start = self.at;
                for token in tokens {
                    let span = self.at..start + position.advance(token.span.end);
                    self.at = span.end;
                    if !matches!(token.token, Token::Whitespace(_)) {
                        self.ready.push_back(Lexeme { token: token.token, span });
                    }
                }
                return Ok(());
            }
            // The tokenizer rejects a few operators that DuckDB accepts, such as the dot in
            // `(a)._b`, so emit the character as a token.
            if let Some(first) = piece.chars().next().filter(|_| failed.is_err())
                && !opens_quote(piece)
            {
                let span = self.at..self.at + first.len_utf8();
                self.at = span.end;
                self.ready.push_back(Lexeme { token: Token::Char(first), span });
                return Ok(());
            }
            if is_whole || bytes >= TOKEN_BYTES {
                return Err(UnclosedToken(self.at));
            }
            bytes *= 2;
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Result<Lexeme, UnclosedToken>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && self.at < self.text.len() {
            if let Err(unclosed) = self.read_piece() {
                self.at = self.text.len();
                return Some(Err(unclosed));
            }
        }
        self.ready.pop_front().map(Ok)
    }
}

fn opens_quote(text: &str) -> bool {
    let unprefixed = text.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(text);
    unprefixed.starts_with(['\'', '"', '$']) || text.starts_with("/*")
}

/// Converts the tokenizer's line and column numbers to byte offsets. It only moves forwards.
struct Position<'a> {
    text: &'a str,
    byte: usize,
    at: Location,
}

impl Position<'_> {
    fn advance(&mut self, to: Location) -> usize {
        let mut rest = self.text[self.byte..].chars();
        while self.at < to
            && let Some(c) = rest.next()
        {
            self.byte += c.len_utf8();
            self.at = match c {
                '\n' => Location::new(self.at.line + 1, 1),
                _ => Location::new(self.at.line, self.at.column + 1),
            };
        }
        self.byte
    }
}

/// Whether one pair of parentheses encloses all the tokens.
pub(crate) fn is_enclosed(tokens: &[Lexeme]) -> bool {
    let mut depth = 0;
    let end = tokens.iter().position(|lexeme| {
        depth += lexeme.nesting();
        depth == 0
    });
    tokens.first().is_some_and(|first| first.token == Token::LParen)
        && end == Some(tokens.len() - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<&str> {
        Tokens::all(text).unwrap().into_iter().map(|lexeme| &text[lexeme.span]).collect()
    }

    #[test]
    fn tokens_are_the_same_wherever_a_piece_ends() {
        let tail = "1e+5 'a''b;' \"名\"\"前\" /* /* ; */ */ $t$ ; $t$ E'\\'' -- c\r::हिन्दी (a)._b";
        let expected = texts(tail);
        assert_eq!(expected[..4], ["1e+5", "'a''b;'", "\"名\"\"前\"", "$t$ ; $t$"]);
        assert_eq!(expected[4..], ["E'\\''", "::", "हिन्दी", "(", "a", ")", ".", "_b"]);
        for padding in PIECE_BYTES - tail.len()..=PIECE_BYTES {
            assert_eq!(texts(&(" ".repeat(padding) + tail)), expected, "{padding}");
        }
    }

    #[test]
    fn a_token_may_be_longer_than_a_piece_and_must_be_closed() {
        let long = format!("'{}'", "é".repeat(3 * PIECE_BYTES));
        assert_eq!(texts(&format!("a {long} b")), ["a", &long, "b"]);
        for unclosed in ["'b", "\"b", "/* b", "$$b", "e'b\\'"] {
            assert_eq!(Tokens::all(&format!("a {unclosed}")).unwrap_err().0, 2, "{unclosed}");
        }
    }
}
