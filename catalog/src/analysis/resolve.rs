//! Binds every view and macro of a catalog, each after those that it depends on.
//!
//! The order is found with an explicit stack, so a long chain of views needs no deep recursion.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::bind::Binder;
use super::names::{Definition, Key, Names, SqlNamespace};
use super::relation::{Flow, Origin, Relation};
use crate::Rule;
use crate::model::Catalog;
use crate::query::{self, Failure, Form, Tree};
use crate::report::Dotted;
use crate::tokens::Tokens;

/// The most faults that are kept for one view or macro.
const FAULTS: usize = 8;

/// The faults and dependencies that were found by binding some SQL.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    /// The reasons why DuckDB would refuse the SQL.
    pub(crate) faults: Vec<(Rule, String)>,
    /// The objects that the SQL names, whether or not they exist.
    pub(crate) objects: HashSet<Key>,
    /// The columns that the SQL depends on by name or by position.
    pub(crate) named: HashSet<Origin>,
    /// The columns that the SQL selects through `*`.
    pub(crate) starred: HashSet<Origin>,
    /// Each widened column that reaches an operation which is not known to take its new type.
    pub(crate) doubts: HashSet<(Origin, String)>,
    /// If the SQL could not be parsed: its words in lower case, and whether each ever occurs
    /// without a qualifier.
    pub(crate) words: HashMap<String, bool>,
    /// Whether the SQL's dependencies cannot be determined from its text.
    pub(crate) is_unreadable: bool,
    /// The indices of the definitions that the SQL uses and that are not bound yet.
    pub(super) waits_for: Vec<usize>,
}

impl Outcome {
    pub(super) fn flag(&mut self, rule: Rule, cause: String) {
        let fault = (rule, cause);
        if !self.is_full() && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.faults.len() >= FAULTS
    }

    pub(super) fn absorb(&mut self, other: Self) {
        other.faults.into_iter().for_each(|(rule, cause)| self.flag(rule, cause));
        self.objects.extend(other.objects);
        self.named.extend(other.named);
        self.starred.extend(other.starred);
        self.doubts.extend(other.doubts);
        self.words.extend(other.words);
        self.is_unreadable |= other.is_unreadable;
        self.waits_for.extend(other.waits_for);
    }
}

/// A view or macro that has been bound.
#[derive(Default)]
pub(crate) struct BoundDefinition {
    pub(crate) outcome: Outcome,
    /// The columns of a view, or of each overload of a table macro.
    pub(super) relations: Vec<Rc<Relation>>,
    /// Whether a scalar macro uses every parameter, and none inside a subquery, a lambda or a
    /// possible aggregate. If so, a call's arguments are checked as part of the calling clause.
    pub(super) is_transparent: bool,
    /// The flow of a scalar macro's result.
    pub(super) flow: Flow,
}

/// A cache of parse results by SQL text, so that two revisions of a catalog share the parsing.
#[derive(Default)]
pub(crate) struct ParseCache<'a>(HashMap<(&'a str, Form), Result<Tree, Failure>>);

/// A catalog with its views and macros bound.
pub(crate) struct ResolvedCatalog<'a> {
    pub(crate) names: Names<'a>,
    /// Parallel to `names.definitions`. An entry is `None` until its definition has been bound.
    pub(super) bound: Vec<Option<BoundDefinition>>,
}

impl<'a> ResolvedCatalog<'a> {
    pub(crate) fn of(catalog: &'a Catalog, trees: &mut ParseCache<'a>) -> Self {
        Self::with_widened(catalog, trees, HashSet::default())
    }

