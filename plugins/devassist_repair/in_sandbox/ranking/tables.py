"""Which entries of a table the failing tests use, going by the values that they handled."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any

from ..clues import Clues
from ..tracing.evidence import FailingRun
from .features import constants_in, nodes_in

MIN_ENTRIES = 4


def entries_of(statement: ast.AST) -> list[list[Any]]:
    """The nodes of each entry of the largest table in the statement."""
    largest: list[tuple[Any, ...]] = []
    for node in nodes_in(statement):
        if isinstance(node, ast.Dict):
            largest = max(largest, list(zip(node.keys, node.values)), key=len)
        elif isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            largest = max(largest, list(zip(node.elts)), key=len)
    if len(largest) < MIN_ENTRIES:
        return []
    return [[node for part in entry if part for node in ast.walk(part)] for entry in largest]


class TableUsage:
    """Matches a table's entries to the values that the failing tests handled."""

    def __init__(self, runs: list[FailingRun], clues: Clues) -> None:
        self._clues = clues
        self._runs = max(len(runs), 1)
        self._held = Counter(
            v for run in runs for v in {*run.values, *(r[0] for r in run.returned)}
        )
        self._written = {each for each in clues.literals if isinstance(each, str)}

    def used_lines(self, statement: ast.AST) -> dict[int, float]:
        """The first line of each entry that seems used, and how surely, up to 1."""
        entries = [(e[0].lineno, set(constants_in(e))) for e in entries_of(statement)]
        holders = Counter(value for _, values in entries for value in values)
        used: dict[int, float] = {}
        for line, values in entries:
            # A value that many entries share picks out none of them.
            sureness = max((self._sureness(v) / holders[v] for v in values), default=0.0)
            if sureness > used.get(line, 0):
                used[line] = sureness
        return used

    def _sureness(self, value: Any) -> float:
        if self._clues.is_stray(value):
            return 1.0
        held = self._held[str(value)] / self._runs
        if not isinstance(value, str):
            return held / 4  # Numbers meet by chance.
        is_within = len(value) > 1 and any(value in text for text in self._written)
        return 0.5 * held + 0.2 * (value in self._written) + 0.2 * is_within if value else 0.0
