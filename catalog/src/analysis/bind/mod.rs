//! Resolves the names in one query or expression as DuckDB's binder does.
//!
//! A fault is flagged only if DuckDB would refuse the SQL regardless of which databases and
//! extensions the reader has. Checks that need an unknown column list or type are skipped.

mod callees;
mod calls;
mod columns;
mod expressions;
mod from;
mod misspellings;
mod queries;
mod scope;
mod select;
mod stars;
mod widening;

use std::rc::Rc;

use foldhash::HashSet;

use super::overloads::Signature;
use super::relation::{Column, Flow, Relation};
use super::resolve::{Outcome, ResolvedCatalog};
use super::types::Type;
use crate::Rule;
use crate::query::tree::{Expr, Query};
use scope::Scope;

/// A common table expression. DuckDB binds one only where it is used, so its `outcome` is merged
/// into the binder's only on first use.
struct Cte {
    name: String,
    relation: Rc<Relation>,
    outcome: Outcome,
}

/// What the expressions of one clause contain, not counting their subqueries.
#[derive(Default)]
struct ClauseContents {
    /// The columns of the query's own tables that are used outside any call that may be an
    /// aggregate.
    ungrouped: Vec<Rc<str>>,
    has_aggregate: bool,
    has_window: bool,
    /// Whether an expression may expand to any number of columns, as `COLUMNS(…)` and `unnest` of a
    /// struct do.
    expands: bool,
}

pub(super) struct Binder<'r> {
    pub(super) outcome: Outcome,
    /// The flow of the expression that is being bound.
    pub(super) flow: Flow,
    resolved: &'r ResolvedCatalog<'r>,
    schema: &'r str,
    /// The parameters of the macro that is being bound.
    signature: Option<&'r Signature>,
    ctes: Vec<Cte>,
    contents: ClauseContents,
    /// While true, faults are suppressed. Uses of objects and columns are still recorded.
    is_quiet: bool,
    /// The number of subquery expressions around the current one.
    subqueries: usize,
    /// The macro parameters that have been used so far. `defers_parameter` is true if any was used
    /// inside a subquery, a lambda or a call that may be an aggregate.
    evaluated: HashSet<String>,
    defers_parameter: bool,
    is_deferred: bool,
    has_subquery: bool,
    /// Whether a macro or an unknown function has been called. It may hold a window function.
    has_opaque_call: bool,
}

impl<'r> Binder<'r> {
    pub(super) fn new(
        resolved: &'r ResolvedCatalog<'r>,
        schema: &'r str,
        signature: Option<&'r Signature>,
    ) -> Self {
        Self {
            outcome: Outcome::default(),
            resolved,
            schema,
            signature,
            ctes: Vec::new(),
            contents: ClauseContents::default(),
            is_quiet: false,
            subqueries: 0,
            evaluated: HashSet::default(),
            defers_parameter: false,
            is_deferred: false,
            has_subquery: false,
            has_opaque_call: false,
            flow: Flow::new(),
        }
    }

    /// Binds the query of a view or a table macro, and returns its columns.
    pub(super) fn view(&mut self, query: &Query, aliases: &[String]) -> Relation {
        let relation = self.query(query, None, None);
        let aliases: Vec<_> = aliases.iter().map(|it| it.to_ascii_lowercase()).collect();
        self.check_width(&relation, &aliases);
        self.renamed(&relation, &aliases)
    }

    /// Binds a scalar macro's body. Returns true if the macro is transparent: the body uses every
    /// parameter, and none inside a subquery, a lambda or a call that may be an aggregate.
    pub(super) fn scalar_macro(&mut self, body: &Expr) -> bool {
        self.expression(body, &Scope::default());
        !self.defers_parameter && self.signature.is_none_or(|it| it.0.len() == self.evaluated.len())
    }

    /// Binds a column's default, flags what a default may not contain, and returns its type.
    pub(super) fn column_default(&mut self, expr: &Expr) -> Type {
        let found = self.expression(expr, &Scope::default());
        for (is_there, what) in [
            (self.has_subquery, "a subquery"),
            (self.contents.has_aggregate, "an aggregate"),
            (self.contents.has_window, "a window function"),
        ] {
            if is_there {
                self.flag(Rule::DefaultExpression, format!("it holds {what}"));
            }
        }
        found
    }

    fn flag(&mut self, rule: Rule, cause: String) {
        if !self.is_quiet {
            self.outcome.flag(rule, cause);
        }
    }

    fn quietly<T>(&mut self, is_quiet: bool, bind: impl FnOnce(&mut Self) -> T) -> T {
        let was_quiet = self.is_quiet;
        self.is_quiet |= is_quiet;
        let result = bind(self);
        self.is_quiet = was_quiet;
        result
    }

    /// Runs `bind` with `is_deferred` set. It is for subqueries, lambdas and possible aggregates,
    /// which DuckDB evaluates in another scope or over many rows.
    fn deferred<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let was_deferred = std::mem::replace(&mut self.is_deferred, true);
        let result = bind(self);
        self.is_deferred = was_deferred;
        result
    }

    /// Runs `bind` for one clause, and returns its result with what that clause contains.
    fn clause<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> (T, ClauseContents) {
        let outer = std::mem::take(&mut self.contents);
        let result = bind(self);
        (result, std::mem::replace(&mut self.contents, outer))
    }

    fn note_named(&mut self, column: &Column) {
        self.outcome.named.extend(column.origin.clone());
        self.flow.extend_from_slice(&column.flow);
    }

    fn relation(&mut self, columns: Vec<Column>, is_open: bool) -> Relation {
        Relation::new(columns, is_open, |first| self.note_named(first))
    }

    /// Returns a copy of `relation` whose leading columns are renamed to `names`.
    fn renamed(&mut self, relation: &Relation, names: &[String]) -> Relation {
        if names.is_empty() {
            return relation.clone();
        }
        let named = |name: &String| Column { name: Some((&**name).into()), ..Column::default() };
        let mut columns = relation.columns.clone();
        columns.iter().take(names.len()).for_each(|column| self.note_named(column));
        if relation.is_open {
            let unplaced = |name| Column { flow: relation.flow(), ..named(name) };
            columns = names.iter().map(unplaced).collect();
        }
        for (column, name) in columns.iter_mut().zip(names) {
            column.name = named(name).name;
        }
        let mut renamed = self.relation(columns, relation.is_open);
        renamed.is_table = relation.is_table;
        renamed
    }

    fn check_width(&mut self, relation: &Relation, names: &[String]) {
        let (given, width) = (names.len(), relation.columns.len());
        if !relation.is_open && given > width {
            self.flag(Rule::QueryShape, format!("it gives {given} names to {width} columns"));
        }
    }
}
