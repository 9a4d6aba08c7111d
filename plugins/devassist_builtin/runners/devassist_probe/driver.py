"""Lets a driver run the collected tests its own way, many times, without collecting again.

A driver is a module. It is imported as the interpreter starts, before the project is. Its
`drive(session)` is called once the tests are collected, in place of running them.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import sys
import time
from typing import Any, Callable, Protocol

from . import report
from .report import emit, plan


class DrivenSession(Protocol):
    """The collected tests, as a driver sees them."""

    tests: dict[str, str]
    """Each collected test's id and file, in running order."""
    collection_errors: list[str]

    def run(self, test_id: str, next_id: str | None = None) -> str:
        """Gives `passed`, `failed` or `skipped`. Fixtures that `next_id` shares stay set up."""


def hand_over(session: DrivenSession) -> None:
    """Give the tests to the plan's driver and exit, if it names one."""
    if plan["driver"]:
        try:
            sys.modules[plan["driver"]].drive(session)
        except BaseException:
            import traceback

            emit("driver_error", text=traceback.format_exc())
        os._exit(0)


def tell_host(**fields: Any) -> None:
    emit("driver", fields=fields)


def fall_silent() -> None:
    """Stop reporting to the host, in a fork that goes on to collect the tests again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), report._report, inheritable=False)


def in_a_fork(work: Callable[[], Any], timeout: float) -> Any:
    """What `work` returns, as JSON, from a copy of this process. None if it dies or hangs."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.setpgid(0, 0)
            with open(writing, "w") as pipe:
                pipe.write(json.dumps(work()) + "\n")
        finally:
            os._exit(0)
    os.close(writing)
    deadline, answer = time.monotonic() + timeout, b""
    while not answer.endswith(b"\n"):
        ready = select.select([reading], [], [], max(0, deadline - time.monotonic()))[0]
        chunk = os.read(reading, 1 << 16) if ready else b""
        if not chunk:
            break
        answer += chunk
    os.close(reading)
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return json.loads(answer) if answer.endswith(b"\n") else None
