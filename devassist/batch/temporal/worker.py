"""Takes jobs from the queue, and runs each in a process of its own while it sends heartbeats."""

import asyncio
import collections
import contextlib
import dataclasses
import json
import logging
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError, Client, WorkflowFailureError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

from ...jobs.parent import run_in_subprocess
from ...jobs.protocol import LOST, JobRequest, JobResult, PendingApply, lost_result
from ...result import Result, Status, result_of
from ...session.status import result_of_failure
from ...util.errors import UsageError
from .admission import admitted
from .attempts import allowed_before, for_attempt
from .workflow import ACTIVITY, ATTEMPTS, LONGEST_ATTEMPT, VERSION, FixWorkflow

HEARTBEAT_SECONDS = 1
SECONDS_FOR_LAST_WORKFLOWS = 10
REMEMBERED_WORKFLOWS = 64
LARGEST_RESULT = 1_900_000  # A server takes 2 MB by default.
RETRIED = "An attempt was lost. What it spent may be missing from the usage."


class JobWorker:
    """A worker: it serves one queue's workflows and runs their jobs."""

    def __init__(
        self,
        options: Mapping[str, Any],
        root: Path | None,
        on_start: Callable[[JobRequest], None],
        on_end: Callable[[Result], None],
    ) -> None:
        self._options, self._root, self._on_start, self._on_end = options, root, on_start, on_end
        self.draining = asyncio.Event()
        """Once set, it takes no more jobs, and returns when those in hand have ended."""
        self.hurried = False
        """Those in hand are interrupted, and go back to the queue."""
        self._answered: collections.deque[str] = collections.deque(maxlen=REMEMBERED_WORKFLOWS)
        """The ids of the latest workflows whose job ended here."""

    async def work(self, client: Client, queue: str, parallel: int) -> None:
        """Serve the queue until `draining` is set and the jobs in hand have ended."""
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
            await self._see_workflows_end(client)

    async def _see_workflows_end(self, client: Client) -> None:
        """Wait until the last jobs' workflows have ended, since no other worker may be left."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_FOR_LAST_WORKFLOWS):
                for workflow_id in self._answered:
                    with contextlib.suppress(RPCError, WorkflowFailureError):
                        await client.get_workflow_handle(workflow_id).result()

    @activity.defn(name=ACTIVITY)
    async def attempt(self, job: dict[str, Any]) -> dict[str, Any]:
        """The activity: make one attempt at a job. It raises if another should follow."""
        try:
            job_request = admitted(job, self._options, self._root)
        except UsageError as error:
            job_result = JobResult(result=result_of_failure(error))
        else:
            job_result = await self._attempted(job_request)
        self._on_end(job_result.result)
        if job_result.result.reason == LOST and activity.info().attempt < ATTEMPTS:
            raise ApplicationError(job_result.result.summary)
        self._answered.append(str(activity.info().workflow_id))
        return {"version": VERSION, "outcome": small_enough(job_result).to_dict()}

    async def _attempted(self, job: JobRequest) -> JobResult:
        info = activity.info()
        pending_applies = [PendingApply(**details) for details in info.heartbeat_details]
        if (
            pending_applies
            and job.path
            and (applied := pending_applies[0].result_if_applied(job.path))
        ):
            job_result = applied
        elif job_request := for_attempt(info.attempt, job):
            self._on_start(job_request)
            job_result = await self._with_heartbeats(job_request)
        else:
            job_result = lost_result("Each attempt was lost with its worker or its process.", {})
        earlier = allowed_before(info.attempt, job)
        charged = {name: earlier[name] + job_result.charged.get(name, 0) for name in earlier}
        if was_retried := info.attempt > 1:
            job_result = job_result.with_result(warnings=[*job_result.result.warnings, RETRIED])
        return dataclasses.replace(job_result, charged=charged, was_retried=was_retried)

    async def _with_heartbeats(self, job_request: JobRequest) -> JobResult:
        """Run the job, and tell the server all along that it lives.

        A cancelled run still answers, since its patch may have gone in.
        """
        details: list[dict[str, Any]] = []

        async def approve(pending_apply: PendingApply) -> bool:
            """Store it on the server, which keeps it for the next attempt or refuses a lost one."""
            result = small_enough(JobResult(result=result_of(pending_apply.result))).result
            details.append(vars(PendingApply(result.to_dict(), pending_apply.digests)))
            activity.heartbeat(*details)  # Or an older one, still held back, would replace it.
            own = activity.client().get_async_activity_handle(task_token=activity.info().task_token)
            try:
                await own.heartbeat(*details)
            except (RPCError, AsyncActivityCancelledError):
                return False
            return True

        stop = asyncio.Event()
        run = asyncio.create_task(run_in_subprocess(job_request, stop, approve))
        while not run.done():
            activity.heartbeat(*details)
            if self.hurried:
                stop.set()
            try:
                await asyncio.wait([run], timeout=HEARTBEAT_SECONDS)
            except asyncio.CancelledError:
                stop.set()
        job_result, cause = run.result(), activity.cancellation_details()
        if job_result.result.status is Status.INTERRUPTED and not (
            cause and cause.cancel_requested
        ):
            return lost_result(
                "It was handed back to the queue.", job_result.charged, job_request.run
            )
        return job_result


def small_enough(job_result: JobResult) -> JobResult:
    """The job's result, without its patch and details if the server would refuse it whole."""
    result = job_result.result
    if len(json.dumps(job_result.to_dict())) <= LARGEST_RESULT:
        return job_result
    note = f"The result is too large for Temporal. It is whole in run {result.run} on the worker."
    short = job_result.with_result(
        patch="", tests=None, verifiers=[], summary=note, warnings=[note]
    )
    short = dataclasses.replace(short, patch_base64=None)
    if result.patch and not result.applied:  # The patch was all that the job had to give.
        return short.with_result(status=Status.ENVIRONMENT_ERROR, reason="result_too_large")
    return short
