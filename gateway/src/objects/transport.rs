//! How the gateway follows a URL.

use std::time::Duration;

use async_trait::async_trait;
use backon::{ExponentialBuilder, Retryable};
use pubgate_client::fetch::{Download, FetchError, Fetcher};
use url::Url;

/// Follows URLs. Outside simulations, this is the client's own [`Fetcher`].
#[async_trait]
pub trait Transport: Send + Sync {
    /// As [`Fetcher::download_sized`].
    async fn download(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        size: u64,
    ) -> Result<Download, FetchError>;

    /// As [`Fetcher::probe`].
    async fn probe(&self, url: &str, connect_to: Option<&Url>) -> Result<u64, FetchError>;
}

#[async_trait]
impl Transport for Fetcher {
    async fn download(
        &self,
        url: &str,
        connect_to: Option<&Url>,
        size: u64,
    ) -> Result<Download, FetchError> {
        with_retries(|| self.download_sized(url, connect_to, size)).await
    }

    async fn probe(&self, url: &str, connect_to: Option<&Url>) -> Result<u64, FetchError> {
        with_retries(|| Fetcher::probe(self, url, connect_to)).await
    }
}

/// Retries a dropped connection or a 503, but only for two seconds, so that an outage is still
/// reported in time.
async fn with_retries<T, F>(attempt: impl FnMut() -> F) -> Result<T, FetchError>
where
    F: Future<Output = Result<T, FetchError>>,
{
    let began = tokio::time::Instant::now();
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(50));
    let should_retry = |error: &FetchError| error.is_transient() && began.elapsed().as_secs() < 2;
    attempt.retry(backoff).when(should_retry).await
}
