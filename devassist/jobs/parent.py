"""The parent's side of a job: starting its subprocess and waiting for the result.

The subprocess stops when its stdin closes, so it never outlives its parent. We send the job request
as a line. If it has a patch to apply, it sends a line with a `PendingApply` under the key `intent`,
and waits for an empty line from us. Its last line holds the `JobResult`, under `outcome`.
"""

import asyncio
import contextlib
import dataclasses
import json
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import IO

from ..journal.reader import start_of
from ..journal.run_record import RunRecord
from ..util.text import one_line
from .checkout import scratch_of
from .protocol import (
    JobRequest,
    JobResult,
    PendingApply,
    interrupted_result,
    job_result_of,
    lost_result,
)

# -P, since the current folder may be a project, and must not supply our modules.
COMMAND = (sys.executable, "-P", "-m", "devassist", "job")
SECONDS_TO_STOP = 30
SECONDS_WHEN_CANCELLED = 2
KEPT_OF_STDERR = 4096

Approver = Callable[[PendingApply], Awaitable[bool]]


async def run_in_subprocess(
    job_request: JobRequest, stop: asyncio.Event, approve: Approver | None = None
) -> JobResult:
    """Run a job in a subprocess, and return its result.

    Setting `stop` interrupts the run, which still answers. Cancelling gives up the answer. No patch
    goes in unless `approve` says so.
    """
    if stop.is_set():
        return interrupted_result(charged={})
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(scratch_of(job_request.run))
        try:
            stderr = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            process = await stack.enter_async_context(_started(stop, stderr))
        except OSError as error:
            return lost_result(f"The run's process could not start: {error.strerror}.", charged={})
        job_result = await _exchange(process, job_request, approve)
        code = await process.wait()
        return job_result or _unanswered(job_request, code, stderr, stop.is_set())


@contextlib.asynccontextmanager
async def _started(stop: asyncio.Event, stderr: IO[bytes]) -> AsyncIterator[Process]:
    # In a session of its own, so that Ctrl-C reaches only the parent.
    process = await asyncio.create_subprocess_exec(
        *COMMAND, stdin=PIPE, stdout=PIPE, stderr=stderr, start_new_session=True, limit=sys.maxsize
    )

    async def stop_when_told() -> None:
        await stop.wait()
        await _end(process, SECONDS_TO_STOP)

    stopper = asyncio.create_task(stop_when_told())
    try:
        yield process
    finally:
        stopper.cancel()
        await _end(process, SECONDS_WHEN_CANCELLED)


async def _exchange(
    process: Process, job_request: JobRequest, approve: Approver | None
) -> JobResult | None:
    """Send the request, answer any pending apply, and return the result if one comes."""
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(dataclasses.asdict(job_request)).encode() + b"\n")
    while (line := await process.stdout.readline()).endswith(b"\n"):
        match json.loads(line) if line.startswith(b'{"') else None:  # A .pth file may print.
            case {"outcome": fields}:
                return job_result_of(fields)
            case {"intent": fields} if approve and await approve(PendingApply(**fields)):
                process.stdin.write(b"\n")
            case {"intent": _}:
                process.stdin.close()
    return None


async def _end(process: Process, patience: float) -> None:
    """Tell the process to stop, and kill it after `patience` seconds."""
    assert process.stdin
    process.stdin.close()
    try:
        await asyncio.wait_for(process.wait(), patience)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _unanswered(
    job_request: JobRequest, code: int, stderr: IO[bytes], was_stopped: bool
) -> JobResult:
    """The result of a job whose process ended without one.

    It is charged all that its limits allowed, if it got as far as recording them.
    """
    start = start_of(RunRecord(job_request.run))
    limits = start.settings if start else None
    charged = {name: limits[name] for name in job_request.ceilings} if limits else {}
    if was_stopped:
        return interrupted_result(charged)
    stderr.seek(max(0, stderr.tell() - KEPT_OF_STDERR))
    last_words = stderr.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
    how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    cause = f"The run's process {how}. {one_line(last_words, 300)}".strip()
    return lost_result(cause, charged, job_request.run if limits else None)
