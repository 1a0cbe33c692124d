//! Collects faults by byte position, and resolves each position to a file, line and column.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use super::diagnostic::{Diagnostic, printable};
use super::shortened;
use crate::{Finding, Severity};

/// A range of positions in [`Files`].
pub(crate) type Span = Range<usize>;

/// The most errors, and separately the most warnings, that a report stores. It is also the number
/// reported for a SQL or folder source.
const MAX_DIAGNOSTICS: usize = 100_000;
/// The most characters of a line that are shown before a fault, and the most from the fault
/// onwards.
const EXCERPT_CHARS: usize = 100;
const MESSAGE_CHARS: usize = 1000;

/// The files of one source, concatenated so that one offset identifies both a file and a position
/// in it.
#[derive(Default)]
pub(crate) struct Files {
    /// The files' contents, each followed by a line break. A data file adds only the line break.
    text: String,
    files: Vec<File>,
}

struct File {
    /// The file's path relative to the source. Empty if the file is the source itself.
    name: String,
    start: usize,
    has_lines: bool,
}

impl Files {
    /// Adds a text file, and returns its span.
    pub(crate) fn add(&mut self, name: &str, text: &str) -> Span {
        let start = self.text.len();
        self.files.push(File { name: name.to_owned(), start, has_lines: true });
        self.text.extend([text, "\n"]);
        start..start + text.len()
    }

    /// Adds a data file, which has no lines, and returns an empty span that identifies it.
    pub(crate) fn add_data(&mut self, name: &str) -> Span {
        let start = self.text.len();
        self.files.push(File { name: name.to_owned(), start, has_lines: false });
        self.text.push('\n');
        start..start
    }

    /// The concatenated text, which spans index into.
    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

pub(crate) struct Report {
    faults: RefCell<Vec<(Span, Diagnostic)>>,
    /// The numbers of warnings and of errors.
    counts: [Cell<usize>; 2],
    /// The most warnings, and separately the most errors, that `locate` returns.
    limit: usize,
}

impl Default for Report {
    fn default() -> Self {
        Self::new(MAX_DIAGNOSTICS)
    }
}

impl Report {
    pub(crate) fn new(limit: usize) -> Self {
        Self { faults: RefCell::default(), counts: Default::default(), limit }
    }

    pub(crate) fn has_errors(&self) -> bool {
        self.counts[1].get() > 0
    }

    pub(crate) fn error(&self, code: &'static str, span: Span, message: &str) {
        self.add(Severity::Error, code, span, message, None);
    }

    pub(crate) fn warning(&self, code: &'static str, span: Span, message: &str) {
        self.add(Severity::Warning, code, span, message, None);
    }

    pub(super) fn finding(&self, span: Span, finding: &Finding) {
        let rule = finding.rule;
        self.add(rule.severity(), rule.code(), span, &finding.message, Some(finding));
    }

    pub(super) fn add(
        &self,
        severity: Severity,
        code: &'static str,
        span: Span,
        message: &str,
        finding: Option<&Finding>,
    ) {
        let count = &self.counts[usize::from(severity == Severity::Error)];
        if count.replace(count.get() + 1) < MAX_DIAGNOSTICS {
            let message = printable(shortened(message, MESSAGE_CHARS).chars());
            let diagnostic = Diagnostic::new(severity, code, message, finding.cloned());
            self.faults.borrow_mut().push((span, diagnostic));
        }
    }

    /// Sorts the faults in source order, and fills in each one's file, line, column and excerpt.
    pub(crate) fn locate(self, files: &Files) -> Vec<Diagnostic> {
        let mut faults = self.faults.into_inner();
        faults.sort_by_key(|(span, _)| span.start);
        let mut counts = [0; 2];
        faults.retain(|(_, diagnostic)| {
            let count = &mut counts[usize::from(diagnostic.severity == Severity::Error)];
            *count += 1;
            *count <= self.limit
        });
        // Line and column counting resumes at the previous fault, so the text is scanned once.
        let (text, mut counted, mut line, mut column) = (files.text(), 0, 1, 1);
        let locate = |(span, mut diagnostic): (Span, Diagnostic)| {
            let start = text.floor_char_boundary(span.start);
            let file = &files.files[files.files.partition_point(|it| it.start <= start) - 1];
            diagnostic.file = Some(file.name.clone()).filter(|name| !name.is_empty());
            if !file.has_lines {
                return diagnostic;
            }
            if counted <= file.start {
                (counted, line, column) = (file.start, 1, 1);
            }
            for c in text[counted..start].chars() {
                (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
            }
            counted = start;
            (diagnostic.line, diagnostic.column) = (line, column);
            diagnostic.excerpt = excerpt(text, start, span.len());
            diagnostic
        };
        faults.into_iter().map(locate).collect()
    }
}

fn excerpt(text: &str, start: usize, length: usize) -> [String; 3] {
    let (head, tail) = text.split_at(start);
    let before: Vec<_> =
        head.chars().rev().take_while(|c| *c != '\n').take(EXCERPT_CHARS - 1).collect();
    let rest: String = tail.chars().take_while(|c| *c != '\n').take(EXCERPT_CHARS).collect();
    let (at, after) = rest.split_at(rest.ceil_char_boundary(length));
    [printable(before.into_iter().rev()), printable(at.chars()), printable(after.chars())]
}
