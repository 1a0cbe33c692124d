//! The two outer levels: the envelope, and the response in its one cell.

use crate::contract::CATEGORIES;
use crate::ipc::{Fault, Reader, Result, Row, Rows};
use crate::{Invalid, Rule, Wire, limits};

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

/// One category of an envelope.
pub(crate) struct Category<'a> {
    pub(crate) stream: &'a [u8],
    pub(crate) rows: Rows<'a>,
}

/// Opens the six categories for random access, without decoding the records nested in their rows. A
/// null category is `None`.
pub(crate) fn categories(envelope: &[u8], wire: Wire) -> Result<[Option<Category<'_>>; 6]> {
    open(&mut Reader::new(wire), envelope, |reader, header, mut response| {
        if header.not_modified {
            return Err(not_modified());
        }
        let mut categories = [const { None }; 6];
        for (category, (field, record)) in categories.iter_mut().zip(CATEGORIES) {
            let Some(cell) = response.take(field).present() else { continue };
            // The cell's lifetime ends with the response's row, so borrow the same bytes from
            // `envelope` instead.
            let start = cell.bytes().as_ptr().addr().saturating_sub(envelope.as_ptr().addr());
            let stream = envelope.get(start..start + cell.bytes().len()).unwrap_or_default();
            let rows =
                reader.stream(stream, record).and_then(|it| it.into_rows(&mut reader.budget));
            *category = Some(Category { stream, rows: rows.map_err(|fault| fault.within(field))? });
        }
        Ok(categories)
    })
}

pub(super) fn not_modified() -> Fault {
    Fault::new(Rule::NotModified, "this is a not_modified reply, which holds no catalog")
}

/// Decodes the two outer levels, and calls `read` with the header and the rest of the response's
/// row.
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
