//! Finds the views and macros that a step affects, directly or through other views and macros.
//!
//! A breaking step lists them as its dependents. Any other step becomes breaking if an unchanged
//! definition that used to work now fails to bind, binds a name to something else, or gives a
//! widened column to an operation that is not known to take it.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};

use super::text::qualified;
use super::{Class, Dependent, Kind, Step};
use crate::analysis::is_builtin;
use crate::analysis::names::{Key, MAIN, SqlNamespace};
use crate::analysis::relation::Origin;
use crate::analysis::resolve::{Outcome, ParseCache, ResolvedCatalog};
use crate::analysis::types::{Cast, Type};
use crate::query::same_meaning;
use crate::report::{Quoted, bounded};
use crate::{Catalog, Rule};

const MAX_LISTED: usize = 100;

/// For each key, the indices of the new catalog's definitions that use it.
type Users<K> = HashMap<K, Vec<usize>>;
/// Maps each definition that a step affects to the definition through which it is affected, or to
/// `None` if it is affected directly.
type ReachedDefinitions = BTreeMap<usize, Option<usize>>;

pub(super) struct Dependents<'a> {
    old: ResolvedCatalog<'a>,
    new: ResolvedCatalog<'a>,
    /// For each new definition, its index in the old catalog if it is unchanged and worked there.
    worked_before: Vec<Option<usize>>,
    /// The definitions that worked before and now have a fault.
    broken: BTreeMap<usize, Vec<(Rule, String)>>,
    by_object: Users<Key>,
    by_name: Users<Origin>,
    by_star: Users<Origin>,
    by_doubt: Users<Origin>,
    unreadable: Vec<usize>,
}

/// Whether a step can affect a view or a macro, so that its dependents must be searched for.
pub(super) fn may_affect_definitions(step: &Step) -> bool {
    use Kind::*;
    step.class == Class::Breaking
        || matches!(step.kind, AddColumn | RetypeColumn | AddTable | AddView)
        || matches!(step.kind, AddMacro | AlterMacro | AddFunction)
}

impl<'a> Dependents<'a> {
    pub(super) fn of(old: &'a Catalog, new: &'a Catalog, widened: HashSet<Origin>) -> Self {
        let mut trees = ParseCache::default();
        let old = ResolvedCatalog::of(old, &mut trees);
        let new = ResolvedCatalog::with_widened(new, &mut trees, widened);
        let mut by_doubt = Users::default();
        let (mut by_object, mut by_name, mut by_star) =
            (Users::default(), Users::default(), Users::default());
        let (mut worked_before, mut broken, mut unreadable) =
            (Vec::new(), BTreeMap::new(), Vec::new());
        for (at, definition) in new.names.definitions.iter().enumerate() {
            let (form, texts) = (definition.form(), definition.texts());
            // A macro that only gained overloads counts as unchanged, because it keeps its old
            // bodies.
            let is_kept = |sql: &&str| {
                texts.contains(sql) || texts.iter().any(|it| same_meaning(sql, it, form))
            };
            let before = (old.names.definition(&definition.key(), form))
                .filter(|it| old.names.definitions[*it].texts().iter().all(is_kept));
            let now = new.outcome(at);
            for outcome in [now].into_iter().chain(before.map(|it| old.outcome(it))) {
                note(&mut by_object, &outcome.objects, at);
                note(&mut by_name, &outcome.named, at);
                note(&mut by_star, &outcome.starred, at);
            }
            note(&mut by_doubt, now.doubts.iter().map(|(origin, _)| origin), at);
            if now.is_unreadable {
                unreadable.push(at);
            }
            let is_sound = |it: &Outcome| it.faults.iter().all(|it| !it.0.stops_deployment());
            let before = before.filter(|it| is_sound(old.outcome(*it)));
            if let Some(before) = before.map(|it| old.outcome(it)) {
                for fault in now.faults.iter().filter(|it| !before.faults.contains(it)) {
                    broken.entry(at).or_insert_with(Vec::new).push(fault.clone());
                }
            }
            worked_before.push(before);
        }
        Self { old, new, worked_before, broken, by_object, by_name, by_star, by_doubt, unreadable }
    }

    pub(super) fn follow(&self, step: &mut Step, targets: &[Key]) {
        if step.class == Class::Breaking {
            let mut reached = self.reached(step, targets, |at| self.broken.contains_key(&at));
            reached.retain(|at, _| !self.is_subject(*at, step));
            return self.list(step, &reached, &self.unreadable);
        }
        let harmed = self.harmed(step, targets);
        let Some((&first, cause)) = harmed.first_key_value() else { return };
        let (noun, name) = (self.new.names.definitions[first].noun(), self.name(first));
        step.consequence += &bounded(format_args!(" This breaks {noun} {name}: {cause}."));
        step.class = Class::Breaking;
        let harmed: Vec<_> = harmed.into_keys().collect();
        self.list(step, &self.with_users(&harmed), &[]);
    }

