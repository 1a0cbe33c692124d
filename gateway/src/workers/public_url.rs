//! Rewrites the places where a worker names its own address: redirects, cookies and OAuth
//! discovery. A client that follows them stays with the gateway. Other addresses pass unchanged.

use axum::http::header::{Entry, LOCATION, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value};
use url::{Position, Url};

use super::Upstream;

/// The path of OAuth protected resource metadata (RFC 9728). The resource's own path is appended to
/// it.
pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// The address at which one caller reaches a worker through the gateway.
pub(crate) struct PublicUrl<'a> {
    upstream: &'a Upstream,
    /// The gateway's own URL, without a final slash.
    gateway: &'a str,
    name: &'a str,
}

impl<'a> PublicUrl<'a> {
    pub(crate) fn new(upstream: &'a Upstream, gateway: &'a str, name: &'a str) -> Self {
        Self { upstream, gateway: gateway.trim_end_matches('/'), name }
    }

    fn base(&self) -> String {
        format!("{}/workers/{}", self.gateway, self.name)
    }

    pub(crate) fn rewrite_headers(&self, headers: &mut HeaderMap) {
        rewrite(headers, LOCATION, |location| self.location(location));
        rewrite(headers, SET_COOKIE, |cookie| self.cookie(cookie));
        rewrite(headers, WWW_AUTHENTICATE, |challenge| self.challenge(challenge));
    }

    /// Rewrites the worker's OAuth metadata so that its URLs point to the gateway. Returns `None`
    /// unless the document is a JSON object with a `resource` string.
    pub(crate) fn rewrite_metadata(&self, document: &[u8]) -> Option<Vec<u8>> {
        let mut fields: Map<String, Value> = serde_json::from_slice(document).ok()?;
        let resource = fields.get("resource")?.as_str()?.trim_end_matches('/').to_owned();
        for value in fields.values_mut() {
            let Value::String(text) = value else { continue };
            let moved = below(text, &resource).map(|rest| self.base() + rest);
            if let Some(moved) = moved.or_else(|| self.moved(&Url::parse(text).ok()?)) {
                *text = moved;
            }
        }
        serde_json::to_vec(&fields).ok()
    }

    fn location(&self, location: &str) -> Option<String> {
        let is_relative = !location.starts_with('/') && Url::parse(location).is_err();
        self.moved(&self.upstream.url.join(location).ok().filter(|_| !is_relative)?)
    }

    /// The gateway's URL for `url`, or `None` if `url` is not below the worker's own URL.
    fn moved(&self, url: &Url) -> Option<String> {
        let rest = below(&url[Position::BeforePath..], self.upstream.prefix())?;
        (url.origin() == self.upstream.url.origin()).then(|| self.base() + rest)
    }

    /// Confines a cookie to this worker's path, since all workers share the gateway's origin.
    fn cookie(&self, cookie: &str) -> Option<String> {
        let base = Url::parse(&self.base()).ok()?;
        let mut parts = cookie.split(';');
        let mut kept = vec![parts.next()?.to_owned()];
        for part in parts {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            match (name.trim().to_ascii_lowercase().as_str(), value.trim().trim_end_matches('/')) {
                ("domain", _) => {}
                ("path", path) => {
                    let rest = below(path, base.path()).or(below(path, self.upstream.prefix()));
                    kept.push(format!(" Path={}{}", base.path(), rest.unwrap_or_default()));
                }
                _ => kept.push(part.to_owned()),
            }
        }
        Some(kept.join(";"))
    }

    fn challenge(&self, challenge: &str) -> Option<String> {
        let (before, rest) = challenge.split_once("resource_metadata=\"")?;
        let (url, after) = rest.split_once('"')?;
        below(Url::parse(url).ok()?.path(), METADATA_PATH)?;
        let Self { gateway, name, .. } = self;
        Some(format!(
            "{before}resource_metadata=\"{gateway}{METADATA_PATH}/workers/{name}\"{after}"
        ))
    }
}

/// Strips `prefix` from `text`. Returns `None` unless the prefix ends at a path segment's boundary.
fn below<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
}

fn rewrite(headers: &mut HeaderMap, name: HeaderName, change: impl Fn(&str) -> Option<String>) {
    let Entry::Occupied(mut values) = headers.entry(name) else { return };
    for value in values.iter_mut() {
        let changed = str::from_utf8(value.as_bytes()).ok().and_then(&change);
        if let Some(changed) = changed.and_then(|text| HeaderValue::try_from(text).ok()) {
            *value = changed;
        }
    }
}
