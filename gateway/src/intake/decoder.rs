//! Decompresses and hashes a request body into memory, within its size limit and its reservation.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use aws_lc_rs::digest::{self, SHA256};
use bytes::{Buf, Bytes};
use memmap2::MmapMut;
use pubgate_catalog::Rule;
use pubgate_client::fetch::Encoding;

use super::mapping::map_memory;
use super::{Envelope, Reservation};
use crate::error::Error;

/// The decoder for a body's `Content-Encoding`, writing into a [`Sink`].
pub(super) enum BodyDecoder {
    Plain(Box<Sink>),
    Zstd(Box<zstd::stream::zio::Writer<Sink, zstd::stream::raw::Decoder<'static>>>),
    Gzip(Box<flate2::write::MultiGzDecoder<Sink>>),
}

impl BodyDecoder {
    pub(super) fn new(encoding: Encoding, sink: Sink) -> Result<Self, Error> {
        Ok(match encoding {
            Encoding::Zstd => {
                let decoder = zstd::stream::raw::Decoder::new().map_err(Error::out_of_memory)?;
                Self::Zstd(Box::new(zstd::stream::zio::Writer::new(sink, decoder)))
            }
            Encoding::Gzip => Self::Gzip(Box::new(flate2::write::MultiGzDecoder::new(sink))),
            _ => Self::Plain(Box::new(sink)),
        })
    }

    pub(super) fn sink(&mut self) -> &mut Sink {
        match self {
            Self::Plain(sink) => sink,
            Self::Zstd(decoder) => decoder.writer_mut(),
            Self::Gzip(decoder) => decoder.get_mut(),
        }
    }

    /// Decodes `parts`, and finishes the stream if `is_last`. After [`Error::Busy`], `parts`
    /// contains the remaining input, and the call can be repeated once the budget has room.
    pub(super) fn decode(
        &mut self,
        parts: &mut VecDeque<Bytes>,
        is_last: bool,
    ) -> Result<(), Error> {
        while let Some(part) = parts.front_mut() {
            let written = match self {
                Self::Plain(sink) => sink.write(part),
                Self::Zstd(decoder) => decoder.write(part),
                Self::Gzip(decoder) => decoder.write(part),
            };
            match written.map_err(refusal)? {
                all if all == part.len() => drop(parts.pop_front()),
                0 => return Err(refusal(io::ErrorKind::WriteZero.into())),
                some => part.advance(some),
            }
        }
        match self {
            Self::Zstd(decoder) if is_last => decoder.finish().map_err(refusal),
            Self::Gzip(decoder) if is_last => decoder.try_finish().map_err(refusal),
            _ => Ok(()),
        }
    }

    pub(super) fn into_envelope(self) -> Result<Arc<Envelope>, Error> {
        let Sink { mapping, filled, hasher, mut reservation, .. } = match self {
            Self::Plain(sink) => *sink,
            Self::Zstd(decoder) => decoder.into_inner().0,
            Self::Gzip(decoder) => decoder.finish().map_err(refusal)?,
        };
        reservation.shrink_to(filled as u64);
        let bytes = Bytes::from_owner(mapping).slice(..filled);
        Ok(Envelope::new(bytes, hex::encode(hasher.finish()), reservation))
    }
}

/// Collects and hashes uncompressed bytes.
pub(super) struct Sink {
    mapping: MmapMut,
    filled: usize,
    /// The total size that the latest write needed to reserve.
    wanted: usize,
    hasher: digest::Context,
    reservation: Reservation,
    /// The error for a body that does not fit the mapping.
    overflow: Error,
}

impl Sink {
    pub(super) fn new(
        capacity: u64,
        reservation: Reservation,
        overflow: Error,
    ) -> Result<Self, Error> {
        Ok(Self {
            mapping: map_memory(capacity as usize)?,
            filled: 0,
            wanted: 0,
            hasher: digest::Context::new(&SHA256),
            reservation,
            overflow,
        })
    }

    pub(super) fn release_unfilled(&mut self) {
        self.reservation.shrink_to(self.filled as u64);
    }

    pub(super) async fn wait_for_room(&mut self) -> Result<(), Error> {
        self.reservation.wait_for(self.wanted as u64).await
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.filled + bytes.len();
        let Some(room) = self.mapping.get_mut(self.filled..end) else {
            return Err(io::Error::other(self.overflow.clone()));
        };
        self.wanted = end;
        self.reservation.grow_to(end as u64).map_err(io::Error::other)?;
        room.copy_from_slice(bytes);
        self.hasher.update(bytes);
        self.filled = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Extracts the sink's own error from an I/O error. Any other I/O error means that the body could
/// not be decompressed.
fn refusal(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|cause| {
        let message = format!("the body is not in its declared Content-Encoding: {cause}");
        Error::invalid_catalog(Rule::Malformed, message)
    })
}
