"""The runs that this server has started and that are still going. It lives on the event loop."""

import asyncio
import enum
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..journal.run_record import RunRecord
from ..result import Result, Status
from ..util.text import counted
from ..web.errors import Refusal
from ..web.schema import NewRun
from .options import order_for
from .parent import run_apart
from .protocol import LOST, Order
from .root import Root

POLL_SECONDS = 0.05


class Standing(enum.Enum):
    OURS = enum.auto()
    STOPPING = enum.auto()
    ELSEWHERE = enum.auto()
    ENDED = enum.auto()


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
        if result.reason == LOST:  # The journal cannot say why.
            self._warn(f"Run {order.run}: {result.summary}")
        return result

    def standing(self, run: str) -> Standing | None:
        """None if it is not among ours. Ask once for an answer: the run may end at any moment."""
        if going := self._going.get(run):
            return Standing.STOPPING if going.stop.is_set() else Standing.OURS
        return None

    async def interrupt(self, run: str) -> None:
        """Returns once it has stopped."""
        if going := self._going.get(run):
            going.stop.set()
            await asyncio.wait([going.task])

    def close(self) -> None:
        self.is_closed = True
        for going in self._going.values():
            going.stop.set()

    @property
    def is_idle(self) -> bool:
        return not self._going
