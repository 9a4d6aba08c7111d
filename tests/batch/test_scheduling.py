"""The real scheduler, purse and ledger, with runs that only spend."""

import asyncio
import json
import random
import time

import pytest

from devassist.batch.batch_run import BatchRun
from devassist.batch.config import BatchConfig
from devassist.batch.jobs import BatchJob
from devassist.batch.results_file import ResultsFile
from devassist.cli.batch_display import BatchDisplay
from devassist.jobs.protocol import JobResult, interrupted_result, lost_result
from devassist.result import Result, Status


class Spenders:
    """Each job makes the calls that it needs, for as long as the next one fits."""

    address = None

    def __init__(self, calls, cap="max_tokens"):
        self.calls, self.cap, self.spent = calls, cap, 0
        self.running, self.seen_together, self.requests = [], [], []

    async def run_job(self, job_request, stop, approve):
        self.requests.append(job_request)
        self.running.append(job_request.path)
        self.seen_together.append(list(self.running))
        used, status = 0, Status.FIXED
        for size in self.calls[job_request.path]:
            await asyncio.sleep(0)
            if size is None:
                self.spent += job_request.ceilings[self.cap] - used
                self.running.remove(job_request.path)
                return lost_result("Killed.", job_request.ceilings)
            if used + size > job_request.ceilings.get(self.cap, float("inf")):
                status = Status.LIMIT
                break
            used, self.spent = used + size, self.spent + size
        self.running.remove(job_request.path)
        result = Result(status=status, reason=self.cap, summary="")
        return JobResult(
            result=result, charged={self.cap: used}, met_ceiling=status is Status.LIMIT
        )


@pytest.fixture
def schedule(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)

    def schedule(executor, paths, parallel, deadline=None, **caps):
        config = BatchConfig(options={}, caps=caps, deadline=deadline, parallel=parallel)
        jobs = [BatchJob(line=n, id=str(n), path=path) for n, path in enumerate(paths, 1)]
        with ResultsFile(output := tmp_path / f"{time.monotonic_ns()}.jsonl") as results_file:
            display = BatchDisplay(None, prints_rows=False, quiet=True)
            asyncio.run(BatchRun(jobs, config, results_file, display).run(executor))
        rows = [json.loads(line) for line in output.read_text().splitlines()]
        assert [row["line"] for row in rows] == [job.line for job in jobs]
        return rows

    return schedule


@pytest.mark.parametrize(("cap", "unit"), [("max_tokens", 1), ("max_cost", 2**-12)])
def test_no_batch_passes_its_cap(schedule, cap, unit):
    cut_short = 0
    for seed in range(100):
        chance = random.Random(seed)
        calls = {
            f"/{n}": [
                None if chance.random() < 0.02 else chance.randint(1, 50) * unit
                for _ in range(chance.randint(0, 6))
            ]
            for n in range(chance.randint(1, 30))
        }
        executor, budget, parallel = (
            Spenders(calls, cap),
            chance.randint(1, 2000) * unit,
            seed % 8 + 1,
        )
        rows = schedule(executor, calls, parallel, **{cap: budget})
        assert executor.spent <= budget + 1e-9
        assert max(map(len, executor.seen_together)) <= parallel
        cut_short += any(row["status"] == "limit" for row in rows)
    assert 25 < cut_short < 95


def test_what_a_job_leaves_goes_to_the_others(schedule):
    calls = {f"/{n}": [1] for n in range(9)} | {"/large": [40]}
    rows = schedule(Spenders(calls), calls, 2, max_tokens=100)
    assert {row["status"] for row in rows} == {"fixed"}


def test_shares_too_small_for_one_call_mean_fewer_jobs_at_once(schedule):
    calls = {f"/{n}": [30] for n in range(40)}
    executor = Spenders(calls)
    rows = schedule(executor, calls, 8, max_tokens=100)
    assert [row["status"] for row in rows].count("fixed") == 3
    assert len(executor.requests) < 25
    assert rows[-1]["summary"] == "Not started: the batch's --max-tokens is used up."
    assert not rows[-1]["finished"]


def test_jobs_on_one_folder_take_turns(schedule):
    paths = ["/a", "/a", "/a/inner", "/ab", "/c"]
    executor = Spenders({path: [1, 1] for path in paths})
    schedule(executor, paths, 5)
    assert ["/a", "/ab", "/c"] in executor.seen_together
    for running in executor.seen_together:
        assert sum(path in ("/a", "/a/inner") for path in running) <= 1


def test_jobs_that_must_wait_their_turn_take_no_share(schedule):
    rows = schedule(Spenders({"/a": [40]}), ["/a", "/a"], 4, max_tokens=80)
    assert [row["status"] for row in rows] == ["fixed", "fixed"]
    executor = Spenders({"/a": [1]})
    schedule(executor, ["/a"] * 4, 4, max_tokens=80)
    assert executor.requests[0].ceilings == {"max_tokens": 80}


def test_a_retry_that_had_too_small_a_part_gets_a_new_share(schedule):
    class Retried(Spenders):
        async def run_job(self, job_request, stop, approve):
            if self.requests:
                return await super().run_job(job_request, stop, approve)
            self.requests.append(job_request)
            result = Result(status=Status.LIMIT, reason=self.cap, summary="")
            return JobResult(
                result=result, charged={self.cap: 60}, met_ceiling=True, was_retried=True
            )

    (row,) = schedule(Retried({"/a": [30]}), ["/a"], 1, max_tokens=90)
    assert row["status"] == "fixed"


def test_the_deadline_stops_what_runs_and_starts_no_more(schedule):
    class Stuck:
        address = None

        async def run_job(self, job_request, stop, approve):
            await stop.wait()
            return interrupted_result(charged={})

    running, waiting = schedule(Stuck(), ["/a", "/b"], 1, deadline=time.time() + 0.05)
    assert running["summary"] == "Stopped at the batch's --max-seconds."
    assert waiting["summary"].startswith("Not started")
    for row in (running, waiting):
        assert (row["status"], row["reason"], row["finished"]) == ("limit", "max_seconds", False)
