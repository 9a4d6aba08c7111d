"""One run of a batch: what is skipped, what runs, and how it all ended."""

import asyncio
import collections
import os
import signal
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..jobs.protocol import JobResult
from ..result import EXIT_CODES, Status, Usage, total_usage
from ..util.errors import UsageError
from .changes import ProjectChanges
from .config import BatchConfig
from .executors import Executor
from .jobs import BatchJob, digest, is_stored
from .pending_file import PendingFile
from .results_file import ResultLine, ResultsFile, Row, own_folder, row_of
from .scheduler import Scheduler

# Any other ending says nothing about the project, so the next run tries the job again.
VERDICTS = (Status.FIXED, Status.CLEAN, Status.NOT_FIXED, Status.PARTIAL, Status.UNVERIFIED)


class BatchListener(Protocol):
    """What a batch tells its display."""

    def skipped(self, row: Row) -> None:
        """A job's earlier result stands."""

    def starting(self, count: int) -> None:
        """This many jobs are due."""

    def inherited(self, count: int, strays: list[str]) -> None:
        """This many still run for an earlier batch run. The strays answer no job now."""

    def ended(self, row: Row, *, was_started: bool) -> None:
        """A job has its result."""

    def stopping(self) -> None:
        """The batch was interrupted, and is ending its jobs."""


@dataclass(frozen=True, kw_only=True)
class BatchSummary:
    """How a batch ended. Its fields are those of `--json`."""

    exit_code: int
    jobs: int
    statuses: dict[str, int]
    skipped: int
    unfinished: int
    usage: Usage
    """Of this batch run. Its seconds are the sum of the jobs'."""
    output: str


def results_path(jobs_file: str, jobs: list[BatchJob], output: str | None) -> Path:
    """Where the results go: `--output`, or else our own folder, for the next run to see."""
    if output is None:
        name = os.path.realpath(jobs_file) if is_stored(jobs_file) else "".join(j.id for j in jobs)
        return own_folder() / f"{digest(name)}.jsonl"
    if os.path.exists(path := Path(os.path.expanduser(output))) and not os.path.isfile(path):
        raise UsageError(f"--output: {output} is not a file; leave the flag out for stdout")
    return path


class BatchRun:
    """Runs the jobs that are due, and records a row for each."""

    def __init__(
        self,
        jobs: list[BatchJob],
        config: BatchConfig,
        results_file: ResultsFile,
        listener: BatchListener,
        jobs_file: str | None = None,
    ) -> None:
        self._jobs, self._config, self._listener = jobs, config, listener
        self._results_file = results_file
        self._pending = PendingFile(results_file.path)
        self._spent = Usage(cost_usd=0)
        self._own_files = [results_file.path, self._pending.path]
        if jobs_file:
            self._own_files.append(Path(os.path.realpath(jobs_file)))

    async def run(self, executor: Executor) -> BatchSummary:
        """Run the batch to its end. Every job gets a row, whatever stops it."""
        results_file, listener = self._results_file, self._listener
        lines = {job.id: job.line for job in self._jobs}
        self._pending.check_server(executor.address)
        results_file.tidy(lines)
        finished = map(results_file.row_at, results_file.finished.values())
        changes, due = ProjectChanges(finished, self._own_files), []
        for job in self._jobs:
            entry = self._standing_result(job)
            if entry and not changes.has_changed(row := results_file.row_at(entry)):
                listener.skipped(row)
            else:
                due.append(job)
        listener.starting(len(due))
        scheduler = Scheduler(self._config, self._pending, executor, self._record)
        self._interrupt_on_signals(scheduler)
        listener.inherited(await scheduler.take_on(due), self._pending.workflows_beside(lines))
        for job, job_result in await scheduler.run():
            self._record(job, job_result, was_started=False)
        results_file.tidy(lines)
        return self._summary(skipped=len(self._jobs) - len(due))

    def _standing_result(self, job: BatchJob) -> ResultLine | None:
        entry, again = self._results_file.finished.get(job.id), self._config.again
        if not entry or again == "all" or (again == "failed" and entry.exit_code):
            return None
        return None if self._pending.get(job.id) else entry

    def _interrupt_on_signals(self, scheduler: Scheduler) -> None:
        def interrupt() -> None:
            if scheduler.was_interrupted:
                raise KeyboardInterrupt
            self._listener.stopping()
            scheduler.interrupt()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, interrupt)

    def _record(self, job: BatchJob, job_result: JobResult, was_started: bool = True) -> None:
        result = job_result.result
        met_own_limit = result.status is Status.LIMIT and not job_result.met_ceiling
        is_finished = result.status in VERDICTS or met_own_limit
        self._results_file.add(row := row_of(job, job_result, is_finished, self._config.keys))
        if is_finished:
            self._results_file.drop_previews_of(job)
        if result.model:
            self._spent = total_usage([self._spent, result.usage])
        self._listener.ended(row, was_started=was_started)
        self._pending.drop(job.id)

    def _summary(self, skipped: int) -> BatchSummary:
        unfinished = self._results_file.unfinished
        entries = [
            unfinished.get(job.id) or self._results_file.finished[job.id] for job in self._jobs
        ]
        left_as = {entry.status for entry in unfinished.values()}
        if Status.INTERRUPTED in left_as:
            exit_code = EXIT_CODES[Status.INTERRUPTED]
        elif Status.LIMIT in left_as:
            exit_code = EXIT_CODES[Status.LIMIT]
        else:
            exit_code = int(any(entry.exit_code for entry in entries))
        return BatchSummary(
            exit_code=exit_code,
            jobs=len(entries),
            statuses=dict(collections.Counter(e.status.value for e in entries).most_common()),
            skipped=skipped,
            unfinished=len(unfinished),
            usage=self._spent,
            output=str(self._results_file.path),
        )
