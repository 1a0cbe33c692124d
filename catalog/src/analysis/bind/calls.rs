//! Binds calls of macros and functions. A function that is not in the catalog is not a fault,
//! because an extension may provide it.

use std::rc::Rc;

use super::Binder;
use super::scope::Scope;
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::names::{Key, MAIN, SqlNamespace};
use crate::analysis::overloads::{self, Argument, Choice};
use crate::analysis::relation::Relation;
use crate::analysis::resolve::BoundDefinition;
use crate::analysis::types::Type;
use crate::query::tree::{Call, Expr};
use crate::query::{Form, is_keyword};
use crate::report::{Dotted, Quoted};

enum Callee {
    Macro(usize),
    /// The catalog has nothing of this name, so the call can only be to a DuckDB function.
    Builtin,
    Unknown,
}

impl<'r> Binder<'r> {
    pub(super) fn call(&mut self, call: &Call, scope: &Scope) -> Type {
        let (name, mut qualifier) = (call.name(), &call.path[..call.path.len() - 1]);
        // `x.f()` is `f(x)`, unless `x` is a schema.
        let mut types: Vec<Argument> = Vec::new();
        if !qualifier.is_empty() && !self.resolved.names.has_schema(&qualifier[qualifier.len() - 1])
        {
            let receiver = self.clause(|it| it.quietly(true, |it| it.find(qualifier, scope))).0;
            if receiver.is_some_and(|it| it != Type::Unknown) {
                types.push((None, Type::Unknown));
                qualifier = &[];
            }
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
                let found = match name == "count" && is_star {
                    true => Type::Unknown,
                    false => binder.quietly(is_quiet, |it| it.expression(argument, scope)),
                };
                types.push((label.as_deref(), found));
            }
            binder.expressions(&call.clauses, scope);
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
        if name == "columns" {
            self.note_starred(scope.sources.iter().flat_map(|it| &it.relation.columns));
        }
        match callee {
            Callee::Macro(at) if !inner.expands => _ = self.overload(at, name, &types),
            Callee::Builtin if !inner.expands && types.iter().all(|(label, _)| label.is_none()) => {
                self.check_sequence(call);
                let types: Vec<_> = types.into_iter().map(|(_, found)| found).collect();
                return self.typed(builtins::function(name, &types), name, &types);
            }
            _ => {}
        }
        Type::Unknown
    }

    /// Binds a call in a FROM clause, and returns its columns.
    pub(super) fn table_call(&mut self, call: &Call, scope: &Scope) -> Rc<Relation> {
        let (name, qualifier) = (call.name(), &call.path[..call.path.len() - 1]);
        self.outcome.is_unreadable |= matches!(name, "query" | "query_table");
        let callee = self.callee(qualifier, name, Form::Query, scope);
        // Faults in the arguments are suppressed: DuckDB may treat a bare word as a string here, or
        // bind it inside the macro.
        let (types, _) = self.clause(|binder| {
            let mut bind = |expr| binder.quietly(true, |it| it.expression(expr, scope));
            let arguments = call.arguments.iter();
            arguments.map(|(label, expr)| (label.as_deref(), bind(expr))).collect::<Vec<_>>()
        });
        let Callee::Macro(at) = callee else { return Rc::new(Relation::open()) };
        let (overload, bound) = (self.overload(at, name, &types), self.bound(at));
        let relation = overload.zip(bound).map(|(overload, it)| it.relations[overload].clone());
        relation.unwrap_or_else(|| Rc::new(Relation::open()))
    }

    /// The binding result of the definition at index `at`. If that definition is not bound yet,
    /// records it in `waits_for` and returns `None`.
    pub(super) fn bound(&mut self, at: usize) -> Option<&'r BoundDefinition> {
        let bound = self.resolved.bound[at].as_ref();
        if bound.is_none() {
            self.outcome.waits_for.push(at);
        }
        bound
    }

    fn callee(&mut self, qualifier: &[String], name: &str, form: Form, scope: &Scope) -> Callee {
        let names = &self.resolved.names;
        let key =
            Key::new(SqlNamespace::Routine, &qualifier[qualifier.len().saturating_sub(1)..], name);
        let candidates = match qualifier {
            [] => vec![key.in_schema(self.schema), key.in_schema(MAIN)],
            _ => vec![key],
        };
        let Some(key) = candidates.iter().find(|key| names.has(key)) else {
            self.outcome.objects.extend(candidates);
            return match qualifier {
                [] => {
                    self.check_spelling(name);
                    Callee::Builtin
                }
                [schema] if schema != MAIN && names.has_schema(schema) => {
                    // DuckDB also tries `x.f()` as `f(x)`, where `x` is a column named like the
                    // schema.
                    if self.quietly(true, |it| it.find(qualifier, scope)).is_none() {
                        let cause =
                            format!("the schema {} has no {}", Dotted(qualifier), Quoted(name));
                        self.flag(Rule::MacroCall, cause);
                    }
                    Callee::Unknown
                }
                _ => Callee::Unknown,
            };
        };
        self.outcome.objects.insert(key.clone());
        // DuckDB's built-in functions are also in a schema named `main`, so `main.f()` in a macro
        // may call one of them.
        let may_be_builtin = qualifier == [MAIN]
            && self.signature.is_some()
            && names.definition(key, form).is_some_and(|at| self.resolved.bound[at].is_none());
        if qualifier.len() > 1 || names.has_function(key) || may_be_builtin {
            return Callee::Unknown;
        }
        names.definition(key, form).map_or(Callee::Unknown, Callee::Macro)
    }

    fn overload(&mut self, at: usize, name: &str, arguments: &[Argument]) -> Option<usize> {
        let how_many = match overloads::choose(&self.resolved.names.signatures[at], arguments) {
            Choice::One(overload) => return Some(overload),
            Choice::Unsure(fitting) => {
                return fitting.first().copied().filter(|_| fitting.len() == 1);
            }
            Choice::None => "no overload",
            Choice::Ambiguous => "more than one overload",
        };
        let (name, arguments) = (Quoted(name), overloads::shown(arguments));
        self.flag(Rule::MacroCall, format!("{how_many} of the macro {name} takes {arguments}"));
        None
    }

    /// Flags an unknown function only if its name is one edit away from a known name, because an
    /// extension may provide any function.
    fn check_spelling(&mut self, name: &str) {
        if builtins::is_builtin(name) || is_keyword(name) || self.outcome.is_full() {
            return;
        }
        let is_near = |known: &&str| {
            known.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(name, known) == 1
        };
        let own = self.resolved.names.macro_names();
        if let Some(near) = builtins::names().find(is_near).or_else(|| own.take(1000).find(is_near))
        {
            let (name, near) = (Quoted(name), Quoted(near));
            let cause = format!("it calls {name}, which is not known; did you mean {near}?");
            self.flag(Rule::MisspeltFunction, cause);
        }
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
