"""Running tests on an edit, in a fork, by one of two routes.

The search starts just before the project is first imported. A fork made there and sent back to
the test runner (`Resume`) imports the edited file afresh: slow, but right for any edit. One such
fork, with no edit, stays alive as the warm server. Its own forks need only swap a function's code.
"""

from __future__ import annotations

import contextlib
import gc
import mmap
import os
import pickle
import select
import signal
import sys
from typing import Any, Callable, NamedTuple, NoReturn

from . import pytest_setup
from .candidates import Candidate
from .limits import die_after, limit_space
from .probe import Session, fall_silent, params
from .side_effects import SideEffects
from .source import Source
from .swapping import Swapper

PASSED, NOT_STARTED, CANNOT_SWAP = "(passed)", "(not started)", "(cannot swap)"
"""Any other verdict is the test that failed."""
VERDICT_BYTES = 1 << 16
SLOWDOWN, SPARE_SECONDS = 4, 0.15
SHARE_OF_SUITE = 0.1


class Trial(NamedTuple):
    candidate: Candidate | None
    tests: list[str] | None
    """None for all that must pass."""
    judged_from: int = 0
    """Tests before this place only prepare the ground."""


class Resume(BaseException):
    """Unwinds a new fork out of the search, back into the test runner."""

    def __init__(self, trial: Trial | None, drive: Callable[[Session], NoReturn]) -> None:
        self.candidate = trial.candidate if trial else None
        self.drive = drive


class Bench:
    """Runs one trial at a time."""

    def __init__(
        self, read: Callable[[str], Source], serve_edit: Callable[[Candidate], None]
    ) -> None:
        self._read = read
        self._serve_edit = serve_edit
        self._verdict = mmap.mmap(-1, VERDICT_BYTES)  # Outlives a fork that is killed.
        self._effects = SideEffects()
        self._done = -1
        self._server: tuple[Any, Any] | None = None
        self._durations: dict[str, float] = params["durations"]
        self._failing = frozenset(params["failing"])
        self._passing = frozenset(params["passing"])
        # A failing test may stop early, and need as long as a passing one once it is fixed.
        usual = sorted(self._durations.values()) or [0.0]
        self._floor = usual[len(usual) * 9 // 10]

    def run(self, trial: Trial, seconds_left: float, *, warm: bool) -> str:
        tests = trial.tests
        is_short = warm and tests is not None and all(map(self._is_timed, tests))
        expected = sum(self._durations.get(test, 0) + self._floor for test in tests or ())
        expected += 0 if is_short else params["suite_seconds"]
        timeout = max(0.0, min(2 + 2 * SLOWDOWN * expected, seconds_left))
        self._note(NOT_STARTED)
        if not (warm and self._run_warm(trial, timeout)) or self._noted() == CANNOT_SWAP:
            self._note(NOT_STARTED)
            self._run_cold(trial, timeout)
        self._effects.undo()
        return self._noted()

    def close(self) -> None:
        self._effects.close()

    def _run_cold(self, trial: Trial, timeout: float) -> None:
        if self._fork(timeout):
            fall_silent()
            die_after(1 + SLOWDOWN * params["suite_seconds"])
            if trial.tests and not params["cannot_import"]:
                pytest_setup.only_files.update(test.partition("::")[0] for test in trial.tests)
            raise Resume(trial, lambda session: self._run_tests(session, trial))

    def _run_warm(self, trial: Trial, timeout: float) -> bool:
        requests, replies = self._server = self._server or self._start_server()
        try:
            requests.write(pickle.dumps((trial, timeout)))
        except BrokenPipeError:
            return False
        return bool(replies.read(1))

    def _start_server(self) -> tuple[Any, Any]:
        (take_request, send_request), (take_reply, send_reply) = os.pipe(), os.pipe()
        is_server = os.fork() == 0
        for end in (send_request, take_reply) if is_server else (take_request, send_reply):
            os.close(end)
        if is_server:
            fall_silent()
            raise Resume(None, lambda session: self._serve(session, take_request, send_reply))
        return open(send_request, "wb", buffering=0), open(take_reply, "rb", buffering=0)

    def _serve(self, session: Session, requests: int, replies: int) -> NoReturn:
        gc.unfreeze()  # Frozen objects are hidden from the swapper.
        swapper = Swapper({suspect["path"] for suspect in params["suspects"]})
        gc.freeze()
        with contextlib.suppress(EOFError), open(requests, "rb") as incoming:
            while True:
                trial, timeout = pickle.load(incoming)
                self._swap_and_run(session, swapper, trial, timeout)
                os.write(replies, b".")
        os._exit(0)

    def _swap_and_run(
        self, session: Session, swapper: Swapper, trial: Trial, timeout: float
    ) -> None:
        edited = trial.candidate
        swaps = edited and swapper.plan(self._read(edited.path), edited.function_line, edited.edit)
        if edited and swaps is None:
            self._note(CANNOT_SWAP)
        elif self._fork(timeout):
            if edited:
                self._serve_edit(edited)  # For a late import, or a reload.
                for function, code in swaps or ():
                    function.__code__ = code
            self._run_tests(session, trial)

    def _fork(self, timeout: float) -> bool:
        """True in the fork. False in this process, once the fork and all it started are gone."""
        ended, self._done = os.pipe()
        child = os.fork()
        if child == 0:
            os.setpgid(0, 0)
            limit_space()
            self._effects.record()
            return True
        os.close(self._done)
        select.select([ended], [], [], timeout)
        os.close(ended)
        for kill in (os.killpg, os.kill):
            with contextlib.suppress(OSError):
                kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return False

    def _run_tests(self, session: Session, trial: Trial) -> NoReturn:
        try:
            sys.settrace(None)  # The project may measure its coverage.
            self._note(self._first_failure(session, trial))
            os.write(self._done, b".")
        finally:
            os._exit(0)

    def _first_failure(self, session: Session, trial: Trial) -> str:
        excused = set(params["excused"])
        if not excused.issuperset(session.collection_errors):
            return NOT_STARTED
        tests = list(session.tests) if trial.tests is None else trial.tests
        known = {*params["failing"], *params["passing"]}
        for place, (test, following) in enumerate(zip(tests, [*tests[1:], None])):
            self._note(test)
            die_after(SPARE_SECONDS + SLOWDOWN * self._seconds_for(test))
            outcome = session.run(test, following) if test in session.tests else "failed"
            is_fine = outcome == "passed" or (outcome == "skipped" and test not in known)
            if not is_fine and place >= trial.judged_from and test not in excused:
                return test
        return PASSED if tests else NOT_STARTED

    def _seconds_for(self, test: str) -> float:
        if self._is_timed(test):
            return max(self._durations[test], self._floor)
        # One that is cut short by mistake is cut short unedited too, and then set aside.
        share = SHARE_OF_SUITE if test in self._passing else 1.0
        return float(max(self._durations.get(test, 0.0), share * params["suite_seconds"]))

    def _is_timed(self, test: str) -> bool:
        """Only failing tests were timed alone. Another may pay for a set-up that it once shared."""
        return test in self._durations and test in self._failing

    def _note(self, verdict: str) -> None:
        content = verdict.encode("utf-8", "surrogatepass")[: VERDICT_BYTES - 1] + b"\0"
        self._verdict[: len(content)] = content

    def _noted(self) -> str:
        return self._verdict[: self._verdict.find(b"\0", 0)].decode("utf-8", "replace")