    /// Also follows the `widened` columns, and records their [`Outcome::doubts`].
    pub(crate) fn with_widened(
        catalog: &'a Catalog,
        trees: &mut ParseCache<'a>,
        widened: HashSet<Origin>,
    ) -> Self {
        let mut names = Names::of(catalog);
        names.widened = widened;
        let count = names.definitions.len();
        let mut resolved = Self { names, bound: (0..count).map(|_| None).collect() };
        // `has_begun` is set at the first attempt to bind a definition. Those that have begun but
        // are not bound form the dependency chain to the top of the stack, so waiting for one is a
        // cycle.
        let mut has_begun = vec![false; count];
        let mut stack: Vec<_> = (0..count).rev().collect();
        while let Some(&at) = stack.last() {
            if resolved.bound[at].is_some() {
                stack.pop();
                continue;
            }
            has_begun[at] = true;
            let mut bound = resolved.bind(at, trees);
            let waits_for = std::mem::take(&mut bound.outcome.waits_for);
            if waits_for.iter().any(|it| !has_begun[*it]) {
                stack.extend(waits_for.into_iter().filter(|it| !has_begun[*it]));
                continue;
            }
            if let Some(&other) = waits_for.first() {
                resolved.flag_cycle(at, other, &mut bound.outcome);
            }
            resolved.bound[at] = Some(bound);
        }
        resolved
    }

    pub(crate) fn outcome(&self, at: usize) -> &Outcome {
        &self.bound[at].as_ref().expect("every definition is bound").outcome
    }

    fn flag_cycle(&self, at: usize, other: usize, outcome: &mut Outcome) {
        // One overload of a macro may call another, which is not a cycle.
        if self.names.signatures[other].len() > 1 || self.names.signatures[at].len() > 1 {
            return;
        }
        let definition = self.names.definitions[other];
        let (schema, name) = definition.place();
        let path: Vec<_> = schema.iter().map(String::as_str).chain([name]).collect();
        let cause = match at == other {
            true => "it uses itself".to_owned(),
            false => {
                format!("it uses {} {}, which leads back to it", definition.noun(), Dotted(&path))
            }
        };
        outcome.flag(Rule::DefinitionCycle, cause);
    }

    fn bind(&self, at: usize, trees: &mut ParseCache<'a>) -> BoundDefinition {
        let definition = self.names.definitions[at];
        let (form, schema) = (definition.form(), definition.key().schema);
        let mut bound = BoundDefinition { is_transparent: true, ..BoundDefinition::default() };
        for (overload, sql) in definition.texts().into_iter().enumerate() {
            let mut binder = Binder::new(self, &schema, self.names.signatures[at].get(overload));
            let tree = trees.0.entry((sql, form)).or_insert_with(|| query::parse(sql, form));
            let mut relation = Relation::open();
            match (&*tree, definition) {
                (Ok(Tree::Query(query)), Definition::View(view)) => {
                    relation = binder.view(query, &view.aliases);
                }
                (Ok(Tree::Query(query)), _) => relation = binder.view(query, &[]),
                (Ok(Tree::Expression(expr)), _) => {
                    bound.is_transparent &= binder.scalar_macro(expr);
                    bound.flow.append(&mut binder.flow);
                }
                (Err(failure), _) => {
                    bound.is_transparent = false;
                    binder.outcome = unparsed(sql, failure);
                }
            }
            bound.relations.push(Rc::new(relation));
            bound.outcome.absorb(binder.outcome);
        }
        bound
    }
}

/// The outcome for SQL that could not be parsed. Any word in it may name an object in any schema.
fn unparsed(sql: &str, failure: &Failure) -> Outcome {
    let mut outcome = Outcome::default();
    if let Failure::Invalid(cause) = failure {
        outcome.flag(Rule::SqlSyntax, format!("it is not SQL: {cause}"));
        outcome.is_unreadable = true;
    }
    let mut is_qualified = false;
    for lexeme in Tokens::new(sql, 0) {
        let Ok(lexeme) = lexeme else { return Outcome { is_unreadable: true, ..outcome } };
        if let Some(word) = lexeme.name() {
            outcome.is_unreadable |= lexeme.is_any(&["query", "query_table"]);
            outcome.objects.extend(
                [SqlNamespace::Relation, SqlNamespace::Routine].map(|it| Key::new(it, &[], word)),
            );
            *outcome.words.entry(word.to_ascii_lowercase()).or_default() |= !is_qualified;
        }
        is_qualified = &sql[lexeme.span] == ".";
    }
    outcome
}
