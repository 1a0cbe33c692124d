//! Writes each log event to stderr as exactly one line, even if a caller's text holds line breaks.
//!
//! A dedicated thread does the writing, so no request blocks if stderr is not being read. Lines
//! wait in a bounded queue, with a higher limit for audit lines. Lines that do not fit are dropped
//! and counted.

use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tracing::Metadata;
use tracing_subscriber::fmt::MakeWriter;

use super::AUDIT;

const ROOM: usize = 1 << 20;
const ROOM_FOR_AUDIT: usize = 32 << 20;
const LONGEST_FLUSH: Duration = Duration::from_secs(2);

/// Counts dropped log lines, by kind. It is a static because the log belongs to the process, not to
/// one replica.
pub(super) static DROPPED: LazyLock<Family<[(&str, &str); 1], Counter>> = LazyLock::new(|| {
    let dropped = Family::default();
    for kind in ["audit", "other"] {
        dropped.get_or_create_owned(&[("kind", kind)]);
    }
    dropped
});

/// The lines that have not been written yet. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Lines(Arc<(Mutex<LineBuffer>, Condvar)>);

#[derive(Default)]
struct LineBuffer {
    text: String,
    /// The length of the text that is being written.
    writing: usize,
}

impl Lines {
    /// Starts the thread that writes to stderr.
    pub(super) fn start() -> io::Result<Self> {
        let (lines, thread) =
            (Self::default(), std::thread::Builder::new().name("pubgate-log".into()));
        let shared = lines.clone();
        thread.spawn(move || shared.keep_writing())?;
        Ok(lines)
    }

    fn keep_writing(&self) {
        let (buffer, changed) = &*self.0;
        loop {
            let text = {
                let mut buffer = buffer.lock();
                buffer.writing = 0;
                changed.notify_all();
                changed.wait_while(&mut buffer, |buffer| buffer.text.is_empty());
                buffer.writing = buffer.text.len();
                std::mem::take(&mut buffer.text)
            };
            let _ = io::stderr().write_all(text.as_bytes());
        }
    }

    fn push(&self, line: &str, is_audit: bool) {
        let (kind, room) = if is_audit { ("audit", ROOM_FOR_AUDIT) } else { ("other", ROOM) };
        let (buffer, changed) = &*self.0;
        let mut buffer = buffer.lock();
        if buffer.writing + buffer.text.len() < room {
            buffer.text.push_str(line);
            changed.notify_all();
        } else {
            DROPPED.get_or_create(&[("kind", kind)]).inc();
        }
    }

    /// Waits briefly for every line to be written.
    pub(super) fn flush(&self) {
        let (buffer, changed) = &*self.0;
        let is_busy = |buffer: &mut LineBuffer| buffer.writing + buffer.text.len() > 0;
        changed.wait_while_for(&mut buffer.lock(), is_busy, LONGEST_FLUSH);
    }
}

impl<'a> MakeWriter<'a> for Lines {
    type Writer = Line<'a>;

    fn make_writer(&'a self) -> Line<'a> {
        Line { lines: self, event: Vec::new(), is_audit: false }
    }

    fn make_writer_for(&'a self, metadata: &Metadata<'_>) -> Line<'a> {
        Line { lines: self, event: Vec::new(), is_audit: metadata.target() == AUDIT }
    }
}

/// Buffers one log event, and queues it when dropped.
pub(super) struct Line<'a> {
    lines: &'a Lines,
    event: Vec<u8>,
    is_audit: bool,
}

impl Write for Line<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.event.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.lines.push(&one_line(&String::from_utf8_lossy(&self.event)), self.is_audit);
    }
}

/// Escapes control characters as JSON does, so that the result is valid in both the text and the
/// JSON log format.
fn one_line(event: &str) -> String {
    let mut line = String::with_capacity(event.len() + 1);
    for letter in event.trim_end_matches('\n').chars() {
        match letter {
            '\n' => line.push_str("\\n"),
            _ if letter.is_control() => line.push_str(&format!("\\u{:04x}", u32::from(letter))),
            _ => line.push(letter),
        }
    }
    line + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_field_cannot_forge_a_line_or_steer_a_terminal() {
        let line = super::one_line("scope=a\nINFO forged\u{1b}[2J\u{9b}é\n");
        assert_eq!(line, "scope=a\\nINFO forged\\u001b[2J\\u009bé\n");
    }
}
