"""Ends a test that is caught in a `while` loop, so that the rest of the suite can run."""

from __future__ import annotations

import ast
import contextlib
import dis
import functools
import gc
import signal
import struct
import sys
import time
import warnings
from types import CodeType, FrameType
from typing import Any, Iterator

from . import access_watch
from .report import cut_loops, emit, plan, relative

TICK = 0.1  # Of processor time, so that waiting and a busy machine count for nothing.
SIGNAL = signal.SIGURG
CYCLE_SHARE = 0.025  # Of the limit, for a loop that comes back to the same state.
PATIENCE = 2  # Ticks that a call must last before its source is read.
AGAIN_SECONDS = 1  # For a loop in which another test was already ended.
LOOPS = (ast.While, ast.For, ast.AsyncFor)
PURE_CALLS = {"abs", "divmod", "float", "int", "len", "max", "min", "ord", "round", "str", "sum"}
PURE_SYNTAX = (
    *(ast.While, ast.If, ast.Assign, ast.AugAssign, ast.Return, ast.Break, ast.Continue, ast.Pass),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice),
    *(ast.Name, ast.Constant, ast.Tuple, ast.List, ast.Call),
)


class EndlessLoop(BaseException):
    """Ends a test in a loop. It is no `Exception`, which the loop itself may catch."""


class Sightings:
    """Where one call's loops were seen. As the frame's idle `f_trace`, it ends with the frame."""

    def __init__(self) -> None:
        self.tick = 0
        self.states: dict[int, list[object]] = {}

    def __call__(self, *_: Any) -> None:
        pass


class Watch:
    """Samples the running test on a timer, and ends it if it stays in one `while` loop."""

    def __init__(self) -> None:
        self._runner: set[tuple[int, CodeType]] = set()
        self._ended: set[tuple[str, int]] = set()
        self._ticks = 0
        self._has_begun = False
        self._is_looking = False
        self._parsed: set[str] = set()
        self._ages: dict[tuple[int, CodeType], int] = {}

    def begin_test(self) -> None:
        """Start counting afresh, and start the timer if it is not yet going."""
        cut_loops.clear()
        access_watch.begin_test()
        self._ages = {}
        self._runner = {(id(frame), frame.f_code) for frame in _outwards(sys._getframe())}
        if self._has_begun or plan["driver"] or signal.getsignal(SIGNAL) != signal.SIG_DFL:
            return
        self._has_begun = True
        with contextlib.suppress(ValueError, ImportError, OSError, AttributeError):
            signal.signal(SIGNAL, self._tick)
            signal.siginterrupt(SIGNAL, False)
            _start_ticking()

    def _tick(self, _: int, innermost: FrameType | None) -> None:
        if self._is_looking:  # Reading a long file takes several ticks.
            return
        self._is_looking = True
        try:
            with contextlib.suppress(RecursionError):  # The test is near the limit, not we.
                self._look(innermost)
        finally:
            self._is_looking = False

    def _look(self, innermost: FrameType | None) -> None:
        self._ticks += 1
        earlier, self._ages = self._ages, {}
        for frame in _outwards(innermost):
            call = id(frame), frame.f_code
            if call in self._runner:
                return
            age = self._ages[call] = earlier.get(call, 0) + 1
            if age < PATIENCE or not _may_loop(frame.f_code):
                continue
            place = frame.f_code.co_filename
            if place not in self._parsed and _is_collecting_garbage():
                return
            self._parsed.add(place)
            loops = _loops_in(place)
            if loops and frame.f_trace is None and sys.gettrace() is None:
                frame.f_trace = Sightings()
            if isinstance(frame.f_trace, Sightings):
                self._look_at(frame, frame.f_trace, frame is innermost)

    def _look_at(self, frame: FrameType, seen: Sightings, is_innermost: bool) -> None:
        earlier = seen.states if seen.tick == self._ticks - 1 else {}
        seen.tick, seen.states = self._ticks, {}
        place = frame.f_code.co_filename
        for loop, is_nested in _loops_in(place):
            if loop.lineno <= (frame.f_lineno or 0) <= (loop.end_lineno or 0):
                states = seen.states[loop.lineno] = earlier.get(loop.lineno, [])
                # An outer loop may begin it again from the same state.
                is_closed = is_innermost and not is_nested and _nothing_can_step_in()
                state = _state_of(frame, loop) if is_closed else None
                is_cycle = state is not None and states.count(state) > 1
                states.append(state)
                self._end_if_endless(place, loop.lineno, len(states) * TICK, is_cycle)

    def _end_if_endless(self, place: str, line: int, seconds: float, is_cycle: bool) -> None:
        limit = plan["loop_seconds"]
        limit = min(limit, AGAIN_SECONDS) if (place, line) in self._ended else limit
        if seconds >= (limit * CYCLE_SHARE if is_cycle else limit):
            self._ended.add((place, line))
            self._ticks += 1  # Every count begins again.
            emit("aside", seconds=seconds)
            cut_loops.append("endless_loop" if is_cycle else "slow_loop")
            how = "goes round with nothing changing" if is_cycle else "passed --loop-timeout"
            raise EndlessLoop(f"the while loop at {relative(place)}:{line} {how}")


def _start_ticking() -> None:
    """Unlike `setitimer`'s, this timer's signal is harmless once its handler is gone."""
    import ctypes

    libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
    libc = libc if hasattr(libc, "timer_create") else ctypes.CDLL("librt.so.1")
    event = struct.pack("Pii", 0, SIGNAL, 0).ljust(64, b"\0")
    if libc.timer_create(time.CLOCK_THREAD_CPUTIME_ID, event, ctypes.byref(timer)) == 0:
        libc.timer_settime(timer, 0, struct.pack("ll", 0, int(TICK * 1e9)) * 2, None)


def _nothing_can_step_in() -> bool:
    timers = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)
    return len(sys._current_frames()) == 1 and not any(signal.getitimer(t)[0] for t in timers)


def _is_collecting_garbage() -> bool:
    """Whether the signal came during a collection, in which a second one does nothing.

    Up to Python 3.11 a collection may run inside the test's own `ast.parse`, and ours would make
    that one fail with "AST constructor recursion depth mismatch".
    """
    if not (gc.isenabled() and hasattr(gc, "get_count")) or sys.version_info >= (3, 12):
        return False
    before = gc.get_stats()[0]["collections"]
    gc.collect(0)
    return bool(gc.get_stats()[0]["collections"] == before)


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@functools.lru_cache(None)
def _lines_of(filename: str, read: Any = open) -> list[bytes]:
    """A project file's lines. `open` is bound now, since a test may replace it."""
    with contextlib.suppress(Exception):
        if relative(filename):
            with read(filename, "rb") as file:
                return list(file.read().splitlines(keepends=True))
    return []


def _may_loop(code: CodeType) -> bool:
    """Whether one of its lines says `while`, which is far quicker to tell than to parse the file."""
    lines = _lines_of(code.co_filename)
    numbers = [number for _, number in dis.findlinestarts(code) if number] if lines else []
    return any(
        b"while" in line for line in lines[code.co_firstlineno - 1 : max(numbers, default=0)]
    )


@functools.lru_cache(None)
def _loops_in(filename: str) -> list[tuple[ast.While, bool]]:
    """A file's `while` loops, and whether each is inside another loop."""
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A test may be recording them.
        tree = ast.parse(b"".join(_lines_of(filename)))
        loops = [node for node in ast.walk(tree) if isinstance(node, LOOPS)]
        nested = {node for loop in loops for node in ast.walk(loop) if node is not loop}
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
