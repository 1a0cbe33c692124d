//! Health checks and metrics. They need no token and never call the store. A replica whose store is
//! down stays ready, because it still serves the descriptors that it has verified.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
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
    responses((status = 200, description = "OpenMetrics text", body = String,
               content_type = "application/openmetrics-text")),
)]
pub(super) async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    let open_metrics = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(CONTENT_TYPE, open_metrics)], app.metrics.render())
}
