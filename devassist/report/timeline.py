"""When each phase and each step of a run took place."""

import dataclasses
import itertools
import re
from dataclasses import dataclass

from ..agent.state import Phase
from ..events import types
from ..events.describe import Step, step_of
from ..events.types import Event
from ..journal.reader import Journal
from ..util.text import clip

PHASES = [phase.value for phase in Phase if phase not in (Phase.DONE, Phase.ESCALATED)]
DETAIL_CHARACTERS = 6000
TURNS_LEFT = re.compile(r"\[\d+ turns? left\]")
FILL_THE_GAP = (types.SandboxStarted, types.SuiteRan, types.Briefed, types.Verified)
"""These record no duration, but are what the run had been doing since the step before."""
TIMED = (types.BaselineTaken, types.ModelReplied, types.ToolEnded)
AFTER_THE_RUN = (types.Applied, types.Undone, types.Discarded)


@dataclass(frozen=True)
class PhaseSpan:
    """A stretch of time within one phase, in seconds from the run's start."""

    phase: str
    start: float
    seconds: float


@dataclass(frozen=True)
class TimelineEntry:
    """One step of the run, with its turn and its time."""

    turn: int
    """0 before the first call to a model."""
    span: PhaseSpan
    step: Step


@dataclass(frozen=True)
class Timeline:
    """A run's length, its phases and its steps."""

    seconds: float
    phases: list[PhaseSpan]
    entries: list[TimelineEntry]

    def seconds_by_phase(self) -> dict[str, float]:
        spans = {name: [s.seconds for s in self.phases if s.phase == name] for name in PHASES}
        return {name: sum(seconds) for name, seconds in spans.items() if sum(seconds)}


def timeline_of(journal: Journal) -> Timeline:
    """The run's phases and steps, in seconds from its start."""
    events, seconds = _on_the_runs_clock(journal)
    changes = [(e.phase, now) for e, now in events if isinstance(e, types.PhaseChanged)]
    phases = [
        PhaseSpan(phase, start, max(0, end - start))
        for (phase, start), (_, end) in itertools.pairwise([*changes, ("", seconds)])
        if phase in PHASES
    ]
    return Timeline(seconds, phases, _entries(events, seconds))


def _on_the_runs_clock(journal: Journal) -> tuple[list[tuple[Event, float]], float]:
    """Each event with its time, and the run's length. The pause before a resume is left out."""
    timed, latest = [], 0.0
    for segment in journal.segments:
        began = segment.opening.time - latest
        for event in segment.events:
            if not isinstance(event, AFTER_THE_RUN):
                latest = max(latest, event.time - began)
                timed.append((event, max(0, event.time - began)))
    return timed, latest


def _entries(events: list[tuple[Event, float]], end: float) -> list[TimelineEntry]:
    entries = []
    phase, turn, idle_since = PHASES[0], 0, 0.0
    unanswered = None
    for event, now in events:
        if isinstance(event, types.PhaseChanged) and event.phase in PHASES:
            phase, turn, idle_since = event.phase, event.turn, now
        elif isinstance(event, types.ToolEvent):
            unanswered = (event.name, now) if isinstance(event, types.ToolStarted) else None
        if (step := step_of(event)) and not TURNS_LEFT.fullmatch(step.subject):
            start, seconds = _extent(event, now, idle_since)
            span = PhaseSpan(phase, max(0, start), max(0, seconds))
            entries.append(TimelineEntry(turn, span, _shortened(step)))
            idle_since = now
    if unanswered:
        name, began = unanswered
        step = Step(name, "started, and gave no result", has_failed=True)
        entries.append(TimelineEntry(turn, PhaseSpan(phase, began, end - began), step))
    return entries


def _extent(event: Event, now: float, idle_since: float) -> tuple[float, float]:
    """When the event's step began, and how long it took."""
    if isinstance(event, types.ModelRetried):
        return now, event.seconds  # The wait follows it.
    if isinstance(event, FILL_THE_GAP):
        return idle_since, now - idle_since
    seconds = event.seconds if isinstance(event, TIMED) else 0
    return now - seconds, seconds


def _shortened(step: Step) -> Step:
    details = {k: clip(text, DETAIL_CHARACTERS) for k, text in step.details.items() if text.strip()}
    return dataclasses.replace(step, details=details)
