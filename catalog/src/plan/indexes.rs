//! Compares indexes. A plain index affects only cost, and a unique index is also a constraint.

use super::constraints::{ADDED, REMOVED};
use super::draft::{Draft, Place, StepRef};
use super::normalized::ColumnNames;
use super::pairing::UnpairedItems;
use super::tables::{TableChange, TableChanges};
use super::text::{excerpt, joined, referred, shown_path};
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, sql, values};
use crate::model::{Index, IndexConstraintType, IndexDefinition, IndexKey, Path};

const COST: &str = "The cost of queries and writes changes.";
const PRIMARY: &str = "It enforces the primary key, so what identifies a row changes.";

pub(super) fn compare<'a>(
    draft: &mut Draft<'a>,
    old: &'a [Index],
    new: &'a [Index],
    tables: &TableChanges<'a>,
) {
    let mut indexes = UnpairedItems::new(old, new);
    for (old, new) in indexes.pair_by(|index| (&index.schema_path, &index.name)) {
        if old != new {
            compare_index(draft, old, new, tables);
        }
    }
    for index in indexes.old {
        let (place, table) = (place(index), table_of(index, tables));
        let dropped_by = match table {
            Some(TableChange::Dropped(step)) => Some(*step),
            _ => constraint_step(index, table).or_else(|| column_step(index, table)),
        };
        if let Some(step) = dropped_by.or_else(|| draft.dropped_schema(&index.schema_path)) {
            draft.include(step, &place);
            continue;
        }
        let (class, follows) = effect(own_uniqueness(index), IndexConstraintType::None);
        let consequence = format!("Drops {place} {}. {follows}", target(index));
        let step = draft.add(Kind::DropIndex, class, &place, consequence);
        draft.show(step, Some(&shape(index)), None);
    }
    for index in indexes.new {
        let (place, table) = (place(index), table_of(index, tables));
        if let Some(step) = constraint_step(index, table) {
            draft.include(step, &place);
            continue;
        }
        let (class, follows) = effect(IndexConstraintType::None, new_uniqueness(index, table));
        let consequence = format!("Adds {place} {}. {follows}", target(index));
        let step = draft.add(Kind::AddIndex, class, &place, consequence);
        draft.show(step, None, Some(&shape(index)));
    }
}

fn place(index: &Index) -> Place<'_> {
    Place::object("index", &index.schema_path, &index.name)
}

fn table_of<'t, 'a>(index: &'a Index, tables: &'t TableChanges<'a>) -> Option<&'t TableChange<'a>> {
    let table = &index.definition.table;
    tables.get(&(table.schema_path.as_slice(), table.name.to_ascii_lowercase()))
}

/// The step that changes the index's associated constraint.
fn constraint_step(index: &Index, table: Option<&TableChange>) -> Option<StepRef> {
    let TableChange::Altered { constraints, .. } = table? else { return None };
    constraints.get(index.definition.associated_constraint.as_ref()?.name.as_str()).copied()
}

/// If every column that the index names is dropped, returns the step that drops the first.
fn column_step(index: &Index, table: Option<&TableChange>) -> Option<StepRef> {
    let TableChange::Altered { old, columns, .. } = table? else { return None };
    let named = index.definition.keys.iter().flat_map(|key| match &key.expression {
        Some(expression) => ColumnNames::of(old).named_in(&expression.sql),
        None => key.column_path.iter().cloned().collect(),
    });
    let steps: Option<Vec<_>> = named.map(|path| columns.dropping(&path)).collect();
    steps?.first().copied()
}

/// The uniqueness that the index enforces by itself. An index with an associated constraint
/// enforces none of its own.
fn own_uniqueness(index: &Index) -> IndexConstraintType {
    match index.definition.associated_constraint {
        Some(_) => IndexConstraintType::None,
        None => index.definition.constraint_type,
    }
}

/// Like `own_uniqueness`, for an index of the new catalog. An index on a new table counts as
/// enforcing nothing, because it cannot refuse writes that used to work.
fn new_uniqueness(index: &Index, table: Option<&TableChange>) -> IndexConstraintType {
    match table {
        Some(TableChange::Added) => IndexConstraintType::None,
        _ => own_uniqueness(index),
    }
}

/// The class and consequence of changing an index's uniqueness from `old` to `new`.
fn effect(old: IndexConstraintType, new: IndexConstraintType) -> (Class, String) {
    use IndexConstraintType::{None, Primary, Unique};
    match (old, new) {
        (Primary, _) | (_, Primary) => (Class::Breaking, PRIMARY.to_owned()),
        (_, Unique) => (Class::Tightening, format!("Its keys must be unique. {ADDED}")),
        (Unique, None) => {
            (Class::Relaxing, format!("{COST} Its keys need no longer be unique. {REMOVED}"))
        }
        (None, None) => (Class::Safe, COST.to_owned()),
    }
}

