//! The rules for constraint records that need only the constraint's own table.

use std::fmt;

use foldhash::HashSet;

use super::columns::{Columns, is_generated, is_ordinary_struct, is_row_id};
use super::{Context, check_constraint, ensure, names};
use crate::Rule;
use crate::limits::{FIELD_DEPTH, LIST_ITEMS};
use crate::model::{
    Constraint, ConstraintDefinition, ConstraintKind, Enforcement, ForeignKey, ForeignKeyAction,
    ForeignKeyMatch, ObjectRef, Path, Table, Validation,
};
use crate::report::{Dotted, Place, Quoted, bounded};

/// Checks a table's constraint records. Returns the positions of the well-formed foreign keys,
/// whose targets are looked up later.
pub(super) fn check(
    at: Place<'_>,
    table: &Table,
    columns: &Columns<'_>,
    context: &mut Context,
) -> Vec<usize> {
    let (mut ids, mut declared_names) = (HashSet::default(), HashSet::default());
    let mut primary_key = None;
    let mut well_formed_foreign_keys = Vec::new();
    for (position, constraint) in table.constraints.iter().enumerate() {
        context.require("constraint.records.read");
        let definition = &constraint.definition;
        let at = at.constraint(constraint.id());
        names::check(at, "its id", constraint.id());
        ensure(
            ids.insert(constraint.id()),
            at,
            Rule::DuplicateConstraintId,
            "an earlier constraint has this id",
        );
        if let Some(name) = &definition.declared_name {
            names::check(at, "its declared name", name);
            let cause =
                format_args!("an earlier constraint is also named {}, ignoring case", Quoted(name));
            ensure(
                declared_names.insert(names::fold(name)),
                at,
                Rule::DuplicateConstraintName,
                cause,
            );
        }

        let at = definition.column_paths.first().map_or(at, |path| at.column(path));
        if definition.kind == ConstraintKind::PrimaryKey
            && let Some(earlier) = primary_key.replace(constraint.id())
        {
            at.flag(
                Rule::SecondPrimaryKey,
                format_args!("the table already has the primary key {}", Quoted(earlier)),
            );
        }
        if check_one(at, table, constraint, columns, context) {
            well_formed_foreign_keys.push(position);
        }
    }
    well_formed_foreign_keys
}

/// Checks one record independently of the table's other records. Returns true if it is a
/// well-formed foreign key.
pub(super) fn check_one(
    at: Place<'_>,
    table: &Table,
    constraint: &Constraint,
    columns: &Columns<'_>,
    context: &mut Context,
) -> bool {
    check_record(at, table, constraint);
    check_columns(at, constraint, columns);
    let ConstraintDefinition { kind, column_paths, check_expression, foreign_key, .. } =
        &constraint.definition;
    let misshapen = |cause: fmt::Arguments| at.flag(Rule::ConstraintShape, cause);
    match (kind, check_expression, foreign_key, &constraint.referenced_constraint) {
        (ConstraintKind::Check, Some(condition), None, None) => {
            check_constraint::check(at, table, condition, columns, context);
        }
        (ConstraintKind::ForeignKey, None, Some(target), Some(key)) => {
            return check_foreign_key(at, table, column_paths.len(), target, key);
        }
        (ConstraintKind::Check, ..) => {
            misshapen(format_args!("a CHECK has a check_expression, and nothing of a foreign key"));
        }
        (ConstraintKind::ForeignKey, ..) => misshapen(format_args!(
            "a FOREIGN_KEY has a foreign_key and a referenced_constraint, and no check_expression"
        )),
        (_, None, None, None) => {}
        (kind, ..) => misshapen(format_args!(
            "a {kind} has no check_expression, foreign_key or referenced_constraint"
        )),
    }
    false
}

fn check_record(at: Place<'_>, table: &Table, constraint: &Constraint) {
    if let Some(fault) =
        reference_error(&constraint.reference, &table.schema_path, Some(&table.name))
    {
        at.flag(Rule::ConstraintOwner, format_args!("its ref {fault}"));
    }
    ensure(
        table.schema_path.len() == 1,
        at,
        Rule::ConstraintNestedSchema,
        "its schema path must be one name",
    );
    let (enforcement, validation) = (constraint.enforcement, constraint.validation);
    let enforced = enforcement == Enforcement::Enforced && validation == Validation::AllRows;
    let cause = format_args!("it is {enforcement} for {validation}, not ENFORCED for ALL_ROWS");
    ensure(enforced, at, Rule::ConstraintNotEnforced, cause);
}

