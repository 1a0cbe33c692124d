//! Buffers and decodes a worker's reply, within the size limits and the memory budget. The reply
//! can still be relayed afterwards, exactly as the worker sent it.

use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use futures::stream;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::rpc::server::Error as RpcError;
use pubgate_client::fetch::Encoding;

use super::{ProxiedWorker, ProxyServices};
use crate::attach::decompress;
use crate::error::Error;
use crate::intake::{BudgetOwner, Upload};
use crate::workers::WorkerReply;

/// A reply up to this size is decoded on the calling task, without reserving from the memory
/// budget.
const SMALL: u64 = 256 << 10;

/// The outcome of decoding a worker's reply.
pub(super) enum DecodedReply {
    /// The `result` cell.
    Result(Vec<u8>),
    /// The worker lacks the method.
    Unimplemented,
    /// Any other error, whatever its status.
    Refused,
    /// The gateway cannot use the reply. The text is the reason, which labels a metric.
    Unusable(&'static str),
}

/// A body's content encoding, or `None` if the gateway cannot decode it.
pub(super) fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    let standard = headers.get_all(CONTENT_ENCODING).into_iter();
    let mut names = standard.chain(headers.get_all("x-vgi-content-encoding"));
    match (names.next(), names.next()) {
        (None, _) => Some(Encoding::Identity),
        (Some(name), None) => Encoding::from_name(name.to_str().ok()?),
        _ => None,
    }
}

/// The metric label for a call that falls back to the worker because of `error`.
pub(super) fn reason(error: &Error) -> &'static str {
    match error {
        Error::InvalidCatalog(_) => "invalid",
        Error::TooLarge { .. } => "too_large",
        Error::Busy { .. } => "busy",
        _ => "store",
    }
}

impl ProxiedWorker {
    /// Buffers and decodes `reply`. Fails if the body does not arrive, or is so malformed that no
    /// client could read it either.
    pub(super) async fn decode(&self, reply: &mut WorkerReply) -> Result<DecodedReply, RpcError> {
        match reply.status {
            StatusCode::NOT_FOUND => return Ok(DecodedReply::Unimplemented),
            StatusCode::OK if reply.is_rpc_reply() => {}
            _ => return Ok(DecodedReply::Refused),
        }
        let Some(encoding) = encoding(&reply.headers) else {
            return Ok(DecodedReply::Unusable("unreadable"));
        };
        let small =
            reply.body.gather(SMALL).await?.and_then(|sent| decompress(encoding, sent).ok());
        let decoded = match small {
            Some(plain) => read(&plain),
            None => match Box::pin(self.decode_large(reply, encoding)).await? {
                Ok(decoded) => decoded,
                Err(Error::InvalidCatalog(_)) => None,
                Err(error) => Some(DecodedReply::Unusable(reason(&error))),
            },
        };
        decoded.ok_or_else(|| self.upstream.failure("sent a reply that is not an Arrow stream"))
    }

    async fn decode_large(
        &self,
        reply: &mut WorkerReply,
        encoding: Encoding,
    ) -> Result<Result<Option<DecodedReply>, Error>, RpcError> {
        let ProxyServices { runtime, intake, .. } = &*self.services;
        let owner = BudgetOwner::Subject(format!("workers.{}", self.name).into());
        let mut reserved = SMALL;
        let sent = loop {
            if let Some(sent) = reply.body.gather(reserved).await? {
                break sent;
            }
            if reserved >= self.max_raw_bytes {
                return Ok(Ok(Some(DecodedReply::Unusable("too_large"))));
            }
            let more = (reserved / 4).max(SMALL).min(self.max_raw_bytes - reserved);
            match intake.reserve(owner.clone(), more).await {
                Ok(reservation) => reply.guards.push(Box::new(reservation)),
                Err(error) => return Ok(Err(error)),
            }
            reserved += more;
        };
        let decoding = async move {
            if encoding == Encoding::Identity {
                return runtime.compute(move || read(&sent)).await;
            }
            let upload = Upload { owner, encoding, length: Some(sent.len() as u64) };
            let plain = intake.receive(upload, stream::iter([Ok(sent)])).await?;
            runtime.compute(move || read(plain.bytes())).await
        };
        Ok(decoding.await)
    }
}

/// Parses a decompressed body. Returns `None` if it lacks the framing of an Arrow stream. A framed
/// body that fails to parse is only `Unusable`, because a more lenient client may read it.
fn read(body: &[u8]) -> Option<DecodedReply> {
    const END: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
    Some(match reply::read(body) {
        Ok(Reply::Result(cell)) => DecodedReply::Result(cell),
        Ok(Reply::Error { code: Some(code), .. }) if code == "UNIMPLEMENTED" => {
            DecodedReply::Unimplemented
        }
        Ok(Reply::Error { .. }) => DecodedReply::Refused,
        Ok(Reply::Pointer { .. }) => DecodedReply::Unusable("pointer"),
        Err(_) if !(body.starts_with(&END[..4]) && body.ends_with(&END)) => return None,
        _ => DecodedReply::Unusable("unreadable"),
    })
}
