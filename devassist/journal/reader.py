"""The one reader of journals. Older shapes of an event are upgraded here, and nowhere else."""

import contextlib
import dataclasses
import itertools
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ..events.codec import event_from
from ..events.types import (
    JOURNAL_VERSION,
    NOT_STARTED,
    Applied,
    Applying,
    BaselineTaken,
    Discarded,
    EditsRecorded,
    Event,
    ModelReplied,
    PluginEvent,
    RunEnded,
    RunResumed,
    RunStarted,
    SegmentStarted,
    ToolEnded,
    ToolStarted,
    Undone,
)
from ..project.patch import packed
from ..project.scan import repository_root
from ..result import Result, Usage, total_usage
from ..util.errors import UsageError
from .run_record import RunRecord

E = TypeVar("E", bound=Event)
MILESTONES = (RunStarted, RunResumed, Applying, RunEnded, Applied, Undone, Discarded)
"""Enough to tell how a run ended and what became of its patch, and much quicker to read."""
_LEADING_TYPE = re.compile(rb'\{"type": "(\w+)"')


@dataclass
class EventList:
    """Events in their order, to be picked by class."""

    events: list[Event]

    def every(self, cls: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, cls)]

    def last(self, cls: type[E]) -> E | None:
        return next((event for event in reversed(self.events) if isinstance(event, cls)), None)


class Segment(EventList):
    """A run's events from a start or a resume up to the next resume."""

    @property
    def opening(self) -> SegmentStarted:
        """The event that started or resumed the run."""
        return self.every(SegmentStarted)[0]

    @property
    def message(self) -> str | None:
        """What the user added with it, if it is a follow-up."""
        return self.opening.message if isinstance(self.opening, RunResumed) else None

    @property
    def result(self) -> Result | None:
        """The segment's result. None if it was killed, or is still going."""
        ending = self.last(RunEnded)
        return ending.result if ending else None

    def usage_seen(self) -> Usage:
        """What it spent, by its events, for a segment that has no result."""
        calls = self.every(ModelReplied)
        output = sum(call.usage.output_tokens for call in calls if call.usage)
        return Usage(
            input_tokens=calls[-1].total_tokens - output if calls else 0,
            output_tokens=output,
            cost_usd=calls[-1].total_cost_usd if calls else 0,
            tool_calls=len(self.every(ToolEnded)),
            seconds=max(event.time for event in self.events) - self.opening.time,
        )


class Journal(EventList):
    """A run's events, in segments."""

    def __init__(self, record: RunRecord, events: list[Event]) -> None:
        super().__init__(events)
        self.record, self.id = record, record.id
        self.segments = segments_of(events)
        self.start = self.segments[0].opening
        self.project = Path(self.start.project)
        self.result = self.segments[-1].result
        self.messages = [segment.message for segment in self.segments if segment.message]

    @classmethod
    def read(cls, record: RunRecord, only: Collection[type[Event]] | None = None) -> "Journal":
        """Read the journal, or `only` some classes of event beside the milestones.

        Raises `UsageError` if it is unreadable, damaged or of a later version.
        """
        try:
            events = read_events(record, None if only is None else (*MILESTONES, *only))
        except OSError as error:
            raise UsageError(f"cannot read run {record.id}: {error.strerror}") from None
        essential = {cls.type for cls in (RunStarted, RunResumed, RunEnded)}
        misfits = [e for e in events if isinstance(e, PluginEvent) and e.name in essential]
        versions = [e.version for e in events if isinstance(e, SegmentStarted)]
        if any(version > JOURNAL_VERSION for version in versions):
            raise UsageError(f"run {record.id} was made by a newer DevAssist; upgrade")
        if misfits or not events or not isinstance(events[0], RunStarted):
            raise UsageError(f"the journal of run {record.id} is damaged")
        return cls(record, events)

    def usage(self) -> Usage:
        """What all segments spent. Those with no result need their model and tool events read."""
        parts = [Usage(cost_usd=0)]
        for segment in self.segments:
            # A result's usage already includes that of the segments before it.
            parts = [segment.result.usage] if segment.result else [*parts, segment.usage_seen()]
        return total_usage(parts)


def segments_of(events: list[Event]) -> list[Segment]:
    """The events, cut at each start or resume. Any before the first start are left out."""
    segments: list[Segment] = []
    for event in events:
        if isinstance(event, SegmentStarted):
            segments.append(Segment([]))
        if segments:
            segments[-1].events.append(event)
    return segments


