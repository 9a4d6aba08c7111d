"""The batch's side: sends each job request to the queue, and waits for its result."""

import asyncio
import contextlib
import dataclasses
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from temporalio.api.enums.v1 import PendingActivityState, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowExecutionDescription, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import CancelledError, TerminatedError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from ...jobs.parent import Approver
from ...jobs.protocol import (
    Amounts,
    JobRequest,
    JobResult,
    interrupted_result,
    job_result_of,
    lost_result,
)
from ...util.errors import EnvironmentProblem
from ...util.text import one_line
from .connection import unreachable
from .recovery import remains_of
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


class TemporalExecutor:
    """Runs each job as a workflow, on whichever worker takes it."""

    def __init__(self, client: Client, queue: str) -> None:
        self._client, self._queue = client, queue
        self.address: str | None = client.service_client.config.target_host

    async def has_workers(self) -> bool:
        """Whether the server has seen a worker on the queue."""
        request = DescribeTaskQueueRequest(
            namespace=self._client.namespace,
            task_queue=TaskQueue(name=self._queue),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
        )
        service = self._client.workflow_service
        found = await self._patiently(lambda: service.describe_task_queue(request))
        return bool(found and found.pollers)

    async def run_job(
        self, job_request: JobRequest, stop: asyncio.Event, approve: Approver
    ) -> JobResult:
        """Start a job's workflow, and wait for its result."""

        async def start() -> None:
            with contextlib.suppress(WorkflowAlreadyStartedError):  # A first try's answer was lost.
                await self._client.start_workflow(
                    WORKFLOW,
                    {"version": VERSION, "order": dataclasses.asdict(job_request)},
                    id=workflow_id(job_request.run),
                    task_queue=self._queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )

        async with self._not_long_after(stop):
            await self._patiently(start)
            return await self._result_of(job_request.run, stop, approve, job_request.ceilings)

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        """Whether a run's workflow has a result to wait for.

        One that still waits on another queue is ended, since that queue may have no worker.
        """
        handle = self._client.get_workflow_handle(workflow_id(run_id))
        if not (found := await self._patiently(handle.describe)):
            return False
        if found.close_time:
            return ended_too
        if found.task_queue != self._queue and not _is_taken(found):
            await self._patiently(handle.terminate)
        return True

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> JobResult:
        """Wait for the result of a workflow that an earlier batch run started."""
        async with self._not_long_after(stop):
            return await self._result_of(run_id, stop, approve, {})

    async def _result_of(
        self, run_id: str, stop: asyncio.Event, approve: Approver, at_most: Amounts
    ) -> JobResult:
        handle = self._client.get_workflow_handle(workflow_id(run_id))

        async def cancel() -> None:
            found = await self._patiently(handle.describe)
            if found and _is_taken(found):
                await self._patiently(handle.cancel)
                await asyncio.sleep(SECONDS_TO_CANCEL)  # A cancellation needs a live worker.
            await self._patiently(handle.terminate)

        try:
            async with _on(stop, cancel):
                answer = await self._patiently(handle.result)
        except WorkflowFailureError as error:
            answer, pending_apply = await self._patiently(lambda: remains_of(handle)) or (
                None,
                None,
            )
            if pending_apply:
                await approve(pending_apply)
            if not answer:
                return _failed(error, at_most)
        if answer is None:
            return lost_result("Its workflow was deleted.", at_most)
        with contextlib.suppress(TypeError, ValueError, LookupError):
            if answer["version"] <= VERSION:
                return job_result_of(answer["outcome"])
        raise EnvironmentProblem("A worker runs a newer DevAssist; upgrade.", "newer_worker")

    @contextlib.asynccontextmanager
    async def _not_long_after(self, stop: asyncio.Event) -> AsyncIterator[None]:
        """Give the block little time once the batch is told to stop, even in an outage."""

        async def set_the_clock() -> None:
            limit.reschedule(asyncio.get_running_loop().time() + 2 * SECONDS_TO_CANCEL)

        try:
            async with asyncio.timeout(None) as limit, _on(stop, set_the_clock):
                yield
        except TimeoutError as error:
            raise unreachable(str(self.address), error) from None

    async def _patiently(self, call: Callable[[], Awaitable[T]]) -> T | None:
        """Make a call, through a restart of the server. None if its workflow is gone."""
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
                    raise unreachable(str(self.address), error) from None
            await asyncio.sleep(1)


@contextlib.asynccontextmanager
async def _on(stop: asyncio.Event, act: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    async def wait_and_act() -> None:
        await stop.wait()
        with contextlib.suppress(EnvironmentProblem):  # The body of the block will meet it too.
            await act()

    task = asyncio.create_task(wait_and_act())
    try:
        yield
    finally:
        task.cancel()


def _is_taken(workflow: WorkflowExecutionDescription) -> bool:
    states = [activity.state for activity in workflow.raw_description.pending_activities]
    return PendingActivityState.PENDING_ACTIVITY_STATE_STARTED in states


def _failed(error: BaseException, at_most: Amounts) -> JobResult:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, CancelledError | TerminatedError):
        return interrupted_result(at_most)
    return lost_result(f"No worker brought it to an end: {one_line(str(error), 300)}", at_most)
