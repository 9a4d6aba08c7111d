"""`devassist worker`: a line on stderr as each job starts and ends, and what a signal means."""

import asyncio
import signal
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from ...batch.config import cores
from ...jobs.protocol import JobRequest
from ...result import Result
from ...session.preflight import check_settings
from ...settings.sources import settings_for_any_project
from ...util.errors import EnvironmentProblem, UsageError
from ...util.extras import need_extra
from ...util.paths import project_at
from ...util.text import counted, one_line
from ..flags import WithSettings, given, parallel, queue
from ..result_display import colour_of, label_of, show_failure
from ..terminal import console, warn

OF_THE_MACHINE = ("sandbox", "image", "build_image", "python", "network", "env", "mount")


@click.command(cls=WithSettings, only=("model", "base_url", *OF_THE_MACHINE))
@click.option(
    "--temporal",
    "address",
    metavar="ADDRESS",
    default="localhost:7233",
    help="Default: localhost:7233.",
)
@queue
@parallel
@click.option("--root", metavar="FOLDER", help="Refuse jobs for other folders of this machine.")
def worker(address: str, queue: str, parallel: int | None, root: str | None, **flags: Any) -> int:
    """Take the jobs of `batch --temporal`, until stopped."""
    options = given(flags)
    try:
        need_extra("temporal")
        settings = settings_for_any_project(options)
        if settings.dry_run or settings.check:
            raise UsageError("dry_run and check are the batch's to set, not a worker's")
        check_settings(settings, warn)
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

    job_worker = JobWorker(options, root, _on_start, _on_end)

    def stop() -> None:
        job_worker.hurried = job_worker.draining.is_set()
        job_worker.draining.set()
        plan = "finishing the jobs in hand; signal again to hand them back"
        _say("stopping", "handing the jobs back" if job_worker.hurried else plan)

    client = await connect(address, queue)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    _say("ready", f"queue {queue} at {address}, {counted(parallel, 'job')} at a time")
    await job_worker.work(client, queue, parallel)


def _on_start(job_request: JobRequest) -> None:
    _say("started", f"{job_request.run}  {job_request.path or job_request.repo}")


def _on_end(result: Result) -> None:
    said = result.summary if result.exit_code else ", ".join(result.changed)
    label = label_of(result.status)
    _say(label, f"{result.run or ''}  {said}", colour_of(result.exit_code))


def _say(label: str, text: str, style: str = "dim") -> None:
    console(stderr=True).print(Text.assemble((f"{label:<12} ", style), one_line(text, 300)))
