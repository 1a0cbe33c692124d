//! TOML values whose keys keep their order, laid out as a person would write them.

use std::fmt::{self, Display};

use crate::model::TextMap;

/// The longest line on which an array is written. A longer array gets a line for each item.
const LINE_CHARS: usize = 100;

/// A value that is already formatted as TOML.
#[derive(Clone)]
pub(super) enum Inline {
    Text(String),
    Array(Vec<Inline>),
}

/// A table that is being written.
#[derive(Default)]
pub(super) struct Keys(Vec<(String, Inline)>);

impl Inline {
    pub(super) fn bare(value: impl Display) -> Self {
        Self::Text(value.to_string())
    }

    /// An empty table, which descriptions use for null.
    pub(super) fn null() -> Self {
        Keys::default().into()
    }

    /// A value of a wire enumeration, in lower case.
    pub(super) fn word(word: impl Display) -> Self {
        word.to_string().to_ascii_lowercase().as_str().into()
    }

    pub(super) fn array(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }

    /// A string if the path has one name, and otherwise an array.
    pub(super) fn path(path: &[String]) -> Self {
        match path {
            [name] => name.into(),
            _ => Self::array(path),
        }
    }
}

/// A string on one line, with every control character escaped.
fn quoted(text: &str) -> String {
    // Every JSON escape is valid in TOML. TOML also requires DEL to be escaped.
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

impl From<&str> for Inline {
    fn from(text: &str) -> Self {
        Self::Text(quoted(text))
    }
}

impl From<&String> for Inline {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Keys> for Inline {
    fn from(keys: Keys) -> Self {
        let pairs: Vec<_> = keys.0.iter().map(|(key, value)| format!(" {key} = {value}")).collect();
        Self::Text(format!("{{{}{}}}", pairs.join(","), if pairs.is_empty() { "" } else { " " }))
    }
}

impl Display for Inline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            Self::Array(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl<K: AsRef<str>, V: Into<Inline>> FromIterator<(K, V)> for Keys {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::default(), |keys, (key, value)| keys.with(key.as_ref(), value))
    }
}

impl Keys {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn with(mut self, key: &str, value: impl Into<Inline>) -> Self {
        let is_bare = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let key = if is_bare && !key.is_empty() { key.to_owned() } else { quoted(key) };
        self.0.push((key, value.into()));
        self
    }

    pub(super) fn maybe(self, key: &str, value: Option<impl Into<Inline>>) -> Self {
        value.into_iter().fold(self, |keys, value| keys.with(key, value))
    }

    /// Adds `key = true` if the flag is set.
    pub(super) fn flag(self, key: &str, is_set: bool) -> Self {
        self.maybe(key, is_set.then(|| Inline::bare(true)))
    }

    /// Adds an enumeration's value unless it is the default.
    pub(super) fn word<T: Display + Default + PartialEq>(self, key: &str, word: T) -> Self {
        self.maybe(key, (word != T::default()).then(|| Inline::word(word)))
    }

    /// Adds an array unless it is empty.
    pub(super) fn array(
        self,
        key: &str,
        items: impl IntoIterator<Item = impl Into<Inline>>,
    ) -> Self {
        let items: Vec<_> = items.into_iter().map(Into::into).collect();
        self.maybe(key, (!items.is_empty()).then_some(Inline::Array(items)))
    }

    /// Adds a table unless it is empty.
    pub(super) fn table(self, key: &str, table: Self) -> Self {
        self.maybe(key, (!table.is_empty()).then_some(table))
    }

    pub(super) fn texts(self, key: &str, texts: &TextMap) -> Self {
        let text = |text: &Option<String>| text.as_ref().map_or_else(Inline::null, Inline::from);
        self.table(key, texts.iter().map(|(key, value)| (key, text(value))).collect())
    }

    pub(super) fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// Writes a line for each key, and one for each item of a long array.
    pub(super) fn write_lines(&self, out: &mut String) {
        for (key, value) in &self.0 {
            let line = format!("{key} = {value}\n");
            match value {
                Inline::Array(items) if line.len() > LINE_CHARS => {
                    out.push_str(&format!("{key} = [\n"));
                    out.extend(items.iter().map(|item| format!("  {item},\n")));
                    out.push_str("]\n");
                }
                _ => out.push_str(&line),
            }
        }
    }
}
