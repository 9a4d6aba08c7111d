"""Starting the process. It stops when its stdin closes, so it never outlives its parent."""

import asyncio
import contextlib
import dataclasses
import json
import sys
from asyncio.subprocess import PIPE

from ..text import one_line
from .order import Order, Outcome, lost, outcome_of

# -P, since the current folder may be a project, and must not supply our modules.
COMMAND = (sys.executable, "-P", "-m", "devassist", "carry-out")
SECONDS_TO_STOP = 30
KEPT_OF_STDERR = 4096


async def run_apart(order: Order, stop: asyncio.Event) -> Outcome:
    """Setting `stop` interrupts the run, which still answers. Cancelling gives up the answer."""
    try:
        # In a session of its own, so that Ctrl-C reaches only the parent.
        process = await asyncio.create_subprocess_exec(
            *COMMAND, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        return lost(order.run, f"The run's process could not start: {error.strerror}.")
    assert process.stdin and process.stdout and process.stderr
    stopper = asyncio.create_task(_stop_when_told(process, stop))
    complaints = asyncio.create_task(_end_of(process.stderr))
    try:
        process.stdin.write(json.dumps(dataclasses.asdict(order)).encode() + b"\n")
        answer = await process.stdout.read()
        code = await process.wait()
        with contextlib.suppress(ValueError):
            return outcome_of(json.loads(answer))
        last_words = one_line((await complaints).strip().rpartition("\n")[2], 300)
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        return lost(order.run, f"The run's process {how}. {last_words}".strip())
    finally:
        stopper.cancel()
        complaints.cancel()
        process.stdin.close()


async def _stop_when_told(process: asyncio.subprocess.Process, stop: asyncio.Event) -> None:
    await stop.wait()
    assert process.stdin
    process.stdin.close()
    await asyncio.sleep(SECONDS_TO_STOP)
    with contextlib.suppress(ProcessLookupError):
        process.kill()


async def _end_of(stream: asyncio.StreamReader) -> str:
    kept = b""
    while chunk := await stream.read(65536):
        kept = (kept + chunk)[-KEPT_OF_STDERR:]
    return kept.decode("utf-8", "replace")
