//! Parses the clauses that limit a query's rows: LIMIT, OFFSET, FETCH and sampling.

use super::cursor::{Failure, Kind, ParseResult, Parser};
use super::tree::Expr;

impl Parser<'_> {
    /// Parses any LIMIT, OFFSET and FETCH clauses, and returns their counts.
    pub(super) fn limits(&mut self) -> ParseResult<Vec<Expr>> {
        let mut counts = Vec::new();
        loop {
            if self.accept_any(&["limit", "offset"]) {
                let ends = self.ahead(2).is_none_or(|it| it.is(")") || it.is("offset"));
                if self.sees_number() && self.sees_at(1, "%") && ends {
                    self.at += 2;
                } else if !self.accept("all") {
                    counts.push(self.required_expression()?);
                }
                self.accept_any(&["percent", "rows", "row"]);
            } else if self.accept("fetch") {
                self.is_loose = true;
                self.accept_any(&["first", "next"]);
                self.at += usize::from(self.sees_number());
                self.accept_any(&["rows", "row"]);
                self.expect("only")?;
            } else {
                return Ok(counts);
            }
        }
    }

    /// Skips an optional sampling clause that begins with `opening`. It names no columns.
    pub(super) fn sample(&mut self, opening: &[&str]) -> ParseResult<()> {
        const WORDS: [&str; 8] =
            ["%", ",", "percent", "rows", "reservoir", "bernoulli", "system", "repeatable"];
        if !self.accept_all(opening) {
            return Ok(());
        }
        self.is_loose = true;
        let mut is_inside = false;
        loop {
            if self.sees(if is_inside { ")" } else { "(" }) {
                is_inside = !is_inside;
            } else if !(self.sees_number() || self.sees_any(&WORDS)) || !is_inside && self.sees(",")
            {
                return if is_inside { Err(Failure::Unsupported) } else { Ok(()) };
            }
            self.at += 1;
        }
    }

    fn sees_number(&self) -> bool {
        self.peek().is_some_and(|it| it.kind == Kind::Number)
    }
}
