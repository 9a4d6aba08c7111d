"""Recording which lines of the project run."""

from __future__ import annotations

import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Callable, Collection, Iterator

from ..runner.probe import relative
from ..source import Lines


@contextlib.contextmanager
def tracing(on_call: Callable[[FrameType, str, Any], Any]) -> Iterator[None]:
    """Install a trace function for a `with` block, in new threads too."""
    previous = sys.gettrace()
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
        threading.settrace(previous)


class Paths(dict):  # type: ignore[type-arg]
    """A cache from a code object's file name to its path, or to "" if that is not wanted."""

    def __init__(self, wanted: Collection[str]) -> None:
        self._wanted = wanted

    def __missing__(self, filename: str) -> str:
        path: str = relative(filename)
        self[filename] = path = path if path in self._wanted else ""
        return path


class LineTracer:
    """Collects the lines that run in some files."""

    def __init__(self, paths: Collection[str], patience: int) -> None:
        """After `patience` calls of a function, its later calls run at full speed."""
        self.lines: Lines = {}
        self._paths = Paths(paths)
        self._patience = patience
        self._calls: dict[tuple[str, int], int] = {}

    def on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        """The trace function, for `sys.settrace`."""
        path = self._paths[frame.f_code.co_filename]
        if not path:
            return None
        key = (path, frame.f_code.co_firstlineno)
        calls = self._calls[key] = self._calls.get(key, 0) + 1
        if calls > self._patience:
            return None
        add = self.lines.setdefault(path, set()).add

        def on_event(frame: FrameType, event: str, _argument: Any) -> Any:
            if event == "line":
                add(frame.f_lineno)
            return on_event

        return on_event


def merge(into: Lines, lines: Lines) -> None:
    """Add one set of lines to another."""
    for path, numbers in lines.items():
        into.setdefault(path, set()).update(numbers)
