"""The driver that ranks suspects, and tells the host all that a search would need."""

from __future__ import annotations

import atexit
import functools
import gc
import math
import re
import time
from typing import Any

from .clues import Clues
from .ranking.change_features import changed_lines
from .ranking.weights import rank
from .runner import pytest_setup
from .runner.probe import PROJECT, ProbeSession, params, relative, tell_host
from .source import Lines, read_source
from .tracing.evidence import FailingRun, TraceEvidence
from .tracing.import_watch import ImportWatch
from .tracing.spectrum import Spectrum

MAX_TRACED_FAILURES = 10
MAX_COVERING_TESTS = 30
PLAIN_RUNS = 1.5
"""When to stop running tests, so as to be done in the time of two."""
HANG_SECONDS = 0.5
HUNG = re.compile(r"^timed out$|EndlessLoop")

began = time.monotonic()
deadline = began + params["seconds"]
sources = frozenset(params["sources"])
read = functools.partial(read_source, PROJECT)
imports = ImportWatch(sources)


def drive(session: ProbeSession) -> None:
    """The probe's entry point: trace failing and passing tests, then report the suspects."""
    imports.stop()
    gc.freeze()  # A collection in a fork would copy every page.
    spectrum = Spectrum(sources)
    failing = [test for test in params["failing"] if test in session.tests]
    _trace_failing(spectrum, session, failing)
    if spectrum.reached():
        # Passing tests near the failing ones tell the most, so they get the time first.
        near = {session.tests[test] for test in failing}
        passed = set(params["passing"])
        passing = [test for test in session.tests if test in passed]
        passing.sort(key=lambda test: session.tests[test] not in near)
        left = PLAIN_RUNS * params["suite_seconds"] - (time.monotonic() - began)
        seconds = _at_most(max(left, params["suite_seconds"] / 2, 0.6))
        spectrum.trace_passing(session, passing, read, seconds)
    cannot_import = not set(session.collection_errors) <= set(params["excused"])
    _report(spectrum, cannot_import)


def _trace_failing(spectrum: Spectrum, session: ProbeSession, failing: list[str]) -> None:
    hung = {f["id"] for f in params["failures"] if HUNG.search(f["message"])}
    enough = time.monotonic() + _at_most(max(1.0, params["suite_seconds"] / 2))
    step = math.ceil(len(failing) / MAX_TRACED_FAILURES) or 1
    for test in failing[::step]:
        seconds = HANG_SECONDS if test in hung else 2 + 2 * params["suite_seconds"]
        spectrum.trace_failing(session, test, _at_most(seconds))
        if spectrum.failing and time.monotonic() > enough:
            break


def _at_most(seconds: float) -> float:
    return float(min(seconds, (deadline - time.monotonic()) / 2))


def _report(spectrum: Spectrum, cannot_import: bool) -> None:
    clues = Clues(params["failures"], read, params["request"] or "")
    tracebacks = [
        [(relative(file), line) for file, line in frames if relative(file) in sources]
        for frames in clues.tracebacks
    ]
    failed_imports = map(FailingRun.of_lines, imports.failed if cannot_import else [])
    failing = [*spectrum.failing, *failed_imports]
    untraced = max(0, len(params["failing"]) - len(failing))
    passing = list(spectrum.passing.values())
    evidence = TraceEvidence(failing, passing, tracebacks, imports.lines, untraced, spectrum.cached)
    used = {*imports.lines, *spectrum.reached()}
    earlier = {path: text for path, text in params["earlier"].items() if path in used}
    suspects = rank(evidence, clues, read, changed_lines(earlier, read))
    tell_host(
        suspects=suspects,
        covering=[_covering(suspect, spectrum) for suspect in suspects],
        cannot_import=cannot_import,
        fits_the_request=clues.fit_the_request(),
        run_at_import=_as_lists(imports.lines),
        loaded=imports.loaded,
        program=imports.program,
        durations=spectrum.durations,
        lead_in=spectrum.lead_in,
        types=spectrum.types,
        attributes=spectrum.attributes,
        touched_shared=spectrum.touched_shared,
    )


def _covering(suspect: dict[str, Any], spectrum: Spectrum) -> list[str]:
    """A sample of the passing tests that run a suspect's line."""
    path, line = suspect["path"], suspect["line"]
    tests = [test for test, lines in spectrum.passing.items() if line in lines.get(path, ())]
    return tests[:: len(tests) // MAX_COVERING_TESTS + 1]


def _as_lists(lines: Lines) -> dict[str, list[int]]:
    return {path: list(filter(None, numbers)) for path, numbers in lines.items()}


@atexit.register
def _report_an_early_end() -> None:
    """Report the suspects if a failed import ended the process.

    A runner that cannot import its `conftest.py`, or a script its code, never calls `drive`.
    """
    if imports.failed:
        _report(Spectrum(sources), cannot_import=True)


pytest_setup.add_options()
imports.start()
