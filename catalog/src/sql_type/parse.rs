//! From the name of a SQL type to an Arrow field.

use std::collections::HashSet;
use std::iter::Peekable;
use std::sync::Arc;
use std::vec;

use arrow_schema::{DataType, Field, TimeUnit, UnionFields, UnionMode};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{EXTENSIONS, PLAIN};
use crate::suggest::did_you_mean;

/// The deepest nesting of types. Arrow readers stop at about 60 nested fields, and a map takes two
/// of them.
const MAX_DEPTH: usize = 24;

/// The words that may follow the first in a type's name.
const LATER_WORDS: &[&str] = &["PRECISION", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE"];

/// Why a text is not a SQL type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SqlTypeError(String);

type Parsed<T> = Result<T, SqlTypeError>;

fn refuse<T>(message: impl Into<String>) -> Parsed<T> {
    Err(SqlTypeError(message.into()))
}

/// A nullable field of the given DuckDB type, in any letter case.
///
/// ```
/// use pubgate_catalog::{sql_field, sql_type_name};
///
/// let field = sql_field("prices", "map(text, numeric(10, 2))")?;
/// assert_eq!(sql_type_name(&field), "MAP(VARCHAR, DECIMAL(10,2))");
/// # Ok::<(), pubgate_catalog::SqlTypeError>(())
/// ```
pub fn sql_field(name: &str, sql_type: &str) -> Result<Field, SqlTypeError> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, sql_type)
        .tokenize()
        .map_err(|error| SqlTypeError(error.message))?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let mut parser = Parser { tokens: tokens.into_iter().peekable() };
    let (field, _) = parser.field(name, 0)?;
    match parser.tokens.next() {
        None => Ok(field),
        Some(token) => refuse(format!("unexpected `{token}` after the type")),
    }
}

struct Parser {
    tokens: Peekable<vec::IntoIter<Token>>,
}

/// A field, and how many levels lie beneath it.
type Nested = (Field, usize);

impl Parser {
    fn field(&mut self, name: &str, depth: usize) -> Parsed<Nested> {
        within_depth(depth)?;
        let (mut field, mut height) = self.element(depth)?;
        loop {
            let length = if self.word(&["ARRAY"]).is_some() {
                None
            } else if self.take(&Token::LBracket) {
                let length = self.number()?;
                self.expect(&Token::RBracket)?;
                length
            } else {
                break;
            };
            height += 1;
            within_depth(depth + height)?;
            field = unnamed(match length {
                None => DataType::List(Arc::new(field)),
                Some(0) => return refuse("an array's length is at least 1"),
                Some(length) => DataType::FixedSizeList(Arc::new(field), length),
            });
        }
        if self.word(&["NOT"]).is_some() {
            return refuse("NOT NULL is not part of a type: declare a `not_null` constraint");
        }
        Ok((field.with_name(name), height))
    }

    /// A type without its trailing brackets.
    fn element(&mut self, depth: usize) -> Parsed<Nested> {
        let word = match self.tokens.next() {
            Some(Token::Word(word)) => word.value.to_ascii_uppercase(),
            other => return expected("a type, such as INTEGER or VARCHAR", other.as_ref()),
        };
        if !matches!(word.as_str(), "STRUCT" | "ROW" | "UNION" | "MAP" | "LIST") {
            return Ok((self.scalar(word)?, 0));
        }
        self.expect(&Token::LParen)?;
        let (data_type, height) = match word.as_str() {
            "LIST" => {
                let (item, height) = self.field("item", depth + 1)?;
                (DataType::List(Arc::new(item)), height)
            }
            "MAP" => {
                let (key, key_height) = self.field("key", depth + 1)?;
                self.expect(&Token::Comma)?;
                let (value, value_height) = self.field("value", depth + 1)?;
                let entries =
                    Field::new_struct("entries", vec![key.with_nullable(false), value], false);
                (DataType::Map(Arc::new(entries), false), key_height.max(value_height))
            }
            "UNION" => {
                let (members, height) = self.members(depth)?;
                let members = UnionFields::try_from_fields(members)
                    .or_else(|_| refuse("a UNION has at most 128 members"))?;
                (DataType::Union(members, UnionMode::Sparse), height)
            }
            _ => {
                let (members, height) = self.members(depth)?;
                (DataType::Struct(members.into()), height)
            }
        };
        self.expect(&Token::RParen)?;
        Ok((unnamed(data_type), height + 1))
    }

    fn members(&mut self, depth: usize) -> Parsed<(Vec<Field>, usize)> {
        let (mut members, mut seen, mut height) = (Vec::new(), HashSet::new(), 0);
        loop {
            let name = match self.tokens.next() {
                Some(Token::Word(word)) if !word.value.is_empty() => word.value,
                other => return expected("a field's name", other.as_ref()),
            };
            if !seen.insert(name.to_ascii_lowercase()) {
                return refuse(format!("the field `{name}` is declared twice"));
            }
            let (member, member_height) = self.field(&name, depth + 1)?;
            members.push(member);
            height = height.max(member_height);
            if !self.take(&Token::Comma) || self.tokens.peek() == Some(&Token::RParen) {
                return Ok((members, height));
            }
        }
    }

