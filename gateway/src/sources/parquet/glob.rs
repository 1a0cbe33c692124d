//! One glob that matches all the data files of a table and no other file, in DuckDB and in Polars.
//!
//! Neither client skips hidden files, and DuckDB fails on an empty file. The glob is as broad as
//! possible, so that it also matches files that are added later.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use pubgate_catalog::Severity;
use pubgate_catalog::source::{Draft, escape_glob};

use super::layout::{Table, extension};
use super::partitions::partition;

/// A pattern for one name: `PREFIX*SUFFIX`, or `[FIRST]*SUFFIX`.
#[derive(Default)]
struct Name {
    prefix: String,
    /// The allowed first characters, or `None` for any. A negated class cannot be used, because in
    /// a store Polars reads `[!_]` as `!` or `_`.
    first: Option<BTreeSet<char>>,
    suffix: String,
}

struct Glob {
    /// A pattern for each level of folders, or `None` if the files lie at several depths.
    folders: Option<Vec<Name>>,
    file: Name,
}

/// A path within a table's folder: the folders, and the file's name.
type Split<'a> = (Vec<&'a str>, &'a str);

/// The table's glob, relative to the source. Returns `None` after reporting a file that no glob can
/// exclude.
pub(super) fn of(table: &Table, draft: &mut Draft) -> Option<String> {
    let root = if table.path.is_empty() { String::new() } else { format!("{}/", table.path) };
    let data: Vec<_> = table.data.iter().map(|path| split(path, &root)).collect();
    let mut glob = Glob::widest(&data);
    let mut is_exact = true;
    for path in &table.others {
        let other = split(path, &root);
        if glob.matches(&other) && !glob.exclude(&other, &data) {
            let message = "no glob matches the table's files without this one, which a client would \
                           read or fail on; move or delete it";
            draft.report(Severity::Error, "stray_file", path, message);
            is_exact = false;
        }
    }
    let text = format!("{}{glob}", escape_glob(&root));
    let is_narrow = |first: &BTreeSet<char>| !letters_and_digits().all(|it| first.contains(&it));
    if is_exact && glob.file.first.as_ref().is_some_and(is_narrow) {
        let message = format!(
            "to avoid a file that is not its data, its scan is {text}, which may miss files that are \
             added later; move or delete that file"
        );
        draft.report(Severity::Warning, "stray_file", table.path, &message);
    }
    is_exact.then_some(text)
}

fn split<'a>(path: &'a str, root: &str) -> Split<'a> {
    let mut names: Vec<_> = path.strip_prefix(root).unwrap_or(path).split('/').collect();
    let file = names.pop().unwrap_or_default();
    (names, file)
}

impl Glob {
    fn widest(data: &[Split]) -> Self {
        let (folders, file) = &data[0];
        let level = |level: usize| {
            let key =
                |folders: &[&str]| partition(folders[level]).map(|(key, _)| format!("{key}="));
            let prefix = key(folders)
                .filter(|it| data.iter().all(|(other, _)| other[level].starts_with(it)));
            Name { prefix: prefix.unwrap_or_default(), ..Name::default() }
        };
        let is_even = data.iter().all(|(other, _)| other.len() == folders.len());
        let shared =
            extension(file).filter(|it| data.iter().all(|(_, other)| extension(other) == Some(it)));
        Self {
            folders: is_even.then(|| (0..folders.len()).map(level).collect()),
            file: Name {
                suffix: shared.map(|it| format!(".{it}")).unwrap_or_default(),
                ..Name::default()
            },
        }
    }

    fn matches(&self, (folders, file): &Split) -> bool {
        let are_matched = |patterns: &Vec<Name>| {
            patterns.len() == folders.len()
                && patterns.iter().zip(folders).all(|(it, name)| it.matches(name))
        };
        self.file.matches(file) && self.folders.as_ref().is_none_or(are_matched)
    }

    /// Narrows the glob to exclude one file while still matching all of `data`. Returns whether
    /// that was possible.
    fn exclude(&mut self, (folders, file): &Split, data: &[Split]) -> bool {
        let mut levels = self.folders.iter_mut().flatten().zip(folders).enumerate();
        levels.any(|(level, (pattern, name))| {
            name.starts_with(['.', '_']) && pattern.exclude(name, data.iter().map(|it| it.0[level]))
        }) || self.file.exclude(file, data.iter().map(|it| it.1))
    }
}

impl Name {
    fn matches(&self, name: &str) -> bool {
        name.strip_prefix(&self.prefix).is_some_and(|rest| rest.ends_with(&self.suffix))
            && self.first.as_ref().is_none_or(|first| name.starts_with(|it| first.contains(&it)))
    }

    fn exclude<'a>(&mut self, name: &str, kept: impl Iterator<Item = &'a str>) -> bool {
        let needed: BTreeSet<_> = kept.filter_map(|it| it.chars().next()).collect();
        if !self.prefix.is_empty()
            || !needed.iter().all(|it| it.is_alphanumeric())
            || name.starts_with(|it| needed.contains(&it))
            // DuckDB compares only the first byte, which non-ASCII characters can share.
            || name.starts_with(|it: char| !it.is_ascii()) && needed.iter().any(|it| !it.is_ascii())
        {
            return false;
        }
        let first = self.first.get_or_insert_with(|| letters_and_digits().chain(needed).collect());
        first.retain(|it| !name.starts_with(*it));
        true
    }
}

fn letters_and_digits() -> impl Iterator<Item = char> {
    ('0'..='z').filter(char::is_ascii_alphanumeric)
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(first) = &self.first {
            f.write_char('[')?;
            for run in
                Vec::from_iter(first).chunk_by(|a, b| b.is_ascii() && **a as u32 + 1 == **b as u32)
            {
                match run {
                    [from, _, .., to] => write!(f, "{from}-{to}")?,
                    _ => run.iter().try_for_each(|it| f.write_char(**it))?,
                }
            }
            f.write_char(']')?;
        }
        write!(f, "{}*{}", escape_glob(&self.prefix), escape_glob(&self.suffix))
    }
}

impl Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.folders {
            Some(folders) => {
                folders.iter().try_for_each(|it| it.fmt(f).and_then(|()| f.write_char('/')))?
            }
            None => f.write_str("**/")?,
        }
        self.file.fmt(f)
    }
}
