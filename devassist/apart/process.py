"""Starting the process. It stops when its stdin closes, so it never outlives its parent."""

import asyncio
import contextlib
import dataclasses
import json
import sys
import tempfile
from asyncio.subprocess import PIPE
from typing import IO

from ..text import one_line
from .order import Order, Outcome, interrupted, lost, outcome_of

# -P, since the current folder may be a project, and must not supply our modules.
COMMAND = (sys.executable, "-P", "-m", "devassist", "carry-out")
SECONDS_TO_STOP = 30
SECONDS_WHEN_CANCELLED = 2
KEPT_OF_STDERR = 4096


async def run_apart(order: Order, stop: asyncio.Event) -> Outcome:
    """Setting `stop` interrupts the run, which still answers. Cancelling gives up the answer."""
    try:
        with tempfile.TemporaryFile() as stderr:
            code, answer = await _exchange(order, stop, stderr)
            stderr.seek(max(0, stderr.tell() - KEPT_OF_STDERR))
            last_words = stderr.read().decode("utf-8", "replace").strip().rpartition("\n")[2]
    except OSError as error:
        return lost(None, f"The run's process could not start: {error.strerror}.")
    with contextlib.suppress(ValueError):
        return outcome_of(json.loads(answer))
    if stop.is_set():
        return interrupted(charged=None)
    how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
    return lost(order.run, f"The run's process {how}. {one_line(last_words, 300)}".strip())


async def _exchange(order: Order, stop: asyncio.Event, stderr: IO[bytes]) -> tuple[int, bytes]:
    # In a session of its own, so that Ctrl-C reaches only the parent.
    process = await asyncio.create_subprocess_exec(
        *COMMAND, stdin=PIPE, stdout=PIPE, stderr=stderr, start_new_session=True
    )
    assert process.stdin and process.stdout

    async def stop_when_told() -> None:
        await stop.wait()
        await _end(process, SECONDS_TO_STOP)

    stopper = asyncio.create_task(stop_when_told())
    try:
        process.stdin.write(json.dumps(dataclasses.asdict(order)).encode() + b"\n")
        answer = await process.stdout.read()
        return await process.wait(), answer
    finally:
        stopper.cancel()
        await _end(process, SECONDS_WHEN_CANCELLED)


async def _end(process: asyncio.subprocess.Process, patience: float) -> None:
    assert process.stdin
    process.stdin.close()
    try:
        await asyncio.wait_for(process.wait(), patience)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
