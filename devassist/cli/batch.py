"""`devassist batch`: the bar and a line for each job on stderr, the results on stdout or in a file."""

import asyncio
import collections
import dataclasses
import json
import sys
from typing import Any, Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from ..batch.crew import Crew, ThisMachine
from ..batch.jobs import read_jobs
from ..batch.ledger import Ledger, Row
from ..batch.plan import Plan, plan_of
from ..batch.running import Summary, results_file, run_batch
from ..errors import EnvironmentProblem, UsageError
from ..extras import need_extra
from ..result import Status, exit_code_of
from ..text import counted, harmless, one_line
from .outcome import colour_of, show_failure
from .terminal import console, warn

MOST_WARNINGS = 20


class BatchDisplay:
    def __init__(self, *, prints_rows: bool, quiet: bool) -> None:
        self._prints_rows, self._quiet = prints_rows, quiet
        self._console = console(stderr=True)
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=quiet or not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")
        self._skipped: collections.Counter[str] = collections.Counter()
        self._ended: collections.Counter[str] = collections.Counter()
        self._said: set[str] = set()
        self._count, self._cost, self._any_skipped_failed = 0, 0.0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def skipped(self, row: Row) -> None:
        self._skipped[row["status"]] += 1
        self._any_skipped_failed |= bool(_exit_code(row))
        self._print_row(row)

    def starting(self, count: int) -> None:
        if self._skipped:
            which = "failed" if self._any_skipped_failed else "all"
            self._say(
                f"Skipping {counted(self._skipped.total(), 'job')} that finished earlier"
                f" ({_tally(self._skipped)}). To repeat: --again {which}"
            )
        self._count = count
        self._bar.update(self._task, total=count)
        self._bar.start()

    def ended(self, row: Row) -> None:
        self._ended[row["status"]] += 1
        self._cost += row["usage"]["cost_usd"] or 0
        if row["model"] and self._is_news(row["model"]):
            self._say(f"model    {row['model']}")
        for warning in filter(self._is_news, row["warnings"]):
            warn(f"line {row['line']}: {warning}")
        if not (self._quiet or row["summary"].startswith("Not started")):
            self._console.print(self._line(row))
        spent = f", ${self._cost:.4f}" if self._cost else ""
        self._bar.update(self._task, advance=1, description=_tally(self._ended) + spent)
        self._print_row(row)

    def stopping(self) -> None:
        self._say("Stopping the jobs that are running.")

    def _line(self, row: Row) -> Text:
        job, code = row["job"], _exit_code(row)
        place = "@".join(filter(None, (job["path"], job["repo"], job["ref"])))
        said = row["summary"] if code else ", ".join(row["changed"])
        return Text.assemble(
            (f"{self._ended.total():>{len(str(self._count))}}/{self._count} ", "dim"),
            (f"{row['status'].replace('_', ' '):<11} ", colour_of(code)),
            f"line {row['line']}: {harmless(place)}  " if place else "",
            (one_line(said, 200), "dim" if place else ""),
        )

    def _is_news(self, text: str) -> bool:
        is_news = text not in self._said and len(self._said) < MOST_WARNINGS
        self._said.update([text] * is_news)
        return is_news

    def _say(self, text: str) -> None:
        if not self._quiet:
            self._console.print(harmless(text))

    def _print_row(self, row: Row) -> None:
        if self._prints_rows and sys.stdout.isatty() and not self._bar.disable:
            self._console.print(json.dumps(row))  # Above the bar.
        elif self._prints_rows:
            sys.stdout.write(json.dumps(row) + "\n")
            sys.stdout.flush()


def run_jobs_file(
    jobs_file: str,
    output: str | None,
    parallel: int | None,
    again: str | None,
    temporal: tuple[str, str] | None,
    options: dict[str, Any],
) -> int:
    """`temporal` is an address and a queue."""
    as_json = options.pop("as_json")
    output = None if output in ("-", "/dev/stdout") else output

    async def sit(plan: Plan) -> Summary:
        jobs = read_jobs(jobs_file, plan.options.get("test"))
        crew = await _workers_at(*temporal, plan) if temporal else ThisMachine()
        display = BatchDisplay(prints_rows=not (output or as_json), quiet=as_json)
        with Ledger(results_file(jobs_file, jobs, output), plan.mode) as ledger, display:
            return await run_batch(jobs, plan, ledger, crew, display, again)

    try:
        summary = asyncio.run(sit(plan_of(options, parallel, on_temporal=bool(temporal))))
    except (UsageError, EnvironmentProblem) as error:
        return show_failure(error, as_json)
    if as_json:
        sys.stdout.write(json.dumps(dataclasses.asdict(summary)) + "\n")
    else:
        _show_summary(summary, output)
    return summary.exit_code


async def _workers_at(address: str, queue: str, plan: Plan) -> Crew:
    need_extra("temporal")
    from ..batch.temporal.admission import check_job_options
    from ..batch.temporal.client import Workers
    from ..batch.temporal.connection import connect

    check_job_options(plan.options)
    workers = Workers(await connect(address), queue, has_budget=bool(plan.caps))
    if not await workers.are_there():
        warn(f"No worker has been seen on the queue {queue}. The jobs wait for `devassist worker`.")
    return workers


def _show_summary(summary: Summary, output: str | None) -> None:
    usage, out = summary.usage, console(stderr=True)
    tokens = usage.input_tokens + usage.output_tokens
    facts = [_tally(summary.statuses), *[f"{tokens:,} tokens"] * bool(tokens)]
    facts += [f"${usage.cost_usd:.4f}"] if usage.cost_usd else []
    label = (counted(summary.jobs, "job"), f"bold {colour_of(summary.exit_code)}")
    out.print(Text.assemble("\n", label, "  ", " | ".join(facts)))
    if summary.unfinished:
        out.print(f"{summary.unfinished} did not finish. The next run tries them again.")
    if output:
        out.print(harmless(f"Results: {output}"))


def _exit_code(row: Row) -> int:
    return exit_code_of(Status(row["status"]), row["reason"])


def _tally(statuses: dict[str, int]) -> str:
    return ", ".join(f"{count} {status.replace('_', ' ')}" for status, count in statuses.items())
