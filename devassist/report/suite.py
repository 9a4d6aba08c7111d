"""The tests before and after."""

from dataclasses import dataclass

from ..result import Counts, Status
from .fields import Fields
from .journal import Journal
from .verdict import Tone

GROUPS: dict[str, tuple[str, Tone]] = {
    "broken": ("Broken by the patch", "bad"),
    "still_failing": ("Still failing", "bad"),
    "fixed": ("Now passing", "good"),
    "already_failing": ("Failing before too, and not the task", "doubtful"),
    "blocked": ("Blocked, for want of something", "doubtful"),
    "flaky": ("Flaky", "doubtful"),
    "edited": ("Test files changed", "doubtful"),
}
CHECKED = (Status.FIXED, Status.DONE, Status.PARTIAL, Status.UNVERIFIED, Status.CONFLICT)


@dataclass(frozen=True)
class Group:
    title: str
    tone: Tone
    names: list[str]


@dataclass(frozen=True)
class Suite:
    command: str
    stages: dict[str, Counts]
    groups: list[Group]
    note: str = ""


def suite_of(journal: Journal) -> Suite | None:
    result, baseline = journal.result, journal.last("baseline")
    tests, command = result.part("tests"), baseline.text("command")
    if not tests:
        before, failing = _counts(baseline), baseline.texts("required")
        groups = [Group("Failing at the start", "bad", failing)] if failing else []
        return (
            Suite(command, {"Before": before}, groups) if before.passed or before.failed else None
        )
    before, after = _counts(tests.part("before")), _counts(tests.part("after"))
    groups = [Group(*GROUPS[name], tests.texts(name)) for name in GROUPS if tests.texts(name)]
    if not result.texts("changed"):
        return Suite(command, {"Before": before}, groups)
    # An untested patch is recorded with `after` equal to `before`, which is no measurement.
    differs = after != before or tests.texts("fixed") or tests.texts("broken")
    if differs or result.text("status") in CHECKED:
        return Suite(command, {"Before": before, "After": after}, groups, _gaps(tests, baseline))
    note = "The patch changed no test's outcome, or was not tested."
    return Suite(command, {"Before": before}, groups, note)


def _gaps(tests: Fields, baseline: Fields) -> str:
    notes = []
    if skipped := tests.part("after").count("skipped"):
        notes.append(f"Skipped: {skipped}.")
    if not_run := tests.count("not_run"):
        notes.append(f"Not run with the patch: {not_run}.")
    if baseline.count("not_run"):
        notes.append("Before counts only what was run on the original.")
    return " ".join(notes)


def _counts(fields: Fields) -> Counts:
    return Counts(passed=fields.count("passed"), failed=fields.count("failed"))
