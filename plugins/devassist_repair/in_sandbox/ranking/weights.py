"""Weighing all the features of each statement, to put the likeliest culprit first."""

from __future__ import annotations

import ast
import math
from typing import Any, Iterable, Iterator

from ..clues import Clues
from ..source import FUNCTIONS, Lines, Read, Source, is_docstring, last_name, lines_of
from ..tracing.evidence import TraceEvidence
from .change_features import change_features
from .coverage_features import coverage_features
from .definitions import Definitions
from .features import Feature, Features, Statement
from .oddity_features import oddity_features
from .tables import TableUsage, entries_of
from .text_features import text_features
from .timing_features import timing_features
from .traceback_features import traceback_features

MAX_SUSPECTS = 400
MAX_TABLE_DEPTH = 3

# How much each feature adds to the logarithm of the odds. Most are fitted: see docs/offline-repair.md.
WEIGHTS = {
    "run by failures": 2.6,
    "ochiai": 3.3,
    "takes a rare turn": 1.4,
    "beside a rare line": 0.7,
    "only before the failing check": -1.5,
    "only for other checks": -2.3,
    "in checks that passed": -0.4,
    "ran last": 0.5,
    "in the endless loop": 3.0,
    "raised here": 3.3,
    "on the stack": 0.5,
    "feeds the error": 1.7,
    "made the wrong value": 0.3,
    "read by a suspect": -1.0,
    "entries": 2.4,
    "has a used entry": 1.4,
    "never turns the other way": 0.5,
    "has no effect": 2.5,
    "after an unused name": 1.0,
    "size": 0.9,
    "called by the test": 0.1,
    "named in the request": 0.6,
    "named like the test": 0.6,
    "shares words with the test": 0.7,
    "named in the error": 1.2,
    "holds the wrong text": 0.6,
    "changed lately": 4.0,
}


def rank(
    evidence: TraceEvidence, clues: Clues, read: Read, changed: Lines | None = None
) -> list[dict[str, Any]]:
    """The suspect statements as JSON data, the likeliest first."""
    changed = changed or {}
    features = features_of(evidence, clues, read, changed)
    odds = {statement: _weigh(features[statement]) for statement in features}
    best = max(odds.values(), default=0.0)
    usage = TableUsage(evidence.failing, clues)
    suspects: dict[tuple[str, int], dict[str, Any]] = {}
    for source, node in sorted(odds, key=lambda s: (-odds[s], s[0].path, s[1].lineno)):
        if len(suspects) == MAX_SUSPECTS:
            break
        used = usage.used_lines(node)
        if used or entries_of(node):
            used.update((n, 2.0) for n in changed.get(source.path, ()) if _is_on(n, source, node))
        # The square of a score is the statement's odds against the first.
        suspect = _suspect(source, node, math.exp((odds[source, node] - best) / 2), used)
        suspects.setdefault((source.path, node.lineno), suspect)
    return [*_syntax_errors(evidence.tracebacks, read), *suspects.values()]


def features_of(
    evidence: TraceEvidence, clues: Clues, read: Read, changed: Lines
) -> dict[Statement, Features]:
    """Collect every kind of feature, for each statement that has any."""
    features: dict[Statement, Features] = {}
    _add(features, coverage_features(evidence, read))
    _add(features, timing_features(evidence.failing, read))
    middling = (
        sorted(each["ochiai"] for each in features.values())[len(features) // 2] if features else 0
    )
    imported: Lines = {source.path: set() for source, _ in features}
    _add_definitions(features, Definitions({**imported, **evidence.run_at_import}, read))
    _add(features, traceback_features(evidence, clues, list(features), read))
    _add(features, change_features(features, changed, evidence.run_at_import, read))
    features = {
        s: each for s, each in features.items() if not is_docstring(s[1]) and not _is_test(*s)
    }
    for each in features.values():
        each.setdefault("ochiai", middling)
    _add(features, text_features(list(features), clues))
    _add(features, oddity_features(list(features)))
    usage = TableUsage(evidence.failing, clues)
    for (_, node), each in features.items():
        each["has a used entry"] = max(usage.used_lines(node).values(), default=0)
    return features


def _add(features: dict[Statement, Features], found: Iterable[Feature]) -> None:
    for statement, name, strength in list(found):
        own = features.setdefault(statement, {})
        own[name] = max(strength, own.get(name, strength))


def _weigh(features: Features) -> float:
    return sum(WEIGHTS[name] * strength for name, strength in features.items())


def _add_definitions(features: dict[Statement, Features], definitions: Definitions) -> None:
    """Give each definition the features of its most suspect reader."""
    readers = {statement: each for statement, each in features.items() if "ochiai" in each}
    for depth in range(1, MAX_TABLE_DEPTH + 1):  # One table may be built from another.
        lifted: dict[Statement, Features] = {}
        for reader in sorted(readers, key=lambda s: -_weigh(readers[s])):
            for definition in definitions.behind(reader):
                lifted.setdefault(definition, {**readers[reader], "read by a suspect": depth})
        readers = {}
        for definition, taken in lifted.items():
            # Each test uses few of a table's entries, so the passing ones clear few.
            spread = math.log(len(entries_of(definition[1])) or 1) / 2
            taken["entries"] = min(spread, -taken["ochiai"])
            if definition not in features or _weigh(taken) > _weigh(features[definition]):
                features[definition] = readers[definition] = taken


def _is_on(line: int, source: Source, statement: ast.AST) -> bool:
    return source.statement_at.get(line) is statement


def _is_test(source: Source, statement: ast.AST) -> bool:
    """Whether a statement is part of a test, since a source file may hold its own."""
    for node in (statement, *source.ancestors(statement)):
        if isinstance(node, FUNCTIONS) and node.name.startswith("test_"):
            return True
        if isinstance(node, ast.ClassDef) and any("TestCase" in last_name(b) for b in node.bases):
            return True
    return False


def _suspect(source: Source, node: Any, score: float, used: dict[int, float]) -> dict[str, Any]:
    lines = lines_of(source.holder(node))
    entries = sorted(used, key=lambda line: (-used[line], line))
    place = {"path": source.path, "line": node.lineno, "name": source.name_of(node)}
    return {**place, "first": lines[0], "last": lines[-1], "score": score, "entries": entries}


def _syntax_errors(tracebacks: list[list[tuple[str, int]]], read: Read) -> Iterator[dict[str, Any]]:
    for path, line in dict.fromkeys(frames[-1] for frames in tracebacks if frames):
        if not read(path).is_valid:
            around = {"first": max(1, line - 8), "last": min(line + 8, len(read(path).lines))}
            yield {"path": path, "line": line, "name": "<module>", **around, "score": 10.0}