def read_events(record: RunRecord, only: Collection[type[Event]] | None = None) -> list[Event]:
    """Whatever events the file holds, in today's shapes. Raises `OSError`."""
    wanted = None if only is None else {cls.type for cls in only}
    with open(record.journal_path, "rb") as journal:
        found = (_fields_in(line, wanted) for line in journal)
        return list(_upgraded([event_from(fields) for fields in found if fields], record))


def start_of(record: RunRecord) -> RunStarted | None:
    """The journal's first event, as it was stored. None if the run has not begun."""
    with contextlib.suppress(OSError), open(record.journal_path, "rb") as journal:
        first = next(filter(None, map(_fields_in, journal)), None)
        if first and isinstance(event := event_from(first), RunStarted):
            return event
    return None


class StoredEvent(NamedTuple):
    """An event as its line has it."""

    line: int
    fields: dict[str, Any]


class Tail:
    """Follows a journal that is still being written."""

    def __init__(self, record: RunRecord, after_line: int) -> None:
        self._path, self._after_line = record.journal_path, after_line
        self._offset = self._lines = 0

    def news(self) -> list[StoredEvent]:
        """The events that have been added since the last call."""
        found = []
        with contextlib.suppress(FileNotFoundError), open(self._path, "rb") as journal:
            journal.seek(self._offset)
            for line in journal:
                if not line.endswith(b"\n"):
                    break  # The rest of it is on its way.
                self._offset, self._lines = self._offset + len(line), self._lines + 1
                if self._lines > self._after_line and (fields := _fields_in(line)):
                    found.append(StoredEvent(self._lines, fields))
        return found


@contextlib.contextmanager
def reading(record: RunRecord) -> Iterator[None]:
    """Report damage plainly, around code that takes apart an event's free-form fields."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, OSError):
        raise UsageError(f"the journal of run {record.id} is damaged") from None


def _fields_in(line: bytes, wanted: Collection[str] | None = None) -> dict[str, Any] | None:
    """The line's event as a dict. None if it is torn, damaged or not wanted."""
    if (
        wanted is not None
        and (lead := _LEADING_TYPE.match(line))
        and lead[1].decode() not in wanted
    ):
        return None  # Without parsing it, since such lines are the bulk of a journal.
    with contextlib.suppress(ValueError, RecursionError):
        fields = json.loads(line.decode("utf-8", "replace"))
        if isinstance(fields, dict) and isinstance(fields.get("type"), str):
            return fields if wanted is None or fields["type"] in wanted else None
    return None


def _upgraded(events: list[Event], record: RunRecord) -> Iterator[Event]:
    """Supply what earlier releases did not write, where a field's default cannot."""
    ending = EventList(events).last(RunEnded)
    has_edits = is_applying = is_offline = False
    before_an_ending = {
        id(event)
        for segment in segments_of(events)
        if segment.result
        for event in itertools.takewhile(lambda e: not isinstance(e, RunEnded), segment.events)
    }
    for event in events:
        match event:
            case Applied() | Undone() | Discarded() if id(event) in before_an_ending:
                # A person acts only once a run has ended. Plugins could once emit these types.
                event = PluginEvent(name=f"plugin.{event.type}", fields={}, time=event.time)
            case SegmentStarted():
                is_applying, is_offline = False, event.model == "offline"
                if event.project and not event.root:
                    root = repository_root(Path(event.project))
                    event = dataclasses.replace(event, root=str(root))
            case BaselineTaken(problem=None, passed=0) if (
                ending and ending.result.reason in NOT_STARTED
            ):
                # Only the result said that the tests could not start.
                event = dataclasses.replace(event, problem=ending.result.reason)
            case ToolStarted():
                has_edits = False
            case EditsRecorded():
                has_edits = True
            case ToolEnded(name="find_small_fix", is_error=False) if is_offline:
                # The search's edits were not recorded, but under `offline` they are the patch.
                if not has_edits:
                    with contextlib.suppress(UsageError):
                        yield EditsRecorded(time=event.time, changes=packed(record.load_patch()[1]))
            case Applying():
                is_applying = True
            case RunEnded() if event.result.applied and not is_applying:
                yield Applying(time=event.time, result=event.result)
        yield event
