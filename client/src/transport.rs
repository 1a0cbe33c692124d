//! HTTP connections for the whole crate.
//!
//! No redirect is followed here and no body is decoded. A proxy set in the environment is used only
//! for HTTPS to another machine. The system's CA roots are loaded at the first HTTPS request, so
//! plain HTTP works on a machine that has none.

use std::error::Error as _;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Certificate, redirect};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const USER_AGENT: &str = concat!("pubgate-client/", env!("CARGO_PKG_VERSION"));

type Pool = OnceLock<Result<reqwest::Client, String>>;

pub(crate) struct Transport {
    extra_roots: Vec<Certificate>,
    plain: Pool,
    direct_tls: Pool,
    proxied_tls: Pool,
}

impl Transport {
    pub(crate) fn new(pem_bundles: &[Vec<u8>]) -> Result<Self, String> {
        let mut extra_roots = Vec::new();
        for bundle in pem_bundles {
            match Certificate::from_pem_bundle(bundle) {
                Ok(roots) if !roots.is_empty() => extra_roots.extend(roots),
                _ => return Err("the CA bundle holds no certificate in PEM form".to_owned()),
            }
        }
        Ok(Self {
            extra_roots,
            plain: Pool::new(),
            direct_tls: Pool::new(),
            proxied_tls: Pool::new(),
        })
    }

    /// The connection pool for `url`. With `direct`, no proxy is used for any host.
    pub(crate) fn client(&self, url: &Url, direct: bool) -> Result<&reqwest::Client, String> {
        let with_roots = || builder().tls_certs_merge(self.extra_roots.iter().cloned());
        let build = |builder: reqwest::ClientBuilder| builder.build().map_err(cause);
        let pool = if url.scheme() == "http" {
            self.plain.get_or_init(|| build(builder().no_proxy().tls_certs_only([])))
        } else if direct || is_loopback(url) {
            self.direct_tls.get_or_init(|| build(with_roots().no_proxy()))
        } else {
            self.proxied_tls.get_or_init(|| build(with_roots()))
        };
        pool.as_ref().map_err(Clone::clone)
    }
}

fn builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none())
        // HTTP/2 would take the host from the URL, but `connect_to` needs to send the `Host` that
        // was signed.
        .http1_only()
        // Another crate may turn on reqwest's decompression, but our size checks need the stored
        // bytes.
        .no_gzip()
        .no_zstd()
        .no_brotli()
        .no_deflate()
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// `url` without the parts that can hold a secret.
pub(crate) fn redacted(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// The root cause of `error`, without its URL.
pub(crate) fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "timed out".to_owned();
    }
    let error = error.without_url();
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    root.map_or_else(|| error.to_string(), ToString::to_string)
}
