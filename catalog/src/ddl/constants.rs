//! Parses a macro parameter's default into a value, with the type that DuckDB would infer.

use arrow_schema::{DataType, Field};
use sqlparser::tokenizer::Token;

use super::cursor::Cursor;
use super::database::Database;
use super::expressions::{declared_type, without_parentheses};
use crate::constant::{Constant, TypedValue};
use crate::rules::columns::is_extension;

const MAX_DEPTH: usize = 8;

/// Parses all the remaining tokens as a literal, a list of literals, or a cast of either. Returns
/// `None` for anything else.
pub(super) fn constant(at: Cursor, database: &Database) -> Option<TypedValue> {
    let (value, data_type) = whole(at, database, 0)?;
    TypedValue::new(Field::new("", data_type, true), &value).ok()
}

fn whole(at: Cursor, database: &Database, depth: usize) -> Option<(Constant, DataType)> {
    let mut at = at.over(without_parentheses(at.rest()));
    let (mut value, mut data_type) = operand(&mut at, database, depth + 1)?;
    while at.accept_token(&Token::DoubleColon) {
        (value, data_type) = cast(value, &mut at, database)?;
    }
    at.is_empty().then_some((value, data_type))
}

fn operand(at: &mut Cursor, database: &Database, depth: usize) -> Option<(Constant, DataType)> {
    if depth > MAX_DEPTH {
        return None;
    }
    let is_negative = at.accept_token(&Token::Minus);
    let first = at.peek()?;
    if let Token::Number(digits, _) = &first.token {
        at.advance(1);
        return number(&digits.replace('_', ""), if is_negative { "-" } else { "" });
    }
    if is_negative {
        None
    } else if let Ok(text) = at.string() {
        Some((Constant::Text(text.to_owned()), DataType::Utf8))
    } else if at.accept("NULL") {
        Some((Constant::Null, DataType::Null))
    } else if at.accept("TRUE") || at.accept("FALSE") {
        Some((Constant::Bool(first.is("TRUE")), DataType::Boolean))
    } else if at.accept("CAST") {
        let inside = at.enclosed().ok()?;
        let mut inside = at.over(inside);
        let operand = inside.until(|_, next| next.is("AS")).ok()?;
        let (value, _) = whole(at.over(operand), database, depth)?;
        inside.expect("AS").ok()?;
        cast(value, &mut inside, database).filter(|_| inside.is_empty())
    } else if first.token == Token::LBracket {
        let tokens = at.until(|before, _| !before.is_empty()).ok()?;
        list(at.over(&tokens[1..tokens.len() - 1]).items().ok()?, database, depth)
    } else if let mut call = at.clone()
        && call.qualified_name("").is_ok_and(|it| it.name.text.eq_ignore_ascii_case("list_value"))
    {
        *at = call;
        list(at.list().ok()?, database, depth)
    } else {
        // A type and then a string, such as `DATE '2030-01-31'`.
        let mut typed = at.clone();
        declared_type(at, "", database).ok()?;
        cast(Constant::Text(at.string().ok()?.to_owned()), &mut typed, database)
    }
}

fn list(items: Vec<Cursor>, database: &Database, depth: usize) -> Option<(Constant, DataType)> {
    let items = items.into_iter().map(|item| whole(item, database, depth));
    let (values, types): (Vec<_>, Vec<_>) = items.collect::<Option<_>>()?;
    let mut types = types.into_iter().filter(|data_type| !data_type.is_null());
    let item = types.next().unwrap_or(DataType::Null);
    types
        .all(|other| other == item)
        .then(|| (Constant::List(values), DataType::new_list(item, true)))
}

/// Parses the target type of a cast, and converts `value` to it.
fn cast(value: Constant, at: &mut Cursor, database: &Database) -> Option<(Constant, DataType)> {
    let field = declared_type(at, "", database).ok()?.field;
    let value = match (value, field.data_type()) {
        _ if is_extension(&field) => return None,
        (Constant::Text(text), DataType::Boolean) => Constant::Bool(match text.as_str() {
            "t" | "true" => true,
            "f" | "false" => false,
            _ => return None,
        }),
        (Constant::Text(text), DataType::Float32 | DataType::Float64) => {
            Constant::Float(text.parse().ok()?)
        }
        (Constant::Text(text), DataType::Timestamp(_, Some(_))) => {
            Constant::Text(text.strip_suffix("+00")?.to_owned())
        }
        // A `Constant` would read this text as hex, which is not what the SQL cast means.
        (Constant::Text(_), DataType::Binary) => return None,
        (Constant::Int(_), temporal) if temporal.is_temporal() => return None,
        (value, _) => value,
    };
    Some((value, field.data_type().clone()))
}

/// Parses a number. A whole number is INTEGER or BIGINT, one with a decimal point is DECIMAL, and
/// one with an exponent is DOUBLE.
fn number(digits: &str, sign: &str) -> Option<(Constant, DataType)> {
    let text = format!("{sign}{digits}");
    if let Ok(whole) = digits.parse::<i64>() {
        let data_type = if whole <= i32::MAX.into() { DataType::Int32 } else { DataType::Int64 };
        return Some((Constant::Int(text.parse().ok()?), data_type));
    }
    match digits.split_once('.') {
        Some((_, fraction)) if !digits.contains(['e', 'E']) && digits.len() <= 39 => {
            let data_type = DataType::Decimal128(digits.len() as u8 - 1, fraction.len() as i8);
            Some((Constant::Text(text), data_type))
        }
        None if !digits.contains(['e', 'E']) => None,
        _ => Some((Constant::Float(text.parse().ok()?), DataType::Float64)),
    }
}
