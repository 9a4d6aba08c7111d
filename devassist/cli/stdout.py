"""Keeping stdout for the command's answer, whatever a plugin prints."""

import atexit
import contextlib
import io
import os
import sys
import threading
from collections.abc import Iterator


class _ForTheAnswer(io.TextIOWrapper):
    """A stdout that only the main thread writes to. Any other thread's text goes to stderr."""

    def write(self, text: str) -> int:
        if threading.current_thread() is not threading.main_thread():
            return sys.stderr.write(text)  # A tool that overran may still be printing.
        written = super().write(text)
        self.flush()
        return written


@contextlib.contextmanager
def strays_to_stderr() -> Iterator[None]:
    """Send all output to stderr. After the block, only the main thread's `sys.stdout` is stdout."""
    original = sys.__stdout__
    if original is None or sys.stderr is None or sys.stdout != original:
        with contextlib.redirect_stdout(sys.stderr):
            yield
        return
    original.flush()
    kept = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # For child processes and C code.
    sys.stdout = sys.stderr
    try:
        yield
    finally:
        sys.stdout = _ForTheAnswer(kept, original.encoding, "replace")
        # Registered last, so it runs before any plugin's own exit handler.
        atexit.register(setattr, sys, "stdout", sys.stderr)
