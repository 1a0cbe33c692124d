//! Errors and warnings at a file, line and column, rendered as a compiler would. Control characters
//! in the source are escaped, so they never reach a terminal.

use std::collections::HashMap;
use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

use crate::{Finding, Severity};

/// How many diagnostics are rendered in full for each cause and, below, for each code.
const SHOWN_PER_CAUSE: usize = 5;
const SHOWN_PER_CODE: usize = 25;
/// The most positions that a summary lists.
const SUMMARY_POSITIONS: usize = 10;

/// One fault or warning, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it stops the build.
    #[serde(serialize_with = "as_text")]
    pub severity: Severity,
    /// If the source is a folder, the faulty file's path relative to that folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, counted from 1. It is 0 for a folder or a Parquet file.
    pub line: usize,
    /// The column in characters, counted from 1. It is 0 if `line` is 0.
    pub column: usize,
    /// A rule's code, or one of those that `docs/descriptions.md` and `docs/sources.md` list.
    pub code: &'static str,
    /// The cause.
    pub message: String,
    /// The finding, if the diagnostic is about a broken rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// The faulty line in three parts: the text before the fault, the fault, and the text after it.
    #[serde(skip)]
    pub(super) excerpt: [String; 3],
}

fn as_text<S: Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(severity)
}

impl Diagnostic {
    pub(super) fn new(
        severity: Severity,
        code: &'static str,
        message: String,
        finding: Option<Finding>,
    ) -> Self {
        let excerpt = Default::default();
        Self { severity, file: None, line: 0, column: 0, code, message, finding, excerpt }
    }

    /// A warning about the source as a whole.
    #[doc(hidden)]
    pub fn warning(code: &'static str, message: &str) -> Self {
        Self::new(Severity::Warning, code, printable(message.chars()), None)
    }

    /// The path of the file at fault, given the path of the source.
    pub fn path(&self, source: &str) -> String {
        match &self.file {
            Some(file) => format!("{}/{file}", source.trim_end_matches('/')),
            None => source.to_owned(),
        }
    }

    /// Quotes the faulty line of the source at `path` and underlines the fault. The text ends with
    /// a newline.
    pub fn render(&self, path: &str) -> String {
        let Self { severity, line, column, code, message, excerpt: [before, at, after], .. } = self;
        let margin = " ".repeat(line.to_string().len());
        let path = printable(self.path(path).chars());
        let mut text = format!("{severity}[{code}]: {message}\n{margin}--> {path}");
        if *line > 0 {
            let indent = " ".repeat(width(before));
            let carets = "^".repeat(width(at).max(1));
            let _ = write!(
                text,
                ":{line}:{column}\n{margin} |\n{line} | {before}{at}{after}\n{margin} | {indent}{carets}"
            );
        }
        if let Some(finding) = &self.finding {
            let _ = write!(text, "\n{margin} = help: {}", finding.rule.remedy());
        }
        text + "\n"
    }

    /// The key that groups diagnostics by cause: the code and the message. The message of a warning
    /// or a finding differs for each object, so those are grouped by code alone.
    fn cause(&self) -> (&str, &str) {
        let names_its_object = self.severity == Severity::Warning || self.finding.is_some();
        (self.code, if names_its_object { "" } else { &self.message })
    }
}

/// Returns one string for each diagnostic. The first few of each cause are
/// [rendered](Diagnostic::render) in full. For the remaining ones of each code, the first string is
/// a summary of them all, and the other strings are empty.
pub fn render_each(diagnostics: &[Diagnostic], path: &str) -> Vec<String> {
    let (mut by_cause, mut by_code) = (HashMap::new(), HashMap::new());
    let mut summarized = HashMap::<_, Vec<usize>>::new();
    let mut texts = vec![String::new(); diagnostics.len()];
    for (position, diagnostic) in diagnostics.iter().enumerate() {
        let of_cause = by_cause.entry(diagnostic.cause()).or_insert(0);
        let of_code = by_code.entry(diagnostic.code).or_insert(0);
        if *of_cause < SHOWN_PER_CAUSE && *of_code < SHOWN_PER_CODE {
            (*of_cause, *of_code) = (*of_cause + 1, *of_code + 1);
            texts[position] = diagnostic.render(path);
        } else {
            summarized.entry((diagnostic.severity, diagnostic.code)).or_default().push(position);
        }
    }
    for ((severity, code), rest) in summarized {
        let mut places: Vec<_> = (rest.iter().map(|&position| &diagnostics[position]))
            .map(|it| match it.line {
                0 => printable(it.path(path).chars()),
                line => format!("line {line}"),
            })
            .collect();
        places.dedup();
        let more = if places.len() > SUMMARY_POSITIONS { ", …" } else { "" };
        places.truncate(SUMMARY_POSITIONS);
        texts[rest[0]] = match rest[..] {
            [only] => diagnostics[only].render(path),
            _ => format!(
                "{severity}[{code}]: {} more like this, at {}{more}\n",
                rest.len(),
                places.join(", ")
            ),
        };
    }
    texts
}

fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

/// One line, such as `3:7: error[code]: message`, prefixed with the file if there is one.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, file, line, column, code, message, .. } = self;
        let file = file.iter().map(|file| printable(file.chars()));
        let place: Vec<_> = file.chain((*line > 0).then(|| format!("{line}:{column}"))).collect();
        let separator = if place.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{severity}[{code}]: {message}", place.join(":"))
    }
}

/// Why a source does not build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DescriptionError {
    /// At least one error, and any warnings, in source order. There are at most 100 errors and 100
    /// warnings for a description, and 100,000 of each for other sources.
    pub diagnostics: Vec<Diagnostic>,
}

impl DescriptionError {
    /// The errors without the warnings.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Renders the diagnostics with [`render_each`], separated by blank lines.
    pub fn render(&self, path: &str) -> String {
        let mut texts = render_each(&self.diagnostics, path);
        texts.retain(|text| !text.is_empty());
        texts.join("\n")
    }
}

/// A line for each error.
impl fmt::Display for DescriptionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for DescriptionError {}

pub(super) fn printable(characters: impl Iterator<Item = char>) -> String {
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
