"""Where a batch's jobs run: the protocol, and the executor for this machine."""

import asyncio
from typing import Protocol

from ..jobs.parent import Approver, run_in_subprocess
from ..jobs.protocol import JobRequest, JobResult


class Executor(Protocol):
    """Runs jobs, on this machine or on workers."""

    address: str | None
    """Of the server on which its runs outlive the batch."""

    async def run_job(
        self, job_request: JobRequest, stop: asyncio.Event, approve: Approver
    ) -> JobResult:
        """Run a job to its result.

        An executor that stores a pending apply itself hands it to `approve` only if the run is cut
        short.
        """

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        """Whether a run that an earlier batch run started has gone on without it."""

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> JobResult:
        """Wait for the result of a run that `can_collect` has found."""


class LocalExecutor:
    """Runs each job in a child process, which ends with the batch."""

    address: str | None = None

    async def run_job(
        self, job_request: JobRequest, stop: asyncio.Event, approve: Approver
    ) -> JobResult:
        return await run_in_subprocess(job_request, stop, approve)

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        return False

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> JobResult:
        raise LookupError(f"run {run_id} stopped with the batch that started it")
