"""`devassist worker`: a line on stderr as each job starts and ends, and what a signal means."""

import asyncio
import signal
from pathlib import Path
from typing import Any

from rich.text import Text

from ...batch.config import cores
from ...jobs.protocol import Order
from ...result import Result
from ...session.preflight import rehearse
from ...session.start import project_at
from ...settings.sources import settings_for_any_project
from ...util.errors import EnvironmentProblem, UsageError
from ...util.extras import need_extra
from ...util.text import counted, one_line
from ..flags import given
from ..result_display import colour_of, label_of, show_failure
from ..terminal import console, warn


def run_worker(
    address: str, queue: str, parallel: int | None, root: str | None, flags: dict[str, Any]
) -> int:
    options = given(flags)
    try:
        need_extra("temporal")
        settings = settings_for_any_project(options)
        if settings.dry_run or settings.check:
            raise UsageError("dry_run and check are the batch's to set, not a worker's")
        rehearse(settings, warn)
        folder = None if root is None else project_at(root)
        asyncio.run(_work(address, queue, parallel or cores(), folder, options))
    except (UsageError, EnvironmentProblem) as error:
        return show_failure(error, as_json=False)
    return 0


async def _work(
    address: str, queue: str, parallel: int, root: Path | None, options: dict[str, Any]
) -> None:
    from ...batch.temporal.connection import connect
    from ...batch.temporal.worker import JobWorker

    def stop() -> None:
        worker.hurried = worker.draining.is_set()
        worker.draining.set()
        plan = "finishing the jobs in hand; signal again to hand them back"
        _say("stopping", "handing the jobs back" if worker.hurried else plan)

    client, worker = await connect(address, queue), JobWorker(options, root, _on_start, _on_end)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    _say("ready", f"queue {queue} at {address}, {counted(parallel, 'job')} at a time")
    await worker.work(client, queue, parallel)


def _on_start(order: Order) -> None:
    _say("started", f"{order.run}  {order.path or order.repo}")


def _on_end(result: Result) -> None:
    said = result.summary if result.exit_code else ", ".join(result.changed)
    label = label_of(result.status)
    _say(label, f"{result.run or ''}  {said}", colour_of(result.exit_code))


def _say(label: str, text: str, style: str = "dim") -> None:
    console(stderr=True).print(Text.assemble((f"{label:<12} ", style), one_line(text, 300)))
