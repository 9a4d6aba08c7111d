"""Which job starts when, with what share of the budget, and what its ending means."""

import asyncio
import collections
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..jobs.parent import Approver
from ..jobs.protocol import LOST, Amounts, JobRequest, JobResult, PendingApply
from ..journal.run_record import new_run_id
from ..result import Result, Status
from ..settings.schema import flag_of
from .budget import BatchBudget
from .config import BatchConfig
from .executors import Executor
from .jobs import BatchJob
from .pending_file import PendingFile, PendingJob

LOOK_AHEAD = 1000
RANDOM_BYTES = 6  # Of a run's id. Thousands may begin within one second.


class RunningJob(NamedTuple):
    """A job that is under way, with its share of the budget."""

    job: BatchJob
    share: Amounts
    sharers: int
    is_inherited: bool = False
    """An earlier batch run started it, on its own budget."""


class Scheduler:
    """Starts jobs as room and budget allow, and reports each one's end."""

    def __init__(
        self,
        config: BatchConfig,
        pending: PendingFile,
        executor: Executor,
        on_end: Callable[[BatchJob, JobResult], None],
    ) -> None:
        self._config, self._pending, self._executor, self._on_end = (
            config,
            pending,
            executor,
            on_end,
        )
        self._budget, self._width = BatchBudget(config.caps), config.parallel
        self._waiting: collections.deque[BatchJob] = collections.deque()
        self._running: dict[asyncio.Task[JobResult], RunningJob] = {}
        self._stop = asyncio.Event()
        self._cap_reached: str | None = None
        self.was_interrupted = False

    def interrupt(self) -> None:
        """Stop the running jobs, and start no more."""
        self.was_interrupted = True
        self._stop.set()

    async def take_on(self, jobs: Iterable[BatchJob]) -> int:
        """Queue the jobs. Returns how many an earlier batch run left running."""
        if deadline := self._config.deadline:
            asyncio.get_running_loop().call_later(deadline - time.time(), self._run_out_of_time)
        for job in jobs:
            await asyncio.sleep(0)  # So that a signal is seen.
            start = self._pending.get(job.id)
            if job.fault:
                self._on_end(job, _without_a_run(Status.USAGE_ERROR, "usage_error", job.fault))
            elif job_result := self._applied_unreported(job):
                self._on_end(job, job_result)
            elif start and await self._executor.can_collect(start.run, self._config.again != "all"):
                run = self._executor.collect(start.run, self._stop, self._approver(job, start))
                self._running[asyncio.create_task(run)] = RunningJob(job, {}, 1, is_inherited=True)
            else:
                self._waiting.append(job)
        return len(self._running)

    async def run(self) -> list[tuple[BatchJob, JobResult]]:
        """Run the queued jobs. Returns those that never started, and why."""
        self._start_what_fits()
        while self._running:
            done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                self._take(self._running.pop(task), task.result())
            self._start_what_fits()
        return [(job, self._never_started()) for job in self._waiting]

    def _run_out_of_time(self) -> None:
        self._cap_reached = "max_seconds"
        self._stop.set()

    def _start_what_fits(self) -> None:
        self._cap_reached = self._cap_reached or self._budget.used_up()
        if self._stop.is_set() or self._cap_reached:
            return
        startable = self._startable()
        sharers = len(self._running) + len(startable)
        for job in startable:
            if (share := self._budget.lend(sharers)) is None:
                return
            self._waiting.remove(job)
            self._running[self._start(job, share)] = RunningJob(job, share, sharers)

    def _startable(self) -> list[BatchJob]:
        """The waiting jobs that there is room for.

        Jobs on one folder take turns: each must be proven on what the one before it left.
        """
        together = [running.job for running in self._running.values()]
        for job in itertools.islice(self._waiting, LOOK_AHEAD):
            if len(together) >= self._width:
                break
            if not any(map(job.overlaps, together)):
                together.append(job)
        return together[len(self._running) :]

    def _start(self, job: BatchJob, share: Amounts) -> asyncio.Task[JobResult]:
        job_request = JobRequest(
            run=new_run_id(RANDOM_BYTES),
            path=job.path,
            repo=job.repo,
            ref=job.ref,
            request=job.request,
            options=self._config.options | ({"test": job.test} if job.test else {}),
            ceilings=share,
            deadline=self._config.deadline,
        )
        self._pending.put(job.id, start := PendingJob(job_request.run, self._executor.address))
        run = self._executor.run_job(job_request, self._stop, self._approver(job, start))
        return asyncio.create_task(run)

    def _approver(self, job: BatchJob, start: PendingJob) -> Approver:
        async def approve(pending_apply: PendingApply) -> bool:
            self._pending.put(job.id, dataclasses.replace(start, intent=pending_apply))
            return True

        return approve

    def _take(self, running: RunningJob, job_result: JobResult) -> None:
        job, result = running.job, job_result.result
        self._budget.settle(running.share, job_result.charged)
        was_cut_off = result.reason == LOST or result.status is Status.INTERRUPTED
        had_no_full_share = running.is_inherited or job_result.was_retried
        if was_cut_off and (applied := self._applied_unreported(job)):
            self._on_end(job, applied)
        elif (was_cut_off and running.is_inherited) or (
            job_result.met_ceiling and had_no_full_share
        ):
            self._waiting.appendleft(job)
        elif not _could_pay_for_nothing(job_result):
            self._on_end(job, self._as_the_batch_sees_it(job_result))
        elif running.sharers > 1:  # Half as many at once get twice the share.
            self._width = min(self._width, running.sharers // 2)
            self._waiting.appendleft(job)
        else:
            self._cap_reached = result.reason
            self._on_end(job, self._as_the_batch_sees_it(job_result))

    def _applied_unreported(self, job: BatchJob) -> JobResult | None:
        start = self._pending.get(job.id)
        if start and start.intent and job.path:
            return start.intent.result_if_applied(job.path)
        return None

    def _as_the_batch_sees_it(self, job_result: JobResult) -> JobResult:
        if job_result.result.status is Status.INTERRUPTED and self._cap_reached == "max_seconds":
            job_result = job_result.with_result(status=Status.LIMIT, reason="max_seconds")
        elif not job_result.met_ceiling:
            return job_result
        cap = job_result.result.reason
        whose = "the" if cap == "max_seconds" else "its share of the"
        summary = f"Stopped at {whose} batch's {flag_of(cap)}."
        return dataclasses.replace(job_result.with_result(summary=summary), met_ceiling=True)

    def _never_started(self) -> JobResult:
        if self.was_interrupted or not (cap := self._cap_reached):
            return _without_a_run(Status.INTERRUPTED, "interrupted", "Not started: interrupted.")
        summary = f"Not started: the batch's {flag_of(cap)} is used up."
        return dataclasses.replace(_without_a_run(Status.LIMIT, cap, summary), met_ceiling=True)


def _could_pay_for_nothing(job_result: JobResult) -> bool:
    return job_result.met_ceiling and job_result.charged.get(job_result.result.reason) == 0


def _without_a_run(status: Status, reason: str, summary: str) -> JobResult:
    return JobResult(result=Result(status=status, reason=reason, summary=summary))
