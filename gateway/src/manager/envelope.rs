//! An envelope in memory, and how a body becomes one.
//!
//! The raw and stored limits and the byte budget hold while reading, so nothing past a limit is
//! read or inflated. Each part is inflated and hashed while the next arrives, and no thread waits
//! on a slow sender.

use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;

use aws_lc_rs::digest::{self, SHA256};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use memmap2::MmapMut;
use pubgate_catalog::Rule;
use pubgate_client::fetch::{Download, Encoding, Expected};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use zstd::bulk::compress_to_buffer;
use zstd::zstd_safe::compress_bound;

use super::budget::Share;
use super::{Error, Manager, Payer};

const ZSTD_LEVEL: i32 = 1;
/// Parts of a body that may be read ahead of the hashing.
const READ_AHEAD: usize = 8;

/// An uncompressed envelope, not yet checked. It holds its share of the budget.
pub(crate) struct Envelope {
    pub(super) bytes: Bytes,
    pub(super) sha256: String,
    compressed: OnceCell<Compressed>,
    _share: Share,
}

/// An envelope as it is stored: one zstd frame with its content size, which a client's fetcher has
/// been seen to open to the envelope's size and digest.
pub(super) struct Compressed {
    pub(super) bytes: Bytes,
    pub(super) sha256: String,
}

/// What the headers say of a body.
pub(crate) struct Upload {
    pub(crate) payer: Payer,
    pub(crate) encoding: Encoding,
    pub(crate) length: Option<u64>,
}

impl Envelope {
    /// Wraps bytes whose digest is known.
    pub(super) fn new(bytes: Bytes, sha256: String, share: Share) -> Arc<Self> {
        Arc::new(Self { bytes, sha256, compressed: OnceCell::new(), _share: share })
    }
}

impl Compressed {
    fn of(raw: &[u8], sha256: String) -> Result<Self, Error> {
        let mut room = MmapMut::map_anon(compress_bound(raw.len())).map_err(out_of_memory)?;
        let size = compress_to_buffer(raw, &mut room, ZSTD_LEVEL).map_err(out_of_memory)?;
        let (bytes, raw_size) = (Bytes::from_owner(room).slice(..size), raw.len() as u64);
        Download::new(bytes.clone(), Encoding::Zstd, raw_size)
            .verify(&Expected::new(sha256).raw_size(raw_size))
            .map_err(|_| Error::Internal)?;
        Ok(Self { sha256: sha256_hex(&bytes), bytes })
    }
}

impl Manager {
    /// Reads a body to its end, or to the first limit that it breaks.
    pub(crate) async fn receive(
        &self,
        upload: Upload,
        body: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    ) -> Result<Arc<Envelope>, Error> {
        let _stage = self.parts.metrics.stage("receive");
        let length = upload.length.unwrap_or(0);
        let raw_length = upload.length.filter(|_| upload.encoding == Encoding::Identity);
        self.admit_sent(upload.encoding, length)?;
        let share = self.budget.admit(upload.payer, length).await?;
        let room = raw_length.unwrap_or(self.settings.raw_bytes);
        let intake = Intake::new(upload.encoding, Sink::new(room, share, self.raw_too_large())?)?;

        let limit = self.settings.upload_timeout;
        let late = || Error::UploadTimeout(format!("did not arrive within {limit:?}"));
        let filling = self.fill(intake, upload.encoding, body);
        let intake = timeout(limit, filling).await.map_err(|_| late())??;
        self.parts.compute.run(|| intake.finish()).await?
    }

    async fn fill(
        &self,
        mut intake: Intake,
        encoding: Encoding,
        body: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    ) -> Result<Intake, Error> {
        let mut body = body.fuse();
        let mut sent = 0;
        let mut count = |part: Bytes| {
            sent += part.len() as u64;
            self.admit_sent(encoding, sent).map(|()| part)
        };
        let stall = self.settings.upload_stall;
        let mut ahead = Vec::new();
        loop {
            if ahead.is_empty() {
                let stalled = |_| Error::UploadTimeout(format!("stalled for {stall:?}"));
                match timeout(stall, body.next()).await.map_err(stalled)? {
                    Some(part) => ahead.push(count(part?)?),
                    None => return Ok(intake),
                }
            }
            let parts = std::mem::take(&mut ahead);
            let mut absorbing = pin!(self.parts.compute.run(move || intake.absorb(parts)));
            intake = loop {
                tokio::select! {
                    biased;
                    absorbed = &mut absorbing => break absorbed??,
                    Some(part) = body.next(), if ahead.len() < READ_AHEAD => {
                        ahead.push(count(part?)?);
                    }
                }
            };
        }
    }

    /// Takes in an envelope that is already in memory: a file's, or a worker's.
    pub(super) async fn adopt(&self, bytes: Bytes) -> Result<Arc<Envelope>, Error> {
        self.admit_sent(Encoding::Identity, bytes.len() as u64)?;
        let share = self.budget.admit(Payer::Gateway, bytes.len() as u64).await?;
        self.parts
            .compute
            .run(move || Envelope::new(bytes.clone(), sha256_hex(&bytes), share))
            .await
    }

