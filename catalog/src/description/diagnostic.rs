//! Errors and warnings at a line and column, rendered as a compiler would. Control characters in
//! the file are escaped, so they never reach a terminal.

use std::cell::RefCell;
use std::fmt::{self, Write};
use std::ops::Range;

use serde::{Serialize, Serializer};

use crate::encode::MAX_FINDINGS;
use crate::{Finding, Severity};

/// A range of bytes in the file.
pub(super) type Span = Range<usize>;

/// The most characters of a line that are shown before a fault, and the most from the fault
/// onwards.
const EXCERPT_CHARS: usize = 100;
const MESSAGE_CHARS: usize = 1000;

/// One fault or warning, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the build.
    #[serde(serialize_with = "as_text")]
    pub severity: Severity,
    /// The line, from 1.
    pub line: usize,
    /// The column, in characters, from 1.
    pub column: usize,
    /// A rule's code, or one of `toml`, `unknown_key`, `missing_key`, `value` and `sql_type`.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// The finding, where a rule is broken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The faulty line in three parts: the text before the fault, the fault, and the text after it.
    #[serde(skip)]
    excerpt: [String; 3],
}

fn as_text<S: Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(severity)
}

impl Diagnostic {
    /// Quotes the faulty line of the file at `path` and underlines the fault. The text ends with a
    /// newline.
    pub fn render(&self, path: &str) -> String {
        let Self { severity, line, column, code, message, excerpt: [before, at, after], .. } = self;
        let margin = " ".repeat(line.to_string().len());
        let indent = " ".repeat(width(before));
        let carets = "^".repeat(width(at).max(1));
        let mut text = format!(
            "{severity}[{code}]: {message}\n{margin}--> {}:{line}:{column}\n{margin} |\n\
             {line} | {before}{at}{after}\n{margin} | {indent}{carets}\n",
            printable(path.chars())
        );
        if let Some(finding) = &self.finding {
            let _ = writeln!(text, "{margin} = help: {}", finding.rule.remedy());
        }
        text
    }
}

fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

/// One line: `3:7: error[code]: message`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}: {}[{}]: {}",
            self.line, self.column, self.severity, self.code, self.message
        )
    }
}

/// Why a description does not build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DescriptionError {
    /// At least one error, with any warnings, in the file's order. There are at most 100 of each.
    pub diagnostics: Vec<Diagnostic>,
}

impl DescriptionError {
    /// The errors without the warnings.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Every diagnostic, [rendered](Diagnostic::render), with blank lines between.
    pub fn render(&self, path: &str) -> String {
        self.diagnostics
            .iter()
            .map(|diagnostic| diagnostic.render(path))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// A line for each error.
impl fmt::Display for DescriptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for DescriptionError {}

/// Collects faults by their place in the file.
#[derive(Default)]
pub(super) struct Report(RefCell<Vec<(Span, Diagnostic)>>);

impl Report {
    pub(super) fn error(&self, code: &'static str, span: Span, message: &str) {
        self.add(span, Severity::Error, code, message, None);
    }

    pub(super) fn finding(&self, span: Span, finding: &Finding) {
        self.add(
            span,
            finding.rule.severity(),
            finding.rule.code(),
            &finding.message,
            Some(finding.clone()),
        );
    }

    fn add(
        &self,
        span: Span,
        severity: Severity,
        code: &'static str,
        message: &str,
        finding: Option<Finding>,
    ) {
        let message = printable(message.chars().take(MESSAGE_CHARS));
        let diagnostic = Diagnostic {
            severity,
            line: 0,
            column: 0,
            code,
            message,
            finding,
            excerpt: Default::default(),
        };
        self.0.borrow_mut().push((span, diagnostic));
    }

    /// Puts the faults in the file's order and gives each its line, column and excerpt.
    pub(super) fn locate(self, text: &str) -> Vec<Diagnostic> {
        let mut faults = self.0.into_inner();
        faults.sort_by_key(|(span, _)| span.start);
        let mut counts = [0; 2];
        faults.retain(|(_, diagnostic)| {
            let count = &mut counts[usize::from(diagnostic.severity == Severity::Error)];
            *count += 1;
            *count <= MAX_FINDINGS
        });
        let locate = |(span, diagnostic): (Span, Diagnostic)| {
            let (head, tail) = text.split_at(text.floor_char_boundary(span.start));
            let before = head.rsplit('\n').next().unwrap_or_default();
            let rest = tail.split('\n').next().unwrap_or_default();
            let rest =
                &rest[..rest.char_indices().nth(EXCERPT_CHARS).map_or(rest.len(), |(end, _)| end)];
            let (at, after) = rest.split_at(rest.ceil_char_boundary(span.len()));
            let column = before.chars().count() + 1;
            let before = before.chars().skip(column.saturating_sub(EXCERPT_CHARS));
            let excerpt = [printable(before), printable(at.chars()), printable(after.chars())];
            Diagnostic { line: head.matches('\n').count() + 1, column, excerpt, ..diagnostic }
        };
        faults.into_iter().map(locate).collect()
    }
}

fn printable(characters: impl Iterator<Item = char>) -> String {
    let mut text = String::new();
    for character in characters {
        match character {
            '\t' => text.push(' '),
            _ if character.is_control() => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    text
}
