//! Reads a call's body, bounded in time and in size both before and after decompression.

use std::cell::RefCell;
use std::io::Read;
use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderMap;
use bytes::Bytes;
use http_body_util::LengthLimitError;
use pubgate_catalog::rpc::server::Error as RpcError;
use pubgate_client::fetch::Encoding;
use zstd::zstd_safe::{self, DCtx};

use crate::http::publication::encoding;

const MAX_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);

thread_local! {
    /// Python compresses even the smallest call, and a new context costs more than answering it.
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// The decompressed body.
pub(super) async fn read(headers: &HeaderMap, body: Body) -> Result<Bytes, RpcError> {
    let reading = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_BYTES));
    let late = |_| {
        RpcError::malformed("the request took too long to arrive; send it again").with_status(408)
    };
    let sent = reading.await.map_err(late)?.map_err(|cause| {
        match cause.into_inner().is::<LengthLimitError>() {
            true => too_large(),
            false => RpcError::malformed("the request was cut short; send it again"),
        }
    })?;
    decompress(headers, sent)
}

fn decompress(headers: &HeaderMap, sent: Bytes) -> Result<Bytes, RpcError> {
    let mut plain = Vec::new();
    match encoding(headers).map_err(|error| RpcError::malformed(error).with_status(415))? {
        Encoding::Zstd => {
            let declared = zstd_safe::get_frame_content_size(&sent).ok().flatten();
            plain.reserve_exact(declared.map_or(0, |size| size.min(MAX_BYTES as u64) as usize));
            if ZSTD.with_borrow_mut(|context| context.decompress(&mut plain, &sent)).is_err() {
                // The size was not declared, or there are several frames. Only a stream tells then
                // whether the body is damaged or too large.
                plain =
                    inflate(zstd::Decoder::with_buffer(&sent[..]).map_err(RpcError::internal)?)?;
            }
        }
        Encoding::Gzip => plain = inflate(flate2::bufread::MultiGzDecoder::new(&sent[..]))?,
        _ => return Ok(sent),
    }
    Ok(plain.into())
}

fn inflate(decoder: impl Read) -> Result<Vec<u8>, RpcError> {
    let mut plain = Vec::new();
    match decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut plain) {
        Ok(size) if size > MAX_BYTES => Err(too_large()),
        Ok(_) => Ok(plain),
        Err(cause) => Err(RpcError::malformed(format_args!(
            "the request is not in its declared Content-Encoding ({cause}); send it uncompressed, or as zstd or gzip"
        ))),
    }
}

fn too_large() -> RpcError {
    RpcError::resource_exhausted("a request may be 1 MiB at most, uncompressed; send a smaller one")
        .with_status(413)
}
