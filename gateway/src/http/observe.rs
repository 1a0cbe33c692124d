//! Gives every request an id, a metric and a log line, and turns a handler's panic into a 500.
//!
//! Only a route's pattern is logged, never its query or headers, which may hold a signature or a
//! token. A successful read is logged at debug level, and has a span only when traces are on.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::RwLock;
use tower::{Layer, Service};
use tracing::field::Empty;
use tracing::{Instrument, Span};

use super::{Refusal, rpc};
use crate::error::Error;
use crate::telemetry;
use crate::telemetry::Metrics;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

#[derive(Clone)]
pub(super) struct Observe<S = ()> {
    metrics: Arc<Metrics>,
    inner: S,
}

impl Observe {
    pub(super) fn new(metrics: Arc<Metrics>) -> Self {
        Self { metrics, inner: () }
    }
}

impl<S> Layer<S> for Observe {
    type Service = Observe<S>;

    fn layer(&self, inner: S) -> Observe<S> {
        Observe { metrics: self.metrics.clone(), inner }
    }
}

impl<S> Service<Request> for Observe<S>
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send + 'static>,
{
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        self.inner.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let exchange = Exchange::begin(&request);
        let metrics = self.metrics.clone();
        let answer = AssertUnwindSafe(self.inner.call(request)).catch_unwind();
        Box::pin(async move {
            let response = match answer.instrument(exchange.span.clone()).await {
                Ok(Ok(response)) => response,
                Err(_) => Refusal::from(Error::internal("a handler panicked")).into_response(),
            };
            Ok(exchange.end(response, &metrics))
        })
    }
}

struct Exchange {
    id: HeaderValue,
    method: &'static str,
    route: &'static str,
    is_read: bool,
    began: Instant,
    span: Span,
}

impl Exchange {
    fn begin(request: &Request) -> Self {
        let given = request.headers().get(REQUEST_ID).filter(|id| is_plain(id.as_bytes()));
        let id = given.cloned().unwrap_or_else(fresh_id);
        let method = method_label(request.method());
        let route = request.extensions().get::<MatchedPath>();
        let route = route.map_or("unmatched", |route| label(route.as_str()));
        let is_read = request.method().is_safe() || [rpc::HOSTED, rpc::PROXIED].contains(&route);
        let mut span = Span::none();
        if !is_read || telemetry::traces_enabled() {
            let name = telemetry::traces_enabled().then(|| span_name(method, route));
            // The span is at error level, so that audit lines name the caller at any `log.level`.
            span = tracing::error_span!(
                "request",
                request_id = id.to_str().ok(),
                issuer = Empty,
                subject = Empty,
                otel.kind = name.as_ref().map(|_| "server"),
                otel.name = name,
            );
            telemetry::adopt_parent(&span, request.headers());
        }
        Self { id, method, route, is_read, began: Instant::now(), span }
    }

    fn end(self, mut response: Response, metrics: &Metrics) -> Response {
        let Self { id, method, route, is_read, began, span } = self;
        let (status, took) = (response.status(), began.elapsed());
        let request_id = id.to_str().unwrap_or_default();
        metrics.request(route, method, label(status.as_str()), took);
        telemetry::describe_request(&span, method, route, status);

        macro_rules! log {
            ($level:ident, $($rest:tt)*) => {
                tracing::$level!(
                    parent: &span,
                    request_id,
                    method,
                    route,
                    status = status.as_u16(),
                    ms = took.as_millis() as u64,
                    $($rest)*
                )
            };
        }
        match response.extensions_mut().remove::<Refusal>() {
            Some(refusal) => {
                let (code, detail) = (&refusal.problem.code, &refusal.problem.detail);
                if status >= StatusCode::INTERNAL_SERVER_ERROR && route != "/readyz" {
                    log!(warn, %code, detail, "failed");
                } else {
                    log!(info, %code, detail, "refused");
                }
                refusal.write(&mut response, request_id);
            }
            None if is_read => log!(debug, "answered"),
            None => log!(info, "answered"),
        }
        response.headers_mut().insert(REQUEST_ID, id);
        response
    }
}

/// The name that OpenTelemetry's conventions give a request's span.
fn span_name(method: &str, route: &str) -> String {
    let method = if method == "other" { "HTTP" } else { method };
    if route == "unmatched" { method.into() } else { format!("{method} {route}") }
}

/// Whether a caller's request id can be used: it must be safe to log, and too short to be a token.
fn is_plain(id: &[u8]) -> bool {
    (1..=64).contains(&id.len())
        && id.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
}

fn fresh_id() -> HeaderValue {
    let mut id = [0; 24];
    hex::encode_to_slice(rand::random::<[u8; 12]>(), &mut id).expect("two digits a byte");
    HeaderValue::from_bytes(&id).expect("hex digits are a header value")
}

fn method_label(method: &Method) -> &'static str {
    let known = ["GET", "HEAD", "PUT", "POST", "DELETE", "OPTIONS"];
    known.into_iter().find(|name| *name == method.as_str()).unwrap_or("other")
}

/// Interns a route pattern or a status code. Both come from fixed sets, so the leaked memory is
/// bounded.
fn label(text: &str) -> &'static str {
    static LABELS: RwLock<Vec<&'static str>> = RwLock::new(Vec::new());
    let find = |labels: &[&'static str]| labels.iter().copied().find(|label| *label == text);
    let known = find(&LABELS.read());
    known.unwrap_or_else(|| {
        let label = &*String::from(text).leak();
        LABELS.write().push(label);
        label
    })
}
