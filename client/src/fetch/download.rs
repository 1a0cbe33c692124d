//! A downloaded object, and the checks that it must pass before its envelope is returned.
//!
//! Contents are returned only once their size and SHA-256 are right. Decompression stops at the
//! size cap or the expected size, whichever is less. It does not start if the frame's header
//! declares a larger size.

use std::fmt;
use std::io::{self, Read};

use aws_lc_rs::digest::{self, Digest, SHA256};
use bytes::Bytes;
use zstd::zstd_safe;

use super::FetchError;
use super::hash::{LARGE, hash};

/// The size of one zstd block. A block this small stays in the CPU cache between decompressing and
/// hashing.
const BLOCK: usize = 128 << 10;

/// How stored bytes are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// Not compressed.
    Identity,
    /// Compressed with zstd.
    Zstd,
    /// Compressed with gzip.
    Gzip,
}

impl Encoding {
    /// The encoding that a `Content-Encoding` value names, if it is one of these.
    pub fn from_name(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "" | "identity" => Some(Self::Identity),
            "zstd" => Some(Self::Zstd),
            "gzip" | "x-gzip" => Some(Self::Gzip),
            _ => None,
        }
    }
}

/// The hash and sizes that an object must have.
#[derive(Clone, Debug)]
pub struct Expected {
    sha256: String,
    raw_size: Option<u64>,
    pub(super) stored_size: Option<u64>,
}

impl Expected {
    /// Expects contents whose SHA-256 after decompression is `sha256`, in hex.
    pub fn new(sha256: impl Into<String>) -> Self {
        Self { sha256: sha256.into(), raw_size: None, stored_size: None }
    }

    /// Also requires this size once decompressed.
    #[must_use]
    pub fn raw_size(mut self, bytes: u64) -> Self {
        self.raw_size = Some(bytes);
        self
    }

    /// Also requires this size as transferred.
    #[must_use]
    pub fn stored_size(mut self, bytes: u64) -> Self {
        self.stored_size = Some(bytes);
        self
    }

    fn confirm(&self, size: u64, digest: Digest) -> Result<(), FetchError> {
        same_size("decoded", size, self.raw_size)?;
        let found = hex::encode(digest);
        if found.eq_ignore_ascii_case(&self.sha256) {
            return Ok(());
        }
        Err(FetchError::Damaged(format!(
            "its SHA-256 is {found}, not {:.64}",
            self.sha256.escape_debug().to_string()
        )))
    }
}

/// An object as it was transferred: still compressed, and not yet checked.
#[derive(Clone)]
pub struct Download {
    stored: Bytes,
    encoding: Encoding,
    decoded_cap: u64,
}

impl Download {
    /// Wraps bytes from any source. They may decompress to `decoded_cap` bytes at most.
    pub fn new(stored: Bytes, encoding: Encoding, decoded_cap: u64) -> Self {
        Self { stored, encoding, decoded_cap }
    }

    /// The bytes as transferred.
    pub fn stored(&self) -> &Bytes {
        &self.stored
    }

    /// How [`stored`](Self::stored) is compressed.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Checks sizes and hash without keeping the contents. This blocks, so keep it off async
    /// threads.
    pub fn verify(&self, expected: &Expected) -> Result<(), FetchError> {
        let limit = self.limit(expected)?;
        let mut contents = self.reader(limit)?;
        let blocks = std::iter::from_fn(|| {
            let mut block = vec![0; BLOCK];
            let filled = contents.read(&mut block).inspect(|filled| block.truncate(*filled));
            filled.map(|filled| (filled > 0).then_some(block)).transpose()
        });
        let (size, digest) =
            hash(blocks, self.large_size(expected).is_some()).map_err(undecodable)?;
        limit.admit(size)?;
        expected.confirm(size, digest)
    }

    /// Checks sizes and hash, and returns the contents. This blocks, so keep it off async threads.
    pub fn open(&self, expected: &Expected) -> Result<Bytes, FetchError> {
        let limit = self.limit(expected)?;
        let Some(size) = self.large_size(expected) else {
            let contents = self.inflate(limit)?;
            expected.confirm(contents.len() as u64, digest::digest(&SHA256, &contents))?;
            return Ok(contents);
        };
        let (mut reader, mut contents) = (self.reader(limit)?, vec![0; size as usize]);
        let blocks =
            contents.chunks_mut(BLOCK).map(|block| reader.read_exact(block).map(|()| block));
        let (_, digest) = hash(blocks, true).map_err(undecodable)?;
        limit.admit(size + reader.read(&mut [0]).map_err(undecodable)? as u64)?;
        expected.confirm(size, digest)?;
        Ok(contents.into())
    }

