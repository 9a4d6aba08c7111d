"""`devassist batch`."""

import asyncio
import contextlib
import dataclasses
import json
import sys
from typing import Any

from ...batch.batch_run import Sitting, Summary, results_file
from ...batch.config import Plan, plan_of
from ...batch.executors import Crew, ThisMachine
from ...batch.jobs import BatchJob, read_jobs
from ...batch.results_file import Ledger
from ...util.errors import EnvironmentProblem, UsageError
from ...util.extras import need_extra
from ..batch_display import BatchDisplay, show_summary
from ..flags import given
from ..result_display import show_failure
from ..terminal import warn


def run_jobs_file(
    jobs_file: str, output: str | None, temporal: tuple[str, str] | None, flags: dict[str, Any]
) -> int:
    """`temporal` is an address and a queue."""
    as_json = flags.pop("as_json")
    output = None if output in ("-", "/dev/stdout") else output

    async def sit(plan: Plan, jobs: list[BatchJob]) -> Summary:
        crew = await _workers_at(*temporal, plan) if temporal else ThisMachine()
        display = BatchDisplay(plan.model, prints_rows=not (output or as_json), quiet=as_json)
        with Ledger(results_file(jobs_file, jobs, output)) as ledger, display:
            return await Sitting(jobs, plan, ledger, display).run(crew)

    try:
        with contextlib.redirect_stdout(sys.stderr):  # It loads the plugins, which may print.
            plan = plan_of(given(flags), bool(temporal), warn)
        summary = asyncio.run(sit(plan, read_jobs(jobs_file, plan.options.get("test"), plan.mode)))
    except (UsageError, EnvironmentProblem) as error:
        return show_failure(error, as_json)
    if as_json:
        sys.stdout.write(json.dumps(dataclasses.asdict(summary)) + "\n")
    else:
        show_summary(summary, output)
    return summary.exit_code


async def _workers_at(address: str, queue: str, plan: Plan) -> Crew:
    need_extra("temporal")
    from ...batch.temporal.admission import check_job_options
    from ...batch.temporal.client import Workers
    from ...batch.temporal.connection import connect

    check_job_options(plan.options)
    workers = Workers(await connect(address, queue), queue)
    if not await workers.are_there():
        warn(f"No worker has been seen on the queue {queue}. The jobs wait for `devassist worker`.")
    return workers
