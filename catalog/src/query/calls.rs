//! Parses function calls, including those with keywords between arguments, such as
//! `substring(a FROM b)`.

use super::cursor::{ParseResult, Parser, QueryToken, Role};
use super::tree::{Call, Expr};

impl Parser<'_> {
    /// Parses a call, starting at its `(`.
    pub(super) fn call(&mut self, path: Vec<String>) -> ParseResult<Call> {
        let mut call = Call { path, ..Call::default() };
        self.expect("(")?;
        self.accept_any(&["distinct", "all"]);
        let has_words = match call.name() {
            "extract" if self.sees_at(1, "from") => {
                self.at += 2;
                false
            }
            "trim" => {
                self.accept_any(&["both", "leading", "trailing"]);
                self.accept("from");
                true
            }
            name => matches!(name, "substring" | "position" | "overlay"),
        };
        if has_words {
            call.arguments.push((None, self.term()?));
            while self.accept_any(&[",", "from", "for", "in", "placing"]) {
                call.arguments.push((None, self.expression()?));
            }
        } else if !self.sees_any(&[")", "order"]) {
            call.arguments = self.list(Self::argument)?;
        }
        call.clauses = self.order_by()?;
        if self.accept_any(&["ignore", "respect"]) {
            self.expect("nulls")?;
        }
        self.expect(")")?;
        if self.accept_all(&["within", "group", "("]) {
            call.clauses.extend(self.order_by()?);
            self.expect(")")?;
        }
        if self.accept_all(&["filter", "("]) {
            self.accept("where");
            call.clauses.push(self.expression()?);
            self.expect(")")?;
        }
        self.accept("export_state");
        call.is_window = self.accept("over");
        if call.is_window && self.sees("(") {
            call.clauses.extend(self.window()?);
        } else if call.is_window {
            self.word(Role::Name)?;
        }
        Ok(call)
    }

    fn argument(&mut self) -> ParseResult<(Option<String>, Expr)> {
        let is_named = self.peek().is_some_and(QueryToken::is_word)
            && (self.sees_at(1, ":=") || self.sees_at(1, "=>"));
        let name = is_named.then(|| self.word(Role::Label)).transpose()?;
        self.at += usize::from(is_named);
        Ok((name, self.expression()?))
    }
}
