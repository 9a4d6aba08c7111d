"""Events into spans: `agent_run` > `agent_attempt` > `llm_call`, `tool_call`, `verifier_run`.

It needs only OpenTelemetry's API, so it serves an application's providers as well as ours.
"""

import time
from dataclasses import dataclass

from opentelemetry.context import Context
from opentelemetry.metrics import MeterProvider, get_meter
from opentelemetry.trace import (
    Span,
    SpanKind,
    StatusCode,
    TracerProvider,
    get_tracer,
    set_span_in_context,
)

from ..events.bus import OPENINGS, Event
from . import attributes
from .attributes import Attributes
from .content import content_of, prompt
from .metrics import Measures

STARTS = {
    "model_started": "llm_call",
    "tool_started": "tool_call",
    "verifier_started": "verifier_run",
}
ENDS = {
    "model_call": "llm_call",
    "model_failed": "llm_call",
    "tool_call": "tool_call",
    "verifier_run": "verifier_run",
}
DESCRIBE = {
    "llm_call": attributes.of_model,
    "tool_call": attributes.of_tool,
    "verifier_run": attributes.of_verifier,
}
CALLERS = {"worker": "tool_call", "critic": "verifier_run"}
"""What a model of this role works inside."""
BROKE_OFF: Attributes = {"error.type": "broke_off"}


@dataclass(eq=False)
class Node:
    name: str
    span: Span
    opener: Event
    began: float
    attributes: Attributes
    has_worker: bool = False


