//! Binds a FROM clause: finds its tables and views, and joins them.

use std::rc::Rc;

use super::Binder;
use super::scope::{Scope, Source, columns_named, rivals};
use crate::Rule;
use crate::analysis::names::{Key, MAIN, SqlNamespace};
use crate::analysis::relation::Relation;
use crate::query::Form;
use crate::query::tree::{Condition, Factor, Join, JoinTree, Rows, Star};
use crate::report::{Dotted, Quoted};
use crate::suggest::did_you_mean;

/// The name prefixes of DuckDB's system views.
const SYSTEM_VIEWS: [&str; 4] = ["duckdb_", "pg_", "pragma_", "sqlite_"];
/// DuckDB reads `FROM orders.csv` as a file if it finds no such table.
#[rustfmt::skip]
const FILE_ENDINGS: &[&str] = &["csv", "tsv", "json", "jsonl", "ndjson", "parquet", "xlsx", "db"];

impl Binder<'_> {
    pub(super) fn sources(&mut self, from: &[JoinTree], outer: Option<&Scope>) -> Vec<Source> {
        let mut sources = Vec::new();
        for joined in from {
            let more = self.joined(joined, &Scope::over(&sources, outer));
            sources.extend(more);
        }
        sources
    }

    /// Binds one FROM item and its joins. `earlier` has the preceding items, which DuckDB lets this
    /// item refer to.
    fn joined(&mut self, joined: &JoinTree, earlier: &Scope) -> Vec<Source> {
        let mut sources = self.factor(&joined.first, earlier);
        for Join { right, condition, only_filters, lacks_inequality } in &joined.joins {
            let mut right = self.factor(right, &Scope::over(&sources, Some(earlier)));
            match condition {
                Condition::Using(names) => {
                    names.iter().for_each(|name| self.merge(name, &sources, &mut right));
                }
                Condition::Natural => self.merge_all(&sources, &mut right),
                Condition::On(_) | Condition::None => {}
            }
            if *lacks_inequality && self.signature.is_none() {
                self.flag(Rule::QueryShape, "an ASOF JOIN has no inequality".into());
            }
            let left = sources.len();
            sources.extend(right);
            if let Condition::On(condition) = condition {
                self.row_condition(
                    "a join's condition",
                    condition,
                    &Scope::over(&sources, Some(earlier)),
                );
            }
            if *only_filters {
                sources.truncate(left);
            }
        }
        sources
    }

    fn merge(&mut self, name: &str, left: &[Source], right: &mut [Source]) {
        for (side, sources) in [("left", left), ("right", &*right)] {
            let found = columns_named(sources, name);
            found.iter().for_each(|(_, column)| self.note_named(column));
            let shown = Quoted(name);
            if let Some([one, other]) = rivals(&found, name) {
                let cause =
                    format!("both {} and {} have a column {shown}", Quoted(one), Quoted(other));
                self.flag(Rule::AmbiguousColumn, cause);
            } else if found.is_empty() && !sources.iter().any(|it| it.relation.may_have(name)) {
                let cause = format!("the {side} side of a join has no column {shown}");
                self.flag(Rule::UnknownColumn, cause);
            }
        }
        right.iter_mut().for_each(|source| source.merged.push(name.into()));
    }

    fn merge_all(&mut self, left: &[Source], right: &mut [Source]) {
        let columns = right.iter().flat_map(|source| &source.relation.columns);
        let names = columns.filter_map(|column| column.name.clone());
        let shared: Vec<_> = names.filter(|it| !columns_named(left, it).is_empty()).collect();
        let is_known = |it: &Source| !it.relation.may_have("(");
        if shared.is_empty() && left.iter().chain(&*right).all(is_known) {
            self.flag(Rule::QueryShape, "the sides of a NATURAL JOIN share no column".into());
        }
        shared.iter().for_each(|name| self.merge(name, left, right));
    }

    fn factor(&mut self, factor: &Factor, lateral: &Scope) -> Vec<Source> {
        let (name, mut relation) = match &factor.rows {
            Rows::File => (None, Rc::new(Relation::open())),
            Rows::Named(path) => (path.last().cloned(), self.named_relation(path)),
            Rows::Call(call) => {
                (call.path.last().cloned(), self.table_call(call, factor.columns.len(), lateral))
            }
            Rows::Query(query) => (None, Rc::new(self.query(query, Some(lateral), None))),
            Rows::Joined(joined) => {
                let sources = self.joined(joined, lateral);
                if factor.alias.is_none() {
                    return sources;
                }
                let (columns, is_open) = self.star(&Star::default(), &Scope::over(&sources, None));
                (None, Rc::new(self.relation(columns, is_open)))
            }
        };
        if !factor.columns.is_empty() {
            self.check_width(&relation, &factor.columns);
            relation = Rc::new(self.renamed(&relation, &factor.columns));
        }
        vec![Source { name: factor.alias.clone().or(name), relation, merged: Vec::new() }]
    }

    fn named_relation(&mut self, path: &[String]) -> Rc<Relation> {
        let names = &self.resolved.names;
        let (name, qualifier) = (&path[path.len() - 1], &path[..path.len() - 1]);
        if let Some(cte) = self.ctes.iter_mut().rfind(|it| qualifier.is_empty() && it.name == *name)
        {
            let (relation, mut outcome) = (cte.relation.clone(), std::mem::take(&mut cte.outcome));
            if self.is_quiet {
                outcome.faults.clear();
            }
            self.outcome.absorb(outcome);
            return relation;
        }
        let key = Key::new(SqlNamespace::Relation, qualifier, name);
        // The keys to try, and how many of them certainly refer to this catalog. The others are
        // guesses that the first qualifier is the name under which the catalog is attached.
        let (candidates, certain) = match qualifier {
            [] => (vec![key.in_schema(self.schema), key.in_schema(MAIN)], 2),
            [_] => (vec![key.clone(), key.in_schema(MAIN)], 1),
            [_, schema @ ..] => (vec![key, Key::new(SqlNamespace::Relation, schema, name)], 0),
        };
        let is_inside = qualifier.is_empty() || certain == 1 && names.has_schema(&qualifier[0]);
        if !is_inside && certain == 1 && names.has_relation_anywhere(name) {
            self.check_schema_name(&qualifier[0]);
        }
        let candidates = &candidates[..if is_inside { certain } else { 2 }];
        let Some(at) = candidates.iter().position(|key| names.has(key)) else {
            self.outcome.objects.extend(candidates.iter().cloned());
            if is_inside {
                self.flag_unknown_table(path);
            }
            return Rc::new(Relation::open());
        };
        let key = &candidates[at];
        self.outcome.objects.insert(key.clone());
        // A name in a macro is looked up in the caller's schema, so another candidate may be the
        // one that is used.
        let other =
            candidates.iter().find(|it| self.signature.is_some() && *it != key && names.has(it));
        self.outcome.objects.extend(other.cloned());
        let is_presumed = !is_inside || other.is_some();
        let relation = names.columns(key).or_else(|| {
            let waiting = self.outcome.waits_for.len();
            let bound = self.bound(names.definition(key, Form::Query)?);
            // Do not wait for a guessed match, which could report a false cycle: a view may select
            // from a view of the same name in another database.
            if is_presumed {
                self.outcome.waits_for.truncate(waiting);
            }
            bound?.relations.first().cloned()
        });
        match relation {
            Some(relation) if is_presumed => Rc::new(relation.presumed()),
            relation => relation.unwrap_or_else(|| Rc::new(Relation::open())),
        }
    }

    fn flag_unknown_table(&mut self, path: &[String]) {
        let (names, name) = (&self.resolved.names, &*path[path.len() - 1]);
        let is_callers = self.signature.is_some() && path.len() == 1;
        if is_callers && names.has_relation_anywhere(name) {
            self.outcome.objects.insert(Key::new(SqlNamespace::Relation, &[], name));
            return;
        }
        if SYSTEM_VIEWS.iter().any(|prefix| name.starts_with(prefix))
            || name.contains(['.', '/', '\\'])
            || path.len() > 1 && FILE_ENDINGS.contains(&name)
        {
            return;
        }
        let hint = match names.has_relation_anywhere(name) {
            true => Some("; another schema has one of that name".to_owned()),
            false => did_you_mean(name, names.relation_names().take(1000)),
        };
        let cause = format!("it reads {}, which the catalog lacks", Dotted(path));
        let rule = if is_callers { Rule::MacroTable } else { Rule::UnknownTable };
        self.flag(rule, cause + &hint.unwrap_or_default());
    }
}
