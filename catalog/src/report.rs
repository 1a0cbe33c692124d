//! Collects findings. The result has a bounded size, however many rules the input breaks and
//! however long its names are.

use std::cell::RefCell;
use std::fmt::{self, Write};

use arrow_schema::Field;

use crate::{Finding, Invalid, Rule, Severity};

/// The most errors in one report. Warnings have the same limit.
const FINDINGS: usize = 100;
/// The most warnings for one rule, so that a common warning leaves room for others.
const WARNINGS_PER_RULE: usize = 20;
/// The most bytes in a message, and in each name or path of a finding.
const TEXT_BYTES: usize = 1024;
/// The most bytes of one name that a message shows.
const SHOWN_BYTES: usize = 120;
/// The most bytes of one path that a message shows, so that the cause still fits.
const PATH_BYTES: usize = 256;
/// The most names of one path that a finding keeps.
pub(crate) const PATH_NAMES: usize = 64;

#[derive(Default)]
pub(crate) struct Report {
    errors: RefCell<Vec<Finding>>,
    warnings: RefCell<Vec<Finding>>,
    /// If set, the most findings of each rule. It replaces the default limits, including the total.
    room_for_each_rule: Option<usize>,
}

impl Report {
    /// A report that keeps up to `warnings` findings of each rule and has no total limit, so that
    /// one rule cannot crowd out another. It can be too large to send in a reply.
    pub(crate) fn with_room_for_each_rule(warnings: usize) -> Self {
        Self { room_for_each_rule: Some(warnings), ..Self::default() }
    }

    /// Creates a `Place` for an object of this kind, such as `envelope` or `table`.
    pub(crate) fn at(&self, kind: &'static str) -> Place<'_> {
        Place { report: self, kind, schema: None, object: None, constraint: None, column: None }
    }

    /// Whether the error limit is reached, so that the caller can stop reading.
    pub(crate) fn is_full(&self) -> bool {
        self.errors.borrow().len() >= FINDINGS
    }

    /// Returns the warnings, or `Invalid` if there is an error.
    pub(crate) fn finish(self) -> Result<Vec<Finding>, Invalid> {
        let (findings, warnings) = (self.errors.into_inner(), self.warnings.into_inner());
        if findings.is_empty() { Ok(warnings) } else { Err(Invalid { findings, warnings }) }
    }
}

/// Where in the catalog a rule is being applied.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    report: &'a Report,
    kind: &'static str,
    schema: Option<&'a [String]>,
    object: Option<&'a str>,
    constraint: Option<&'a str>,
    column: Option<&'a dyn ColumnPath>,
}

impl<'a> Place<'a> {
    pub(crate) fn schema(self, path: &'a [String]) -> Self {
        Self { schema: Some(path), ..self }
    }

    pub(crate) fn object(self, schema: &'a [String], name: &'a str) -> Self {
        Self { object: Some(name), ..self.schema(schema) }
    }

    pub(crate) fn constraint(self, id: &'a str) -> Self {
        Self { constraint: Some(id), ..self }
    }

    pub(crate) fn column(self, path: &'a dyn ColumnPath) -> Self {
        Self { column: Some(path), ..self }
    }

    /// Records that `rule` is broken here. `cause` is formatted only if the report is not full.
    #[cold]
    pub(crate) fn flag(self, rule: Rule, cause: impl fmt::Display) {
        let (mut list, per_rule) = match rule.severity() {
            Severity::Error => (self.report.errors.borrow_mut(), FINDINGS),
            Severity::Warning => (self.report.warnings.borrow_mut(), WARNINGS_PER_RULE),
        };
        let room = self.report.room_for_each_rule;
        if room.is_none() && list.len() >= FINDINGS
            || list.iter().filter(|it| it.rule == rule).count() >= room.unwrap_or(per_rule)
        {
            return;
        }
        list.push(Finding {
            rule,
            message: bounded(format_args!("{self}: {cause}")),
            schema: self.schema.map(bounded_path),
            object: self.object.map(|name| prefix(name, TEXT_BYTES).to_owned()),
            constraint_id: self.constraint.map(|id| prefix(id, TEXT_BYTES).to_owned()),
            column_path: self.column.map(|column| bounded_path(&column.names())),
        });
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        if let Some(schema) = self.schema {
            let names: Vec<&str> =
                schema.iter().take(PATH_NAMES).map(String::as_str).chain(self.object).collect();
            write!(f, " {}", Dotted(&names))?;
        }
        if let Some(id) = self.constraint {
            write!(f, ", constraint {}", Quoted(id))?;
        }
        match self.column {
            Some(column) => write!(f, ", column {}", Dotted(&column.names())),
            None => Ok(()),
        }
    }
}

/// The path of a column. `names` is called only when a finding is recorded.
pub(crate) trait ColumnPath {
    fn names(&self) -> Vec<&str>;
}

impl ColumnPath for Vec<String> {
    fn names(&self) -> Vec<&str> {
        self.iter().take(PATH_NAMES).map(String::as_str).collect()
    }
}

impl ColumnPath for String {
    fn names(&self) -> Vec<&str> {
        vec![self]
    }
}

impl ColumnPath for Field {
    fn names(&self) -> Vec<&str> {
        vec![self.name()]
    }
}

/// Displays a user's text in a message: quoted, escaped and truncated.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = prefix(self.0, SHOWN_BYTES);
        write!(f, "{shown:?}{}", if shown.len() < self.0.len() { "…" } else { "" })
    }
}

/// Displays a path in a message, joined by dots. Only names that are not plain words are quoted.
pub(crate) struct Dotted<'a, T>(pub(crate) &'a [T]);

impl<T: AsRef<str>> fmt::Display for Dotted<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("(empty path)");
        }
        f.write_str(&line(PATH_BYTES, fmt::from_fn(|f| self.write_all(f))))
    }
}

impl<T: AsRef<str>> Dotted<'_, T> {
    fn write_all(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, name) in self.0.iter().map(T::as_ref).enumerate() {
            f.write_str(if position == 0 { "" } else { "." })?;
            if (1..=SHOWN_BYTES).contains(&name.len())
                && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            {
                f.write_str(name)?;
            } else {
                write!(f, "{}", Quoted(name))?;
            }
        }
        Ok(())
    }
}

/// Formats text as one line of at most [`TEXT_BYTES`]. Formatting stops at that limit.
pub(crate) fn bounded(text: impl fmt::Display) -> String {
    line(TEXT_BYTES, text)
}

fn line(bytes: usize, text: impl fmt::Display) -> String {
    struct Line(String, usize);
    impl Write for Line {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for c in text.chars() {
                if self.0.len() + c.len_utf8() + '…'.len_utf8() > self.1 {
                    return Err(fmt::Error);
                }
                self.0.push(if c.is_control() { ' ' } else { c });
            }
            Ok(())
        }
    }
    let mut line = Line(String::new(), bytes);
    if write!(line, "{text}").is_err() {
        line.0.push('…');
    }
    line.0
}

fn bounded_path<T: AsRef<str>>(path: &[T]) -> Vec<String> {
    let mut room = TEXT_BYTES;
    let keep = |name: &T| {
        let kept = prefix(name.as_ref(), room);
        room -= kept.len();
        kept.to_owned()
    };
    path.iter().take(PATH_NAMES).map(keep).collect()
}

fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}
