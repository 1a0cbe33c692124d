//! Whether the default of a column or of a macro's parameter fits its type.

use arrow_schema::{DataType, Field};
use chrono::NaiveDate;

use super::bind::Binder;
use super::names::MAIN;
use super::resolve::{ParseCache, ResolvedCatalog};
use super::types::{Cast, Type};
use crate::constant::Constant;
use crate::model::{Catalog, MacroParameter, SqlExpression, keys};
use crate::query::tree::Expr;
use crate::query::{self, Failure, Form, Tree};
use crate::report::Quoted;
use crate::tokens::{Lexeme, Tokens};
use crate::{Rule, sql_type_name};

/// The SQL of a column's default, from either the expression record or the legacy metadata key.
pub(crate) fn default_sql(field: &Field) -> Option<String> {
    match field.metadata().get(keys::DEFAULT) {
        Some(record) => SqlExpression::from_metadata(record).ok().map(|it| it.sql),
        None => field.metadata().get(keys::LEGACY_DEFAULT).cloned(),
    }
}

/// Returns `Ok(true)` if a default is known to produce a non-NULL value, `Ok(false)` if it may
/// produce NULL, and `Err` with the cause if an insert that uses it may fail.
pub(crate) fn fills_a_row(field: &Field, sql: &str) -> Result<bool, String> {
    let nothing = Catalog::default();
    let resolved = ResolvedCatalog::of(&nothing, &mut ParseCache::default());
    let faults = column_faults(field, sql, MAIN, &resolved);
    let is_null = |lexeme: &Lexeme| lexeme.is_any(&["null", "nullif", "try_cast"]);
    match faults
        .into_iter()
        .find(|(rule, _)| !matches!(rule, Rule::MisspeltFunction | Rule::MisspeltName))
    {
        Some((_, cause)) => Err(cause),
        None => Ok(Tokens::all(sql).is_ok_and(|tokens| !tokens.iter().any(is_null))),
    }
}

/// Why DuckDB would refuse a column's default, or an insert that uses it.
pub(super) fn column_faults(
    field: &Field,
    sql: &str,
    schema: &str,
    resolved: &ResolvedCatalog,
) -> Vec<(Rule, String)> {
    let shown = Quoted(sql);
    let expr = match query::parse(sql, Form::Expression) {
        Ok(Tree::Expression(expr)) => expr,
        Err(Failure::Invalid(cause)) => {
            return vec![(Rule::SqlSyntax, format!("its default {shown} is not SQL: {cause}"))];
        }
        _ => return Vec::new(),
    };
    let mut binder = Binder::new(resolved, schema, None);
    let found = binder.column_default(&expr);
    let mut faults: Vec<_> = (binder.outcome.faults.into_iter())
        .map(|(rule, cause)| match rule {
            Rule::UnknownColumn => (
                Rule::DefaultExpression,
                format!("its default {shown} names a column; text needs single quotes"),
            ),
            _ => (rule, format!("in its default {shown}, {cause}")),
        })
        .collect();
    let wanted = Type::of(field);
    let fits = match &expr {
        Expr::Text(text) => text_may_fit(text, &wanted),
        Expr::Number(digits) if wanted.is_number() => number_may_fit(digits, &wanted),
        _ => may_cast(&found, &wanted),
    };
    if !fits {
        let cause = format!("its default {shown} does not fit {}", sql_type_name(field));
        faults.push((Rule::DefaultType, cause));
    } else if found == Type::Varchar && wanted != Type::Varchar {
        let cause =
            format!("its default {shown} is text that may not fit {}", sql_type_name(field));
        faults.push((Rule::DefaultText, cause));
    }
    faults
}

/// Whether an explicit CAST from `found` to `wanted` may succeed. An insert casts a default by the
/// same rules.
fn may_cast(found: &Type, wanted: &Type) -> bool {
    use Type::*;
    let is_quantity = |it: &Type| it.is_number() || *it == Boolean;
    match (found, wanted) {
        (Unknown | Null | Varchar | TextLiteral | Json | Other(_) | Blob, _) => true,
        (Uuid, Blob | Integer { bits: 128, .. }) => true,
        (_, Varchar | Json | Other(_) | Unknown) => true,
        (Integer { bits: 128, .. }, Uuid) | (Timestamp(_), Time) => true,
        _ if is_quantity(found) => is_quantity(wanted),
        _ if found.is_dated() => wanted.is_dated(),
        _ => std::mem::discriminant(found) == std::mem::discriminant(wanted),
    }
}

