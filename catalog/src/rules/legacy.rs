//! The rules for the constraint lists of 2.2 that need only their own table. CHECK conditions are
//! not parsed, because 2.2 has no fixed grammar.

use super::columns::Columns;
use super::ensure;
use crate::Rule;
use crate::model::{LegacyConstraints, LegacyForeignKey};
use crate::report::{Place, Quoted};

/// Checks a table's constraint lists. Returns the positions of the well-formed foreign keys, whose
/// targets are looked up later.
pub(super) fn check_constraints(
    at: Place<'_>,
    lists: &LegacyConstraints,
    columns: &Columns<'_>,
) -> Vec<usize> {
    let check_positions = |list: &str, positions: &[i32]| {
        let count = columns.fields.len();
        for position in positions
            .iter()
            .filter(|&&position| !usize::try_from(position).is_ok_and(|at| at < count))
        {
            at.flag(
                Rule::ConstraintColumn,
                format_args!("{list} holds position {position}, but there are {count} columns"),
            );
        }
    };
    check_positions("not_null_constraints", &lists.not_null);
    for (list, groups) in
        [("unique_constraints", &lists.unique), ("primary_key_constraints", &lists.primary_key)]
    {
        for group in groups {
            ensure(
                !group.is_empty(),
                at,
                Rule::ConstraintShape,
                format_args!("{list} has an empty group"),
            );
            check_positions(list, group);
        }
    }
    let cause = format_args!("primary_key_constraints has {} groups", lists.primary_key.len());
    ensure(lists.primary_key.len() <= 1, at, Rule::SecondPrimaryKey, cause);

    let foreign_keys = lists.foreign_keys.iter().enumerate();
    foreign_keys
        .filter(|(_, key)| check_foreign_key(at, key, columns))
        .map(|(position, _)| position)
        .collect()
}

fn check_foreign_key(at: Place<'_>, key: &LegacyForeignKey, columns: &Columns<'_>) -> bool {
    let subject = format_args!("a foreign key to {}", Quoted(&key.referenced_table));
    for name in key.fk_columns.iter().filter(|name| columns.position(name).is_none()) {
        at.column(name).flag(
            Rule::ConstraintColumn,
            format_args!("{subject} names it, but there is no such column"),
        );
    }
    let (own, referenced) = (key.fk_columns.len(), key.pk_columns.len());
    let cause = format_args!("{subject} has {own} columns and refers to {referenced}");
    ensure(own > 0 && own == referenced, at, Rule::ForeignKeyReference, cause)
}
