"""A suite shared by file among several sandboxes.

Each loads every test file, as a plain run would, and then asks for files as it goes. So the cores
stay busy although nobody knows beforehand how long a file takes.
"""

import dataclasses
import functools
import itertools
import json
import threading
from collections import deque
from collections.abc import Collection, Sequence

from ..project.patch import Patch
from ..runners.outcomes import SuiteRun
from ..runners.report import LiveReport, record
from ..runners.suite import Suite
from .trials import Tally, Trials, is_cut_off

PORTIONS = 200  # Small files go out together, since each request takes a moment.


class FileQueue:
    """Hands out places in a listing, a file at a time: the given files first, then in order."""

    def __init__(self, files: Sequence[str], first: Sequence[str]) -> None:
        self.files = files
        blocks, start = [], 0
        for _, same in itertools.groupby(files):
            stop = start + len(list(same))
            blocks.append((start, stop))
            start = stop
        # A runner that splits a file has its reasons (Django's tests that empty the database come
        # last), so only a file's first block moves up.
        leading = {files[block[0]]: block for block in reversed(blocks)}
        moved = [leading[file] for file in first if file in leading]
        self._blocks = deque(dict.fromkeys([*moved, *blocks]))

    def take(self) -> list[tuple[int, int]]:
        """The next ranges of the listing to run; none at the end."""
        taken: list[tuple[int, int]] = []
        size = 0
        while self._blocks and size <= len(self.files) // PORTIONS:
            taken.append(self._blocks.popleft())
            size += taken[-1][1] - taken[-1][0]
        return taken


class SharedRun:
    """A run of the suite in several sandboxes that reads like one, under the first one's ids."""

    def __init__(
        self,
        trials: Trials,
        suite: Suite,
        patch: Patch,
        first: Sequence[str],
        everywhere: Collection[str] = (),
    ) -> None:
        """Start the sandboxes. Each runs `everywhere` first, so that other tests meet its traces."""
        self.has_several_steps = False
        """The command started a runner twice, so it cannot be shared."""
        self._first, self._everywhere = first, everywhere
        self._queue: FileQueue | None = None
        self._listing: dict[str, str] = {}
        self._answered = [0] * trials.cores
        self._run_early: list[list[int]] = [[] for _ in self._answered]
        self._lock = threading.Lock()
        self._trials = [
            trials.start(
                suite,
                patch,
                steer=functools.partial(self._steer, number),
                extras={"is_shared": True},
            )
            for number in range(trials.cores)
        ]

    def _steer(self, number: int, report: LiveReport) -> str | None:
        self.has_several_steps |= len(report.listings) > 1
        if self.has_several_steps:
            return None
        if not report.listings or report.wants == self._answered[number]:
            return ""
        self._answered[number] = report.wants
        files = list(report.listings[0].values())
        with self._lock:
            if self._queue is None:
                self._queue, self._listing = FileQueue(files, self._first), report.listings[0]
            # If the order is random, places mean the same to one sandbox only. That one runs all.
            blocks = self._queue.take() if files == self._queue.files else []
        if blocks and report.wants == 1:
            places = (n for n, name in enumerate(self._listing) if name in self._everywhere)
            early = [n for n in places if not any(start <= n < stop for start, stop in blocks)]
            self._run_early[number], blocks = early, [*((n, n + 1) for n in early), *blocks]
        else:
            blocks = _without(self._run_early[number], blocks)
        return json.dumps(blocks) + "\n"

    @property
    def is_over(self) -> bool:
        return all(trial.is_over for trial in self._trials)

    def stop(self) -> None:
        for trial in self._trials:
            trial.stop()

    def tally(self) -> Tally:
        """The progress of all the sandboxes together."""
        tallies = [trial.tally() for trial in self._trials]
        seconds = max(each.seconds for each in tallies)
        return Tally(sum(each.done for each in tallies), len(self._listing), seconds)

    def so_far(self) -> SuiteRun:
        """The outcomes of all the sandboxes so far, as one run."""
        runs = [trial.so_far() for trial in self._trials]
        whole = dataclasses.replace(
            max(runs, key=lambda run: (bool(run.runner), run.exit_code != 0)),
            results={},
            reads=set().union(*(run.reads for run in runs)),
            timed_out=any(run.timed_out for run in runs),
            hung=any(run.hung for run in runs) and not any(map(is_cut_off, runs)),
        )
        for trial, run in zip(self._trials, runs, strict=True):
            own = next(iter(trial.report.listings), {})
            is_alike = list(own.values()) == list(self._listing.values())
            # A parameter's id may differ from one process to the next.
            names = dict(zip(own, self._listing, strict=True)) if is_alike else {}
            for name, case in run.results.items():
                if (shared_name := names.get(name, name)) != name:
                    record(whole.results, dataclasses.replace(case, id=shared_name))
                else:
                    record(whole.results, case)
        return whole


def _without(places: list[int], blocks: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Some tests cannot run twice in one process. Empty blocks stay, since no block means the end."""
    pieces = []
    for start, stop in blocks:
        cuts = [start - 1, *(n for n in places if start <= n < stop), stop]
        pieces += [(after + 1, until) for after, until in itertools.pairwise(cuts)]
    return pieces
