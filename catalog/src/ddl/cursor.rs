//! Splits a script into statements, and steps through the tokens of one. Nothing here recurses.

use sqlparser::tokenizer::Token;

use crate::limits::NAME_BYTES;
use crate::report::PATH_NAMES;
use crate::source::{Report, Span, shortened};
use crate::tokens::{Lexeme, Tokens};

/// The most tokens of a statement that are kept. A longer statement is an error, unless it is of an
/// ignored kind such as INSERT.
const STATEMENT_TOKENS: usize = 1 << 20;

/// An error that stops the parsing of a statement, or of one column or constraint.
pub(super) struct Fault {
    pub(super) code: &'static str,
    pub(super) span: Span,
    pub(super) message: String,
}

pub(super) type ParseResult<T> = Result<T, Fault>;

impl Fault {
    pub(super) fn new(code: &'static str, span: &Span, message: impl Into<String>) -> Self {
        Self { code, span: span.clone(), message: message.into() }
    }

    pub(super) fn report(self, report: &Report) {
        report.error(self.code, self.span, &self.message);
    }
}

/// A name as it is spelled, and its position.
#[derive(Clone, Debug)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) span: Span,
}

/// A name with its optional qualifiers: the names of its database and schemas.
#[derive(Clone, Debug)]
pub(super) struct QualifiedName {
    pub(super) qualifiers: Vec<Name>,
    pub(super) name: Name,
}

/// Calls `run` on each statement in the `script` span of `text`, and reports any error that it
/// returns.
pub(super) fn each_statement(
    text: &str,
    script: Span,
    report: &Report,
    mut run: impl FnMut(&mut Cursor) -> ParseResult<()>,
) {
    let (mut tokens, mut is_cut) = (Vec::<Lexeme>::new(), false);
    let mut end = |tokens: &mut Vec<Lexeme>, is_cut: &mut bool| {
        let mut statement = Cursor { text, tokens, at: 0, is_cut: std::mem::take(is_cut) };
        if !statement.is_empty() {
            run(&mut statement).unwrap_or_else(|fault| fault.report(report));
        }
        tokens.clear();
    };
    for lexeme in Tokens::new(&text[..script.end], script.start) {
        let lexeme = match lexeme {
            Ok(lexeme) => lexeme,
            Err(fault) => return report.error("sql", fault.0..fault.0 + 1, &fault.to_string()),
        };
        if tokens.last().is_some_and(|last| starts_statement(last, &lexeme, &tokens[0], text)) {
            report.error("sql", lexeme.span.clone(), "expected `;` before this statement");
            end(&mut tokens, &mut is_cut);
        }
        match lexeme.token {
            Token::SemiColon => end(&mut tokens, &mut is_cut),
            _ if tokens.len() == STATEMENT_TOKENS => is_cut = true,
            _ => tokens.push(lexeme),
        }
    }
    end(&mut tokens, &mut is_cut);
}

/// Whether `next` must be the start of a new statement. Without this test, a view or an INSERT that
/// lacks its semicolon would silently include the next statement.
fn starts_statement(last: &Lexeme, next: &Lexeme, first: &Lexeme, text: &str) -> bool {
    let may_be_a_name = last.token == Token::Period || last.is("AS");
    let starts_a_line = || text[..next.span.start].ends_with('\n');
    let is_verb = next.is("CREATE")
        || next.is_any(&["ALTER", "DROP"]) && starts_a_line() && !first.is("ALTER");
    is_verb && !may_be_a_name && !first.is("EXPLAIN")
}

/// A position in the tokens of a statement, or of a part of one.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    /// The text that the tokens' spans index.
    pub(super) text: &'a str,
    tokens: &'a [Lexeme],
    at: usize,
    /// Whether the statement has more tokens than were kept.
    pub(super) is_cut: bool,
}

