//! Binds every view and macro of a catalog, each after those that it uses.
//!
//! The order is found with an explicit stack, so a long chain of views needs no deep recursion.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::bind::Binder;
use super::names::{Definition, Key, Names, Space};
use super::relation::{Origin, Relation};
use crate::Rule;
use crate::model::Catalog;
use crate::query::{self, Failure, Form, Tree};
use crate::report::Dotted;
use crate::tokens::Tokens;

/// The most faults that are kept for one view or macro.
const FAULTS: usize = 8;

/// What binding some SQL found.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    /// Why DuckDB would refuse it.
    pub(crate) faults: Vec<(Rule, String)>,
    /// The objects that it names, whether or not they exist.
    pub(crate) objects: HashSet<Key>,
    /// The columns that it needs by name or by position.
    pub(crate) named: HashSet<Origin>,
    /// The columns that a star takes.
    pub(crate) starred: HashSet<Origin>,
    /// The words of SQL that was left unread, in lower case, and whether each stands unqualified.
    pub(crate) words: HashMap<String, bool>,
    /// What it uses cannot be told from its text.
    pub(crate) is_unreadable: bool,
    /// The definitions that it uses and that are not bound yet.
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
        self.words.extend(other.words);
        self.is_unreadable |= other.is_unreadable;
        self.waits_for.extend(other.waits_for);
    }
}

/// A view or macro that has been bound.
#[derive(Default)]
pub(crate) struct Bound {
    pub(crate) outcome: Outcome,
    /// The columns of a view, or of each overload of a table macro.
    pub(super) relations: Vec<Rc<Relation>>,
    /// Whether a scalar macro evaluates each argument where it is called, outside any aggregate.
    pub(super) is_transparent: bool,
}

/// The tree of each text, so that two revisions of a catalog share the work.
#[derive(Default)]
pub(crate) struct Trees<'a>(HashMap<(&'a str, Form), Result<Tree, Failure>>);

/// A catalog with its views and macros bound.
pub(crate) struct Resolved<'a> {
    pub(crate) names: Names<'a>,
    /// In the order of `names.definitions`. While binding, `None` is one that is not bound yet.
    pub(super) bound: Vec<Option<Bound>>,
}

impl<'a> Resolved<'a> {
    pub(crate) fn of(catalog: &'a Catalog, trees: &mut Trees<'a>) -> Self {
        let names = Names::of(catalog);
        let count = names.definitions.len();
        let mut resolved = Self { names, bound: (0..count).map(|_| None).collect() };
        // A definition has begun once it waits for another. Those that have begun and are not bound
        // form the path to the one on top of the stack.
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
        // One overload may call another of its family.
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

    fn bind(&self, at: usize, trees: &mut Trees<'a>) -> Bound {
        let definition = self.names.definitions[at];
        let (form, schema) = (definition.form(), definition.key().schema);
        let mut bound = Bound { is_transparent: true, ..Bound::default() };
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
                    bound.is_transparent &= binder.scalar_macro(expr)
                }
                (Err(failure), _) => {
                    bound.is_transparent = false;
                    binder.outcome = unread(sql, failure);
                }
            }
            bound.relations.push(Rc::new(relation));
            bound.outcome.absorb(binder.outcome);
        }
        bound
    }
}

/// Without a tree, any word may name an object of any schema.
fn unread(sql: &str, failure: &Failure) -> Outcome {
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
            outcome
                .objects
                .extend([Space::Relation, Space::Routine].map(|it| Key::new(it, &[], word)));
            *outcome.words.entry(word.to_ascii_lowercase()).or_default() |= !is_qualified;
        }
        is_qualified = &sql[lexeme.span] == ".";
    }
    outcome
}
