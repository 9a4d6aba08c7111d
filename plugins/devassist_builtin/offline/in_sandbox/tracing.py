"""Recording which lines of the project run."""

from __future__ import annotations

import contextlib
import sys
import threading
from types import FrameType
from typing import Any, Callable, Collection, Iterator

from .probe import relative
from .source import Lines

MAX_ATTRIBUTES = 150


class Tracer:
    def __init__(self, paths: Collection[str], patience: int = sys.maxsize) -> None:
        """After `patience` calls of a function, its later calls run at full speed."""
        self.lines: Lines = {}
        self._paths = paths
        self._patience = patience
        self._path_of: dict[str, str] = {}
        self._calls: dict[tuple[str, int], int] = {}
        self._followers: dict[str, Callable[..., Any]] = {}

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        previous = sys.gettrace()
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)
        try:
            yield
        finally:
            sys.settrace(previous)
            threading.settrace(previous)

    def on_return(self, path: str, frame: FrameType) -> None:
        """For subclasses."""

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        path = self._path_of.get(code.co_filename)
        if path is None:
            path = relative(code.co_filename)
            path = self._path_of[code.co_filename] = path if path in self._paths else ""
        if not path:
            return None
        key = (path, code.co_firstlineno)
        calls = self._calls[key] = self._calls.get(key, 0) + 1
        if calls > self._patience:
            return None
        return self._followers.get(path) or self._follow(path)

    def _follow(self, path: str) -> Callable[..., Any]:
        add = self.lines.setdefault(path, set()).add

        def on_event(frame: FrameType, event: str, _argument: Any) -> Any:
            if event == "line":
                add(frame.f_lineno)
            elif event == "return":
                self.on_return(path, frame)
            return on_event

        self._followers[path] = on_event
        return on_event


class TypeTracer(Tracer):
    """Also notes what the variables held, which tells the search what would fit."""

    def __init__(self, paths: Collection[str]) -> None:
        super().__init__(paths)
        self.types: dict[str, dict[str, str]] = {}
        """For each `path:first line` of a function, the type of each `name` and `self.name`."""
        self.attributes: dict[str, list[str]] = {}

    def on_return(self, path: str, frame: FrameType) -> None:
        code = frame.f_code
        if self._calls[path, code.co_firstlineno] > 3 or code.co_name.startswith("<"):
            return
        values = dict(frame.f_locals)
        values.update({f"self.{k}": v for k, v in _fields(values.get("self")).items()})
        types = self.types.setdefault(f"{path}:{code.co_firstlineno}", {})
        for name, value in values.items():
            kind = type(value).__name__
            if value is not None or name not in types:
                types[name] = kind
            if kind not in self.attributes:
                names = [*_fields(value), *type.__dir__(type(value))]
                usable = {n for n in names if isinstance(n, str) and not n.startswith("__")}
                self.attributes[kind] = sorted(usable)[:MAX_ATTRIBUTES]


def _fields(value: object) -> dict[str, Any]:
    """Without waking the object's own `__getattr__`."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}


def merge(into: Lines, lines: Lines) -> None:
    for path, numbers in lines.items():
        into.setdefault(path, set()).update(numbers)
