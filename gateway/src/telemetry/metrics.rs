//! Prometheus metrics. Every label comes from a fixed set, never from a caller, so the number of
//! series is bounded and no namespace, token or URL shows in one.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;
/// Counters labelled with a worker's configured name and one other label.
type WorkerCounters = Family<[(&'static str, String); 2], Counter>;
type Timings = Family<Labels<1>, Histogram, fn() -> Histogram>;

/// One replica's metrics.
pub(crate) struct Metrics {
    registry: Registry,
    requests: Counters<3>,
    request_seconds: Timings,
    cache_hits: Counter,
    cache_misses: Counter,
    publications: Counters<1>,
    stage_seconds: Timings,
    refusals: Counters<1>,
    diverged_bytes: Counter,
    bytes_in_flight: Gauge,
    leases: Counters<1>,
    retirements: Counters<1>,
    store_calls: Counters<2>,
    store_seconds: Timings,
    store_regressions: Counter,
    gc_pages: Counters<1>,
    gc_removed: Counters<1>,
    gc_finished: Gauge,
    started: Gauge,
    warm_failures: Counter,
    clock_skew: Gauge,
    rpc_calls: Counters<2>,
    renderings: Counters<1>,
    rendering_bytes: Gauge,
    proxy_contents: WorkerCounters,
    proxy_fallbacks: WorkerCounters,
    proxy_failures: WorkerCounters,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        fn timings(registry: &mut Registry, name: &str, help: &str) -> Timings {
            let buckets: fn() -> _ = || Histogram::new(exponential_buckets(0.0001, 4.0, 10));
            let metric = Family::new_with_constructor(buckets);
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("pubgate");
        let r = &mut registry;
        // A gauge, because some scrapers reject the type `info`.
        let build: Family<Labels<1>, Gauge> = add(r, "build_info", "This release");
        build.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
        r.register(
            "log_lines_dropped",
            "Log lines that found no room",
            super::lines::DROPPED.clone(),
        );
        let lookups: Counters<1> = add(r, "cache_lookups", "Descriptor lookups, by result");
        let metrics = Self {
            requests: add(r, "requests", "Requests answered, by route, method and status"),
            request_seconds: timings(r, "request_seconds", "Time to a reply's headers, by route"),
            cache_hits: lookups.get_or_create_owned(&[("result", "hit")]),
            cache_misses: lookups.get_or_create_owned(&[("result", "miss")]),
            publications: add(r, "publications", "Envelopes offered, by outcome"),
            stage_seconds: timings(r, "stage_seconds", "Time in each stage of publication"),
            refusals: add(r, "refusals", "Refused envelopes, by each rule that they broke"),
            diverged_bytes: add(r, "diverged_bytes", "Bytes offered that were not the winner's"),
            bytes_in_flight: add(r, "in_flight_bytes", "Envelope bytes held in memory"),
            leases: add(r, "leases", "Lease events"),
            retirements: add(r, "retirements", "Generations ended, by reason"),
            store_calls: add(r, "store_calls", "Attempts on the store, by call and outcome"),
            store_seconds: timings(r, "store_seconds", "Time in each attempt on the store"),
            store_regressions: add(r, "store_regressions", "Records seen to go backwards"),
            gc_pages: add(r, "gc_pages", "Pages of collection, by outcome"),
            gc_removed: add(r, "gc_removed", "Things collected, by kind"),
            gc_finished: add(r, "gc_finished_timestamp_seconds", "When a collection last ended"),
            started: add(r, "start_timestamp_seconds", "When this replica started"),
            clock_skew: add(r, "clock_skew_seconds", "How far this clock is ahead of the store's"),
            warm_failures: add(r, "warm_failures", "Configured warmings that failed"),
            rpc_calls: add(r, "rpc_calls", "Calls to hosted catalogs, by method and code"),
            renderings: add(r, "renderings", "Renderings that this replica made or downloaded"),
            rendering_bytes: add(r, "rendering_bytes", "Memory that cached renderings hold"),
            proxy_contents: add(r, "proxy_contents", "Proxied catalog loads, by worker and result"),
            proxy_fallbacks: add(r, "proxy_fallbacks", "Loads left to the worker, by reason"),
            proxy_failures: add(r, "proxy_failures", "Calls that a proxied worker did not answer"),
            registry,
        };
        // Initialize these series to zero, because Prometheus's `increase` ignores the first sample
        // of a series.
        for outcome in ["created", "existing", "diverged", "refused", "failed"] {
            metrics.publications.get_or_create_owned(&[("outcome", outcome)]);
        }
        for reason in ["invalidate", "expire", "retire_damaged"] {
            metrics.retirements.get_or_create_owned(&[("reason", reason)]);
        }
        for origin in ["made", "downloaded"] {
            metrics.renderings.get_or_create_owned(&[("origin", origin)]);
        }
        for outcome in ["ok", "failed"] {
            metrics.gc_pages.get_or_create_owned(&[("outcome", outcome)]);
        }
        metrics
    }

    /// All metrics, as OpenMetrics text.
    pub(crate) fn render(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a string cannot fail");
        text
    }

    /// Renders all metrics in Prometheus's older text format. Unlike OpenMetrics, it includes
    /// `_total` in a counter's `HELP` and `TYPE` lines.
    pub(crate) fn render_plain(&self) -> String {
        let text = self.render();
        let mut plain = String::with_capacity(text.len());
        for family in text.trim_end_matches("# EOF\n").split("# HELP ").skip(1) {
            let name = family.split(' ').next().unwrap_or_default();
            plain.push_str("# HELP ");
            match family.contains(&format!("\n# TYPE {name} counter\n")) {
                true => {
                    plain += &family.replacen(&format!("{name} "), &format!("{name}_total "), 2)
                }
                false => plain += family,
            }
        }
        plain
    }

    pub(crate) fn started(&self, now: DateTime<Utc>) {
        self.started.set(now.timestamp());
    }

    pub(crate) fn request(
        &self,
        route: &'static str,
        method: &'static str,
        status: &'static str,
        took: Duration,
    ) {
        let labels = [("route", route), ("method", method), ("status", status)];
        self.requests.get_or_create(&labels).inc();
        self.request_seconds.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub(crate) fn cache_hit(&self) {
        self.cache_hits.inc();
    }

    pub(crate) fn cache_miss(&self) {
        self.cache_misses.inc();
    }

    /// Times and traces a stage until the guard is dropped.
    pub(crate) fn stage(&self, stage: &'static str) -> Stage {
        Stage {
            seconds: self.stage_seconds.get_or_create_owned(&[("stage", stage)]),
            began: Instant::now(),
            _span: tracing::info_span!("stage", otel.name = stage),
        }
    }

    pub(crate) fn publication(&self, outcome: &'static str) {
        self.publications.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn refusal(&self, rule: &'static str) {
        self.refusals.get_or_create(&[("rule", rule)]).inc();
    }

    pub(crate) fn diverged(&self, bytes: u64) {
        self.diverged_bytes.inc_by(bytes);
    }

    pub(crate) fn bytes_in_flight(&self, bytes: u64) {
        self.bytes_in_flight.set(bytes.cast_signed());
    }

    pub(crate) fn lease(&self, event: &'static str) {
        self.leases.get_or_create(&[("event", event)]).inc();
    }

    pub(crate) fn retirement(&self, reason: &'static str) {
        self.retirements.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn store_regression(&self) {
        self.store_regressions.inc();
    }

    pub(crate) fn clock_skew(&self, seconds: i64) {
        self.clock_skew.set(seconds);
    }

    pub(crate) fn warm_failure(&self) {
        self.warm_failures.inc();
    }

    pub(crate) fn rpc_call(&self, method: &'static str, code: &'static str) {
        self.rpc_calls.get_or_create(&[("method", method), ("code", code)]).inc();
    }

    pub(crate) fn rendering(&self, origin: &'static str) {
        self.renderings.get_or_create(&[("origin", origin)]).inc();
    }

    pub(crate) fn rendering_bytes(&self, bytes: u64) {
        self.rendering_bytes.set(bytes.cast_signed());
    }

    /// Starts at zero those series of a proxied worker whose first increase is worth an alert.
    pub(crate) fn add_proxy(&self, worker: &str) {
        for result in ["hit", "build", "fallback", "refused"] {
            self.proxy_contents.get_or_create_owned(&of_worker(worker, "result", result));
        }
        self.proxy_fallbacks.get_or_create_owned(&of_worker(worker, "reason", "store"));
        for cause in ["timeout", "no_reply"] {
            self.proxy_failures.get_or_create_owned(&of_worker(worker, "cause", cause));
        }
    }

    pub(crate) fn proxy_contents(&self, worker: &str, result: &'static str) {
        self.proxy_contents.get_or_create(&of_worker(worker, "result", result)).inc();
    }

    pub(crate) fn proxy_fallback(&self, worker: &str, reason: &'static str) {
        self.proxy_contents(worker, "fallback");
        self.proxy_fallbacks.get_or_create(&of_worker(worker, "reason", reason)).inc();
    }

    pub(crate) fn proxy_failure(&self, worker: &str, cause: &'static str) {
        self.proxy_failures.get_or_create(&of_worker(worker, "cause", cause)).inc();
    }

    pub(crate) fn gc_page(&self, outcome: &'static str) {
        self.gc_pages.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn gc_removed(&self, kind: &'static str, count: u64) {
        self.gc_removed.get_or_create(&[("kind", kind)]).inc_by(count);
    }

    pub(crate) fn gc_finished(&self, now: DateTime<Utc>) {
        self.gc_finished.set(now.timestamp());
    }

    pub(super) fn store_call(&self, call: &'static str, outcome: &'static str, took: Duration) {
        self.store_calls.get_or_create(&[("call", call), ("outcome", outcome)]).inc();
        self.store_seconds.get_or_create(&[("call", call)]).observe(took.as_secs_f64());
    }
}

fn of_worker(worker: &str, label: &'static str, value: &str) -> [(&'static str, String); 2] {
    [("worker", worker.to_owned()), (label, value.to_owned())]
}

/// A stage of publication that is under way.
pub(crate) struct Stage {
    seconds: Histogram,
    began: Instant,
    _span: tracing::Span,
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.seconds.observe(self.began.elapsed().as_secs_f64());
    }
}
