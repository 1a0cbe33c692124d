"""Metrics and alerts as `promtool` reads them, and spans as a collector decodes them."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from replicas import get
from services import Mock

from servers import setting

REPOSITORY = Path(__file__).parents[3]
ALERTS = REPOSITORY / "examples/alerts.yml"
DASHBOARD = REPOSITORY / "deploy/helm/pubgate/files/dashboard.json"


def promtool(*arguments, text=None):
    done = subprocess.run([setting("PROMTOOL"), *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_metrics_come_in_the_format_that_is_asked_for(machine):
    replica = machine.serve()
    replica.publish()
    for accept in ["*/*", "text/plain;version=0.0.4", "application/openmetrics-text;q=0, text/plain"]:
        plain = get(f"{replica.internal}/metrics", {"Accept": accept})
        assert plain.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    text = plain.data.decode()
    promtool("check", "metrics", text=text)
    assert "# TYPE pubgate_build_info gauge\n" in text
    assert "# TYPE pubgate_requests_total counter\n" in text
    assert 0 <= time.time() - int(re.search(r"^pubgate_start_timestamp_seconds (\d+)", text, re.M)[1]) < 600

    opened = get(
        f"{replica.internal}/metrics", {"Accept": "application/openmetrics-text;version=1.0.0,text/plain;q=0.5"}
    )
    assert opened.headers["Content-Type"].startswith("application/openmetrics-text")
    assert opened.data.endswith(b"# EOF\n")


def test_the_collector_alert_counts_from_the_start_until_a_first_run(machine):
    # A test's clock begins in 1970, so the replica starts on the second day, when 0 is long ago.
    day = 86400

    def case(finished, quiet_at, firing_at):
        series = {"pubgate_start_timestamp_seconds": f"{day}+0x24", "pubgate_gc_finished_timestamp_seconds": finished}
        alert = {"alertname": "PubgateCollectorStalled"}
        return {
            "interval": "1h",
            "input_series": [{"series": name, "values": f"_x24 {values}"} for name, values in series.items()],
            "alert_rule_test": [
                {**alert, "eval_time": quiet_at, "exp_alerts": []},
                {**alert, "eval_time": firing_at, "exp_alerts": [{"exp_labels": {"severity": "warning"}}]},
            ],
        }

    never, once = case("0+0x24", "31h", "34h"), case(f"0+0x4 {day + 5 * 3600}+0x19", "36h", "39h")
    tests = {"rule_files": [str(ALERTS)], "evaluation_interval": "30m", "tests": [never, once]}
    promtool("test", "rules", machine.write("tests.yml", json.dumps(tests)))


def test_the_dashboards_queries_parse_and_name_real_metrics(machine):
    queries = [target["expr"] for panel in json.loads(DASHBOARD.read_text())["panels"] for target in panel["targets"]]
    rules = [{"record": f"q{n}", "expr": it.replace("$__rate_interval", "5m")} for n, it in enumerate(queries)]
    promtool("check", "rules", machine.write("rules.yml", json.dumps({"groups": [{"name": "g", "rules": rules}]})))
    used = {name.removesuffix("_bucket") for query in queries for name in re.findall(r"pubgate_\w+", query)}
    documented = re.findall(r"^\| `(pubgate_\w+)`", (REPOSITORY / "docs/operations.md").read_text(), re.M)
    assert set() < used <= set(documented)


@pytest.fixture
def collector(stack):
    return Mock(stack, lambda _: (200, ""))


def traced(machine, collector, **settings):
    """The path, the service and the server spans that the collector gets from one replica."""
    collector.requests.clear()
    replica = machine.serve(**settings)
    replica.publish()
    get(f"{replica.url}/nowhere")
    replica.stop()
    found = set()
    for request in collector.requests:
        for batch in ExportTraceServiceRequest.FromString(request.body).resource_spans:
            [service] = [it.value.string_value for it in batch.resource.attributes if it.key == "service.name"]
            spans = [span for scope in batch.scope_spans for span in scope.spans if span.kind == Span.SPAN_KIND_SERVER]
            found |= {(request.path, service, span.name) for span in spans}
    return found


def test_opentelemetrys_variables_hold_where_the_settings_are_silent(machine, collector):
    def spans(path, service):
        return {(path, service, name) for name in ["GET /readyz", "PUT /v1/catalogs/{namespace}/publication", "GET"]}

    def requests(found):
        return {span for span in found if "/v1/objects" not in span[2]}

    machine.set(OTEL_EXPORTER_OTLP_ENDPOINT=f"{collector.url}/base/")
    assert requests(traced(machine, collector)) == spans("/base/v1/traces", "pubgate")
    machine.set(OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{collector.url}/own", OTEL_RESOURCE_ATTRIBUTES="service.name=cat")
    assert requests(traced(machine, collector)) == spans("/own", "cat")
    machine.set(OTEL_TRACES_SAMPLER="always_off")
    assert traced(machine, collector) == set()
    otlp = {"endpoint": collector.url, "sample_ratio": 1}
    assert requests(traced(machine, collector, otlp=otlp)) == spans("/v1/traces", "cat")
    machine.set(OTEL_SDK_DISABLED="true")
    assert traced(machine, collector, otlp=otlp) == set()


def test_variables_that_cannot_be_followed_only_warn(machine, collector):
    machine.set(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    replica = machine.serve()
    replica.stop()
    assert ("gRPC" in replica.log.read_text(), collector.requests) == (True, [])
