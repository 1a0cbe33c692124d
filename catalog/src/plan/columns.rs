//! Compares columns, and the fields of ordinary structs at any depth.

use std::collections::BTreeSet;

use arrow_schema::{DataType, Field, Fields, Schema};
use foldhash::{HashMap, HashSet};

use super::constraints::{ADDED, REMOVED};
use super::draft::{Draft, Place, StepRef};
use super::normalized::TableConstraints;
use super::pairing::UnpairedItems;
use super::text::{escaped_path, excerpt, shown, shown_path, type_of};
use super::types::{self, TYPE_KEYS, TypeChange};
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, values};
use crate::analysis::defaults::{default_sql, fills_a_row};
use crate::model::{Path, SqlExpression, TextMap, keys};

/// The two metadata keys for a default and for a generated expression: the record, then raw SQL.
const DEFAULT: [&str; 2] = [keys::DEFAULT, keys::LEGACY_DEFAULT];
const GENERATED: [&str; 2] = [keys::GENERATED, keys::LEGACY_GENERATED];
const WIDENED: &str = "Every old value fits, and readers may now see others. This is one-way.";

/// The changes to a table's columns.
#[derive(Default)]
pub(super) struct ColumnChanges {
    dropped: HashMap<Path, StepRef>,
    added: HashMap<Path, StepRef>,
    /// Added columns whose default supplies a non-NULL value when a write omits them.
    pub(super) defaulted: HashSet<Path>,
    /// Top-level columns that are added, dropped or retyped.
    pub(super) replaced: HashSet<String>,
    /// Top-level columns that differ in any way, including their position.
    pub(super) edited: HashSet<String>,
}

impl ColumnChanges {
    /// The step that drops this column or an enclosing struct.
    pub(super) fn dropping(&self, path: &[String]) -> Option<StepRef> {
        covering(&self.dropped, path)
    }

    /// The step that adds this column or an enclosing struct.
    pub(super) fn adding(&self, path: &[String]) -> Option<StepRef> {
        covering(&self.added, path)
    }
}

fn covering(steps: &HashMap<Path, StepRef>, path: &[String]) -> Option<StepRef> {
    (1..=path.len()).find_map(|length| steps.get(&path[..length]).copied())
}

pub(super) fn compare<'a>(
    draft: &mut Draft<'a>,
    table: &Place<'a>,
    (old, new): (&Schema, &Schema),
    constraints: &(TableConstraints<'a>, TableConstraints<'a>),
) -> ColumnChanges {
    let mut comparison = Comparison { draft, constraints, changes: ColumnChanges::default() };
    comparison.fields(table, old.fields(), new.fields());
    comparison.changes
}

struct Comparison<'a, 'c> {
    draft: &'c mut Draft<'a>,
    constraints: &'c (TableConstraints<'a>, TableConstraints<'a>),
    changes: ColumnChanges,
}

