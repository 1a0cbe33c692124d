//! Reads typed settings from the merged tree. Every fault is collected, with the setting's name and
//! where it was written. A key that no setting reads is reported as unknown.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use secrecy::SecretString;

use super::tree::{Node, Origin, Table, Value};
use super::values::Setting;

/// The settings that have been read so far, and the faults that were found.
#[derive(Default)]
pub(super) struct Log(RefCell<Entries>);

#[derive(Default)]
struct Entries {
    /// The name of every setting that the code has read, with the origin of its value, or `None` if
    /// it is not set.
    known: BTreeMap<String, Option<Origin>>,
    unknown: Vec<(String, Origin)>,
    faults: Vec<String>,
}

impl Log {
    /// Records a fault in the setting with this full name.
    pub(super) fn fault(&self, name: &str, message: impl AsRef<str>) {
        let origin = self.0.borrow().known.get(name).cloned().flatten();
        self.fault_at(name, origin.as_ref(), message);
    }

    fn fault_at(&self, name: &str, place: Option<&Origin>, message: impl AsRef<str>) {
        let place = place.map(|origin| format!(" ({origin})")).unwrap_or_default();
        self.0.borrow_mut().faults.push(format!("{name}{place}: {}", message.as_ref()));
    }

    #[cfg(test)]
    pub(super) fn names(&self) -> Vec<String> {
        self.0.borrow().known.keys().cloned().collect()
    }

    pub(super) fn is_clean(&self) -> bool {
        let entries = self.0.borrow();
        entries.faults.is_empty() && entries.unknown.is_empty()
    }

    /// Reports `variable` if it names a setting but has `_` where `__` belongs. Such a variable
    /// would otherwise be silently ignored.
    pub(super) fn check_plain_variable(&self, variable: &str) {
        let mut entries = self.0.borrow_mut();
        let mut meant =
            entries.known.keys().filter(|name| name.contains('.')).map(|name| variable_of(name));
        if let Some(meant) = meant.find(|meant| meant.replace("__", "_") == variable) {
            entries.faults.push(format!(
                "variable {variable}: two underscores follow a section's name; write {meant}"
            ));
        }
    }

    pub(super) fn into_faults(self) -> Vec<String> {
        let Entries { known, unknown, faults } = self.0.into_inner();
        let unknown = unknown.iter().map(|(name, origin)| {
            let remedy = match (nearest(name, known.keys()), origin) {
                (Some(meant), Origin::Variable(_)) => {
                    format!("did you mean {}?", variable_of(meant))
                }
                (Some(meant), _) => format!("did you mean {meant}?"),
                (None, _) => "docs/configuration.md lists them all".into(),
            };
            format!("{name} ({origin}): unknown setting; {remedy}")
        });
        unknown.chain(faults).collect()
    }
}

fn variable_of(name: &str) -> String {
    format!("PUBGATE_{}", name.replace(['.', '['], "__").replace(']', "").to_uppercase())
}

/// The setting that `name` probably meant: a similar key in the same section, or else the same key
/// in another section.
fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a String> + Clone) -> Option<&'a String> {
    fn split(name: &str) -> (&str, &str) {
        name.rsplit_once('.').unwrap_or(("", name))
    }
    let name = name.to_lowercase();
    let (section, key) = split(&name);
    let neighbours = known.clone().filter(|other| split(other).0.eq_ignore_ascii_case(section));
    let closest = neighbours
        .map(|other| (strsim::jaro_winkler(key, split(other).1), other))
        .filter(|&(likeness, _)| likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    closest.map(|(_, other)| other).or_else(|| known.clone().find(|other| split(other).1 == key))
}

/// One TOML table of settings, which may be absent.
pub(super) struct Section<'a> {
    prefix: String,
    table: Option<&'a Table>,
    /// Where the TOML table is defined.
    origin: Option<&'a Origin>,
    log: &'a Log,
}

impl<'a> Section<'a> {
    /// Reads the whole tree with `read`.
    pub(super) fn root<T>(table: &'a Table, log: &'a Log, read: impl FnOnce(&Self) -> T) -> T {
        Self { prefix: String::new(), table: Some(table), origin: None, log }.read_all(read)
    }

