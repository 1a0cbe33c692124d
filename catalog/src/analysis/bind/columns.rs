//! Resolves a name to a column, an alias or a parameter.

use super::Binder;
use super::scope::{Scope, Source, columns_named, rivals};
use crate::Rule;
use crate::analysis::builtins;
use crate::analysis::relation::Column;
use crate::analysis::types::Type;
use crate::report::{Dotted, Quoted};
use crate::suggest::did_you_mean;

/// The type that a dotted name resolves to, and how many of the name's parts were consumed. The
/// remaining parts are struct fields.
type NameMatch = (Type, usize);

impl Binder<'_> {
    pub(super) fn name(&mut self, path: &[String], scope: &Scope) -> Type {
        self.find(path, scope).unwrap_or_else(|| {
            self.flag_unknown_column(path, scope);
            Type::Unknown
        })
    }

    /// Resolves a name and returns its type, or `None` if nothing in scope can have this name.
    pub(super) fn find(&mut self, path: &[String], scope: &Scope) -> Option<Type> {
        if scope.levels().any(|level| level.variables.contains(&path[0])) {
            return Some(Type::Unknown);
        }
        if let Some(declared) = self.parameter(path, scope) {
            return Some(declared);
        }
        let mut is_local = true;
        for level in scope.levels() {
            if let Some((found, used)) = self.find_in(path, level, is_local) {
                return Some(self.fields(found, path, used));
            }
            is_local &= !level.variables.is_empty();
        }
        builtins::keyword(&path[0])
    }

    fn parameter(&mut self, path: &[String], scope: &Scope) -> Option<Type> {
        let parameter = self.signature?.0.iter().find(|it| it.name == path[0])?;
        self.evaluated.insert(parameter.name.clone());
        self.defers_parameter |= self.is_deferred;
        if path.len() > 1 {
            return Some(Type::Unknown);
        }
        for (_, column) in columns_named(scope.sources, &path[0]) {
            self.note_named(column);
            if self.subqueries > 0 {
                let cause = format!("{} is both a parameter and a column", Quoted(&path[0]));
                self.flag(Rule::MacroParameterConflict, cause);
            }
        }
        Some(parameter.declared.clone().unwrap_or_default())
    }

    fn find_in(&mut self, path: &[String], level: &Scope, is_local: bool) -> Option<NameMatch> {
        let (first, sources) = (&*path[0], level.sources);
        if let Some(found) = self.qualified(path, 0, sources, is_local) {
            return Some(found);
        }
        let (columns, alias) = (columns_named(sources, first), level.alias(first));
        if alias.is_some() && level.is_after_grouping && !columns.is_empty() {
            columns.iter().for_each(|(_, column)| self.note_named(column));
            return Some((Type::Unknown, 1));
        }
        if let Some(found) = self.one_of(&columns, path, 1, is_local) {
            return Some(found);
        }
        // Try `schema.table.column`, then `database.schema.table.column`.
        if let Some(found) = (1..=2).find_map(|at| self.qualified(path, at, sources, is_local)) {
            return Some(found);
        }
        if let Some(row) = sources.iter().find(|it| it.name.as_deref() == Some(first))
            && path.len() == 1
        {
            self.note_starred(&row.relation.columns);
            return Some((Type::Unknown, 1));
        }
        let is_unnamed = |it: &Source| it.name.is_none() && path.len() > 1 && it.relation.is_open;
        if first.starts_with("unnamed_subquery")
            || sources.iter().any(|it| it.relation.may_have(first) || is_unnamed(it))
            || first == "alias" && path.len() > 1 && !level.aliases.is_empty()
        {
            let open = sources.iter().filter(|it| it.relation.is_open);
            self.flow.extend(open.flat_map(|it| it.relation.flow()));
            return Some((Type::Unknown, 1));
        }
        self.flow.extend_from_slice(&alias?.flow);
        self.contents.has_aggregate |= is_local && alias?.has_aggregate;
        Some((alias?.sql_type.clone(), 1))
    }

    /// Resolves `path[at]` as a source's name, and the next part as a column of that source.
    fn qualified(
        &mut self,
        path: &[String],
        at: usize,
        sources: &[Source],
        is_local: bool,
    ) -> Option<NameMatch> {
        let [table, column, ..] = path.get(at..)? else { return None };
        let named = || sources.iter().filter(|source| source.name.as_ref() == Some(table));
        let mut found: Vec<_> =
            named().filter_map(|source| Some((source, source.relation.column(column)?))).collect();
        // Tables in two schemas may share a name. A schema before the name tells them apart.
        if found.len() > 1 {
            if at == 0 && path.len() == 2 && rivals(&found, column).is_some() {
                let (table, column) = (Quoted(table), Quoted(column));
                let cause = format!("two tables called {table} have a column {column}");
                self.flag(Rule::AmbiguousColumn, cause);
            }
            found.drain(..).for_each(|(_, column)| self.note_named(column));
            return Some((Type::Unknown, at + 2));
        }
        let unlisted = || named().any(|it| it.relation.may_have(column));
        (self.one_of(&found, path, at + 2, is_local))
            .or_else(|| unlisted().then_some((Type::Unknown, at + 2)))
    }

    fn one_of(
        &mut self,
        found: &[(&Source, &Column)],
        path: &[String],
        used: usize,
        is_local: bool,
    ) -> Option<NameMatch> {
        let (_, first) = found.first()?;
        found.iter().for_each(|(_, column)| self.note_named(column));
        if let Some([one, other]) = rivals(found, &path[used - 1]) {
            let (name, one, other) = (Quoted(&path[used - 1]), Quoted(one), Quoted(other));
            self.flag(
                Rule::AmbiguousColumn,
                format!("both {one} and {other} have a column {name}"),
            );
        }
        if is_local {
            self.contents.ungrouped.extend(first.name.clone());
        }
        let agree = found.iter().all(|(_, column)| column.sql_type == first.sql_type);
        Some((if agree { first.sql_type.clone() } else { Type::Unknown }, used))
    }

    /// Follows the parts of `path` after the first `used` as struct fields of `found`, and returns
    /// the last field's type.
    pub(super) fn fields(&mut self, mut found: Type, path: &[String], used: usize) -> Type {
        for (at, name) in path.iter().enumerate().skip(used) {
            let field = match &found {
                Type::Struct(fields) => fields.iter().find(|(field, _)| field == name),
                Type::Unknown | Type::Null | Type::Json | Type::Other(_) => return Type::Unknown,
                _ => None,
            };
            let Some((_, field)) = field else {
                let (owner, name) = (Dotted(&path[..at]), Quoted(name));
                self.flag(Rule::UnknownColumn, format!("{owner} ({found}) has no field {name}"));
                return Type::Unknown;
            };
            found = field.clone();
        }
        found
    }

    pub(super) fn flag_unknown_column(&mut self, path: &[String], scope: &Scope) {
        let sources = || scope.levels().flat_map(|level| level.sources);
        let table = sources().find(|it| path.len() > 1 && it.name.as_ref() == Some(&path[0]));
        let name = &path[usize::from(table.is_some())];
        let columns = || {
            let searched = sources().filter(|it| table.is_none_or(|table| table.name == it.name));
            searched.flat_map(|source| &source.relation.columns)
        };
        // Record the missing column as used, so that a plan that drops it lists this definition as
        // a dependent.
        let tables = columns().filter_map(|column| Some(&column.origin.as_ref()?.0));
        let missing = std::rc::Rc::<str>::from(&**name);
        self.outcome.named.extend(tables.map(|table| (table.clone(), missing.clone())));
        if self.is_quiet || self.outcome.is_full() {
            return;
        }
        let hint = did_you_mean(name, columns().filter_map(|it| it.name.as_deref()));
        let (name, hint) = (Quoted(name), hint.unwrap_or_default());
        let cause = match (table, path.len()) {
            (Some(_), _) => format!("{} has no column {name}{hint}", Quoted(&path[0])),
            (None, 1) => format!("it names the column {name}, which is not there{hint}"),
            (None, _) => format!("in {}, {name} is neither a table nor a column", Dotted(path)),
        };
        // DuckDB stops checking a macro at an operation on an untyped parameter. Names that are
        // left over are then looked up where the macro is called.
        let is_untyped = self.signature.is_some_and(|it| it.0.iter().any(|p| p.declared.is_none()));
        let is_callers = is_untyped && table.is_none();
        self.flag(if is_callers { Rule::MacroColumn } else { Rule::UnknownColumn }, cause);
    }
}
