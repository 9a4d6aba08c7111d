"""Running the failing and the passing tests to see what they run, each time in a fork."""

from __future__ import annotations

import contextlib
import signal
import time
from functools import partial
from typing import Any, Callable, Collection

from ..clues import title_of
from ..ranking.features import statements_in
from ..runner.limits import limit_space
from ..runner.probe import ProbeSession, in_a_fork, in_pairs
from ..runner.side_effects import SideEffects
from ..source import Lines, Read
from .evidence import FailingRun, TracedStep
from .failure_trace import FailureTracer
from .lines import merge, tracing
from .markers import Markers

MAX_RUN_AGAIN = 3
OVERTIME_SECONDS = 0.4


class Spectrum:
    """Traces tests, and keeps what each ran, how long it took and which types it showed."""

    def __init__(self, sources: Collection[str]) -> None:
        self.failing: list[FailingRun] = []
        self.passing: dict[str, Lines] = {}
        self.durations: dict[str, float] = {}
        self.lead_in: list[str] = []
        """Tests that must run first, for the failures to show."""
        self.types: dict[str, dict[str, str]] = {}
        self.attributes: dict[str, list[str]] = {}
        self.touched_shared = False
        """Whether a failing test uses a file or a port that two forks cannot share."""
        self.cached: set[tuple[str, int]] = set()
        """See `TraceEvidence.cached`."""
        self._quick: dict[str, FailingRun] = {}
        """The failing tests that cost little to run again."""
        self._sources = sources

    def trace_failing(self, session: ProbeSession, test: str, seconds: float) -> None:
        """Trace one failing test.

        If it passes alone, it is tried after the others of its file, then after all.
        """
        files = session.tests
        earlier = list(files)[: list(files).index(test)]
        neighbours = [each for each in earlier if files[each] == files[test]]
        for lead_in in dict.fromkeys(map(tuple, ([], neighbours, earlier))):
            run = self._in_a_fork(partial(self._run_failing, session, [*lead_in, test]), seconds)
            if run and run["outcome"] == "passed":
                continue
            if run:
                steps = [TracedStep(*step) for step in run["steps"]]
                hung = run["outcome"] == "hung"
                self.failing.append(
                    FailingRun(steps, files[test], hung, run["returned"], run["values"])
                )
                if not hung and not lead_in and run["seconds"] < OVERTIME_SECONDS:
                    self._quick[test] = self.failing[-1]
                self.durations[test] = run["seconds"]
                self.lead_in = max(self.lead_in, list(lead_in), key=len)
                self.touched_shared |= run["touched_shared"]
                self.types.update(run["types"])
                self.attributes.update(run["attributes"])
            return

    def reached(self) -> Lines:
        """The lines that any failing test ran."""
        reached: Lines = {}
        for run in self.failing:
            merge(reached, run.lines())
        return reached

    def trace_passing(
        self, session: ProbeSession, tests: list[str], read: Read, seconds: float
    ) -> None:
        """See which of the failing tests' lines the passing ones run, for as many as fit the time."""
        reached = self.reached()
        for path in reached:
            read(path)  # Parsed once, for the fork and for the ranking.
        enough = time.monotonic() + seconds
        run = self._in_a_fork(
            lambda: self._run_passing(session, tests, Markers(reached, read), enough),
            seconds + OVERTIME_SECONDS,
        )
        if not run:
            return
        for test, lines in run["again"].items():
            self.cached |= {
                (source.path, node.lineno)
                for source, node in statements_in(self._quick[test].lines(), read)
                if node.lineno not in lines.get(source.path, ())
            }
        for test, (lines, duration) in run["tests"].items():
            self.passing[test] = {path: set(numbers) for path, numbers in lines.items()}
            self.durations[test] = duration

    def _run_failing(self, session: ProbeSession, tests: list[str]) -> dict[str, Any]:
        tracer = FailureTracer(self._sources, session.tests[tests[-1]], title_of(tests[-1]))
        outcome, seconds = "hung", 0.0
        with contextlib.suppress(KeyboardInterrupt), tracing(tracer.on_call):
            for test, following in in_pairs(tests):
                outcome, began = "hung", time.monotonic()
                outcome = session.run(test, following)
                seconds = time.monotonic() - began
        return {
            "outcome": outcome,
            "seconds": max(seconds, 0.0),
            "steps": tracer.steps(),
            "returned": list(tracer.seen.returned.values()),
            "values": tracer.seen.values(),
            "types": tracer.seen.types,
            "attributes": tracer.seen.attributes,
        }

    def _run_passing(
        self, session: ProbeSession, tests: list[str], markers: Markers, enough: float
    ) -> dict[str, Any]:
        traced, again = {}, {}
        with contextlib.suppress(KeyboardInterrupt):
            for test, following in in_pairs(tests):
                began = time.monotonic()
                is_last = began > enough
                outcome = session.run(test, None if is_last else following)
                lines = markers.take()
                if outcome == "passed":
                    traced[test] = (lines, max(time.monotonic() - began, 0.0))
                if is_last:
                    break
            for test in list(self._quick)[:MAX_RUN_AGAIN]:
                if session.run(test) == "failed":
                    again[test] = markers.take()
                markers.take()
        return {"tests": traced, "again": again}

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
