//! An envelope in memory, and how a body becomes one.
//!
//! The raw and stored limits and the byte budget hold while reading, so nothing past a limit is
//! read or inflated. Each part is inflated and hashed while the next arrives, and no thread waits
//! on a slow sender.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{self, SHA256};
use bytes::{Buf, Bytes};
use futures::{Stream, StreamExt};
use memmap2::MmapMut;
use pubgate_catalog::Rule;
use pubgate_client::fetch::{Download, Encoding, Expected};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};
use zstd::bulk::compress_to_buffer;
use zstd::zstd_safe::compress_bound;

use super::budget::Share;
use super::{Error, Manager, Payer};

const ZSTD_LEVEL: i32 = 1;
/// Parts of a body that may be read ahead of the hashing.
const READ_AHEAD: usize = 8;
/// A sender is judged over this period. A slow one loses the room that it has not filled.
const PACE_WINDOW: Duration = Duration::from_millis(500);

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
        let mut room =
            MmapMut::map_anon(compress_bound(raw.len())).map_err(Error::out_of_memory)?;
        let size = compress_to_buffer(raw, &mut room, ZSTD_LEVEL).map_err(Error::internal)?;
        let (bytes, raw_size) = (Bytes::from_owner(room).slice(..size), raw.len() as u64);
        Download::new(bytes.clone(), Encoding::Zstd, raw_size)
            .verify(&Expected::new(sha256).raw_size(raw_size))
            .map_err(|cause| Error::internal(format_args!("a fresh zstd frame is bad: {cause}")))?;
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
        let filling = self.fill(intake, upload.encoding, length, body);
        timeout(limit, filling).await.map_err(|_| late())?
    }

    async fn fill(
        &self,
        mut intake: Intake,
        encoding: Encoding,
        length: u64,
        body: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    ) -> Result<Arc<Envelope>, Error> {
        let mut body = body.fuse();
        let mut pace = Pace::new(length);
        let mut parts = VecDeque::new();
        let stall = self.settings.upload_stall;
        loop {
            while parts.is_empty() && !body.is_done() {
                if pace.is_slow() {
                    intake.sink().release_unfilled();
                }
                match timeout(PACE_WINDOW.min(stall), body.next()).await {
                    Ok(Some(part)) => parts.push_back(self.count(part?, encoding, &mut pace)?),
                    Err(_) if pace.silence() >= stall => {
                        return Err(Error::UploadTimeout(format!("stalled for {stall:?}")));
                    }
                    Ok(None) | Err(_) => {}
                }
            }
            let (mut batch, is_last) = (std::mem::take(&mut parts), body.is_done());
            let mut decoding = pin!(self.parts.runtime.compute(move || {
                let decoded = intake.decode(&mut batch, is_last);
                (intake, batch, decoded)
            }));
            let (returned, undecoded, decoded) = loop {
                tokio::select! {
                    biased;
                    decoded = &mut decoding => break decoded?,
                    Some(part) = body.next(), if parts.len() < READ_AHEAD => {
                        parts.push_back(self.count(part?, encoding, &mut pace)?);
                    }
                }
            };
            intake = returned;
            match decoded {
                Ok(()) if is_last => return intake.into_envelope(),
                Ok(()) => {}
                Err(Error::Busy { .. }) => intake.sink().wait_for_room().await?,
                Err(error) => return Err(error),
            }
            parts = undecoded.into_iter().chain(parts).collect();
        }
    }

    fn count(&self, part: Bytes, encoding: Encoding, pace: &mut Pace) -> Result<Bytes, Error> {
        self.admit_sent(encoding, pace.add(part.len() as u64))?;
        Ok(part)
    }

    /// Takes in an envelope that is already in memory: a file's, or a worker's.
    pub(super) async fn adopt(&self, bytes: Bytes) -> Result<Arc<Envelope>, Error> {
        self.admit_sent(Encoding::Identity, bytes.len() as u64)?;
        let share = self.budget.admit(Payer::Gateway, bytes.len() as u64).await?;
        self.parts
            .runtime
            .compute(move || Envelope::new(bytes.clone(), sha256_hex(&bytes), share))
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
            self.parts.runtime.compute(move || Compressed::of(&raw, sha256)).await?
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
                let decoder = zstd::stream::raw::Decoder::new().map_err(Error::out_of_memory)?;
                Self::Zstd(Box::new(zstd::stream::zio::Writer::new(sink, decoder)))
            }
            Encoding::Gzip => Self::Gzip(Box::new(flate2::write::MultiGzDecoder::new(sink))),
            _ => Self::Plain(Box::new(sink)),
        })
    }

    fn sink(&mut self) -> &mut Sink {
        match self {
            Self::Plain(sink) => sink,
            Self::Zstd(decoder) => decoder.writer_mut(),
            Self::Gzip(decoder) => decoder.get_mut(),
        }
    }

    /// Decodes `parts`, and ends the stream if they are the last. After [`Error::Busy`], `parts`
    /// holds what is left, and the call can be repeated once the budget has room.
    fn decode(&mut self, parts: &mut VecDeque<Bytes>, is_last: bool) -> Result<(), Error> {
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

    fn into_envelope(self) -> Result<Arc<Envelope>, Error> {
        let Sink { room, filled, hasher, mut share, .. } = match self {
            Self::Plain(sink) => *sink,
            Self::Zstd(decoder) => decoder.into_inner().0,
            Self::Gzip(decoder) => decoder.finish().map_err(refusal)?,
        };
        share.shrink_to(filled as u64);
        let bytes = Bytes::from_owner(room).slice(..filled);
        Ok(Envelope::new(bytes, hex::encode(hasher.finish()), share))
    }
}

