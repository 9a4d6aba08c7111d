"""A guarded run's spans, as an application with its own tracer provider gets them."""

import contextlib
from unittest import mock

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

MENDED_AFTER_A_TOOL = [
    {
        "agent_run": [
            {"agent_attempt": ["llm_call", "tool_call", "llm_call", "verifier_run"]},
            {"agent_attempt": ["llm_call", "verifier_run"]},
        ]
    }
]


@contextlib.contextmanager
def recording():
    """The global provider can be set only once, so it is patched instead."""
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    with mock.patch.object(trace, "_TRACER_PROVIDER", provider):
        yield exporter


def tree_of(exporter, parent=None):
    spans = sorted(exporter.get_finished_spans(), key=lambda span: span.start_time)
    return [
        {span.name: inside} if (inside := tree_of(exporter, span.context.span_id)) else span.name
        for span in spans
        if span.instrumentation_scope.name == "devassist"
        and (span.parent and span.parent.span_id) == parent
    ]
