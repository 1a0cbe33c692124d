//! Binds a query's WITH clause, its branches and the set operations between them.

use std::rc::Rc;

use super::scope::{Scope, Source};
use super::widening::dedup;
use super::{Binder, Cte};
use crate::Rule;
use crate::analysis::relation::{Column, MAX_COLUMNS, Relation};
use crate::analysis::resolve::Outcome;
use crate::analysis::types::Type;
use crate::query::tree::{Branch, Expr, Query};

/// For a recursive common table expression: its index in `Binder::ctes` and its declared column
/// names.
type Recursion<'q> = Option<(usize, &'q [String])>;

impl Binder<'_> {
    pub(super) fn query(
        &mut self,
        query: &Query,
        outer: Option<&Scope>,
        recursion: Recursion,
    ) -> Relation {
        let enclosing = self.ctes.len();
        self.with(query, outer);
        let relation = match &query.branches[..] {
            [Branch::Select(select)] => self.select(select, &query.order_by, outer),
            _ => self.combined(query, outer, recursion),
        };
        self.clause(|it| it.expressions(&query.limits, &Scope::over(&[], outer)));
        self.ctes.truncate(enclosing);
        relation
    }

    fn with(&mut self, query: &Query, outer: Option<&Scope>) {
        let cte = |name: &String, relation, outcome| Cte {
            name: name.clone(),
            relation: Rc::new(relation),
            outcome,
        };
        for declared in &query.with {
            let at = self.ctes.len();
            let recursion = query.is_recursive.then_some((at, &declared.columns[..]));
            if query.is_recursive {
                self.ctes.push(cte(&declared.name, Relation::open(), Outcome::default()));
            }
            let enclosing = std::mem::take(&mut self.outcome);
            let relation = self.query(&declared.query, outer, recursion);
            let relation = self.renamed(&relation, &declared.columns);
            let outcome = std::mem::replace(&mut self.outcome, enclosing);
            self.ctes.truncate(at);
            self.ctes.push(cte(&declared.name, relation, outcome));
        }
    }

    fn combined(&mut self, query: &Query, outer: Option<&Scope>, recursion: Recursion) -> Relation {
        let first = self.branch(&query.branches[0], outer);
        if let Some((at, names)) = recursion {
            self.ctes[at].relation = Rc::new(self.renamed(&first, names));
        }
        let (mut columns, mut is_open) = (first.columns.clone(), first.is_open);
        for branch in &query.branches[1..] {
            let next = self.branch(branch, outer);
            if query.by_name {
                let is_new = |it: &&Column| !columns.iter().any(|old| old.name == it.name);
                let added: Vec<_> = next.columns.iter().filter(is_new).cloned().collect();
                columns.extend(added);
                columns.truncate(MAX_COLUMNS);
                is_open |=
                    next.may_have("(") || query.branches.len() > 2 || columns.len() == MAX_COLUMNS;
            } else if !is_open && !next.is_open && columns.len() != next.columns.len() {
                let (left, right) = (columns.len(), next.columns.len());
                let cause = format!("the sides of a set operation have {left} and {right} columns");
                self.flag(Rule::QueryShape, cause);
            }
            let unplaced = next.flow();
            for (at, column) in columns.iter_mut().enumerate() {
                let other = next.columns.get(at).filter(|_| !query.by_name && !next.is_open);
                column.flow.extend_from_slice(other.map_or(&unplaced, |it| &it.flow));
                dedup(&mut column.flow);
                if other.is_none_or(|other| other.sql_type != column.sql_type) {
                    column.sql_type = Type::Unknown;
                }
            }
        }
        // An ORDER BY key may name an output column or repeat an expression of any branch, so
        // faults in the keys are suppressed.
        let relation = Rc::new(self.relation(columns, is_open));
        let sources = [Source { name: None, relation: relation.clone(), merged: Vec::new() }];
        let scope = Scope::over(&sources, outer);
        self.clause(|it| it.quietly(true, |it| it.expressions(&query.order_by, &scope)));
        query.order_by.iter().for_each(|key| _ = self.position("ORDER BY", key, &relation));
        Relation::clone(&relation)
    }

    fn branch(&mut self, branch: &Branch, outer: Option<&Scope>) -> Relation {
        match branch {
            Branch::Select(select) => self.select(select, &[], outer),
            Branch::Query(query) => self.query(query, outer, None),
            Branch::Values(rows) => self.values(rows, outer),
        }
    }

    fn values(&mut self, rows: &[Vec<Expr>], outer: Option<&Scope>) -> Relation {
        let width = rows[0].len();
        for row in rows {
            self.clause(|it| it.expressions(row, &Scope::over(&[], outer)));
            if row.len() != width {
                let cause = format!("rows of VALUES have {width} and {} columns", row.len());
                self.flag(Rule::QueryShape, cause);
            }
        }
        let column = |at| Column { name: Some(format!("col{at}").into()), ..Column::default() };
        self.relation((0..width).map(column).collect(), false)
    }

    /// Returns the zero-based column index of a positional key such as `ORDER BY 2`, or `None` for
    /// any other key. Flags a position that is out of range.
    pub(super) fn position(
        &mut self,
        clause: &str,
        key: &Expr,
        output: &Relation,
    ) -> Option<usize> {
        let Expr::Number(digits) = key else { return None };
        let (number, width) = (digits.parse::<usize>().ok()?, output.columns.len());
        if !output.is_open && !(1..=width).contains(&number) {
            self.flag(Rule::QueryShape, format!("{clause} {number} is not among {width} columns"));
        }
        Some(number.wrapping_sub(1))
    }
}
