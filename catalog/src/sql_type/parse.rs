//! From the name of a SQL type to an Arrow field.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, UnionFields, UnionMode};
use sqlparser::tokenizer::Token;

use super::scalar::{scalar, unnamed};
use crate::limits::FIELDS;
use crate::model::keys;
use crate::tokens::{Lexeme, Tokens};

/// The deepest nesting of types. Arrow readers stop at about 60 nested fields, and a map takes two
/// of them.
const MAX_DEPTH: usize = 24;

/// Each time a name grows by this many bytes it counts as one more field, so that the limit on a
/// type's fields also limits its size.
const NAME_BYTES_PER_FIELD: usize = 256;

/// The words that may follow the first word of a type's name.
const LATER_WORDS: &[&str] =
    &["PRECISION", "CHARACTER", "VARYING", "WITH", "WITHOUT", "TIME", "ZONE"];
/// The words that may follow INTERVAL, and that DuckDB ignores.
const INTERVAL_WORDS: &[&str] = &["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "TO"];

/// Why a text is not a SQL type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SqlTypeError(String);

type ParseResult<T> = Result<T, SqlTypeError>;

fn refuse<T>(message: impl Into<String>) -> ParseResult<T> {
    Err(SqlTypeError(message.into()))
}

/// A change that was made to a type because Arrow cannot express the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Substitution {
    /// An ENUM became VARCHAR.
    Enum,
    /// A GEOMETRY lost its coordinate system.
    CoordinateSystem,
}

/// A type as DDL declares it.
#[derive(Clone, Debug)]
pub(crate) struct ColumnType {
    pub(crate) field: Field,
    pub(crate) substitutions: BTreeSet<Substitution>,
    /// The number of fields in it, at all depths.
    pub(crate) fields: usize,
    /// The number of nesting levels below the top-level field.
    height: usize,
}

impl ColumnType {
    /// The type of an ENUM, whatever its values.
    pub(crate) fn of_enum() -> Self {
        let substitutions = BTreeSet::from([Substitution::Enum]);
        Self { field: unnamed(DataType::Utf8), substitutions, fields: 1, height: 0 }
    }
}

/// Finds a type that `CREATE TYPE` declared, by the parts of its name.
type UserTypes<'a> = &'a dyn Fn(&[&str]) -> Option<ColumnType>;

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
    let tokens = Tokens::all(sql_type).or_else(|unclosed| refuse(unclosed.to_string()))?;
    let (parsed, length) = column_type(&tokens, name, &|_| None).map_err(|(error, _)| error)?;
    match (parsed.substitutions.first(), tokens.get(length)) {
        (Some(Substitution::Enum), _) => {
            refuse("a catalog cannot carry an ENUM's values: use VARCHAR")
        }
        (Some(Substitution::CoordinateSystem), _) => refuse("GEOMETRY takes no arguments here"),
        (None, Some(next)) if next.is("NOT") => not_null(),
        (None, Some(next)) => refuse(format!("unexpected `{}` after the type", next.token)),
        (None, None) => Ok(parsed.field),
    }
}

/// Parses the type at the start of `tokens`, and returns it with the number of tokens consumed. An
/// error includes the span of the faulty token.
pub(crate) fn column_type(
    tokens: &[Lexeme],
    name: &str,
    user_types: UserTypes,
) -> Result<(ColumnType, usize), (SqlTypeError, Range<usize>)> {
    let mut parser =
        Parser { tokens, at: 0, blamed: 0, user_types, substitutions: BTreeSet::new(), fields: 0 };
    match parser.field(name, 0) {
        Ok((field, height)) => {
            let Parser { at, substitutions, fields, .. } = parser;
            Ok((ColumnType { field, substitutions, fields, height }, at))
        }
        Err(error) => {
            let blamed = tokens.get(parser.blamed).or(tokens.last());
            Err((error, blamed.map_or(0..0, |lexeme| lexeme.span.clone())))
        }
    }
}

