//! Reads a request's body into an envelope.
//!
//! The size limits and the budget are checked while reading, so nothing past a limit is read or
//! decompressed. Each part is decompressed and hashed while the next arrives, and no thread waits
//! for a slow sender.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use pubgate_client::fetch::Encoding;
use tokio::time::{Instant, timeout};

use super::decoder::{BodyDecoder, Sink};
use super::{BudgetOwner, Envelope, Intake};
use crate::error::Error;

/// How many parts of a body may be read while earlier ones are being hashed.
const READ_AHEAD: usize = 8;
/// The period over which a sender's speed is measured. A slow sender loses the unfilled part of its
/// reservation.
const PACE_WINDOW: Duration = Duration::from_millis(500);

/// Who sends a body, and what its headers declare.
pub(crate) struct Upload {
    pub(crate) owner: BudgetOwner,
    pub(crate) encoding: Encoding,
    pub(crate) length: Option<u64>,
}

impl Intake {
    /// Reads a body to its end, or to the first limit that it breaks.
    pub(crate) async fn receive(
        &self,
        upload: Upload,
        mut body: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    ) -> Result<Arc<Envelope>, Error> {
        let _stage = self.metrics.stage("receive");
        let length = upload.length.unwrap_or(0);
        let raw_length = upload.length.filter(|_| upload.encoding == Encoding::Identity);
        self.require_size(upload.encoding, length)?;
        // A zstd frame usually declares its decompressed size. Reserve all of it up front.
        // Otherwise concurrent uploads could each reserve part of the budget, leaving none of them
        // enough to finish.
        let first = match upload.encoding {
            Encoding::Zstd => timeout(PACE_WINDOW, body.next()).await.ok().flatten().transpose()?,
            _ => None,
        };
        let declared =
            first.as_ref().and_then(|first| zstd::zstd_safe::get_frame_content_size(first).ok()?);
        let expected = declared.filter(|size| *size <= self.limits.raw_bytes).unwrap_or(length);
        let reservation = self.budget.reserve(upload.owner, expected).await?;
        let body = stream::iter(first.map(Ok)).chain(body);
        let room = raw_length.unwrap_or(self.limits.raw_bytes);
        let decoder =
            BodyDecoder::new(upload.encoding, Sink::new(room, reservation, self.raw_too_large())?)?;

        let limit = self.limits.upload_timeout;
        let late = || Error::UploadTimeout(format!("did not arrive within {limit:?}"));
        let filling = self.fill(decoder, upload.encoding, length, body);
        timeout(limit, filling).await.map_err(|_| late())?
    }

    async fn fill(
        &self,
        mut decoder: BodyDecoder,
        encoding: Encoding,
        length: u64,
        body: impl Stream<Item = Result<Bytes, Error>> + Unpin,
    ) -> Result<Arc<Envelope>, Error> {
        let mut body = body.fuse();
        let mut pace = Pace::new(length);
        let mut parts = VecDeque::new();
        let stall = self.limits.upload_stall;
        loop {
            while parts.is_empty() && !body.is_done() {
                if pace.is_slow() {
                    decoder.sink().release_unfilled();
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
            let mut decoding = pin!(self.runtime.compute(move || {
                let decoded = decoder.decode(&mut batch, is_last);
                (decoder, batch, decoded)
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
            decoder = returned;
            match decoded {
                Ok(()) if is_last => return decoder.into_envelope(),
                Ok(()) => {}
                Err(Error::Busy { .. }) => decoder.sink().wait_for_room().await?,
                Err(error) => return Err(error),
            }
            parts = undecoded.into_iter().chain(parts).collect();
        }
    }

    fn count(&self, part: Bytes, encoding: Encoding, pace: &mut Pace) -> Result<Bytes, Error> {
        self.require_size(encoding, pace.add(part.len() as u64))?;
        Ok(part)
    }
}

/// Tracks how fast a body arrives.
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
