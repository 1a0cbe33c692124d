//! Reads a catalog from a file: an envelope, compressed or not, or a TOML description.

mod review;

use std::io::{self, Read};
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use pubgate_catalog::description::{self, DescriptionError, Diagnostic};
use pubgate_catalog::{Header, Invalid, Wire};

pub(crate) use self::review::{Review, Warning};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// An uncompressed envelope. The serving rules have been applied only if it was a description.
#[derive(Clone)]
pub(crate) struct CatalogFile {
    pub(crate) bytes: Bytes,
    pub(crate) wire: Wire,
    pub(crate) version: i64,
    /// For a description, its warnings with their line numbers; `None` for an envelope.
    pub(crate) diagnostics: Option<Vec<Diagnostic>>,
}

/// Why a file could not be loaded. The message omits the file's name, which the caller adds.
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is larger than limits.raw_bytes ({})", bytesize::ByteSize(*.0))]
    TooLarge(u64),
    #[error("{0}")]
    Description(#[from] DescriptionError),
    #[error("{0}")]
    Envelope(#[from] Invalid),
}

/// Reads the catalog at `path`. Without `wire`, the wire is detected from the file. No more than
/// `max_bytes` are read or inflated. This call blocks.
pub(crate) fn load(
    path: &Path,
    wire: Option<Wire>,
    max_bytes: u64,
) -> Result<CatalogFile, LoadError> {
    let file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    let bytes = read_at_most(file, size, max_bytes)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        let built = description::build(crate::text::file::decode(&bytes)?, wire)?;
        return Ok(CatalogFile {
            bytes: built.bytes.into(),
            wire: built.wire,
            version: built.catalog_version,
            diagnostics: Some(built.warnings),
        });
    }
    let bytes = if bytes.starts_with(&ZSTD_MAGIC) {
        let size = zstd::zstd_safe::get_frame_content_size(&bytes).ok().flatten().unwrap_or(0);
        read_at_most(zstd::Decoder::with_buffer(&bytes[..])?, size, max_bytes)?
    } else if bytes.starts_with(&GZIP_MAGIC) {
        read_at_most(flate2::bufread::MultiGzDecoder::new(&bytes[..]), 0, max_bytes)?
    } else {
        bytes
    };
    Ok(CatalogFile::of_envelope(bytes.into(), wire)?)
}

impl CatalogFile {
    pub(crate) fn of_envelope(bytes: Bytes, wire: Option<Wire>) -> Result<Self, Invalid> {
        let wire = wire.map_or_else(|| pubgate_catalog::detect_wire(&bytes), Ok)?;
        let version = Header::read(&bytes)?.catalog_version;
        Ok(Self { bytes, wire, version, diagnostics: None })
    }

    /// The envelope's digest in hex, which is also the revision when none is given.
    pub(crate) fn sha256(&self) -> String {
        hex::encode(digest(&SHA256, &self.bytes))
    }
}

fn read_at_most(source: impl Read, expected: u64, max_bytes: u64) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::with_capacity(expected.min(max_bytes).try_into().unwrap_or(0));
    if source.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(LoadError::TooLarge(max_bytes));
    }
    Ok(bytes)
}
