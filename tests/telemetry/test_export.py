"""The variables, and collectors that fail."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from opentelemetry import metrics, trace
from tracing.collector import Collector
from tracing.runs import WHOLE_RUN, play

BOTH = ["/v1/metrics", "/v1/traces"]
OTLP = "OTEL_EXPORTER_OTLP"
PLAY = """
import json, sys
from tracing.runs import WHOLE_RUN, play
warnings = play(WHOLE_RUN)
print(json.dumps([warnings, any(name.startswith("opentelemetry") for name in sys.modules)]))
"""


def play_in_a_process():
    """The warnings, whether OpenTelemetry was imported, and stderr."""
    done = subprocess.run(
        [sys.executable, "-c", PLAY],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    return *json.loads(done.stdout), done.stderr


@pytest.mark.parametrize(
    "values",
    [
        {f"{OTLP}_ENDPOINT": " ", "OTEL_SERVICE_NAME": "shop", f"{OTLP}_PROTOCOL": "grpc"},
        {"OTEL_SDK_DISABLED": "True", "OTEL_TRACES_EXPORTER": "console"},
        {"OTEL_TRACES_EXPORTER": "none", "OTEL_METRICS_EXPORTER": "none"},
    ],
)
def test_off_imports_nothing(collector, variables, values):
    variables(**values)
    assert play_in_a_process() == ([], False, "")


def test_headers_and_resource_and_no_global_provider(collector, variables):
    variables(
        OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20key",
        OTEL_RESOURCE_ATTRIBUTES="team=tools,service.name=overruled",
        OTEL_SERVICE_NAME="repairs",
    )
    providers = trace.get_tracer_provider(), metrics.get_meter_provider()
    assert play(WHOLE_RUN) == []
    assert [headers["Authorization"] for _, headers, _ in collector.requests] == ["Bearer key"] * 2
    resource = collector.spans[0].resource
    assert (resource["service.name"], resource["team"]) == ("repairs", "tools")
    assert providers == (trace.get_tracer_provider(), metrics.get_meter_provider())


def test_a_signals_own_endpoint_wins(collector, variables):
    with Collector() as other:
        variables(OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=f"{other.url}/my/traces")
        assert play(WHOLE_RUN) == []
    assert (other.paths, collector.paths) == (["/my/traces"], ["/v1/metrics"])


@pytest.mark.parametrize("signal", ["TRACES", "METRICS"])
def test_console_goes_to_stderr(collector, variables, capfd, signal):
    variables(OTEL_TRACES_EXPORTER="none", OTEL_METRICS_EXPORTER="none")
    variables(**{f"OTEL_{signal}_EXPORTER": "console, otlp"})
    assert play(WHOLE_RUN) == []
    out, err = capfd.readouterr()
    assert out == ""
    assert ('"agent_run"' in err, '"devassist.runs"' in err) == (
        signal == "TRACES",
        signal == "METRICS",
    )
    assert collector.paths == [f"/v1/{signal.lower()}"]


def test_the_run_joins_the_trace_of_a_ci_job(collector, variables):
    variables(TRACEPARENT=f"00-{'a' * 32}-{'b' * 16}-01")
    play(WHOLE_RUN)
    assert {span.trace for span in collector.spans} == {"a" * 32}
    assert collector.named("agent_run")[0].parent == "b" * 16


@pytest.mark.parametrize(
    ("name", "value", "word", "still_sent"),
    [
        (f"{OTLP}_ENDPOINT", "me:hunter2", "must be a URL", []),
        (f"{OTLP}_ENDPOINT", "http://127.0.0.1:port", "must be a URL", []),
        (f"{OTLP}_PROTOCOL", "http/json", "http/protobuf", []),
        (f"{OTLP}_METRICS_PROTOCOL", "grpc", "pip install", ["/v1/traces"]),
        (f"{OTLP}_HEADERS", "Bearer hunter2", "HEADERS", BOTH),
        (f"{OTLP}_HEADERS", "key=hunter2%0Amore", "request failed", []),
        (f"{OTLP}_TIMEOUT", "soon", "soon", BOTH),
        (f"{OTLP}_COMPRESSION", "zip", "zip", BOTH),
        ("OTEL_TRACES_EXPORTER", "zipkin", "zipkin", ["/v1/metrics"]),
        ("OTEL_TRACES_SAMPLER", "often", "often", BOTH),
        ("OTEL_RESOURCE_ATTRIBUTES", "team", "team", BOTH),
        ("OTEL_BSP_MAX_QUEUE_SIZE", "-1", "max_queue_size", ["/v1/metrics"]),
        ("OTEL_METRIC_EXPORT_INTERVAL", "0", "interval", ["/v1/traces"]),
        ("TRACEPARENT", "yes", "TRACEPARENT", BOTH),
    ],
)
def test_a_bad_value_gives_one_warning(
    collector, variables, monkeypatch, name, value, word, still_sent
):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.grpc", None)
    variables(**{name: value})
    [warning] = play(WHOLE_RUN)
    assert word in warning
    assert "hunter2" not in warning
    assert collector.paths == still_sent


def test_the_sdk_prints_nothing_of_a_bad_value(collector, variables):
    variables(OTEL_BSP_SCHEDULE_DELAY="never")  # It logs a traceback for this one.
    warnings, _, stderr = play_in_a_process()
    assert (len(warnings), stderr, collector.paths) == (1, "", BOTH)


def test_refused_metrics_matter_only_if_they_were_asked_for(collector, variables):
    collector.answers["/v1/metrics"] = 404
    assert play(WHOLE_RUN) == []
    variables(OTEL_METRICS_EXPORTER="otlp")
    assert play(WHOLE_RUN) == [
        "Telemetry: metrics may not have reached the collector: it answered 404."
    ]


def test_refused_traces_are_told(collector):
    collector.answers = dict.fromkeys(BOTH, 401)
    [warning] = play(WHOLE_RUN)
    assert "traces" in warning and "401" in warning


@pytest.mark.parametrize("death", ["closed", "silence", "trickle"])
def test_a_dead_collector_holds_up_neither_the_run_nor_the_exit(collector, variables, death):
    collector.answers = dict.fromkeys(BOTH, death)
    # Left to itself, the SDK would outwait `play_in_a_process`; and it would export during the run.
    variables(OTEL_EXPORTER_OTLP_TIMEOUT="500", OTEL_BSP_MAX_EXPORT_BATCH_SIZE="2")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        if death == "closed":
            variables(OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{unheard.getsockname()[1]}")
        [warning], _, stderr = play_in_a_process()
    assert "traces and metrics may not have reached" in warning
    assert death == "closed" or "did not take them" in warning  # It left with the sends unfinished.
    assert stderr == ""
