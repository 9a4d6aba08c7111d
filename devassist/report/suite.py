"""The tests before and after."""

from dataclasses import dataclass, replace

from ..result import Counts, Status
from .fields import Fields
from .headline import Tone
from .journal import Journal

STILL_FAILING = "Still failing"
GROUPS: dict[str, tuple[str, Tone]] = {
    "broken": ("Broken by the patch", "bad"),
    "still_failing": (STILL_FAILING, "bad"),
    "fixed": ("Now passing", "good"),
    "already_failing": ("Failing before too, and not the task", "doubtful"),
    "blocked": ("Blocked, for want of something", "doubtful"),
    "flaky": ("Flaky", "doubtful"),
    "edited": ("Test files changed", "doubtful"),
}
CHECKED = (Status.FIXED, Status.DONE, Status.PARTIAL, Status.UNVERIFIED, Status.CONFLICT)
UNCHECKED = "Last measured, unchecked"
DID_NOT_RUN = "The tests did not run."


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

    @property
    def seems_worse(self) -> bool:
        """Whether more tests failed when the unchecked edits were last tried."""
        last = self.stages.get(UNCHECKED)
        return bool(last and last.failed > self.stages["Before"].failed)


def suite_of(journal: Journal) -> Suite | None:
    result, baseline = journal.result, journal.last("baseline")
    tests, command = result.part("tests"), baseline.text("command")
    if baseline and journal.could_not_start(baseline):
        return Suite(command, {}, [], DID_NOT_RUN)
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
    if _had_its_final_check(journal):
        return Suite(command, {"Before": before}, groups, "The patch changed no test's outcome.")
    title = "Failing at the start"
    groups = [replace(g, title=title) if g.title == STILL_FAILING else g for g in groups]
    if not (measured := journal.last("tests_run")):
        return Suite(command, {"Before": before}, groups, "The patch was not tested.")
    note = (
        "The patch had no final check. The last figures are from the model's own sandbox, and may"
        " leave out tests or later edits."
    )
    return Suite(command, {"Before": before, UNCHECKED: _counts(measured)}, groups, note)


def _had_its_final_check(journal: Journal) -> bool:
    checks = [each for each in journal.every("verification") if each.texts("changed")]
    if any(check.text("status") in (Status.PARTIAL, Status.UNVERIFIED) for check in checks):
        return True  # A run that breaks off keeps such a patch, not the edits made since.
    ended_on_a_verdict = journal.result.text("status") in (Status.NOT_FIXED, Status.LIMIT)
    untested = ("gave_up", "syntax_error", "max_")
    return ended_on_a_verdict and any(not c.text("reason").startswith(untested) for c in checks)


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
    return Counts(**{name: fields.count(name) for name in ("passed", "failed", "skipped")})
