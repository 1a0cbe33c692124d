//! Parses function calls, including those with keywords between arguments, such as
//! `substring(a FROM b)`.

use super::cursor::{ParseResult, Parser, QueryToken, Role};
use super::tree::{Call, Expr};

impl Parser<'_> {
    /// Parses a call, starting at its `(`.
    pub(super) fn call(&mut self, path: Vec<String>) -> ParseResult<Call> {
        let (start, mut call) = (self.at, Call { path, ..Call::default() });
        self.expect("(")?;
        self.accept_any(&["distinct", "all"]);
        // Only a bare name has a keyword form. `x.trim()` and `main.trim(x)` are ordinary calls.
        let is_bare = self.tokens[..start - 1].last().is_none_or(|it| !it.is("."));
        let separators: &[&str] = match call.name() {
            _ if !is_bare || self.sees(")") => &[],
            "extract" if self.sees_at(1, "from") => {
                self.at += 2;
                self.check_not_ended("an expression")?;
                &[]
            }
            "extract" if self.ahead(1).is_some_and(QueryToken::is_name) => {
                self.at += 1;
                return Err(self.invalid("`FROM`"));
            }
            "trim" => {
                self.accept_any(&["both", "leading", "trailing"]);
                self.accept("from");
                &[",", "from"]
            }
            "position" => &[",", "in"],
            "substring" | "overlay" => &[",", "from", "for", "placing"],
            _ => &[],
        };
        if !separators.is_empty() {
            let first = if call.name() == "position" { self.term() } else { self.expression() };
            call.arguments.push((None, first?));
            while self.accept_any(separators) {
                if self.sees(")") && self.tokens[self.at - 1].is(",") {
                    break;
                }
                call.arguments.push(self.argument()?);
            }
        } else if !self.sees_any(&[")", "order"]) {
            call.arguments = self.list(Self::argument)?;
        }
        self.check_comma_between_texts()?;
        call.clauses = self.order_by()?;
        if self.accept_any(&["ignore", "respect"]) {
            self.expect("nulls")?;
        }
        self.expect(")")?;
        if self.accept_all(&["within", "group", "("]) {
            // These are the aggregate's input, so they count as arguments, but not by position.
            let label = || Some("within group".to_owned());
            call.arguments.extend(self.order_by()?.into_iter().map(|input| (label(), input)));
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
        } else if call.is_window && self.sees_at(1, "by") {
            return Err(self.invalid("`(`"));
        } else if call.is_window {
            self.window_name()?;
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
