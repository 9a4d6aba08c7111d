"""When each phase and each step of a run took place."""

import itertools
from dataclasses import dataclass

from ..agent.state import Phase
from .fields import Fields
from .journal import Journal
from .steps import Step, step_of

PHASES = [phase.value for phase in Phase if phase not in (Phase.DONE, Phase.ESCALATED)]


@dataclass(frozen=True)
class Span:
    phase: str
    start: float
    seconds: float


@dataclass(frozen=True)
class Entry:
    turn: int
    """0 before the first call to a model."""
    span: Span
    step: Step


@dataclass(frozen=True)
class Timeline:
    seconds: float
    phases: list[Span]
    entries: list[Entry]

    def seconds_by_phase(self) -> dict[str, float]:
        spans = {name: [s.seconds for s in self.phases if s.phase == name] for name in PHASES}
        return {name: sum(seconds) for name, seconds in spans.items() if sum(seconds)}


def timeline_of(journal: Journal) -> Timeline:
    changes = [(e.text("phase"), journal.time_of(e)) for e in journal.every("phase_transition")]
    phases = [
        Span(phase, start, max(0, end - start))
        for (phase, start), (_, end) in itertools.pairwise([*changes, ("", journal.seconds)])
        if phase in PHASES
    ]
    return Timeline(journal.seconds, phases, _entries(journal))


def _entries(journal: Journal) -> list[Entry]:
    entries = []
    phase, turn, idle_since, unanswered = PHASES[0], 0, 0.0, Fields()
    for event in journal.events:
        now = journal.time_of(event)
        if event.type == "phase_transition" and event.text("phase") in PHASES:
            phase, idle_since = event.text("phase"), now
            turn = event.count("iterations") + (phase == Phase.PLAN)
        elif step := step_of(event):
            if event.type == "baseline" and journal.could_not_start(event):
                step = Step("tests", "did not run", has_failed=True)
            # A retry's `seconds` is the wait that follows it.
            is_ahead = event.type == "model_retry"
            seconds = now - idle_since if step.fills_the_gap else event.number("seconds") or 0
            start = now if is_ahead else max(0, now - seconds)
            entries.append(Entry(turn, Span(phase, start, max(0, seconds)), step))
            idle_since = now
        if event.type in ("tool_started", "tool_call"):
            unanswered = event if event.type == "tool_started" else Fields()
    if unanswered:
        began = journal.time_of(unanswered)
        step = Step(unanswered.text("name"), "started, and gave no result", has_failed=True)
        entries.append(Entry(turn, Span(phase, began, journal.seconds - began), step))
    return entries
