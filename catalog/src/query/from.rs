//! The FROM clause.

use super::cursor::{Failure, ParseResult, Parser, QueryToken, Role};
use super::tree::{Condition, Factor, Join, JoinTree, Rows};

/// The most items in a FROM clause, and the most joins in an item. The limit bounds binding, which
/// looks up each column name in every table.
const MAX_TABLES: usize = 128;
/// Tokens that end a FROM clause.
const CLAUSES: [&str; 4] = [")", "where", "group", "order"];
/// Words with which a join begins. Each is also a function's name if a bracket follows.
const JOINS: [&str; 7] = ["join", "left", "right", "full", "inner", "cross", "natural"];

impl Parser<'_> {
    pub(super) fn tables(&mut self) -> ParseResult<Vec<JoinTree>> {
        self.check_not_ended("a table")?;
        let tables = self.list(Self::joined)?;
        if tables.len() > MAX_TABLES { Err(Failure::Unsupported) } else { Ok(tables) }
    }

    fn joined(&mut self) -> ParseResult<JoinTree> {
        let (first, mut joins) = (self.factor()?, Vec::new());
        while joins.len() < MAX_TABLES {
            let start = self.at;
            let is_natural = self.accept("natural");
            let needs_condition = !self.accept_any(&["cross", "positional"]);
            let is_asof = self.accept("asof");
            let is_outer = self.accept_any(&["left", "right", "full"]);
            self.accept_redundant(if is_outer { "outer" } else { "inner" });
            let only_filters = !is_outer && self.accept_any(&["semi", "anti"]);
            if !self.accept("join") {
                return if self.at == start {
                    Ok(JoinTree { first, joins })
                } else {
                    Err(self.stuck("JOIN"))
                };
            }
            self.check_not_ended("a table")?;
            let right = self.factor()?;
            let condition_start = self.at;
            let condition = if is_natural {
                Condition::Natural
            } else if self.accept("on") {
                Condition::On(self.required_expression()?)
            } else if self.accept("using") {
                Condition::Using(self.enclosed_some(|it| it.word(Role::Name))?)
            } else if needs_condition && (self.peek().is_none() || self.sees_any(&CLAUSES)) {
                return Err(self.stuck("ON or USING"));
            } else {
                Condition::None
            };
            let is_plain = |it: &QueryToken| {
                it.role == Role::Column || ["on", "and", "=", "."].iter().any(|word| it.is(word))
            };
            let lacks_inequality = is_asof
                && matches!(condition, Condition::On(_))
                && self.tokens[condition_start..self.at].iter().all(is_plain);
            joins.push(Join { right, condition, only_filters, lacks_inequality });
        }
        Err(Failure::Unsupported)
    }

    fn factor(&mut self) -> ParseResult<Factor> {
        let mut alias = None;
        if self.sees_name() && self.sees_at(1, ":") {
            alias = Some(self.word(Role::Name)?);
            self.at += 1;
        }
        self.accept("lateral");
        let mut rows = if self.sees_subquery() {
            Rows::Query(Box::new(self.subquery()?))
        } else if self.accept("(") {
            let joined = self.nested(Self::joined)?;
            self.expect(")")?;
            Rows::Joined(Box::new(joined))
        } else if self.sees_text_at(0) {
            self.at += 1;
            Rows::File
        } else if self.sees_name() && !self.sees("values") {
            let start = self.at;
            let path = self.path(Role::Name)?;
            if self.sees("(") {
                Rows::Call(self.call(path)?)
            } else {
                // A name such as "Orders.csv" is a file path, so its letter case matters.
                let files = self.tokens[start..self.at].iter_mut();
                (files.filter(|it| it.is_word() && it.value.contains(['.', '/'])))
                    .for_each(|it| it.role = Role::Label);
                Rows::Named(path)
            }
        } else if self.sees_any(&JOINS) && !self.sees_at(1, "(") {
            return Err(self.invalid("a table"));
        } else {
            return Err(self.stuck("a table"));
        };
        if let Rows::Call(call) = &mut rows {
            call.has_ordinality = self.accept_all(&["with", "ordinality"]);
        }
        let mut columns = Vec::new();
        if alias.is_none() && (self.accept_redundant("as") || self.sees_name()) {
            alias = Some(self.word(Role::Name)?);
            self.check_after_alias(&[",", "(", ")", ";"])?;
            columns = self.column_names()?;
        }
        self.sample(&["tablesample"])?;
        Ok(Factor { rows, alias, columns })
    }
}
