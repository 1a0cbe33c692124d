//! Literals, for parameter defaults, arguments and options.

use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, StringArray};

/// A constant: a parameter's default, or the value of an option.
///
/// `From` takes a Rust value as it is. `FromStr` reads SQL, in which text is in single quotes.
///
/// ```
/// use pubgate_catalog::builder::Literal;
///
/// assert_eq!("'o''clock'".parse(), Ok(Literal::from("o'clock")));
/// assert!("current_date".parse::<Literal>().is_err());
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Literal {
    /// `NULL`, of no type.
    Null,
    /// A `BOOLEAN`.
    Bool(bool),
    /// A `BIGINT`.
    Int(i64),
    /// A `DOUBLE`.
    Float(f64),
    /// A `VARCHAR`.
    Text(String),
}

/// The error for SQL that is not a literal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "`{0}` is not a literal: a default is NULL, TRUE, FALSE, a finite number or text in single quotes. \
     To compute one, default to NULL and use coalesce() in the definition"
)]
pub struct NotALiteral(String);

impl Literal {
    pub(crate) fn array(&self) -> ArrayRef {
        match self {
            Self::Null => Arc::new(NullArray::new(1)),
            Self::Bool(value) => Arc::new(BooleanArray::from(vec![*value])),
            Self::Int(value) => Arc::new(Int64Array::from(vec![*value])),
            Self::Float(value) => Arc::new(Float64Array::from(vec![*value])),
            Self::Text(value) => Arc::new(StringArray::from(vec![value.as_str()])),
        }
    }
}

impl FromStr for Literal {
    type Err = NotALiteral;

    fn from_str(sql: &str) -> Result<Self, NotALiteral> {
        let sql = sql.trim();
        keyword(sql)
            .or_else(|| string(sql))
            .or_else(|| number(sql))
            .ok_or_else(|| NotALiteral(sql.to_owned()))
    }
}

fn keyword(sql: &str) -> Option<Literal> {
    [("null", Literal::Null), ("true", Literal::Bool(true)), ("false", Literal::Bool(false))]
        .into_iter()
        .find_map(|(word, literal)| sql.eq_ignore_ascii_case(word).then_some(literal))
}

fn string(sql: &str) -> Option<Literal> {
    let inside = sql.strip_prefix('\'')?.strip_suffix('\'')?;
    inside
        .split("''")
        .all(|part| !part.contains('\''))
        .then(|| Literal::Text(inside.replace("''", "'")))
}

/// Parses a number with Rust's parser, but refuses `inf` and `NaN`, which Rust accepts and SQL does
/// not.
fn number(sql: &str) -> Option<Literal> {
    let float = || sql.parse().ok().filter(|value: &f64| value.is_finite()).map(Literal::Float);
    sql.parse().ok().map(Literal::Int).or_else(float)
}

impl From<bool> for Literal {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<i64> for Literal {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for Literal {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Literal {
    fn from(value: &str) -> Self {
        Self::Text(value.to_owned())
    }
}

impl From<String> for Literal {
    fn from(value: String) -> Self {
        Self::Text(value)
    }
}

#[cfg(test)]
mod tests {
    use super::Literal::{self, *};

    #[test]
    fn a_literal_takes_the_first_type_that_fits() {
        for (sql, literal) in [
            ("NULL", Null),
            ("null", Null),
            ("TRUE", Bool(true)),
            ("False", Bool(false)),
            ("25", Int(25)),
            (" 25\r\n", Int(25)),
            ("-8", Int(-8)),
            ("+007", Int(7)),
            ("-9223372036854775808", Int(i64::MIN)),
            ("9223372036854775808", Float(2f64.powi(63))),
            ("0.125", Float(0.125)),
            (".5", Float(0.5)),
            ("3.", Float(3.0)),
            ("-6e2", Float(-600.0)),
            ("'north'", "north".into()),
            ("'o''clock'", "o'clock".into()),
            ("''", "".into()),
            ("''''", "'".into()),
            (r"'c:\'", r"c:\".into()),
        ] {
            assert_eq!(sql.parse(), Ok(literal), "{sql}");
        }
    }

    #[test]
    fn anything_else_is_refused_by_name() {
        for sql in [
            "current_date",
            "now()",
            "2 + 3",
            "(8)",
            "- 8",
            "1_000",
            "0x1F",
            "1e400",
            "NaN",
            "2e",
            "\"north\"",
            "'north",
            "'o'clock'",
            "DATE '2030-01-01'",
            "'5'::INT",
            "",
            "'",
            "'''",
            ".",
            "inf",
            "'a' || 'b'",
        ] {
            let message = sql.parse::<Literal>().unwrap_err().to_string();
            assert!(message.starts_with(&format!("`{sql}` is not a literal")), "{message}");
        }
    }
}
