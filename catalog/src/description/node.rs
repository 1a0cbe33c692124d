//! Typed access to TOML values. An invalid value is reported and then treated as absent, so that
//! later faults are found too.

use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use crate::builder::Literal;
use crate::constant::Constant;
use crate::model::{Path, TextMap};
use crate::source::{Report, Span};
use crate::suggest::did_you_mean;

/// Wrong keys that people often write, each with what to write instead.
const COMMON_MISTAKES: &[(&str, &str)] = &[
    ("nullable", "a column is nullable unless it has `not_null = true` or is in the primary key"),
    ("generated_expression", "write `generated`"),
    ("definition", "write `sql`"),
    ("query", "write `sql`"),
    (
        "primary_key",
        "write `primary_key = true` on the columns, or `constraints = [{ primary_key = [...] }]`",
    ),
    ("primary_key_constraints", "write `constraints = [{ primary_key = [...] }]`"),
    ("not_null_constraints", "write `not_null = true` on each column"),
    ("unique_constraints", "write `constraints = [{ unique = [...] }]`"),
    ("check_constraints", "write `constraints = [{ check = \"...\" }]`"),
    (
        "foreign_key_constraints",
        "write `constraints = [{ foreign_key = [...], references = \"...\" }]`",
    ),
];

/// A TOML value and its key. Each item of an array has the key of the array.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
    report: &'a Report,
}

/// A TOML table whose keys have been checked.
pub(super) struct Entry<'a> {
    what: &'static str,
    span: Span,
    table: &'a DeTable<'a>,
    /// The keys that were reported as unknown.
    unknown: Vec<&'a str>,
    report: &'a Report,
}

impl<'a> Node<'a> {
    pub(super) fn span(self) -> Span {
        self.value.span()
    }

    pub(super) fn is_text(self) -> bool {
        self.value.get_ref().is_str()
    }

    /// Whether this is an empty table, which descriptions use for null because TOML has none.
    pub(super) fn is_null(self) -> bool {
        self.value.get_ref().as_table().is_some_and(DeTable::is_empty)
    }

    pub(super) fn is_array(self) -> bool {
        self.value.get_ref().is_array()
    }

    pub(super) fn refuse<T>(self, message: &str) -> Option<T> {
        self.report.error("value", self.span(), message);
        None
    }

    fn expect<T>(self, wanted: &str, value: Option<T>) -> Option<T> {
        let found = self.value.get_ref().type_str();
        value.or_else(|| self.refuse(&format!("`{}` takes {wanted}, not this {found}", self.key)))
    }

