//! Forwards callers' requests to one worker.
//!
//! A request reaches only the configured URL or a path below it, and the worker's OAuth metadata.
//! It is sent once, with no credential of the gateway's own. No redirect is followed, no cookie is
//! kept and no body is decoded. Dropping a call, or its reply, closes the connection to the worker.

use std::error::Error as _;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::Response;
use futures::TryStreamExt;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use pubgate_catalog::rpc::{self, server::Error as RpcError};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::headers::{self, SUPPORT};
use super::{METADATA_PATH, Payload};
use crate::config::{self, Config};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// How long an idle connection is pooled. This is shorter than most servers' keep-alive timeout, so
/// that the worker does not close a connection just as it is reused.
const POOL_IDLE: Duration = Duration::from_millis(1500);

/// Owns the connections to one proxied worker.
pub(crate) struct Upstream {
    name: String,
    pub(super) url: Url,
    /// The idle timeout: the longest that the worker or the caller may send nothing.
    pub(crate) timeout: Duration,
    strip_headers: Vec<String>,
    http: reqwest::Client,
    /// The capability headers of the latest reply that had them.
    capabilities: Mutex<HeaderMap>,
}

/// A request as the worker gets it, without its body.
#[derive(Clone)]
pub(crate) struct Call {
    method: Method,
    url: Url,
    pub(crate) headers: HeaderMap,
}

/// A worker's reply.
pub(crate) struct WorkerReply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Payload,
    /// Guards, such as memory reservations, that are dropped once the body has been sent.
    pub(crate) guards: Vec<Box<dyn Send>>,
}

impl Upstream {
    pub(crate) fn new(
        config: &Config,
        name: &str,
        url: &Url,
        settings: &config::Proxy,
    ) -> anyhow::Result<Self> {
        let roots = config.fetch.ca_roots.as_deref().unwrap_or_default();
        let roots = reqwest::Certificate::from_pem_bundle(roots.as_bytes())?;
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(POOL_IDLE)
            .http1_only()
            .no_gzip()
            .no_zstd()
            .no_brotli()
            .no_deflate();
        let http = match url.scheme() {
            "https" => http.tls_certs_merge(roots),
            // Loading the system's roots takes time, and fails where there are none.
            _ => http.tls_certs_only([]),
        };
        Ok(Self {
            name: name.to_owned(),
            url: url.clone(),
            timeout: settings.timeout.unwrap_or(DEFAULT_TIMEOUT.min(config.fetch.timeout)),
            strip_headers: settings.strip_headers.clone(),
            http: http.build()?,
            capabilities: Mutex::default(),
        })
    }

    /// Builds the call to `path` below the worker's URL. `path` is still percent-encoded.
    pub(crate) fn call(&self, head: &Parts, path: &str) -> Result<Call, RpcError> {
        if matches!(head.method, Method::CONNECT | Method::TRACE) {
            return Err(
                RpcError::unimplemented("this HTTP method is not forwarded").with_status(405)
            );
        }
        if !path.split('/').all(is_plain_segment) {
            return Err(RpcError::malformed(
                "the path could lead outside the worker's URL; remove any dot segment, backslash or encoded slash",
            ));
        }
        let mut call = self.call_at(head, &format!("{}{path}", self.prefix()));
        call.url.set_query(head.uri.query());
        Ok(call)
    }

    /// Builds the call for the worker's OAuth metadata, which RFC 9728 puts outside the worker's
    /// path prefix.
    pub(crate) fn metadata_call(&self, head: &Parts) -> Call {
        self.call_at(head, &format!("{METADATA_PATH}{}", self.prefix()))
    }

    fn call_at(&self, head: &Parts, path: &str) -> Call {
        let mut url = self.url.clone();
        url.set_path(path);
        let headers = headers::for_worker(&head.headers, &self.strip_headers);
        Call { method: head.method.clone(), url, headers }
    }