fn number_may_fit(text: &str, wanted: &Type) -> bool {
    let Ok(value) = text.trim().replace('_', "").parse::<f64>() else { return true };
    let whole = text.trim().parse::<i128>().unwrap_or(value.trunc() as i128);
    // Above 1e15 an `f64` is too imprecise for an exact range check, so leave it a margin.
    let is_imprecise = value.abs() > 1e15 && text.contains(['.', 'e', 'E']);
    wanted.holds(if is_imprecise { (value * 0.999) as i128 } else { whole })
}

/// False only for text that DuckDB certainly cannot convert.
fn text_may_fit(text: &str, wanted: &Type) -> bool {
    let lower = text.trim().to_ascii_lowercase();
    let has_digit = lower.contains(|c: char| c.is_ascii_digit());
    let is_infinite = matches!(lower.trim_start_matches(['+', '-']), "inf" | "infinity");
    match wanted {
        Type::Boolean => {
            ["t", "true", "f", "false", "y", "yes", "n", "no", "0", "1"].contains(&&*lower)
        }
        Type::Float | Type::Double if is_infinite || lower.contains("nan") => true,
        _ if wanted.is_number() => {
            let is_numeric = |c: char| c.is_ascii_digit() || "+-._e".contains(c);
            let has_base = lower.starts_with("0x") || lower.starts_with("0b");
            let has_inner_sign = lower.split('e').any(|part| part.rfind(['+', '-']) > Some(0));
            has_base
                || has_digit
                    && lower.chars().all(is_numeric)
                    && !has_inner_sign
                    && number_may_fit(&lower, wanted)
        }
        _ if wanted.is_dated() => is_infinite || lower.contains("epoch") || may_be_a_date(&lower),
        Type::Time | Type::Interval => has_digit,
        Type::Uuid => lower.chars().filter(char::is_ascii_hexdigit).count() == 32,
        Type::List(_) => lower.starts_with('[') || lower == "null",
        Type::Struct(_) => lower.starts_with(['{', '(']) || lower == "null",
        Type::Json => {
            lower.contains(['{', '[', '"'])
                || has_digit
                || is_infinite
                || ["true", "false", "null", "nan"].contains(&&*lower)
        }
        _ => true,
    }
}

fn may_be_a_date(text: &str) -> bool {
    let parts = text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let Ok(parts) = parts.take(3).map(str::parse).collect::<Result<Vec<u32>, _>>() else {
        return true;
    };
    match parts[..] {
        [year @ 1..=9999, month, day] if !text.starts_with('-') && !text.contains("bc") => {
            NaiveDate::from_ymd_opt(year as i32, month, day).is_some()
        }
        [_, month, day] => (1..=12).contains(&month) && (1..=31).contains(&day),
        _ => false,
    }
}

/// Returns a message if a parameter's default does not fit its declared type. DuckDB applies only
/// implicit casts here. A description stores every integer as BIGINT and every other number as
/// DOUBLE, so defaults of those types are checked as if they were SQL literals.
pub(crate) fn parameter_fault(parameter: &MacroParameter) -> Option<String> {
    let declared = parameter.declared_type.as_ref()?.fields().first()?;
    let default = parameter.default_value.as_ref()?;
    let (field, wanted) = (default.schema_ref().fields().first()?, Type::of(declared));
    let value = Constant::read(default.columns().first()?, 0)?;
    let found = match (&value, field.data_type()) {
        (Constant::Null, _) => return None,
        _ if Type::of(field) == wanted => return None,
        (Constant::Int(value), DataType::Int64) => Type::IntegerLiteral(*value).settled(),
        (_, DataType::Float64) => Type::Decimal(18, 3),
        (Constant::List(_) | Constant::Struct(_), _) => return None,
        _ => Type::of(field),
    };
    let is_in_range = match value {
        Constant::Int(value) => wanted.holds(value),
        Constant::Float(value) => wanted.holds(value as i128),
        _ => true,
    };
    (found.cast_to(&wanted) == Cast::Never || !is_in_range).then(|| {
        let (name, declared) = (Quoted(&parameter.name), sql_type_name(declared));
        format!("the default of its parameter {name} is not a value of type {declared}")
    })
}
