//! Results for a pull request: a comment in Markdown, or annotations for GitHub Actions.
//!
//! Text from a catalog is never interpreted in either format. In Markdown it appears only inside
//! fenced blocks, where links, mentions and markup have no effect. In an annotation it is escaped,
//! so it cannot end the workflow command or start another.

use std::fmt::Write;

use anyhow::ensure;

use super::Context;
use super::failure::Usage;
use super::output::Text;

/// The size limit of one command's Markdown. GitHub refuses a comment of more than 65,536
/// characters, and the output of `check` and `plan` may share one comment.
const COMMENT_BYTES: usize = 30_000;
/// Text is wrapped at this width, because GitHub does not wrap lines in a fenced block.
const WRAP_CHARS: usize = 100;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(super) enum Format {
    /// For a terminal
    #[default]
    Text,
    /// For a comment on a pull request
    Markdown,
    /// Annotations for GitHub Actions, at the source's lines
    Github,
}

impl Format {
    /// Prints `error` in this format, so that a pull request shows it, and returns it. The text
    /// format prints nothing, because every error also goes to stderr.
    pub(super) fn show_failure(
        self,
        cx: &Context,
        command: &str,
        error: anyhow::Error,
    ) -> anyhow::Error {
        if self != Self::Text && !error.is::<Usage>() {
            let report = PullRequestReport::of_failure(&error);
            let _ = cx.out.result(&(), |text| report.describe(command, self, text));
        }
        error
    }

    pub(super) fn check(self, cx: &Context) -> anyhow::Result<()> {
        ensure!(
            self == Self::Text || !cx.out.json,
            Usage("give --format or --json, not both".into())
        );
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Error,
    Warning,
    Notice,
}

/// A file and, where they are known, a line and a column in it.
#[derive(Clone, Debug)]
pub(super) struct Position {
    pub(super) path: String,
    pub(super) line: Option<usize>,
    pub(super) column: Option<usize>,
}

/// One finding or step.
pub(super) struct Note {
    pub(super) level: Level,
    pub(super) title: String,
    pub(super) position: Option<Position>,
    /// Each line's diff marker (`-`, `+` or a space) and its text.
    pub(super) lines: Vec<(char, String)>,
}

/// The result of `check` or `plan`, to be printed as Markdown or as annotations.
pub(super) struct PullRequestReport {
    /// A short summary. It is printed unescaped, so it must contain no text from a catalog or a
    /// user.
    pub(super) summary: String,
    pub(super) notes: Vec<Note>,
    /// An instruction, which is unescaped like `summary`, and the lines for the user to copy.
    pub(super) remedy: Option<(&'static str, Vec<String>)>,
}

impl PullRequestReport {
    /// The report of a command that failed before it had a result.
    fn of_failure(error: &anyhow::Error) -> Self {
        let lines = format!("{error:#}").lines().map(|line| (' ', line.to_owned())).collect();
        let note = Note { level: Level::Error, title: "error".into(), position: None, lines };
        Self { summary: "The command failed.".into(), notes: vec![note], remedy: None }
    }

    /// Writes the report as annotations or as Markdown, with the most severe notes first.
    pub(super) fn describe(mut self, command: &str, format: Format, text: &mut Text) {
        self.notes.sort_by_key(|note| note.level);
        if format == Format::Github {
            self.annotations(command, text)
        } else {
            self.comment(command, text)
        }
    }

    fn annotations(&self, command: &str, text: &mut Text) {
        for Note { level, title, position, lines } in &self.notes {
            let mut properties = String::new();
            if let Some(Position { path, line, column }) = position {
                let _ = write!(properties, "file={},", property(path.trim_start_matches("./")));
                for (name, value) in [("line", line), ("col", column)] {
                    properties.extend(value.map(|value| format!("{name}={value},")));
                }
            }
            let level = ["error", "warning", "notice"][*level as usize];
            let lines = lines.iter().map(|(mark, line)| match mark {
                '-' => format!("Before: {line}"),
                '+' => format!("After: {line}"),
                _ => line.clone(),
            });
            let message = message(&lines.collect::<Vec<_>>().join("\n"));
            text.line(format_args!("::{level} {properties}title={}::{message}", property(title)));
        }
        text.line(format_args!("pubgate {command}: {}", self.summary));
    }

    fn comment(&self, command: &str, text: &mut Text) {
        text.line(format_args!("### `pubgate {command}`"));
        text.line("");
        text.line(&self.summary);
        let mut room = COMMENT_BYTES;
        if let Some((sentence, lines)) = &self.remedy {
            let mut left = COMMENT_BYTES / 3;
            let shown: Vec<_> =
                lines.iter().take_while(|it| fits(&mut left, &[it])).cloned().collect();
            text.line("");
            text.line(sentence);
            fenced("text", &shown, text);
            omitted(lines.len() - shown.len(), text);
            room -= COMMENT_BYTES / 3 - left;
        }
        let blocks = self.notes.iter().map(block).take_while(|lines| fits(&mut room, lines));
        let shown = blocks.map(|lines| fenced("diff", &lines, text)).count();
        omitted(self.notes.len() - shown, text);
    }
}

fn block(Note { title, position, lines, .. }: &Note) -> Vec<String> {
    let mut block = vec![format!("@@ {title} @@")];
    if let Some(Position { path, line, .. }) = position {
        block.push(format!("  {path}{}", line.map(|line| format!(":{line}")).unwrap_or_default()));
    }
    for (mark, line) in lines {
        let mut row = mark.to_string();
        for word in line.split(' ') {
            if row.len() > 1 && row.chars().count() + word.chars().count() > WRAP_CHARS {
                block.push(std::mem::replace(&mut row, mark.to_string()));
            }
            row.extend([" ", word]);
        }
        block.push(row);
    }
    block
}

/// Subtracts the printed size of `lines`, fence included, from `room`. Returns false and leaves
/// `room` unchanged if they do not fit.
fn fits(room: &mut usize, lines: &[impl AsRef<str>]) -> bool {
    let printed = |c| if crate::text::is_hazardous(c) { 6 } else { char::len_utf8(c) };
    let bytes = lines.iter().map(|line| 1 + line.as_ref().chars().map(printed).sum::<usize>());
    let left = room.checked_sub(bytes.sum::<usize>() + 2 * longest_fence(lines) + 8);
    left.map(|left| *room = left).is_some()
}

/// The length of a fence that no run of backticks in `lines` can close.
fn longest_fence(lines: &[impl AsRef<str>]) -> usize {
    let runs = lines.iter().flat_map(|line| line.as_ref().split(|c| c != '`')).map(str::len);
    runs.max().unwrap_or(0).max(2) + 1
}

fn fenced(language: &str, lines: &[String], text: &mut Text) {
    let fence = "`".repeat(longest_fence(lines));
    text.line("");
    text.line(format_args!("{fence}{language}"));
    lines.iter().for_each(|line| text.line(line));
    text.line(fence);
}

fn omitted(count: usize, text: &mut Text) {
    if count > 0 {
        text.line("");
        text.line(format_args!("And {count} more, which the command lists without `--format`."));
    }
}

fn message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}