    /// Compresses an envelope, once. Equal envelopes give equal bytes, and so share an object.
    pub(super) async fn compress<'a>(
        &self,
        envelope: &'a Envelope,
    ) -> Result<&'a Compressed, Error> {
        let compress = || async {
            let _stage = self.parts.metrics.stage("compress");
            let (raw, sha256) = (envelope.bytes.clone(), envelope.sha256.clone());
            self.parts.compute.run(move || Compressed::of(&raw, sha256)).await?
        };
        envelope.compressed.get_or_try_init(compress).await
    }

    /// Refuses more bytes than a body in this encoding may have.
    pub(super) fn admit_sent(&self, encoding: Encoding, bytes: u64) -> Result<(), Error> {
        let limit = self.settings.stored_bytes;
        match encoding {
            Encoding::Identity if bytes > self.settings.raw_bytes => Err(self.raw_too_large()),
            Encoding::Identity => Ok(()),
            _ if bytes > limit => Err(Error::TooLarge {
                what: "compressed envelope",
                setting: "limits.stored_bytes",
                limit,
            }),
            _ => Ok(()),
        }
    }

    fn raw_too_large(&self) -> Error {
        let limit = self.settings.raw_bytes;
        Error::TooLarge { what: "uncompressed envelope", setting: "limits.raw_bytes", limit }
    }
}

/// A body on its way through its decoder.
enum Intake {
    Plain(Box<Sink>),
    Zstd(Box<zstd::stream::zio::Writer<Sink, zstd::stream::raw::Decoder<'static>>>),
    Gzip(Box<flate2::write::MultiGzDecoder<Sink>>),
}

impl Intake {
    fn new(encoding: Encoding, sink: Sink) -> Result<Self, Error> {
        Ok(match encoding {
            Encoding::Zstd => {
                let decoder = zstd::stream::raw::Decoder::new().map_err(out_of_memory)?;
                Self::Zstd(Box::new(zstd::stream::zio::Writer::new(sink, decoder)))
            }
            Encoding::Gzip => Self::Gzip(Box::new(flate2::write::MultiGzDecoder::new(sink))),
            _ => Self::Plain(Box::new(sink)),
        })
    }

    fn absorb(mut self, parts: Vec<Bytes>) -> Result<Self, Error> {
        let writer: &mut dyn Write = match &mut self {
            Self::Plain(sink) => sink,
            Self::Zstd(decoder) => decoder,
            Self::Gzip(decoder) => decoder,
        };
        parts.iter().try_for_each(|part| writer.write_all(part)).map_err(refusal)?;
        Ok(self)
    }

    fn finish(self) -> Result<Arc<Envelope>, Error> {
        let sink = match self {
            Self::Plain(sink) => Ok(*sink),
            Self::Zstd(mut decoder) => decoder.finish().map(|()| decoder.into_inner().0),
            Self::Gzip(decoder) => decoder.finish(),
        };
        let Sink { room, filled, hasher, share, .. } = sink.map_err(refusal)?;
        let bytes = Bytes::from_owner(room).slice(..filled);
        Ok(Envelope::new(bytes, hex::encode(hasher.finish()), share))
    }
}

/// Uncompressed bytes, in an anonymous mapping: it never moves as it fills, only the filled part
/// takes memory, and all of it goes back to the system at once.
struct Sink {
    room: MmapMut,
    filled: usize,
    hasher: digest::Context,
    share: Share,
    overflow: Error,
}

impl Sink {
    fn new(room: u64, share: Share, overflow: Error) -> Result<Self, Error> {
        let room = MmapMut::map_anon(room as usize).map_err(out_of_memory)?;
        // Faulting in small pages costs as much as hashing them. Small envelopes keep small pages.
        #[cfg(target_os = "linux")]
        if let Some(rest) = room.len().checked_sub(1 << 20) {
            room.advise_range(memmap2::Advice::HugePage, 1 << 20, rest).ok();
        }
        Ok(Self { room, filled: 0, hasher: digest::Context::new(&SHA256), share, overflow })
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.filled + bytes.len();
        let Some(room) = self.room.get_mut(self.filled..end) else {
            return Err(io::Error::other(self.overflow.clone()));
        };
        self.share.grow_to(end as u64).map_err(io::Error::other)?;
        room.copy_from_slice(bytes);
        self.hasher.update(bytes);
        self.filled = end;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&SHA256, bytes))
}

/// The sink's own refusal, or else the decoder's.
fn refusal(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|cause| {
        let message = format!("the body is not in its declared Content-Encoding: {cause}");
        Error::invalid_catalog(Rule::Malformed, message)
    })
}

fn out_of_memory(_: io::Error) -> Error {
    Error::busy("the gateway is short of memory")
}
