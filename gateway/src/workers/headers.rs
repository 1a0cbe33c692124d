//! Which headers pass between a caller and a worker.
//!
//! Headers in which a trusted proxy asserts the caller's identity never reach the worker. Every
//! header that does reach the worker is treated as a credential, unless it is known not to identify
//! the caller.

use axum::http::header::{CONNECTION, TRANSFER_ENCODING};
use axum::http::{HeaderMap, HeaderName, HeaderValue};

/// Headers that apply to one connection only. In this list and the others, a final `*` matches any
/// suffix.
const HOP_BY_HOP: &[&str] = &[
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-*",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// Headers that proxies, load balancers and service meshes set for a server that trusts them.
const SET_BY_PROXIES: &[&str] = &[
    "cf-*",
    "client-cert*",
    "cloudfront-*",
    "fastly-client-ip",
    "fly-client-ip",
    "forwarded",
    "l5d-*",
    "remote-*",
    "ssl-client-*",
    "tailscale-*",
    "true-client-ip",
    "vgi-forwarded-*",
    "vgi-proxy-*",
    "via",
    "x-amzn-mtls-*",
    "x-amzn-oidc-*",
    "x-arr-*",
    "x-auth-request-*",
    "x-client-cert*",
    "x-client-ip",
    "x-envoy-*",
    "x-forwarded-*",
    "x-goog-authenticated-*",
    "x-goog-iap-*",
    "x-ms-client-principal*",
    "x-original-*",
    "x-real-ip",
    "x-remote-*",
    "x-rewrite-url",
    "x-ssl-*",
];

const NOT_CREDENTIALS: &[&str] = &[
    "accept",
    "accept-encoding",
    "b3",
    "baggage",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "pragma",
    "priority",
    "sec-fetch-*",
    "sentry-trace",
    "traceparent",
    "tracestate",
    "user-agent",
    "vgi-accept-max-response-bytes",
    "vgi-client-protocol-versions",
    "vgi-session-accept",
    "x-amz-cf-id",
    "x-amzn-trace-id",
    "x-appgw-trace-id",
    "x-azure-ref",
    "x-b3-*",
    "x-cloud-trace-context",
    "x-correlation-id",
    "x-datadog-*",
    "x-request-id",
    "x-request-start",
    "x-vgi-accept-encoding",
];

/// Headers in which a worker advertises its capabilities on every reply. They do not depend on the
/// caller.
const CAPABILITIES: &[&str] = &[
    "vgi-externalization-enabled",
    "vgi-max-*",
    "vgi-protocol-versions",
    "vgi-sticky-*",
    "vgi-supported-encodings",
    "vgi-upload-url-support",
];

/// VGI clients require this header on every reply.
pub(super) const SUPPORT: HeaderName =
    HeaderName::from_static("vgi-accept-max-response-bytes-support");

/// Whether `name` matches any pattern. A `-` in a pattern also matches `_`, because WSGI and CGI
/// servers treat the two alike.
fn matches(name: &HeaderName, patterns: &[impl AsRef<str>]) -> bool {
    let name = name.as_str().as_bytes();
    patterns.iter().any(|pattern| {
        let pattern = pattern.as_ref();
        let (start, fits) = match pattern.strip_suffix('*') {
            Some(start) => (start, name.len() >= start.len()),
            None => (pattern, name.len() == pattern.len()),
        };
        fits && start.bytes().zip(name).all(|(a, &b)| a == b || (a, b) == (b'-', b'_'))
    })
}

fn keep(headers: &HeaderMap, is_kept: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| is_kept(name));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// `headers` without the hop-by-hop ones, including those that `Connection` names.
pub(super) fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let lists = headers.get_all(CONNECTION).into_iter().filter_map(|list| list.to_str().ok());
    let mut named = Vec::from_iter(lists.flat_map(|list| list.split(',')).map(str::trim));
    // `Transfer-Encoding` overrides `Content-Length`, so a length that came with it is dropped.
    named.extend(headers.contains_key(TRANSFER_ENCODING).then_some("content-length"));
    keep(headers, |name| {
        !matches(name, HOP_BY_HOP) && !named.iter().any(|it| it.eq_ignore_ascii_case(name.as_str()))
    })
}

/// The headers of a caller's request that the worker gets.
pub(super) fn for_worker(headers: &HeaderMap, stripped: &[String]) -> HeaderMap {
    keep(&end_to_end(headers), |name| !matches(name, SET_BY_PROXIES) && !matches(name, stripped))
}

/// The headers by which a worker could tell one caller from another, ordered by name.
pub(super) fn credentials(headers: &HeaderMap) -> Vec<(&HeaderName, &HeaderValue)> {
    let is_known =
        |name: &HeaderName| !name.as_str().contains('_') && matches(name, NOT_CREDENTIALS);
    let mut found = Vec::from_iter(headers.iter().filter(|(name, _)| !is_known(name)));
    found.sort_by_key(|(name, _)| name.as_str());
    found
}

pub(super) fn capabilities(headers: &HeaderMap) -> HeaderMap {
    keep(headers, |name| matches(name, CAPABILITIES))
}

/// The headers of a worker's reply that remain valid when the gateway replaces the body.
pub(super) fn without_body(headers: &HeaderMap) -> HeaderMap {
    const ABOUT_BODY: &[&str] = &[
        "cache-control",
        "content-*",
        "digest",
        "etag",
        "last-modified",
        "x-vgi-content-encoding",
        "x-vgi-rpc-error",
    ];
    keep(headers, |name| !matches(name, ABOUT_BODY))
}