/// How fast a body arrives.
struct Pace {
    declared: u64,
    received: u64,
    last_part_at: Instant,
    window_began: Instant,
    received_before_window: u64,
}

impl Pace {
    fn new(declared: u64) -> Self {
        let now = Instant::now();
        Self {
            declared,
            received: 0,
            last_part_at: now,
            window_began: now,
            received_before_window: 0,
        }
    }

    /// Counts a part, and returns the total so far.
    fn add(&mut self, bytes: u64) -> u64 {
        self.last_part_at = Instant::now();
        self.received += bytes;
        self.received
    }

    fn silence(&self) -> Duration {
        self.last_part_at.elapsed()
    }

    /// Whether a window has just ended in which less than a twentieth of the body arrived.
    fn is_slow(&mut self) -> bool {
        if self.window_began.elapsed() < PACE_WINDOW {
            return false;
        }
        let arrived = self.received - self.received_before_window;
        (self.window_began, self.received_before_window) = (Instant::now(), self.received);
        arrived < self.declared / 20
    }
}

/// Uncompressed bytes, in an anonymous mapping: it never moves as it fills, only the filled part
/// takes memory, and all of it goes back to the system at once.
struct Sink {
    room: MmapMut,
    filled: usize,
    /// The size that the latest write needed.
    wanted: usize,
    hasher: digest::Context,
    share: Share,
    overflow: Error,
}

impl Sink {
    fn new(room: u64, share: Share, overflow: Error) -> Result<Self, Error> {
        let room = MmapMut::map_anon(room as usize).map_err(Error::out_of_memory)?;
        // Faulting in small pages costs as much as hashing them. Small envelopes keep small pages.
        #[cfg(target_os = "linux")]
        if let Some(rest) = room.len().checked_sub(1 << 20) {
            room.advise_range(memmap2::Advice::HugePage, 1 << 20, rest).ok();
        }
        Ok(Self {
            room,
            filled: 0,
            wanted: 0,
            hasher: digest::Context::new(&SHA256),
            share,
            overflow,
        })
    }

    fn release_unfilled(&mut self) {
        self.share.shrink_to(self.filled as u64);
    }

    async fn wait_for_room(&mut self) -> Result<(), Error> {
        self.share.wait_for(self.wanted as u64).await
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.filled + bytes.len();
        let Some(room) = self.room.get_mut(self.filled..end) else {
            return Err(io::Error::other(self.overflow.clone()));
        };
        self.wanted = end;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_does_not_open_to_its_digest_is_an_internal_error_whose_cause_is_logged() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let log = tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).finish();
        let compress = || Compressed::of(b"envelope", sha256_hex(b"another"));
        assert!(matches!(tracing::subscriber::with_default(log, compress), Err(Error::Internal)));
        assert!(std::fs::read_to_string(file.path()).unwrap().contains("zstd frame is bad"));
    }
}
