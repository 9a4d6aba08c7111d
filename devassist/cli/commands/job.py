"""The hidden command of a job's subprocess. `jobs/parent.py` describes the exchange."""

import json
import os
import queue
import signal
import sys
import threading

import click

from ...jobs.child import run_job
from ...jobs.protocol import JobRequest, PendingApply


@click.command()
def job() -> int:
    """Internal: one run of a batch, a worker or the server."""
    job_request = JobRequest(**json.loads(sys.stdin.buffer.readline()))
    incoming, outgoing = _private_streams()
    approvals: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def listen() -> None:
        while os.read(incoming, 1):
            approvals.put(True)
        approvals.put(False)
        os.kill(os.getpid(), signal.SIGTERM)

    def send(**message: object) -> None:
        with open(outgoing, "w", closefd=False) as stream:
            stream.write(f"\n{json.dumps(message)}\n")

    def is_approved(pending: PendingApply) -> bool:
        try:
            send(intent=vars(pending))
        except BrokenPipeError:
            return False
        return approvals.get()

    signal.signal(signal.SIGTERM, _interrupt_once)
    threading.Thread(target=listen, daemon=True).start()
    job_result = run_job(job_request, is_approved)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(outcome=job_result.to_dict())
    return 0


def _private_streams() -> tuple[int, int]:
    """Take stdin and stdout out of the reach of plugins and child processes, and return them."""
    streams = os.dup(0), os.dup(1)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return streams


def _interrupt_once(*_: object) -> None:
    """Treat the first SIGTERM as an interrupt, and ignore any other.

    A service manager signals both us and the parent, which then closes our stdin.
    """
    signal.signal(signal.SIGTERM, lambda *_: None)
    raise KeyboardInterrupt
