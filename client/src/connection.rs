//! Requests to one listener: its token, retries and error replies.
//!
//! Every gateway call is safe to repeat, so any outage is retried. No redirect is followed, so the
//! token is sent only to this listener.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::transport::{Transport, cause, redacted};
use crate::{Error, ErrorKind, TokenSource};

/// The largest reply that is read. Plans are the largest replies.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// The longest `Retry-After` that the client waits for. After a longer one it returns the error,
/// which includes the requested delay.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Connection {
    pub(crate) base: Url,
    pub(crate) transport: Arc<Transport>,
    pub(crate) token: Option<TokenSource>,
    pub(crate) retries: u32,
    pub(crate) timeout: Duration,
    pub(crate) token_timeout: Duration,
}

/// A reply with a status of 2xx or 304.
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| {
            // The parser's own message may quote the body, and with it a signed URL.
            let place = format!("line {}, column {}", error.line(), error.column());
            Error::new(
                ErrorKind::InvalidRequest,
                format!("the reply is not pubgate's JSON ({place}); check the URL"),
            )
        })
    }
}

impl Connection {
    /// Sends a request to the path made of `segments`, with retries. `finish` adds the query,
    /// headers and body to each attempt.
    pub(crate) async fn send(
        &self,
        method: Method,
        segments: &[&str],
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, Error> {
        retrying(self.retries, || self.send_once(method.clone(), segments, &finish)).await
    }

    /// Posts `body` as JSON and reads the JSON reply, with retries.
    pub(crate) async fn post<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        body: &impl Serialize,
    ) -> Result<T, Error> {
        self.send(Method::POST, segments, |request| request.json(body)).await?.json()
    }

    pub(crate) async fn send_once(
        &self,
        method: Method,
        segments: &[&str],
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Reply, Error> {
        let mut response = self.exchange(method, segments, finish).await?;
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.unreachable(&cause(error)))?
        {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Error::new(
                    ErrorKind::InvalidRequest,
                    "the reply is too long for pubgate; check the URL",
                ));
            }
            body.extend_from_slice(&chunk);
        }
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(Reply { status, headers, body: body.into() });
        }
        Err(Error::from_reply(&redacted(&self.base), status, retry_after(&headers), body.into()))
    }

    /// Sends a request and returns the response with its body unread. After a 401 it looks the
    /// token up again, and resends once if the token has changed.
    pub(crate) async fn exchange(
        &self,
        method: Method,
        segments: &[&str],
        finish: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Error> {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        let client = self
            .transport
            .client(&url, false)
            .map_err(|why| Error::new(ErrorKind::InvalidRequest, why))?;
        let attempt = |token: Option<&HeaderValue>| {
            let mut request = client.request(method.clone(), url.clone()).timeout(self.timeout);
            if let Some(token) = token {
                request = request.header(AUTHORIZATION, token);
            }
            let sent = finish(request).send();
            async { sent.await.map_err(|error| self.unreachable(&cause(error))) }
        };
        let Some(source) = &self.token else { return attempt(None).await };
        let token = source.header(None, self.token_timeout).await?;
        let response = attempt(Some(&token)).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        let fresh = source.header(Some(&token), self.token_timeout).await?;
        if fresh == token { Ok(response) } else { attempt(Some(&fresh)).await }
    }

    fn unreachable(&self, cause: &str) -> Error {
        Error::new(
            ErrorKind::Unavailable,
            format!("cannot reach {}: {cause}", redacted(&self.base)),
        )
    }
}

/// Parses the URL of a listener or a worker. The URL may have a path.
pub(crate) fn base_url(text: &str) -> Result<Url, Error> {
    let why = match Url::parse(text.trim()) {
        Ok(url) if !matches!(url.scheme(), "http" | "https") => {
            "must begin with http:// or https://".to_owned()
        }
        Err(url::ParseError::RelativeUrlWithoutBase) => {
            "must begin with http:// or https://".to_owned()
        }
        Ok(url)
            if !url.username().is_empty() || url.password().is_some() || url.query().is_some() =>
        {
            "must have no user name, password or query".to_owned()
        }
        Ok(url) => return Ok(url),
        Err(error) => format!("is malformed: {error}"),
    };
    Err(Error::new(ErrorKind::InvalidRequest, format!("the URL {why}")))
}

/// Retries `attempt` while it fails as `Unavailable`. Each pause is a jittered backoff plus any
/// `Retry-After`.
pub(crate) async fn retrying<T, F>(retries: u32, attempt: impl FnMut() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let backoff = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(5))
        .with_max_times(retries as usize)
        .with_jitter();
    attempt
        .retry(backoff)
        .when(|error| error.kind() == ErrorKind::Unavailable)
        .adjust(|error, delay| {
            let asked = error.retry_after().unwrap_or_default();
            delay.filter(|_| asked <= LONGEST_PAUSE).map(|delay| asked + delay)
        })
        .notify(|error, delay| tracing::debug!(%error, ?delay, "retrying"))
        .await
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let until_date =
        || (DateTime::parse_from_rfc2822(text).ok()?.to_utc() - Utc::now()).to_std().ok();
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}
