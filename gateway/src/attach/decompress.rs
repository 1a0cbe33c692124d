//! Decompresses the body of a small call or reply, and stops at its size limit.

use std::cell::RefCell;
use std::io::Read;

use bytes::Bytes;
use pubgate_catalog::rpc::server::Error as RpcError;
use pubgate_client::fetch::Encoding;
use zstd::zstd_safe::{self, DCtx};

/// The largest call, before or after decompression.
pub(crate) const MAX_CALL_BYTES: usize = 1 << 20;

thread_local! {
    /// Reused between calls. The Python client compresses even the smallest call, and creating a
    /// context costs more than answering such a call.
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

pub(crate) fn decompress(encoding: Encoding, sent: Bytes) -> Result<Bytes, RpcError> {
    let mut plain = Vec::new();
    match encoding {
        Encoding::Zstd => {
            let declared = zstd_safe::get_frame_content_size(&sent).ok().flatten();
            plain
                .reserve_exact(declared.map_or(0, |size| size.min(MAX_CALL_BYTES as u64) as usize));
            if ZSTD.with_borrow_mut(|context| context.decompress(&mut plain, &sent)).is_err() {
                // One-shot decoding fails if the size is undeclared or there are several frames.
                // The streaming decoder handles both, and tells a damaged body from one that is too
                // large.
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
    match decoder.take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut plain) {
        Ok(size) if size > MAX_CALL_BYTES => Err(too_large()),
        Ok(_) => Ok(plain),
        Err(cause) => Err(RpcError::malformed(format_args!(
            "the request is not in its declared Content-Encoding ({cause}); send it uncompressed, or as zstd or gzip"
        ))),
    }
}

pub(crate) fn too_large() -> RpcError {
    RpcError::resource_exhausted("a request may be 1 MiB at most, uncompressed; send a smaller one")
        .with_status(413)
}
