"""What a journal says has happened: the run's sittings, and what became of its patch."""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..events.bus import OPENINGS, Event
from ..result import Result, Usage, result_of, total_usage
from ..util.errors import UsageError
from .run_record import JOURNAL_VERSION, RunRecord, find_run, runs_of

MILESTONES = (*OPENINGS, "applying", "loop_complete", "applied", "undone", "discarded")
_LEADING_TYPE = re.compile(rb'\{"type": "(\w+)"')


@dataclass
class Sitting:
    """From a start or a resume to the end, or the kill."""

    events: list[Event]

    @property
    def opening(self) -> Event:
        return self.events[0]

    def every(self, *types: str) -> list[Event]:
        return [event for event in self.events if event["type"] in types]

    def last(self, event_type: str) -> Event:
        return next(reversed(self.every(event_type)), {})

    @functools.cached_property
    def result(self) -> Result | None:
        ending = self.last("loop_complete")
        return result_of(ending["result"]) if ending else None

    def usage_seen(self) -> Usage:
        """From the events, for a sitting that has no result."""
        call, calls = self.last("model_call"), self.every("model_call")
        output = sum(each["usage"]["output_tokens"] for each in calls if each["usage"])
        return Usage(
            input_tokens=call.get("total_tokens", 0) - output,
            output_tokens=output,
            cost_usd=call.get("total_cost_usd", 0),
            tool_calls=len(self.every("tool_call")),
            seconds=self.events[-1]["time"] - self.opening["time"],
        )


class History:
    """An `outline` holds only the milestones, and is much quicker to read."""

    def __init__(self, record: RunRecord, *, outline: bool = False) -> None:
        self.record, self.id, self._is_outline = record, record.id, outline
        with reading(record):
            self.events = list(events_among(record, MILESTONES) if outline else record.events())
            self.start = self.events[0]
            if self.start["type"] != "run_started":
                raise ValueError
            self.sittings: list[Sitting] = []
            for event in self.events:
                if event["type"] in OPENINGS:
                    if event["version"] > JOURNAL_VERSION:
                        raise UsageError(f"run {self.id} was made by a newer DevAssist; upgrade")
                    self.sittings.append(Sitting([]))
                self.sittings[-1].events.append(event)
            self.result = self.sittings[-1].result
            self.applying = applying_among(self.events)
            self.project = Path(self.start["project"])

    @property
    def was_undone(self) -> bool:
        return not self.applying and bool(self.sittings[-1].last("undone"))

    @property
    def was_discarded(self) -> bool:
        decisions = self.sittings[-1].every("applied", "undone", "discarded")
        return bool(decisions) and decisions[-1]["type"] == "discarded"

    def usage(self) -> Usage:
        """Of all sittings. A result's already includes those before it."""
        if self._is_outline and not self.result:
            return History(self.record).usage()
        parts = [Usage(cost_usd=0)]
        for sitting in self.sittings:
            parts = [sitting.result.usage] if sitting.result else [*parts, sitting.usage_seen()]
        return total_usage(parts)


def event_in(line: bytes) -> Event | None:
    """None for a line that is torn or damaged."""
    with contextlib.suppress(ValueError, RecursionError):
        event = json.loads(line.decode("utf-8", "replace"))
        return event if isinstance(event, dict) and "type" in event else None
    return None


def events_among(record: RunRecord, types: Collection[str]) -> Iterator[Event]:
    """We write the type first, so the bulk of a journal need not be parsed."""
    with open(record.folder / "journal.jsonl", "rb") as journal:
        for line in journal:
            if (leading := _LEADING_TYPE.match(line)) and leading[1].decode() not in types:
                continue
            if (event := event_in(line)) and event["type"] in types:
                yield event


def applying_among(events: Iterable[Event]) -> Event | None:
    """The event that put the patch in the project, unless it was undone or never went in."""
    found = None
    for event in events:
        if event["type"] in ("applying", "applied"):
            found = event
        elif event["type"] == "loop_complete" and event["result"]["applied"]:
            found = found or event
        elif event["type"] == "undone" or (
            event["type"] == "loop_complete" and found and found["type"] == "applying"
        ):
            found = None
    return found


@contextlib.contextmanager
def reading(record: RunRecord) -> Iterator[None]:
    """Around code that takes a journal's events apart."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot read run {record.id}: {error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise UsageError(f"the journal of run {record.id} is damaged") from None


def histories_here() -> Iterator[History]:
    for record in runs_of(Path.cwd()):
        with contextlib.suppress(UsageError):
            yield History(record)


def chosen_run(run_id: str | None, fits: Callable[[History], object], wanted: str) -> RunRecord:
    """By its id, or this folder's latest that fits."""
    if run_id is not None:
        return find_run(run_id)
    for history in filter(fits, histories_here()):
        return history.record
    raise UsageError(
        f"no run in this folder {wanted}; give a run's id (see `devassist runs --all`)"
    )
