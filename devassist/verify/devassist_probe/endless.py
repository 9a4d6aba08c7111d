"""Ends a test that is caught in a `while` loop, so that the rest of the suite can run."""

from __future__ import annotations

import ast
import atexit
import contextlib
import functools
import signal
import sys
from types import FrameType
from typing import Any, Iterator

from .report import emit, plan, relative

TICK = 0.1  # Of processor time, so that waiting and a busy machine count for nothing.
AGAIN_SECONDS = 1  # For a loop in which another test was already ended.
LOOPS = (ast.While, ast.For, ast.AsyncFor)
PURE_CALLS = {"abs", "divmod", "float", "int", "len", "max", "min", "ord", "round", "str", "sum"}
PURE_SYNTAX = (
    *(ast.While, ast.If, ast.Assign, ast.AugAssign, ast.Return, ast.Break, ast.Continue, ast.Pass),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice),
    *(ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Call),
)


class EndlessLoop(BaseException):
    """Not an `Exception`, which the loop itself may catch."""


class Watch:
    def __init__(self) -> None:
        self._runner: list[FrameType] = []
        self._states: dict[tuple[FrameType, int], list[object]] = {}
        self._ended: set[tuple[str, int]] = set()

    def begin_test(self) -> None:
        self._runner, self._states = list(_outwards(sys._getframe())), {}
        if plan["driver"] or signal.getsignal(signal.SIGVTALRM) != signal.SIG_DFL:
            return
        with contextlib.suppress(ValueError):  # Only the main thread may.
            signal.signal(signal.SIGVTALRM, self._tick)
            signal.siginterrupt(signal.SIGVTALRM, False)
            signal.setitimer(signal.ITIMER_VIRTUAL, TICK, TICK)
            # Python forgets its handlers as it exits, and the signal would then be fatal.
            atexit.register(signal.setitimer, signal.ITIMER_VIRTUAL, 0)

    def _tick(self, _: int, innermost: FrameType | None) -> None:
        earlier, self._states = self._states, {}
        for frame in _outwards(innermost):
            if frame in self._runner:
                return
            place = frame.f_code.co_filename
            for loop, is_nested in _loops_in(place):
                if loop.lineno <= (frame.f_lineno or 0) <= (loop.end_lineno or 0):
                    key = frame, loop.lineno
                    states = self._states[key] = earlier.get(key, [])
                    # An outer loop may begin it again from the same state, or a thread may end it.
                    is_alone = frame is innermost and len(sys._current_frames()) == 1
                    state = _state_of(frame, loop) if is_alone and not is_nested else None
                    is_cycle = state is not None and states.count(state) > 1
                    states.append(state)
                    self._end_if_endless(place, loop.lineno, len(states) * TICK, is_cycle)

    def _end_if_endless(self, place: str, line: int, seconds: float, is_cycle: bool) -> None:
        limit = plan["loop_seconds"]
        limit = min(limit, AGAIN_SECONDS) if (place, line) in self._ended else limit
        if is_cycle or seconds >= limit:
            self._ended.add((place, line))
            self._states = {}
            emit("aside", seconds=seconds)
            how = "goes round with nothing changing" if is_cycle else "passed --loop-timeout"
            raise EndlessLoop(f"the while loop at {relative(place)}:{line} {how}")


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@functools.lru_cache(None)
def _loops_in(filename: str, read: Any = open) -> list[tuple[ast.While, bool]]:
    """`open` is bound now, since a test may replace it."""
    with contextlib.suppress(Exception):
        if relative(filename):
            with read(filename, "rb") as file:
                loops = [n for n in ast.walk(ast.parse(file.read())) if isinstance(n, LOOPS)]
            nested = {n for loop in loops for n in ast.walk(loop) if n is not loop}
            return [(loop, loop in nested) for loop in loops if isinstance(loop, ast.While)]
    return []


def _state_of(frame: FrameType, loop: ast.While) -> object:
    """All that decides what the loop does next; None unless that is certain."""
    values = {}
    for node in ast.walk(loop):
        if isinstance(node, (ast.stmt, ast.expr)) and not isinstance(node, PURE_SYNTAX):
            return None
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") not in PURE_CALLS:
            return None
        if isinstance(node, ast.Name):
            if node.id in frame.f_code.co_varnames:
                values[node.id] = frame.f_locals.get(node.id)
            elif node.id not in PURE_CALLS or node.id in frame.f_globals:
                return None
    return (frame.f_lasti, repr(values)) if all(map(_is_plain, values.values())) else None


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) < 1000 and all(type(v) is not list and _is_plain(v) for v in value)
    if type(value) is int:
        return bool(value.bit_length() < 1000)
    return type(value) in (bool, float, type(None)) or (type(value) is str and len(value) < 10000)


watch = Watch()
