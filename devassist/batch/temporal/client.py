"""The batch's side: sends each order to the queue, and waits for its outcome."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import CancelledError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ...apart.order import LOST, Order, Outcome, interrupted, lost, outcome_of
from ...errors import EnvironmentProblem
from ...result import Status
from ...text import one_line
from .connection import unreachable
from .workflow import ATTEMPTS, VERSION, WORKFLOW

T = TypeVar("T")

SECONDS_TO_CANCEL = 10
SECONDS_OF_OUTAGE = 300
PASSING_FAULTS = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
)


class Workers:
    def __init__(self, client: Client, queue: str, has_budget: bool) -> None:
        self._client, self._queue = client, queue
        self.tries = ATTEMPTS if has_budget else 1  # Without one, the workflow tries again itself.

    async def are_there(self) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        service = self._client.workflow_service
        return bool((await self._patiently(lambda: service.describe_task_queue(request))).pollers)

    async def carry_out(self, order: Order, stop: asyncio.Event) -> Outcome:
        """A workflow that an earlier sitting started is waited for, and not started again."""
        for run_id in reversed(order.earlier):  # Some ids were noted and never used.
            outcome = await self._outcome(run_id, stop)
            if outcome and (stop.is_set() or _is_an_answer(outcome)):
                return outcome
        if stop.is_set():
            return interrupted(charged={})
        await self._patiently(lambda: self._start(order))
        return await self._outcome(order.run, stop) or lost(None, "Its workflow was deleted.")

    async def _start(self, order: Order) -> None:
        with contextlib.suppress(
            WorkflowAlreadyStartedError
        ):  # The answer to a first try was lost.
            await self._client.start_workflow(
                WORKFLOW,
                {"version": VERSION, "order": dataclasses.asdict(order)},
                id=workflow_id(order.run),
                task_queue=self._queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            )

    async def _outcome(self, run_id: str, stop: asyncio.Event) -> Outcome | None:
        """None if the server knows no such workflow."""
        answer = asyncio.create_task(self._patiently(lambda: self._answer(run_id)))
        stopped = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait([answer, stopped], return_when=asyncio.FIRST_COMPLETED)
            async with asyncio.timeout(SECONDS_TO_CANCEL):
                if not answer.done():
                    with contextlib.suppress(RPCError):  # It has just ended, or the server is away.
                        await self._client.get_workflow_handle(workflow_id(run_id)).cancel()
                return await answer
        except TimeoutError:
            return interrupted(charged=None)
        finally:
            answer.cancel()
            stopped.cancel()

    async def _answer(self, run_id: str) -> Outcome | None:
        try:
            answer = await self._client.get_workflow_handle(workflow_id(run_id)).result()
        except RPCError as error:
            if error.status is RPCStatusCode.NOT_FOUND:
                return None
            raise
        except WorkflowFailureError as error:
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, CancelledError):
                return interrupted(charged=None)
            return lost(None, f"No worker brought it to an end: {one_line(str(cause), 300)}")
        with contextlib.suppress(TypeError, ValueError, LookupError):
            if answer["version"] <= VERSION:
                return outcome_of(answer["outcome"])
        raise EnvironmentProblem("A worker runs a newer DevAssist; upgrade.", "newer_worker")

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T:
        """Through a restart of the server. A long wait that then fails begins a new outage."""
        outage_began = time.monotonic()
        while True:
            began = time.monotonic()
            try:
                return await call()
            except RPCError as error:
                now = time.monotonic()
                outage_began = now if now - began > 60 else outage_began
                if error.status not in PASSING_FAULTS or now - outage_began > SECONDS_OF_OUTAGE:
                    raise unreachable(
                        self._client.service_client.config.target_host, error
                    ) from None
            await asyncio.sleep(1)


def workflow_id(run_id: str) -> str:
    return f"devassist-{run_id}"


def _is_an_answer(outcome: Outcome) -> bool:
    result = outcome.result
    return not (result.status is Status.INTERRUPTED or result.reason == LOST or outcome.met_ceiling)
