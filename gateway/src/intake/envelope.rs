//! An envelope in memory, and its compressed form.

use std::io::{self, Read};
use std::sync::Arc;

use aws_lc_rs::digest::{self, SHA256};
use bytes::Bytes;
use tokio::sync::OnceCell;
use zstd::bulk::compress_to_buffer;
use zstd::zstd_safe::compress_bound;

use super::mapping::map_memory;
use super::{Intake, Reservation};
use crate::error::Error;

/// A lost history copy is restored by writing the same frame again. Another level would give other
/// frames, and so would zstd's streaming and threaded modes.
const ZSTD_LEVEL: i32 = 1;
/// How many decompressed bytes are compared at a time. A block this small stays in the CPU cache.
const BLOCK: usize = 32 << 10;

/// An uncompressed envelope, which may not have been checked. It holds its reservation until it is
/// dropped.
pub(crate) struct Envelope {
    bytes: Bytes,
    sha256: String,
    compressed: OnceCell<Compressed>,
    frame_verified: OnceCell<()>,
    _reservation: Reservation,
}

/// An envelope in its stored form: one zstd frame that declares its content size.
pub(crate) struct Compressed {
    bytes: Bytes,
    pub(crate) sha256: String,
}

impl Envelope {
    /// Wraps bytes whose digest is already known.
    pub(crate) fn new(bytes: Bytes, sha256: String, reservation: Reservation) -> Arc<Self> {
        let (compressed, frame_verified) = Default::default();
        Arc::new(Self { bytes, sha256, compressed, frame_verified, _reservation: reservation })
    }

    pub(crate) fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub(crate) fn sha256(&self) -> &str {
        &self.sha256
    }
}

impl Compressed {
    fn of(raw: &[u8]) -> Result<Self, Error> {
        let mut room = map_memory(compress_bound(raw.len()))?;
        let size = compress_to_buffer(raw, &mut room, ZSTD_LEVEL).map_err(Error::internal)?;
        let bytes = Bytes::from_owner(room).slice(..size);
        Ok(Self { sha256: sha256_hex(&bytes), bytes })
    }

    pub(crate) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The frame, for uploading. Nothing may refer to the upload until [`Intake::verified_frame`]
    /// has succeeded.
    pub(crate) fn unverified_frame(&self) -> &Bytes {
        &self.bytes
    }
}

impl Intake {
    /// Compresses an envelope, or returns the earlier result. Equal envelopes give equal frames, and
    /// therefore share one object.
    pub(crate) async fn compress<'a>(
        &self,
        envelope: &'a Envelope,
    ) -> Result<&'a Compressed, Error> {
        let compress = || async {
            let _stage = self.metrics.stage("compress");
            let raw = envelope.bytes.clone();
            self.runtime.compute(move || Compressed::of(&raw)).await?
        };
        envelope.compressed.get_or_try_init(compress).await
    }

    /// Returns an envelope's frame, once it has been decompressed again and found equal to the
    /// envelope. This is a step of its own so that the frame can be uploaded meanwhile.
    pub(crate) async fn verified_frame(&self, envelope: &Envelope) -> Result<Bytes, Error> {
        let frame = &self.compress(envelope).await?.bytes;
        let verify = || async {
            let _stage = self.metrics.stage("verify_frame");
            let (frame, raw) = (frame.clone(), envelope.bytes.clone());
            self.runtime.compute(move || verify(&frame, &raw)).await?
        };
        envelope.frame_verified.get_or_try_init(verify).await?;
        Ok(frame.clone())
    }
}

fn verify(frame: &[u8], raw: &[u8]) -> Result<(), Error> {
    let cause = match decompresses_to(frame, raw) {
        Ok(true) => return Ok(()),
        Ok(false) => "it decompresses to other bytes".to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::internal(format_args!("a fresh zstd frame is bad: {cause}")))
}

fn decompresses_to(frame: &[u8], raw: &[u8]) -> io::Result<bool> {
    let (mut decoder, mut room) = (zstd::Decoder::with_buffer(frame)?, [0; BLOCK]);
    for expected in raw.chunks(BLOCK) {
        let block = &mut room[..expected.len()];
        decoder.read_exact(block)?;
        if block != expected {
            return Ok(false);
        }
    }
    Ok(decoder.read(&mut room)? == 0)
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&SHA256, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn several_blocks() -> Vec<u8> {
        Vec::from_iter((0..200_000u32).flat_map(|number| (number / 3).to_le_bytes()))
    }

    /// If an upgrade of zstd fails this, history copies that earlier releases wrote can no longer be
    /// restored from their publications.
    #[test]
    fn a_frame_is_the_one_that_earlier_releases_wrote() {
        assert_eq!(
            Compressed::of(&several_blocks()).unwrap().sha256,
            "be9025028273143effaa78d7cb747bddf1793ffce93bc1e5b7054f471d5c2ada"
        );
    }

    #[test]
    fn a_frame_of_several_blocks_is_compared_to_its_last_byte() {
        let mut raw = several_blocks();
        let frame = Compressed::of(&raw).unwrap().bytes;
        assert!(decompresses_to(&frame, &raw).unwrap());
        *raw.last_mut().unwrap() ^= 1;
        assert!(!decompresses_to(&frame, &raw).unwrap());
    }

    #[test]
    fn a_frame_that_is_not_the_envelopes_is_an_internal_error_whose_cause_is_logged() {
        let frame = |raw: &[u8]| Compressed::of(raw).unwrap().bytes;
        let whole = frame(b"envelope");
        for (frame, cause) in [
            (frame(b"envelop"), "failed to fill whole buffer"),
            (frame(b"envelopa"), "it decompresses to other bytes"),
            (frame(b"envelope and more"), "it decompresses to other bytes"),
            (whole.slice(..whole.len() - 1), "incomplete frame"),
            (whole.slice(1..), "Unknown frame descriptor"),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let log = tracing_subscriber::fmt().with_writer(file.reopen().unwrap()).finish();
            let verified = tracing::subscriber::with_default(log, || verify(&frame, b"envelope"));
            assert!(matches!(verified, Err(Error::Internal)));
            let logged = std::fs::read_to_string(file.path()).unwrap();
            assert!(logged.contains(&format!("zstd frame is bad: {cause}")), "{logged}");
        }
    }
}