    fn is_subject(&self, at: usize, step: &Step) -> bool {
        let (schema, name) = self.new.names.definitions[at].place();
        schema == step.schema && Some(name) == step.name.as_deref()
    }

    fn name(&self, at: usize) -> String {
        let (schema, name) = self.new.names.definitions[at].place();
        qualified(schema, name)
    }

    fn users<'s>(&'s self, key: &Key) -> impl Iterator<Item = usize> + use<'s> {
        let users = [key, &key.in_schema("")].map(|key| self.by_object.get(key));
        users.into_iter().flatten().flatten().copied()
    }

    /// The definitions that use what a step changes, directly or indirectly. If a definition
    /// selects a changed column only through `*`, its own users are included only if `spreads`
    /// returns true for it, because they name the columns that they need.
    fn reached(
        &self,
        step: &Step,
        targets: &[Key],
        spreads: impl Fn(usize) -> bool,
    ) -> ReachedDefinitions {
        let Some(origin) = origin(step, targets) else {
            return self.with_users(&Vec::from_iter(targets.iter().flat_map(|it| self.users(it))));
        };
        let [named, starred] = [&self.by_name, &self.by_star]
            .map(|users| users.get(&origin).into_iter().flatten().copied());
        let unparsed = self.users(&origin.0).filter(|at| !self.new.outcome(*at).words.is_empty());
        let spreading = named.chain(unparsed).chain(starred.clone().filter(|at| spreads(*at)));
        let mut reached = self.with_users(&spreading.collect::<Vec<_>>());
        starred.for_each(|at| _ = reached.entry(at).or_default());
        reached
    }

    fn with_users(&self, direct: &[usize]) -> ReachedDefinitions {
        let mut reached: ReachedDefinitions = direct.iter().map(|at| (*at, None)).collect();
        let mut waiting: VecDeque<_> = reached.keys().copied().collect();
        while let Some(used) = waiting.pop_front() {
            for user in self.users(&self.new.names.definitions[used].key()) {
                reached.entry(user).or_insert_with(|| {
                    waiting.push_back(user);
                    Some(used)
                });
            }
        }
        reached
    }

    /// For a step that is not itself breaking: the definitions that it breaks, each with the cause.
    fn harmed(&self, step: &Step, targets: &[Key]) -> BTreeMap<usize, String> {
        let mut harmed = BTreeMap::new();
        let Some(target) = targets.first() else { return harmed };
        if !self.broken.is_empty() {
            let is_caused = |(rule, _): &&(Rule, String)| may_cause(step, *rule);
            for at in self.reached(step, targets, |_| true).into_keys() {
                let fault = self.broken.get(&at).and_then(|faults| faults.iter().find(is_caused));
                harmed.extend(fault.map(|(_, cause)| (at, cause.clone())));
            }
        }
        let worked = |at: &usize| self.worked_before[*at].is_some();
        if let Some(origin) = origin(step, targets) {
            if step.kind == Kind::AddColumn && step.column_path.iter().flatten().count() == 1 {
                let is_unparsed = |at: &usize| may_take_in(self.new.outcome(*at), &origin.1);
                let named = self.by_name.get(&origin).into_iter().flatten().copied();
                for at in named.chain(self.exposed(&origin).filter(is_unparsed)).filter(worked) {
                    let cause = "a name, a position or a pattern in it may now mean the new column";
                    harmed.entry(at).or_insert_with(|| cause.to_owned());
                }
            } else if step.kind == Kind::RetypeColumn {
                for (at, cause) in
                    self.doubted(step, &origin).into_iter().filter(|it| worked(&it.0))
                {
                    harmed.entry(at).or_insert(cause);
                }
            }
        } else if !self.old.names.has(target) {
            let hidden = target.in_schema(MAIN);
            let hides_builtin =
                target.namespace == SqlNamespace::Routine && is_builtin(&target.name);
            let meant_another = |at: &usize| {
                let before = self.worked_before[*at].map(|it| self.old.outcome(it));
                before.is_some_and(|it| it.objects.contains(&hidden))
                    && (hides_builtin || self.old.names.has(&hidden))
                    && self.new.outcome(*at).objects.contains(target)
            };
            for at in self.users(target).filter(meant_another) {
                let cause = "a name in it meant something else, and now means this";
                harmed.entry(at).or_insert_with(|| cause.to_owned());
            }
        }
        harmed
    }

    /// The definitions that a widening of `origin` may break, each with the cause.
    fn doubted(&self, step: &Step, origin: &Origin) -> Vec<(usize, String)> {
        let before = Type::named(step.before.as_deref().unwrap_or_default());
        let was_never_days = (before.is_number() || before.is_dated())
            && before.cast_to(&Type::INTEGER) == Cast::Never;
        let doubted = self.by_doubt.get(origin).into_iter().flatten().filter_map(|&at| {
            let doubts = self.new.outcome(at).doubts.iter().filter(|(it, _)| it == origin);
            let operations = doubts.map(|(_, operation)| operation.as_str());
            let first =
                operations.filter(|it| !(was_never_days && matches!(*it, "+" | "-"))).min()?;
            Some((
                at,
                format!("{} is not known to treat the new type as it did the old", Quoted(first)),
            ))
        });
        let is_named = |at: &usize| self.new.outcome(*at).words.contains_key(&*origin.1);
        let cause = "it names the column in SQL that cannot be analysed";
        let unparsed = self.exposed(origin).filter(is_named).map(|at| (at, cause.to_owned()));
        doubted.chain(unparsed).collect()
    }

    /// The definitions that can name a column: the users of its table, and of the definitions that
    /// select it through `*`.
    fn exposed(&self, origin: &Origin) -> impl Iterator<Item = usize> {
        let starring = self.by_star.get(origin).into_iter().flatten();
        let indirect = starring.flat_map(|at| self.users(&self.new.names.definitions[*at].key()));
        self.users(&origin.0).chain(indirect)
    }

    /// Sets the dependents of `step`: first the definitions in `reached`, then the `unreadable`
    /// ones, whose dependencies are unknown.
    fn list(&self, step: &mut Step, reached: &ReachedDefinitions, unreadable: &[usize]) {
        let others = unreadable.iter().filter(|at| !reached.contains_key(at));
        let mut all: Vec<_> = (reached.iter().map(|(at, through)| (false, *at, *through)))
            .chain(others.map(|at| (true, *at, None)))
            .collect();
        let definitions = &self.new.names.definitions;
        all.sort_unstable_by_key(|&(unreadable, at, through)| {
            (unreadable, through.is_some(), definitions[at].place(), definitions[at].noun())
        });
        step.dependents_omitted = all.len().saturating_sub(MAX_LISTED) as u64;
        let dependent = |&(unreadable, at, through): &(bool, usize, Option<usize>)| {
            let (schema, name) = definitions[at].place();
            Dependent {
                kind: definitions[at].noun(),
                object: self.name(at),
                schema: schema.to_vec(),
                name: name.to_owned(),
                unreadable,
                through: through.map(|it| self.name(it)),
            }
        };
        step.dependents = all.iter().take(MAX_LISTED).map(dependent).collect();
    }
}