struct Parser<'a> {
    tokens: &'a [Lexeme],
    at: usize,
    /// The index of the token at which an error is reported.
    blamed: usize,
    user_types: UserTypes<'a>,
    substitutions: BTreeSet<Substitution>,
    fields: usize,
}

/// A field, and the number of nesting levels below it.
type FieldWithHeight = (Field, usize);

impl<'a> Parser<'a> {
    fn field(&mut self, name: &str, depth: usize) -> ParseResult<FieldWithHeight> {
        self.fields += name.len() / NAME_BYTES_PER_FIELD;
        self.count(depth)?;
        let (mut field, mut height) = self.element(depth)?;
        loop {
            let is_array = self.word(&["ARRAY"]).is_some();
            let mut length = None;
            if self.take(&Token::LBracket) {
                length = self.number()?;
                self.expect(&Token::RBracket)?;
            } else if !is_array {
                break;
            }
            height += 1;
            self.count(depth + height)?;
            field = unnamed(match length {
                None => DataType::List(Arc::new(field)),
                Some(0) => return refuse("an array's length is at least 1"),
                Some(length) => DataType::FixedSizeList(Arc::new(field), length),
            });
        }
        if depth > 0 && self.word(&["NOT"]).is_some() {
            return not_null();
        }
        Ok((field.with_name(name), height))
    }

    /// Parses a type without its array suffixes, such as `[]`.
    fn element(&mut self, depth: usize) -> ParseResult<FieldWithHeight> {
        self.blamed = self.at;
        let mut path = vec![self.name("a type, such as INTEGER or VARCHAR")?];
        while self.take(&Token::Period) {
            path.push(self.name("a type")?);
        }
        if let Some(user_type) = (self.user_types)(&path) {
            self.fields += user_type.fields;
            self.count(depth + user_type.height)?;
            self.substitutions.extend(user_type.substitutions);
            return Ok((user_type.field.with_name("item"), user_type.height));
        }
        let word = path.join(".").to_ascii_uppercase();
        if !matches!(word.as_str(), "STRUCT" | "ROW" | "TUPLE" | "UNION" | "MAP" | "LIST") {
            return Ok((self.scalar(word)?, 0));
        }
        self.expect(&Token::LParen)?;
        let (field, height) = match word.as_str() {
            "LIST" => {
                let (item, height) = self.field("item", depth + 1)?;
                (unnamed(DataType::List(Arc::new(item))), height)
            }
            "MAP" => {
                let (key, key_height) = self.field("key", depth + 1)?;
                self.expect(&Token::Comma)?;
                let (value, value_height) = self.field("value", depth + 1)?;
                let entries =
                    Field::new_struct("entries", vec![key.with_nullable(false), value], false);
                (unnamed(DataType::Map(Arc::new(entries), false)), key_height.max(value_height))
            }
            "UNION" => {
                let (members, height) = self.members(depth, true)?;
                let members = UnionFields::try_from_fields(members)
                    .or_else(|_| refuse("a UNION has at most 128 members"))?;
                (unnamed(DataType::Union(members, UnionMode::Sparse)), height)
            }
            "TUPLE" => {
                let (members, height) = self.members(depth, false)?;
                let field = unnamed(DataType::Struct(members.into()));
                (field.with_metadata([(keys::LOGICAL_TYPE, "tuple")]), height)
            }
            _ => {
                let (members, height) = self.members(depth, true)?;
                (unnamed(DataType::Struct(members.into())), height)
            }
        };
        self.expect(&Token::RParen)?;
        Ok((field, height + 1))
    }

    fn members(&mut self, depth: usize, are_named: bool) -> ParseResult<(Vec<Field>, usize)> {
        let (mut members, mut seen, mut height) = (Vec::new(), HashSet::new(), 0);
        loop {
            self.blamed = self.at;
            let name = match are_named {
                true => self.name("a field's name")?.to_owned(),
                false => format!("element{}", members.len() + 1),
            };
            if !seen.insert(name.to_ascii_lowercase()) {
                return refuse(format!("the field `{name}` is declared twice"));
            }
            let (member, member_height) = self.field(&name, depth + 1)?;
            members.push(member);
            height = height.max(member_height);
            if !self.take(&Token::Comma) || self.peek() == Some(&Token::RParen) {
                return Ok((members, height));
            }
        }
    }

