"""How an edited function behaves in the tests, to set beside the original and beside rivals."""

from __future__ import annotations

import contextlib
import copy
import inspect
from types import CodeType, FrameType, FunctionType
from typing import Any, Iterator, NamedTuple, Sequence

from ..runner.limits import die_after
from ..runner.probe import in_pairs, relative
from ..trials.recorder import Recorder, digest
from ..trials.timed_tests import seconds_allowed
from ..trials.trial_runner import TrialContext

MAX_SAMPLES, MAX_PROBES = 6, 150
PROBE_SECONDS = 0.1
NOT_PLAIN = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE


class Place(NamedTuple):
    """The lines to watch, as the edited file numbers them."""

    path: str
    first: int
    last: int
    constant: str = ""
    """If the edit is to one, its name. The functions that read it are then probed."""


class Behaviour(NamedTuple):
    """What a function did in the tests, and on inputs near theirs."""

    calls: dict[str, list[tuple[frozenset[int], int]]]
    """For each test, the lines and the result of each call."""
    probed: int | None = None
    """A digest of the function's answers to inputs near those of the tests."""
    trips: bool = False
    """On one of those inputs it never ended, or read a variable that it had not set."""


class BehaviourWatcher(Recorder):
    """A recorder of the edited code that also copies the first arguments it was given."""

    def __init__(self, place: Place, samples: list[tuple[Any, dict[str, Any]]]) -> None:
        super().__init__(self._is_in_place)
        self._place, self._samples = place, samples
        self._room = 2

    def on_entry(self, frame: FrameType) -> None:
        """Copy the arguments of the edited function's first calls."""
        code = frame.f_code
        is_plain = not (
            code.co_flags & NOT_PLAIN or set(code.co_freevars) or code.co_name[0] == "<"
        )
        is_wanted = self._room and len(self._samples) < MAX_SAMPLES
        constant = self._place.constant
        is_edited = (
            constant in code.co_names if constant else code.co_firstlineno == self._place.first
        )
        if is_wanted and is_plain and is_edited:
            self._room -= 1
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            with contextlib.suppress(Exception):
                arguments = copy.deepcopy({name: frame.f_locals[name] for name in names})
                self._samples.append((FunctionType(code, frame.f_globals), arguments))

    def result_of(self, frame: FrameType, value: Any) -> int:
        """A hash of a call's result and of `self`, since a method's work may be all in that."""
        return hash((digest(value, 3), digest(frame.f_locals.get("self"), 2)))

    def _is_in_place(self, code: CodeType) -> bool:
        path, first, last, _ = self._place
        is_near = first <= code.co_firstlineno <= last and code.co_name[0] != "<"
        return is_near and relative(code.co_filename) == path


def observe(context: TrialContext, tests: list[str], place: Place, probes: bool) -> None:
    """A trial's job: run the tests, and post the `Behaviour` of the code at `place`.

    With `probes`, also call it on inputs near those that the tests gave.
    """
    calls = {}
    samples: list[tuple[Any, dict[str, Any]]] = []
    for test, following in in_pairs(tests):
        die_after(3 * seconds_allowed(test))
        watcher = BehaviourWatcher(place, samples)
        with watcher.recording():
            context.session.run(test, following)
        calls[test] = [call for each in watcher.calls.values() for call in each]
        context.post(Behaviour(calls))
    if samples and probes:
        die_after(PROBE_SECONDS + seconds_allowed(tests[0]))
        inputs = [(call, near) for call, given in samples for near in _inputs_near(call, given)]
        context.post(Behaviour(calls, trips=True))  # This stands if the fork is killed.
        answers = [_answer(*each) for each in inputs[:: len(inputs) // MAX_PROBES + 1]]
        # By name, so that an edit to a constant can be like one to the function that reads it.
        called = frozenset(call.__name__ for call, _ in samples)
        probed = hash((called, *answers)) if len(set(answers)) > 1 else None
        context.post(Behaviour(calls, probed, "UnboundLocalError" in answers))


def _answer(function: Any, arguments: dict[str, Any]) -> Any:
    try:
        arguments = copy.deepcopy(arguments)
        value = function(**arguments)
        if inspect.isgenerator(value):
            value = [each for each, _ in zip(value, range(20))]
        return digest(value, 3), digest(arguments, 3)
    except Exception as error:
        return type(error).__name__


def _inputs_near(function: Any, arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield arguments
    for name, value in arguments.items():
        for near in (*_values_near(value), *_objects_near(value, function.__code__.co_names)):
            yield {**arguments, name: near}


def _values_near(value: Any) -> list[Any]:
    kind = type(value)
    if kind is bool:
        return [not value]
    if kind in (int, float):
        # Whole numbers stay whole: on them, `> 17` and `>= 18` are one edit.
        between = [value - 0.5] if kind is float else []
        return [value + 1, value - 1, *between, -value, 2 * value + 3, kind(0)]
    if kind is str:
        return ["", value[1:], value[:-1], value[::-1], value.swapcase(), f" {value} ", value * 2]
    if kind in (list, tuple):
        nudged = [
            kind([*value[:place], near, *value[place + 1 :]])
            for place, item in enumerate(value[:3])
            for near in ([] if type(item) in (list, tuple) else _values_near(item)[:4])
        ]
        return [value[:0], value[1:], value[:-1], value[::-1], value * 2, *nudged]
    return []


def _objects_near(value: Any, names: Sequence[str]) -> Iterator[Any]:
    """Copies of an object with one field changed, among those that the function names."""
    fields = getattr(value, "__dict__", None)
    if type(fields) is not dict:
        return
    for name in names:
        for near in _values_near(vars(value).get(name)):
            if (twin := copy.copy(value)) is not value:
                vars(twin)[name] = near
                yield twin
