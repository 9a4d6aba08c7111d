"""Following one failing test closely: what ran for each of its lines, and in which order."""

from __future__ import annotations

import itertools
from types import FrameType
from typing import Any, Collection, Dict, Tuple

from .evidence import Move, TracedStep
from .lines import Paths
from .values_seen import ValuesSeen

MAX_STEPS = 300

Moves = Dict[Tuple[str, int, int], int]


class FailureTracer:
    """Records each move from line to line, under the line of the test that caused it."""

    def __init__(self, sources: Collection[str], test_file: str, test_name: str) -> None:
        self.seen = ValuesSeen()
        self._paths = Paths(sources)
        self._test_paths = Paths({test_file})
        self._test_name = test_name
        self._clock = itertools.count(1)
        self._moves: Moves = {}
        self._steps = [(0, self._moves)]

    def steps(self) -> list[TracedStep]:
        """The trace so far, a step for each line that the test ran."""
        steps = []
        for test_line, moves in self._steps:
            by_path: dict[str, list[Move]] = {}
            for (path, start, end), time in list(moves.items()):  # A thread may still be running.
                by_path.setdefault(path, []).append((start, end, time))
            steps.append(TracedStep(test_line, by_path))
        return steps

    def on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        """The trace function, for `sys.settrace`."""
        code = frame.f_code
        path = self._paths[code.co_filename]
        is_namesake = code.co_name == self._test_name and self._test_paths[code.co_filename]
        # A doctest has the name of the function that it tests.
        if is_namesake and (not path or code.co_name.startswith("test")):
            return self._on_test_event
        if not path:
            return None
        previous, clock = 0, self._clock

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal previous
            if event == "line":
                line = frame.f_lineno or previous
                self._moves[path, previous, line] = next(clock)
                previous = line
            elif event == "exception":
                previous = 0  # So that the jump is not taken for a branch.
            elif event == "return":
                self._moves[path, previous, 0] = next(clock)
                self.seen.note(path, frame, argument)
            return on_event

        return on_event

    def _on_test_event(self, frame: FrameType, event: str, _argument: Any) -> Any:
        if event in ("line", "return"):
            self.seen.begin_step()
            self._moves = {}
            self._steps.append(((frame.f_lineno or 0) if event == "line" else 0, self._moves))
            if len(self._steps) > MAX_STEPS:
                self._steps[0][1].update(self._steps.pop(1)[1])
        return self._on_test_event
