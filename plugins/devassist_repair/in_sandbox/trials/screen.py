"""Trying many edits in one fork, which is far cheaper than a fork each.

An edit may leave state behind, such as a cache, that makes a later one fail. So only code that
does the same each time a test is repeated is screened, the test is repeated unedited after each
batch, and an edit that survives is judged again in a clean fork.
"""

from __future__ import annotations

import functools
import time
from types import CodeType
from typing import NamedTuple

from ..edits.candidates import CandidateEdit
from ..runner.limits import die_after
from ..runner.probe import params, relative
from .direct_call import passes_quickly
from .recorder import Recorder
from .timed_tests import DURATIONS, seconds_allowed
from .trial_runner import TrialContext

REJECTED, SURVIVED, UNSURE, CANNOT_SWAP = "rejected", "survived", "unsure", "cannot swap"
SLOW_TEST_SECONDS = 0.3
"""Traced. Beside a slower test a fork costs little."""
DRY_RUN_SECONDS, BATCH_SECONDS = 0.4, 0.25
SPARE_SECONDS, SLOWDOWN = 0.02, 6
SUSPECT_PATHS = frozenset(suspect["path"] for suspect in params["suspects"])


class DryRun(NamedTuple):
    """How a failing test behaves when it is run again and again in one process."""

    test: str
    seconds: float
    steady: dict[tuple[str, int], int]
    """A digest of what each function does every time, by file and first line."""
    unsteady: set[tuple[str, int]]
    steady_names: set[str]
    """The globals and attributes that only steady functions mention."""


class ScreenTask(NamedTuple):
    """An edit to screen, the failing test to try it on, and that test's usual time."""

    candidate: CandidateEdit
    test: str
    seconds: float


def make_dry_runs(context: TrialContext, tests: list[str]) -> None:
    """A trial's job: repeat the quick failing tests unedited, and post a `DryRun` of each."""
    dry_runs, began = [], time.process_time()
    for test in tests:
        if DURATIONS[test] > SLOW_TEST_SECONDS or time.process_time() > began + DRY_RUN_SECONDS:
            return
        first, second = _record(context, test, by_the_runner=True), _record(context, test)
        before = time.monotonic()
        if _passes(context, test, seconds_allowed(test)):
            continue
        seconds = time.monotonic() - before
        unsteady = {code for code in {*first, *second} if first.get(code) != second.get(code)}
        steady = {code: each for code, each in second.items() if code not in unsteady}
        names = {name for code in steady for name in code.co_names}
        names -= {name for code in unsteady for name in code.co_names}
        dry_runs.append(DryRun(test, seconds, _by_place(steady), set(map(_place, unsteady)), names))
        context.post(dry_runs)


def screen(
    context: TrialContext, tasks: list[ScreenTask], rejecters: list[str], control: DryRun
) -> None:
    """A trial's job: try each task's edit, and post a mark for each, as far as it gets.

    `rejecters` are passing tests that earlier edits broke.
    """
    marks: list[str] = []
    began = time.process_time()
    # A result that has changed since the dry run depends on the clock, and shows nothing.
    steady = _by_place(_record(context, control.test)).items() & control.steady.items()
    for test in {task.test for task in tasks} - {control.test}:  # A first run is slow.
        _passes(context, test, seconds_allowed(test))
    for task in tasks:
        context.post([*marks, UNSURE])  # For an edit that hangs, or kills the fork.
        marks.append(_mark(context, task, rejecters))
        if time.process_time() > began + max(BATCH_SECONDS, 40 * control.seconds):
            break
    context.post([UNSURE if mark == REJECTED else mark for mark in marks])
    if steady <= _by_place(_record(context, control.test)).items():
        context.post(marks)


def _mark(context: TrialContext, task: ScreenTask, rejecters: list[str]) -> str:
    die_after(1.0)
    swap = context.swapper.plan(task.candidate)
    if not swap or not context.swapper.has_imported(task.candidate.path):
        return CANNOT_SWAP
    try:
        undo = swap()
    except Exception:  # The edited constant cannot be worked out.
        return REJECTED
    failed: str | None = task.test
    if _passes(context, task.test, SPARE_SECONDS + SLOWDOWN * task.seconds):
        failed = next((t for t in rejecters if not _passes(context, t, seconds_allowed(t))), None)
    undo()
    if failed in rejecters and not _passes(context, failed, seconds_allowed(failed)):
        return SURVIVED  # That test cannot be repeated, so it shows nothing.
    return REJECTED if failed else SURVIVED


def _passes(context: TrialContext, test: str, cpu_seconds: float) -> bool:
    die_after(cpu_seconds)
    has_passed = passes_quickly(context.session, test)
    context.effects.restore_the_project()
    return has_passed


def _record(context: TrialContext, test: str, by_the_runner: bool = False) -> dict[CodeType, int]:
    recorder = Recorder(lambda code: _path_of(code.co_filename) in SUSPECT_PATHS)
    with recorder.recording():
        die_after(3 * seconds_allowed(test))
        if by_the_runner:
            context.session.run(test)
        else:
            passes_quickly(context.session, test)
    context.effects.restore_the_project()
    return {code: hash(tuple(each)) for code, each in recorder.calls.items()}


def _by_place(record: dict[CodeType, int]) -> dict[tuple[str, int], int]:
    """A record keyed by file and line, less lambdas and comprehensions, which share lines."""
    return {_place(code): each for code, each in record.items() if code.co_name[0] != "<"}


def _place(code: CodeType) -> tuple[str, int]:
    return _path_of(code.co_filename), code.co_firstlineno


_path_of = functools.lru_cache(maxsize=None)(relative)
