//! Binds the clauses of one SELECT, and checks its grouping.

use std::rc::Rc;

use foldhash::HashSet;

use super::Binder;
use super::scope::{Alias, Scope};
use crate::Rule;
use crate::analysis::relation::{Column, MAX_COLUMNS, Relation};
use crate::analysis::types::Type;
use crate::query::tree::{Expr, Item, Select};
use crate::report::Quoted;

/// The result of binding a select list.
#[derive(Default)]
struct Output {
    columns: Vec<Column>,
    is_open: bool,
    aliases: Vec<Alias>,
    /// For each output column, the FROM clause's columns that it uses outside aggregates.
    ungrouped: Vec<Vec<Rc<str>>>,
    has_aggregate: bool,
}

impl Binder<'_> {
    pub(super) fn select(
        &mut self,
        select: &Select,
        order_by: &[Expr],
        outer: Option<&Scope>,
    ) -> Relation {
        let sources = self.sources(&select.from, outer);
        let rows = Scope::over(&sources, outer);
        let mut output = Output::default();
        for item in &select.items {
            self.item(item, &rows, &mut output);
        }
        if output.columns.is_empty() && !output.is_open {
            self.flag(Rule::QueryShape, "it selects no column".into());
        }
        let relation = self.relation(output.columns.clone(), output.is_open);
        let scope = Scope { aliases: &output.aliases, ..rows };
        if let Some(filter) = &select.filter {
            self.row_condition("WHERE", filter, &scope);
        }
        let groups = select.group_by.as_deref().unwrap_or_default();
        let grouped = self.groups(groups, &scope, &output, &relation);

        let scope = Scope { is_after_grouping: true, ..scope };
        let ((), later) = self.clause(|binder| {
            binder.expressions(select.having.as_slice(), &scope);
            binder.clause(|it| it.expressions(&select.windows, &scope));
            for key in order_by.iter().chain(&select.distinct_on) {
                let is_output = |name: &String| {
                    let same = output.columns.iter().filter(|it| it.name.as_deref() == Some(name));
                    scope.alias(name).is_some() || same.count() == 1 || output.is_open
                };
                match key {
                    Expr::Name(path) if path.len() == 1 && is_output(&path[0]) => {}
                    _ if binder.position("ORDER BY", key, &relation).is_some() => {}
                    _ => drop(binder.expression(key, &scope)),
                }
            }
        });
        if select.qualifies_without_over && !self.has_opaque_call && self.signature.is_none() {
            self.flag(Rule::QueryShape, "it has QUALIFY but no window function".into());
        }
        let is_grouped = !groups.is_empty() || output.has_aggregate || later.has_aggregate;
        if let Some(grouped) = grouped.filter(|_| is_grouped && !select.groups_by_all) {
            let mut used = output.ungrouped.iter().flatten().chain(&later.ungrouped);
            if let Some(name) = used.find(|name| !grouped.contains(*name)) {
                let cause = format!("{} is neither in GROUP BY nor in an aggregate", Quoted(name));
                self.flag(Rule::QueryShape, cause);
            }
        }
        relation
    }

    fn item(&mut self, Item { expr, alias }: &Item, rows: &Scope, output: &mut Output) {
        if output.columns.len() > MAX_COLUMNS {
            output.is_open = true;
            return;
        }
        let scope = Scope { aliases: &output.aliases, ..*rows };
        if let (Expr::Star(star), None) = (expr, alias) {
            let ((columns, is_open), _) = self.clause(|it| it.star(star, &scope));
            let is_plain = !is_open && star.replace.is_empty() && star.rename.is_empty();
            let is_own = |it: &Rc<str>| {
                is_plain && rows.sources.iter().any(|source| source.relation.column(it).is_some())
            };
            let names = columns.iter().map(|column| column.name.clone().filter(is_own));
            output.ungrouped.extend(names.map(Vec::from_iter));
            output.columns.extend(columns);
            output.is_open |= is_open;
            return;
        }
        // A missing FROM turns the table's name into an alias of the `*`.
        if let Expr::Star(star) = expr
            && rows.sources.is_empty()
        {
            self.clause(|it| it.star(star, &scope));
        }
        let ((found, flow), contents) =
            self.clause(|it| it.traced(|it| it.expression(expr, &scope)));
        let sql_type = if found == Type::Null { Type::Unknown } else { found.settled() };
        let name = match (alias, expr) {
            (Some(alias), _) => Some(alias),
            (None, Expr::Name(path)) => {
                // DuckDB names a selected parameter after the caller's argument, so the column's
                // name is unknown.
                let parameters = self.signature.iter().flat_map(|it| &it.0);
                output.is_open |= parameters.into_iter().any(|it| it.name == path[0]);
                path.last()
            }
            _ => None,
        };
        output.is_open |= contents.expands;
        output.has_aggregate |= contents.has_aggregate;
        output.ungrouped.push(contents.ungrouped);
        let name = name.map(|name| (&**name).into());
        let column = Column { name, sql_type: sql_type.clone(), origin: None, flow: flow.clone() };
        output.columns.push(column);
        if let Some(name) = alias.clone() {
            let has_aggregate = contents.has_aggregate;
            output.aliases.push(Alias { name, sql_type, has_aggregate, flow });
        }
    }

    /// Binds a condition that is evaluated for each row.
    pub(super) fn row_condition(&mut self, clause: &str, condition: &Expr, scope: &Scope) {
        let (_, contents) = self.clause(|it| it.expression(condition, scope));
        if contents.has_aggregate || contents.has_window {
            self.flag(
                Rule::QueryShape,
                format!("{clause} holds an aggregate or a window function"),
            );
        }
    }

    /// Binds GROUP BY. Returns the names of the grouped columns, or `None` if they are not all
    /// known.
    fn groups(
        &mut self,
        groups: &[Expr],
        scope: &Scope,
        output: &Output,
        relation: &Relation,
    ) -> Option<HashSet<Rc<str>>> {
        let (mut grouped, mut is_known) = (HashSet::default(), !output.is_open);
        for group in groups {
            let mut position = self.position("GROUP BY", group, relation);
            let (_, contents) = self.clause(|it| it.expression(group, scope));
            if contents.has_aggregate {
                self.flag(Rule::QueryShape, "GROUP BY holds an aggregate".into());
            }
            match group {
                Expr::Name(path) if contents.ungrouped.is_empty() => {
                    let is_named = |it: &Column| it.name.as_deref() == Some(&*path[0]);
                    position = output.columns.iter().rposition(is_named);
                    is_known &= position.is_some() && scope.alias(&path[0]).is_some();
                }
                Expr::Name(_) | Expr::Number(_) => {}
                _ => is_known &= !contents.ungrouped.is_empty() && is_plain(group, scope),
            }
            grouped.extend(contents.ungrouped);
            grouped.extend(
                position.and_then(|at| output.ungrouped.get(at)).into_iter().flatten().cloned(),
            );
        }
        is_known.then_some(grouped)
    }
}

/// Whether an expression is known to use no alias. Grouping by an alias could group by columns that
/// the expression does not name.
fn is_plain(expr: &Expr, scope: &Scope) -> bool {
    let plain = |expr| is_plain(expr, scope);
    match expr {
        Expr::Null | Expr::Boolean | Expr::Number(_) | Expr::Text(_) => true,
        Expr::Name(path) => scope.alias(&path[0]).is_none(),
        Expr::Cast(operand, _) => plain(operand),
        Expr::Call(call) => call.arguments.iter().all(|(_, argument)| plain(argument)),
        Expr::Operations(first, rest) => {
            plain(first) && rest.iter().flat_map(|it| &it.1).all(plain)
        }
        _ => false,
    }
}
