"""The events of one run, ready to be asked about."""

from collections.abc import Iterable

from ..errors import UsageError
from ..journal.store import JOURNAL_VERSION, RunRecord
from .fields import Fields


class Journal:
    def __init__(self, run: str, events: Iterable[object]) -> None:
        self.run = run
        self.events = [event for event in map(Fields, events) if event]
        self.start = self.events[0] if self.events else Fields()
        if self.start.count("version") > JOURNAL_VERSION:
            raise UsageError(f"run {run} was made by a newer DevAssist; upgrade to report on it")
        if self.start.type != "run_started" or not self.start.count("version"):
            raise UsageError(f"the journal of run {run} is damaged: its first event is missing")
        self.result = self.last("loop_complete").part("result")
        self._began = self.start.number("time") or 0
        self.seconds = max(map(self.time_of, self.events))

    @classmethod
    def of(cls, record: RunRecord) -> "Journal":
        try:
            return cls(record.id, record.events())
        except OSError as error:
            raise UsageError(f"cannot read run {record.id}: {error.strerror}") from None

    def every(self, event_type: str) -> list[Fields]:
        return [event for event in self.events if event.type == event_type]

    def last(self, event_type: str) -> Fields:
        return next(reversed(self.every(event_type)), Fields())

    def time_of(self, event: Fields) -> float:
        """In seconds from the start of the run."""
        return max(0, (event.number("time") or 0) - self._began)