    fn scalar(&mut self, mut name: String) -> Parsed<Field> {
        if name == "ENUM" {
            return refuse("a catalog cannot carry an ENUM's values: use VARCHAR");
        }
        self.later_words(&mut name);
        let mut arguments = Vec::new();
        if self.take(&Token::LParen) {
            while arguments.is_empty() || self.take(&Token::Comma) {
                match self.number()? {
                    Some(number) => arguments.push(number),
                    None => return expected("a number", self.tokens.peek()),
                }
            }
            self.expect(&Token::RParen)?;
            self.later_words(&mut name);
        }
        let field = match name.as_str() {
            "DECIMAL" | "NUMERIC" | "DEC" => return decimal(&arguments).map(unnamed),
            "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => {
                unnamed(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
            }
            _ => named(&name)?,
        };
        let data_type = match (field.data_type(), arguments.as_slice()) {
            // DuckDB accepts a length on text, and ignores it.
            (_, []) | (DataType::Utf8, [_]) | (DataType::Float32, [1..=24]) => return Ok(field),
            (DataType::Timestamp(_, Some(_)), [0..=6]) => return Ok(field),
            (DataType::Float32, [25..=53]) => DataType::Float64,
            (DataType::Timestamp(TimeUnit::Microsecond, None), [digits @ 0..=9]) => {
                let unit = match digits {
                    0 => TimeUnit::Second,
                    1..=3 => TimeUnit::Millisecond,
                    4..=6 => TimeUnit::Microsecond,
                    _ => TimeUnit::Nanosecond,
                };
                DataType::Timestamp(unit, None)
            }
            (
                DataType::Utf8 | DataType::Float32 | DataType::Timestamp(TimeUnit::Microsecond, _),
                _,
            ) => {
                return refuse(format!("{name} takes no such length or precision"));
            }
            _ => return refuse(format!("{name} takes no arguments")),
        };
        Ok(unnamed(data_type))
    }

    fn later_words(&mut self, name: &mut String) {
        while let Some(word) = self.word(LATER_WORDS) {
            name.push(' ');
            name.push_str(word);
        }
    }

    fn word(&mut self, among: &[&'static str]) -> Option<&'static str> {
        let Some(Token::Word(next)) = self.tokens.peek() else { return None };
        let word = among.iter().find(|word| next.value.eq_ignore_ascii_case(word))?;
        self.tokens.next();
        Some(word)
    }

    fn number(&mut self) -> Parsed<Option<i32>> {
        match self.tokens.next_if(|token| matches!(token, Token::Number(..))) {
            Some(token) => token
                .to_string()
                .parse()
                .map(Some)
                .or_else(|_| expected("a whole number", Some(&token))),
            None => Ok(None),
        }
    }

    fn take(&mut self, token: &Token) -> bool {
        self.tokens.next_if_eq(token).is_some()
    }

    fn expect(&mut self, token: &Token) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { expected(&format!("`{token}`"), self.tokens.peek()) }
    }
}

fn within_depth(depth: usize) -> Parsed<()> {
    if depth > MAX_DEPTH {
        refuse(format!("the type nests more than {MAX_DEPTH} levels deep"))
    } else {
        Ok(())
    }
}

fn expected<T>(wanted: &str, found: Option<&Token>) -> Parsed<T> {
    match found {
        Some(token) => refuse(format!("expected {wanted}, found `{token}`")),
        None => refuse(format!("expected {wanted}, but the text ends")),
    }
}

/// A field with the default name of a list's item. The caller renames it.
fn unnamed(data_type: DataType) -> Field {
    Field::new_list_field(data_type, true)
}

fn named(name: &str) -> Parsed<Field> {
    if let Some((_, data_type)) = PLAIN.iter().find(|(spellings, _)| spellings.contains(&name)) {
        return Ok(unnamed(data_type.clone()));
    }
    if let Some(extension) = EXTENSIONS.iter().find(|extension| extension.spellings.contains(&name))
    {
        return Ok(extension.field("item"));
    }
    let known = PLAIN
        .iter()
        .flat_map(|(spellings, _)| *spellings)
        .chain(EXTENSIONS.iter().flat_map(|extension| extension.spellings))
        .chain(&["DECIMAL", "NUMERIC", "TIMESTAMPTZ", "STRUCT", "MAP", "UNION"]);
    refuse(format!(
        "unknown type `{name}`{}",
        did_you_mean(name, known.copied()).unwrap_or_default()
    ))
}

fn decimal(arguments: &[i32]) -> Parsed<DataType> {
    let (precision, scale) = match *arguments {
        [] => (18, 3),
        [precision] => (precision, 0),
        [precision, scale] => (precision, scale),
        _ => return refuse("DECIMAL takes a precision and a scale"),
    };
    if !(1..=38).contains(&precision) {
        return refuse("a DECIMAL's precision is 1 to 38");
    }
    if scale > precision {
        return refuse("a DECIMAL's scale is at most its precision");
    }
    Ok(DataType::Decimal128(precision as u8, scale as i8))
}
