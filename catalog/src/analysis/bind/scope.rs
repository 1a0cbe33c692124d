//! The names that are in scope at one place in a query.

use std::rc::Rc;

use crate::analysis::relation::{Column, Flow, Relation};
use crate::analysis::types::Type;

/// One table, subquery or function of a FROM clause.
#[derive(Clone)]
pub(super) struct Source {
    /// The alias or table name. `None` if DuckDB generates the name, as it does for a file.
    pub(super) name: Option<String>,
    pub(super) relation: Rc<Relation>,
    /// The columns that USING merged with those of an earlier source. An unqualified `*` skips
    /// them.
    pub(super) merged: Vec<Rc<str>>,
}

/// A name that a select list or a lambda introduces.
pub(super) struct Alias {
    pub(super) name: String,
    pub(super) sql_type: Type,
    pub(super) has_aggregate: bool,
    pub(super) flow: Flow,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Scope<'s> {
    /// A lambda's variables, which shadow all other names.
    pub(super) variables: &'s [String],
    pub(super) sources: &'s [Source],
    pub(super) aliases: &'s [Alias],
    /// True in clauses that run after grouping. There, a name that is both an alias and a column
    /// may refer to either.
    pub(super) is_after_grouping: bool,
    pub(super) outer: Option<&'s Scope<'s>>,
}

impl<'s> Scope<'s> {
    pub(super) fn over(sources: &'s [Source], outer: Option<&'s Scope<'s>>) -> Self {
        Self { sources, outer, ..Self::default() }
    }

    /// This scope and those around it, innermost first.
    pub(super) fn levels(&'s self) -> impl Iterator<Item = &'s Scope<'s>> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }

    pub(super) fn alias(&self, name: &str) -> Option<&'s Alias> {
        self.aliases.iter().rfind(|alias| alias.name == name)
    }
}

/// Each column of this name, with its source.
pub(super) fn columns_named<'s>(
    sources: &'s [Source],
    name: &str,
) -> Vec<(&'s Source, &'s Column)> {
    sources.iter().filter_map(|source| Some((source, source.relation.column(name)?))).collect()
}

/// Given all columns called `name`, returns the names of two sources that make it ambiguous. `None`
/// if it is not certainly ambiguous.
pub(super) fn rivals<'s>(found: &[(&'s Source, &Column)], name: &str) -> Option<[&'s str; 2]> {
    if found.iter().any(|(source, _)| source.merged.iter().any(|it| **it == *name)) {
        return None;
    }
    let mut certain = found.iter().filter(|(source, _)| !source.relation.is_open);
    let mut next = || Some(certain.next()?.0.name.as_deref().unwrap_or("a subquery"));
    Some([next()?, next()?])
}
