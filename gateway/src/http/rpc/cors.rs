//! CORS for DuckDB in a browser. Only the origins in `attach.cors_origins` may read replies.
//! Browsers send no cookies here, because credentials are never allowed.

use axum::extract::Request;
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use axum::http::{HeaderMap, HeaderValue};

use crate::config::Config;

/// The allowed origins.
pub(crate) struct Cors(Vec<String>);

/// The CORS headers for the reply to one request.
pub(super) struct CorsHeaders(HeaderMap);

impl Cors {
    pub(crate) fn new(config: &Config) -> Self {
        Self(config.attach.cors_origins.clone())
    }

    pub(super) fn headers_for(&self, request: &Request) -> CorsHeaders {
        let (asked, mut granted) = (request.headers(), HeaderMap::new());
        if !self.0.is_empty() {
            granted.insert(VARY, ORIGIN.into());
        }
        let is_allowed = |origin: &&HeaderValue| {
            self.0.iter().any(|allowed| allowed == "*" || *origin == allowed)
        };
        if let Some(origin) = asked.get(ORIGIN).filter(is_allowed) {
            granted.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
            if asked.contains_key(ACCESS_CONTROL_REQUEST_METHOD) {
                granted.insert(
                    ACCESS_CONTROL_ALLOW_METHODS,
                    HeaderValue::from_static("GET, HEAD, POST, OPTIONS"),
                );
                granted.insert(ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("7200"));
                let headers = asked.get(ACCESS_CONTROL_REQUEST_HEADERS).cloned();
                granted.extend(headers.map(|headers| (ACCESS_CONTROL_ALLOW_HEADERS, headers)));
            }
        }
        CorsHeaders(granted)
    }
}

impl CorsHeaders {
    /// Adds these headers to a finished reply, and exposes to the page's scripts the headers that
    /// VGI clients read.
    pub(super) fn add_to(mut self, reply: &mut HeaderMap) {
        if self.0.contains_key(ACCESS_CONTROL_ALLOW_ORIGIN) {
            let own = reply.keys().map(|name| name.as_str()).filter(|name| name.contains("vgi-"));
            let exposed: Vec<_> = own.chain(["www-authenticate", "x-request-id"]).collect();
            let exposed =
                HeaderValue::from_str(&exposed.join(", ")).expect("header names are valid text");
            self.0.insert(ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
        }
        reply.extend(self.0);
    }
}