impl<'a> Comparison<'a, '_> {
    fn fields(&mut self, parent: &Place<'a>, old: &Fields, new: &Fields) {
        let mut fields = UnpairedItems::new(old.iter().enumerate(), new.iter().enumerate());
        let kept = fields.pair_by(|(_, field)| field.name());
        let reordered = !kept.is_sorted_by_key(|(_, (position, _))| *position);
        if reordered {
            let consequence = format!(
                "Reorders the columns of {parent}. SELECT * and anything that uses column positions get different values."
            );
            let step = self.draft.add(Kind::ReorderColumns, Class::Breaking, parent, consequence);
            let [old, new] =
                [old, new].map(|it| values::list(it.iter().map(|it| shown(it.name()))));
            self.draft.show(step, Some(&old), Some(&new));
        }
        let last_kept = kept.iter().map(|(_, (position, _))| *position).max();
        for ((_, old), (_, new)) in kept {
            if reordered || old != new {
                let place = parent.column(new.name());
                self.changes.edited.insert(place.column_path()[0].clone());
                self.field(&place, old, new);
            }
        }
        for (_, dropped) in fields.old {
            let place = parent.column(dropped.name());
            let consequence =
                format!("Drops {place} ({}). Queries that use it fail.", type_of(dropped));
            let step = self.draft.add(Kind::DropColumn, Class::Breaking, &place, consequence);
            self.draft.show(step, Some(&values::column(dropped)), None);
            self.changes.dropped.insert(place.column_path().clone(), step);
            self.note_replaced(&place);
        }
        for (position, added) in fields.new {
            self.added(&parent.column(added.name()), added, Some(position) < last_kept);
        }
    }

    fn note_replaced(&mut self, place: &Place<'a>) {
        let column = &place.column_path()[0];
        self.changes.replaced.insert(column.clone());
        self.changes.edited.insert(column.clone());
    }

    fn added(&mut self, place: &Place<'a>, field: &Field, shifts_others: bool) {
        let mut consequence = format!("Adds {place} ({}).", type_of(field));
        if shifts_others {
            consequence += " The columns after it move by one position, which SELECT * and inserts without a column list notice.";
        }
        // If the column comes with a constraint, `constraints.rs` may raise this class later.
        let mut class = Class::Safe;
        let path = place.column_path();
        match default_sql(field).filter(|_| path.len() == 1).map(|sql| fills_a_row(field, &sql)) {
            Some(Ok(true)) => _ = self.changes.defaulted.insert(path.clone()),
            Some(Err(cause)) => {
                class = Class::Tightening;
                consequence += &format!(" Writes that leave it out may be refused: {cause}.");
            }
            _ if !field.is_nullable() && !self.constraints.1.require(path) => {
                class = Class::Tightening;
                consequence += " It cannot be null, so writes that leave it out may be refused.";
            }
            _ => {}
        }
        let step = self.draft.add(Kind::AddColumn, class, place, consequence);
        self.draft.show(step, None, Some(&values::column(field)));
        self.changes.added.insert(place.column_path().clone(), step);
        self.note_replaced(place);
    }

    fn field(&mut self, place: &Place<'a>, old: &Field, new: &Field) {
        let same_for = |key: &str| old.metadata().get(key) == new.metadata().get(key);
        let mut documentation = vec![[old, new].map(|field| field.metadata().get(keys::COMMENT))];
        match (ordinary_struct(old), ordinary_struct(new)) {
            (Some(old), Some(new)) => self.fields(place, old, new),
            _ => match types::compare(old, new) {
                TypeChange::None => {
                    let [old, new] = [old, new].map(|field| same::children(field.data_type()));
                    documentation.extend(same::documentation(old, new));
                }
                change => self.retyped(place, old, new, change),
            },
        }
        self.draft.comments(place, documentation);
        self.draft.tags(place, &tags(old), &tags(new));
        self.nullability(place, old, new);

        let mut unexplained = UnexplainedChanges::between(old, new);
        for (what, spellings) in [("its default", DEFAULT), ("its generated expression", GENERATED)]
        {
            let (old, new) = (expression(old, spellings), expression(new, spellings));
            let same = same::optional(old.as_ref(), new.as_ref(), same_expression);
            unexplained
                .unless(same, what, |it| values::optional(expression(it, spellings), |e| e.sql));
        }
        let all_keys: BTreeSet<_> = old.metadata().keys().chain(new.metadata().keys()).collect();
        for key in all_keys.into_iter().filter(|key| !is_explained(key, old, new)) {
            let what = format!("metadata {}", shown(key));
            unexplained.unless(same_for(key), &what, |it| values::text(it.metadata().get(key)));
        }
        unexplained.report(self.draft, Kind::AlterColumn, place);
    }

    fn retyped(&mut self, place: &Place<'a>, old: &Field, new: &Field, change: TypeChange) {
        let mut names = [old, new].map(crate::sql_type_name);
        if names[0] == names[1] {
            names = [old, new].map(|field| format!("{} (Arrow {})", names[0], arrow_type(field)));
        }
        let [before, after] = names.each_ref().map(|name| excerpt(name));
        let (class, verb, follows) = match change {
            TypeChange::Widened => (Class::Relaxing, "Widens", WIDENED),
            _ => (Class::Breaking, "Changes", "What uses it may fail or see other values."),
        };
        let consequence = format!("{verb} the type of {place} from {before} to {after}. {follows}");
        let step = self.draft.add(Kind::RetypeColumn, class, place, consequence);
        self.draft.show(step, Some(&names[0]), Some(&names[1]));
        self.note_replaced(place);
    }

    /// Handles a rare case of 2.2: the nullable flag changes on a field that no NOT NULL or primary
    /// key names on either side. Later wires require such a constraint on a non-nullable field. An
    /// ordinary added or dropped NOT NULL is handled in `constraints.rs`.
    fn nullability(&mut self, place: &Place<'a>, old: &Field, new: &Field) {
        let path = place.column_path();
        let has_record = self.constraints.0.require(path) || self.constraints.1.require(path);
        if has_record || old.is_nullable() == new.is_nullable() {
            return;
        }
        let table = place.table();
        let constraint = format!("NOT NULL ({})", shown_path(path));
        let (kind, class, consequence) = if new.is_nullable() {
            (
                Kind::DropConstraint,
                Class::Relaxing,
                format!("Drops {constraint} from {table}. {REMOVED}"),
            )
        } else {
            (
                Kind::AddConstraint,
                Class::Tightening,
                format!("Adds {constraint} to {table}. {ADDED}"),
            )
        };
        let part = table.part(&format!("not_null:{}", escaped_path(path)), "");
        let step = self.draft.add(kind, class, &part, consequence);
        let [before, after] = [old, new].map(|it| (!it.is_nullable()).then_some(&*constraint));
        self.draft.show(step, before, after);
        self.draft.step(step).column_path = Some(path.clone());
    }
}