    pub(super) fn text(self) -> Option<&'a str> {
        self.expect("text in quotes", self.value.get_ref().as_str())
    }

    pub(super) fn flag(self) -> Option<bool> {
        self.expect("true or false", self.value.get_ref().as_bool())
    }

    pub(super) fn integer(self) -> Option<i64> {
        let integer = self.value.get_ref().as_integer();
        let value =
            integer.and_then(|integer| i64::from_str_radix(integer.as_str(), integer.radix()).ok());
        self.expect("a whole number of 64 bits", value)
    }

    pub(super) fn count(self) -> Option<u64> {
        self.expect("a whole number that is not negative", self.integer()?.try_into().ok())
    }

    /// Parses a string, such as a SQL type, and reports a failure under `code`.
    pub(super) fn parse<T, E: Display>(
        self,
        parse: impl FnOnce(&str) -> Result<T, E>,
        code: &'static str,
    ) -> Option<T> {
        parse(self.text()?)
            .map_err(|error| self.report.error(code, self.span(), &error.to_string()))
            .ok()
    }

    /// Parses one of the keywords in `among`, ignoring case and treating spaces as underscores.
    pub(super) fn keyword<T: Copy + Display>(self, among: &[T]) -> Option<T> {
        let typed = self.text()?.split_whitespace().collect::<Vec<_>>().join("_");
        among.iter().copied().find(|word| word.to_string().eq_ignore_ascii_case(&typed)).or_else(
            || {
                let words: Vec<_> =
                    among.iter().map(|word| format!("\"{word}\"").to_ascii_lowercase()).collect();
                self.refuse(&format!("`{}` is one of {}", self.key, words.join(", ")))
            },
        )
    }

    /// A TOML string, number or Boolean as a literal of the same type.
    pub(super) fn constant(self) -> Option<Literal> {
        let value = match self.value.get_ref() {
            DeValue::Integer(_) => return self.integer().map(Literal::Int),
            DeValue::String(text) => Some(Literal::Text(text.to_string())),
            DeValue::Boolean(flag) => Some(Literal::Bool(*flag)),
            DeValue::Float(float) => {
                float.as_str().parse().ok().filter(|it: &f64| it.is_finite()).map(Literal::Float)
            }
            _ => None,
        };
        self.expect("text, a finite number, true or false", value)
    }

    /// Converts any TOML value to a constant. An array becomes a list, and a table becomes a struct
    /// with its keys in the file's order.
    pub(super) fn value(self) -> Option<Constant> {
        Some(match self.value.get_ref() {
            _ if self.is_null() => Constant::Null,
            DeValue::Integer(_) => Constant::Int(self.integer()?.into()),
            DeValue::Float(float) => {
                Constant::Float(self.expect("a number", float.as_str().parse().ok())?)
            }
            DeValue::String(text) => Constant::Text(text.to_string()),
            DeValue::Boolean(flag) => Constant::Bool(*flag),
            DeValue::Datetime(_) => {
                return self.refuse(
                    "write a date or time as text, such as { value = \"2030-01-31\", as = \"DATE\" }",
                );
            }
            DeValue::Array(_) => {
                Constant::List(self.items().into_iter().map(Self::value).collect::<Option<_>>()?)
            }
            DeValue::Table(_) => {
                let member = |(key, node): (&str, Self)| Some((key.to_owned(), node.value()?));
                Constant::Struct(self.members()?.into_iter().map(member).collect::<Option<_>>()?)
            }
        })
    }

    /// Reads SQL. A string is taken as SQL, and a number or Boolean is converted to SQL.
    pub(super) fn sql(self) -> Option<String> {
        match self.constant()? {
            Literal::Text(sql) => Some(sql),
            Literal::Null => None,
            Literal::Bool(flag) => Some(flag.to_string()),
            Literal::Int(number) => Some(number.to_string()),
            Literal::Float(number) => Some(format!("{number:?}")),
        }
    }

    /// An array's items. Any other value is treated as an array of one item.
    pub(super) fn items(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(items) => items.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// Parses one name, or a non-empty array of names.
    pub(super) fn names(self) -> Option<Path> {
        let names: Vec<_> =
            self.items().into_iter().map(|item| item.text().map(str::to_owned)).collect();
        if names.is_empty() {
            return self.refuse(&format!("`{}` needs at least one name", self.key));
        }
        names.into_iter().collect()
    }

    /// The keys and values in the file's order, if this is a table.
    pub(super) fn members(self) -> Option<Vec<(&'a str, Self)>> {
        let mut members: Vec<_> = self.value.get_ref().as_table()?.iter().collect();
        members.sort_by_key(|(key, _)| key.span().start);
        let member =
            |(key, value): (&'a Spanned<DeString>, _)| (&**key.get_ref(), Self { value, ..self });
        Some(members.into_iter().map(member).collect())
    }

    /// Returns the entries of a table that may have any keys, sorted by key.
    pub(super) fn pairs(self) -> Option<Vec<(&'a str, Self)>> {
        let mut pairs = self.expect("a table", self.members())?;
        pairs.sort_by_key(|(key, _)| *key);
        Some(pairs)
    }

    /// Returns this value as a table, and reports each of its keys that is not in `keys`.
    pub(super) fn entry(self, what: &'static str, keys: &[&str]) -> Option<Entry<'a>> {
        let table =
            self.expect("a table, such as `{ name = \"...\" }`", self.value.get_ref().as_table())?;
        Some(Entry::new(what, self.span(), table, keys, self.report))
    }
}

impl<'a> Entry<'a> {
    pub(super) fn document(table: &'a DeTable<'a>, keys: &[&str], report: &'a Report) -> Self {
        Self::new("description", 0..0, table, keys, report)
    }

    fn new(
        what: &'static str,
        span: Span,
        table: &'a DeTable<'a>,
        keys: &[&str],
        report: &'a Report,
    ) -> Self {
        let mut unknown = Vec::new();
        for key in table.keys().filter(|key| !keys.contains(&&**key.get_ref())) {
            let typed = &**key.get_ref();
            unknown.push(typed);
            let advice = (COMMON_MISTAKES.iter().find(|(replaced, _)| *replaced == typed))
                .map(|(_, advice)| format!("; {advice}"))
                .or_else(|| did_you_mean(typed, keys.iter().copied()))
                .unwrap_or_else(|| format!("; its keys are `{}`", keys.join("`, `")));
            report.error(
                "unknown_key",
                key.span(),
                &format!("this {what} takes no `{typed}`{advice}"),
            );
        }
        Self { what, span, table, unknown, report }
    }

    pub(super) fn span(&self) -> Span {
        self.span.clone()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub(super) fn get(&self, key: &'a str) -> Option<Node<'a>> {
        self.table.get(key).map(|value| Node { key, value, report: self.report })
    }

    /// Gets a required key. A missing key is not reported if a likely typo of it has been reported
    /// already.
    pub(super) fn require(&self, key: &'a str) -> Option<Node<'a>> {
        let node = self.get(key);
        if node.is_none() && !self.unknown.iter().any(|typed| did_you_mean(typed, [key]).is_some())
        {
            self.report_missing(&format!("`{key}`"));
        }
        node
    }

    pub(super) fn report_missing(&self, what: &str) {
        self.report.error("missing_key", self.span(), &format!("this {} needs {what}", self.what));
    }

    pub(super) fn read<T>(
        &self,
        key: &'a str,
        read: impl FnOnce(Node<'a>) -> Option<T>,
    ) -> Option<T> {
        self.get(key).and_then(read)
    }

    /// Passes a key's value to a builder's method, if the key is present and valid.
    pub(super) fn apply<B, T>(
        &self,
        key: &'a str,
        read: impl FnOnce(Node<'a>) -> Option<T>,
        builder: B,
        method: impl FnOnce(B, T) -> B,
    ) -> B {
        match self.read(key, read) {
            Some(value) => method(builder, value),
            None => builder,
        }
    }

    /// Calls a builder's method if a key is true.
    pub(super) fn switch<B>(&self, key: &'a str, builder: B, method: impl FnOnce(B) -> B) -> B {
        if self.when(key).is_some() { method(builder) } else { builder }
    }

    /// Returns a key's node if its value is `true`, and otherwise `None`.
    pub(super) fn when(&self, key: &'a str) -> Option<Node<'a>> {
        self.get(key).filter(|node| node.flag() == Some(true))
    }

    pub(super) fn items(&self, key: &'a str) -> Vec<Node<'a>> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    pub(super) fn nullable_texts(&self, key: &'a str) -> TextMap {
        let text = |node: Node| match node.is_null() {
            true => Some(None),
            false => node.text().map(|text| Some(text.to_owned())),
        };
        let pairs = self.read(key, Node::pairs).unwrap_or_default();
        pairs.into_iter().filter_map(|(key, node)| Some((key.to_owned(), text(node)?))).collect()
    }

    pub(super) fn texts_by_key(&self, key: &'a str) -> Vec<(&'a str, &'a str)> {
        let pairs = self.read(key, Node::pairs).unwrap_or_default();
        pairs.into_iter().filter_map(|(key, node)| Some((key, node.text()?))).collect()
    }
}
