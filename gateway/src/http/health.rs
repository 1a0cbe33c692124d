//! Health checks and metrics. They need no token and never call the store. A replica whose store is
//! down stays ready, because it still serves the descriptors that it has verified.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE, VARY};
use axum::response::IntoResponse;
use pubgate_openapi::Code;

use super::{App, Refusal};

/// Is the process alive?
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "health",
    security(()),
    responses((status = 200, description = "The process is running", body = String)),
)]
pub(super) async fn alive() -> &'static str {
    "ok\n"
}

/// Should this replica get traffic?
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "health",
    security(()),
    responses(
        (status = 200, description = "The store probe and startup warming are done", body = String),
        (status = 503, description = "`not_ready`"),
    ),
)]
pub(super) async fn ready(State(app): State<Arc<App>>) -> Result<&'static str, Refusal> {
    if app.ready.load(Ordering::Relaxed) {
        return Ok("ready\n");
    }
    Err(Refusal::new(Code::NotReady, "this replica is warming up or stopping; try another"))
}

/// Metrics for Prometheus
#[utoipa::path(
    get,
    path = "/metrics",
    tag = "operators",
    security(()),
    responses((status = 200, description = "OpenMetrics if `Accept` names it, and otherwise Prometheus text",
               content((String = "application/openmetrics-text"), (String = "text/plain")))),
)]
pub(super) async fn metrics(State(app): State<Arc<App>>, headers: HeaderMap) -> impl IntoResponse {
    let accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    let (kind, text) = match accepted.flat_map(|list| list.split(',')).any(is_open_metrics) {
        true => {
            ("application/openmetrics-text; version=1.0.0; charset=utf-8", app.metrics.render())
        }
        false => ("text/plain; version=0.0.4; charset=utf-8", app.metrics.render_plain()),
    };
    ([(CONTENT_TYPE, kind), (VARY, "Accept")], text)
}

fn is_open_metrics(accepted: &str) -> bool {
    let mut parts = accepted.split(';').map(str::trim);
    parts.next().is_some_and(|kind| kind.eq_ignore_ascii_case("application/openmetrics-text"))
        && !parts.filter_map(|part| part.strip_prefix("q=")).any(|q| q.parse() == Ok(0.0_f32))
}
