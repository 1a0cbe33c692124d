//! Binds calls of macros and functions. A function that is not in the catalog is not a fault,
//! because an extension may provide it.

use std::rc::Rc;

use super::Binder;
use super::callees::Callee;
use super::scope::Scope;
use super::widening::{function_takes, is_fixed};
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::overloads::Argument;
use crate::analysis::relation::{Column, Flow, Relation};
use crate::analysis::types::Type;
use crate::query::Form;
use crate::query::tree::{Call, Expr};
use crate::report::Quoted;

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &Call, scope: &Scope) -> Type {
        let (name, mut qualifier) = (call.name(), &call.path[..call.path.len() - 1]);
        // `x.f()` is `f(x)`, unless `x` is a schema.
        let (mut types, mut flows) = (Vec::<Argument>::new(), Vec::new());
        if let Some(receiver) = self.receiver(qualifier, scope) {
            types.push((None, receiver.0));
            flows.push(receiver.1);
            qualifier = &[];
        }
        let callee = self.callee(qualifier, name, Form::Expression, scope);
        let is_builtin = matches!(callee, Callee::Builtin);
        let is_aggregate = is_builtin && builtins::is_aggregate(name) && !call.is_window;
        let is_transparent = match callee {
            Callee::Macro(at) => self.bound(at).is_some_and(|it| it.is_transparent),
            _ => is_builtin && builtins::is_scalar(name) || call.is_window,
        };
        let is_quiet = matches!(callee, Callee::Macro(_)) && !is_transparent;
        let bind = |binder: &mut Self| {
            for (label, argument) in &call.arguments {
                let is_star = matches!(argument, Expr::Star(it) if it.qualifier.is_empty());
                let (found, flow) = match name == "count" && is_star {
                    true => Default::default(),
                    false => binder
                        .traced(|it| it.quietly(is_quiet, |it| it.expression(argument, scope))),
                };
                types.push((label.as_deref(), found));
                flows.push(flow);
            }
            binder.traced(|it| it.expressions(&call.clauses, scope));
        };
        let ((), inner) = match is_transparent {
            true => self.clause(bind),
            false => self.clause(|binder| binder.deferred(bind)),
        };
        if is_aggregate && inner.has_aggregate {
            self.flag(Rule::QueryShape, format!("the aggregate `{name}` holds another"));
        }
        // An aggregate over only an outer query's columns belongs to the outer query.
        let is_own =
            !inner.ungrouped.is_empty() || scope.levels().skip(1).all(|it| it.sources.is_empty());
        self.contents.has_aggregate |=
            is_aggregate && is_own || inner.has_aggregate && is_transparent;
        self.contents.has_window |= call.is_window || inner.has_window && is_transparent;
        self.contents.expands |= inner.expands || matches!(name, "columns" | "unnest" | "unlist");
        if is_transparent {
            self.contents.ungrouped.extend(inner.ungrouped);
        }
        self.has_opaque_call |= !is_builtin || !builtins::is_builtin(name);
        match callee {
            Callee::Builtin => return self.builtin(call, types, flows, inner.expands, scope),
            Callee::Macro(at) if !inner.expands => _ = self.macro_call(at, name, &types, flows),
            _ => self.reach(name, flows, false),
        }
        Type::Unknown
    }

    /// The type and flow of the `x` in `x.f()`, if `x` is certainly a value.
    fn receiver(&mut self, qualifier: &[String], scope: &Scope) -> Option<(Type, Flow)> {
        if self.resolved.names.has_schema(qualifier.last()?) {
            return None;
        }
        let find = |it: &mut Self| it.quietly(true, |it| it.find(qualifier, scope));
        match (self.clause(|it| it.traced(find)).0, qualifier) {
            ((Some(Type::Unknown), flow), _) => self.reach("a chained call", vec![flow], false),
            ((Some(found), flow), _) => return Some((found, flow)),
            (_, [name]) => self.check_receiver(name, scope),
            _ => {}
        }
        None
    }

    /// Checks a call that can only be to a function of DuckDB or of an extension.
    fn builtin(
        &mut self,
        call: &Call,
        arguments: Vec<Argument>,
        flows: Vec<Flow>,
        expands: bool,
        scope: &Scope,
    ) -> Type {
        let name = call.name();
        self.check_sequence(call);
        self.check_lambda(call, arguments.len());
        if builtins::is_window(name) && !call.is_window && self.signature.is_none() {
            self.flag(Rule::QueryShape, format!("the window function `{name}` has no OVER"));
        }
        if name == "columns" {
            let columns = || scope.sources.iter().flat_map(|it| &it.relation.columns);
            self.note_starred(columns());
            // Anything but a list of names may also match a column that is added later.
            if !matches!(call.arguments[..], [(_, Expr::List(_))]) {
                columns().for_each(|column| self.note_named(column));
            }
        }
        let is_positional = !expands && arguments.iter().all(|(label, _)| label.is_none());
        let types: Vec<_> = arguments.into_iter().map(|(_, found)| found).collect();
        let result = match is_positional {
            true => self.typed(builtins::function(name, &types), name, &types),
            false => Type::Unknown,
        };
        let has_lambda = call.arguments.iter().any(|(_, it)| matches!(it, Expr::Lambda(..)));
        let is_known = !has_lambda && function_takes(name, &types, &flows);
        let ((), flow) = self.traced(|it| it.reach(name, flows, is_known));
        if !is_fixed(&result) && name != "count" {
            self.flow.extend(flow);
        }
        result
    }

    /// Checks a call of the macro at index `at`, and returns the overload that it chooses.
    fn macro_call(
        &mut self,
        at: usize,
        name: &str,
        arguments: &[Argument],
        flows: Vec<Flow>,
    ) -> Option<usize> {
        // A typed parameter casts its argument, so the body sees the type that it saw before.
        let is_known = match &self.resolved.names.signatures[at][..] {
            [only] => (arguments.iter().zip(&flows).enumerate())
                .all(|(at, (argument, flow))| flow.is_empty() || only.converts(at, argument)),
            _ => false,
        };
        self.reach(name, flows, is_known);
        self.flow.extend(self.resolved.bound[at].iter().flat_map(|it| it.flow.iter().cloned()));
        self.overload(at, name, arguments)
    }

    /// Binds a call in a FROM clause, whose alias names `aliases` columns, and returns its columns.
    pub(super) fn table_call(
        &mut self,
        call: &Call,
        aliases: usize,
        scope: &Scope,
    ) -> Rc<Relation> {
        let (name, qualifier) = (call.name(), &call.path[..call.path.len() - 1]);
        self.outcome.is_unreadable |= matches!(name, "query" | "query_table");
        let callee = self.callee(qualifier, name, Form::Query, scope);
        let is_series = matches!(callee, Callee::Builtin)
            && matches!(name, "unnest" | "range" | "generate_series")
            && call.arguments.iter().all(|(label, _)| label.is_none());
        // Faults in other functions' arguments are suppressed: DuckDB may treat a bare word as a
        // string there, or bind it inside the macro.
        let ((arguments, flows), _): ((Vec<_>, Vec<_>), _) = self.clause(|binder| {
            let bound = call.arguments.iter().map(|(label, expr)| {
                let (found, flow) =
                    binder.traced(|it| it.quietly(!is_series, |it| it.expression(expr, scope)));
                ((label.as_deref(), found), flow)
            });
            bound.unzip()
        });
        if let Callee::Macro(at) = callee {
            let (overload, bound) = (self.macro_call(at, name, &arguments, flows), self.bound(at));
            let relation = overload.zip(bound).map(|(overload, it)| it.relations[overload].clone());
            return relation.unwrap_or_else(|| Rc::new(Relation::open()));
        }
        let types: Vec<_> = arguments.into_iter().map(|(_, found)| found).collect();
        let is_known = is_series && function_takes(name, &types, &flows);
        let ((), flow) = self.traced(|it| it.reach(name, flows, is_known));
        let is_closed = is_series && aliases == 1 && !call.has_ordinality;
        let sql_type = match &types[..] {
            [Type::List(item)] if is_closed => Type::clone(item),
            _ => Type::Unknown,
        };
        let column = is_series.then(|| Column { sql_type, flow, ..Column::default() });
        Rc::new(self.relation(Vec::from_iter(column), !is_closed))
    }

    fn check_sequence(&mut self, call: &Call) {
        if let ("nextval" | "currval", [(_, Expr::Text(name))]) = (call.name(), &call.arguments[..])
            && name.rsplit_once('.').is_none_or(|(schema, _)| {
                self.resolved.names.has_schema(&schema.to_ascii_lowercase())
            })
        {
            let cause = format!("it uses the sequence {}, and a catalog holds none", Quoted(name));
            self.flag(Rule::UnknownSequence, cause);
        }
    }
}
