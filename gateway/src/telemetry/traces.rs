//! Exports spans over OTLP/HTTP, and joins callers' traces by `traceparent`.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use axum::http::{HeaderMap, StatusCode};
use opentelemetry::KeyValue;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::resource::{EnvResourceDetector, ResourceDetector};
use opentelemetry_sdk::trace::{Sampler, SdkTracer, SdkTracerProvider};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use url::Url;

use crate::config::{Otlp, is_loopback, parse_http_url};

const EXPORT_TIMEOUT: Duration = Duration::from_secs(10);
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

/// Sets OpenTelemetry's standard HTTP attributes on a request's span. They do not appear in log
/// lines.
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

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// Returns the URL to export spans to: `otlp.endpoint`, or else the one in the `OTEL_*` variables.
/// `None` disables export. A platform may set those variables for every process, so the caller only
/// warns about an error.
pub(super) fn destination(otlp: &Otlp) -> Result<Option<Url>, String> {
    let is = |name, word: &str| variable(name).is_some_and(|text| text.eq_ignore_ascii_case(word));
    if is("OTEL_SDK_DISABLED", "true") {
        return Ok(None);
    }
    let below = |base: &str| {
        format!("{}/v1/traces", base.trim_end_matches('/').trim_end_matches("/v1/traces"))
    };
    if let Some(endpoint) = &otlp.endpoint {
        return parse_http_url(&below(endpoint.as_str())).map(Some);
    }
    let given = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        .or_else(|| Some(below(&variable("OTEL_EXPORTER_OTLP_ENDPOINT")?)));
    let Some(given) = given.filter(|_| !is("OTEL_TRACES_EXPORTER", "none")) else {
        return Ok(None);
    };
    let protocol = variable("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL")
        .or_else(|| variable("OTEL_EXPORTER_OTLP_PROTOCOL"));
    if protocol.is_some_and(|protocol| protocol == "grpc") {
        return Err("the OTEL_EXPORTER_OTLP_* variables ask for gRPC".into());
    }
    let refused = |_| "the OTEL_EXPORTER_OTLP_* variables give no http:// or https:// URL".into();
    parse_http_url(&given).map(Some).map_err(refused)
}

impl Exporter {
    pub(super) fn start(otlp: &Otlp, destination: &Url) -> anyhow::Result<Self> {
        let mut exporter = SpanExporter::builder()
            .with_http()
            .with_protocol(Protocol::HttpBinary)
            .with_endpoint(destination.as_str());
        if is_loopback(destination) {
            let mut direct =
                reqwest::blocking::Client::builder().no_proxy().timeout(EXPORT_TIMEOUT);
            if destination.scheme() == "http" {
                direct = direct.tls_certs_only([]);
            }
            exporter = exporter.with_http_client(direct.build()?);
        }
        let named = EnvResourceDetector::new().detect().get(&"service.name".into());
        let service = variable("OTEL_SERVICE_NAME").or(named.map(|name| name.to_string()));
        let resource = Resource::builder()
            .with_service_name(service.unwrap_or_else(|| "pubgate".into()))
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        // Without `otlp.sample_ratio`, the builder's default sampler applies, which
        // `OTEL_TRACES_SAMPLER` selects.
        let mut provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter.build().context("otlp.endpoint")?)
            .with_resource(resource.build());
        if let Some(ratio) = otlp.sample_ratio {
            let sampler = Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(ratio)));
            provider = provider.with_sampler(sampler);
        }
        ENABLED.store(true, Ordering::Relaxed);
        Ok(Self(provider.build()))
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
