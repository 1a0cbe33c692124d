//! The body of a forwarded request or reply. It streams unless it is gathered, and a body that is
//! too large to gather still passes on whole.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use pubgate_catalog::rpc::server::Error as RpcError;
use tokio::time::{Instant, timeout, timeout_at};

/// A body, of which the beginning may have been read.
pub(crate) struct Payload(State);

enum State {
    Whole(Bytes),
    Arriving(Box<Arriving>),
}

struct Arriving {
    read: Vec<u8>,
    rest: BoxStream<'static, Result<Bytes, RpcError>>,
    /// When gathering gives up, with the error `late`.
    deadline: Instant,
    late: RpcError,
}

impl From<Bytes> for Payload {
    fn from(bytes: Bytes) -> Self {
        Self(State::Whole(bytes))
    }
}

impl Payload {
    /// A caller's body. It may pause for at most `limit`, and take that long to be gathered.
    pub(super) fn of_request(body: Body, limit: Duration) -> Self {
        if body.is_end_stream() {
            return Bytes::new().into();
        }
        let cut = |_| RpcError::malformed("the request was cut short; send it again");
        let late = RpcError::malformed("the request took too long to arrive; send it again");
        Self::arriving(body.into_data_stream().map_err(cut), limit, late.with_status(408))
    }

    /// Ends with `late` if a chunk is awaited for `limit`. Time spent on a slow receiver does not count.
    pub(super) fn arriving(
        chunks: impl Stream<Item = Result<Bytes, RpcError>> + Send + 'static,
        limit: Duration,
        late: RpcError,
    ) -> Self {
        let rest = stream::try_unfold(
            (chunks.boxed(), late.clone()),
            move |(mut chunks, late)| async move {
                match timeout(limit, chunks.try_next()).await {
                    Ok(chunk) => Ok(chunk?.map(|chunk| (chunk, (chunks, late)))),
                    Err(_) => Err(late),
                }
            },
        );
        let (read, rest, deadline) = (Vec::new(), rest.boxed(), Instant::now() + limit);
        Self(State::Arriving(Box::new(Arriving { read, rest, deadline, late })))
    }

    /// The whole body, unless it has more than `limit` bytes. A later call may give a higher limit.
    pub(crate) async fn gather(&mut self, limit: u64) -> Result<Option<Bytes>, RpcError> {
        loop {
            let body = match &mut self.0 {
                State::Whole(bytes) => {
                    return Ok((bytes.len() as u64 <= limit).then(|| bytes.clone()));
                }
                State::Arriving(body) if body.read.len() as u64 > limit => return Ok(None),
                State::Arriving(body) => body,
            };
            match timeout_at(body.deadline, body.rest.try_next()).await {
                Ok(Ok(Some(chunk))) => body.read.extend_from_slice(&chunk),
                Ok(Ok(None)) => self.0 = State::Whole(std::mem::take(&mut body.read).into()),
                Ok(Err(error)) => return Err(error),
                Err(_) => return Err(body.late.clone()),
            }
        }
    }

    /// The body to send to a worker. `on_chunk` is called as each part of a stream is taken.
    pub(super) fn into_request(self, on_chunk: impl Fn() + Send + 'static) -> reqwest::Body {
        match self.0 {
            State::Whole(bytes) => bytes.into(),
            State::Arriving(body) => {
                reqwest::Body::wrap_stream(body.chunks().inspect(move |_| on_chunk()))
            }
        }
    }

    /// The body to send to a caller. `held` is dropped once the body has been sent. If the stream
    /// fails, the caller's connection is closed, so a part never passes for the whole.
    pub(super) fn into_reply(self, held: impl Send + 'static) -> Body {
        let chunks = match self.0 {
            State::Whole(bytes) => stream::iter([Ok(bytes)]).boxed(),
            State::Arriving(body) => body.chunks().boxed(),
        };
        Body::from_stream(chunks.inspect_err(move |error| {
            let _held = &held;
            tracing::warn!(%error, "a worker's reply ended early");
        }))
    }
}

impl Arriving {
    fn chunks(self) -> impl Stream<Item = Result<Bytes, RpcError>> {
        let read = (!self.read.is_empty()).then(|| Ok(self.read.into()));
        stream::iter(read).chain(self.rest)
    }
}
