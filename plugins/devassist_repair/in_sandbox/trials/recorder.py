"""What the project's functions do in a test: the lines each call runs, and what it gives back."""

from __future__ import annotations

import contextlib
import itertools
import sys
from types import CodeType, FrameType
from typing import Any, Callable, Iterator

PATIENCE = 40
MAX_ITEMS = 12
PLAIN = (bool, int, float, complex, str, bytes)
SHOWN_BY_REPR = ("datetime", "decimal", "fractions")


class Recorder:
    """Traces the first calls of each function that `watches` accepts."""

    def __init__(self, watches: Callable[[CodeType], bool]) -> None:
        self.calls: dict[CodeType, list[tuple[frozenset[int], int]]] = {}
        """For the first calls of each function, the lines run and a digest of the result."""
        self._watches = watches
        self._left: dict[int, int] = {}
        self._seen: list[CodeType] = []  # Kept alive, so that no id is used twice.

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Trace for the length of a `with` block."""
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(None)

    def on_entry(self, frame: FrameType) -> None:
        """Called as a watched function starts, for subclasses to override."""

    def result_of(self, frame: FrameType, value: Any) -> int:
        """A hash that stands for a call's result."""
        return hash(digest(value, 1))

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        left = self._left.get(id(code))
        if left is None:
            self._seen.append(code)
            left = self._left[id(code)] = PATIENCE if self._watches(code) else 0
        if not left:
            return None
        self._left[id(code)] = left - 1
        self.on_entry(frame)
        lines: set[int] = set()

        def on_event(frame: FrameType, event: str, value: Any) -> Any:
            if event == "line":
                lines.add(frame.f_lineno)
            elif event == "return":
                call = (frozenset(lines), self.result_of(frame, value))
                self.calls.setdefault(code, []).append(call)
            return on_event

        return on_event


def digest(value: Any, depth: int) -> Any:
    """A hashable summary of a value, free of addresses. None of the project's code is run."""
    kind = type(value)
    for plain in PLAIN:
        if issubclass(kind, plain):
            is_huge = plain is int and int.bit_length(value) > 4000
            return "huge" if is_huge else plain.__repr__(value)
    if depth and kind in (list, tuple, set, frozenset, dict):
        items = itertools.islice(value.items() if kind is dict else value, MAX_ITEMS)
        inner = depth if kind is dict else depth - 1  # A dict's pairs take a level of their own.
        return (kind.__name__, len(value), *(digest(each, inner) for each in items))
    if depth > 1 and kind.__module__ in SHOWN_BY_REPR:
        return repr(value)
    if depth > 1:
        with contextlib.suppress(Exception):
            return (kind.__name__, digest(object.__getattribute__(value, "__dict__"), depth - 1))
    return kind.__name__
