"""Running the failing and the passing tests under the tracer, each time in a fork."""

from __future__ import annotations

import contextlib
import signal
import time
from functools import partial
from typing import Any, Callable, Collection

from .limits import limit_space
from .probe import Session, in_a_fork
from .side_effects import SideEffects
from .source import Lines
from .tracing import Tracer, TypeTracer, merge

PASSING_PATIENCE = 25


class Spectrum:
    def __init__(self, sources: Collection[str]) -> None:
        self.failing: list[Lines] = []
        self.passing: dict[str, Lines] = {}
        self.durations: dict[str, float] = {}
        self.lead_in: list[str] = []
        """Tests that must run first, for the failures to show."""
        self.types: dict[str, dict[str, str]] = {}
        self.attributes: dict[str, list[str]] = {}
        self.touched_shared = False
        """Whether a failing test uses a file or a port that two forks cannot share."""
        self._sources = sources

    def trace_failing(self, session: Session, test: str, seconds: float) -> None:
        """A test that passes alone is tried after the others of its file, then after all."""
        files = session.tests
        earlier = list(files)[: list(files).index(test)]
        neighbours = [each for each in earlier if files[each] == files[test]]
        for lead_in in dict.fromkeys(map(tuple, ([], neighbours, earlier))):
            run = self._in_a_fork(partial(self._run_failing, session, [*lead_in, test]), seconds)
            if run and run["outcome"] == "passed":
                continue
            if run:
                self.failing.append({path: set(lines) for path, lines in run["lines"].items()})
                self.durations[test] = run["seconds"]
                self.lead_in = max(self.lead_in, list(lead_in), key=len)
                self.touched_shared |= run["touched_shared"]
                self.types.update(run["types"])
                self.attributes.update(run["attributes"])
            return

    def trace_passing(self, session: Session, tests: list[str], seconds: float) -> None:
        """As many as fit in the time."""
        run = self._in_a_fork(partial(self._run_passing, session, tests), seconds)
        for test, (lines, duration) in run["tests"].items() if run else ():
            self.passing[test] = {path: set(numbers) for path, numbers in lines.items()}
            self.durations[test] = duration

    def _run_failing(self, session: Session, tests: list[str]) -> dict[str, Any]:
        tracer = TypeTracer(self._sources)
        outcome, seconds = "hung", 0.0
        with contextlib.suppress(KeyboardInterrupt), tracer.tracing():
            for test, following in zip(tests, [*tests[1:], None]):
                outcome, began = "hung", time.monotonic()
                outcome = session.run(test, following)
                seconds = time.monotonic() - began
        return {
            "outcome": outcome,
            "seconds": max(seconds, 0.0),
            "lines": {path: list(filter(None, lines)) for path, lines in tracer.lines.items()},
            "types": tracer.types,
            "attributes": tracer.attributes,
        }

    def _run_passing(self, session: Session, tests: list[str]) -> dict[str, Any]:
        reached: Lines = {}
        for lines in self.failing:
            merge(reached, lines)
        traced = {}
        with contextlib.suppress(KeyboardInterrupt):
            for test, following in zip(tests, [*tests[1:], None]):
                tracer, began = Tracer(reached, PASSING_PATIENCE), time.monotonic()
                with tracer.tracing():
                    outcome = session.run(test, following)
                if outcome == "passed":
                    shared = {p: list(ran & reached[p]) for p, ran in tracer.lines.items()}
                    traced[test] = (shared, max(time.monotonic() - began, 0.0))
        return {"tests": traced}

    def _in_a_fork(self, work: Callable[[], dict[str, Any]], seconds: float) -> Any:
        effects = SideEffects()

        def bounded() -> dict[str, Any]:
            limit_space()
            effects.record()
            # Both runners let this exception through, so a test that hangs still yields its lines.
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.05), 0.3)
            result = work()
            signal.setitimer(signal.ITIMER_REAL, 0)
            return {**result, "touched_shared": effects.touched_shared}

        result = in_a_fork(bounded, seconds + 2)
        effects.undo()
        effects.close()
        return result