class SpanTree:
    """A listener for one run at a time. Providers default to the global ones.

    The run is a child of `parent`, or else of the span that is current when it starts.
    """

    def __init__(
        self,
        tracer_provider: TracerProvider | None = None,
        meter_provider: MeterProvider | None = None,
        *,
        captures_content: bool = False,
        parent: Context | None = None,
    ) -> None:
        self._tracer = get_tracer("devassist", tracer_provider=tracer_provider)
        self._measures = Measures(get_meter("devassist", meter_provider=meter_provider))
        self._captures_content, self._parent = captures_content, parent
        self._run: Node | None = None
        self._attempt: Node | None = None
        self._attempts, self._now = 0, 0.0
        self._steps: list[Node] = []
        self._unsent: list[object] = []
        """What the harness has written to the model since its last call."""

    def __call__(self, event: Event) -> None:
        kind, now = event["type"], self._tick(event.get("time"))
        if kind in OPENINGS:
            self._end_run(now, BROKE_OFF)
            self._run = self._open("agent_run", None, event, now, attributes.of_run(event))
        elif self._run is None:
            return
        elif kind in STARTS:
            self._start_step(STARTS[kind], event, now)
        elif kind in ENDS:
            self._end_step(ENDS[kind], event, now)
        elif kind == "known_fix":
            self._end_attempt(now, {})
            self._current_attempt(event, now)
        elif kind == "verification":
            self._current_attempt(event, now)
            self._end_attempt(now, attributes.of_verdict(event) | self._content(event))
        elif kind == "loop_complete":
            result = attributes.of_result(attributes.part(event, "result"))
            self._end_run(now, result | self._content(event))
        else:
            self._note(self._run, event, now)

    def close(self) -> None:
        """End whatever is open, as broken off."""
        self._end_run(self._tick(None), BROKE_OFF)

    def _tick(self, given: float | None) -> float:
        """Viewers sort by time, but events may share a millisecond, and clocks get set back."""
        self._now = max(given or time.time(), self._now + 2e-6 if self._run else 0)
        return self._now

    def _note(self, run: Node, event: Event, now: float) -> None:
        """What has no span of its own."""
        kind, node, details = event["type"], self._attempt or run, self._content(event)
        if kind in ("briefing", "feedback") and self._captures_content:
            self._unsent.append(event.get("text"))
        if kind == "model_retry":
            node = self._find("llm_call", event) or node
        elif kind == "tests_run":
            details |= attributes.of_tests(event)
        elif kind == "climb":  # After a provider's failure, no verdict has ended the attempt.
            self._end_attempt(now, {"error.type": "abandoned"})
            node = run
            details["gen_ai.request.model"] = str(event.get("model"))
        elif kind != "briefing":
            return
        node.span.add_event(kind, details, _nanoseconds(now))

    def _start_step(self, name: str, event: Event, now: float) -> Node:
        described = DESCRIBE[name](event)
        caller = self._caller(name, event)
        if name == "llm_call" and caller:
            caller.has_worker = caller.name == "tool_call"
        elif name == "llm_call":
            described |= prompt(self._unsent)
            self._unsent = []
        node = self._open(name, caller or self._current_attempt(event, now), event, now, described)
        self._steps.append(node)
        return node

    def _caller(self, name: str, event: Event) -> Node | None:
        """Calls that merely overlap are siblings. Only a worker's and a critic's nest."""
        if name == "llm_call":
            callers = [s for s in self._steps if s.name == CALLERS.get(event.get("role", ""))]
        else:
            callers = [s for s in self._steps if s.has_worker and name == "tool_call"]
        return callers[-1] if callers else None

    def _end_step(self, name: str, event: Event, now: float) -> None:
        node = self._find(name, event)
        node = node or self._start_step(name, event, now - (event.get("seconds") or 0))
        self._steps.remove(node)
        self._end(node, now, DESCRIBE[name](event) | self._content(event))

    def _find(self, name: str, event: Event) -> Node | None:
        """The latest that fits, since a worker may use the same ids as its caller."""
        for node in reversed(self._steps):
            shared = [
                key for key in ("id", "name", "model") if event.get(key) and node.opener.get(key)
            ]
            # An id settles it: a reply may name its model more exactly than the request did.
            if node.name == name and all(event[key] == node.opener[key] for key in shared[:1]):
                return node
        return None

    def _current_attempt(self, event: Event, now: float) -> Node:
        if self._attempt is None:
            self._attempts += 1
            described = attributes.of_attempt(self._attempts, event)
            self._attempt = self._open("agent_attempt", self._run, {"type": ""}, now, described)
        return self._attempt

    def _end_attempt(self, now: float, outcome: Attributes) -> None:
        # Another agent's model or tool may outlast a verdict; a verifier cannot.
        self._break_off([step for step in self._steps if step.name == "verifier_run"], now)
        if self._attempt:
            self._end(self._attempt, now, outcome)
            self._attempt = None

    def _end_run(self, now: float, outcome: Attributes) -> None:
        self._break_off(list(self._steps), now)
        self._end_attempt(now, {key: outcome[key] for key in outcome.keys() & {"error.type"}})
        if self._run:
            self._end(self._run, now, outcome)
        self._run, self._attempts, self._unsent = None, 0, []

    def _break_off(self, steps: list[Node], now: float) -> None:
        for step in reversed(steps):
            self._steps.remove(step)
            self._end(step, now, BROKE_OFF)

    def _open(
        self, name: str, parent: Node | None, event: Event, now: float, described: Attributes
    ) -> Node:
        if self._run and (run_id := self._run.attributes.get("gen_ai.conversation.id")):
            described = described | {"gen_ai.conversation.id": run_id}
        span = self._tracer.start_span(
            name,
            set_span_in_context(parent.span) if parent else self._parent,
            SpanKind.CLIENT if name == "llm_call" else SpanKind.INTERNAL,
            described | self._content(event),
            start_time=_nanoseconds(now),
        )
        return Node(name, span, event, now, described)

    def _end(self, node: Node, now: float, outcome: Attributes) -> None:
        node.span.set_attributes(outcome)
        if "error.type" in outcome:
            node.span.set_status(StatusCode.ERROR, str(outcome["error.type"]))
        node.span.end(_nanoseconds(now))
        self._measures.record(node.name, node.attributes | outcome, now - node.began)

    def _content(self, event: Event) -> Attributes:
        return content_of(event) if self._captures_content else {}


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
