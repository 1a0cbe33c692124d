//! Fetches an issuer's key set, within limits on time and size. It uses only HTTPS or loopback, so
//! that nobody on the network can substitute keys.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::redirect::Policy;
use serde::Deserialize;
use url::Url;

use crate::config::{Issuer, KeySource, is_loopback, is_tamper_proof};

const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 5;

pub(super) struct Source {
    issuer: Issuer,
    /// The client for loopback URLs. It bypasses any HTTP proxy, which could read the request or
    /// forge the reply.
    direct: reqwest::Client,
    proxied: reqwest::Client,
}

impl Source {
    pub(super) fn new(issuer: &Issuer) -> anyhow::Result<Self> {
        let roots = issuer.ca_roots.as_deref().unwrap_or_default();
        let roots = reqwest::Certificate::from_pem_bundle(roots.as_bytes())?;
        let client = |may_follow: fn(&Url) -> bool| {
            let redirects = Policy::custom(move |attempt| {
                if attempt.previous().len() <= MAX_REDIRECTS && may_follow(attempt.url()) {
                    attempt.follow()
                } else {
                    attempt.error("too many redirects, or one to plain HTTP")
                }
            });
            let http = reqwest::Client::builder().timeout(TIMEOUT).redirect(redirects);
            let http = http.user_agent(concat!("pubgate/", env!("CARGO_PKG_VERSION")));
            match issuer.keys {
                // A key file needs no TLS. Skip the system's CA roots, because loading them is slow
                // and fails on a machine that has none.
                KeySource::File(_) => http.tls_certs_only(roots.clone()),
                _ => http.tls_certs_merge(roots.clone()),
            }
        };
        Ok(Self {
            issuer: issuer.clone(),
            direct: client(is_tamper_proof).no_proxy().build()?,
            proxied: client(|url| url.scheme() == "https").build()?,
        })
    }

    /// The key set, as JSON.
    pub(super) async fn read(&self) -> anyhow::Result<Vec<u8>> {
        match &self.issuer.keys {
            KeySource::File(path) => tokio::fs::read(path)
                .await
                .with_context(|| format!("cannot read {}", path.display())),
            KeySource::Url(url) => self.get(url, true).await,
            KeySource::Discovery(url) => {
                let keys = self.discover(url).await?;
                self.get(&keys, keys.origin() == url.origin()).await
            }
        }
    }

    async fn discover(&self, url: &Url) -> anyhow::Result<Url> {
        #[derive(Deserialize)]
        struct Document {
            issuer: String,
            jwks_uri: Url,
        }
        let Document { issuer, jwks_uri } = serde_json::from_slice(&self.get(url, true).await?)
            .with_context(|| format!("{url} is not an OpenID configuration"))?;
        ensure!(
            issuer == self.issuer.issuer,
            "{url} is for the issuer {issuer:?}; configure exactly that"
        );
        ensure!(is_tamper_proof(&jwks_uri), "{url} names a jwks_uri that is not https");
        Ok(jwks_uri)
    }

    /// Fetches `url`. The token in `token_file` is sent only if `configured` is true, which means
    /// that the operator configured this origin.
    async fn get(&self, url: &Url, configured: bool) -> anyhow::Result<Vec<u8>> {
        let fetch = async {
            let http = if is_loopback(url) { &self.direct } else { &self.proxied };
            let mut request = http.get(url.clone());
            if let Some(path) = self.issuer.token_file.as_ref().filter(|_| configured) {
                let token = tokio::fs::read_to_string(path).await;
                request = request.bearer_auth(token.context("cannot read token_file")?.trim());
            }
            let mut reply = request.send().await.map_err(unsent)?;
            let status = reply.status();
            let remedy = match status.as_u16() {
                401 | 403 if self.issuer.token_file.is_none() => {
                    "; if it needs a bearer token, set the issuer's `token_file`"
                }
                401 | 403 if configured => "; it refused the token in the issuer's `token_file`",
                401 | 403 => "; to send it the token in `token_file`, name it in `jwks_url`",
                404 => "; check `issuer`, or set `jwks_url`",
                _ => "",
            };
            ensure!(status.is_success(), "it answered {status}{remedy}");
            let mut body = Vec::new();
            while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
                if body.len() + chunk.len() > MAX_BYTES {
                    bail!("it is larger than 1 MiB");
                }
                body.extend_from_slice(&chunk);
            }
            Ok(body)
        };
        fetch.await.with_context(|| format!("cannot get {}", &url[..url::Position::AfterPath]))
    }
}

fn unsent(error: reqwest::Error) -> anyhow::Error {
    let error = anyhow::Error::from(error.without_url());
    match error.root_cause().to_string().contains("UnknownIssuer") {
        true => error.context("name its certificate's authority in the issuer's `ca_file`"),
        false => error,
    }
}
