//! Following an object URL under the fetch policy.
//!
//! Every hop is checked against the [`FetchPolicy`] before it is contacted, no credential is sent,
//! sizes are capped while reading, and contents are handed over only after their SHA-256 has
//! matched. No error or `Debug` output shows a URL's query, which is where a signature is.
//!
//! ```no_run
//! use pubgate_client::fetch::{Expected, FetchError, FetchPolicy, Fetcher};
//!
//! # async fn follow(url: &str, sha256: &str) -> Result<(), FetchError> {
//! let fetcher = Fetcher::new(FetchPolicy::new())?;
//! let envelope = fetcher.fetch(url, &Expected::new(sha256)).await?;
//! # Ok(()) }
//! ```

mod download;
mod hash;
mod policy;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_RANGE, HOST, LOCATION, RANGE};
use reqwest::{Response, StatusCode};
use url::{Position, Url};

use self::download::Limit;
pub use self::download::{Download, Encoding, Expected};
pub use self::policy::FetchPolicy;
use crate::transport::{Transport, cause};

const MAX_REDIRECTS: usize = 5;

/// Why an object could not be fetched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FetchError {
    /// The policy forbids the URL or a redirect, or is itself unusable. Trying again will not help.
    #[error("refused by the fetch policy: {0}")]
    Refused(String),
    /// The server answered with this status in place of the object.
    #[error("the object's URL answered HTTP {0}")]
    Status(u16),
    /// No complete response arrived. The object itself may be intact.
    #[error("the object's URL could not be reached: {0}")]
    Unreachable(String),
    /// The object is larger than the policy allows.
    #[error("the object is larger than the limit of {limit} bytes")]
    TooLarge {
        /// The cap, in bytes.
        limit: u64,
    },
    /// The object's size, hash or compression is wrong.
    #[error("the object is damaged: {0}")]
    Damaged(String),
}

impl FetchError {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(408 | 429 | 500 | 502..=504))
    }
}

/// Fetches objects under one policy. It never retries a call. Clones share their connections.
#[derive(Clone)]
pub struct Fetcher {
    policy: Arc<FetchPolicy>,
    pub(crate) transport: Arc<Transport>,
}

impl Fetcher {
    /// Creates a fetcher. Fails if one of the policy's CA bundles cannot be parsed.
    pub fn new(policy: FetchPolicy) -> Result<Self, FetchError> {
        let transport = Transport::new(&policy.ca_bundles).map_err(FetchError::Refused)?;
        Ok(Self { policy: Arc::new(policy), transport: Arc::new(transport) })
    }

    /// The policy in force.
    pub fn policy(&self) -> &FetchPolicy {
        &self.policy
    }

    /// Downloads, decompresses and checks an object.
    pub async fn fetch(&self, url: &str, expected: &Expected) -> Result<Bytes, FetchError> {
        self.fetch_reporting(url, expected, &|_, _| ()).await
    }

    /// Transfers an object without decompressing or checking it.
    ///
    /// With `connect_to`, the same request, `Host` included, is sent straight to that origin, which
    /// the caller must trust.
    pub async fn download(
        &self,
        url: &str,
        connect_to: Option<&Url>,
    ) -> Result<Download, FetchError> {
        self.transfer(url, connect_to, Limit::Cap(self.policy.max_stored_bytes), &|_, _| ()).await
    }

    /// Like [`download`](Self::download), for an object that was recorded at `stored_size` bytes.
    ///
    /// The transfer stops with [`FetchError::Damaged`] as soon as the reply announces or sends more
    /// than that. A shorter object is returned, and fails [`Download::verify`] or
    /// [`Download::open`] when they are given its [`Expected::stored_size`].
    pub async fn download_sized(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        stored_size: u64,
    ) -> Result<Download, FetchError> {
        self.transfer(url, connect_to, self.stored_limit(Some(stored_size))?, &|_, _| ()).await
    }

    /// Checks that a URL works by requesting its first byte, and returns the object's stored size.
    pub async fn probe(&self, url: &str, connect_to: Option<&Url>) -> Result<u64, FetchError> {
        within(self.policy.timeout, async {
            let mut response = self.get(url, connect_to, Some("bytes=0-0")).await?;
            let size = match response.status() {
                StatusCode::OK => response.content_length(),
                StatusCode::PARTIAL_CONTENT => {
                    // Reading the one byte keeps the connection usable.
                    self.unless_stalled(response.chunk()).await?;
                    let range =
                        response.headers().get(CONTENT_RANGE).and_then(|value| value.to_str().ok());
                    range.and_then(|range| range.rsplit_once('/')?.1.parse().ok())
                }
                status => return Err(FetchError::Status(status.as_u16())),
            };
            size.ok_or_else(|| {
                FetchError::Unreachable("the reply does not give the object's size".to_owned())
            })
        })
        .await
    }

