"""A run's kept patch, and how it stands in the project, judged by the files as they are."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from ..events.bus import OPENINGS, Event
from ..project.apply import content_at, is_in_place
from ..project.patch import Change, Patch
from ..project.scan import repository_root
from ..util.errors import UsageError
from .basis import Basis
from .reader import MILESTONES, applying_among, events_among, reading
from .receipt import Receipt, read_receipt
from .run_record import RunRecord, all_runs

Fate = Literal["waiting", "applied", "undone", "discarded"]


@dataclass(frozen=True)
class PatchState:
    """How a patch stands at one moment."""

    fate: Fate
    is_own: bool = False
    """This run wrote the patch, and no undo has followed. The files may have changed since."""
    clashes: tuple[str, ...] = ()
    """Its files that are neither as it found them nor as it leaves them."""
    lacking: tuple[str, ...] = ()
    """Its files that are as it found them."""


class KeptPatch:
    """What a run's folder says of its patch. The project is read only by the methods."""

    def __init__(self, record: RunRecord) -> None:
        """Raises `UsageError` if there is no patch, or it is damaged."""
        self.record = record
        self.project, self.patch = record.load_patch()
        events: list[Event] = []
        with contextlib.suppress(OSError):
            events += events_among(record, MILESTONES)
        openings = [n for n, event in enumerate(events) if event["type"] in OPENINGS]
        sitting = events[openings[-1] :] if openings else events
        self._opening = sitting[0] if openings else {}
        self.last_event = sitting[-1]["type"] if sitting else ""
        with reading(record):
            endings = [event["result"] for event in sitting if event["type"] == "loop_complete"]
            tests = endings[-1].get("tests") if endings else None
            self.broken: list[str] = tests["broken"] if tests else []
            self._receipt = read_receipt(record) or applying_among(sitting)
            settings = self._opening.get("settings", {})
            self._exclude = list(settings.get("exclude", ()))
            only_looked = settings.get("dry_run") or settings.get("check")
        self._may_have_applied = not (endings or only_looked or self.last_event == "undone")

    @classmethod
    def find(cls, record: RunRecord) -> Self | None:
        with contextlib.suppress(UsageError):
            return cls(record)
        return None

    def receipt(self) -> Receipt | None:
        """Set if this run wrote the patch. With no record of its end, the files must tell."""
        if not self._receipt and self._may_have_applied and is_in_place(self.project, self.patch):
            return {"time": self._opening.get("time", 0)}
        return self._receipt

    def written(self) -> Patch:
        """The changes that this run made, without those that it found already made."""
        receipt = self.receipt()
        return tuple(c for c in self.patch if receipt and c.path not in receipt.get("found", ()))

    def state(self) -> PatchState:
        is_own, is_there = bool(self.receipt()), self.project.is_dir()
        missing = [c for c in self.patch if is_there and not is_in_place(self.project, (c,))]
        lacking = tuple(
            path
            for path, before, _ in missing
            if content_at(self.project, path) == (before and before.content)
        )
        fate: Fate = "undone" if is_own or self.last_event == "undone" else "waiting"
        if is_there and (not missing or any(map(self._is_partly_held, self.written()))):
            fate = "applied"
        elif self.last_event == "discarded":
            fate = "discarded"
        elif is_own and not is_there:
            fate = "applied"  # Nothing is left to say otherwise.
        clashes = tuple(change.path for change in missing if change.path not in lacking)
        return PatchState(fate, is_own, clashes, lacking)

    def changes_since_proof(self) -> list[str]:
        """The project's other files that differ from those of the run, or did when it was applied."""
        if (receipt := self.receipt()) and self.state().fate == "applied":
            return list(receipt.get("changed", ()))
        if not self.project.is_dir():
            return []
        began = self._opening.get("time", 0)
        root = repository_root(self.project)
        basis = Basis.load(self.record) or Basis(self.project, root, began, exclude=self._exclude)
        try:
            return sorted({*basis.changes()} - {change.path for change in self.patch})
        except UsageError:  # It has outgrown what a run can take.
            return ["."]

    def is_stale(self) -> bool:
        """Whether a check of the patch no longer speaks for the project that it would go into."""
        state = self.state()
        return bool((state.clashes and state.fate != "applied") or self.changes_since_proof())

    def later_holders(self) -> dict[str, str]:
        """Each file that this run wrote and a later run's applied patch now holds, with that run."""
        since = (self.receipt() or {}).get("time", 0)
        written = {self.project / change.path: change.path for change in self.written()}
        holders = {}
        for start, record in all_runs():
            folder = Path(str(start.get("project")))
            is_near = any(path.is_relative_to(folder) for path in written)
            other = KeptPatch.find(record) if is_near and record.id != self.record.id else None
            if other and (other.receipt() or {}).get("time", 0) > since:
                for change in other.patch:
                    path = other.project / change.path
                    if path in written and is_in_place(other.project, (change,)):
                        holders[written[path]] = record.id
        return holders

    def _is_partly_held(self, change: Change) -> bool:
        """Whether a file that may have been edited further still has something of its change."""
        if is_in_place(self.project, (change,)):
            return True
        content = content_at(self.project, change.path)
        if content is None or change.after is None:
            return False
        before = Counter(change.before.content.splitlines() if change.before else ())
        after, now = Counter(change.after.content.splitlines()), Counter(content.splitlines())
        if added := [line for line in after - before if line.strip()]:
            return any(now[line] > before[line] for line in added)
        return any(now[line] < before[line] for line in before - after)
