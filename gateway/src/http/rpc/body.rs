//! Reads a call's body, bounded in time and in size both before and after decompression.

use std::time::Duration;

use axum::body::Body;
use axum::http::HeaderMap;
use bytes::Bytes;
use http_body_util::LengthLimitError;
use pubgate_catalog::rpc::server::Error as RpcError;

use crate::attach::{MAX_CALL_BYTES, decompress, too_large};
use crate::http::publication::encoding;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The decompressed body.
pub(super) async fn read(headers: &HeaderMap, body: Body) -> Result<Bytes, RpcError> {
    let reading = tokio::time::timeout(TIMEOUT, axum::body::to_bytes(body, MAX_CALL_BYTES));
    let late = |_| {
        RpcError::malformed("the request took too long to arrive; send it again").with_status(408)
    };
    let sent = reading.await.map_err(late)?.map_err(|cause| {
        match cause.into_inner().is::<LengthLimitError>() {
            true => too_large(),
            false => RpcError::malformed("the request was cut short; send it again"),
        }
    })?;
    decompress(
        encoding(headers).map_err(|error| RpcError::malformed(error).with_status(415))?,
        sent,
    )
}