    fn read_all<T>(self, read: impl FnOnce(&Self) -> T) -> T {
        let settings = read(&self);
        let mut entries = self.log.0.borrow_mut();
        for (key, node) in self.table.into_iter().flatten() {
            let name = self.name(key);
            if !entries.known.contains_key(&name) {
                entries.unknown.push((name, node.origin.clone()));
            }
        }
        settings
    }

    fn name(&self, key: &str) -> String {
        format!("{}{}", self.prefix, key.escape_debug())
    }

    fn node(&self, key: &str) -> Option<&'a Node> {
        let node = self.table.and_then(|table| table.get(key));
        self.log.0.borrow_mut().known.insert(self.name(key), node.map(|node| node.origin.clone()));
        node
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.node(key).is_some()
    }

    pub(super) fn fault(&self, key: &str, message: impl AsRef<str>) {
        self.log.fault(&self.name(key), message);
    }

    fn parsed<T: Setting>(&self, key: &str, text: &str, origin: &Origin) -> Option<T> {
        T::parse(text, origin).map_err(|message| self.fault(key, message)).ok()
    }

    fn single<T: Setting>(&self, key: &str, node: &Node) -> Option<T> {
        match &node.value {
            Value::Text(text) | Value::Bare(text) => self.parsed(key, text, &node.origin),
            Value::List(_) | Value::Table(_) => {
                self.fault(key, "takes a single value, not a list or a table");
                None
            }
        }
    }

    pub(super) fn optional<T: Setting>(&self, key: &str) -> Option<T> {
        self.single(key, self.node(key)?)
    }

    pub(super) fn or<T: Setting>(&self, key: &str, default: T) -> T {
        self.optional(key).unwrap_or(default)
    }

    /// Reads a setting that has no default. If it is missing, the fault asks the user for `what`.
    pub(super) fn required<T: Setting>(&self, key: &str, what: &str) -> Option<T> {
        if !self.has(key) {
            self.log.fault_at(&self.name(key), self.origin, format!("is missing; give {what}"));
        }
        self.optional(key)
    }

    /// Reads a list. In an environment variable, commas separate the entries. In a file, a single
    /// value counts as a list of one.
    pub(super) fn list<T: Setting>(&self, key: &str) -> Vec<T> {
        let Some(node) = self.node(key) else { return Vec::new() };
        match (&node.value, &node.origin) {
            (Value::List(items), _) => {
                items.values().filter_map(|item| self.single(key, item)).collect()
            }
            (Value::Text(text), origin @ Origin::Variable(_)) => {
                entries(text.split(',')).filter_map(|item| self.parsed(key, item, origin)).collect()
            }
            _ => self.single(key, node).into_iter().collect(),
        }
    }

    /// Reads a secret from `key`, or from the file that `<key>_file` names, and trims its
    /// whitespace.
    pub(super) fn secret(&self, key: &str) -> Option<SecretString> {
        self.secret_and_untrimmed(key, &mut Vec::new())
    }

    /// Like [`Self::secret`]. If trimming changes the text, the original is added to `untrimmed`.
    pub(super) fn secret_and_untrimmed(
        &self,
        key: &str,
        untrimmed: &mut Vec<SecretString>,
    ) -> Option<SecretString> {
        let text = self.secret_file(key).unwrap_or_else(|| self.optional(key))?;
        Some(trimmed(text, untrimmed))
    }

    /// Reads secrets from the list `key`, or one per line from the file that `<key>_file` names.
    /// Entries of the list are trimmed as in [`Self::secret_and_untrimmed`].
    pub(super) fn secrets(
        &self,
        key: &str,
        untrimmed: &mut Vec<SecretString>,
    ) -> Vec<SecretString> {
        match self.secret_file(key) {
            Some(contents) => {
                entries(contents.unwrap_or_default().lines()).map(Into::into).collect()
            }
            None => self.list(key).into_iter().map(|text| trimmed(text, untrimmed)).collect(),
        }
    }

    /// Reads the file that `<key>_file` names. Returns `None` if that setting is absent or `key`
    /// takes precedence, and `Some(None)` if the file is unreadable or empty.
    fn secret_file(&self, key: &str) -> Option<Option<String>> {
        let file_key = format!("{key}_file");
        let inline = self.node(key).map(|node| node.origin.rank());
        let file = Some(self.node(&file_key)?.origin.rank());
        if inline == file {
            self.fault(key, format!("is also given as {file_key}; keep one of the two"));
        }
        (file > inline).then(|| self.file_contents(&file_key))
    }

    /// The path of the file from which [`Self::secret`] reads `key`, or `None` if it uses no file.
    pub(super) fn secret_path(&self, key: &str) -> Option<PathBuf> {
        let file = self.node(&format!("{key}_file"))?;
        let inline = self.node(key).map(|node| node.origin.rank());
        let Value::Text(text) = &file.value else { return None };
        PathBuf::parse(text, &file.origin).ok().filter(|_| Some(file.origin.rank()) > inline)
    }

    /// The text of the file that `key` names.
    pub(super) fn file_contents(&self, key: &str) -> Option<String> {
        let path: PathBuf = self.optional(key)?;
        let fault = match crate::text::file::read(&path) {
            Ok(text) if !text.trim().is_empty() => return Some(text),
            Ok(_) => format!("{} is empty", path.display()),
            Err(cause) => format!("cannot read {}: {cause}", path.display()),
        };
        self.fault(key, fault);
        None
    }

    /// Reads the TOML table `[key]`. `read` runs even if the table is absent, so that it can supply
    /// the defaults.
    pub(super) fn section<T>(&self, key: &str, read: impl FnOnce(&Self) -> T) -> T {
        self.within(self.name(key), self.node(key), read)
    }

    fn within<T>(&self, name: String, node: Option<&'a Node>, read: impl FnOnce(&Self) -> T) -> T {
        let table = match node.map(|node| &node.value) {
            Some(Value::Table(table)) => Some(table),
            Some(_) => {
                self.log.fault(&name, format!("is a section; write [{name}] above its settings"));
                None
            }
            None => None,
        };
        let origin = node.map(|node| &node.origin);
        Self { prefix: format!("{name}."), table, origin, log: self.log }.read_all(read)
    }

    /// Reads each entry of the TOML array of tables `[[key]]`.
    pub(super) fn each<T>(&self, key: &str, read: impl Fn(&Self) -> Option<T>) -> Vec<T> {
        let name = self.name(key);
        match self.node(key).map(|node| &node.value) {
            Some(Value::List(items)) => items
                .iter()
                .filter_map(|(index, item)| {
                    self.within(format!("{name}[{index}]"), Some(item), &read)
                })
                .collect(),
            Some(_) => {
                self.fault(key, format!("is a list of tables; write [[{name}]] above each entry"));
                Vec::new()
            }
            None => Vec::new(),
        }
    }

    /// Every key of a section whose keys the user chooses.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        self.table.into_iter().flat_map(Table::keys)
    }

    pub(super) fn is_table(&self, key: &str) -> bool {
        self.node(key).is_some_and(|node| matches!(node.value, Value::Table(_)))
    }

    /// Whether `key` is an empty list or an empty TOML table.
    pub(super) fn is_empty(&self, key: &str) -> bool {
        self.node(key).is_some_and(|node| match &node.value {
            Value::List(items) => items.is_empty(),
            Value::Table(table) => table.is_empty(),
            Value::Text(_) | Value::Bare(_) => false,
        })
    }

    /// Whether `key` was written as a TOML number or boolean, without quotes.
    pub(super) fn is_bare(&self, key: &str) -> bool {
        self.node(key).is_some_and(|node| matches!(node.value, Value::Bare(_)))
    }
}

fn trimmed(text: String, untrimmed: &mut Vec<SecretString>) -> SecretString {
    let secret = text.trim_start_matches('\u{feff}').trim().to_owned();
    untrimmed.extend((secret != text).then(|| text.into()));
    secret.into()
}

fn entries<'a>(items: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    items.map(str::trim).filter(|item| !item.is_empty())
}
