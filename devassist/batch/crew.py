"""Who carries the orders out."""

import asyncio
from typing import Protocol

from ..apart.order import Order, Outcome
from ..apart.process import run_apart


class Crew(Protocol):
    tries: int
    """How often the batch itself sends out a job that is lost."""

    async def carry_out(self, order: Order, stop: asyncio.Event) -> Outcome: ...


class ThisMachine:
    tries = 1

    async def carry_out(self, order: Order, stop: asyncio.Event) -> Outcome:
        return await run_apart(order, stop)
