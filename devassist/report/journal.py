"""The events of one run, ready to be asked about."""

from collections.abc import Iterable

from ..events.describe import NOT_STARTED
from ..journal.run_record import JOURNAL_VERSION, RunRecord
from ..util.errors import UsageError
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
        ending = self.last("loop_complete", "run_resumed")  # A resumed run has not ended yet.
        self.result = ending.part("result")
        self._seconds: dict[int, float] = {}
        began, latest = 0.0, 0.0
        for event in self.events:  # The pause before a sitting is no part of the run.
            now = event.number("time") or 0
            began = now - latest if event is self.start or event.type == "run_resumed" else began
            if event.type not in ("applied", "undone", "discarded"):
                latest = max(latest, now - began)
            self._seconds[id(event)] = min(latest, max(0, now - began))
        self.seconds = latest

    @classmethod
    def of(cls, record: RunRecord) -> "Journal":
        try:
            return cls(record.id, record.events())
        except OSError as error:
            raise UsageError(f"cannot read run {record.id}: {error.strerror}") from None

    def every(self, *types: str) -> list[Fields]:
        return [event for event in self.events if event.type in types]

    def last(self, *types: str) -> Fields:
        return next(reversed(self.every(*types)), Fields())

    def could_not_start(self, baseline: Fields) -> bool:
        """Whether a `baseline` event counts a command that ran no test as one failure."""
        problem = baseline.text("problem")
        if "problem" not in baseline.names():  # An older journal tells only at its end.
            problem = self.result.text("reason")
        return problem in NOT_STARTED and not baseline.count("passed")

    def time_of(self, event: Fields) -> float:
        """In seconds from the start of the run."""
        return self._seconds[id(event)]
