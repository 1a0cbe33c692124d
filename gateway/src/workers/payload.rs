//! The body of a forwarded request or reply. It is streamed unless `gather` buffers it. A body that
//! turns out too large to buffer is still forwarded in full.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use pubgate_catalog::rpc::server::Error as RpcError;
use tokio::time::{Instant, timeout, timeout_at};

/// A body whose first bytes may already be buffered.
pub(crate) struct Payload(State);

enum State {
    Whole(Bytes),
    Streaming(Box<StreamingBody>),
}

struct StreamingBody {
    read: Vec<u8>,
    rest: BoxStream<'static, Result<Bytes, RpcError>>,
    /// When `gather` stops waiting and returns `timeout_error`.
    deadline: Instant,
    timeout_error: RpcError,
}

impl From<Bytes> for Payload {
    fn from(bytes: Bytes) -> Self {
        Self(State::Whole(bytes))
    }
}

impl Payload {
    /// Wraps a caller's request body. `limit` bounds both the wait for each chunk and the total
    /// time to buffer the body.
    pub(super) fn of_request(body: Body, limit: Duration) -> Self {
        if body.is_end_stream() {
            return Bytes::new().into();
        }
        let cut = |_| RpcError::malformed("the request was cut short; send it again");
        let timeout_error =
            RpcError::malformed("the request took too long to arrive; send it again");
        Self::streaming(body.into_data_stream().map_err(cut), limit, timeout_error.with_status(408))
    }

    /// Wraps a stream, which fails with `timeout_error` if the next chunk takes longer than
    /// `limit`. Time spent waiting for a slow receiver does not count.
    pub(super) fn streaming(
        chunks: impl Stream<Item = Result<Bytes, RpcError>> + Send + 'static,
        limit: Duration,
        timeout_error: RpcError,
    ) -> Self {
        let rest = stream::try_unfold(
            (chunks.boxed(), timeout_error.clone()),
            move |(mut chunks, timeout_error)| async move {
                match timeout(limit, chunks.try_next()).await {
                    Ok(chunk) => Ok(chunk?.map(|chunk| (chunk, (chunks, timeout_error)))),
                    Err(_) => Err(timeout_error),
                }
            },
        );
        let (read, rest, deadline) = (Vec::new(), rest.boxed(), Instant::now() + limit);
        Self(State::Streaming(Box::new(StreamingBody { read, rest, deadline, timeout_error })))
    }

    /// Buffers and returns the whole body, or returns `None` if it has more than `limit` bytes. It
    /// may be called again with a higher limit.
    pub(crate) async fn gather(&mut self, limit: u64) -> Result<Option<Bytes>, RpcError> {
        loop {
            let body = match &mut self.0 {
                State::Whole(bytes) => {
                    return Ok((bytes.len() as u64 <= limit).then(|| bytes.clone()));
                }
                State::Streaming(body) if body.read.len() as u64 > limit => return Ok(None),
                State::Streaming(body) => body,
            };
            match timeout_at(body.deadline, body.rest.try_next()).await {
                Ok(Ok(Some(chunk))) => body.read.extend_from_slice(&chunk),
                Ok(Ok(None)) => self.0 = State::Whole(std::mem::take(&mut body.read).into()),
                Ok(Err(error)) => return Err(error),
                Err(_) => return Err(body.timeout_error.clone()),
            }
        }
    }

    /// The body to send to a worker. If it is streamed, `on_chunk` is called for each chunk that is
    /// sent.
    pub(super) fn into_request(self, on_chunk: impl Fn() + Send + 'static) -> reqwest::Body {
        match self.0 {
            State::Whole(bytes) => bytes.into(),
            State::Streaming(body) => {
                reqwest::Body::wrap_stream(body.chunks().inspect(move |_| on_chunk()))
            }
        }
    }

    /// The body to send to a caller. `guards` is dropped once the body has been sent. If the stream
    /// fails, the caller's connection is closed, so that a truncated body never looks complete.
    pub(super) fn into_reply(self, guards: impl Send + 'static) -> Body {
        let chunks = match self.0 {
            State::Whole(bytes) => stream::iter([Ok(bytes)]).boxed(),
            State::Streaming(body) => body.chunks().boxed(),
        };
        Body::from_stream(chunks.inspect_err(move |error| {
            let _guards = &guards;
            tracing::warn!(%error, "a worker's reply ended early");
        }))
    }
}

impl StreamingBody {
    fn chunks(self) -> impl Stream<Item = Result<Bytes, RpcError>> {
        let read = (!self.read.is_empty()).then(|| Ok(self.read.into()));
        stream::iter(read).chain(self.rest)
    }
}
