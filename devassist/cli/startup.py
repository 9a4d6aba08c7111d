"""The process's first and last steps."""

import gc
import io
import os
import signal
import sys
import time
from typing import NoReturn

BEGAN = time.monotonic()
"""When the command started. The time cap counts from here."""


def prepare_process() -> None:
    """Make SIGTERM an interrupt, and let any text be printed."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def exit_process(code: int | None) -> NoReturn:
    """Exit, even if a call that overran its time is still running."""
    from ..util.timeouts import any_call_is_running

    if any_call_is_running():
        # Python would wait for ever on a thread pool that the abandoned call had started.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code or 0)
    gc.freeze()  # It spares the exit about 0.15 s of collecting the SDKs' objects.
    sys.exit(code)
