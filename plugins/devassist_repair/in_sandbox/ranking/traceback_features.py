"""Features from where an error was raised or a wrong value returned, and from what fed that place."""

from __future__ import annotations

import ast
from typing import Collection, Iterator

from ..clues import Clues
from ..source import Read, last_name, names_bound_by
from ..tracing.evidence import TraceEvidence
from .features import Feature, Statement, function_of, names_read_by, nodes_in, statements_in

FEEDING_STEPS, FADING = 3, 0.6


def traceback_features(
    evidence: TraceEvidence, clues: Clues, ran: Collection[Statement], read: Read
) -> Iterator[Feature]:
    """Mark the statements that raised or returned a wrong value, and those that fed them."""
    writers = _Writers(ran)
    for frames in set(map(tuple, evidence.tracebacks)):
        for depth, (path, line) in enumerate(reversed(frames)):
            for statement in statements_in({path: {line}}, read):
                is_meant = isinstance(statement[1], (ast.Raise, ast.Assert))
                yield statement, "on the stack" if depth or is_meant else "raised here", 1
                for feeder, strength in writers.feeding(statement):
                    yield feeder, "feeds the error", strength * FADING**depth
    for run in evidence.failing:
        for text, path, line in run.returned:
            if text not in clues.wrong:
                continue
            for statement in statements_in({path: {line}}, read):
                for feeder, strength in [(statement, 1.0), *writers.feeding(statement)]:
                    yield feeder, "made the wrong value", strength


class _Writers:
    """An index of the statements that ran, by the names that they write."""

    def __init__(self, ran: Collection[Statement]) -> None:
        self._by_name: dict[str, list[Statement]] = {}
        for statement in ran:
            function = function_of(statement)
            is_return = function and isinstance(statement[1], ast.Return)
            for name in [f"{function.name}()"] if is_return else _changed_by(statement[1]):
                self._by_name.setdefault(name, []).append(statement)

    def feeding(self, statement: Statement) -> list[tuple[Statement, float]]:
        """The statements that wrote what this one reads or let it run, and so on back."""
        found = {statement: 0.0}
        latest = {statement}
        for step in range(FEEDING_STEPS):
            latest = {feeder for each in latest for feeder in self._direct(each)} - set(found)
            found.update(dict.fromkeys(latest, FADING**step))
        return list(found.items())

    def _direct(self, statement: Statement) -> Iterator[Statement]:
        source, node = statement
        function = function_of(statement)
        fields = {each.attr for each in nodes_in(node) if isinstance(each, ast.Attribute)}
        for name in names_read_by(node):
            yield from self._by_name.get(f"{name}()", ())
            for writer in self._by_name.get(name, ()):
                if name in fields or function_of(writer) in (function, None):
                    yield writer
        if isinstance(source.parents[node], (ast.If, ast.While)):
            yield source, source.parents[node]


def _changed_by(statement: ast.AST) -> list[str]:
    method = getattr(statement.value, "func", None) if isinstance(statement, ast.Expr) else None
    if isinstance(method, ast.Attribute):  # As in `items.append(...)`.
        return [last_name(method.value)]
    return names_bound_by(statement)