/// Formats an index's table and keys as `on main.orders (customer_id)`.
fn target(index: &Index) -> String {
    let key = |key: &IndexKey| match &key.expression {
        Some(expression) => excerpt(&expression.sql),
        None => shown_path(key.column_path.iter().flatten()),
    };
    let IndexDefinition { table, keys, .. } = &index.definition;
    format!("on {} ({})", referred(table), joined(keys.iter().map(key), ", "))
}

fn compare_index<'a>(
    draft: &mut Draft<'a>,
    old: &'a Index,
    new: &'a Index,
    tables: &TableChanges<'a>,
) {
    let Index {
        schema_path: _,
        name: _,
        comment,
        tags,
        definition,
        options,
        legacy_options,
        extra: _,
    } = old;
    let IndexDefinition {
        table,
        algorithm,
        keys,
        options: effective_options,
        constraint_type,
        associated_constraint,
        extra: _,
    } = definition;
    let place = place(new);
    draft.comment(&place, comment, &new.comment);
    draft.tags(&place, tags, &new.tags);

    let mut unexplained = UnexplainedChanges::between(old, new);
    let same_options = same::options(Some(options), Some(&new.options))
        && same::named_values(Some(effective_options), Some(&new.definition.options))
        && *legacy_options == new.legacy_options;
    unexplained.unless(same_options, "options", |it| match it.legacy_options.is_empty() {
        true => values::options(Some(&it.options)),
        false => values::map(&it.legacy_options),
    });
    unexplained.extras(|it| &it.extra, &[]);
    unexplained.extras(|it| &it.definition.extra, &[]);

    let same_keys = table.schema_path == new.definition.table.schema_path
        && table.name.eq_ignore_ascii_case(&new.definition.table.name)
        && same::sequence(keys, &new.definition.keys, same_key);
    let same_uniqueness = *constraint_type == new.definition.constraint_type
        && *associated_constraint == new.definition.associated_constraint;
    let same_algorithm = algorithm.eq_ignore_ascii_case(&new.definition.algorithm);
    if !unexplained.is_empty() {
        unexplained.unless(same_keys, "its keys", target);
        unexplained.unless(same_uniqueness, "its uniqueness", shape);
        unexplained.unless(same_algorithm, "its algorithm", shape);
    }
    if unexplained.report(draft, Kind::AlterIndex, &place)
        || same_keys && same_uniqueness && same_algorithm
    {
        return;
    }
    let new_table = table_of(new, tables);
    let (old_uniqueness, new_uniqueness) = (own_uniqueness(old), new_uniqueness(new, new_table));
    let enforces_the_same = same_keys && *constraint_type == new.definition.constraint_type;
    let (class, follows) = if enforces_the_same {
        (Class::Safe, COST.to_owned())
    } else {
        effect(old_uniqueness, new_uniqueness)
    };
    let associated =
        constraint_step(old, table_of(old, tables)).or(constraint_step(new, new_table));
    if let (Some(step), Class::Safe) = (associated, class) {
        return draft.include(step, &place);
    }
    let (before, after) = (shape(old), shape(new));
    let consequence = format!("Changes {place} from {before} to {after}. {follows}");
    let step = draft.add(Kind::AlterIndex, class, &place, consequence);
    draft.show(step, Some(&before), Some(&after));
}

/// Formats an index's definition as `unique ART on main.orders (code)`.
fn shape(index: &Index) -> String {
    let IndexDefinition { constraint_type, algorithm, .. } = &index.definition;
    let unique = if *constraint_type == IndexConstraintType::None { "" } else { "unique " };
    format!("{unique}{} {}", excerpt(algorithm), target(index))
}

fn same_key(old: &IndexKey, new: &IndexKey) -> bool {
    let IndexKey { column_path, expression, extra } = old;
    // Wire 2.2 stores a column key as an expression, so the two forms can be equal.
    let spells = |path: &Option<Path>, other: &IndexKey| match (path.as_deref(), &other.expression)
    {
        (Some([column]), Some(expression)) => sql::is_name(&expression.sql, column),
        _ => false,
    };
    let same_expression =
        same::optional(expression.as_ref(), new.expression.as_ref(), same::expression);
    *extra == new.extra
        && (*column_path == new.column_path && same_expression
            || spells(column_path, new)
            || spells(&new.column_path, old))
}
