//! Reads the text files that people write.

use std::io;
use std::path::Path;

/// The file's UTF-8 text, without the byte order mark that some editors add.
pub(crate) fn read(path: &Path) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?)?.to_owned())
}

/// As [`read`], for bytes that are already in memory.
pub(crate) fn decode(bytes: &[u8]) -> io::Result<&str> {
    let text = str::from_utf8(bytes).map_err(|_| {
        io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text; save it as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}'))
}
