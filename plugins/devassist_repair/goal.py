"""What a repair must achieve, from the project as it now stands."""

from dataclasses import dataclass
from typing import Any, Self

from devassist import CaseResult, SuiteRun, ToolContext

MAX_DESCRIBED = 20
COMMAND = "(the test command)"


def is_partial(run: SuiteRun) -> bool:
    """Whether the test run was cut short by its time, with no test hanging."""
    return run.timed_out and not run.hung


@dataclass(frozen=True)
class RepairGoal:
    """The failures that a repair must mend, and the tests that it may leave as they are."""

    failures: list[CaseResult]
    excused: frozenset[str]
    """Tests that did not pass at the baseline and need not, and a gate that is red."""
    run: SuiteRun
    """The run that showed the failures."""

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        """Find the goal from the baseline or, after an edit, from a new run of the tests."""
        baseline = ctx.tests.baseline_so_far
        not_passing = {*baseline.with_outcome("failed"), *baseline.with_outcome("skipped")}
        excused = frozenset(not_passing.difference(ctx.tests.required))
        run = baseline
        if ctx.revision:
            # Of a suite too slow to have ended yet, the file of a known failure must do.
            files = (baseline.results[name].file for name in ctx.tests.required)
            run = ctx.tests.run(next(files, "") if is_partial(baseline) else "")
        # An exit code that no test explains, such as a coverage gate's, points at no faulty line.
        # The edit most likely to change it is one that deletes the user's new work.
        if COMMAND in run.with_outcome("failed") and len(run.results) > 1:
            excused |= {COMMAND}
        failures = [run.results[name] for name in run.with_outcome("failed") if name not in excused]
        return cls(failures, excused, run)

    def is_met_by(self, run: SuiteRun) -> bool:
        """Whether every failure is mended, and nothing is broken."""
        needed = {*self.run.with_outcome("passed")}
        needed.update(failure.id for failure in self.failures if failure.covers is None)
        unmet = {*run.with_outcome("failed"), *run.with_outcome("unreported")}
        unmet |= needed.difference(run.with_outcome("passed"))
        return bool(run.results) and unmet <= self.excused

    def is_advanced_by(self, run: SuiteRun) -> bool:
        """Whether some failure is mended, and nothing is broken."""
        passed = {*run.with_outcome("passed")}
        is_whole = passed >= {*self.run.with_outcome("passed")} - self.excused
        return is_whole and any(failure.id in passed for failure in self.failures)

    def as_params(self) -> dict[str, Any]:
        """The goal as JSON, for the drivers in the sandbox."""
        return {
            "failing": [failure.id for failure in self.failures],
            "failures": [
                {"id": each.id, "file": each.file, "message": each.message, "detail": each.detail}
                for each in self.failures[:MAX_DESCRIBED]
            ],
            "cut_short": [f.id for f in self.failures if f.may_be_slow],
            "passing": self.run.with_outcome("passed"),
            "excused": sorted(self.excused),
            # A run that hung says nothing about how long the tests need.
            "suite_seconds": 1.0 if self.run.timed_out else self.run.seconds,
        }
