"""Those that fix many projects."""

from typing import Any

import click

from ...util.limits import CAPS, Limits
from ..flags import WithSettings

OF_THE_MACHINE = ("sandbox", "image", "build_image", "python", "network", "env", "mount")
QUEUE = "devassist"
AT_ONCE = click.IntRange(1, 1000)

queue = click.option(
    "--queue",
    metavar="NAME",
    default=QUEUE,
    help=f"Temporal's task queue. Default: {QUEUE}.",
)


@click.command(
    cls=WithSettings,
    like="fix",
    without=(*CAPS, "patch", "verbose"),
    epilog='JOBS has a JSON object a line: {"path": "./project"}, or "repo" and "ref", and'
    ' optionally "request" and "test". Run again, it skips what finished.',
)
@click.argument("jobs")
@click.option("--output", metavar="FILE", help="One JSON result a line. Default: stdout.")
@click.option("--parallel", metavar="N", type=AT_ONCE, help="Jobs at once. Default: one a core.")
@click.option(
    "--again",
    type=click.Choice(["failed", "all"], case_sensitive=False),
    help="Also run these of the jobs that finished earlier.",
)
@click.option("--temporal", metavar="ADDRESS", help="Run them on workers, through this server.")
@queue
@click.option("--max-cost", metavar="USD", help="For the whole batch.")
@click.option("--max-tokens", metavar="N", help="For the whole batch.")
@click.option("--max-seconds", metavar="SECONDS", help="For the whole batch.")
@click.option("--max-tool-calls", metavar="N", help="For the whole batch.")
@click.option("--max-job-cost", metavar="USD", help=f"For one job. Default: {Limits.max_cost}.")
@click.option("--max-job-tokens", metavar="N", help=f"For one job. Default: {Limits.max_tokens}.")
@click.option(
    "--max-job-seconds", metavar="SECONDS", help=f"For one job. Default: {Limits.max_seconds}."
)
@click.option(
    "--max-job-tool-calls", metavar="N", help=f"For one job. Default: {Limits.max_tool_calls}."
)
def batch(jobs: str, output: str | None, temporal: str | None, queue: str, **flags: Any) -> int:
    """Fix many projects in parallel, under one budget."""
    from .batch import run_jobs_file

    if temporal is None and queue != QUEUE:
        raise click.UsageError("--queue goes with --temporal")
    return run_jobs_file(jobs, output, None if temporal is None else (temporal, queue), flags)


@click.command(cls=WithSettings, only=("model", "base_url", *OF_THE_MACHINE))
@click.option(
    "--temporal", metavar="ADDRESS", default="localhost:7233", help="Default: localhost:7233."
)
@queue
@click.option("--parallel", metavar="N", type=AT_ONCE, help="Jobs at once. Default: one a core.")
@click.option("--root", metavar="FOLDER", help="Refuse jobs for other folders of this machine.")
def worker(
    temporal: str, queue: str, parallel: int | None, root: str | None, **options: Any
) -> int:
    """Take the jobs of `batch --temporal`, until stopped."""
    from .worker import run_worker

    return run_worker(temporal, queue, parallel, root, options)


@click.command(hidden=True)
def carry_out() -> int:
    """Internal: one run of a batch, a worker or the server."""
    from .job import answer_order

    return answer_order()
