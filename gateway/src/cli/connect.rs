//! Finds the gateway and a token for it. Whatever is not given comes from the settings, so that a
//! command run beside a gateway needs no set-up.

use std::path::PathBuf;

use anyhow::Context as _;
use chrono::{TimeDelta, Utc};
use clap::ValueHint;
use pubgate_client::fetch::FetchPolicy;
use pubgate_client::{Admin, Builder, Client, TokenSource};
use url::Url;

use super::Context;
use crate::auth;
use crate::config::local_url;
use crate::config::{Action, Grant, Pattern};
use crate::config::{Config, parse_http_url};

/// The subject of a token that a command signs for itself, as the audit log shows it.
const OWN_SUBJECT: &str = "pubgate-cli";
const OWN_TOKEN_LIFETIME: TimeDelta = TimeDelta::minutes(5);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Connect {
    /// The public listener [env: PUBGATE_URL] [default: from server.listen]
    #[arg(long, value_hint = ValueHint::Url)]
    url: Option<String>,
    /// The internal listener [env: PUBGATE_INTERNAL_URL] [default: from server.internal_listen]
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    internal_url: Option<String>,
    /// Read the token from a file [env: PUBGATE_TOKEN_FILE]
    ///
    /// Without one, the token is PUBGATE_TOKEN or else a short-lived one, signed with auth.secret
    /// or with the secret that `pubgate serve` generated.
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Also trust the certificate authorities in this PEM file [env: PUBGATE_CA_FILE]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Follow plain HTTP object URLs to this host, besides loopback
    #[arg(long, value_name = "HOST")]
    allow_http_host: Vec<String>,
}

impl Connect {
    /// A client of the public listener.
    pub(super) fn client(&self, cx: &Context) -> anyhow::Result<Client> {
        let url = self.public_url(cx)?.unwrap_or(public_url(cx.config()?));
        Ok(self.builder(cx, &url, &[Action::Publish, Action::Apply])?.build()?)
    }

    /// The public listener's URL to show to readers, who may be on other machines.
    pub(super) fn readers_url(&self, cx: &Context) -> anyhow::Result<Url> {
        let config = cx.config()?;
        Ok(self.public_url(cx)?.or(config.urls.base.clone()).unwrap_or(public_url(config)))
    }

    /// A client of the internal listener.
    pub(super) fn admin(&self, cx: &Context) -> anyhow::Result<Admin> {
        let url = self.internal_url(cx)?.unwrap_or(internal_url(cx.config()?));
        Ok(self.builder(cx, &url, &[Action::Admin])?.build_admin()?)
    }

    /// Whether the internal listener's address is known. It is unknown if only a remote public URL
    /// was given, because the local settings then describe a different gateway.
    pub(super) fn knows_internal_listener(&self, cx: &Context) -> anyhow::Result<bool> {
        let own = public_url(cx.config()?);
        Ok(self.internal_url(cx)?.is_some() || self.public_url(cx)?.is_none_or(|url| url == own))
    }

    pub(super) fn fetch_policy(&self, cx: &Context) -> anyhow::Result<FetchPolicy> {
        let policy = cx.config()?.fetch_policy();
        let policy = self.allow_http_host.iter().fold(policy, FetchPolicy::allow_http_host);
        Ok(ca_roots(cx, self.ca_file.clone())?.into_iter().fold(policy, FetchPolicy::trust_ca))
    }

    fn public_url(&self, cx: &Context) -> anyhow::Result<Option<Url>> {
        given_url(cx, self.url.as_deref(), "--url", "PUBGATE_URL")
    }

    fn internal_url(&self, cx: &Context) -> anyhow::Result<Option<Url>> {
        given_url(cx, self.internal_url.as_deref(), "--internal-url", "PUBGATE_INTERNAL_URL")
    }

    fn builder(&self, cx: &Context, url: &Url, actions: &[Action]) -> anyhow::Result<Builder> {
        let builder =
            Builder::new(url, self.token(cx, actions)?).fetch_policy(self.fetch_policy(cx)?);
        Ok(ca_roots(cx, self.ca_file.clone())?.into_iter().fold(builder, Builder::trust_ca))
    }

    fn token(&self, cx: &Context, actions: &[Action]) -> anyhow::Result<TokenSource> {
        let given = (self.token_file.as_ref().map(TokenSource::file))
            .or_else(|| cx.variable("PUBGATE_TOKEN").map(TokenSource::fixed))
            .or_else(|| cx.variable("PUBGATE_TOKEN_FILE").map(TokenSource::file));
        if let Some(token) = given {
            return Ok(token);
        }
        let config = cx.config()?;
        let secret = config.existing_secret()?.context(
            "there is no token. Set PUBGATE_TOKEN or, on the gateway's own machine, run this in \
             the directory of `pubgate serve` and with its --config",
        )?;
        cx.signed_with.get_or_init(|| match config.auth.secret {
            Some(_) => "auth.secret".into(),
            None => config.secret_path().display().to_string(),
        });
        let everything = Pattern::everything;
        let grants = [Grant {
            namespace: everything(),
            actions: actions.into(),
            scopes: vec![everything()],
        }];
        Ok(TokenSource::callback(move || {
            let now = Utc::now();
            std::future::ready(auth::mint(
                &secret,
                &auth::token_id(),
                OWN_SUBJECT,
                &grants,
                now,
                now + OWN_TOKEN_LIFETIME,
            ))
        }))
    }
}

/// Parses the URL from the flag's `value` or, if there is none, from the environment variable.
pub(super) fn given_url(
    cx: &Context,
    value: Option<&str>,
    flag: &str,
    variable: &str,
) -> anyhow::Result<Option<Url>> {
    let given =
        value.map(|value| (flag, value)).or_else(|| Some((variable, cx.variable(variable)?)));
    let parse = |(name, value)| {
        parse_http_url(value).map_err(|fault| super::failure::Usage(format!("{name} {fault}")))
    };
    Ok(given.map(parse).transpose()?)
}

/// The PEM bundles to trust besides the system's: `ca_file` or its variable, and `fetch.ca_file`.
pub(super) fn ca_roots(cx: &Context, ca_file: Option<PathBuf>) -> anyhow::Result<Vec<String>> {
    let path = ca_file.or_else(|| cx.variable("PUBGATE_CA_FILE").map(Into::into));
    let read = |path: PathBuf| {
        crate::text::file::read(&path)
            .with_context(|| format!("cannot read the CA file {}", path.display()))
    };
    Ok(path.map(read).transpose()?.into_iter().chain(cx.config()?.fetch.ca_roots.clone()).collect())
}

/// With TLS this prefers `urls.base`, because a certificate seldom names the listening address.
fn public_url(config: &Config) -> Url {
    let tls = config.server.tls.is_some();
    config.urls.base.clone().filter(|_| tls).unwrap_or_else(|| local_url(config.server.listen, tls))
}

fn internal_url(config: &Config) -> Url {
    local_url(config.server.internal_listen, config.server.internal_tls.is_some())
}
