//! Which URLs may be fetched, and within what bounds.

use std::fmt;
use std::time::Duration;

use url::Url;

use super::FetchError;
use crate::transport::{is_loopback, redacted};

const DEFAULT_CAP: u64 = 128 << 20;

/// Where a [`Fetcher`](super::Fetcher) may connect, and how much it may download.
///
/// By default: any HTTPS URL, plain HTTP on loopback only, 128 MiB stored and decoded, 60 s in all.
///
/// ```
/// use pubgate_client::fetch::FetchPolicy;
///
/// let policy = FetchPolicy::new().allow_http_host("minio").max_decoded_bytes(16 << 20);
/// assert!(policy.check("http://minio:9000/bucket/object").is_ok());
/// assert!(policy.check("http://example.com/object").is_err());
/// ```
#[derive(Clone)]
pub struct FetchPolicy {
    http_hosts: Vec<String>,
    prefixes: Option<Vec<Url>>,
    pub(crate) max_stored_bytes: u64,
    pub(crate) max_decoded_bytes: u64,
    pub(crate) timeout: Duration,
    pub(crate) stall_timeout: Duration,
    pub(crate) ca_bundles: Vec<Vec<u8>>,
}

impl Default for FetchPolicy {
    fn default() -> Self {
        Self {
            http_hosts: Vec::new(),
            prefixes: None,
            max_stored_bytes: DEFAULT_CAP,
            max_decoded_bytes: DEFAULT_CAP,
            timeout: Duration::from_secs(60),
            stall_timeout: Duration::from_secs(15),
            ca_bundles: Vec::new(),
        }
    }
}

impl FetchPolicy {
    /// The default policy.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows plain HTTP to `host`. A bare name or address allows every port, and `host:port`
    /// allows only that port.
    #[must_use]
    pub fn allow_http_host(mut self, host: impl AsRef<str>) -> Self {
        self.http_hosts.push(host.as_ref().trim().to_ascii_lowercase());
        self
    }

    /// Allows only URLs under `prefixes`, at every redirect and on loopback too. An empty list
    /// allows nothing.
    ///
    /// Scheme, host and port must be equal, and the prefix's path must match whole segments. A
    /// prefix may be `http://`.
    #[must_use]
    pub fn only_under(mut self, prefixes: impl IntoIterator<Item = Url>) -> Self {
        self.prefixes = Some(prefixes.into_iter().collect());
        self
    }

    /// Caps the bytes that are transferred.
    #[must_use]
    pub fn max_stored_bytes(mut self, bytes: u64) -> Self {
        self.max_stored_bytes = bytes;
        self
    }

    /// Caps the bytes after decompression.
    #[must_use]
    pub fn max_decoded_bytes(mut self, bytes: u64) -> Self {
        self.max_decoded_bytes = bytes;
        self
    }

    /// Bounds one whole download, redirects included.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Bounds each wait for a reply or for more of its body. The default is 15 s.
    #[must_use]
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.stall_timeout = timeout;
        self
    }

    /// Trusts the certificates of a PEM bundle as well as the system's.
    #[must_use]
    pub fn trust_ca(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.ca_bundles.push(pem.into());
        self
    }

    /// Says whether `url` may be fetched, without connecting to it.
    pub fn check(&self, url: &str) -> Result<(), FetchError> {
        self.admit(&parse(url)?, false)
    }

    /// Checks one URL. A `rerouted` request is sent to an origin that the caller named, so the
    /// scheme in the URL does not matter.
    pub(crate) fn admit(&self, url: &Url, rerouted: bool) -> Result<(), FetchError> {
        let refuse = |why: &str| Err(FetchError::Refused(format!("{} {why}", redacted(url))));
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::Refused(format!(
                "the URL's scheme is {}, not https",
                url.scheme()
            )));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return refuse("has a user name or password in it");
        }
        match &self.prefixes {
            Some(prefixes) if prefixes.iter().any(|prefix| is_under(url, prefix)) => Ok(()),
            Some(_) => refuse("is under none of the allowed prefixes"),
            None if url.scheme() == "https"
                || rerouted
                || is_loopback(url)
                || self.names_http_host(url) =>
            {
                Ok(())
            }
            None => {
                refuse("is plain HTTP; use HTTPS, or name its host among the allowed HTTP hosts")
            }
        }
    }

    fn names_http_host(&self, url: &Url) -> bool {
        let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else {
            return false;
        };
        let with_port = format!("{host}:{port}");
        self.http_hosts.iter().any(|named| named == host || *named == with_port)
    }
}

impl fmt::Debug for FetchPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FetchPolicy")
            .field("http_hosts", &self.http_hosts)
            .field(
                "prefixes",
                &self.prefixes.as_ref().map(|all| all.iter().map(redacted).collect::<Vec<_>>()),
            )
            .field("max_stored_bytes", &self.max_stored_bytes)
            .field("max_decoded_bytes", &self.max_decoded_bytes)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

pub(super) fn parse(url: &str) -> Result<Url, FetchError> {
    Url::parse(url)
        .map_err(|error| FetchError::Refused(format!("the object's address is not a URL: {error}")))
}

fn is_under(url: &Url, prefix: &Url) -> bool {
    let Some(rest) = url.path().strip_prefix(prefix.path().trim_end_matches('/')) else {
        return false;
    };
    url.origin() == prefix.origin()
        && (rest.is_empty() || rest.starts_with('/'))
        && !has_parent_segment(rest)
}

/// Whether a path has a `..` segment after percent-decoding. URL parsing resolves a plain `..`, but
/// a server may also decode `%2f` and `%5c` as separators.
fn has_parent_segment(path: &str) -> bool {
    let unescaped =
        path.to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
    unescaped.split(['/', ';']).any(|segment| segment == "..")
}
