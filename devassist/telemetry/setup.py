"""Telemetry for one run. OpenTelemetry is imported only if the variables ask for export."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator

from ..events.bus import Listener
from .config import read_variables
from .sdk_log import complaints

ALLOWED_SECONDS = 1.5
"""The time for starting the SDK and for the last export together, within the promised 2 s."""
SHORTEST_WAIT_SECONDS = 0.7
"""The least wait, so that a slow start does not cost a healthy collector its trace."""


@contextlib.contextmanager
def telemetry(warn: Callable[[str], None]) -> Iterator[Listener | None]:
    """Yield the listener that exports a run, or None if export is off.

    Leaving it ends the open spans and sends what is left. `warn` is called on the way in and on the
    way out, never from another thread.
    """
    began = time.monotonic()
    config = read_variables(os.environ)
    problems, export = list(config.problems), None
    if config.traces or config.metrics:
        with complaints() as complained:
            try:
                from .export import Export

                export = Export(config)
                problems += export.problems
            except Exception as error:  # The SDK reads some variables as it is imported.
                problems.append(f"{error}; nothing is exported")
        problems += complained
    wait = max(SHORTEST_WAIT_SECONDS, ALLOWED_SECONDS - (time.monotonic() - began))
    try:
        for problem in dict.fromkeys(problems):
            warn(f"Telemetry: {problem}.")
        yield export.listen if export else None
    finally:
        if export and (loss := export.close(wait)):
            warn(f"Telemetry: {loss}.")


@contextlib.contextmanager
def tracing_for_a_library(warn: Callable[[str], None]) -> Iterator[Listener | None]:
    """`telemetry`, but into the application's own tracer provider if it has set one."""
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        with telemetry(warn) as listener:
            yield listener
        return
    from .spans import SpanTree

    tree = SpanTree(captures_content=read_variables(os.environ).captures_content)
    with contextlib.closing(tree):
        yield tree
