"""The report's section on the tests, before the patch and with it."""

from dataclasses import dataclass, replace

from ..events.types import BaselineTaken, SuiteCounted, SuiteRan, Verified
from ..journal.reader import Journal
from ..result import Counts, Result, Status, SuiteSummary
from .headline import Tone

STILL_FAILING, AT_THE_START = "Still failing", "Failing at the start"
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
class OutcomeGroup:
    """The tests that share an outcome, such as those that the patch broke."""

    title: str
    tone: Tone
    names: list[str]


@dataclass(frozen=True)
class SuiteSection:
    """The test command, the counts at each stage, and the tests worth naming."""

    command: str
    stages: dict[str, Counts]
    groups: list[OutcomeGroup]
    note: str = ""

    @property
    def seems_worse(self) -> bool:
        """Whether more tests failed when the unchecked edits were last tried."""
        last = self.stages.get(UNCHECKED)
        return bool(last and last.failed > self.stages["Before"].failed)


def suite_of(journal: Journal) -> SuiteSection | None:
    """What the run knows of the tests. None if that is nothing."""
    result, baseline = journal.result, journal.last(BaselineTaken)
    command = baseline.command if baseline else ""
    if baseline and baseline.could_not_start:
        return SuiteSection(command, {}, [], DID_NOT_RUN)
    if not (result and (tests := result.tests)):
        if not (baseline and (baseline.passed or baseline.failed)):
            return None
        groups = [OutcomeGroup(AT_THE_START, "bad", baseline.required)] if baseline.required else []
        return SuiteSection(command, {"Before": _counts(baseline)}, groups)
    stages = {"Before": tests.before}
    groups = [
        OutcomeGroup(*GROUPS[name], getattr(tests, name)) for name in GROUPS if getattr(tests, name)
    ]
    if not result.changed:
        return SuiteSection(command, stages, groups)
    # An untested patch is recorded with `after` equal to `before`, which is no measurement.
    if tests.after != tests.before or tests.fixed or tests.broken or result.status in CHECKED:
        return SuiteSection(
            command, stages | {"After": tests.after}, groups, _gaps(tests, baseline)
        )
    if _had_its_final_check(result, journal.every(Verified)):
        return SuiteSection(command, stages, groups, "The patch changed no test's outcome.")
    groups = [replace(g, title=AT_THE_START) if g.title == STILL_FAILING else g for g in groups]
    if not (measured := journal.last(SuiteRan)):
        return SuiteSection(command, stages, groups, "The patch was not tested.")
    note = (
        "The patch had no final check. The last figures are from the model's own sandbox, and may"
        " leave out tests or later edits."
    )
    return SuiteSection(command, stages | {UNCHECKED: _counts(measured)}, groups, note)


def _had_its_final_check(result: Result, verdicts: list[Verified]) -> bool:
    checks = [each for each in verdicts if each.changed]
    if any(check.status in (Status.PARTIAL, Status.UNVERIFIED) for check in checks):
        return True  # A run that breaks off keeps such a patch, not the edits made since.
    ended_on_a_verdict = result.status in (Status.NOT_FIXED, Status.LIMIT)
    untested = ("gave_up", "syntax_error", "max_")
    return ended_on_a_verdict and any(not check.reason.startswith(untested) for check in checks)


def _gaps(tests: SuiteSummary, baseline: BaselineTaken | None) -> str:
    notes = []
    if tests.after.skipped:
        notes.append(f"Skipped: {tests.after.skipped}.")
    if tests.not_run:
        notes.append(f"Not run with the patch: {tests.not_run}.")
    if baseline and baseline.not_run:
        notes.append("Before counts only what was run on the original.")
    return " ".join(notes)


def _counts(event: SuiteCounted) -> Counts:
    return Counts(passed=event.passed, failed=event.failed, skipped=event.skipped)
