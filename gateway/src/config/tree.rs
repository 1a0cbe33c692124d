//! Merges the file, the variables and the flags into one tree, in which later sources win. Each
//! value stays text until a setting reads it, and records where it was written.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Where a value was written.
#[derive(Clone, Debug)]
pub(super) enum Origin {
    File { path: Arc<Path>, line: usize },
    Variable(String),
    Flag(&'static str),
}

impl Origin {
    /// The precedence of this source. A value of a higher rank overrides one of a lower rank.
    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::File { .. } => 0,
            Self::Variable(_) => 1,
            Self::Flag(_) => 2,
        }
    }

    /// The directory that a relative path in this value starts from.
    pub(super) fn directory(&self) -> &Path {
        match self {
            Self::File { path, .. } => path.parent().unwrap_or(Path::new("")),
            Self::Variable(_) | Self::Flag(_) => Path::new(""),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
            Self::Variable(name) => write!(f, "variable {name}"),
            Self::Flag(name) => write!(f, "flag {name}"),
        }
    }
}

pub(super) type Table = BTreeMap<String, Node>;

pub(super) struct Node {
    pub(super) value: Value,
    pub(super) origin: Origin,
}

pub(super) enum Value {
    Text(String),
    /// A TOML number, boolean or date, exactly as typed.
    Bare(String),
    /// The entries are keyed by index, because environment variables may set them in any order.
    List(BTreeMap<usize, Node>),
    Table(Table),
}

/// Parses a TOML document. An error reports the line and column but does not quote the text, which
/// may be a secret.
pub(super) fn parse(text: &str, path: &Path) -> Result<Table, String> {
    let document = Document { text, path: path.into() };
    let table = DeTable::parse(text).map_err(|error| {
        let start = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        let (line, column) = document.place(start);
        // Text pasted from a word processor or a web page may contain these characters, which look
        // like plain spaces and quotes.
        let is_lookalike = |letter: &char| "\u{a0}\u{200b}\u{3000}“”‘’".contains(*letter);
        let cause =
            match text[start..].lines().next().unwrap_or_default().chars().find(is_lookalike) {
                Some(letter) => {
                    format!("replace U+{:04X} with a plain space or quote", u32::from(letter))
                }
                None => error.message().to_owned(),
            };
        format!("{}:{line}:{column}: not valid TOML: {cause}", path.display())
    })?;
    Ok(document.table(table.into_inner()))
}

struct Document<'a> {
    text: &'a str,
    path: Arc<Path>,
}

impl Document<'_> {
    fn place(&self, offset: usize) -> (usize, usize) {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count();
        (before.matches('\n').count() + 1, column + 1)
    }

    fn table(&self, table: DeTable<'_>) -> Table {
        table.into_iter().map(|(key, value)| (key.into_inner().into(), self.node(value))).collect()
    }

    fn node(&self, value: Spanned<DeValue<'_>>) -> Node {
        let span = value.span();
        let origin = Origin::File { path: self.path.clone(), line: self.place(span.start).0 };
        let value = match value.into_inner() {
            DeValue::String(text) => Value::Text(text.into()),
            DeValue::Table(table) => Value::Table(self.table(table)),
            DeValue::Array(items) => {
                Value::List(items.into_iter().map(|item| self.node(item)).enumerate().collect())
            }
            _ => Value::Bare(self.text[span].to_owned()),
        };
        Node { value, origin }
    }
}

/// The setting that a variable names. A variable without `__` is not a setting: `PUBGATE_TOKEN`
/// belongs to the command line, and Kubernetes adds `PUBGATE_PORT` and others for a service named
/// `pubgate`.
pub(super) fn variable_path(name: &str) -> Option<Vec<String>> {
    let rest = name.strip_prefix("PUBGATE_").filter(|rest| !rest.starts_with("TEST_"))?;
    (rest.contains("__") || rest == "DATA_DIR")
        .then(|| rest.split("__").map(str::to_lowercase).collect())
}

/// Sets the value at `path` to `text`, replacing any earlier value. A number in the path is a list
/// index.
pub(super) fn set(table: &mut Table, path: &[String], text: String, origin: &Origin) {
    let Some((name, rest)) = path.split_first() else { return };
    // A worker's name may have capitals, hyphens or dots, which a variable's name cannot express.
    let spelt = table.keys().find(|key| key.to_lowercase().replace(['-', '.'], "_") == *name);
    let key = spelt.unwrap_or(name).clone();
    set_in(table.entry(key).or_insert_with(|| vacant(origin)), rest, text, origin);
}

fn set_in(node: &mut Node, path: &[String], text: String, origin: &Origin) {
    let Some((name, rest)) = path.split_first() else {
        *node = Node { value: Value::Text(text), origin: origin.clone() };
        return;
    };
    match (&mut node.value, name.parse::<usize>()) {
        (Value::Table(table), _) => set(table, path, text, origin),
        (Value::List(items), Ok(index)) => {
            set_in(items.entry(index).or_insert_with(|| vacant(origin)), rest, text, origin);
        }
        (_, index) => {
            let value = match index {
                Ok(_) => Value::List(BTreeMap::new()),
                Err(_) => Value::Table(Table::new()),
            };
            *node = Node { value, origin: origin.clone() };
            set_in(node, path, text, origin);
        }
    }
}

fn vacant(origin: &Origin) -> Node {
    Node { value: Value::Text(String::new()), origin: origin.clone() }
}
