//! Finds the columns that a plan widens, and the foreign keys whose sides then differ in type.

use foldhash::{HashMap, HashSet};

use super::text::{qualified, shown};
use super::{Class, Kind, Step};
use crate::Catalog;
use crate::analysis::names::{Key, Names, SqlNamespace};
use crate::analysis::relation::Origin;
use crate::analysis::tables::mismatched_columns;
use crate::report::bounded;

/// The top-level column that `step` widens, if it is a widening.
fn widened(step: &Step) -> Option<Origin> {
    if (step.kind, step.class) != (Kind::RetypeColumn, Class::Relaxing) {
        return None;
    }
    let table = Key::new(SqlNamespace::Relation, &step.schema, step.name.as_ref()?);
    Some((table, step.column_path.as_ref()?[0].to_ascii_lowercase().into()))
}

/// Makes each widening breaking if it leaves a foreign key with two types. Returns the columns of
/// the other widenings.
pub(super) fn check_foreign_keys<'s>(
    steps: impl Iterator<Item = &'s mut Step>,
    new: &Catalog,
) -> HashSet<Origin> {
    let mut other_sides = None;
    let unharmed = steps.filter_map(|step| {
        let column = widened(step)?;
        let Some(other) = other_sides.get_or_insert_with(|| mismatches(new)).get(&column) else {
            return Some(column);
        };
        step.class = Class::Breaking;
        step.consequence += &bounded(format_args!(
            " This breaks the foreign key between it and {other}: both sides need the same type."
        ));
        None
    });
    unharmed.collect()
}

/// For each side of a foreign key with two types, the name of the other side.
fn mismatches(catalog: &Catalog) -> HashMap<Origin, String> {
    let (names, mut found) = (Names::of(catalog), HashMap::default());
    for table in &catalog.tables {
        for record in table.constraints.iter().chain(&table.legacy_records()) {
            for [own, target] in mismatched_columns(table, record, &names) {
                for ((table, column), (other, other_column)) in [(own, target), (target, own)] {
                    let key = Key::new(SqlNamespace::Relation, &table.schema_path, &table.name);
                    let other = qualified(&other.schema_path, &other.name);
                    found.insert(
                        (key, column.name().to_ascii_lowercase().into()),
                        format!("{other}.{}", shown(other_column.name())),
                    );
                }
            }
        }
    }
    found
}
