"""What an edit achieves in clean forks, asking the tests most likely to say no first."""

from __future__ import annotations

import contextlib
import fcntl
import time
from functools import partial
from typing import Any, Iterator, Sequence

from ..edits.candidates import CandidateEdit
from ..runner.probe import params
from ..source import Read
from ..trials.constants import rebindable
from ..trials.timed_tests import (
    DURATIONS,
    FAILING,
    PASSED,
    PASSING,
    TimedResult,
    run_tests,
    seconds_to_wait,
)
from ..trials.trial_runner import EditTrial, TrialRunner

MAX_FAILING_FIRST = 20


class EditJudge:
    """Runs the tests on a candidate in rounds: the failing ones, related ones, then all."""

    def __init__(self, runner: TrialRunner, read: Read, deadline: float, lock_file: int) -> None:
        self._runner, self._read, self._deadline = runner, read, deadline
        self._lock_file = lock_file
        """An open file that the workers lock."""
        traced = [test for test in params["failing"] if test in DURATIONS]
        self.failing: list[str] = sorted(traced, key=DURATIONS.__getitem__)
        """The failing tests that were traced, the cheapest first."""
        self.rejecters: list[str] = []
        """Other tests that have failed on an edit, the latest first."""
        self._fails_unedited: dict[tuple[str, bool], bool] = {}

    def is_warm(self, candidate: CandidateEdit) -> bool:
        """Whether the edit can be swapped into the imported project, with no fresh import."""
        return bool(candidate.function_line or rebindable(candidate, self._read))

    def still_failing(self, candidate: CandidateEdit, lead: str) -> frozenset[str] | None:
        """The traced failures that the edit leaves. None if it does not even mend `lead`."""
        if params["cannot_import"] or not self.failing:
            return frozenset() if self._tests(candidate, None).verdict == PASSED else None
        lead_in = params["lead_in"]
        others = [test for test in self.failing if test != lead and test not in lead_in]
        tests = list(dict.fromkeys([*lead_in, lead, *others]))
        outcome = self._tests(candidate, tests, frozenset(others))
        if outcome.verdict in others:  # It hung, and those after it never ran.
            return frozenset((*outcome.tolerated, *others[others.index(outcome.verdict) :]))
        return frozenset(outcome.tolerated) if outcome.verdict == PASSED else None

    def check_related(self, candidate: CandidateEdit) -> frozenset[str] | None:
        """The untraced failures that remain. None if a test that covers the edit breaks.

        They run out of their order, so a test that needs another before it is set aside.
        """
        if params["cannot_import"] or not self.failing:
            return frozenset()
        untraced = [test for test in params["failing"] if test not in self.failing]
        untraced = untraced[:: len(untraced) // MAX_FAILING_FIRST + 1]
        related = (*self.rejecters, *params["covering"][candidate.suspect], *untraced)
        tests = list(dict.fromkeys(related))
        while tests:
            verdict, tolerated = self._tests(candidate, tests, FAILING)
            if verdict == PASSED or verdict in untraced:
                return FAILING.intersection((*tolerated, verdict))
            if verdict not in tests:
                return None
            if not self._fails_anyway(candidate, verdict):
                self.rejecters = _with_first(verdict, self.rejecters)
                return None
            tests.remove(verdict)
        return frozenset()

    def check_all(self, candidate: CandidateEdit, left: frozenset[str]) -> tuple[bool, bool]:
        """Whether the edit may stand, and whether the whole suite was seen to pass with it."""
        if params["cannot_import"] or not self.failing:
            return True, True
        verdict = self._tests(candidate, None, FAILING if left else left).verdict
        if verdict not in PASSING:
            return verdict == PASSED or bool(left and verdict in FAILING), not left
        if self._fails_anyway(candidate, verdict, in_order=True):
            return True, False
        self.rejecters = _with_first(verdict, self.rejecters)
        return False, False

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Keep the other workers out of this block.

        Few edits get to the other tests, and any of those may use a fixed file or port.
        """
        fcntl.lockf(self._lock_file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self._lock_file, fcntl.LOCK_UN)

    def run(
        self, route_of: CandidateEdit | None, trial: EditTrial, extra_seconds: float = 0
    ) -> Any:
        """Run a trial by the route that `route_of` needs, and return what its job posted."""
        seconds = seconds_to_wait(trial.tests) + extra_seconds
        return self._runner.run(trial, seconds, warm=not route_of or self.is_warm(route_of))

    def _fails_anyway(self, candidate: CandidateEdit, test: str, in_order: bool = False) -> bool:
        """Whether a test fails in a fork with no edit. Such a test is left to the host."""
        if (test, in_order) not in self._fails_unedited:
            earlier = params["passing"][: params["passing"].index(test)] if in_order else []
            tests = [*earlier, test]
            job = partial(run_tests, tests=tests, may_fail=frozenset(earlier))
            outcome = self.run(candidate, EditTrial(job, None, tests)) or TimedResult()
            is_late = time.monotonic() >= self._deadline
            self._fails_unedited[test, in_order] = outcome.verdict != PASSED and not is_late
        return self._fails_unedited[test, in_order]

    def _tests(
        self,
        candidate: CandidateEdit,
        tests: Sequence[str] | None,
        may_fail: frozenset[str] = frozenset(),
    ) -> TimedResult:
        job = partial(run_tests, tests=tests, may_fail=may_fail)
        return self.run(candidate, EditTrial(job, candidate, tests or ())) or TimedResult()


def _with_first(test: str, tests: list[str]) -> list[str]:
    return list(dict.fromkeys([test, *tests]))
