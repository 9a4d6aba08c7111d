"""The batch's side: sends each order to the queue, and waits for its outcome."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import CancelledError, TerminatedError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ...apart.order import Amounts, Order, Outcome, interrupted, lost, outcome_of
from ...apart.process import Approver
from ...errors import EnvironmentProblem
from ...text import one_line
from .connection import unreachable
from .workflow import VERSION, WORKFLOW, workflow_id

T = TypeVar("T")

SECONDS_TO_CANCEL = 10
SECONDS_OF_OUTAGE = 300
LONG_WAIT_SECONDS = 60
PASSING_FAULTS = (
    RPCStatusCode.UNAVAILABLE,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.RESOURCE_EXHAUSTED,
    RPCStatusCode.CANCELLED,
    RPCStatusCode.UNKNOWN,
)


class Workers:
    def __init__(self, client: Client, queue: str) -> None:
        self._client, self._queue = client, queue

    async def are_there(self) -> bool:
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        service = self._client.workflow_service
        found = await self._patiently(lambda: service.describe_task_queue(request))
        return bool(found and found.pollers)

    async def carry_out(self, order: Order, stop: asyncio.Event, approve: Approver) -> Outcome:
        async def start() -> None:
            with contextlib.suppress(WorkflowAlreadyStartedError):  # A first try's answer was lost.
                await self._client.start_workflow(
                    WORKFLOW,
                    {"version": VERSION, "order": dataclasses.asdict(order)},
                    id=workflow_id(order.run),
                    task_queue=self._queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )

        await self._patiently(start)
        return await self._outcome(order.run, stop, order.ceilings)

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        """One that still waits on another queue is ended, since that queue may have no worker."""
        handle = self._client.get_workflow_handle(workflow_id(run_id))
        if not (found := await self._patiently(handle.describe)):
            return False
        if found.close_time:
            return ended_too
        states = [activity.state for activity in found.raw_description.pending_activities]
        is_taken = PendingActivityState.PENDING_ACTIVITY_STATE_STARTED in states
        if found.task_queue != self._queue and not is_taken:
            await self._patiently(handle.terminate)
        return True

    async def collect(self, run_id: str, stop: asyncio.Event) -> Outcome:
        return await self._outcome(run_id, stop, {})

    async def _outcome(self, run_id: str, stop: asyncio.Event, at_most: Amounts) -> Outcome:
        handle = self._client.get_workflow_handle(workflow_id(run_id))

        async def cancel_when_told() -> None:
            await stop.wait()
            await self._patiently(handle.cancel)
            await asyncio.sleep(SECONDS_TO_CANCEL)  # A cancellation needs a worker.
            await self._patiently(handle.terminate)

        canceller = asyncio.create_task(cancel_when_told())
        try:
            answer = await self._patiently(handle.result)
        except WorkflowFailureError as error:
            return _failed(error, at_most)
        finally:
            canceller.cancel()
            with contextlib.suppress(asyncio.CancelledError, EnvironmentProblem):
                await canceller
        if answer is None:
            return lost("Its workflow was deleted.", at_most)
        with contextlib.suppress(TypeError, ValueError, LookupError):
            if answer["version"] <= VERSION:
                return outcome_of(answer["outcome"])
        raise EnvironmentProblem("A worker runs a newer DevAssist; upgrade.", "newer_worker")

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T | None:
        """Through a restart of the server. None if the workflow is unknown or no longer open."""
        outage_began = time.monotonic()
        while True:
            began = time.monotonic()
            try:
                return await call()
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return None
                if (now := time.monotonic()) - began > LONG_WAIT_SECONDS:
                    outage_began = now  # The server was there until now.
                if error.status not in PASSING_FAULTS or now - outage_began > SECONDS_OF_OUTAGE:
                    address = self._client.service_client.config.target_host
                    raise unreachable(address, error) from None
            await asyncio.sleep(1)


def _failed(error: BaseException, at_most: Amounts) -> Outcome:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, CancelledError | TerminatedError):
        return interrupted(at_most)
    return lost(f"No worker brought it to an end: {one_line(str(error), 300)}", at_most)
