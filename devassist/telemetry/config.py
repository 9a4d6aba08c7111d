"""Which exporters the standard variables ask for. The SDK reads their other settings itself.

The SDK's own choice of exporters is private, sets global providers and sends to localhost unasked.
"""

import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass

from ..util.text import is_http_url

CAPTURE_CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
CONTENT_ON = ("true", "span_only", "span_and_event")
CONTENT_OFF = ("", "false", "no_content", "event_only")


@dataclass(frozen=True)
class TelemetryConfig:
    """What to export, and what was wrong with the variables."""

    traces: tuple[str, ...] = ()
    """The exporters: `console`, `http` or `grpc`."""
    metrics: tuple[str, ...] = ()
    metrics_are_optional: bool = False
    """Whether metrics only follow the traces to their endpoint, which may not take metrics."""
    captures_content: bool = False
    problems: tuple[str, ...] = ()


class Unusable(Exception):
    """A variable's value rules an exporter out."""


def read_variables(environment: Mapping[str, str]) -> TelemetryConfig:
    """Read the `OTEL_*` variables, without importing the SDK."""
    values = {
        name: value.strip()
        for name, value in environment.items()
        if name.startswith("OTEL_") and value.strip()
    }
    if values.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return TelemetryConfig()
    problems: list[str] = []
    traces, metrics = (_exporters(signal, values, problems) for signal in ("TRACES", "METRICS"))
    content = values.get(CAPTURE_CONTENT, "").lower()
    if traces and content not in CONTENT_ON + CONTENT_OFF:
        problems.append(f"{CAPTURE_CONTENT} must be true or false, so content is left out")
    own_metrics = {
        "OTEL_METRICS_EXPORTER",
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    }
    are_optional = bool({*traces} & {*metrics}) and not own_metrics & values.keys()
    return TelemetryConfig(traces, metrics, are_optional, content in CONTENT_ON, tuple(problems))


def _exporters(signal: str, values: Mapping[str, str], problems: list[str]) -> tuple[str, ...]:
    # The specification's default is `otlp` to localhost; we send nothing unasked.
    default = "otlp" if _variable_for(signal, "ENDPOINT", values) in values else "none"
    variable = f"OTEL_{signal}_EXPORTER"
    exporters = []
    for name in dict.fromkeys(map(str.strip, values.get(variable, default).lower().split(","))):
        try:
            if name == "otlp":
                exporters.append(_transport(signal, values))
            elif name == "console":
                exporters.append(name)
            elif name not in ("none", ""):
                raise Unusable(f"{variable} must be otlp, console or none; not {name!r}")
        except Unusable as problem:
            problems.append(str(problem))
    return tuple(exporters)


def _transport(signal: str, values: Mapping[str, str]) -> str:
    variable = _variable_for(signal, "PROTOCOL", values)
    protocol = values.get(variable, "http/protobuf").lower()
    if protocol == "grpc":
        if not _has_grpc_exporter():
            raise Unusable(
                f"{variable}=grpc needs `pip install opentelemetry-exporter-otlp-proto-grpc`;"
                " or use http/protobuf, usually on port 4318"
            )
        return "grpc"
    if protocol != "http/protobuf":
        raise Unusable(f"{variable} must be http/protobuf or grpc; not {protocol!r}")
    variable = _variable_for(signal, "ENDPOINT", values)
    if variable in values and not is_http_url(values[variable]):
        # Its value may hold a password, so it is not shown.
        raise Unusable(f"{variable} must be a URL such as http://localhost:4318")
    return "http"


def _variable_for(signal: str, setting: str, values: Mapping[str, str]) -> str:
    own = f"OTEL_EXPORTER_OTLP_{signal}_{setting}"
    return own if own in values else f"OTEL_EXPORTER_OTLP_{setting}"


def _has_grpc_exporter() -> bool:
    try:
        return importlib.util.find_spec("opentelemetry.exporter.otlp.proto.grpc") is not None
    except ImportError:
        return False
