"""A time limit on a whole call. An SDK's own time-out is only for each read."""

import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

THREAD_NAME = "devassist-call"


class Abandoned(TimeoutError):
    """The call was still running at its time limit. A thread cannot be stopped, so it runs on."""


def call_within(function: Callable[[], Any], seconds_left: Callable[[], float]) -> Any:
    """Call `function` in a thread and return its value, awaited if need be. Raises `Abandoned`.

    `seconds_left` is asked again when the time is up, and may then give more.
    """
    future: Future[Any] = Future()

    def work() -> None:
        try:
            value = function()
            future.set_result(_awaited(value) if inspect.isawaitable(value) else value)
        except BaseException as error:
            future.set_exception(error)

    seconds, context = seconds_left(), contextvars.copy_context()
    thread = threading.Thread(target=context.run, args=(work,), name=THREAD_NAME, daemon=True)
    thread.start()
    while not _ends_within(future, seconds):
        if (seconds := seconds_left()) <= 0:
            raise Abandoned
    thread.join()
    return future.result()


def any_call_is_running() -> bool:
    """Whether a call's thread is still alive, as an abandoned one may be."""
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())


def _ends_within(future: Future[Any], seconds: float) -> bool:
    # Not `Thread.join`: after Ctrl-C in one, Python may take a live thread for finished.
    try:
        future.exception(min(max(0, seconds), threading.TIMEOUT_MAX))
    except TimeoutError:
        return False
    return True


def _awaited(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def value() -> Any:
        return await awaitable

    try:
        return asyncio.run(value())
    except asyncio.CancelledError:  # Not an Exception, so it would end the whole run.
        raise RuntimeError("it was cancelled") from None
