//! Compares constraints. They are matched first by the condition that they enforce, and then by
//! name.

use foldhash::{HashMap, HashSet};

use super::columns::ColumnChanges;
use super::draft::{Draft, Place, StepRef};
use super::normalized::{NormalizedConstraint, TableConstraints};
use super::pairing::UnpairedItems;
use super::{Class, Kind};
use crate::model::ConstraintKind::{self, PrimaryKey};

pub(super) const REMOVED: &str =
    "Readers can no longer rely on it. This is one-way: apply will not add it back unless allowed.";
pub(super) const ADDED: &str = "Existing rows may break it, and writes that worked may be refused.";
const KEY_CHANGED: &str = "What identifies a row changes for readers, writers and foreign keys.";

/// The step that adds, drops or changes each constraint, by its old or new id.
pub(super) type ConstraintChanges<'a> = HashMap<&'a str, StepRef>;

pub(super) fn compare<'a>(
    draft: &mut Draft<'a>,
    table: &Place<'a>,
    (old, new): &(TableConstraints<'a>, TableConstraints<'a>),
    columns: &ColumnChanges,
) -> ConstraintChanges<'a> {
    let mut steps = Steps { draft, table, changes: ConstraintChanges::default() };
    let mut constraints = UnpairedItems::new(&old.all, &new.all);
    let mut kept = constraints.pair_by(|constraint| (&constraint.condition, constraint.id));
    kept.extend(
        constraints.pair_by(|constraint| (&constraint.condition, constraint.declared_name)),
    );
    kept.extend(constraints.pair_by(|constraint| &constraint.condition));
    kept.extend(constraints.pair_some_by(NormalizedConstraint::meaning));
    let changed_kinds: HashSet<_> =
        constraints.old.iter().chain(&constraints.new).map(|constraint| constraint.kind).collect();

    let mut altered =
        constraints.pair_some_by(|constraint| (constraint.kind == PrimaryKey).then_some(()));
    constraints.old.retain(|constraint| !steps.dropped_with_columns(constraint, columns));
    constraints.new.retain(|constraint| !steps.added_with_column(constraint, columns));
    altered.extend(
        constraints.pair_some_by(|constraint| Some((constraint.kind, constraint.declared_name?))),
    );
    altered.extend(constraints.pair_some_by(|constraint| Some((constraint.kind, constraint.id?))));
    altered.extend(constraints.pair_by(|constraint| (constraint.kind, &constraint.columns)));

    let ids = |constraints: &TableConstraints<'a>| {
        constraints.all.iter().map(|constraint| constraint.id).collect::<HashSet<_>>()
    };
    let (old_ids, new_ids) = (ids(old), ids(new));
    for (old, new) in kept {
        // Numbered ids shift when an earlier constraint is added or dropped, which is not a rename.
        // A reformatted CHECK is not renamed either, although a description derives its id from its
        // text.
        let renumbered = old.condition != new.condition
            || changed_kinds.contains(&old.kind)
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
    constraints.old.into_iter().for_each(|constraint| steps.dropped(constraint));
    constraints.new.into_iter().for_each(|constraint| steps.added(constraint));
    steps.changes
}

/// The class and consequence of adding a constraint of this kind.
fn effect_of_adding(kind: ConstraintKind) -> (Class, &'static str) {
    if kind == PrimaryKey { (Class::Breaking, KEY_CHANGED) } else { (Class::Tightening, ADDED) }
}

struct Steps<'a, 's> {
    draft: &'s mut Draft<'a>,
    table: &'s Place<'a>,
    changes: ConstraintChanges<'a>,
}

