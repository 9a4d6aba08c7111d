"""Features from which lines are new since git last had the file."""

from __future__ import annotations

import difflib
import math
from typing import Iterator, Mapping

from ..source import Lines, Read
from .features import Feature, Features, Statement, function_of, statements_in

SMALL_CHANGE = 5
"""In statements. The more that changed beyond this, the less each is to blame."""


def change_features(
    features: dict[Statement, Features], changed: Lines, run_at_import: Lines, read: Read
) -> Iterator[Feature]:
    """Mark the statements that changed lately, if the failing tests can have felt it."""
    entered = {function_of(statement) for statement in features} - {None}
    at_import = statements_in({p: run_at_import[p] for p in changed if p in run_at_import}, read)
    statements = statements_in(changed, read)
    felt = {s for s in statements if s in features or s in at_import or s[1] in entered}
    strength = 1 / (1 + math.log(max(1, len(felt) / SMALL_CHANGE)) / 3)
    for statement in statements:
        if statement in features or statement[1] in entered:
            yield statement, "changed lately", strength
        elif statement in felt or function_of(statement) in entered:
            yield statement, "changed lately", strength / 2


def changed_lines(earlier: Mapping[str, str], read: Read) -> Lines:
    """The lines of code that differ from each file's `earlier` text.

    Where lines were only removed, their neighbours stand in for them.
    """
    changed: Lines = {}
    for path, text in earlier.items():
        old = [line.rstrip() for line in text.split("\n")]
        new = [line.rstrip() for line in read(path).text.split("\n")]
        lines = changed[path] = set()
        for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                lines.update(n + 1 for n in range(first, last) if _is_code(new[n]))
            if kind != "equal" and _code_in(old[start:end]) > _code_in(new[first:last]):
                before = (n for n in reversed(range(first)) if _is_code(new[n]))
                after = (n for n in range(last, len(new)) if _is_code(new[n]))
                lines |= {next(before, -1) + 1, next(after, -1) + 1} - {0}
    return changed


def _code_in(lines: list[str]) -> int:
    return sum(map(_is_code, lines))


def _is_code(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")
