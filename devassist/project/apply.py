"""The only place where the user's files change: all of a patch, or none of it."""

import contextlib
import marshal
import os
import signal
import stat
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from ..util.errors import Conflict, EnvironmentProblem
from . import excluded_files
from .patch import Patch

WRITER = Path(__file__).with_name("apply_writer.py")


def apply_patch(project: Path, patch: Patch, since: str = "the run began") -> None:
    """Write a patch into the project. Raises `Conflict` if one of its files has changed.

    The writing is done by a process of its own, which finishes even if this one is killed.
    """
    for change in patch:
        if problem := excluded_files.why_unwritable(project, change.path):
            raise Conflict(f"{change.path} {problem}")
    changes = [
        (path, before and tuple(before), after and tuple(after)) for path, before, after in patch
    ]
    with stop_signals_ignored():
        writer = subprocess.run(
            [sys.executable, "-I", "-S", str(WRITER)],
            input=marshal.dumps((str(project), changes)),
            capture_output=True,
            start_new_session=True,
            check=False,
        )
    answer, _, cause = writer.stdout.decode("utf-8", "replace").partition(" ")
    if answer == "conflict":
        raise Conflict(f"{cause} changed after {since}")
    if answer != "applied":
        cause = cause or f"the writer stopped with status {writer.returncode}"
        raise EnvironmentProblem(f"Cannot write the patch: {cause}", "apply_failed")


@contextlib.contextmanager
def stop_signals_ignored() -> Iterator[None]:
    """Ignore Ctrl-C and SIGTERM inside the block.

    The writer inherits this, and the run lives to report what really happened.
    """
    may_set = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if may_set else ()
    previous = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def footprint(project: Path, patch: Patch) -> dict[str, Any]:
    """What an undo needs that the patch does not hold: `modes` and `new_folders`.

    Take it just before applying.
    """
    folders = {f.as_posix() for change in patch for f in PurePosixPath(change.path).parents}
    modes: dict[str, tuple[int | None, int | None]] = {}
    for path, before, after in patch:
        with contextlib.suppress(OSError):
            now = stat.S_IMODE(os.stat(project / path).st_mode) if before else None
            if not after:
                modes[path] = now, None
            elif before and before.mode == after.mode:
                modes[path] = now, now
            else:
                modes[path] = now, after.mode & 0o777
    return {
        "new_folders": [f for f in sorted(folders) if not (project / f).exists()],
        "modes": modes,
    }


def is_in_place(project: Path, patch: Patch) -> bool:
    """Whether every file is as the patch leaves it. A mode counts only if the patch changes it."""
    for path, before, after in patch:
        if content_at(project, path) != (after and after.content):
            return False
        if before and after and (before.mode ^ after.mode) & stat.S_IXUSR:
            with contextlib.suppress(OSError):
                if (os.stat(project / path).st_mode ^ after.mode) & stat.S_IXUSR:
                    return False
    return True


def content_at(project: Path, path: str) -> bytes | None:
    """The bytes of a file of the project; None if it is no readable file."""
    with contextlib.suppress(OSError):
        return (project / path).read_bytes() if (project / path).is_file() else None
    return None
