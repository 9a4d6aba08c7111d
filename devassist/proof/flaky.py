"""Finding the tests that flip with no change. They prove nothing, either way."""

import itertools
from collections.abc import Callable, Collection

from ..project.patch import Patch
from ..runners.base import Selection
from ..runners.outcomes import SuiteRun
from ..runners.suite import Suite
from .trials import Trials

REPEATS = 10
REPEAT_SECONDS = 0.3  # No further repeat starts after this long.
REPEAT_FAILURES = {"repeats": {"times": REPEATS, "seconds": REPEAT_SECONDS}}
"""Asks a runner to repeat its failures as it ends, if that is quick."""
FRESH_RUNS = 4
FRESH_RUN_SECONDS = 3
LABEL = "looking for flaky tests"


def flaky_among(
    suspects: Collection[str],
    first: SuiteRun,
    trials: Trials,
    suite: Suite,
    patch: Patch,
    selection: Selection,
) -> set[str]:
    """Repeat the suspects, and return those whose outcome is not always as in `first`.

    `first` is a run of this selection with this patch.
    """
    seen: dict[str, list[str]] = {
        name: [case.outcome]
        for name in suspects
        if (case := first.results.get(name)) and not (case.covers is not None or case.cut)
    }
    if not seen:
        return set()

    def afresh(tests: Collection[str]) -> dict[str, str]:
        run = trials.result(LABEL, trials.start(suite, patch, selection, until=tests))
        return _outcomes(run)

    repeats = first.repeats
    if not (repeats and all(seen.keys() <= outcomes.keys() for outcomes in repeats)):
        repeats = _repeats(seen, first, trials, suite, patch, afresh)
    for outcomes in repeats:
        for name in seen.keys() & outcomes.keys():
            seen[name].append(outcomes[name])
    flips = {name: sum(a != b for a, b in itertools.pairwise(seen[name])) for name in seen}
    flaky = {name for name in seen if flips[name] > 1}
    # One flip may come from running alone, or from files that the first run left: a real bug.
    doubtful = {name for name in seen if flips[name] == 1}
    for count in range(FRESH_RUNS):
        if not doubtful - flaky or count * first.seconds > FRESH_RUN_SECONDS:
            break
        again = afresh(doubtful - flaky)
        flaky |= {name for name in doubtful & again.keys() if again[name] != seen[name][0]}
    return flaky


def _repeats(
    tests: Collection[str],
    first: SuiteRun,
    trials: Trials,
    suite: Suite,
    patch: Patch,
    afresh: Callable[[Collection[str]], dict[str, str]],
) -> list[dict[str, str]]:
    runner = suite.runner_named(first.runner)
    if not (runner and runner.can_select):
        times = min(FRESH_RUNS, 1 + int(1 / max(first.seconds, 0.01)))
        return [afresh(tests) for _ in range(times)]
    only = Selection(files=(), tests={name: first.results[name].file for name in tests})
    settings = REPEAT_FAILURES["repeats"] | {"timeout": 30 + 3 * first.seconds}
    run = trials.result(LABEL, trials.start(suite, patch, only, extras={"only_repeats": settings}))
    return run.repeats or [_outcomes(run)]


def _outcomes(run: SuiteRun) -> dict[str, str]:
    return {n: case.outcome for n, case in run.results.items() if case.outcome != "unreported"}
