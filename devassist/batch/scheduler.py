"""Which job starts when, with what share of the budget, and what its ending means."""

import asyncio
import collections
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..apart.order import LOST, Order, Outcome
from ..journal.store import new_run_id
from ..result import Result, Status
from ..settings.schema import flag_of
from .crew import Crew
from .jobs import BatchJob
from .ledger import Ledger, Row, row_of
from .plan import Plan
from .purse import Amounts, Purse

LOOK_AHEAD = 1000
RANDOM_BYTES = 6  # Of a run's id. Thousands may begin within one second.
# Any other ending says nothing about the project, so the next run tries the job again.
VERDICTS = (Status.FIXED, Status.CLEAN, Status.NOT_FIXED, Status.PARTIAL, Status.UNVERIFIED)


class Started(NamedTuple):
    job: BatchJob
    share: Amounts
    sharers: int


class Scheduler:
    def __init__(
        self, plan: Plan, ledger: Ledger, crew: Crew, on_row: Callable[[Row], None]
    ) -> None:
        self._plan, self._ledger, self._crew, self._on_row = plan, ledger, crew, on_row
        self._purse, self._width = Purse(plan.caps), plan.parallel
        self._waiting: collections.deque[BatchJob] = collections.deque()
        self._running: dict[asyncio.Task[Outcome], Started] = {}
        self._losses: collections.Counter[str] = collections.Counter()
        self._stop = asyncio.Event()
        self.cap_reached: str | None = None
        self.was_interrupted = False

    def interrupt(self) -> None:
        self.was_interrupted = True
        self._stop.set()

    async def run(self, jobs: Iterable[BatchJob]) -> None:
        """Every job gets a row, whatever stops the batch."""
        for job in jobs:
            if job.fault:
                self._end(job, _ended(Status.USAGE_ERROR, "usage_error", job.fault))
            else:
                self._waiting.append(job)
        if deadline := self._plan.deadline:
            asyncio.get_running_loop().call_later(deadline - time.time(), self._run_out_of_time)
        self._start_what_fits()
        while self._running:
            done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                self._take(self._running.pop(task), task.result())
            self._start_what_fits()
        for job in self._waiting:
            self._end(job, self._never_started())

    def _run_out_of_time(self) -> None:
        self.cap_reached = "max_seconds"
        self._stop.set()

    def _start_what_fits(self) -> None:
        self.cap_reached = self.cap_reached or self._purse.used_up()
        if self._stop.is_set() or self.cap_reached:
            return
        for job in list(itertools.islice(self._waiting, LOOK_AHEAD)):
            if len(self._running) >= self._width:
                return
            if any(job.overlaps(other.job) for other in self._running.values()):
                continue  # Each must be proven on what the one before it left.
            sharers = min(self._width, len(self._waiting) + len(self._running))
            if (share := self._purse.lend(sharers)) is None:
                return
            self._waiting.remove(job)
            task = asyncio.create_task(self._crew.carry_out(self._order(job, share), self._stop))
            self._running[task] = Started(job, share, sharers)

    def _order(self, job: BatchJob, share: Amounts) -> Order:
        order = Order(
            run=new_run_id(RANDOM_BYTES),
            path=job.path,
            repo=job.repo,
            ref=job.ref,
            request=job.request,
            options=self._plan.options | ({"test": job.test} if job.test else {}),
            ceilings=share,
            deadline=self._plan.deadline,
            earlier=list(self._ledger.pending.get(job.id, ())),
        )
        self._ledger.note_start(job, order.run)
        return order

    def _take(self, started: Started, outcome: Outcome) -> None:
        job, result = started.job, outcome.result
        self._purse.settle(started.share, outcome.charged)
        self._losses[job.id] += result.reason == LOST
        is_starved = outcome.met_ceiling and (outcome.charged or {}).get(result.reason) == 0
        if is_starved and started.sharers > 1:  # Fewer at once get more each.
            self._width = min(self._width, started.sharers // 2)
            self._waiting.appendleft(job)
        elif result.reason == LOST and self._losses[job.id] < self._crew.tries:
            self._waiting.appendleft(job)
        else:
            self.cap_reached = result.reason if is_starved else self.cap_reached
            self._end(job, self._as_the_batch_sees_it(outcome))

    def _as_the_batch_sees_it(self, outcome: Outcome) -> Outcome:
        result = outcome.result
        if result.status is Status.INTERRUPTED and self.cap_reached == "max_seconds":
            result = dataclasses.replace(result, status=Status.LIMIT, reason="max_seconds")
        elif not outcome.met_ceiling:
            return outcome
        whose = "the" if result.reason == "max_seconds" else "its share of the"
        summary = f"Stopped at {whose} batch's {flag_of(result.reason)}."
        result = dataclasses.replace(result, summary=summary)
        return dataclasses.replace(outcome, result=result, met_ceiling=True)

    def _never_started(self) -> Outcome:
        if self.was_interrupted or not self.cap_reached:
            return _ended(Status.INTERRUPTED, "interrupted", "Not started: interrupted.")
        summary = f"Not started: the batch's {flag_of(self.cap_reached)} is used up."
        return dataclasses.replace(
            _ended(Status.LIMIT, self.cap_reached, summary), met_ceiling=True
        )

    def _end(self, job: BatchJob, outcome: Outcome) -> None:
        status = outcome.result.status
        is_finished = status in VERDICTS or (status is Status.LIMIT and not outcome.met_ceiling)
        row = row_of(job, outcome, self._plan.mode, is_finished)
        self._ledger.add(row, is_settled=outcome.charged is not None)
        self._on_row(row)


def _ended(status: Status, reason: str, summary: str) -> Outcome:
    """Without a run, so nothing is learnt of one that an earlier batch may have started."""
    return Outcome(result=Result(status=status, reason=reason, summary=summary), charged=None)
