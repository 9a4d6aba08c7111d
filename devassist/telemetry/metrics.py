"""The counters and histograms. Each finished span adds to them, sampled or not."""

from collections.abc import Sequence

from opentelemetry.metrics import Histogram, Meter

from .attributes import Attributes

# The GenAI conventions' buckets; the SDK's own suit milliseconds.
SECONDS = [0.01 * 2**n for n in range(18)]
TOKENS = [4**n for n in range(14)]
DOLLARS = [0.0001 * 4**n for n in range(10)]

MODEL_LABELS = (
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.request.model",
    "devassist.role",
)
LABELS = {
    "agent_run": ("gen_ai.agent.name", "devassist.command", "devassist.status"),
    "agent_attempt": ("devassist.status",),
    "llm_call": MODEL_LABELS,
    "tool_call": ("gen_ai.tool.name", "devassist.tool.decision"),
    "verifier_run": ("devassist.verifier.name", "devassist.verifier.passed"),
}
"""The attributes that label a span's metrics. They have few values, since each combination is a series."""


class Metrics:
    """The instruments of one meter."""

    def __init__(self, meter: Meter) -> None:
        def histogram(name: str, unit: str, buckets: Sequence[float]) -> Histogram:
            return meter.create_histogram(name, unit, explicit_bucket_boundaries_advisory=buckets)

        self._counts = {
            "agent_run": meter.create_counter("devassist.runs", "{run}"),
            "agent_attempt": meter.create_counter("devassist.attempts", "{attempt}"),
            "llm_call": meter.create_counter("devassist.model.calls", "{call}"),
            "tool_call": meter.create_counter("devassist.tool.calls", "{call}"),
            "verifier_run": meter.create_counter("devassist.verifier.attempts", "{attempt}"),
        }
        self._durations = {
            "agent_run": histogram("gen_ai.invoke_agent.duration", "s", SECONDS),
            "agent_attempt": histogram("devassist.attempt.duration", "s", SECONDS),
            "llm_call": histogram("gen_ai.client.operation.duration", "s", SECONDS),
            "tool_call": histogram("gen_ai.execute_tool.duration", "s", SECONDS),
            "verifier_run": histogram("devassist.verifier.duration", "s", SECONDS),
        }
        self._tokens = meter.create_counter("devassist.tokens", "{token}")
        self._call_tokens = histogram("gen_ai.client.token.usage", "{token}", TOKENS)
        self._cost = meter.create_counter("devassist.cost", "{USD}")
        self._call_cost = histogram("devassist.model.cost", "{USD}", DOLLARS)

    def record(self, span_name: str, attributes: Attributes, seconds: float) -> None:
        """Count a finished span, with its time, tokens and cost."""
        names = (*LABELS[span_name], "error.type")
        labels = {name: attributes[name] for name in names if name in attributes}
        self._counts[span_name].add(1, labels)
        self._durations[span_name].record(seconds, labels)
        for kind in ("input", "output"):
            if isinstance(tokens := attributes.get(f"gen_ai.usage.{kind}_tokens"), int):
                self._tokens.add(tokens, labels | {"gen_ai.token.type": kind})
                self._call_tokens.record(tokens, labels | {"gen_ai.token.type": kind})
        if isinstance(cost := attributes.get("devassist.cost_usd"), int | float):
            self._cost.add(cost, labels)
            self._call_cost.record(cost, labels)
