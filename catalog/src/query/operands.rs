//! Parses operands (literals, names, stars, CASE, casts, lists and structs) and their suffixes.

use super::cursor::{Failure, Kind, ParseResult, Parser, QueryToken, Role};
use super::tree::{Expr, Star};

/// The most casts, subscripts and fields after one operand. Each adds a level to the tree.
const MAX_SUFFIXES: usize = 8;
#[rustfmt::skip]
const UNITS: &[&str] = &[
    "year", "month", "day", "hour", "minute", "second", "millisecond", "microsecond", "week",
    "quarter", "decade", "century", "centuries", "millennium", "millennia",
];
/// The reserved words that are also names of functions.
const FUNCTIONS: [&str; 3] = ["left", "right", "glob"];

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        let mut expr = self.primary()?;
        for _ in 0..MAX_SUFFIXES {
            expr = if self.accept("::") {
                Expr::Cast(Box::new(expr), self.type_name()?)
            } else if self.accept("[") {
                // `INT[] '[1]'` is a literal with its type.
                if !self.sees_text_at(1) {
                    self.check_not_ended("an index")?;
                }
                let (mut parts, mut is_slice) = (Vec::new(), false);
                while !self.accept("]") {
                    match self.accept(":") {
                        true => is_slice = true,
                        false => parts.push(self.expression()?),
                    }
                }
                Expr::Subscript(Box::new(expr), parts, is_slice)
            } else if self.accept(".") {
                self.needs_brackets = true;
                let name = self.word(Role::Name)?;
                if self.sees("(") {
                    let mut call = self.call(vec![name])?;
                    call.arguments.insert(0, (None, expr));
                    Expr::Call(Box::new(call))
                } else {
                    Expr::Field(Box::new(expr), name)
                }
            } else {
                return Ok(expr);
            };
            self.operations.push(start..self.at);
        }
        Err(Failure::Unsupported)
    }

    fn primary(&mut self) -> ParseResult<Expr> {
        let next = self.peek().ok_or_else(|| self.stuck("an expression"))?;
        if let Kind::Number | Kind::Text = next.kind {
            let literal = if next.kind == Kind::Text { Expr::Text } else { Expr::Number };
            let literal = literal(next.value.clone());
            self.at += 1;
            return Ok(literal);
        }
        if self.sees_subquery() {
            Ok(Expr::Query(Box::new(self.subquery()?), true))
        } else if self.sees("(") {
            self.bracketed()
        } else if self.accept("null") {
            Ok(Expr::Null)
        } else if self.accept_any(&["true", "false"]) {
            Ok(Expr::Boolean)
        } else if self.sees_at(1, "columns") && self.sees_at(2, "(") && self.accept("*") {
            self.named()
        } else if self.accept("*") {
            self.star(Vec::new())
        } else if self.accept("case") {
            self.case()
        } else if self.accept("[") || self.accept_all(&["array", "["]) {
            self.items()
        } else if self.accept("{") {
            self.entries(|key| key.word(Role::Label).map(|_| Expr::Null))
        } else if self.accept_all(&["map", "{"]) {
            self.entries(Self::expression)
        } else if self.accept("lambda") {
            let variables = self.list(|it| it.word(Role::Name))?;
            self.expect(":")?;
            Ok(Expr::Lambda(variables, Box::new(self.expression()?)))
        } else if self.sees_at(1, "(") && self.accept_any(&["exists", "array"]) {
            Ok(Expr::Other(vec![Expr::Query(Box::new(self.subquery()?), false)]))
        } else if self.sees_at(1, "(") && self.accept_any(&["cast", "try_cast"]) {
            self.cast()
        } else if self.accept("interval") {
            self.interval()
        } else {
            self.named()
        }
    }

    /// Parses CAST or TRY_CAST, starting at its `(`. `CAST(a AS b)` gets the spelling of `a::b`.
    fn cast(&mut self) -> ParseResult<Expr> {
        let start = self.at - 1;
        self.at += 1;
        let operand = Box::new(self.expression()?);
        let middle = self.at;
        self.expect("as")?;
        let cast = Expr::Cast(operand, self.type_name()?);
        self.expect(")")?;
        if self.tokens[start].is("cast") {
            for at in [start, start + 1, self.at - 1] {
                self.tokens[at].role = Role::Redundant;
            }
            self.tokens[middle].value = "::".into();
            self.operations.push(start..self.at);
        }
        Ok(cast)
    }

    /// Parses an expression in parentheses, or a row such as `(a, b)`.
    fn bracketed(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        let mut items = self.enclosed(Self::expression)?;
        if items.len() != 1 || self.tokens[self.at - 2].is(",") {
            return Ok(Expr::Other(items));
        }
        self.tokens[start].role = Role::Redundant;
        self.tokens[self.at - 1].role = Role::Redundant;
        Ok(items.remove(0))
    }

    fn named(&mut self) -> ParseResult<Expr> {
        if !(self.sees_name() || self.sees_any(&FUNCTIONS) && self.sees_at(1, "(")) {
            return Err(self.stuck_at_operand());
        }
        let start = self.at;
        let is_typed = self.sees_text_at(1)
            || self.sees_any(&["timestamp", "time"])
                && (self.sees_at(1, "with") || self.sees_at(1, "without"))
            || self.sees("double") && self.sees_at(1, "precision");
        if is_typed {
            let name = self.type_name()?;
            return match self.primary()? {
                text @ Expr::Text(_) => Ok(Expr::Cast(Box::new(text), name)),
                _ => Err(Failure::Unsupported),
            };
        }
        let path = self.path(Role::Column)?;
        if self.sees("(") {
            self.tokens[self.at - 1].role = Role::Name;
            self.call(path).map(|call| Expr::Call(Box::new(call)))
        } else if self.accept_all(&[".", "*"]) {
            let words = self.tokens[start..self.at].iter_mut().filter(|it| it.is_word());
            words.for_each(|it| it.role = Role::Name);
            self.star(path)
        } else {
            Ok(Expr::Name(path))
        }
    }

    fn star(&mut self, qualifier: Vec<String>) -> ParseResult<Expr> {
        let mut star = Star { qualifier, ..Star::default() };
        if self.accept("exclude") || self.sees_excepted_columns() && self.accept("except") {
            star.exclude = self.one_or_more(|it| it.path(Role::Name))?;
        }
        if self.accept("replace") {
            star.replace = self.one_or_more(|parser| {
                let expr = parser.expression()?;
                parser.expect("as")?;
                Ok((parser.word(Role::Label)?, expr))
            })?;
        }
        if self.accept("rename") {
            star.rename = self.one_or_more(|parser| {
                let path = parser.path(Role::Name)?;
                parser.expect("as")?;
                Ok((path, parser.word(Role::Label)?))
            })?;
        }
        Ok(Expr::Star(Box::new(star)))
    }

    fn one_or_more<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        if self.sees("(") { self.enclosed_some(item) } else { item(self).map(|only| vec![only]) }
    }

    fn case(&mut self) -> ParseResult<Expr> {
        let (mut conditions, mut results) = (Vec::new(), Vec::new());
        if !self.sees("when") {
            conditions.push(self.expression()?);
        }
        while self.accept("when") {
            conditions.push(self.required_expression()?);
            self.expect("then")?;
            results.push(self.required_expression()?);
        }
        if self.accept("else") {
            results.push(self.required_expression()?);
        }
        self.expect("end").map(|()| Expr::Case(conditions, results))
    }

    /// Parses a list or a list comprehension, starting after its `[`.
    fn items(&mut self) -> ParseResult<Expr> {
        let mut items = if self.sees("]") { Vec::new() } else { self.list(Self::expression)? };
        if self.accept("for") {
            let variables = self.list(|it| it.word(Role::Name))?;
            self.expect("in")?;
            let list = self.expression()?;
            if self.accept("if") {
                items.push(self.expression()?);
            }
            items = vec![list, Expr::Lambda(variables, Box::new(Expr::Other(items)))];
        }
        self.expect("]").map(|()| Expr::List(items))
    }

    /// Parses a struct or a map, starting after its `{`.
    fn entries(&mut self, key: fn(&mut Self) -> ParseResult<Expr>) -> ParseResult<Expr> {
        let entry = |parser: &mut Self| {
            if parser.sees(":") {
                return Err(parser.invalid("a key"));
            }
            let is_text = parser.sees_text_at(0);
            let key = if is_text { parser.expression()? } else { key(parser)? };
            parser.expect(":")?;
            Ok([key, parser.expression()?])
        };
        let entries = if self.sees("}") { Vec::new() } else { self.list(entry)? };
        self.expect("}").map(|()| Expr::Other(entries.into_iter().flatten().collect()))
    }

    fn interval(&mut self) -> ParseResult<Expr> {
        let is_literal = self.peek().is_some_and(|it| matches!(it.kind, Kind::Number | Kind::Text));
        if !is_literal && !self.sees("(") {
            return Err(Failure::Unsupported);
        }
        let amount = self.primary()?;
        self.accept_unit();
        Ok(Expr::Cast(Box::new(Expr::Other(vec![amount])), "INTERVAL".into()))
    }

    fn accept_unit(&mut self) {
        let is_unit = |token: &QueryToken| {
            let singular = token.value.strip_suffix('s').unwrap_or_default();
            token.kind == Kind::Word && UNITS.iter().any(|it| *it == token.value || *it == singular)
        };
        self.at += usize::from(self.peek().is_some_and(is_unit));
    }

    /// Consumes a type name and returns its source text.
    fn type_name(&mut self) -> ParseResult<String> {
        let (start, is_interval) = (self.at, self.sees("interval"));
        self.path(Role::Name)?;
        if is_interval {
            self.accept_unit();
        }
        while self.accept_any(&["precision", "character", "char", "varying"]) {}
        let mut depth = 0;
        while depth > 0 || self.sees_any(&["(", "["]) {
            depth += usize::from(self.sees_any(&["(", "["]));
            depth -= usize::from(self.sees_any(&[")", "]"]));
            let names_a_field = self.ahead(1).is_some_and(QueryToken::is_word);
            let token = self.tokens.get_mut(self.at).ok_or(Failure::Unsupported)?;
            if names_a_field && token.is_word() {
                token.role = Role::Label;
            }
            self.at += 1;
        }
        if self.accept_all(&["with", "time", "zone"])
            || self.accept_all(&["without", "time", "zone"])
        {
            while self.accept_all(&["[", "]"]) {}
        }
        let (first, last) = (&self.tokens[start], &self.tokens[self.at - 1]);
        Ok(self.sql[first.span.start..last.span.end].to_owned())
    }
}
