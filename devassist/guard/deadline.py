"""Waiting for a call no longer than we mean to. An SDK's own time-out is per read, not in all."""

import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import Any

THREAD_NAME = "devassist-call"


class Abandoned(TimeoutError):
    """The call was still running. A thread cannot be stopped, so it is left behind."""


def call_within(function: Callable[[], Any], seconds_left: Callable[[], float]) -> Any:
    """What `function` returns, awaited if need be. `seconds_left` may give more as time passes."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            value = function()
            outcome.set_result(_awaited(value) if inspect.isawaitable(value) else value)
        except BaseException as error:
            outcome.set_exception(error)

    seconds = seconds_left()
    threading.Thread(
        target=contextvars.copy_context().run, args=(work,), name=THREAD_NAME, daemon=True
    ).start()
    while not wait([outcome], max(0, seconds)).done:
        if (seconds := seconds_left()) <= 0:
            raise Abandoned
    return outcome.result()


def any_call_is_running() -> bool:
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())


def _awaited(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def value() -> Any:
        return await awaitable

    try:
        return asyncio.run(value())
    except asyncio.CancelledError:  # Not an Exception, so it would end the whole run.
        raise RuntimeError("it was cancelled") from None
