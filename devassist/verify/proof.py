"""The final check: the patch, on the original snapshot, in a fresh sandbox."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from ..errors import EnvironmentProblem
from ..project.patch import Change, Patch
from ..project.workspace import Workspace
from ..result import Counts, Status, SuiteSummary
from ..text import counted, some_of
from .baseline import Baseline
from .comparison import Comparison, compare
from .devassist_probe.selection import EXPECTED_FAILURE
from .flaky import flaky_among
from .obstacles import Obstacles
from .outcomes import COMMAND, CaseResult, SuiteRun, describe_failures
from .protection import Protection
from .sorting import SortedPatch, sort_patch
from .verdict import Verdict

WRONG_TYPE = re.compile(r"'(NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no")
MISSING_NAME = re.compile(
    r"ImportError|ModuleNotFoundError|NameError|has no attribute|hasattr\(|is not a function"
    r"|unexpected keyword argument|undefined reference|is not defined|Cannot find module"
)


class Proof:
    def __init__(
        self,
        baseline: Baseline,
        protection: Protection,
        obstacles: Obstacles,
        fresh: Callable[[Patch], AbstractContextManager[Workspace]],
        timeout: float,
    ) -> None:
        self._baseline, self._protection, self._obstacles = baseline, protection, obstacles
        self._fresh, self._timeout = fresh, timeout
        self._runs: dict[Patch, SuiteRun] = {(): baseline.run}

    def of_fix(self, patch: Patch, tests_may_change: bool) -> Verdict:
        parts = sort_patch(patch, self._protection, tests_may_change)
        # First without the added tests, which could otherwise help the user's tests to pass.
        after, comparison = self._compare(parts.code)
        if parts.added_tests and not comparison.broken:
            alone = comparison
            after, comparison = self._compare(parts.whole)
            comparison.still_failing |= alone.still_failing
            comparison.fixed = [name for name in comparison.fixed if name in alone.fixed]
        verdict = self._judge_fix(parts, after, comparison)
        if parts.dropped:
            note = (
                f"Changes were dropped: {some_of(parts.dropped)}. Those count as the tests, or"
                " their data or settings, which only --allow-test-edits lets a patch change."
            )
            verdict = dataclasses.replace(verdict, explanation=f"{verdict.explanation} {note}")
        return self._completed(verdict, tuple(parts.whole), after, comparison)

    def of_task(self, patch: Patch) -> Verdict:
        """A task may edit or remove tests, but must not break one that passed."""
        after, comparison = self._compare(patch)
        edited = {change.path for change in patch if self._protection.is_test_file(change.path)}
        for name, case in list(comparison.broken.items()):
            no_error = after.exit_code == 0 or not any(
                c.hides(case) for c in after.results.values()
            )
            if case.outcome != "failed" and case.file in edited and no_error:
                del comparison.broken[name]
        if comparison.broken:
            verdict = _breakage(comparison.broken)
        elif comparison.new_failing and len(edited) < len(patch):
            # A renamed test that fails is no new test.
            why = f"Beside its code the patch adds, failing, {_listed(comparison.new_failing)}."
            verdict = _rejection("new_tests_fail", why, comparison.new_failing)
            verdict = dataclasses.replace(verdict, status=Status.UNVERIFIED)
        else:
            notes = [f"Tests edited: {some_of(sorted(edited))}."] * bool(edited)
            if comparison.new_failing:
                notes.append(f"New tests that fail: {some_of(comparison.new_failing)}.")
            verdict = Verdict(Status.DONE, "no_test_broken", " ".join(notes))
        return self._completed(verdict, patch, after, comparison)

    def summary(self, after: SuiteRun, comparison: Comparison, patch: Patch) -> SuiteSummary:
        baseline = self._baseline
        return SuiteSummary(
            before=Counts(**baseline.run.counts()),
            after=Counts(**after.counts()),
            fixed=comparison.fixed,
            still_failing=[*comparison.still_failing, *comparison.new_failing],
            broken=list(comparison.broken),
            blocked=list(baseline.blocked | comparison.blocked),
            flaky=sorted(baseline.flaky),
            edited=[change.path for change in patch if self._protection.is_test_file(change.path)],
        )

    def untested_summary(self) -> SuiteSummary:
        return self.summary(*self._compare(()), ())

    def _judge_fix(self, parts: SortedPatch, after: SuiteRun, found: Comparison) -> Verdict:
        if found.broken and all("[XPASS" in case.message for case in found.broken.values()):
            marked = f"{some_of(found.broken)} now passes, but is marked as bound to fail."
            return Verdict(Status.UNVERIFIED, "needs_review", f"{marked} Unmark it.", is_final=True)
        if found.broken:
            return _breakage(found.broken)
        if found.new_failing:
            why = f"The patch adds, without passing, {_listed(found.new_failing)}."
            return _rejection("new_tests_fail", why, found.new_failing)
        if found.still_failing:
            why = f"Still failing: {some_of(found.still_failing, 3)}."
            verdict = _rejection("tests_fail", why, found.still_failing)
            if found.fixed:
                return dataclasses.replace(verdict, status=Status.PARTIAL, reason="some_tests_fail")
            return verdict
        if found.fixed and not after.with_outcome("passed"):
            return Verdict(Status.UNVERIFIED, "no_test_passes", "The files load, but no test ran.")
        if not parts.code:
            return Verdict(Status.NOT_FIXED, "no_change", "No code was changed.")
        if found.fixed:
            return Verdict(Status.FIXED, "tests_pass")
        found.fixed = self._reproductions(parts.added_tests, after) or [
            name
            for name in after.with_outcome("passed")
            if (was := self._baseline.run.results.get(name))
            and was.message.startswith(EXPECTED_FAILURE)
        ]
        if found.fixed:
            return Verdict(Status.FIXED, "reproduction_passes")
        return Verdict(
            Status.UNVERIFIED,
            "no_reproduction",
            "No test proves the change. That takes a new test which fails on the original code,"
            " for more than a missing name, and passes with the patch.",
        )

    def _reproductions(self, added_tests: Sequence[Change], after: SuiteRun) -> list[str]:
        if not added_tests:
            return []
        on_original = self._run(added_tests)
        before = self._baseline.run.results
        failed = [
            name
            for name in after.with_outcome("passed")
            if (case := on_original.results.get(name))
            and case.outcome == "failed"
            and (name not in before or before[name].outcome == "passed")
            and not self._lacks_only_a_name(case)
        ]
        flaky = self._flaky_with(added_tests, failed) if failed else set()
        return [name for name in failed if name not in flaky]

    def _flaky_with(self, changes: Sequence[Change], suspects: list[str]) -> set[str]:
        fresh = functools.partial(self._fresh, tuple(changes))
        with fresh() as workspace:
            return flaky_among(suspects, self._run(changes), self._baseline.suite, workspace, fresh)

    def _lacks_only_a_name(self, case: CaseResult) -> bool:
        in_the_code = case.origin and not self._protection.is_test_file(case.origin)
        said = case.detail if case.id == COMMAND else case.message
        return not in_the_code and not WRONG_TYPE.search(said) and bool(MISSING_NAME.search(said))

    def _compare(self, changes: Sequence[Change]) -> tuple[SuiteRun, Comparison]:
        after = self._run(changes)
        found = compare(
            self._baseline, after, tuple(changes), self._obstacles, self._protection.is_test_file
        )
        failed = [name for name, case in found.broken.items() if case.outcome == "failed"]
        if failed and len(failed) == len(found.broken) and not found.still_failing:
            flaky = self._flaky_with((), failed)
            self._baseline = dataclasses.replace(self._baseline, flaky=self._baseline.flaky | flaky)
            found.broken = {name: case for name, case in found.broken.items() if name not in flaky}
        return after, found

    def _run(self, changes: Sequence[Change]) -> SuiteRun:
        patch = tuple(changes)
        if patch not in self._runs:
            try:
                with self._fresh(patch) as workspace:
                    self._runs[patch] = self._baseline.suite.run(workspace, self._timeout)
            except EnvironmentProblem as problem:
                if problem.reason != "setup_failed":
                    raise
                # It worked without the patch, so this is the patch's doing: a build error, say.
                case = CaseResult(COMMAND, "failed", "", "--setup failed", str(problem), covers="")
                self._runs[patch] = SuiteRun({COMMAND: case}, "exit_code", 1, str(problem), 0)
        return self._runs[patch]

    def _completed(
        self, verdict: Verdict, patch: Patch, after: SuiteRun, comparison: Comparison
    ) -> Verdict:
        tests = self.summary(after, comparison, patch)
        needs = [
            f"{name} is blocked, for want of {need}." for name, need in comparison.blocked.items()
        ]
        explanation = " ".join(filter(None, [verdict.explanation, *needs[:3]]))
        return dataclasses.replace(verdict, explanation=explanation, patch=patch, tests=tests)


def _listed(cases: dict[str, CaseResult]) -> str:
    return f"{counted(len(cases), 'test')}: {some_of(cases, 3)}"


def _breakage(broken: dict[str, CaseResult]) -> Verdict:
    return _rejection("tests_broken", f"The patch breaks {_listed(broken)}.", broken)


def _rejection(reason: str, explanation: str, cases: dict[str, CaseResult]) -> Verdict:
    described = [
        dataclasses.replace(case, message=f"skipped ({case.message})")
        if case.outcome == "skipped"
        else case
        for case in cases.values()
    ]
    return Verdict(Status.NOT_FIXED, reason, explanation, describe_failures(described, 5000))
