//! Constraints, matched by what they demand before what they are called.

use foldhash::{HashMap, HashSet};

use super::columns::ColumnChanges;
use super::draft::{Draft, Place, StepRef};
use super::pairing::Unpaired;
use super::rules::{Rule, Rules};
use super::{Class, Kind};
use crate::model::ConstraintKind::{self, PrimaryKey};

pub(super) const REMOVED: &str =
    "Readers can no longer rely on it. This is one-way: apply will not add it back unless allowed.";
pub(super) const ADDED: &str = "Existing rows may break it, and writes that worked may be refused.";
const KEY_CHANGED: &str = "What identifies a row changes for readers, writers and foreign keys.";

/// The step that each constraint comes, goes or changes with, by its id on either side.
pub(super) type ConstraintChanges<'a> = HashMap<&'a str, StepRef>;

pub(super) fn compare<'a>(
    draft: &mut Draft<'a>,
    table: &Place<'a>,
    (old, new): &(Rules<'a>, Rules<'a>),
    columns: &ColumnChanges,
) -> ConstraintChanges<'a> {
    let mut steps = Steps { draft, table, changes: ConstraintChanges::default() };
    let mut rules = Unpaired::new(&old.all, &new.all);
    let mut kept = rules.pair_by(|rule| (&rule.demand, rule.id));
    kept.extend(rules.pair_by(|rule| (&rule.demand, rule.declared_name)));
    kept.extend(rules.pair_by(|rule| &rule.demand));
    let unsettled: HashSet<_> = rules.old.iter().chain(&rules.new).map(|rule| rule.kind).collect();

    let mut altered = rules.pair_some_by(|rule| (rule.kind == PrimaryKey).then_some(()));
    rules.old.retain(|rule| !steps.goes_with_columns(rule, columns));
    rules.new.retain(|rule| !steps.comes_with_column(rule, columns));
    altered.extend(rules.pair_some_by(|rule| Some((rule.kind, rule.declared_name?))));
    altered.extend(rules.pair_some_by(|rule| Some((rule.kind, rule.id?))));
    altered.extend(rules.pair_by(|rule| (rule.kind, &rule.columns)));

    let ids = |rules: &Rules<'a>| rules.all.iter().map(|rule| rule.id).collect::<HashSet<_>>();
    let (old_ids, new_ids) = (ids(old), ids(new));
    for (old, new) in kept {
        // Ids that count up shift when a constraint before them comes or goes.
        let renumbered = unsettled.contains(&old.kind)
            && (old_ids.contains(&new.id) || new_ids.contains(&old.id));
        let has_ids = old.id.is_some() && new.id.is_some();
        if old.extras != new.extras {
            steps.altered(old, new);
        } else if has_ids
            && (old.declared_name != new.declared_name || old.id != new.id && !renumbered)
        {
            steps.renamed(old, new);
        }
    }
    altered.into_iter().for_each(|(old, new)| steps.altered(old, new));
    rules.old.into_iter().for_each(|rule| steps.dropped(rule));
    rules.new.into_iter().for_each(|rule| steps.added(rule));
    steps.changes
}

/// The class and consequence of a new demand of this kind.
fn demanding(kind: ConstraintKind) -> (Class, &'static str) {
    if kind == PrimaryKey { (Class::Breaking, KEY_CHANGED) } else { (Class::Tightening, ADDED) }
}

struct Steps<'a, 's> {
    draft: &'s mut Draft<'a>,
    table: &'s Place<'a>,
    changes: ConstraintChanges<'a>,
}

impl<'a> Steps<'a, '_> {
    fn add(&mut self, kind: Kind, class: Class, rule: &Rule<'a>, consequence: String) -> StepRef {
        let step =
            self.draft.add(kind, class, &self.table.part(&rule.id_detail(), ""), consequence);
        self.draft.step(step).constraint_id = rule.id.map(str::to_owned);
        self.note(rule, step);
        step
    }

    fn note(&mut self, rule: &Rule<'a>, step: StepRef) {
        self.changes.extend(rule.id.map(|id| (id, step)));
    }

    /// If a rule names only dropped columns, makes it part of their steps.
    fn goes_with_columns(&mut self, rule: &Rule<'a>, columns: &ColumnChanges) -> bool {
        let steps: Option<Vec<_>> = rule.columns.iter().map(|c| columns.dropping(c)).collect();
        let Some(steps) = steps.filter(|steps| !steps.is_empty()) else { return false };
        for step in steps {
            self.draft.step(step).includes.push(rule.described());
            self.note(rule, step);
        }
        true
    }

    /// If a rule names only one new column, makes it part of that step, which then has the rule's class.
    fn comes_with_column(&mut self, rule: &Rule<'a>, columns: &ColumnChanges) -> bool {
        let [column] = rule.columns.as_slice() else { return false };
        let Some(adding) = columns.adding(column) else { return false };
        let (class, consequence) = match demanding(rule.kind) {
            (Class::Tightening, _) => {
                (Class::Tightening, "It brings rules, so writes that worked may be refused.")
            }
            other => other,
        };
        let step = self.draft.step(adding);
        if !step.consequence.contains(consequence) {
            // The sentence about the key comes last, in whatever order the rules do.
            let at = step.consequence.find(KEY_CHANGED).map_or(step.consequence.len(), |at| at - 1);
            step.consequence.insert_str(at, &format!(" {consequence}"));
        }
        step.class = step.class.max(class);
        step.includes.push(rule.described());
        self.note(rule, adding);
        true
    }

    fn dropped(&mut self, rule: &Rule<'a>) {
        let (class, follows) = match rule.kind {
            PrimaryKey => (Class::Breaking, KEY_CHANGED),
            _ => (Class::Relaxing, REMOVED),
        };
        let consequence = format!("Drops {} from {}. {follows}", rule.described(), self.table);
        self.add(Kind::DropConstraint, class, rule, consequence);
    }

    fn added(&mut self, rule: &Rule<'a>) {
        let (class, follows) = demanding(rule.kind);
        let consequence = format!("Adds {} to {}. {follows}", rule.described(), self.table);
        self.add(Kind::AddConstraint, class, rule, consequence);
    }

    fn altered(&mut self, old: &Rule<'a>, new: &Rule<'a>) {
        let (class, follows) = if old.extras == new.extras {
            demanding(new.kind)
        } else {
            (Class::Breaking, "It differs in a field that no rule explains.")
        };
        let consequence =
            format!("Changes {} of {} to {}. {follows}", old.described(), self.table, new.sql);
        let step = self.add(Kind::AlterConstraint, class, old, consequence);
        self.note(new, step);
    }

    fn renamed(&mut self, old: &Rule<'a>, new: &Rule<'a>) {
        let consequence = format!(
            "Renames {} of {} to {}. It demands the same.",
            old.described(),
            self.table,
            new.names().unwrap_or_default()
        );
        let step = self.add(Kind::RenameConstraint, Class::Safe, old, consequence);
        self.note(new, step);
    }
}
