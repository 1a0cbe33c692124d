//! Warns of names that are probably mistakes. None is certain, because an extension or another
//! database may provide any function, type or schema.

use super::Binder;
use super::scope::Scope;
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::types::Type;
use crate::query::is_keyword;
use crate::query::tree::{Call, Expr};
use crate::report::Quoted;

/// Common functions of other databases, each with DuckDB's counterpart.
#[rustfmt::skip]
const FOREIGN: &[(&str, &str)] = &[
    ("charindex", "instr"), ("date_format", "strftime"), ("dateadd", "date_add"),
    ("from_unixtime", "to_timestamp"), ("getdate", "now"), ("iff", "if"), ("iif", "if"),
    ("newid", "uuid"), ("nvl", "coalesce"), ("sysdate", "now"), ("to_char", "strftime"),
    ("to_date", "strptime"), ("unix_timestamp", "epoch"),
];
#[rustfmt::skip]
const TYPES: &[&str] = &[
    "bigint", "boolean", "date", "decimal", "double", "float", "hugeint", "integer", "interval",
    "numeric", "smallint", "string", "text", "timestamp", "timestamptz", "tinyint", "uuid",
    "varchar",
];
/// The functions that take a lambda, as their second argument.
#[rustfmt::skip]
const HIGHER_ORDER: &[&str] = &[
    "apply", "array_apply", "array_filter", "array_reduce", "array_transform", "filter",
    "list_apply", "list_filter", "list_reduce", "list_transform", "reduce",
];
/// A shorter name is one edit away from too many others.
const SHORTEST: usize = 3;

fn nearest<'k>(name: &str, mut known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let is_near =
        |it: &&str| it.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(name, it) == 1;
    (name.len() >= SHORTEST).then(|| known.find(is_near))?
}

impl Binder<'_> {
    pub(super) fn check_function_name(&mut self, name: &str) {
        if builtins::is_builtin(name) || is_keyword(name) || self.outcome.is_full() {
            return;
        }
        let foreign = FOREIGN.iter().find(|it| it.0 == name).map(|it| it.1);
        let near = (foreign.or_else(|| nearest(name, builtins::names())))
            .or_else(|| nearest(name, self.resolved.names.macro_names().take(1000)));
        self.suggest(Rule::MisspeltFunction, "it calls", name, near);
    }

    /// Checks a type that `Type::named` does not recognize.
    pub(super) fn check_type_name(&mut self, written: &str) {
        let name = written.split(['(', '[']).next().unwrap_or_default().trim().to_ascii_lowercase();
        if !is_keyword(&name) && Type::named(&name) == Type::Unknown {
            let near = nearest(&name, TYPES.iter().copied());
            self.suggest(Rule::MisspeltName, "it casts to", &name, near);
        }
    }

    /// Checks the qualifier of a table, which is not a schema of the catalog.
    pub(super) fn check_schema_name(&mut self, name: &str) {
        let near = nearest(name, self.resolved.names.schema_names().take(1000));
        self.suggest(Rule::MisspeltName, "it reads from", name, near);
    }

    /// Checks the `x` of `x.f()`, which is neither a schema nor a column.
    pub(super) fn check_receiver(&mut self, name: &str, scope: &Scope) {
        let sources = scope.levels().flat_map(|level| level.sources);
        let columns = sources.flat_map(|it| &it.relation.columns);
        let near = nearest(name, columns.filter_map(|it| it.name.as_deref()))
            .or_else(|| nearest(name, self.resolved.names.schema_names().take(1000)));
        self.suggest(Rule::MisspeltName, "it calls a function of", name, near);
    }

    /// Checks a call of one of DuckDB's functions, which has `count` arguments with its receiver.
    pub(super) fn check_lambda(&mut self, call: &Call, count: usize) {
        let name = call.name();
        let position = match name {
            "columns" => 0,
            _ if HIGHER_ORDER.contains(&name) && count > 1 => 1 + call.arguments.len() - count,
            _ => return,
        };
        if let Some((_, Expr::Operations(_, rest))) = call.arguments.get(position)
            && rest.first().is_some_and(|(operator, _)| *operator == "->")
        {
            let cause = format!("it gives `{name}` a lambda with `->`, which DuckDB 2.0 refuses");
            self.flag(Rule::ArrowLambda, cause);
        }
    }

    fn suggest(&mut self, rule: Rule, verb: &str, name: &str, near: Option<&str>) {
        if let Some(near) = near {
            let (name, near) = (Quoted(name), Quoted(near));
            self.flag(rule, format!("{verb} {name}, which is not known; did you mean {near}?"));
        }
    }
}
