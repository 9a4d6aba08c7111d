"""Whether an open model call will end by itself, so that another may wait for its room.

A time-out alone cannot tell. A sound call may be silent for minutes, so the time-out must be long,
and an agent that holds one stream while it makes another call would then stall for all of it.
"""

import sys
import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

STALLED_SECONDS = 1


class CallProgress:
    """Who drives an open call, and whether they still do."""

    def __init__(self, is_async: bool) -> None:
        self._owner = caller()
        self._loop = _running_loop() if is_async else None
        self._paused: float | None = None
        self._pinged: float | None = None

    def pause(self) -> None:
        """Note that the call waits for its holder, as an open stream does between two reads."""
        self._paused = time.monotonic()

    def resume(self) -> None:
        """Note that the current task or thread drives the call again."""
        self._owner, self._paused = caller(), None

    def is_worth_waiting_for(self, is_async: bool) -> bool:
        """Whether the call can end while the caller waits. A sync wait blocks its thread."""
        if self._owner is caller() or _is_long_ago(self._paused):
            return False
        if self._loop is None:
            return True
        return is_async if self._loop is _running_loop() else self._answers(self._loop)

    def _answers(self, loop: "AbstractEventLoop") -> bool:
        """Whether another thread's loop still runs.

        It may be blocked on the very thread that waits.
        """
        if self._pinged is None:
            self._pinged = time.monotonic()
            try:
                loop.call_soon_threadsafe(setattr, self, "_pinged", None)
            except RuntimeError:  # It is closed.
                return False
        return not _is_long_ago(self._pinged)


def caller() -> object:
    """The current task or, with no event loop, the current thread."""
    task = _running_loop() and sys.modules["asyncio"].current_task()
    return task or threading.current_thread()


def _running_loop() -> "AbstractEventLoop | None":
    if "asyncio" not in sys.modules:  # A sync agent need not pay for its import.
        return None
    import asyncio

    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _is_long_ago(moment: float | None) -> bool:
    return moment is not None and time.monotonic() - moment > STALLED_SECONDS
