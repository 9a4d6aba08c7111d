"""Whether an edit passes, asking the tests most likely to say no first."""

from __future__ import annotations

import contextlib
import fcntl
import time
from typing import Iterator

from .candidates import Candidate
from .probe import params
from .trials import PASSED, Bench, Trial

QUICK_SUITE_SECONDS = 4.0
"""A slower suite is run whole only for the best edits, by the host."""
MAX_FAILING_FIRST = 20


class Judge:
    def __init__(self, bench: Bench, deadline: float, turn: int) -> None:
        self._bench = bench
        self._deadline = deadline
        self._turn = turn
        """An open file that the lanes lock."""
        durations = params["durations"]
        traced = [test for test in params["failing"] if test in durations]
        self._failing: list[str] = sorted(traced, key=durations.get)
        self._rejecters: list[str] = []
        """Other tests that have failed on an edit, the latest first."""
        self._fails_unedited: dict[tuple[str, bool], bool] = {}

    def passes(self, candidate: Candidate) -> bool:
        if params["cannot_import"] or not self._failing:
            return self._passes_all(candidate)
        lead_in = params["lead_in"]
        failing = [test for test in self._failing if test not in lead_in]
        verdict = self._run(candidate, Trial(candidate, lead_in + failing))
        if verdict != PASSED:
            if verdict in self._failing and not lead_in:
                self._failing = _with_first(verdict, self._failing)
            return False
        with self._alone():
            is_slow = params["suite_seconds"] > QUICK_SUITE_SECONDS
            return self._passes_related(candidate) and (is_slow or self._passes_all(candidate))

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """Few edits get this far, and any of the other tests may use a fixed file or port."""
        fcntl.lockf(self._turn, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self._turn, fcntl.LOCK_UN)

    def _passes_related(self, candidate: Candidate) -> bool:
        """Out of their order, so a test that needs another before it is set aside."""
        untraced = [test for test in params["failing"] if test not in self._failing]
        related = (*self._rejecters, *untraced[:MAX_FAILING_FIRST])
        tests = list(dict.fromkeys((*related, *params["covering"][candidate.suspect])))
        while tests:
            verdict = self._run(candidate, Trial(candidate, tests))
            if verdict == PASSED:
                break
            if verdict not in tests:
                return False
            if verdict in untraced or not self._fails_anyway(candidate, verdict):
                self._rejecters = _with_first(verdict, self._rejecters)
                return False
            tests.remove(verdict)
        return True

    def _passes_all(self, candidate: Candidate) -> bool:
        verdict = self._run(candidate, Trial(candidate, None))
        if verdict not in params["passing"] or params["cannot_import"]:
            return verdict == PASSED
        self._rejecters = _with_first(verdict, self._rejecters)
        return self._fails_anyway(candidate, verdict, in_order=True)

    def _fails_anyway(self, candidate: Candidate, test: str, in_order: bool = False) -> bool:
        """Some tests cannot pass in a fork. They are left to the host's confirmation."""
        if (test, in_order) not in self._fails_unedited:
            earlier = params["passing"][: params["passing"].index(test)] if in_order else []
            verdict = self._run(candidate, Trial(None, [*earlier, test], len(earlier)))
            self._fails_unedited[test, in_order] = verdict != PASSED and not self._is_late()
        return self._fails_unedited[test, in_order]

    def _run(self, route_of: Candidate, trial: Trial) -> str:
        seconds_left = self._deadline - time.monotonic()
        return self._bench.run(trial, seconds_left, warm=bool(route_of.function_line))

    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline


def _with_first(test: str, tests: list[str]) -> list[str]:
    return list(dict.fromkeys([test, *tests]))
