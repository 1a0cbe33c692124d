//! Exports spans over OTLP/HTTP, and joins callers' traces by `traceparent`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderMap, StatusCode};
use opentelemetry::KeyValue;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{Sampler, SdkTracer, SdkTracerProvider};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::config::Otlp;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Whether spans are exported. When they are not, a hot path need not make any.
pub(crate) fn traces_enabled() -> bool {
    ENABLED.load(Ordering::Relaxed)
}

/// Makes `span`, which must not have been entered yet, a child of the caller's span.
pub(crate) fn adopt_parent(span: &Span, headers: &HeaderMap) {
    let header = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
    let carried: HashMap<_, _> =
        ["traceparent", "tracestate"].into_iter().filter_map(header).collect();
    let _ = span.set_parent(TraceContextPropagator::new().extract(&carried));
}

/// Gives a request's span the attributes that OpenTelemetry names. They stay out of log lines.
pub(crate) fn describe_request(
    span: &Span,
    method: &'static str,
    route: &'static str,
    status: StatusCode,
) {
    if traces_enabled() {
        span.set_attribute("http.request.method", method);
        span.set_attribute("http.route", route);
        span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
        if status.is_server_error() {
            span.set_status(opentelemetry::trace::Status::error(status.to_string()));
        }
    }
}

pub(super) struct Exporter(SdkTracerProvider);

impl Exporter {
    pub(super) fn start(otlp: &Otlp) -> anyhow::Result<Option<Self>> {
        let Some(endpoint) = &otlp.endpoint else { return Ok(None) };
        let base = endpoint.as_str().trim_end_matches('/').trim_end_matches("/v1/traces");
        let exporter =
            SpanExporter::builder().with_http().with_endpoint(format!("{base}/v1/traces"));
        let service = std::env::var("OTEL_SERVICE_NAME").unwrap_or_else(|_| "pubgate".into());
        let resource = Resource::builder()
            .with_service_name(service)
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter.build().context("otlp.endpoint")?)
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(
                otlp.sample_ratio,
            ))))
            .with_resource(resource.build());
        ENABLED.store(true, Ordering::Relaxed);
        Ok(Some(Self(provider.build())))
    }

    pub(super) fn tracer(&self) -> SdkTracer {
        self.0.tracer("pubgate")
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        if let Err(cause) = self.0.shutdown_with_timeout(FLUSH_TIMEOUT) {
            tracing::warn!("the last spans did not reach otlp.endpoint: {cause}");
        }
    }
}
