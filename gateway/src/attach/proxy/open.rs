//! Reads a worker's reply within the size limits and the memory budget. The reply can still be relayed
//! afterwards, exactly as the worker sent it.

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
use crate::workers::Relayed;

/// A reply up to this size is read at once, and outside the budget.
const SMALL: u64 = 256 << 10;

/// What a reply holds.
pub(super) enum Opened {
    /// The `result` cell.
    Result(Vec<u8>),
    /// The worker lacks the method.
    Unimplemented,
    /// Any other error, whatever its status.
    Refused,
    /// It is not a result that the gateway can use, for this reason.
    Unusable(&'static str),
}

/// The encoding of a body, if it is one that the gateway reads.
pub(super) fn encoding(headers: &HeaderMap) -> Option<Encoding> {
    let standard = headers.get_all(CONTENT_ENCODING).into_iter();
    let mut names = standard.chain(headers.get_all("x-vgi-content-encoding"));
    match (names.next(), names.next()) {
        (None, _) => Some(Encoding::Identity),
        (Some(name), None) => Encoding::from_name(name.to_str().ok()?),
        _ => None,
    }
}

/// Why a service's failure leaves a call to the worker.
pub(super) fn reason(error: &Error) -> &'static str {
    match error {
        Error::InvalidCatalog(_) => "invalid",
        Error::TooLarge { .. } => "too_large",
        Error::Busy { .. } => "busy",
        _ => "store",
    }
}

impl ProxiedWorker {
    /// Fails if the reply does not arrive, or if no client could read it either.
    pub(super) async fn open(&self, reply: &mut Relayed) -> Result<Opened, RpcError> {
        match reply.status {
            StatusCode::NOT_FOUND => return Ok(Opened::Unimplemented),
            StatusCode::OK if reply.is_rpc_reply() => {}
            _ => return Ok(Opened::Refused),
        }
        let Some(encoding) = encoding(&reply.headers) else {
            return Ok(Opened::Unusable("unreadable"));
        };
        let small =
            reply.body.gather(SMALL).await?.and_then(|sent| decompress(encoding, sent).ok());
        let opened = match small {
            Some(plain) => read(&plain),
            None => match Box::pin(self.open_large(reply, encoding)).await? {
                Ok(opened) => opened,
                Err(Error::InvalidCatalog(_)) => None,
                Err(error) => Some(Opened::Unusable(reason(&error))),
            },
        };
        opened.ok_or_else(|| self.upstream.failure("sent a reply that is not an Arrow stream"))
    }

    async fn open_large(
        &self,
        reply: &mut Relayed,
        encoding: Encoding,
    ) -> Result<Result<Option<Opened>, Error>, RpcError> {
        let ProxyServices { runtime, intake, .. } = &*self.services;
        let owner = BudgetOwner::Subject(format!("workers.{}", self.name).into());
        let mut reserved = SMALL;
        let sent = loop {
            if let Some(sent) = reply.body.gather(reserved).await? {
                break sent;
            }
            if reserved >= self.max_raw_bytes {
                return Ok(Ok(Some(Opened::Unusable("too_large"))));
            }
            let more = (reserved / 4).max(SMALL).min(self.max_raw_bytes - reserved);
            match intake.reserve(owner.clone(), more).await {
                Ok(reservation) => reply.held.push(Box::new(reservation)),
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

/// `None` if `body` is not even framed as an Arrow stream. One that is may suit a more lenient client.
fn read(body: &[u8]) -> Option<Opened> {
    const END: [u8; 8] = [0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0];
    Some(match reply::read(body) {
        Ok(Reply::Result(cell)) => Opened::Result(cell),
        Ok(Reply::Error { code: Some(code), .. }) if code == "UNIMPLEMENTED" => {
            Opened::Unimplemented
        }
        Ok(Reply::Error { .. }) => Opened::Refused,
        Ok(Reply::Pointer { .. }) => Opened::Unusable("pointer"),
        Err(_) if !(body.starts_with(&END[..4]) && body.ends_with(&END)) => return None,
        _ => Opened::Unusable("unreadable"),
    })
}