fn note<'k, K>(users: &mut Users<K>, used: impl IntoIterator<Item = &'k K>, at: usize)
where
    K: Clone + Eq + std::hash::Hash + 'k,
{
    for key in used {
        let users = users.entry(key.clone()).or_default();
        if users.last() != Some(&at) {
            users.push(at);
        }
    }
}

/// Whether SQL that could not be parsed may use a new column: by its name, or through a clause that
/// takes every column. A PIVOT without GROUP BY groups by all the columns that it does not name.
fn may_take_in(outcome: &Outcome, column: &str) -> bool {
    let has = |word: &str| outcome.words.get(word) == Some(&true);
    [column, "columns", "unpivot", "pivot_longer"].into_iter().any(has)
        || (has("pivot") || has("pivot_wider")) && !has("group")
}

/// The top-level column that a step is about.
fn origin(step: &Step, targets: &[Key]) -> Option<Origin> {
    Some((targets.first()?.clone(), step.column_path.as_ref()?[0].to_ascii_lowercase().into()))
}

/// Whether `step` can cause a fault of `rule`. This keeps a fault from being blamed on an unrelated
/// step of the same plan.
fn may_cause(step: &Step, rule: Rule) -> bool {
    use Rule::*;
    match step.kind {
        Kind::RetypeColumn => matches!(rule, OperandType | MacroCall),
        Kind::AddColumn => matches!(rule, AmbiguousColumn | QueryShape | MacroParameterConflict),
        Kind::AddMacro | Kind::AlterMacro | Kind::AddFunction => {
            matches!(rule, MacroCall | DefinitionCycle)
        }
        _ => rule == DefinitionCycle,
    }
}
