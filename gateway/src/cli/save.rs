//! Saves an envelope. A regular file is replaced atomically.

use std::borrow::Cow;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Context as _;

use super::Context;
use super::failure::Usage;

/// Where `-o` sends an envelope.
pub(super) enum Destination<'a> {
    Stdout,
    File(&'a Path),
}

impl<'a> Destination<'a> {
    pub(super) fn new(cx: &Context, path: &'a Path) -> Result<Self, Usage> {
        let refuse = |why: &str| Err(Usage(why.into()));
        if has_extension(path, "toml") {
            refuse(
                "-o writes an envelope, not a description; give -o a name ending in .arrow, \
                 .arrow.zst or .arrow.gz",
            )
        } else if path != Path::new("-") {
            Ok(Self::File(path))
        } else if cx.out.json {
            refuse("-o - and --json both need stdout; give -o a file")
        } else if io::stdout().is_terminal() {
            refuse("an envelope is binary; redirect stdout, or give -o a file")
        } else {
            Ok(Self::Stdout)
        }
    }

    /// Writes `envelope`, compressed if the file's name says so.
    pub(super) fn write(&self, cx: &Context, envelope: &[u8]) -> anyhow::Result<()> {
        match self {
            Self::Stdout => cx.out.bytes(envelope),
            Self::File(path) => compressed(path, envelope)
                .and_then(|bytes| replace(path, &bytes))
                .with_context(|| format!("cannot write {}", path.display())),
        }
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn compressed<'a>(path: &Path, envelope: &'a [u8]) -> io::Result<Cow<'a, [u8]>> {
    if has_extension(path, "zst") {
        zstd::bulk::compress(envelope, zstd::DEFAULT_COMPRESSION_LEVEL).map(Cow::Owned)
    } else if has_extension(path, "gz") {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        gzip.write_all(envelope)?;
        gzip.finish().map(Cow::Owned)
    } else {
        Ok(Cow::Borrowed(envelope))
    }
}

/// Replaces a regular file atomically, by writing a temporary file and renaming it.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Write directly to a link, a pipe or a device, because a rename would replace it.
    let existing = fs::symlink_metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fs::write(path, bytes);
    }
    let directory = path.parent().unwrap_or(Path::new(""));
    let mut file =
        tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
