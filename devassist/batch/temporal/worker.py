"""Takes jobs from the queue, and runs each in a process of its own while it sends heartbeats."""

import asyncio
import dataclasses
import json
import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from ...apart.order import LOST, Order, Outcome
from ...apart.process import run_apart
from ...ending import result_of_failure
from ...errors import UsageError
from ...result import Result, Status
from .admission import admitted
from .workflow import ACTIVITY, LONGEST_ATTEMPT, VERSION, FixWorkflow, attempts_for

HEARTBEAT_SECONDS = 1
SECONDS_FOR_LAST_WORKFLOWS = 2
LARGEST_RESULT = 1_900_000  # A server takes 2 MB by default.
LOST_ATTEMPT = "An earlier attempt was lost with its worker, perhaps after it had applied a fix."


class JobWorker:
    def __init__(
        self,
        options: Mapping[str, Any],
        root: Path | None,
        on_start: Callable[[Order], None],
        on_end: Callable[[Result], None],
    ) -> None:
        self._options, self._root, self._on_start, self._on_end = options, root, on_start, on_end
        self.draining = asyncio.Event()
        """Once set, it takes no more jobs, and returns when those in hand have ended."""
        self.hurried = False
        """Those in hand are interrupted, and go back to the queue."""

    async def work(self, client: Client, queue: str, parallel: int) -> None:
        logging.getLogger("temporalio").setLevel(logging.ERROR)  # It warns of retries by traceback.
        # Two, so that workflows are still ended and cancelled while the last jobs drain.
        # None is cached, or it would wait for this worker after its death.
        flows = Worker(client, task_queue=queue, workflows=[FixWorkflow], max_cached_workflows=0)
        jobs = Worker(
            client,
            task_queue=queue,
            activities=[self.attempt],
            max_concurrent_activities=parallel,
            max_heartbeat_throttle_interval=timedelta(seconds=2 * HEARTBEAT_SECONDS),
            graceful_shutdown_timeout=LONGEST_ATTEMPT,
        )
        async with flows:
            async with jobs:
                await self.draining.wait()
            await asyncio.sleep(SECONDS_FOR_LAST_WORKFLOWS)

    @activity.defn(name=ACTIVITY)
    async def attempt(self, job: dict[str, Any]) -> dict[str, Any]:
        number = activity.info().attempt
        try:
            order = _for_attempt(number, admitted(job, self._options, self._root))
            self._on_start(order)
            outcome = await self._with_heartbeats(order)
        except UsageError as error:
            outcome = Outcome(result=result_of_failure(error))
        result = outcome.result
        self._on_end(result)
        if result.reason == LOST and number < attempts_for(job["order"]):
            raise ApplicationError(result.summary)
        if result.status is Status.CLEAN and order.earlier and order.path:
            outcome = _with(outcome, warnings=[*result.warnings, LOST_ATTEMPT])
        return {"version": VERSION, "outcome": small_enough(outcome).to_dict()}

    async def _with_heartbeats(self, order: Order) -> Outcome:
        """A cancelled run still answers, since its patch may have gone in."""
        stop = asyncio.Event()
        run = asyncio.create_task(run_apart(order, stop))
        while not run.done():
            activity.heartbeat(order.run)
            if self.hurried:
                stop.set()
            try:
                await asyncio.wait([run], timeout=HEARTBEAT_SECONDS)
            except asyncio.CancelledError:
                stop.set()
        outcome, cause = run.result(), activity.cancellation_details()
        if outcome.result.status is Status.INTERRUPTED and not (cause and cause.cancel_requested):
            summary = "Its worker was stopped."
            return _with(outcome, status=Status.ENVIRONMENT_ERROR, reason=LOST, summary=summary)
        return outcome


def _for_attempt(number: int, order: Order) -> Order:
    *lost, run = [order.run, *(f"{order.run}-{n}" for n in range(2, number + 1))]
    return dataclasses.replace(order, run=run, earlier=[*order.earlier, *lost])


def _with(outcome: Outcome, **changes: Any) -> Outcome:
    return dataclasses.replace(outcome, result=dataclasses.replace(outcome.result, **changes))


def small_enough(outcome: Outcome) -> Outcome:
    result = outcome.result
    if len(json.dumps(outcome.to_dict())) <= LARGEST_RESULT:
        return outcome
    note = f"The result is too large for Temporal. It is whole in run {result.run} on the worker."
    short = _with(outcome, patch="", tests=None, verifiers=[], summary=note, warnings=[note])
    if result.patch and not result.applied:  # The patch was all that the job had to give.
        return _with(short, status=Status.ENVIRONMENT_ERROR, reason="result_too_large")
    return short
