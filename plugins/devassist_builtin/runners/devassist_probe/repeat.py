"""Running tests several times over, each time from the same state."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from typing import Any, Callable

from .driver import DrivenSession, in_a_fork
from .report import emit, plan

QUICK_SECONDS = 0.3
STANDBY_TIMEOUT = 2


def repeat_if_asked(make_session: Callable[[], DrivenSession]) -> None:
    """Repeat the collected tests in place of running them, and exit, if that is the plan."""
    if plan.get("only_repeats"):
        session = make_session()
        _repeat(session, list(session.tests), plan["only_repeats"])
        os._exit(0)


def _repeat(session: DrivenSession, ids: list[str], settings: dict[str, Any]) -> None:
    enough = time.monotonic() + settings["seconds"]

    def run_all() -> dict[str, str]:
        return {test: session.run(test, after) for test, after in zip(ids, [*ids[1:], None])}

    for _ in range(settings["times"]):
        emit("repeat", outcomes=in_a_fork(run_all, settings["timeout"]) or {})
        if time.monotonic() > enough:
            break


class Standby:
    """A copy of the runner from before the first test, which spares the repeats a new start."""

    def __init__(self, make_session: Callable[[], DrivenSession]) -> None:
        orders, self._orders = os.pipe()
        self._done, done = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                if os.fork() == 0:  # No child of the runner's, for which a test might wait.
                    os.close(self._orders)
                    with open(orders) as pipe:
                        ids = json.loads(pipe.readline())
                    began = time.monotonic()
                    _repeat(make_session(), ids, {**plan["repeats"], "timeout": STANDBY_TIMEOUT})
                    emit("aside", seconds=time.monotonic() - began)
            finally:
                os._exit(0)
        os.close(orders)
        os.close(done)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)

    @classmethod
    def if_wanted(cls, make_session: Callable[[], DrivenSession]) -> Standby | None:
        """Fork a standby, if the plan asks for repeats and forking is safe."""
        with contextlib.suppress(OSError):
            if plan["repeats"] and len(sys._current_frames()) == 1:  # A fork has no other thread.
                return cls(make_session)
        return None

    def repeat(self, durations: dict[str, float]) -> None:
        """Repeat these failures if they are quick. Slow ones are left to the host."""
        with contextlib.suppress(OSError):
            if durations and sum(durations.values()) < QUICK_SECONDS:
                with open(self._orders, "w") as pipe:
                    pipe.write(json.dumps(list(durations)) + "\n")
                os.read(self._done, 1)
