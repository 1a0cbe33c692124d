//! Metrics, logs on stderr, and traces to an OTLP collector.
//!
//! `log.level` applies only to pubgate's own events. Dependencies print headers and URLs at debug
//! level, so only their warnings and errors are logged, and none of their spans is exported.

mod lines;
mod metrics;
mod store_calls;
mod traces;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

pub(crate) use self::metrics::Metrics;
pub(crate) use self::store_calls::MeteredBackend;
pub(crate) use self::traces::{adopt_parent, describe_request, traces_enabled};
use crate::config::{Config, LogFormat};

/// A prefix of the target of every event from this workspace.
const OURS: &str = "pubgate";
/// The log target of audit lines, one for each change to the store. The request's span names the
/// caller.
pub(crate) const AUDIT: &str = "pubgate::audit";

/// Flushes the remaining log lines and spans when dropped. The drop blocks while it does so.
pub(crate) struct Guard {
    exporter: Option<traces::Exporter>,
    lines: lines::Lines,
}

impl Drop for Guard {
    fn drop(&mut self) {
        drop(self.exporter.take());
        self.lines.flush();
    }
}

/// Installs the process's subscriber. Call it once, outside any runtime.
pub(crate) fn init(config: &Config) -> anyhow::Result<Guard> {
    let level = config.log.level;
    let audit = if level == LevelFilter::OFF { level } else { LevelFilter::INFO.max(level) };
    let logged = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        // Silence the AWS crates, which log the output of a `credential_process`, and that may be
        // secret. The storage crate reports their failures instead.
        .with_target("aws_", LevelFilter::OFF)
        .with_target(OURS, level)
        .with_target(AUDIT, audit);
    let lines = lines::Lines::start()?;
    let logs = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .log_internal_errors(false)
        .with_writer(lines.clone());
    let logs = match config.log.format {
        LogFormat::Text => logs.boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };

    let destination = traces::destination(&config.otlp);
    let exporter = destination.iter().flatten().next();
    let exporter = exporter.map(|url| traces::Exporter::start(&config.otlp, url)).transpose()?;
    let traces = exporter.as_ref().map(|exporter| {
        let traced = Targets::new().with_target(OURS, LevelFilter::INFO.max(level));
        tracing_opentelemetry::layer().with_tracer(exporter.tracer()).with_filter(traced)
    });
    tracing_subscriber::registry().with(logs.with_filter(logged)).with(traces).try_init()?;
    if let Err(cause) = destination {
        tracing::warn!(
            "no traces are sent, because {cause}; set `otlp.endpoint` to an OTLP/HTTP port"
        );
    }
    Ok(Guard { exporter, lines })
}
