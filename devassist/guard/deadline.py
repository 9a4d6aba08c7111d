"""Waiting for a call no longer than we mean to. An SDK's own time-out is per read, not in all."""

import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from typing import Any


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
    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    while not wait([outcome], max(0, seconds)).done:
        if (seconds := seconds_left()) <= 0:
            raise Abandoned
    return outcome.result()


def _awaited(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def value() -> Any:
        return await awaitable

    return asyncio.run(value())
