//! The rules for CHECK conditions, and the context and spelling rules that generated columns share.

use std::sync::LazyLock;

use arrow_schema::DataType;

use super::columns::{Columns, is_extension, is_generated, is_row_id};
use super::{Context, ensure};
use crate::Rule;
use crate::model::{EvaluationContext, SqlExpression, Table, keys};
use crate::report::{Dotted, Place, Quoted};
use crate::sql::ParsedExpression;

pub(super) fn check(
    at: Place<'_>,
    table: &Table,
    condition: &SqlExpression,
    columns: &Columns<'_>,
    context: &mut Context,
) {
    context.require("expression.duckdb.scalar");
    check_context(at, table, condition);
    let sql = Quoted(&condition.sql);
    let parsed = match context.grammars.check(&condition.sql) {
        Ok(parsed) => parsed,
        Err(cause) => {
            return at.flag(Rule::CheckGrammar, format_args!("{sql} is refused: {cause}"));
        }
    };
    check_spelling(at, condition, &parsed);
    for name in &parsed.columns {
        let Some(field) = columns.named(name) else {
            at.column(name).flag(
                Rule::CheckColumn,
                format_args!("{sql} names it, but there is no such column"),
            );
            continue;
        };
        let (at, data_type) = (at.column(field), field.data_type());
        let is_number = data_type.is_signed_integer()
            || matches!(data_type, DataType::Float32 | DataType::Float64);
        if is_row_id(field) {
            at.flag(Rule::CheckColumn, format_args!("{sql} compares the row id"));
        } else if is_extension(field) {
            at.flag(Rule::CheckColumn, format_args!("{sql} compares an extension type"));
        } else if !is_number {
            let name = crate::sql_type_name(field);
            at.flag(Rule::CheckColumn, format_args!("{sql} compares a column of type {name}"));
        } else if is_generated(field) {
            at.flag(Rule::ConstraintOnGenerated, format_args!("{sql} compares a generated column"));
        }
    }
}

pub(super) fn check_context(at: Place<'_>, table: &Table, expression: &SqlExpression) {
    let rule = Rule::ExpressionContext;
    let cause = format_args!(
        "the expression's profile is {}, not {}",
        Quoted(&expression.profile),
        keys::SCALAR_PROFILE
    );
    ensure(expression.profile == keys::SCALAR_PROFILE, at, rule, cause);
    let cause = format_args!(
        "the expression's schema is {}, not the table's",
        Dotted(&expression.schema_path)
    );
    ensure(expression.schema_path == table.schema_path, at, rule, cause);
    if let Some(setting) = unusual_setting(&expression.evaluation_context) {
        at.flag(
            rule,
            format_args!(
                "the expression's evaluation_context has a {setting} that is not the default"
            ),
        );
    }
}

pub(super) fn check_spelling(at: Place<'_>, expression: &SqlExpression, parsed: &ParsedExpression) {
    if let Some(spelling) = parsed.wider_spelling {
        at.flag(
            Rule::WiderSpelling,
            format_args!("{} has {spelling}, which not every SDK reads", Quoted(&expression.sql)),
        );
    }
}

/// The first setting in which a context differs from the default one.
pub(super) fn unusual_setting(context: &EvaluationContext) -> Option<&'static str> {
    static USUAL: LazyLock<EvaluationContext> = LazyLock::new(EvaluationContext::default);
    let differences = [
        ("timezone", context.timezone != USUAL.timezone),
        ("collation", context.collation != USUAL.collation),
        ("default_order", context.default_order != USUAL.default_order),
        ("default_null_order", context.default_null_order != USUAL.default_null_order),
        (
            "preserve_insertion_order",
            context.preserve_insertion_order != USUAL.preserve_insertion_order,
        ),
    ];
    differences.into_iter().find_map(|(setting, differs)| differs.then_some(setting))
}