    /// Returns the expected decompressed size if the object is compressed and that size is at least
    /// `LARGE`.
    fn large_size(&self, expected: &Expected) -> Option<u64> {
        expected.raw_size.filter(|size| *size >= LARGE && self.encoding != Encoding::Identity)
    }

    /// Decompresses a reply that has no hash to check.
    #[cfg(feature = "arrow")]
    pub(crate) fn decode(&self) -> Result<Bytes, FetchError> {
        self.inflate(Limit::Cap(self.decoded_cap))
    }

    fn limit(&self, expected: &Expected) -> Result<Limit, FetchError> {
        same_size("stored", self.stored.len() as u64, expected.stored_size)?;
        let cap = Limit::Cap(self.decoded_cap);
        let Some(size) = expected.raw_size else { return Ok(cap) };
        cap.admit(size).map(|()| Limit::Expected(size))
    }

    fn inflate(&self, limit: Limit) -> Result<Bytes, FetchError> {
        if let Some(size) = self.announced_size() {
            limit.admit(size)?;
            if self.encoding == Encoding::Identity {
                return Ok(self.stored.clone());
            }
            if zstd_safe::find_frame_compressed_size(&self.stored) == Ok(self.stored.len()) {
                // Decompressing in one call writes straight to `contents`, which saves a copy.
                let mut contents = Vec::with_capacity(size as usize);
                zstd_safe::decompress(&mut contents, &self.stored).map_err(|code| {
                    undecodable(io::Error::other(zstd_safe::get_error_name(code)))
                })?;
                return Ok(contents.into());
            }
        }
        let mut contents = match limit {
            Limit::Expected(size) => Vec::with_capacity(size as usize),
            Limit::Cap(_) => Vec::new(),
        };
        self.reader(limit)?.read_to_end(&mut contents).map_err(undecodable)?;
        limit.admit(contents.len() as u64)?;
        Ok(contents.into())
    }

    /// The size that is known without decompressing; for zstd, that of the first frame.
    fn announced_size(&self) -> Option<u64> {
        match self.encoding {
            Encoding::Identity => Some(self.stored.len() as u64),
            Encoding::Zstd => zstd_safe::get_frame_content_size(&self.stored).ok().flatten(),
            Encoding::Gzip => None,
        }
    }

    /// Returns a reader of the decompressed contents. It stops one byte past `limit`, so that the
    /// caller can detect oversized contents.
    fn reader(&self, limit: Limit) -> Result<impl Read + '_, FetchError> {
        self.announced_size().map_or(Ok(()), |size| limit.admit(size))?;
        let stored = &self.stored[..];
        let contents: Box<dyn Read + '_> = match self.encoding {
            Encoding::Identity => Box::new(stored),
            Encoding::Zstd => Box::new(zstd::Decoder::with_buffer(stored).map_err(undecodable)?),
            Encoding::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(stored)),
        };
        let (Limit::Cap(bytes) | Limit::Expected(bytes)) = limit;
        Ok(contents.take(bytes.saturating_add(1)))
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download")
            .field("stored_size", &self.stored.len())
            .field("encoding", &self.encoding)
            .finish_non_exhaustive()
    }
}

/// An upper bound on a size. Exceeding a cap is `TooLarge`, and exceeding an expected size is
/// `Damaged`.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    Cap(u64),
    Expected(u64),
}

impl Limit {
    pub(super) fn admit(self, size: u64) -> Result<(), FetchError> {
        match self {
            Self::Cap(limit) if size > limit => Err(FetchError::TooLarge { limit }),
            Self::Expected(bytes) if size > bytes => {
                Err(FetchError::Damaged(format!("it is longer than the expected {bytes} bytes")))
            }
            _ => Ok(()),
        }
    }
}

fn same_size(stage: &str, found: u64, expected: Option<u64>) -> Result<(), FetchError> {
    match expected {
        Some(bytes) if bytes != found => {
            Err(FetchError::Damaged(format!("it is {found} bytes {stage}, not {bytes}")))
        }
        _ => Ok(()),
    }
}

fn undecodable(error: io::Error) -> FetchError {
    FetchError::Damaged(format!("it does not decompress: {error}"))
}
