"""A time limit on a whole call. An SDK's own time-out is only for each read."""

import contextvars
import functools
import inspect
import os
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any

THREAD_NAME = "devassist-call"
MOST_IDLE = 2

Jobs = queue.SimpleQueue[tuple[Callable[[], None], Any]]
_idle: list[Jobs] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


class Abandoned(TimeoutError):
    """The call was still running at its time limit. A thread cannot be stopped, so it runs on."""


def call_within(function: Callable[[], Any], seconds_left: Callable[[], float]) -> Any:
    """Call `function` in a thread and return its value, awaited if need be. Raises `Abandoned`.

    `seconds_left` is asked again when the time is up, and may then give more.
    """
    future: Future[Any] = Future()
    context, is_done = contextvars.copy_context(), threading.Lock()

    def work() -> None:
        try:
            value = function()
            future.set_result(_awaited(value) if inspect.isawaitable(value) else value)
        except BaseException as error:
            future.set_exception(error)

    seconds = seconds_left()
    is_done.acquire()
    _idle_worker().put((functools.partial(context.run, work), is_done))
    while not is_done.acquire(timeout=min(max(0, seconds), threading.TIMEOUT_MAX)):
        if (seconds := seconds_left()) <= 0:
            raise Abandoned
    return future.result()


def _idle_worker() -> Jobs:
    """An idle thread's queue.

    Threads are reused because on a busy machine a new one adds some 5 ms to a guarded call, for
    which the manual promises about 1 ms (benchmarks/guard.py).
    """
    try:
        return _idle.pop()
    except IndexError:
        jobs: Jobs = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(jobs,), name=THREAD_NAME, daemon=True).start()
        return jobs


def _serve(jobs: Jobs) -> None:
    thread, stays = threading.current_thread(), True
    while stays:
        work, is_done = jobs.get()
        thread.name = THREAD_NAME
        work()
        del work  # It may hold a reply that is to be collected.
        thread.name, stays = "devassist-idle", len(_idle) < MOST_IDLE
        if stays:
            _idle.append(jobs)
        is_done.release()


def any_call_is_running() -> bool:
    """Whether any call is still under way, an abandoned one included."""
    return any(thread.name == THREAD_NAME for thread in threading.enumerate())


def _awaited(awaitable: Awaitable[Any]) -> Any:
    import asyncio

    async def value() -> Any:
        return await awaitable

    try:
        return asyncio.run(value())
    except asyncio.CancelledError:  # Not an Exception, so it would end the whole run.
        raise RuntimeError("it was cancelled") from None
