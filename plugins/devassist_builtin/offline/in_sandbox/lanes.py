"""Sharing the candidates among the cores, and knowing when to stop."""

from __future__ import annotations

import mmap
import os
import struct
import tempfile
import time
import traceback
from typing import Callable

from .candidates import Candidate, as_fix
from .judging import Judge
from .limits import usable_cores
from .probe import params, tell_host
from .source import Source, compile_quietly
from .swapping import function_alone
from .trials import Bench

MAX_LANES = 8
MIN_OVERTIME_SECONDS, MAX_OVERTIME_SECONDS = 0.4, 5.0
FAR_LESS_LIKELY = 8
SHARED = struct.Struct("dd")


class Stopwatch:
    """Shared by the lanes. After a first fix, they look on a little for a rival."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self._began = time.monotonic()
        self._shared = mmap.mmap(-1, SHARED.size)
        SHARED.pack_into(self._shared, 0, deadline, 0.0)

    def note_a_fix(self, candidate: Candidate) -> None:
        stop, best = SHARED.unpack(self._shared)
        now = time.monotonic()
        overtime = min(max((now - self._began) / 2, MIN_OVERTIME_SECONDS), MAX_OVERTIME_SECONDS)
        SHARED.pack_into(
            self._shared, 0, min(stop, now + overtime), max(best, candidate.likelihood)
        )

    def is_worth_trying(self, candidate: Candidate) -> bool:
        stop, best = SHARED.unpack(self._shared)
        now = time.monotonic()
        if candidate.likelihood > best:  # It was put off only for being slow to try.
            stop = min(stop + MAX_OVERTIME_SECONDS, self.deadline)
        return bool(now < stop and candidate.likelihood * FAR_LESS_LIKELY > best)


def search(
    candidates: list[Candidate],
    deadline: float,
    read: Callable[[str], Source],
    serve_edit: Callable[[Candidate], None],
) -> None:
    stopwatch = Stopwatch(deadline)
    count = 1 if params["touched_shared"] else min(usable_cores(), MAX_LANES)
    # A file object, dropped as a fork unwinds, would warn; a project may make that an error.
    turn, name = tempfile.mkstemp()
    os.unlink(name)
    lanes = []
    for number in range(count):
        lane = os.fork()
        if lane == 0:
            try:
                bench = Bench(read, serve_edit)
                _work_through(
                    candidates[number::count], stopwatch, read, Judge(bench, deadline, turn)
                )
                bench.close()
            except Exception:
                tell_host(error=traceback.format_exc())
            os._exit(0)
        lanes.append(lane)
    for lane in lanes:
        os.waitpid(lane, 0)


def _work_through(
    candidates: list[Candidate], stopwatch: Stopwatch, read: Callable[[str], Source], judge: Judge
) -> None:
    for candidate in filter(stopwatch.is_worth_trying, candidates):
        source = read(candidate.path)
        if _compiles(source, candidate) and judge.passes(candidate):
            stopwatch.note_a_fix(candidate)
            tell_host(fix=as_fix(candidate, source, params["suspects"][candidate.suspect]["name"]))
        tell_host(tried=1)


def _compiles(source: Source, candidate: Candidate) -> bool:
    if candidate.function_line:
        text = function_alone(source, candidate.function_line, candidate.edit)
    else:
        text = candidate.edit.applied_to(source.text)
    return compile_quietly(text, source.path) is not None
