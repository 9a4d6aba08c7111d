"""The only place where the user's files change: all of a patch, or none of it."""

import contextlib
import marshal
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from ..errors import Conflict, EnvironmentProblem
from . import kinds
from .patch import Patch

WRITER = Path(__file__).with_name("apply_writer.py")


def apply_patch(project: Path, patch: Patch) -> None:
    """The writing is done by a process of its own, which finishes even if this one is killed."""
    for change in patch:
        if problem := kinds.why_unwritable(project, change.path):
            raise Conflict(f"{change.path} {problem}")
    plan = [
        (path, before and tuple(before), after and tuple(after)) for path, before, after in patch
    ]
    with _stop_signals_ignored():
        writer = subprocess.run(
            [sys.executable, "-I", "-S", str(WRITER)],
            input=marshal.dumps((str(project), plan)),
            capture_output=True,
            start_new_session=True,
            check=False,
        )
    outcome, _, cause = writer.stdout.decode("utf-8", "replace").partition(" ")
    if outcome == "conflict":
        raise Conflict(f"{cause} changed after the run began")
    if outcome != "applied":
        cause = cause or f"the writer stopped with status {writer.returncode}"
        raise EnvironmentProblem(f"Cannot write the patch: {cause}", "apply_failed")


@contextlib.contextmanager
def _stop_signals_ignored() -> Iterator[None]:
    """The writer inherits this, and the run lives to report what really happened."""
    may_set = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if may_set else ()
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
