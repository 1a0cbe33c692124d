//! Parses operators with DuckDB's precedence. A chain of operators is one node, so a long chain
//! does not deepen the tree.

use super::cursor::{Failure, Kind, ParseResult, Parser, Role};
use super::tree::Expr;

const ARROW: u8 = 1;
const NOT: u8 = 4;
const IS: u8 = 5;
const COMPARISON: u8 = 6;
const LIKE: u8 = 7;
const OTHER: u8 = 8;
const SIGN: u8 = 14;

/// The operators that take one expression on their right: the spelling, the name in the tree, and
/// the precedence.
#[rustfmt::skip]
const BINARY: &[(&[&str], &str, u8)] = &[
    (&["->"], "->", ARROW), (&["or"], "or", 2), (&["and"], "and", 3),
    (&["is", "distinct", "from"], "=", IS), (&["is", "not", "distinct", "from"], "=", IS),
    (&["="], "=", COMPARISON), (&["=="], "=", COMPARISON), (&["<>"], "=", COMPARISON),
    (&["!="], "=", COMPARISON), (&["<"], "<", COMPARISON), (&["<="], "<=", COMPARISON),
    (&[">"], ">", COMPARISON), (&[">="], ">=", COMPARISON),
    (&["like"], "LIKE", LIKE), (&["not", "like"], "LIKE", LIKE), (&["ilike"], "LIKE", LIKE),
    (&["not", "ilike"], "LIKE", LIKE), (&["glob"], "LIKE", LIKE), (&["escape"], "", LIKE),
    (&["similar", "to"], "LIKE", LIKE), (&["not", "similar", "to"], "LIKE", LIKE),
    (&["||"], "||", OTHER), (&["&"], "&", OTHER), (&["|"], "|", OTHER), (&["<<"], "<<", OTHER),
    (&[">>"], ">>", OTHER), (&["->>"], "", OTHER), (&["~"], "", OTHER), (&["!~"], "", OTHER),
    (&["~~"], "", OTHER), (&["!~~"], "", OTHER), (&["~~*"], "", OTHER), (&["!~~*"], "", OTHER),
    (&["^@"], "", OTHER), (&["&&"], "", OTHER), (&["@>"], "", OTHER), (&["<@"], "", OTHER),
    (&["+"], "+", 9), (&["-"], "-", 9),
    (&["*"], "*", 10), (&["/"], "/", 10), (&["//"], "//", 10), (&["%"], "%", 10),
    (&["^"], "", 11), (&["**"], "", 11), (&["at", "time", "zone"], "", 12),
];

/// The postfix operators.
#[rustfmt::skip]
const TESTS: &[&[&str]] = &[
    &["is", "null"], &["is", "not", "null"], &["is", "true"], &["is", "not", "true"],
    &["is", "false"], &["is", "not", "false"], &["is", "unknown"], &["is", "not", "unknown"],
    &["isnull"], &["notnull"], &["not", "null"],
];

type Operation = (&'static str, Vec<Expr>);

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> ParseResult<Expr> {
        self.above(0)
    }

    /// Parses an expression where only an expression is allowed, so a missing one is certainly
    /// invalid.
    pub(super) fn required_expression(&mut self) -> ParseResult<Expr> {
        self.check_not_ended("an expression")?;
        self.expression()
    }

    /// Parses an expression that ends before IN, as in `position(a IN b)`.
    pub(super) fn term(&mut self) -> ParseResult<Expr> {
        self.above(LIKE)
    }

    /// Parses an expression whose operators all have a higher precedence than `floor`.
    fn above(&mut self, floor: u8) -> ParseResult<Expr> {
        self.nested(|parser| {
            let start = parser.at;
            let (first, mut operations) = parser.prefixed()?;
            while let Some(operation) = parser.operation(floor, &first)? {
                operations.push(operation);
                parser.operations.push(start..parser.at);
            }
            Ok(match operations.is_empty() {
                true => first,
                false => Expr::Operations(Box::new(first), operations),
            })
        })
    }

    fn prefixed(&mut self) -> ParseResult<(Expr, Vec<Operation>)> {
        let start = self.at;
        let (name, floor) = if self.accept("not") {
            ("not", NOT)
        } else if self.accept("-") {
            ("negate", SIGN)
        } else if self.accept_any(&["+", "~", "@"]) {
            self.needs_brackets = true;
            (if self.tokens[start].is("~") { "~" } else { "" }, SIGN)
        } else {
            return Ok((self.operand()?, Vec::new()));
        };
        let operand = self.above(floor)?;
        self.operations.push(start..self.at);
        Ok(match operand {
            Expr::Number(digits) if name == "negate" && !digits.starts_with('-') => {
                (Expr::Number(format!("-{digits}")), Vec::new())
            }
            operand => (operand, vec![(name, Vec::new())]),
        })
    }

    fn operation(&mut self, floor: u8, first: &Expr) -> ParseResult<Option<Operation>> {
        let Some(next) = self.peek().filter(|it| matches!(it.kind, Kind::Word | Kind::Symbol))
        else {
            return Ok(None);
        };
        if next.is(",") || next.is(")") {
            return Ok(None);
        }
        if floor < IS && TESTS.iter().any(|test| self.accept_all(test)) {
            return Ok(Some(("is", Vec::new())));
        }
        if floor < LIKE {
            if self.accept("between") || self.accept_all(&["not", "between"]) {
                let low = self.above(LIKE)?;
                self.expect("and")?;
                return Ok(Some(("BETWEEN", vec![low, self.above(LIKE)?])));
            }
            if self.accept("in") || self.accept_all(&["not", "in"]) {
                return self.members(first).map(|members| Some(("in", members)));
            }
        }
        if floor < SIGN && self.accept("collate") {
            self.needs_brackets = true;
            return self.path(Role::Name).map(|_| Some(("", Vec::new())));
        }
        let mut candidates = BINARY.iter().filter(|(_, _, precedence)| *precedence > floor);
        let Some(&(_, name, precedence)) = candidates.find(|it| self.accept_all(it.0)) else {
            return Ok(None);
        };
        self.needs_brackets |= matches!(name, "" | "->" | "&" | "|" | "<<" | ">>");
        if self.sees_at(1, "(") && self.accept_any(&["any", "all", "some"]) {
            return self.members(first).map(|members| Some(("in", members)));
        }
        // A missing right operand is not always invalid: `LIMIT 10%` has none.
        self.check_not_ended("an expression").map_err(|invalid| {
            if matches!(name, "%" | "") { Failure::Unsupported } else { invalid }
        })?;
        Ok(Some((name, vec![self.above(precedence)?])))
    }

    /// Parses the right side of IN, ANY or ALL.
    fn members(&mut self, left: &Expr) -> ParseResult<Vec<Expr>> {
        if self.sees_subquery() {
            let is_single = matches!(left, Expr::Number(_) | Expr::Text(_) | Expr::Name(_));
            Ok(vec![Expr::Query(Box::new(self.subquery()?), is_single)])
        } else if self.sees("(") {
            self.enclosed(Self::expression)
        } else {
            self.needs_brackets = true;
            Ok(vec![self.above(LIKE)?])
        }
    }
}