    pub(crate) async fn fetch_reporting(
        &self,
        url: &str,
        expected: &Expected,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> Result<Bytes, FetchError> {
        let limit = self.stored_limit(expected.stored_size)?;
        let download = self.transfer(url, None, limit, progress).await?;
        let expected = expected.clone();
        blocking(move || download.open(&expected)).await
    }

    /// Reads a worker's reply under this policy's size caps.
    #[cfg(feature = "arrow")]
    pub(crate) async fn read_reply(&self, response: Response) -> Result<Download, FetchError> {
        // A worker need not compress its reply, so the larger of the two caps applies.
        let cap = self.policy.max_stored_bytes.max(self.policy.max_decoded_bytes);
        self.read_body(response, Limit::Cap(cap), &|_, _| ()).await
    }

    /// Returns the size limit of a transfer: the expected size if there is one, or else the
    /// policy's cap.
    fn stored_limit(&self, expected: Option<u64>) -> Result<Limit, FetchError> {
        let cap = Limit::Cap(self.policy.max_stored_bytes);
        expected.map_or(Ok(cap), |size| cap.admit(size).map(|()| Limit::Expected(size)))
    }

    async fn transfer(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        limit: Limit,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> Result<Download, FetchError> {
        within(self.policy.timeout, async {
            let response = self.get(url, connect_to, None).await?;
            match response.status() {
                StatusCode::OK => self.read_body(response, limit, progress).await,
                status => Err(FetchError::Status(status.as_u16())),
            }
        })
        .await
    }

    async fn read_body(
        &self,
        mut response: Response,
        limit: Limit,
        progress: &(dyn Fn(u64, Option<u64>) + Sync),
    ) -> Result<Download, FetchError> {
        let name = response
            .headers()
            .get(CONTENT_ENCODING)
            .map(|name| String::from_utf8_lossy(name.as_bytes()));
        let name = name.unwrap_or_default();
        let encoding = Encoding::from_name(&name).ok_or_else(|| {
            FetchError::Damaged(format!("its Content-Encoding is {name:?}, not zstd or gzip"))
        })?;
        let total = response.content_length();
        limit.admit(total.unwrap_or(0))?;
        let mut stored = Vec::with_capacity(total.unwrap_or(0) as usize);
        progress(0, total);
        while let Some(chunk) = self.unless_stalled(response.chunk()).await? {
            limit.admit((stored.len() + chunk.len()) as u64)?;
            stored.extend_from_slice(&chunk);
            progress(stored.len() as u64, total);
        }
        Ok(Download::new(stored.into(), encoding, self.policy.max_decoded_bytes))
    }

    /// Sends a GET and follows redirects, checking each URL against the policy.
    async fn get(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        range: Option<&str>,
    ) -> Result<Response, FetchError> {
        let mut url = policy::parse(url)?;
        let first_origin = url.origin();
        for _ in 0..=MAX_REDIRECTS {
            let connect_to = connect_to.filter(|_| url.origin() == first_origin);
            self.policy.admit(&url, connect_to.is_some())?;
            let mut target = connect_to.unwrap_or(&url).clone();
            target.set_path(url.path());
            target.set_query(url.query());
            let client = self
                .transport
                .client(&target, connect_to.is_some())
                .map_err(FetchError::Unreachable)?;
            let mut request = client
                .get(target)
                .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
                .header(ACCEPT_ENCODING, "zstd, gzip");
            if let Some(range) = range {
                request = request.header(RANGE, range);
            }
            let response = self.unless_stalled(request.send()).await?;
            let status = response.status().as_u16();
            if !matches!(status, 301..=303 | 307 | 308) {
                return Ok(response);
            }
            let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
            url = location
                .and_then(|location| url.join(location).ok())
                .ok_or(FetchError::Status(status))?;
        }
        Err(FetchError::Refused(format!("more than {MAX_REDIRECTS} redirects")))
    }

    async fn unless_stalled<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, FetchError> {
        within(self.policy.stall_timeout, async {
            step.await.map_err(|error| FetchError::Unreachable(cause(error)))
        })
        .await
    }
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fetcher").field(&self.policy).finish()
    }
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, FetchError>>,
) -> Result<T, FetchError> {
    let timed_out = |_| Err(FetchError::Unreachable(format!("timed out after {limit:?}")));
    tokio::time::timeout(limit, work).await.unwrap_or_else(timed_out)
}

/// Runs `work` off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // Blocking work is cancelled only when the runtime shuts down, which drops this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}