/// Describes what is wrong with a reference, if anything. If `owner` is `None`, the reference must
/// be to a table in the schema. Otherwise it must be to a constraint of the table `owner`.
pub(super) fn reference_error(
    reference: &ObjectRef,
    schema_path: &[String],
    owner: Option<&str>,
) -> Option<String> {
    let kind = if owner.is_some() { "constraint" } else { "table" };
    let shown =
        |owner: Option<&str>| owner.map_or("null".to_owned(), |name| Quoted(name).to_string());
    if reference.kind != kind {
        Some(format!("has the kind {}, not {kind:?}", Quoted(&reference.kind)))
    } else if reference.schema_path != schema_path {
        Some(bounded(format_args!(
            "is in the schema {}, not {}",
            Dotted(&reference.schema_path),
            Dotted(schema_path)
        )))
    } else if reference.owner_table.as_deref() != owner {
        Some(format!(
            "has the owner_table {}, not {}",
            shown(reference.owner_table.as_deref()),
            shown(owner)
        ))
    } else {
        None
    }
}

fn check_columns(at: Place<'_>, constraint: &Constraint, columns: &Columns<'_>) {
    let (kind, paths) = (constraint.definition.kind, &constraint.definition.column_paths);
    let (fits, wanted) = match kind {
        ConstraintKind::NotNull => (paths.len() == 1, "exactly one column"),
        ConstraintKind::Check => (paths.is_empty(), "no column_paths"),
        _ => (!paths.is_empty(), "at least one column"),
    };
    ensure(
        fits,
        at,
        Rule::ConstraintShape,
        format_args!("a {kind} takes {wanted}, and this has {}", paths.len()),
    );
    if !check_paths(at, paths, kind == ConstraintKind::NotNull, Rule::ConstraintColumn) {
        return;
    }
    for path in paths {
        let at = at.column(path);
        let top = columns.named(&path[0]);
        if top.is_some_and(is_row_id) {
            at.flag(Rule::ConstraintColumn, "the row id cannot be constrained");
        } else if columns.at_path(path, is_ordinary_struct).is_none() {
            let cause = match columns.at_path(path, |_| true) {
                Some(_) => "the path enters an extension or logical type",
                None => "no one field has exactly this path",
            };
            at.flag(Rule::ConstraintColumn, cause);
        } else if matches!(kind, ConstraintKind::Unique | ConstraintKind::ForeignKey)
            && top.is_some_and(is_generated)
        {
            at.flag(Rule::ConstraintOnGenerated, format_args!("a {kind} names a generated column"));
        }
    }
}

/// Whether a list of paths is well formed. The columns are not looked up.
fn check_paths(at: Place<'_>, paths: &[Path], may_nest: bool, rule: Rule) -> bool {
    if paths.len() > LIST_ITEMS {
        at.flag(
            Rule::ConstraintLimit,
            format_args!("it lists {} columns, more than {LIST_ITEMS}", paths.len()),
        );
        return false;
    }
    let mut seen = HashSet::default();
    paths.iter().all(|path| {
        let at = at.column(path);
        let cause =
            format_args!("a path has 1 to {FIELD_DEPTH} names, and this has {}", path.len());
        ensure((1..=FIELD_DEPTH).contains(&path.len()), at, Rule::ConstraintLimit, cause)
            && names::check_path(at, path)
            && ensure(
                may_nest || path.len() == 1,
                at,
                rule,
                "only a NOT_NULL can name a nested field",
            )
            && ensure(paths.len() == 1 || seen.insert(path), at, rule, "the column is listed twice")
    })
}

/// Checks a foreign key. Returns true if it is well formed enough to look up its target.
fn check_foreign_key(
    at: Place<'_>,
    table: &Table,
    columns: usize,
    target: &ForeignKey,
    key: &ObjectRef,
) -> bool {
    let simple = target.match_type == ForeignKeyMatch::Simple;
    ensure(
        simple,
        at,
        Rule::ForeignKeyAction,
        format_args!("its match is {}, not SIMPLE", target.match_type),
    );
    for (event, action) in [("on_update", target.on_update), ("on_delete", target.on_delete)] {
        let passive = matches!(action, ForeignKeyAction::NoAction | ForeignKeyAction::Restrict);
        ensure(
            passive,
            at,
            Rule::ForeignKeyAction,
            format_args!("{event} is {action}, not NO_ACTION or RESTRICT"),
        );
    }

    let referenced = &target.referenced_table;
    for (part, reference, owner) in
        [("table", referenced, None), ("constraint", key, Some(referenced.name.as_str()))]
    {
        if let Some(fault) = reference_error(reference, &table.schema_path, owner) {
            at.flag(
                Rule::ForeignKeyReference,
                format_args!("the referenced {part} {} {fault}", Quoted(&reference.name)),
            );
            return false;
        }
    }
    let paths = &target.referenced_column_paths;
    let cause = format_args!("it has {columns} columns and refers to {}", paths.len());
    ensure(paths.len() == columns, at, Rule::ForeignKeyReference, cause)
        && check_paths(at, paths, false, Rule::ForeignKeyReference)
}
