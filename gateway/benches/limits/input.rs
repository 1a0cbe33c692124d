//! The envelopes that are published.

use std::convert::Infallible;
use std::time::Instant;

use anyhow::Context;
use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use pubgate_catalog::{Header, Wire, synthetic};

const MARK_BYTES: usize = 8;

#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) name: String,
    pub(crate) bytes: Bytes,
    pub(crate) wire: Wire,
    pub(crate) version: i64,
    /// The offset of the catalog's etag, if the etag is long enough for [`Self::marked`] to
    /// overwrite.
    etag_at: Option<usize>,
}

impl Input {
    pub(crate) fn standard() -> anyhow::Result<Vec<Self>> {
        let shapes = [(1000, "vgi.v3/3.0"), (4000, "vgi.v3/3.0"), (10_000, "vgi.v2/2.2")];
        shapes.into_iter().map(|(tables, wire)| Self::generate(tables, wire)).collect()
    }

    pub(crate) fn generate(tables: usize, wire: &str) -> anyhow::Result<Self> {
        Self::new(format!("{wire}, {tables} tables"), synthetic::catalog(tables, wire.parse()?))
    }

    /// Reads an `.arrow` or `.arrow.zst` file.
    pub(crate) fn read(path: &str) -> anyhow::Result<Self> {
        let bytes =
            std::fs::read(path).with_context(|| format!("{path}: give an absolute path"))?;
        let bytes = if path.ends_with(".zst") { zstd::decode_all(&bytes[..])? } else { bytes };
        Self::new(path.rsplit('/').next().unwrap_or(path).to_owned(), bytes)
    }

    pub(crate) fn new(name: String, bytes: Vec<u8>) -> anyhow::Result<Self> {
        let Header { catalog_version, etag, .. } = Header::read(&bytes)?;
        let etag = etag.filter(|etag| etag.is_ascii() && etag.len() >= MARK_BYTES);
        let etag_at =
            etag.and_then(|etag| bytes.windows(etag.len()).position(|at| at == etag.as_bytes()));
        let wire = pubgate_catalog::detect_wire(&bytes)?;
        Ok(Self { name, wire, version: catalog_version, etag_at, bytes: bytes.into() })
    }

    /// The seconds that one SHA-256 of the envelope takes now. Timings are reported in these
    /// "passes".
    pub(crate) fn pass(&self) -> f64 {
        let began = Instant::now();
        std::hint::black_box(digest(&SHA256, &self.bytes));
        began.elapsed().as_secs_f64()
    }

    /// The same catalog under another etag, so that the gateway cannot reuse an earlier check or
    /// object.
    pub(crate) fn marked(&self, mark: u32) -> anyhow::Result<reqwest::Body> {
        let at =
            self.etag_at.context("this part needs a catalog with an etag of 8 bytes or more")?;
        let mark = Bytes::from(format!("{mark:0MARK_BYTES$x}"));
        let parts = [self.bytes.slice(..at), mark, self.bytes.slice(at + MARK_BYTES..)];
        Ok(reqwest::Body::wrap_stream(futures::stream::iter(parts.map(Ok::<_, Infallible>))))
    }
}
