"""`devassist batch`."""

import asyncio
import contextlib
import dataclasses
import json
import sys
from typing import Any

import click

from ...batch.batch_run import BatchRun, BatchSummary, results_path
from ...batch.config import BatchConfig, batch_config
from ...batch.executors import Executor, LocalExecutor
from ...batch.jobs import BatchJob, read_jobs
from ...batch.results_file import ResultsFile
from ...util.budget_caps import CAPS, Limits
from ...util.errors import EnvironmentProblem, UsageError
from ...util.extras import need_extra
from ..batch_display import BatchDisplay, show_summary
from ..flags import QUEUE, WithSettings, given, parallel, queue
from ..result_display import show_failure
from ..terminal import warn


@click.command(
    cls=WithSettings,
    like="fix",
    without=(*CAPS, "patch", "verbose"),
    epilog='JOBS has a JSON object a line: {"path": "./project"}, or "repo" and "ref", and'
    ' optionally "request" and "test". Run again, it skips what finished.',
)
@click.argument("jobs_file", metavar="JOBS")
@click.option("--output", metavar="FILE", help="One JSON result a line. Default: stdout.")
@parallel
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
def batch(
    jobs_file: str, output: str | None, temporal: str | None, queue: str, **flags: Any
) -> int:
    """Fix many projects in parallel, under one budget."""
    if temporal is None and queue != QUEUE:
        raise click.UsageError("--queue goes with --temporal")
    as_json = flags.pop("as_json")
    output = None if output in ("-", "/dev/stdout") else output

    async def run_jobs(config: BatchConfig, jobs: list[BatchJob]) -> BatchSummary:
        executor = (
            LocalExecutor() if temporal is None else await _workers_at(temporal, queue, config)
        )
        display = BatchDisplay(config.model, prints_rows=not (output or as_json), quiet=as_json)
        with ResultsFile(results_path(jobs_file, jobs, output)) as results_file, display:
            return await BatchRun(jobs, config, results_file, display, jobs_file).run(executor)

    try:
        with contextlib.redirect_stdout(sys.stderr):  # It loads the plugins, which may print.
            config = batch_config(given(flags), temporal is not None, warn)
        summary = asyncio.run(
            run_jobs(config, read_jobs(jobs_file, config.options.get("test"), config.mode))
        )
    except (UsageError, EnvironmentProblem) as error:
        return show_failure(error, as_json)
    if as_json:
        sys.stdout.write(json.dumps(dataclasses.asdict(summary)) + "\n")
    else:
        show_summary(summary, output)
    return summary.exit_code


async def _workers_at(address: str, queue: str, config: BatchConfig) -> Executor:
    need_extra("temporal")
    from ...batch.temporal.admission import check_job_options
    from ...batch.temporal.client import TemporalExecutor
    from ...batch.temporal.connection import connect

    check_job_options(config.options)
    workers = TemporalExecutor(await connect(address, queue), queue)
    if not await workers.has_workers():
        warn(f"No worker has been seen on the queue {queue}. The jobs wait for `devassist worker`.")
    return workers
