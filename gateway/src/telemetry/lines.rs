//! Writes each log event as exactly one line, even if a caller's text holds line breaks.

use std::io::{self, Write};

/// Gathers one event, and writes it to stderr when dropped.
#[derive(Default)]
pub(super) struct Line(Vec<u8>);

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let _ = io::stderr().write_all(one_line(&String::from_utf8_lossy(&self.0)).as_bytes());
    }
}

/// Escapes control characters as JSON does, so that the result suits both formats.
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