fn ordinary_struct(field: &Field) -> Option<&Fields> {
    let is_special = |key: &String| TYPE_KEYS.contains(&key.as_str());
    match field.data_type() {
        DataType::Struct(fields) if !field.metadata().keys().any(is_special) => Some(fields),
        _ => None,
    }
}

fn arrow_type(field: &Field) -> String {
    field.extension_type_name().map_or_else(|| field.data_type().to_string(), str::to_owned)
}

/// Whether some other comparison looks at this metadata key.
fn is_explained(key: &str, old: &Field, new: &Field) -> bool {
    let has = |field: &Field, key| field.metadata().contains_key(key);
    let either_has_both = |spellings: [&str; 2]| {
        [old, new]
            .iter()
            .any(|field| spellings.iter().all(|key| field.metadata().contains_key(key)))
    };
    match key {
        keys::COMMENT | keys::TAGS | keys::DEFAULT | keys::GENERATED => true,
        // If a field has both keys, `expression` reads only the record, so the raw SQL has not been
        // compared.
        keys::LEGACY_DEFAULT => !either_has_both(DEFAULT),
        keys::LEGACY_GENERATED => !either_has_both(GENERATED),
        keys::GENERATION => has(old, keys::GENERATED) != has(new, keys::GENERATED),
        _ => TYPE_KEYS.contains(&key),
    }
}

/// Parses a column's tags, so that the order and spacing of their JSON do not matter.
fn tags(field: &Field) -> TextMap {
    field.metadata().get(keys::TAGS).map_or_else(TextMap::new, |json| {
        serde_json::from_str(json).unwrap_or_else(|_| TextMap::from([(json.clone(), None)]))
    })
}

fn expression(field: &Field, [record, raw]: [&str; 2]) -> Option<SqlExpression> {
    let bare = |sql: &String| SqlExpression::scalar(&[], sql);
    match field.metadata().get(record) {
        Some(text) => Some(SqlExpression::from_metadata(text).unwrap_or_else(|_| bare(text))),
        None => field.metadata().get(raw).map(bare),
    }
}

/// Compares expressions. Raw SQL has no schema path and means the table's own, so the paths are
/// ignored if either side is raw.
fn same_expression(old: &SqlExpression, new: &SqlExpression) -> bool {
    if old.schema_path.is_empty() || new.schema_path.is_empty() {
        let [old, new] =
            [old, new].map(|e| SqlExpression { schema_path: Path::new(), ..e.clone() });
        return same::expression(&old, &new);
    }
    same::expression(old, new)
}
