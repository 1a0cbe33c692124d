//! The rules for generated columns: metadata keys, type, expression and dependencies.

use arrow_schema::Field;

use super::check_constraint::{check_context, check_spelling};
use super::columns::{Columns, is_extension, is_generated, is_row_id};
use super::{Context, ensure};
use crate::Rule;
use crate::decode::expression_in_metadata;
use crate::model::{SqlExpression, Table, keys};
use crate::report::{Place, Quoted};
use crate::sql::Type;

pub(super) fn check(at: Place<'_>, table: &Table, columns: &Columns<'_>, context: &mut Context) {
    // Pairs of positions: a generated column, and a generated column that it depends on.
    let mut dependencies = Vec::new();
    let mut any = false;
    for (position, field) in columns.fields.iter().enumerate() {
        if !is_generated(field) && !field.metadata().contains_key(keys::GENERATION) {
            continue;
        }
        any = true;
        let at = at.column(&**field);
        ensure(
            table.schema_path.len() == 1,
            at,
            Rule::ExpressionContext,
            "it is generated, so its schema path must be one name",
        );
        check_column(at, field);
        if let Some(expression) = expression_of(at, field, context) {
            check_context(at, table, &expression);
            let used = check_expression(at, field, &expression, columns, context);
            dependencies.extend(used.into_iter().map(|used| (position, used)));
        }
    }
    if any {
        let stored = columns.fields.iter().any(|field| !is_generated(field) && !is_row_id(field));
        ensure(stored, at, Rule::NoStoredColumn, "every column is generated or the row id");
    }
    if let Some(position) = column_in_cycle(columns.fields.len(), dependencies) {
        at.column(&*columns.fields[position])
            .flag(Rule::GeneratedCycle, "its expression depends on itself");
    }
}

fn check_column(at: Place<'_>, field: &Field) {
    let rule = Rule::GeneratedColumnType;
    if type_of(field).is_none() {
        let extension = if is_extension(field) { "an extension of " } else { "" };
        at.flag(
            rule,
            format_args!(
                "it is generated, and cannot have {extension}the type {}",
                field.data_type()
            ),
        );
    }
    ensure(field.is_nullable(), at, rule, "it is generated, and so must be nullable");
}

fn expression_of(at: Place<'_>, field: &Field, context: &mut Context) -> Option<SqlExpression> {
    let (rule, metadata) = (Rule::GeneratedEncoding, field.metadata());
    for key in [keys::DEFAULT, keys::LEGACY_DEFAULT] {
        ensure(
            !metadata.contains_key(key),
            at,
            rule,
            format_args!("it is generated, yet has the metadata key {key}"),
        );
    }
    let is_virtual =
        metadata.get(keys::GENERATION).is_some_and(|generation| generation == "virtual");
    ensure(
        is_virtual,
        at,
        rule,
        format_args!("it is generated, so {} must be \"virtual\"", keys::GENERATION),
    );
    let Some(encoded) = metadata.get(keys::GENERATED) else {
        at.flag(rule, format_args!("it has {} without {}", keys::GENERATION, keys::GENERATED));
        return None;
    };
    let expression = expression_in_metadata(&mut context.reader, encoded);
    context.reader.report_pending(at);
    expression
        .map_err(|fault| {
            at.flag(rule, format_args!("{} does not decode: {fault}", keys::GENERATED))
        })
        .ok()
}

/// Checks a generated column's expression. Returns the positions of the generated columns that it
/// refers to.
fn check_expression(
    at: Place<'_>,
    field: &Field,
    expression: &SqlExpression,
    columns: &Columns<'_>,
    context: &mut Context,
) -> Vec<usize> {
    let sql = Quoted(&expression.sql);
    let parsed = context.grammars.expression(&expression.sql);
    let parsed = parsed.map_err(|cause| {
        at.flag(Rule::GeneratedGrammar, format_args!("{sql} is refused: {cause}"))
    });
    let Ok(parsed) = parsed else { return Vec::new() };
    check_spelling(at, expression, &parsed);

    let (mut types, mut generated) = (Vec::new(), Vec::new());
    for name in &parsed.columns {
        let refers = format_args!("{sql} refers to {}", Quoted(name));
        let Some(position) = columns.position(name) else {
            at.flag(
                Rule::GeneratedReference,
                format_args!("{refers}, but there is no such column"),
            );
            break;
        };
        let used = &columns.fields[position];
        let Some(used_type) = type_of(used) else {
            at.flag(
                Rule::GeneratedReference,
                format_args!("{refers}, whose type {} it cannot use", used.data_type()),
            );
            break;
        };
        ensure(
            !is_row_id(used),
            at,
            Rule::GeneratedRowId,
            format_args!("{refers}, which is the row id"),
        );
        types.push(used_type);
        generated.extend(is_generated(used).then_some(position));
    }

    if let Some(declared) = type_of(field).filter(|_| types.len() == parsed.columns.len()) {
        match parsed.root.result_type(&types) {
            Ok(result) if result == declared => {}
            Ok(result) => at.flag(
                Rule::GeneratedResultType,
                format_args!("{sql} is {result}, but the column is {declared}"),
            ),
            Err(cause) => {
                at.flag(Rule::GeneratedResultType, format_args!("{sql} has no type: {cause}"))
            }
        }
    }
    generated.sort_unstable();
    generated.dedup();
    generated
}

pub(super) fn type_of(field: &Field) -> Option<Type> {
    Type::of(field.data_type()).filter(|_| !is_extension(field))
}

/// A column that depends on itself, found by a depth-first search without recursion.
fn column_in_cycle(columns: usize, dependencies: Vec<(usize, usize)>) -> Option<usize> {
    if dependencies.is_empty() {
        return None;
    }
    let mut unexplored = vec![Vec::new(); columns];
    dependencies.into_iter().for_each(|(column, used)| unexplored[column].push(used));
    let mut on_path = vec![false; columns];
    let mut path = Vec::new();
    for start in 0..columns {
        path.push(start);
        while let Some(&column) = path.last() {
            on_path[column] = true;
            match unexplored[column].pop() {
                Some(used) if on_path[used] => return Some(used),
                Some(used) => path.push(used),
                None => {
                    on_path[column] = false;
                    path.pop();
                }
            }
        }
    }
    None
}