impl<'a> Cursor<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.at == self.tokens.len()
    }

    pub(super) fn rest(&self) -> &'a [Lexeme] {
        &self.tokens[self.at..]
    }

    pub(super) fn peek(&self) -> Option<&'a Lexeme> {
        self.rest().first()
    }

    /// A cursor over some of this statement's tokens.
    pub(super) fn over(&self, tokens: &'a [Lexeme]) -> Self {
        Self { tokens, at: 0, ..*self }
    }

    /// Consumes `count` tokens, and returns them.
    pub(super) fn advance(&mut self, count: usize) -> &'a [Lexeme] {
        self.at += count;
        &self.tokens[self.at - count..self.at]
    }

    /// The span of the next token, or of the last token if none remain.
    pub(super) fn span(&self) -> Span {
        self.peek().or(self.tokens.last()).map_or(0..0, |lexeme| lexeme.span.clone())
    }

    /// The span from `start` to the end of the last consumed token.
    pub(super) fn since(&self, start: &Span) -> Span {
        start.start..self.tokens[..self.at].last().map_or(start.end, |lexeme| lexeme.span.end)
    }

    /// Whether these keywords, separated by spaces, come next.
    pub(super) fn sees(&self, keywords: &str) -> bool {
        let mut rest = self.rest().iter();
        keywords.split(' ').all(|keyword| rest.next().is_some_and(|next| next.is(keyword)))
    }

    /// Consumes these keywords if they come next, and returns whether they did.
    pub(super) fn accept(&mut self, keywords: &str) -> bool {
        self.sees(keywords) && !self.advance(keywords.split(' ').count()).is_empty()
    }

    pub(super) fn expect(&mut self, keywords: &str) -> ParseResult<()> {
        if self.accept(keywords) { Ok(()) } else { Err(self.expected(keywords)) }
    }

    pub(super) fn sees_token(&self, token: &Token) -> bool {
        self.peek().is_some_and(|next| next.token == *token)
    }

    pub(super) fn accept_token(&mut self, token: &Token) -> bool {
        self.sees_token(token) && !self.advance(1).is_empty()
    }

    pub(super) fn expect_end(&self, wanted: &str) -> ParseResult<()> {
        if self.is_empty() { Ok(()) } else { Err(self.expected(wanted)) }
    }

    pub(super) fn expected(&self, wanted: &str) -> Fault {
        let message = match self.peek() {
            Some(next) => {
                format!(
                    "expected {wanted}, found `{}`",
                    shortened(&self.text[next.span.clone()], 40)
                )
            }
            None => format!("expected {wanted} after this"),
        };
        Fault::new("sql", &self.span(), message)
    }

    /// Parses a name. `what` describes the expected name in an error message.
    pub(super) fn name(&mut self, what: &str) -> ParseResult<Name> {
        let span = self.span();
        let text = self.peek().and_then(Lexeme::name).ok_or_else(|| self.expected(what))?;
        if text.is_empty() || text.len() > NAME_BYTES || text.contains('\0') {
            let message = "a name has 1 to 4096 bytes, without NUL";
            return Err(Fault::new("invalid_name", &span, message));
        }
        self.advance(1);
        Ok(Name { text: text.to_owned(), span })
    }

    pub(super) fn qualified_name(&mut self, what: &str) -> ParseResult<QualifiedName> {
        let (mut qualifiers, mut name) = (Vec::new(), self.name(what)?);
        while qualifiers.len() < PATH_NAMES && self.accept_token(&Token::Period) {
            qualifiers.push(std::mem::replace(&mut name, self.name(what)?));
        }
        Ok(QualifiedName { qualifiers, name })
    }

    pub(super) fn string(&mut self) -> ParseResult<&'a str> {
        let text = self.peek().and_then(Lexeme::string);
        let text = text.ok_or_else(|| self.expected("text in single quotes"))?;
        self.advance(1);
        Ok(text)
    }

    /// Consumes and returns tokens up to the first one for which `ends` returns true, or else all
    /// that remain. `ends` is called only outside brackets, with the tokens so far and the next
    /// token.
    pub(super) fn until(
        &mut self,
        mut ends: impl FnMut(&[Lexeme], &Lexeme) -> bool,
    ) -> ParseResult<&'a [Lexeme]> {
        let (rest, mut open) = (self.rest(), Vec::new());
        for (position, lexeme) in rest.iter().enumerate() {
            if open.is_empty() && ends(&rest[..position], lexeme) {
                return Ok(self.advance(position));
            }
            match lexeme.nesting() {
                1 => open.push(lexeme),
                -1 if open.pop().is_none() => {
                    return Err(Fault::new("sql", &lexeme.span, "this bracket closes nothing"));
                }
                _ => {}
            }
        }
        match open.last() {
            Some(bracket) => Err(Fault::new("sql", &bracket.span, "this bracket is not closed")),
            None => Ok(self.advance(rest.len())),
        }
    }

    /// The tokens in the parentheses that come next.
    pub(super) fn enclosed(&mut self) -> ParseResult<&'a [Lexeme]> {
        if !self.sees_token(&Token::LParen) {
            return Err(self.expected("`(`"));
        }
        let tokens = self.until(|before, _| !before.is_empty())?;
        Ok(&tokens[1..tokens.len() - 1])
    }

    /// Parses a comma-separated list in parentheses, and returns a cursor for each item. A trailing
    /// comma is allowed.
    pub(super) fn list(&mut self) -> ParseResult<Vec<Self>> {
        let inside = self.enclosed()?;
        self.over(inside).items()
    }

    /// Splits the remaining tokens at commas.
    pub(super) fn items(&mut self) -> ParseResult<Vec<Self>> {
        let mut items = Vec::new();
        while !self.is_empty() {
            match self.until(|_, next| next.token == Token::Comma)? {
                [] => return Err(self.expected("an item")),
                tokens => items.push(self.over(tokens)),
            }
            self.accept_token(&Token::Comma);
        }
        Ok(items)
    }

    /// One or more column names in parentheses.
    pub(super) fn names(&mut self) -> ParseResult<Vec<Name>> {
        let start = self.span();
        let name = |mut item: Self| {
            let name = item.name("a column's name")?;
            let _ = item.accept("ASC") || item.accept("DESC");
            item.expect_end("`,` or `)`").map(|()| name)
        };
        match self.list()? {
            items if items.is_empty() => Err(Fault::new("sql", &start, "this list is empty")),
            items => items.into_iter().map(name).collect(),
        }
    }
}

/// The span from the first token to the last.
pub(super) fn span_of(tokens: &[Lexeme]) -> Span {
    tokens.first().zip(tokens.last()).map_or(0..0, |(first, last)| first.span.start..last.span.end)
}