    /// The path of the worker's URL, without a final slash.
    pub(super) fn prefix(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    /// Wraps a caller's request body, applying this worker's timeout.
    pub(crate) fn payload(&self, body: Body) -> Payload {
        Payload::of_request(body, self.timeout)
    }

    /// Sends a call, and waits for the reply's headers. The timeout restarts whenever a chunk of
    /// the request body is sent.
    pub(crate) async fn send(&self, call: &Call, body: Payload) -> Result<WorkerReply, RpcError> {
        let moved_at = Arc::new(Mutex::new(Instant::now()));
        let mover = moved_at.clone();
        let body = body.into_request(move || *mover.lock() = Instant::now());
        let request = self.http.request(call.method.clone(), call.url.clone());
        let mut sending = Box::pin(request.headers(call.headers.clone()).body(body).send());
        let mut response = loop {
            let since = *moved_at.lock();
            match timeout_at(since + self.timeout, &mut sending).await {
                Ok(response) => break response.map_err(|cause| self.unreachable(&cause))?,
                Err(_) if *moved_at.lock() == since => return Err(self.too_slow()),
                Err(_) => {}
            }
        };
        let (status, headers) = (response.status(), headers::end_to_end(response.headers_mut()));
        if headers.contains_key(SUPPORT) {
            *self.capabilities.lock() = headers::capabilities(&headers);
        }
        let cut = self.failure("ended its reply early");
        let chunks = response.bytes_stream().map_err(move |_| cut.clone());
        let body = Payload::streaming(chunks, self.timeout, self.too_slow());
        Ok(WorkerReply { status, headers, body, guards: Vec::new() })
    }

    /// Adds the worker's capability headers to a reply that the gateway generated, unless the reply
    /// has them already. Clients learn from these headers what the worker supports.
    pub(crate) fn add_capabilities(&self, headers: &mut HeaderMap) {
        if !headers.contains_key(SUPPORT) {
            headers.extend(self.capabilities.lock().clone());
            headers.insert(SUPPORT, HeaderValue::from_static("true"));
        }
    }

    /// A 502 error that says "the worker NAME `what`". It never reveals the worker's address.
    pub(crate) fn failure(&self, what: impl Display) -> RpcError {
        let name = &self.name;
        let message =
            format!("the worker {name} {what}; try again, or ask its operator to check it");
        RpcError::unavailable(message).with_status(502)
    }

    pub(crate) fn too_slow(&self) -> RpcError {
        self.failure("did not answer in time").with_status(504)
    }

    fn unreachable(&self, error: &reqwest::Error) -> RpcError {
        let causes = || std::iter::successors(error.source(), |&cause| cause.source());
        if let Some(of_caller) = causes().find_map(|cause| cause.downcast_ref::<RpcError>()) {
            return of_caller.clone();
        }
        let cause = causes().last().map(ToString::to_string);
        tracing::warn!(worker = self.name, cause, "a call to a worker failed");
        self.failure(if error.is_connect() { "cannot be reached" } else { "gave no HTTP reply" })
    }
}

/// Whether `segment` is safe to forward: no server could read it as `..` or as several segments,
/// even a server that percent-decodes twice or ignores what follows a `;`.
fn is_plain_segment(segment: &str) -> bool {
    percent_decode_str(segment).decode_utf8().is_ok_and(|text| {
        let name = text.split(';').next().unwrap_or_default();
        let is_dots = name.contains('.') && name.chars().all(|c| c == '.' || c == ' ');
        !is_dots && !text.contains(|c: char| c.is_control() || "/\\%".contains(c))
    })
}

impl Call {
    /// A call to another method of the same protocol, by the same caller, with an uncompressed
    /// body.
    pub(crate) fn to_method(&self, method: &str) -> Self {
        let mut call = self.clone();
        call.url.path_segments_mut().expect("an HTTP URL has a path").pop().push(method);
        call.headers.remove(CONTENT_ENCODING);
        call.headers.remove(CONTENT_LENGTH);
        call
    }

    /// The headers by which the worker could tell this caller from another, ordered by name.
    pub(crate) fn credentials(&self) -> Vec<(&HeaderName, &HeaderValue)> {
        headers::credentials(&self.headers)
    }
}

impl WorkerReply {
    /// Whether a VGI client could make sense of this as the reply to a call.
    pub(crate) fn is_rpc_reply(&self) -> bool {
        let media_type = self.headers.get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        media_type.to_ascii_lowercase().starts_with(rpc::CONTENT_TYPE.as_bytes())
            || self.status == StatusCode::UNAUTHORIZED
            || self.status.is_redirection()
            || (self.status.is_client_error() && self.headers.contains_key(SUPPORT))
    }

    /// The headers that remain valid if the gateway replaces the body, such as cookies and
    /// capabilities.
    pub(crate) fn headers_without_body(&self) -> HeaderMap {
        headers::without_body(&self.headers)
    }

    pub(crate) fn into_response(self) -> Response {
        let mut response = Response::new(self.body.into_reply(self.guards));
        (*response.status_mut(), *response.headers_mut()) = (self.status, self.headers);
        response
    }
}
