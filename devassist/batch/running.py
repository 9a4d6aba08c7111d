"""One sitting of a batch: what is skipped, what runs, and how it all ended."""

import asyncio
import collections
import contextlib
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..errors import UsageError
from ..result import EXIT_CODES, Status, Usage, total_usage
from .crew import Crew
from .jobs import BatchJob, digest, is_stored
from .ledger import Ledger, Row, own_folder
from .plan import Plan
from .scheduler import Scheduler


class Watcher(Protocol):
    def skipped(self, row: Row) -> None: ...

    def starting(self, count: int) -> None: ...

    def ended(self, row: Row) -> None: ...

    def stopping(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Its fields are those of `--json`."""

    exit_code: int
    jobs: int
    statuses: dict[str, int]
    skipped: int
    unfinished: int
    usage: Usage
    """Of this sitting. Its seconds are the sum of the jobs'."""
    output: str


def results_file(jobs_file: str, jobs: list[BatchJob], output: str | None) -> Path:
    """With no file to go to, they are kept in our own folder, for the next run to see."""
    if output is None:
        name = os.path.realpath(jobs_file) if is_stored(jobs_file) else "".join(j.id for j in jobs)
        return own_folder() / f"{digest(name)}.jsonl"
    if os.path.exists(path := Path(os.path.expanduser(output))) and not os.path.isfile(path):
        raise UsageError(f"--output: {output} is not a file; leave the flag out for stdout")
    return path


async def run_batch(
    jobs: list[BatchJob],
    plan: Plan,
    ledger: Ledger,
    crew: Crew,
    watcher: Watcher,
    again: str | None,
) -> Summary:
    lines = {job.id: job.line for job in jobs}
    ledger.tidy(lines, keep_unfinished=False)
    skipped = dict.fromkeys(job.id for job in jobs if _stands(job, ledger, plan.mode, again))
    for row in ledger.rows(skipped):
        watcher.skipped(row)
    spent = Usage(cost_usd=0)

    def on_row(row: Row) -> None:
        nonlocal spent
        spent = total_usage([spent, Usage(**row["usage"])]) if row["model"] else spent
        watcher.ended(row)

    def interrupt() -> None:
        if scheduler.was_interrupted:
            raise KeyboardInterrupt
        watcher.stopping()
        scheduler.interrupt()

    scheduler = Scheduler(plan, ledger, crew, on_row)
    for number in (signal.SIGINT, signal.SIGTERM):
        with contextlib.suppress(NotImplementedError):  # Windows.
            asyncio.get_running_loop().add_signal_handler(number, interrupt)
    watcher.starting(len(jobs) - len(skipped))
    await scheduler.run(job for job in jobs if job.id not in skipped)
    ledger.tidy(lines, keep_unfinished=True)

    entries = [ledger.entries[job.id] for job in jobs]
    unfinished = [entry.status for entry in entries if not entry.is_finished]
    cut_short = (EXIT_CODES[s] for s in (Status.INTERRUPTED, Status.LIMIT) if s in unfinished)
    return Summary(
        exit_code=next(cut_short, int(any(entry.exit_code for entry in entries))),
        jobs=len(jobs),
        statuses=dict(collections.Counter(entry.status.value for entry in entries).most_common()),
        skipped=len(skipped),
        unfinished=len(unfinished),
        usage=spent,
        output=str(ledger.path),
    )


def _stands(job: BatchJob, ledger: Ledger, mode: str, again: str | None) -> bool:
    entry = ledger.entries.get(job.id)
    if entry is None or entry.mode != mode or again == "all" or job.id in ledger.pending:
        return False
    return not (again == "failed" and entry.exit_code)