    fn scalar(&mut self, mut name: String) -> ParseResult<Field> {
        if name == "ENUM" || name == "GEOMETRY" && self.peek() == Some(&Token::LParen) {
            self.strings()?;
            let is_enum = name == "ENUM";
            self.substitutions.insert(match is_enum {
                true => Substitution::Enum,
                false => Substitution::CoordinateSystem,
            });
            return scalar(if is_enum { "VARCHAR" } else { &name }, &[]).or_else(refuse);
        }
        while name == "INTERVAL" && self.word(INTERVAL_WORDS).is_some() {}
        self.later_words(&mut name);
        let mut arguments = Vec::new();
        if self.take(&Token::LParen) {
            while arguments.is_empty() || self.take(&Token::Comma) {
                match self.number()? {
                    Some(number) => arguments.push(number),
                    None => return self.expected("a number"),
                }
            }
            self.expect(&Token::RParen)?;
            self.later_words(&mut name);
        }
        scalar(&name, &arguments).or_else(refuse)
    }

    /// Skips a list of strings in parentheses.
    fn strings(&mut self) -> ParseResult<()> {
        self.expect(&Token::LParen)?;
        while self.tokens.get(self.at).and_then(Lexeme::string).is_some() {
            self.at += 1;
            if !self.take(&Token::Comma) {
                break;
            }
        }
        self.expect(&Token::RParen)
    }

    /// Counts a field at this depth, and returns an error if the type is now too deep or too large.
    fn count(&mut self, depth: usize) -> ParseResult<()> {
        self.fields += 1;
        if depth > MAX_DEPTH {
            refuse(format!("the type nests more than {MAX_DEPTH} levels deep"))
        } else if self.fields > FIELDS {
            refuse(format!("the type has more than {FIELDS} fields"))
        } else {
            Ok(())
        }
    }

    fn later_words(&mut self, name: &mut String) {
        while let Some(word) = self.word(LATER_WORDS) {
            name.push(' ');
            name.push_str(word);
        }
    }

    fn peek(&self) -> Option<&'a Token> {
        self.tokens.get(self.at).map(|lexeme| &lexeme.token)
    }

    fn name(&mut self, wanted: &str) -> ParseResult<&'a str> {
        let name = self.tokens.get(self.at).and_then(Lexeme::name).filter(|it| !it.is_empty());
        let Some(name) = name else { return self.expected(wanted) };
        self.at += 1;
        Ok(name)
    }

    fn word(&mut self, among: &[&'static str]) -> Option<&'static str> {
        let next = self.tokens.get(self.at)?;
        let word = among.iter().find(|word| next.is(word))?;
        self.at += 1;
        Some(word)
    }

    fn number(&mut self) -> ParseResult<Option<i32>> {
        let Some(Token::Number(digits, _)) = self.peek() else { return Ok(None) };
        let Ok(number) = digits.parse() else { return self.expected("a whole number") };
        self.at += 1;
        Ok(Some(number))
    }

    fn take(&mut self, token: &Token) -> bool {
        let is_next = self.peek() == Some(token);
        self.at += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, token: &Token) -> ParseResult<()> {
        if self.take(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    fn expected<T>(&mut self, wanted: &str) -> ParseResult<T> {
        self.blamed = self.at;
        match self.peek() {
            Some(token) => refuse(format!("expected {wanted}, found `{token}`")),
            None => refuse(format!("expected {wanted}, but the text ends")),
        }
    }
}

fn not_null<T>() -> ParseResult<T> {
    refuse("NOT NULL is not part of a type: declare a `not_null` constraint")
}
