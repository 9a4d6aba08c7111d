"""What functions return, and what their variables hold by then."""

from __future__ import annotations

import re
from collections import Counter, deque
from types import FrameType
from typing import Any

MAX_ATTRIBUTES = 150
RECENT_STEPS = 3
TYPED_RETURNS, VALUED_RETURNS = 3, 40
MAX_VALUES, MAX_TEXT, MAX_ITEMS = 3000, 400, 20


class ValuesSeen:
    """The plain values and the types that a failing test's calls showed."""

    def __init__(self) -> None:
        self.types: dict[str, dict[str, str]] = {}
        """For each `path:first line` of a function, the type of each `name` and `self.name`."""
        self.attributes: dict[str, list[str]] = {}
        self._values: deque[set[str]] = deque([set()], RECENT_STEPS + 1)
        self.returned: dict[str, tuple[str, str, int]] = {}
        self._returns: Counter[tuple[str, int]] = Counter()
        self._returns_in_step: Counter[tuple[str, int]] = Counter()

    def begin_step(self) -> None:
        """Note that the test goes on to its next line. Only the values of its last few are kept."""
        if self._values[-1]:
            self._values.append(set())
            self._returns_in_step.clear()

    def values(self) -> list[str]:
        return list(set().union(*self._values))

    def note(self, path: str, frame: FrameType, result: object) -> None:
        """Record a returning frame's result, and its variables' values and types."""
        code = frame.f_code
        key = (path, code.co_firstlineno)
        self._returns[key] += 1
        self._returns_in_step[key] += 1
        text = _as_text(result) if len(self.returned) < MAX_VALUES else ""
        if text and text not in self.returned:
            self.returned[text] = (text, path, frame.f_lineno or 0)
        if self._returns_in_step[key] > VALUED_RETURNS or code.co_name.startswith("<"):
            return
        variables = dict(frame.f_locals)
        if len(self._values[-1]) < MAX_VALUES:
            self._values[-1].update(map(_as_text, variables.values()))
        if self._returns[key] <= TYPED_RETURNS:
            variables.update({f"self.{k}": v for k, v in _fields(variables.get("self")).items()})
            self._note_types(self.types.setdefault(f"{path}:{code.co_firstlineno}", {}), variables)

    def _note_types(self, types: dict[str, str], variables: dict[str, Any]) -> None:
        for name, value in variables.items():
            kind = type(value).__name__
            if value is not None or name not in types:
                types[name] = kind
            if kind not in self.attributes:
                names = [*_fields(value), *type.__dir__(type(value))]
                usable = {n for n in names if isinstance(n, str) and not n.startswith("__")}
                self.attributes[kind] = sorted(usable)[:MAX_ATTRIBUTES]


def _as_text(value: Any) -> str:
    """A value as text. Empty unless that is cheap, and runs none of the project's code."""
    kind = type(value)
    if kind is re.Match:
        return _as_text(value.re.pattern)
    if kind is list or kind is tuple:
        is_plain = len(value) <= MAX_ITEMS and all(map(_is_plain, value))
        return repr(value)[:MAX_TEXT] if is_plain else ""
    if not _is_plain(value):
        return ""
    return str(value if kind is str else repr(value))


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind is str or kind is bytes:
        return len(value) <= MAX_TEXT
    if kind is int:
        return bool(value.bit_length() <= MAX_TEXT)
    return kind is float or kind is bool or value is None


def _fields(value: object) -> dict[str, Any]:
    """An object's attributes, read without calling its own `__getattr__`."""
    try:
        return dict(object.__getattribute__(value, "__dict__"))
    except Exception:
        return {}
