//! All terminal output goes through here, and has its control characters escaped. A closed pipe is
//! not an error.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pubgate_client::{Admin, Client, Progress};
use serde::Serialize;

use crate::text::is_hazardous;

pub(super) struct Output {
    pub(super) json: bool,
}

impl Output {
    /// Prints a command's result: `value` as JSON, or else what `describe` writes for people.
    pub(super) fn result(
        &self,
        value: &impl Serialize,
        describe: impl FnOnce(&mut Text),
    ) -> anyhow::Result<()> {
        let mut text = Text::default();
        if !self.json {
            describe(&mut text);
        } else if io::stdout().is_terminal() {
            text.block(&serde_json::to_string_pretty(value)?);
        } else {
            text.line(serde_json::to_string(value)?);
        }
        self.bytes(text.0.as_bytes())
    }

    /// Writes `bytes` to stdout without escaping them.
    pub(super) fn bytes(&self, bytes: &[u8]) -> anyhow::Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write to stdout"),
        }
    }

    /// Prints to stderr what `describe` writes.
    pub(super) fn stderr(&self, describe: impl FnOnce(&mut Text)) {
        let mut text = Text::default();
        describe(&mut text);
        let _ = io::stderr().write_all(text.0.as_bytes());
    }
}

/// A buffer of output lines, with control characters escaped.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    /// Adds one line, with any line break in it escaped. The escapes are JSON's, so JSON stays
    /// valid.
    pub(super) fn line(&mut self, line: impl Display) {
        for letter in line.to_string().chars() {
            if is_hazardous(letter) {
                let _ = write!(self.0, "\\u{:04x}", u32::from(letter));
            } else {
                self.0.push(letter);
            }
        }
        self.0.push('\n');
    }

    /// Adds several lines. Use it only where the line breaks come from us and not from a user's
    /// text.
    pub(super) fn block(&mut self, block: &str) {
        block.lines().for_each(|line| self.line(line));
    }

    /// Aligned columns, each line starting with `indent`.
    pub(super) fn table<const N: usize>(
        &mut self,
        indent: &str,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        let rows: Vec<_> = rows.into_iter().collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
        for row in &rows {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
            self.line(format_args!("{indent}{}", cells.collect::<Vec<_>>().join("  ").trim_end()));
        }
    }
}

/// A spinner or progress bar on stderr, shown only on a terminal. It is cleared when dropped.
pub(super) struct Activity(ProgressBar);

impl Activity {
    pub(super) fn new(message: &'static str) -> Self {
        let bar =
            ProgressBar::no_length().with_message(message).with_finish(ProgressFinish::AndClear);
        bar.set_style(style("{spinner} {msg} ({elapsed})"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    /// A progress bar for `total` items.
    pub(super) fn counting(message: &'static str, total: usize) -> Self {
        let activity = Self::new(message);
        activity.0.set_length(total as u64);
        activity.0.set_style(style("{spinner} {msg} [{bar:30}] {pos}/{len} ({eta} left)"));
        activity
    }

    pub(super) fn advance_to(&self, done: usize) {
        self.0.set_position(done as u64);
    }

    /// Returns a copy of `client` that reports its transfers to this progress bar.
    pub(super) fn watch(&self, client: &Client) -> Client {
        let bar = self.0.clone();
        client.with_progress(move |Progress { done, total, .. }| {
            if let Some(total) = total.filter(|&total| bar.length() != Some(total)) {
                bar.set_length(total);
                bar.set_style(style(
                    "{spinner} {msg} [{bar:30}] {bytes}/{total_bytes} {bytes_per_sec}",
                ));
            }
            bar.set_position(done);
        })
    }

    /// Returns a copy of `admin` that adds the items of each page it receives to this spinner's
    /// count.
    pub(super) fn count_pages(&self, admin: &Admin) -> Admin {
        admin.with_progress(self.counter())
    }

    /// Returns a function that adds to the count of finished items beside the spinner.
    pub(super) fn counter(&self) -> impl Fn(u64) + Send + Sync + use<> {
        let bar = self.0.clone();
        bar.set_style(style("{spinner} {msg}: {human_pos} ({elapsed})"));
        move |count| bar.inc(count)
    }

    /// Shows the spinner until `work` finishes.
    pub(super) async fn during<T>(self, work: impl Future<Output = T>) -> T {
        work.await
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}
