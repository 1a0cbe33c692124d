//! Splits a stream into verified messages. Every declared length is checked against the bytes that
//! remain.

use arrow_ipc::{Message, MessageHeader, MetadataVersion};
use flatbuffers::{InvalidFlatbuffer, VerifierOptions};

use super::{Fault, Result};
use crate::limits;

const CONTINUATION: [u8; 4] = [0xff; 4];

/// The messages of one stream.
#[derive(Clone)]
pub(crate) struct Frames<'a> {
    rest: &'a [u8],
    has_end_marker: bool,
    /// Whether the last length that was read had no continuation marker.
    is_legacy: bool,
}

/// A dictionary batch or record batch whose buffers lie within its body.
pub(crate) struct Frame<'a> {
    pub(crate) message: Message<'a>,
    pub(crate) batch: arrow_ipc::RecordBatch<'a>,
    pub(crate) rows: usize,
    pub(crate) body: &'a [u8],
}

impl<'a> Frames<'a> {
    /// Opens a stream. Returns its schema message and the remaining frames. The schema is not
    /// verified, so that a caller that has cached the same bytes can skip parsing them.
    pub(crate) fn open(bytes: &'a [u8]) -> Result<(&'a [u8], Self)> {
        let mut frames = Self { rest: bytes, has_end_marker: false, is_legacy: false };
        match frames.next_header() {
            Ok(Some(schema)) => Ok((schema, frames)),
            Ok(None) if bytes.is_empty() => {
                Err(Fault::malformed("zero-length bytes are not an Arrow IPC stream"))
            }
            Ok(None) => Err(Fault::malformed("the stream ends before its schema")),
            Err(fault) if bytes.starts_with(&CONTINUATION) => Err(fault),
            Err(_) => Err(Fault::malformed(match bytes {
                [0x28, 0xb5, 0x2f, 0xfd, ..] => "not an Arrow IPC stream, but zstd-compressed data",
                [0x1f, 0x8b, ..] => "not an Arrow IPC stream, but gzip-compressed data",
                [b'A', b'R', b'R', b'O', b'W', b'1', ..] => {
                    "not an Arrow IPC stream, but Arrow's file format"
                }
                _ => "not an Arrow IPC stream",
            })),
        }
    }

    /// The next dictionary or record batch, or `None` at the end of the stream. Bytes after the end
    /// are an error.
    pub(crate) fn next(&mut self) -> Result<Option<Frame<'a>>> {
        let Some(header) = self.next_header()? else { return Ok(None) };
        let message = verify(header)?;
        let body = self.take(message.bodyLength(), "body")?;
        let batch = match message.header_type() {
            MessageHeader::RecordBatch => message.header_as_record_batch(),
            MessageHeader::DictionaryBatch => {
                message.header_as_dictionary_batch().and_then(|batch| batch.data())
            }
            _ => None,
        };
        let batch = batch.ok_or_else(|| {
            Fault::malformed(format_args!(
                "a {:?} message stands where a batch must be",
                message.header_type()
            ))
        })?;
        check_buffers(batch, body.len())?;
        Ok(Some(Frame { message, batch, rows: count(batch.length())?, body }))
    }

    /// Whether the stream closed with an end marker. Meaningful only after the stream has been read
    /// to its end.
    pub(crate) fn has_end_marker(&self) -> bool {
        self.has_end_marker
    }

    /// The phrase for a warning about a stream that lacks a proper end marker.
    pub(crate) fn unmarked_end(&self) -> &'static str {
        match self.is_legacy {
            true => "has the legacy framing of Arrow before 0.15",
            false => "has no end marker",
        }
    }

    fn next_header(&mut self) -> Result<Option<&'a [u8]>> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        // Streams from before Arrow 0.15 have no continuation marker.
        let framed = self.rest.strip_prefix(&CONTINUATION).unwrap_or(self.rest);
        let Some((length, rest)) = framed.split_first_chunk() else {
            return Err(Fault::malformed(format_args!(
                "{} stray bytes end the stream",
                self.rest.len()
            )));
        };
        let marked = framed.len() < self.rest.len();
        (self.rest, self.is_legacy) = (rest, !marked);
        match i32::from_le_bytes(*length) {
            0 if rest.is_empty() => {
                self.has_end_marker = marked;
                Ok(None)
            }
            0 => Err(Fault::malformed(format_args!(
                "{} bytes follow the end of the stream",
                rest.len()
            ))),
            length => self.take(length.into(), "header").map(Some),
        }
    }

    fn take(&mut self, length: i64, part: &str) -> Result<&'a [u8]> {
        let Some((taken, rest)) =
            usize::try_from(length).ok().and_then(|at| self.rest.split_at_checked(at))
        else {
            return Err(Fault::malformed(format_args!(
                "the stream is cut short or damaged: a message {part} claims {length} bytes, and {} remain",
                self.rest.len()
            )));
        };
        self.rest = rest;
        Ok(taken)
    }
}

/// The most bytes that a header may expand to. A flatbuffer can refer to the same data many times,
/// so the limit is a multiple of the header's encoded size.
pub(super) fn expansion_limit(header_bytes: usize) -> usize {
    header_bytes.saturating_mul(8).min(limits::HEADER_BYTES)
}

#[cold]
pub(super) fn too_expanded(header_bytes: usize) -> Fault {
    Fault::limit(
        expansion_limit(header_bytes),
        "bytes in a message header once its shared parts are expanded",
    )
}

pub(super) fn check_version(version: MetadataVersion) -> Result<()> {
    match version {
        MetadataVersion::V4 | MetadataVersion::V5 => Ok(()),
        other => {
            Err(Fault::malformed(format_args!("Arrow metadata version {other:?} is not supported")))
        }
    }
}

fn verify(header: &[u8]) -> Result<Message<'_>> {
    let options = VerifierOptions {
        max_apparent_size: expansion_limit(header.len()),
        ..VerifierOptions::default()
    };
    let message =
        arrow_ipc::root_as_message_with_opts(&options, header).map_err(|error| match error {
            InvalidFlatbuffer::TooManyTables | InvalidFlatbuffer::ApparentSizeTooLarge => {
                too_expanded(header.len())
            }
            _ => Fault::malformed("a message header is damaged"),
        })?;
    check_version(message.version()).map(|()| message)
}

/// The custom metadata of a message, as opposed to that of its schema.
pub(crate) fn metadata_of<'a>(message: Message<'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let entries = message.custom_metadata().into_iter().flatten();
    entries.map(|entry| (entry.key().unwrap_or_default(), entry.value().unwrap_or_default()))
}

/// Converts a declared number of rows or items, refusing a negative one.
pub(super) fn count(claimed: i64) -> Result<usize> {
    usize::try_from(claimed)
        .map_err(|_| Fault::malformed(format_args!("a batch claims a length of {claimed}")))
}

fn check_buffers(batch: arrow_ipc::RecordBatch<'_>, body: usize) -> Result<()> {
    if batch.compression().is_some() {
        return Err(Fault::malformed(
            "a batch has compressed buffers; compress the envelope as a whole instead",
        ));
    }
    let mut total = 0;
    for buffer in batch.buffers().into_iter().flatten() {
        let (offset, length) = (count(buffer.offset())?, count(buffer.length())?);
        if offset > body || length > body - offset {
            return Err(Fault::malformed("a buffer lies outside its message"));
        }
        if length > 0 && !offset.is_multiple_of(8) {
            return Err(Fault::malformed("a buffer is not aligned to 8 bytes"));
        }
        total += length;
        if total > body {
            return Err(Fault::malformed("the buffers of a batch overlap"));
        }
    }
    Ok(())
}