impl<'a> Steps<'a, '_> {
    fn add(
        &mut self,
        kind: Kind,
        class: Class,
        constraint: &NormalizedConstraint<'a>,
        consequence: String,
    ) -> StepRef {
        let step =
            self.draft.add(kind, class, &self.table.part(&constraint.id_detail(), ""), consequence);
        self.draft.step(step).constraint_id = constraint.id.map(str::to_owned);
        self.note(constraint, step);
        step
    }

    fn note(&mut self, constraint: &NormalizedConstraint<'a>, step: StepRef) {
        self.changes.extend(constraint.id.map(|id| (id, step)));
    }

    /// If a constraint names only dropped columns, includes it in their steps and returns true.
    fn dropped_with_columns(
        &mut self,
        constraint: &NormalizedConstraint<'a>,
        columns: &ColumnChanges,
    ) -> bool {
        let steps: Option<Vec<_>> =
            constraint.columns.iter().map(|c| columns.dropping(c)).collect();
        let Some(steps) = steps.filter(|steps| !steps.is_empty()) else { return false };
        for step in steps {
            self.draft.step(step).includes.push(constraint.described());
            self.note(constraint, step);
        }
        true
    }

    /// If a constraint names only one new column, includes it in that column's step, raises the
    /// step's class to the constraint's, and returns true.
    fn added_with_column(
        &mut self,
        constraint: &NormalizedConstraint<'a>,
        columns: &ColumnChanges,
    ) -> bool {
        let [column] = constraint.columns.as_slice() else { return false };
        let Some(adding) = columns.adding(column) else { return false };
        if constraint.kind == ConstraintKind::NotNull && columns.defaulted.contains(column) {
            self.draft.step(adding).includes.push(constraint.described());
            self.note(constraint, adding);
            return true;
        }
        let (class, consequence) = match effect_of_adding(constraint.kind) {
            (Class::Tightening, _) => (
                Class::Tightening,
                "It comes with constraints, so writes that worked may be refused.",
            ),
            other => other,
        };
        let step = self.draft.step(adding);
        if !step.consequence.contains(consequence) {
            // Keep the sentence about the primary key last, whatever the order of the constraints.
            let at = step.consequence.find(KEY_CHANGED).map_or(step.consequence.len(), |at| at - 1);
            step.consequence.insert_str(at, &format!(" {consequence}"));
        }
        step.class = step.class.max(class);
        step.includes.push(constraint.described());
        self.note(constraint, adding);
        true
    }

    fn dropped(&mut self, constraint: &NormalizedConstraint<'a>) {
        let (class, follows) = match constraint.kind {
            PrimaryKey => (Class::Breaking, KEY_CHANGED),
            _ => (Class::Relaxing, REMOVED),
        };
        let consequence =
            format!("Drops {} from {}. {follows}", constraint.described(), self.table);
        let step = self.add(Kind::DropConstraint, class, constraint, consequence);
        self.draft.show(step, Some(&constraint.sql), None);
    }

    fn added(&mut self, constraint: &NormalizedConstraint<'a>) {
        let (class, follows) = effect_of_adding(constraint.kind);
        let consequence = format!("Adds {} to {}. {follows}", constraint.described(), self.table);
        let step = self.add(Kind::AddConstraint, class, constraint, consequence);
        self.draft.show(step, None, Some(&constraint.sql));
    }

    fn altered(&mut self, old: &NormalizedConstraint<'a>, new: &NormalizedConstraint<'a>) {
        let (class, follows) = if old.extras == new.extras {
            effect_of_adding(new.kind)
        } else {
            (Class::Breaking, "It differs in a field whose effect is unknown.")
        };
        let consequence =
            format!("Changes {} of {} to {}. {follows}", old.described(), self.table, new.sql);
        let step = self.add(Kind::AlterConstraint, class, old, consequence);
        self.draft.show(step, Some(&old.sql), Some(&new.sql));
        self.note(new, step);
    }

    fn renamed(&mut self, old: &NormalizedConstraint<'a>, new: &NormalizedConstraint<'a>) {
        let consequence = format!(
            "Renames {} of {} to {}. Its condition is unchanged.",
            old.described(),
            self.table,
            new.names().unwrap_or_default()
        );
        let step = self.add(Kind::RenameConstraint, Class::Safe, old, consequence);
        self.draft.show(step, old.names().as_deref(), new.names().as_deref());
        self.note(new, step);
    }
}
