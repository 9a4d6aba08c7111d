"""Doing a job on an edit, in a fork, by one of two routes.

The search starts just before the project is first imported. A fork made there and sent back to
the test runner (`Resume`) imports the edited file afresh: slow, but right for any edit. One such
fork, with no edit, stays alive as the warm server. Its own forks need only swap the edit in.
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
import time
from typing import Any, Callable, NamedTuple, NoReturn, Sequence

from ..edits.candidates import CandidateEdit
from ..runner import pytest_setup
from ..runner.limits import die_after, limit_space
from ..runner.probe import ProbeSession, fall_silent, params
from ..runner.side_effects import SideEffects
from ..source import Read
from .swapper import Swapper

CANNOT_SWAP = "(cannot swap)"
RESULT_BYTES = 1 << 22
SLOWDOWN = 4


class TrialContext(NamedTuple):
    """What a trial's job is given, in its fork."""

    session: ProbeSession
    post: Callable[[Any], None]
    """The last thing posted is the job's result, even if the fork is then killed."""
    effects: SideEffects
    swapper: Swapper


class EditTrial(NamedTuple):
    """A job to do in a fork, with a candidate's edit in place or with none."""

    job: Callable[[TrialContext], None]
    """What to do in the fork. It must pickle."""
    candidate: CandidateEdit | None
    tests: Sequence[str] = ()
    """Those that the job needs collected. Empty for all."""


class Resume(BaseException):
    """Unwinds a new fork out of the search, back into the test runner."""

    def __init__(
        self, candidate: CandidateEdit | None, drive: Callable[[ProbeSession], NoReturn]
    ) -> None:
        self.candidate, self.drive = candidate, drive


class TrialRunner:
    """Runs one trial at a time, each in a fork whose side effects are undone."""

    def __init__(
        self,
        read: Read,
        serve_edit: Callable[[CandidateEdit], None],
        deadline: float,
    ) -> None:
        self._serve_edit, self._deadline = serve_edit, deadline
        self._swapper = Swapper(read)
        self._result_buffer = mmap.mmap(-1, RESULT_BYTES)
        self._effects = SideEffects()
        self._done = self._server_id = -1
        self._server: tuple[Any, Any] | None = None

    def run(self, trial: EditTrial, timeout: float, *, warm: bool) -> Any:
        """Run a trial, and return what its job posted last, or None.

        With `warm` it tries the warm server first.
        """
        self._post(None)
        if not (warm and self._run_warm(trial, timeout)) or self._posted() == CANNOT_SWAP:
            self._post(None)
            self._run_cold(trial, timeout)
        self._effects.undo()
        return self._posted()

    def close(self) -> None:
        """Stop the warm server, and delete the saved copies of files."""
        self._effects.close()
        if self._server:
            with contextlib.suppress(OSError):
                os.kill(self._server_id, signal.SIGKILL)
                os.waitpid(self._server_id, 0)  # So that its processor time is counted.

    def _bounded(self, seconds: float) -> float:
        return max(0.0, min(seconds, self._deadline - time.monotonic()))

    def _run_cold(self, trial: EditTrial, timeout: float) -> None:
        if self._fork(self._bounded(timeout + 2 * SLOWDOWN * params["suite_seconds"])):
            fall_silent()
            die_after(1 + SLOWDOWN * params["suite_seconds"])
            if not params["cannot_import"]:
                pytest_setup.only_files.update(test.partition("::")[0] for test in trial.tests)
            raise Resume(trial.candidate, lambda session: self._work(session, trial))

    def _run_warm(self, trial: EditTrial, timeout: float) -> bool:
        requests, replies = self._server = self._server or self._start_server()
        request = pickle.dumps((trial, self._bounded(timeout)))
        try:
            while request:
                request = request[requests.write(request) :]
        except BrokenPipeError:
            return False
        return bool(replies.read(1))

    def _start_server(self) -> tuple[Any, Any]:
        (take_request, send_request), (take_reply, send_reply) = os.pipe(), os.pipe()
        self._server_id = os.fork()
        is_server = self._server_id == 0
        for end in (send_request, take_reply) if is_server else (take_request, send_reply):
            os.close(end)
        if is_server:
            fall_silent()
            raise Resume(None, lambda session: self._serve(session, take_request, send_reply))
        return open(send_request, "wb", buffering=0), open(take_reply, "rb", buffering=0)

    def _serve(self, session: ProbeSession, requests: int, replies: int) -> NoReturn:
        gc.unfreeze()  # Frozen objects are hidden from the swapper.
        self._swapper.find_what_is_imported({suspect["path"] for suspect in params["suspects"]})
        gc.freeze()
        with contextlib.suppress(EOFError), open(requests, "rb") as incoming:
            while True:
                trial, timeout = pickle.load(incoming)
                self._swap_and_work(session, trial, timeout)
                os.write(replies, b".")
        os._exit(0)

    def _swap_and_work(self, session: ProbeSession, trial: EditTrial, timeout: float) -> None:
        edited = trial.candidate
        swap = self._swapper.plan(edited) if edited else None
        if edited and swap is None:
            self._post(CANNOT_SWAP)
        elif self._fork(timeout):
            if edited:
                self._serve_edit(edited)  # For a late import, or a reload.
            self._work(session, trial, swap)

    def _fork(self, timeout: float) -> bool:
        """Fork, and return True in the child.

        The parent gets False, once the child and all that it started are gone.
        """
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

    def _work(
        self, session: ProbeSession, trial: EditTrial, swap: Callable[[], Any] | None = None
    ) -> NoReturn:
        try:
            sys.settrace(None)  # The project may measure its coverage.
            if swap:
                die_after(1 + params["suite_seconds"])
                swap()
            if set(params["excused"]).issuperset(session.collection_errors):
                trial.job(TrialContext(session, self._post, self._effects, self._swapper))
            os.write(self._done, b".")
        finally:
            os._exit(0)

    def _post(self, result: Any) -> None:
        content = pickle.dumps(result)
        self._result_buffer[: len(content)] = content

    def _posted(self) -> Any:
        self._result_buffer.seek(0)
        try:
            return pickle.load(self._result_buffer)
        except Exception:  # The fork was killed as it wrote.
            return None
