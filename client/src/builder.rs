//! Settings of a [`Client`] or an [`Admin`].

use std::fmt;
use std::num::NonZeroUsize;
use std::time::Duration;

#[cfg(feature = "arrow")]
use crate::OnFailure;
use crate::connection::{Connection, base_url};
use crate::fetch::{FetchPolicy, Fetcher};
use crate::transport::Transport;
use crate::{Admin, Client, Error, ErrorKind, TokenSource};

/// Sets up a [`Client`] or an [`Admin`]. Nothing connects until the first call.
#[must_use]
#[derive(Clone)]
pub struct Builder {
    url: String,
    token: TokenSource,
    ca_bundles: Vec<Vec<u8>>,
    retries: u32,
    timeout: Duration,
    fetch_policy: FetchPolicy,
    pub(crate) cache_size: NonZeroUsize,
    pub(crate) compress: Option<bool>,
    #[cfg(feature = "arrow")]
    pub(crate) on_failure: OnFailure,
    #[cfg(feature = "arrow")]
    pub(crate) build_wait: Duration,
}

impl Builder {
    /// Creates a builder for the listener at `url`. The URL may have a path, for a gateway behind a
    /// reverse proxy.
    pub fn new(url: impl AsRef<str>, token: impl Into<TokenSource>) -> Self {
        Self {
            url: url.as_ref().to_owned(),
            token: token.into(),
            ca_bundles: Vec::new(),
            retries: 3,
            timeout: Duration::from_secs(30),
            fetch_policy: FetchPolicy::new(),
            cache_size: const { NonZeroUsize::new(256).unwrap() },
            compress: None,
            #[cfg(feature = "arrow")]
            on_failure: OnFailure::Reject,
            #[cfg(feature = "arrow")]
            build_wait: Duration::from_secs(300),
        }
    }

    /// Settings from `PUBGATE_URL` (default `http://127.0.0.1:8470`), `PUBGATE_TOKEN` or
    /// `PUBGATE_TOKEN_FILE`, and `PUBGATE_CA_FILE`.
    pub fn from_env() -> Result<Self, Error> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let token = (variable("PUBGATE_TOKEN").map(TokenSource::from))
            .or_else(|| variable("PUBGATE_TOKEN_FILE").map(TokenSource::file))
            .ok_or_else(|| {
                invalid("set PUBGATE_TOKEN or PUBGATE_TOKEN_FILE; `pubgate token` makes a token")
            })?;
        let builder =
            Self::new(variable("PUBGATE_URL").as_deref().unwrap_or("http://127.0.0.1:8470"), token);
        let Some(path) = variable("PUBGATE_CA_FILE") else { return Ok(builder) };
        let pem = std::fs::read(&path)
            .map_err(|error| invalid(format!("PUBGATE_CA_FILE: {path}: {error}")))?;
        Ok(builder.trust_ca(pem))
    }

    /// Trusts the certificates of a PEM bundle as well as the system's, for the gateway and for
    /// object URLs.
    pub fn trust_ca(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.ca_bundles.push(pem.into());
        self
    }

    /// How many times a call is retried during an outage. The default is 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retries = retries;
        self
    }

    /// The time allowed for one attempt at a request, and for one lookup of its token. The default
    /// is 30 s. Uploads, lease waits and admin calls get extra time.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The policy for following pointers. Plain HTTP to the gateway's own address is always
    /// allowed.
    pub fn fetch_policy(mut self, policy: FetchPolicy) -> Self {
        self.fetch_policy = policy;
        self
    }

    /// How many descriptors are kept for revalidation. The default is 256.
    pub fn cache_size(mut self, descriptors: NonZeroUsize) -> Self {
        self.cache_size = descriptors;
        self
    }

    /// Whether to compress an upload when that makes it markedly smaller. The default is to do so,
    /// except on loopback, where copying is faster.
    pub fn compress(mut self, compress: bool) -> Self {
        self.compress = Some(compress);
        self
    }

    /// What [`Client::answer`] does when it cannot publish. The default is to reject.
    #[cfg(feature = "arrow")]
    pub fn on_failure(mut self, choice: OnFailure) -> Self {
        self.on_failure = choice;
        self
    }

    /// How long [`Client::answer`] waits for another worker's build. The default is 5 minutes.
    #[cfg(feature = "arrow")]
    pub fn build_wait(mut self, wait: Duration) -> Self {
        self.build_wait = wait;
        self
    }

    /// A client of the public listener.
    pub fn build(self) -> Result<Client, Error> {
        let connection = self.connection(Duration::ZERO)?;
        let mut policy =
            self.ca_bundles.iter().cloned().fold(self.fetch_policy.clone(), FetchPolicy::trust_ca);
        let base = &connection.base;
        if let ("http", Some(host), Some(port)) =
            (base.scheme(), base.host_str(), base.port_or_known_default())
        {
            policy = policy.allow_http_host(format!("{host}:{port}"));
        }
        Ok(Client::from_parts(connection, Fetcher::new(policy)?, self))
    }

    /// A client of the internal listener.
    pub fn build_admin(self) -> Result<Admin, Error> {
        // Allow extra time, because one page of warming or verifying downloads many catalogs.
        self.connection(Duration::from_secs(600)).map(Admin::from_connection)
    }

    fn connection(&self, extra_time: Duration) -> Result<Connection, Error> {
        Ok(Connection {
            base: base_url(&self.url)?,
            transport: Transport::new(&self.ca_bundles).map_err(invalid)?.into(),
            token: Some(self.token.clone()),
            retries: self.retries,
            timeout: self.timeout.saturating_add(extra_time),
            token_timeout: self.timeout,
        })
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("url", &base_url(&self.url).map(String::from))
            .finish_non_exhaustive()
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidRequest, message)
}
