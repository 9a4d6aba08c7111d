"""How much an edit disturbs the tests that already pass."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any, Callable, NamedTuple

from ..edits.candidates import CandidateEdit
from ..runner.probe import params
from ..source import Read
from ..trials.trial_runner import EditTrial
from .behaviour import Behaviour, Place, observe
from .docstring_examples import count_failing_examples

MAX_TESTS, MAX_FAILING = 12, 3
VALUES_COST, PATHS_COST, EXAMPLE_COST = 2.0, 1.0, 1e5


class Disturbance(NamedTuple):
    """How an edited function's behaviour differs from the original's."""

    values: float = 0.0
    paths: float = 0.0
    """The shares of the passing tests in which the function's results, and its lines, change."""
    conduct: str = ""
    """Equal for edits that were seen to behave alike. Empty if too little was seen."""
    breaks_an_example: bool = False
    trips: bool = False

    @property
    def closeness(self) -> float:
        """A factor for the edit's score: 1 if nothing else changed, and less the more did."""
        cost = VALUES_COST * self.values + PATHS_COST * self.paths
        return 1 / (1 + cost + EXAMPLE_COST * self.breaks_an_example)


class DisturbanceMeter:
    """Runs tests with and without an edit, and compares what the edited code does."""

    def __init__(self, run: Callable[[CandidateEdit, EditTrial], Any], read: Read) -> None:
        self._run, self._read = run, read
        self._originals: dict[tuple[Place, tuple[str, ...]], dict[str, Any]] = {}
        self._failing_examples: dict[ast.AST, int | None] = {}

    def compare(self, candidate: CandidateEdit, failing: list[str]) -> Disturbance:
        """Measure a candidate's disturbance, on a sample of the tests that cover it."""
        source, edit = self._read(candidate.path), candidate.edit
        suspect = params["suspects"][candidate.suspect]
        statement = source.statement_at.get(suspect["line"])
        if not statement or params["cannot_import"]:
            return Disturbance()
        place = Place(source.path, 1, len(source.lines), suspect["name"].rpartition(".")[2])
        is_local = bool(source.functions_around(statement))
        if is_local:
            place = Place(source.path, suspect["first"], suspect["last"])
        added = edit.new.count("\n") - source.text.count("\n", edit.start, edit.end)
        passing = params["covering"][candidate.suspect]
        passing = passing[:: len(passing) // MAX_TESTS + 1]
        tests = [*sorted(failing)[:MAX_FAILING], *passing]
        if is_local and self._breaks_an_example(candidate, source.holder(statement), tests):
            return Disturbance(breaks_an_example=True)
        job = partial(
            observe, tests=tests, place=place._replace(last=place.last + added), probes=True
        )
        edited = self._run(candidate, EditTrial(job, candidate, tests)) or Behaviour({})
        conduct = "" if edited.probed is None else f"{place.path} {edited.probed}"
        original = self._original(candidate, place, tests)
        seen = [test for test in passing if original.get(test) and test in edited.calls]
        first = source.text.count("\n", 0, edit.start) + 1
        last = first + source.text.count("\n", edit.start, edit.end)
        values = paths = 0.0
        for test in seen:
            before, after = original[test], edited.calls[test]
            values += _results(before) != _results(after)
            paths += _paths(before, first, last, 0) != _paths(after, first, last, added)
        count = len(seen) + 1  # One test that changes says less than ten.
        return Disturbance(values / count, paths / count, conduct, trips=edited.trips)

    def _breaks_an_example(self, candidate: CandidateEdit, function: Any, tests: list[str]) -> bool:
        docstring = ast.get_docstring(function) or ""
        if ">>>" not in docstring:
            return False
        job = partial(count_failing_examples, path=candidate.path, docstring=docstring)
        if not (after := self._run(candidate, EditTrial(job, candidate, tests))):
            return False
        if function not in self._failing_examples:
            self._failing_examples[function] = self._run(candidate, EditTrial(job, None, tests))
        before = self._failing_examples[function]
        return before is not None and bool(after > before)

    def _original(self, route_of: CandidateEdit, place: Place, tests: list[str]) -> dict[str, Any]:
        """The unedited code's calls in each passing test.

        It is run twice, to leave out the tests that depend on the clock or on chance.
        """
        tests = [test for test in tests if test not in params["failing"]]
        key = (place, tuple(tests))
        if tests and key not in self._originals:
            trial = EditTrial(partial(observe, tests=tests, place=place, probes=False), None, tests)
            one, other = ((self._run(route_of, trial) or Behaviour({})).calls for _ in range(2))
            self._originals[key] = {t: calls for t, calls in one.items() if other.get(t) == calls}
        return self._originals.get(key, {})


def _results(calls: list[tuple[frozenset[int], int]]) -> set[int]:
    return {result for _, result in calls}


def _paths(
    calls: list[tuple[frozenset[int], int]], first: int, last: int, added: int
) -> set[frozenset[int]]:
    """The sets of lines that the calls ran, numbered as in the original, less those edited."""
    return {
        frozenset(
            n if n < first else n - added for n in lines if n and not first <= n <= last + added
        )
        for lines, _ in calls
    }
