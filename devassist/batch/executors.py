"""Who carries the orders out."""

import asyncio
from typing import Protocol

from ..jobs.parent import Approver, run_in_subprocess
from ..jobs.protocol import JobRequest, JobResult


class Executor(Protocol):
    address: str | None
    """Of the server on which its runs outlive the batch."""

    async def run_job(
        self, job_request: JobRequest, stop: asyncio.Event, approve: Approver
    ) -> JobResult:
        """A crew that stores intents itself hands one to `approve` only if the run is cut short."""

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        """Whether a run that an earlier sitting started has gone on without it."""

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> JobResult: ...


class LocalExecutor:
    address: str | None = None

    async def run_job(
        self, job_request: JobRequest, stop: asyncio.Event, approve: Approver
    ) -> JobResult:
        return await run_in_subprocess(job_request, stop, approve)

    async def can_collect(self, run_id: str, ended_too: bool) -> bool:
        return False

    async def collect(self, run_id: str, stop: asyncio.Event, approve: Approver) -> JobResult:
        raise LookupError(f"run {run_id} stopped with the batch that started it")
