"""The job of running tests, each within a limit scaled from its own time."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..runner.limits import die_after
from ..runner.probe import in_pairs, params
from .trial_runner import SLOWDOWN, Stage

PASSED, NOT_STARTED = "(passed)", "(not started)"
SPARE_SECONDS = 0.15
SHARE_OF_SUITE = 0.1

DURATIONS: dict[str, float] = params["durations"]
FAILING, PASSING = frozenset(params["failing"]), frozenset(params["passing"])
EXCUSED = frozenset(params["excused"])
# A failing test may stop early, and need as long as a passing one once it is fixed.
FLOOR = sorted(DURATIONS.values())[len(DURATIONS) * 9 // 10] if DURATIONS else 0.0


class TimedResult(NamedTuple):
    verdict: str = NOT_STARTED
    """`PASSED`, or the test that failed."""
    tolerated: tuple[str, ...] = ()
    """The tests that failed and were allowed to."""


def run_tests(
    stage: Stage, tests: Sequence[str] | None, may_fail: frozenset[str] = frozenset()
) -> None:
    """None stands for the whole suite."""
    session = stage.session
    tests = list(session.tests) if tests is None else tests
    tolerated: tuple[str, ...] = ()
    for test, following in in_pairs(tests):
        stage.post(TimedResult(test, tolerated))
        die_after(seconds_allowed(test))
        outcome = session.run(test, following) if test in session.tests else "failed"
        is_new = test not in FAILING and test not in PASSING
        if outcome == "passed" or (outcome == "skipped" and is_new) or test in EXCUSED:
            continue
        if test not in may_fail:
            return
        tolerated += (test,)
    if tests:
        stage.post(TimedResult(PASSED, tolerated))


def seconds_allowed(test: str) -> float:
    """Of processor time."""
    if _is_timed(test):
        return SPARE_SECONDS + SLOWDOWN * max(DURATIONS[test], FLOOR)
    # One that is cut short by mistake is cut short unedited too, and then set aside.
    share = SHARE_OF_SUITE if test in PASSING else 1.0
    expected: float = max(DURATIONS.get(test, 0.0), share * params["suite_seconds"])
    return SPARE_SECONDS + SLOWDOWN * expected


def seconds_to_wait(tests: Sequence[str] | None) -> float:
    """By the clock, for a fork that is blocked rather than busy."""
    expected = sum(DURATIONS.get(test, 0) + FLOOR for test in tests or ())
    if not tests or not all(map(_is_timed, tests)):
        expected += params["suite_seconds"]
    return 2 + 2 * SLOWDOWN * expected


def _is_timed(test: str) -> bool:
    """Only failing tests were timed alone. Another may pay for a set-up that it once shared."""
    return test in DURATIONS and test in FAILING
