"""One run's own providers, and how long it waits for them. Nothing global is set."""

import contextlib
import importlib
import os
import re
import sys
import threading
import time
import uuid
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from opentelemetry.context import Context
from opentelemetry.metrics import NoOpMeterProvider
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from opentelemetry.trace import NoOpTracerProvider, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ..events.types import Event
from .config import TelemetryConfig
from .sdk_log import complaints
from .spans import SpanTree

OTLP = "opentelemetry.exporter.otlp.proto"


class Export:
    """A run's tracer and meter providers, with the listener that feeds them."""

    def __init__(self, config: TelemetryConfig) -> None:
        self.problems: list[str] = []
        self._config, self._resource = config, _resource()
        self._refusals: dict[str, str] = {}
        self._fault: str | None = None
        self._providers: dict[str, Any] = {}
        if config.traces:
            self._start("traces", self._tracer_provider)
        if config.metrics:
            self._start("metrics", self._meter_provider)
        self._tree = SpanTree(
            self._providers.get("traces") or NoOpTracerProvider(),
            self._providers.get("metrics") or NoOpMeterProvider(),
            captures_content=config.captures_content,
            parent=self._parent(),
        )

    def listen(self, event: Event) -> None:
        """Add an event to the trace. It never raises."""
        try:
            self._tree(event)
        except Exception as error:  # Watching a run must never end it.
            self._fault = f"a {type(event).__name__} event was left out ({type(error).__name__})"

    def close(self, seconds: float) -> str | None:
        """Send what is left, waiting that long at most, and say what was lost, if anything."""
        self._tree.close()
        # The SDK's time-outs are per read, and its shutdown takes none, so the clock is ours.
        senders = [
            threading.Thread(target=_shut_down, args=(provider,), name=signal, daemon=True)
            for signal, provider in self._providers.items()
        ]
        deadline = time.monotonic() + seconds
        with contextlib.suppress(KeyboardInterrupt):  # The run is over, and keeps its result.
            for sender in senders:
                sender.start()
            for sender in senders:
                sender.join(max(0, deadline - time.monotonic()))
        losses = dict(self._refusals)
        if self._config.metrics_are_optional:
            losses.pop("metrics", None)
        late = f"it did not take them in {seconds:.1f} s"
        losses = {sender.name: late for sender in senders if sender.is_alive()} | losses
        if not losses:
            return self._fault
        signals = sorted(losses, reverse=True)
        return f"{' and '.join(signals)} may not have reached the collector: {losses[signals[0]]}"

    def _start(self, signal: str, make_provider: Callable[[], object]) -> None:
        try:
            self._providers[signal] = make_provider()
        except Exception as error:
            self.problems.append(f"{signal} are not exported: {str(error).rstrip('.')}")

    def _tracer_provider(self) -> TracerProvider:
        provider = TracerProvider(resource=self._resource, shutdown_on_exit=False)
        for kind in self._config.traces:
            if kind == "console":
                exporter = ConsoleSpanExporter(out=sys.stderr)
            else:
                module = importlib.import_module(f"{OTLP}.{kind}.trace_exporter")
                exporter = self._watched("traces", module.OTLPSpanExporter())
            provider.add_span_processor(BatchSpanProcessor(exporter))
        return provider

    def _meter_provider(self) -> MeterProvider:
        readers = []
        for kind in self._config.metrics:
            if kind == "console":
                exporter = ConsoleMetricExporter(out=sys.stderr)
            else:
                module = importlib.import_module(f"{OTLP}.{kind}.metric_exporter")
                exporter = self._watched("metrics", module.OTLPMetricExporter())
            readers.append(PeriodicExportingMetricReader(exporter))
        return MeterProvider(readers, resource=self._resource, shutdown_on_exit=False)

    def _watched(self, signal: str, exporter: Any) -> Any:
        """Make an exporter note its failures, since the SDK throws an export's result away."""
        export = exporter.export

        def export_and_note(*arguments: Any, **options: Any) -> Any:
            with complaints() as heard:
                result = export(*arguments, **options)
            if result.name != "SUCCESS":
                # Only the code: the rest of the message may quote a header.
                code = re.search(r"code: (\d+|StatusCode\.\w+)", " ".join(heard))
                self._refusals[signal] = f"it answered {code[1]}" if code else "the request failed"
            return result

        exporter.export = export_and_note
        return exporter

    def _parent(self) -> Context | None:
        """The span of the CI job, unless the caller is inside a span of its own."""
        carrier = {name: os.environ.get(name.upper(), "") for name in ("traceparent", "tracestate")}
        if not carrier["traceparent"] or get_current_span().get_span_context().is_valid:
            return None
        context = TraceContextTextMapPropagator().extract(carrier)
        if not get_current_span(context).get_span_context().is_valid:
            self.problems.append("TRACEPARENT is malformed, so the run has a trace of its own")
        return context


def _resource() -> Resource:
    defaults = {
        "service.name": "devassist",
        "service.version": version("devassist-agent"),
        # Each run counts from zero, so two in one process must not write to the same series.
        "service.instance.id": str(uuid.uuid4()),
    }
    return Resource.create({**defaults, **OTELResourceDetector().detect().attributes})


def _shut_down(provider: TracerProvider | MeterProvider) -> None:
    with contextlib.suppress(Exception):  # It raises for a slow reader, which `close` reports.
        provider.shutdown()
