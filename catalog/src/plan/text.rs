//! Formats catalog text for step ids and sentences. The output never holds a control character.

use std::fmt::Write;

use arrow_schema::Field;

use crate::model::ObjectRef;
use crate::sql_type_name;

const MAX_EXCERPT_CHARS: usize = 120;
/// The most characters of a step's `before` or `after`. If a value's start is cut off,
/// `CONTEXT_CHARS` characters are kept before the first difference.
const MAX_VALUE_CHARS: usize = 1000;
const CONTEXT_CHARS: usize = 60;

/// A name as part of an id: anything but letters, digits, `_` and `-` is percent-encoded, so that
/// separators are never ambiguous.
pub(super) fn escaped(name: &str) -> String {
    let mut id = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_alphanumeric() || c == '_' || c == '-' {
            id.push(c);
        } else {
            for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                let _ = write!(id, "%{byte:02X}");
            }
        }
    }
    id
}

/// A path as part of an id.
pub(super) fn escaped_path(path: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    joined(path.into_iter().map(|name| escaped(name.as_ref())), ".")
}

/// A name in a sentence: quoted unless it is one plain word.
pub(super) fn shown(name: &str) -> String {
    if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        name.to_owned()
    } else {
        format!("{name:?}")
    }
}

/// A path in a sentence.
pub(super) fn shown_path(path: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    joined(path.into_iter().map(|name| shown(name.as_ref())), ".")
}

/// A schema-qualified name in a sentence.
pub(super) fn qualified(schema: &[String], name: &str) -> String {
    shown_path(schema.iter().map(String::as_str).chain([name]))
}

/// The name of the table that a record refers to.
pub(super) fn referred(table: &ObjectRef) -> String {
    qualified(&table.schema_path, &table.name)
}

/// SQL or other free text in a sentence: on one line, and cut short if it is long.
pub(super) fn excerpt(text: &str) -> String {
    line(single_spaced(text), MAX_EXCERPT_CHARS)
}

/// Formats an old and a new value, each on one line. If truncation would hide their first
/// difference, both start shortly before it.
pub(super) fn contrasted(values: [Option<&str>; 2]) -> [Option<String>; 2] {
    let [old, new] = values.map(|value| single_spaced(value.unwrap_or_default()));
    let shared = old.zip(new).take_while(|(old, new)| old == new).count();
    let skipped = if shared + CONTEXT_CHARS > MAX_VALUE_CHARS { shared - CONTEXT_CHARS } else { 0 };
    let start = if skipped > 0 { "…" } else { "" };
    let shown = |text| start.to_owned() + &line(single_spaced(text).skip(skipped), MAX_VALUE_CHARS);
    values.map(|value| value.map(shown))
}

fn single_spaced(text: &str) -> impl Iterator<Item = char> {
    text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1)
}

fn line(chars: impl Iterator<Item = char>, limit: usize) -> String {
    let mut line = String::new();
    for (count, c) in chars.enumerate() {
        match c {
            _ if count == limit => return line + "…",
            '\'' | '"' | '\\' => line.push(c),
            _ => line.extend(c.escape_debug()),
        }
    }
    line
}

/// A field's SQL type in a sentence.
pub(super) fn type_of(field: &Field) -> String {
    excerpt(&sql_type_name(field))
}

/// `1 column`, `2 columns`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(separator)
}
