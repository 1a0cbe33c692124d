//! Finds the macro or function that a call means.

use super::Binder;
use super::scope::Scope;
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::names::{Key, MAIN, SqlNamespace};
use crate::analysis::overloads::{self, Argument, Choice};
use crate::analysis::resolve::BoundDefinition;
use crate::query::{Form, is_keyword};
use crate::report::{Dotted, Quoted};

pub(super) enum Callee {
    Macro(usize),
    /// The catalog has nothing of this name, so the call can only be to a DuckDB function.
    Builtin,
    Unknown,
}

impl<'r> Binder<'r> {
    /// The binding result of the definition at index `at`. If that definition is not bound yet,
    /// records it in `waits_for` and returns `None`.
    pub(super) fn bound(&mut self, at: usize) -> Option<&'r BoundDefinition> {
        let bound = self.resolved.bound[at].as_ref();
        if bound.is_none() {
            self.outcome.waits_for.push(at);
        }
        bound
    }

    pub(super) fn callee(
        &mut self,
        qualifier: &[String],
        name: &str,
        form: Form,
        scope: &Scope,
    ) -> Callee {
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
                    self.check_function_name(name);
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
        let may_fit = |it: &Key| names.definition(it, form).is_some() || names.has_function(it);
        if !candidates.iter().any(may_fit) && !builtins::is_builtin(name) && !is_keyword(name) {
            let (kind, place) = match form {
                Form::Query => ("scalar", "in FROM"),
                Form::Expression => ("table", "in an expression"),
            };
            self.flag(
                Rule::MacroCall,
                format!("it calls the {kind} macro {} {place}", Quoted(name)),
            );
        }
        names.definition(key, form).map_or(Callee::Unknown, Callee::Macro)
    }

    pub(super) fn overload(
        &mut self,
        at: usize,
        name: &str,
        arguments: &[Argument],
    ) -> Option<usize> {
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
}
