//! Taking a snapshot from a live, unmodified HTTP worker.
//!
//! A pull attaches, asks for the contents and detaches, even after a failure. The envelope is
//! rebuilt from the reply's single value, so its digest does not depend on log batches, compression
//! or a pointer.
//!
//! ```no_run
//! use pubgate_client::fetch::{FetchPolicy, Fetcher};
//! use pubgate_client::pull::Worker;
//!
//! # async fn pull() -> Result<(), Box<dyn std::error::Error>> {
//! let worker = Worker::new("https://shop.example.com", "shop", "vgi.v2/2.2".parse()?)?;
//! let envelope = worker.option("region", "eu").pull(&Fetcher::new(FetchPolicy::new())?).await?;
//! # Ok(()) }
//! ```

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use pubgate_catalog::reply::{self, Reply};
use pubgate_catalog::{Header, Wire, rpc};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_TYPE, COOKIE};
use reqwest::{Method, RequestBuilder, StatusCode};
use url::Url;

use crate::connection::{Connection, base_url, retry_after, retrying};
use crate::cookies::Cookies;
use crate::error::{kind_of, printable};
use crate::fetch::{Expected, Fetcher, blocking};
use crate::{Error, ErrorKind, TokenSource};

pub use pubgate_catalog::rpc::Literal;

const RETRIES: u32 = 2;
const DETACH_WAIT: Duration = Duration::from_secs(5);

/// One catalog of one HTTP worker.
#[derive(Clone)]
pub struct Worker {
    url: Url,
    catalog: String,
    wire: Wire,
    token: Option<TokenSource>,
    options: Vec<(String, Literal)>,
}

impl Worker {
    /// The worker at `url`, its path prefix included, which serves `catalog` and speaks `wire`.
    pub fn new(
        url: impl AsRef<str>,
        catalog: impl Into<String>,
        wire: Wire,
    ) -> Result<Self, Error> {
        Ok(Self {
            url: base_url(url.as_ref())?,
            catalog: catalog.into(),
            wire,
            token: None,
            options: Vec::new(),
        })
    }

    /// The worker's own bearer token. It is not sent to the URL in a pointer.
    #[must_use]
    pub fn token(mut self, token: impl Into<TokenSource>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Adds an attach option.
    #[must_use]
    pub fn option(mut self, name: impl Into<String>, value: impl Into<Literal>) -> Self {
        self.options.push((name.into(), value.into()));
        self
    }

    /// Pulls the uncompressed envelope. Its header is parsed, but it is not checked against the
    /// rules.
    ///
    /// The policy of `fetcher` sets the trusted CAs, the size caps, the timeout of each call, and
    /// the URLs that a pointer may name.
    pub async fn pull(&self, fetcher: &Fetcher) -> Result<Bytes, Error> {
        let connection = Connection {
            base: self.url.clone(),
            transport: fetcher.transport.clone(),
            token: self.token.clone(),
            retries: RETRIES,
            timeout: fetcher.policy().timeout,
            token_timeout: fetcher.policy().timeout,
        };
        let session = Session { connection, fetcher, wire: self.wire, cookies: Cookies::default() };
        let cell = session
            .result(rpc::ATTACH, rpc::attach_request(self.wire, &self.catalog, &self.options))
            .await?;
        let attached =
            rpc::attach_result(&cell, self.wire).map_err(|why| failed(rpc::ATTACH, why))?;
        let handle = &attached.attach_opaque_data;
        let contents = if attached.supports_catalog_contents {
            session.contents(handle).await
        } else {
            Err(failed(rpc::ATTACH, "the catalog does not support catalog_contents"))
        };
        session.detach(handle).await;
        contents
    }
}

/// Attach options may be credentials, so they are left out.
impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { url, catalog, wire, .. } = self;
        let mut shown = f.debug_struct("Worker");
        shown
            .field("url", &url.as_str())
            .field("catalog", catalog)
            .field("wire", wire)
            .finish_non_exhaustive()
    }
}

