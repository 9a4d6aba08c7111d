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

from ..events import types
from ..events.types import Event
from . import attributes
from .attributes import Attributes, StepEvent
from .content import content_of, prompt
from .metrics import Metrics

CALLERS = {"worker": "tool_call", "critic": "verifier_run"}
"""What a model of this role works inside."""
BROKE_OFF: Attributes = {"error.type": "broke_off"}


@dataclass(eq=False)
class Node:
    """An open span."""

    name: str
    span: Span
    began: float
    attributes: Attributes
    call: tuple[str, str] = ("", "")
    """The id and the name by which the event that ends it is known."""
    has_worker: bool = False


class SpanTree:
    """A listener that turns one run at a time into spans. Providers default to the global ones.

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
        self._metrics = Metrics(get_meter("devassist", meter_provider=meter_provider))
        self._captures_content, self._parent = captures_content, parent
        self._run: Node | None = None
        self._attempt: Node | None = None
        self._attempts, self._now = 0, 0.0
        self._steps: list[Node] = []
        self._unsent: list[str] = []
        """What the harness has written to the model since its last call."""

    def __call__(self, event: Event) -> None:
        now = self._tick(event.time)
        if isinstance(event, types.SegmentStarted | types.GuardStarted):
            self._end_run(now, BROKE_OFF)
            self._run = self._open("agent_run", None, event, now, attributes.of_run(event))
        if self._run is None:
            return
        match event:
            case types.ModelStarted() | types.ToolStarted() | types.VerifierStarted():
                self._start_step(event, now)
            case (
                types.ModelReplied()
                | types.ModelFailed()
                | types.ToolEnded()
                | types.VerifierEnded()
            ):
                self._end_step(event, now)
            case types.KnownFixTried():
                self._end_attempt(now, {})
                self._current_attempt(now, known_fix=event.run)
            case types.Verified():
                self._current_attempt(now)
                self._end_attempt(now, attributes.of_verdict(event) | self._content(event))
            case types.RunEnded() | types.GuardEnded():
                self._end_run(now, attributes.of_result(event.result) | self._content(event))
            case _:
                self._note(self._run, event, now)

    def close(self) -> None:
        """End whatever is open, as broken off."""
        self._end_run(self._tick(None), BROKE_OFF)

    def _tick(self, given: float | None) -> float:
        """A time later than the last. Viewers sort by it, but events may share a millisecond."""
        self._now = max(given or time.time(), self._now + 2e-6 if self._run else 0)
        return self._now

    def _note(self, run: Node, event: Event, now: float) -> None:
        """Add what has no span of its own to an open one."""
        node, details = self._attempt or run, self._content(event)
        if isinstance(event, types.Briefed | types.FeedbackGiven) and self._captures_content:
            self._unsent.append(event.text)
        match event:
            case types.ModelRetried():
                node = self._find("llm_call", ("", "")) or node
            case types.SuiteRan():
                details |= attributes.of_tests(event)
            case types.Climbed():  # After a provider's failure, no verdict has ended the attempt.
                self._end_attempt(now, {"error.type": "abandoned"})
                node = run
                details["gen_ai.request.model"] = event.model
            case types.Briefed():
                pass
            case _:
                return
        node.span.add_event(event.type, details, _nanoseconds(now))

    def _start_step(self, event: StepEvent, now: float) -> Node:
        name, call, described = attributes.of_step(event)
        caller = self._caller(event)
        if name == "llm_call" and caller:
            caller.has_worker = caller.name == "tool_call"
        elif name == "llm_call":
            described |= prompt(self._unsent)
            self._unsent = []
        node = self._open(name, caller or self._current_attempt(now), event, now, described)
        node.call = call
        self._steps.append(node)
        return node

    def _caller(self, event: StepEvent) -> Node | None:
        """The step that this one nests in: a worker's or a critic's. Other calls are siblings."""
        if isinstance(event, types.ModelEvent):
            callers = [step for step in self._steps if step.name == CALLERS.get(event.role)]
        else:
            is_a_tool = isinstance(event, types.ToolEvent)
            callers = [step for step in self._steps if step.has_worker and is_a_tool]
        return callers[-1] if callers else None

    def _end_step(
        self,
        event: types.ModelReplied | types.ModelFailed | types.ToolEnded | types.VerifierEnded,
        now: float,
    ) -> None:
        name, call, described = attributes.of_step(event)
        node = self._find(name, call) or self._start_step(event, now - event.seconds)
        self._steps.remove(node)
        self._end(node, now, described | self._content(event))

    def _find(self, name: str, call: tuple[str, str]) -> Node | None:
        """The latest open step that fits, since a worker may use the same ids as its caller."""
        for node in reversed(self._steps):
            # An id settles it: a reply may name its model more exactly than the request did.
            shared = (a == b for a, b in zip(call, node.call, strict=True) if a and b)
            if node.name == name and next(shared, True):
                return node
        return None

    def _current_attempt(self, now: float, known_fix: str | None = None) -> Node:
        if self._attempt is None:
            self._attempts += 1
            described = attributes.of_attempt(self._attempts, known_fix)
            self._attempt = self._open("agent_attempt", self._run, Event(), now, described)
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
        return Node(name, span, now, described)

    def _end(self, node: Node, now: float, outcome: Attributes) -> None:
        node.span.set_attributes(outcome)
        if "error.type" in outcome:
            node.span.set_status(StatusCode.ERROR, str(outcome["error.type"]))
        node.span.end(_nanoseconds(now))
        self._metrics.record(node.name, node.attributes | outcome, now - node.began)

    def _content(self, event: Event) -> Attributes:
        return content_of(event) if self._captures_content else {}


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e6) * 1000
