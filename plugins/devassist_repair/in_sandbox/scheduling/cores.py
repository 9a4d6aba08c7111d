"""Sharing the candidates among the cores."""

from __future__ import annotations

import os
import tempfile
import traceback
from typing import Callable

from ..edits.candidates import CandidateEdit
from ..judging.appraiser import Appraiser
from ..judging.judge import EditJudge
from ..judging.stopwatch import Stopwatch
from ..odds import Prior
from ..runner.limits import usable_cores
from ..runner.probe import params, tell_host
from ..source import Read
from ..trials.trial_runner import TrialRunner
from .worker import Worker

MAX_WORKERS = 8
CANDIDATES_WORTH_A_WORKER = 40
"""Each worker imports and collects for itself."""


def search_on_all_cores(
    candidates: list[CandidateEdit],
    deadline: float,
    read: Read,
    serve_edit: Callable[[CandidateEdit], None],
) -> None:
    """Deal the candidates out to forked workers, and wait for them all."""
    lines = sum(len(read(path).lines) for path in {each.path for each in candidates})
    prior = Prior(sum(each.likelihood for each in candidates), lines)
    refused = set(map(tuple, params["refused"]))
    candidates = [c for c in candidates if (c.path, c.edit.start, c.edit.new) not in refused]
    candidates.sort(key=lambda each: -each.likelihood)
    stopwatch = Stopwatch(deadline)
    count = min(usable_cores(), MAX_WORKERS, 1 + len(candidates) // CANDIDATES_WORTH_A_WORKER)
    count = 1 if params["touched_shared"] else count
    # A file object, dropped as a fork unwinds, would warn; a project may make that an error.
    lock_file, name = tempfile.mkstemp()
    os.unlink(name)
    workers = []
    for number in range(count):
        worker = os.fork()
        if worker == 0:
            try:
                runner = TrialRunner(read, serve_edit, deadline)
                judge = EditJudge(runner, read, deadline, lock_file)
                appraiser = Appraiser(judge, stopwatch, read, prior)
                Worker(candidates[number::count], stopwatch, read, judge, appraiser).work()
                runner.close()
            except Exception:
                tell_host(error=traceback.format_exc())
            os._exit(0)
        workers.append(worker)
    for worker in workers:
        os.waitpid(worker, 0)
    tell_host(cpu_seconds=sum(os.times()[:4]))