struct Session<'a> {
    connection: Connection,
    fetcher: &'a Fetcher,
    wire: Wire,
    cookies: Cookies,
}

impl Session<'_> {
    async fn contents(&self, handle: &[u8]) -> Result<Bytes, Error> {
        let cell =
            self.result(rpc::CONTENTS, rpc::contents_request(self.wire, handle, None)).await?;
        let envelope = blocking(move || reply::envelope(&cell)).await;
        if Header::read(&envelope).map_err(|why| failed(rpc::CONTENTS, why))?.not_modified {
            return Err(failed(rpc::CONTENTS, "it answered not_modified, though no etag was sent"));
        }
        Ok(envelope.into())
    }

    /// Detaches from the worker. A failure is only logged, because the snapshot is valid anyway.
    async fn detach(&self, handle: &[u8]) {
        let request = rpc::detach_request(self.wire, handle).into();
        if !matches!(
            tokio::time::timeout(DETACH_WAIT, self.call(rpc::DETACH, &request)).await,
            Ok(Ok(_))
        ) {
            tracing::warn!(worker = %self.connection.base, "could not detach");
        }
    }

    /// The value that `method` returns, whether inline or behind a pointer.
    async fn result(&self, method: &str, request: Vec<u8>) -> Result<Vec<u8>, Error> {
        let request = request.into();
        let mut answer = retrying(self.connection.retries, || self.call(method, &request)).await?;
        if let Reply::Pointer { url, sha256 } = &answer {
            let follow = || async {
                Ok(match sha256 {
                    Some(sha256) => self.fetcher.fetch(url, &Expected::new(sha256)).await?,
                    None => {
                        let download = self.fetcher.download(url, None).await?;
                        blocking(move || download.decode()).await?
                    }
                })
            };
            let object = retrying(self.connection.retries, follow).await?;
            answer =
                blocking(move || reply::read(&object)).await.map_err(|why| failed(method, why))?;
        }
        match answer {
            Reply::Result(cell) => Ok(cell),
            Reply::Pointer { .. } => Err(failed(method, "its pointer leads to another pointer")),
            _ => Err(failed(method, "its reply has no result")),
        }
    }

    async fn call(&self, method: &str, request: &Bytes) -> Result<Reply, Error> {
        let finish = |builder: RequestBuilder| {
            (self.cookies.header().into_iter())
                .fold(builder, |builder, cookies| builder.header(COOKIE, cookies))
                .header(CONTENT_TYPE, rpc::CONTENT_TYPE)
                .header(ACCEPT_ENCODING, "zstd, gzip")
                .body(request.clone())
        };
        let response =
            self.connection.exchange(Method::POST, &[self.wire.protocol(), method], finish).await?;
        self.cookies.update(response.headers());
        let (status, pause) = (response.status(), retry_after(response.headers()));
        let body = self.fetcher.read_reply(response).await?;
        // Check the body before the status: a failed method answers 200, and a refused request may
        // explain itself in an Arrow body.
        match blocking(move || body.decode().map(|body| reply::read(&body))).await? {
            Ok(Reply::Error { message, .. }) => Err(failed(method, message)),
            _ if status != StatusCode::OK => Err(self.refused(method, status).after(pause)),
            read => read.map_err(|why| failed(method, why)),
        }
    }

    fn refused(&self, method: &str, status: StatusCode) -> Error {
        let (kind, advice) = match kind_of(status) {
            ErrorKind::Denied => (ErrorKind::Denied, "check the worker's token"),
            ErrorKind::Unavailable => (ErrorKind::Unavailable, "try again later"),
            _ => (ErrorKind::Source, "check its URL, path prefix and wire revision"),
        };
        let Self { connection: Connection { base, .. }, wire, .. } = self;
        Error::new(
            kind,
            format!("the worker at {base} answered {method} ({wire}) with HTTP {status}; {advice}"),
        )
    }
}

fn failed(method: &str, why: impl fmt::Display) -> Error {
    let why = printable(&why.to_string());
    Error::new(ErrorKind::Source, format!("the worker's {method} failed: {why}"))
}
