//! The two outer levels: the envelope, and the response in its one cell.

use crate::ipc::{Fault, Reader, Result, Row};
use crate::{Invalid, Wire, limits};

/// The version, etag and `not_modified` flag of a response. These fields are the same in every
/// wire.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The catalog version; 0 means unknown.
    pub catalog_version: i64,
    /// The catalog's etag, of at most 1 KiB.
    pub etag: Option<String>,
    /// Whether the response holds no catalog, because the caller's copy is current.
    pub not_modified: bool,
}

impl Header {
    /// Reads the two outer levels of an uncompressed envelope, in time independent of the catalog's
    /// size.
    pub fn read(envelope: &[u8]) -> Result<Self, Invalid> {
        open(&mut Reader::new(Wire::REFERENCE), envelope, |_, header, _| Ok(header))
            .map_err(|fault| fault.into_invalid("envelope"))
    }
}

/// Gives `read` the header and the rest of the response's row.
pub(super) fn open<T>(
    reader: &mut Reader,
    envelope: &[u8],
    read: impl FnOnce(&mut Reader, Header, Row<'_>) -> Result<T>,
) -> Result<T> {
    reader.record(envelope, "Envelope", |reader, mut row| {
        let opened = reader.record(row.take("result").bytes(), "Response", |reader, mut row| {
            let etag = row.take("etag");
            if etag.bytes().len() > limits::ETAG_BYTES {
                return Err(Fault::limit(limits::ETAG_BYTES, "bytes").within("etag"));
            }
            let header = Header {
                catalog_version: row.take("catalog_version").integer().unwrap_or_default(),
                etag: etag.optional_string(),
                not_modified: row.take("not_modified").flag(),
            };
            read(reader, header, row)
        });
        opened.map_err(|fault| fault.within("result"))
    })
}
