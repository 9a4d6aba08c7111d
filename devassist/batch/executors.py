"""Who carries the orders out."""

import asyncio
from typing import Protocol

from ..jobs.parent import Approver, run_apart
from ..jobs.protocol import Order, Outcome


class Crew(Protocol):
    address: str | None
    """Of the server on which its runs outlive the batch."""

    async def carry_out(self, order: Order, stop: asyncio.Event, approve: Approver) -> Outcome:
        """A crew that stores intents itself hands one to `approve` only if the run is cut short."""

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        """Whether a run that an earlier sitting started has gone on without it."""

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> Outcome: ...


class ThisMachine:
    address: str | None = None

    async def carry_out(self, order: Order, stop: asyncio.Event, approve: Approver) -> Outcome:
        return await run_apart(order, stop, approve)

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        return False

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> Outcome:
        raise LookupError(f"run {run_id} stopped with the batch that started it")
