//! An envelope in memory, and its compressed form.

use std::sync::Arc;

use aws_lc_rs::digest::{self, SHA256};
use bytes::Bytes;
use memmap2::MmapMut;
use pubgate_client::fetch::{Download, Encoding, Expected};
use tokio::sync::OnceCell;
use zstd::bulk::compress_to_buffer;
use zstd::zstd_safe::compress_bound;

use super::{Intake, Reservation};
use crate::error::Error;

const ZSTD_LEVEL: i32 = 1;

/// An uncompressed envelope, which may not have been checked. It holds its reservation until it is
/// dropped.
pub(crate) struct Envelope {
    bytes: Bytes,
    sha256: String,
    compressed: OnceCell<Compressed>,
    _reservation: Reservation,
}

/// An envelope in its stored form: one zstd frame that declares its content size. The frame has
/// been verified with the client crate's own decoder, against the envelope's size and digest.
pub(crate) struct Compressed {
    pub(crate) bytes: Bytes,
    pub(crate) sha256: String,
}

impl Envelope {
    /// Wraps bytes whose digest is already known.
    pub(crate) fn new(bytes: Bytes, sha256: String, reservation: Reservation) -> Arc<Self> {
        Arc::new(Self { bytes, sha256, compressed: OnceCell::new(), _reservation: reservation })
    }

    pub(crate) fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub(crate) fn sha256(&self) -> &str {
        &self.sha256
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

impl Intake {
    /// Compresses an envelope, or returns the earlier result. Equal envelopes give equal frames, and
    /// therefore share one object.
    pub(crate) async fn compress<'a>(
        &self,
        envelope: &'a Envelope,
    ) -> Result<&'a Compressed, Error> {
        let compress = || async {
            let _stage = self.metrics.stage("compress");
            let (raw, sha256) = (envelope.bytes.clone(), envelope.sha256.clone());
            self.runtime.compute(move || Compressed::of(&raw, sha256)).await?
        };
        envelope.compressed.get_or_try_init(compress).await
    }
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&SHA256, bytes))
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
