"""The runs that this server has started and that are still going. It lives on the event loop."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..apart.order import Order
from ..apart.process import run_apart
from ..journal.store import RunRecord
from ..result import Result, Status
from ..text import counted
from .ordering import order_for
from .refusal import Refusal
from .root import Root
from .schema import NewRun

POLL_SECONDS = 0.05


class Going(NamedTuple):
    task: asyncio.Task[Result]
    stop: asyncio.Event


class Launcher:
    def __init__(
        self, root: Root, flags: Mapping[str, Any], parallel: int, warn: Callable[[str], None]
    ) -> None:
        self._root, self._flags, self._parallel, self._warn = root, flags, parallel, warn
        self._going: dict[str, Going] = {}
        self.is_closed = False

    async def start(self, wish: NewRun) -> RunRecord:
        """Returns once the run has a journal, so that a refusal is an answer, not a lost run."""
        order = await asyncio.to_thread(
            lambda: order_for(wish, self._root.project(wish.project), self._flags)
        )
        if self.is_closed:
            raise Refusal(503, "stopping", "The server is stopping.")
        if len(self._going) >= self._parallel:
            most = counted(self._parallel, "run")
            detail = f"This server takes {most} at a time (--parallel). Wait for one, or cancel it."
            raise Refusal(429, "too_many_runs", detail)
        record, stop = RunRecord(order.run), asyncio.Event()
        task = asyncio.create_task(self._carry_out(order, stop))
        self._going[order.run] = Going(task, stop)
        while not task.done() and not record.start_event():
            await asyncio.wait([task], timeout=POLL_SECONDS)
        if not record.start_event():
            result = task.result()
            if result.status is Status.USAGE_ERROR:
                raise Refusal(422, "usage_error", result.summary)
            raise Refusal(503, "cannot_start", result.summary)
        return record

    async def _carry_out(self, order: Order, stop: asyncio.Event) -> Result:
        try:
            result = (await run_apart(order, stop)).result
        finally:
            del self._going[order.run]
        if result.reason == "job_lost":  # The journal cannot say why.
            self._warn(f"Run {order.run}: {result.summary}")
        return result

    def has(self, run: str) -> bool:
        return run in self._going

    def is_stopping(self, run: str) -> bool:
        going = self._going.get(run)
        return bool(going and going.stop.is_set())

    def interrupt(self, run: str) -> None:
        if going := self._going.get(run):
            going.stop.set()

    async def wait_for(self, run: str) -> None:
        if going := self._going.get(run):
            await asyncio.wait([going.task])

    def close(self) -> None:
        self.is_closed = True
        for going in self._going.values():
            going.stop.set()

    @property
    def is_idle(self) -> bool:
        return not self._going
