"""Scoring statements: by which tests run them, by the clues, and by who reads what they define."""

from __future__ import annotations

import ast
import math
from collections import Counter
from typing import Any, Callable, Dict, Iterable, Iterator, Tuple

from .clues import Clues, words_of
from .source import (
    FUNCTIONS,
    Lines,
    Source,
    is_docstring,
    last_name,
    lines_of,
    names_bound_by,
    own_nodes,
)

Statement = Tuple[Source, Any]
Scores = Dict[Statement, float]

MAX_SUSPECTS = 400
RAISED_HERE, ON_THE_STACK = 0.5, 0.12
CALLED_BY_TEST, NAMED_LIKE_TEST = 0.1, 0.15
DEFINITION_SHARE, BUILDER_SHARE, DEFAULTS_SHARE = 0.85, 0.75, 0.7


def rank(
    failing: list[Lines],
    passing: Iterable[Lines],
    tracebacks: list[list[tuple[str, int]]],
    clues: Clues,
    run_at_import: Lines,
    read: Callable[[str], Source],
) -> list[dict[str, Any]]:
    scores = _ochiai(failing, passing, read)
    _add_names(scores, clues)
    _add_tracebacks(scores, tracebacks, read)
    _add_definitions(scores, run_at_import, read)
    # Among equals, a statement that computes more has more that can be wrong.
    ranked = [
        _suspect(source, node, score * (1 + 0.002 * min(10, _complexity(node))))
        for (source, node), score in scores.items()
        if not is_docstring(node) and not _is_test_code(source, node)
    ]
    ranked.sort(key=lambda suspect: (-suspect["score"], suspect["path"], suspect["line"]))
    unique = {(each["path"], each["line"]): each for each in reversed(ranked)}
    ranked = [each for each in ranked if unique[each["path"], each["line"]] is each]
    return [*_syntax_errors(tracebacks, read), *ranked][:MAX_SUSPECTS]


def _statements(lines: Lines, read: Callable[[str], Source]) -> set[Statement]:
    found = set()
    for path, numbers in lines.items():
        source = read(path)
        found |= {(source, source.statement_at[n]) for n in numbers if n in source.statement_at}
    return found


def _ochiai(
    failing: list[Lines], passing: Iterable[Lines], read: Callable[[str], Source]
) -> Scores:
    failed = Counter(each for lines in failing for each in _statements(lines, read))
    passed = Counter(each for lines in passing for each in _statements(lines, read))
    return {s: n / math.sqrt(len(failing) * (n + passed[s])) for s, n in failed.items()}


def _add_names(scores: Scores, clues: Clues) -> None:
    for source, node in scores:
        name = getattr(source.holder(node), "name", "")
        words = words_of(name)
        shared = len(words & clues.title_words) / len(words) if words else 0
        scores[source, node] *= (
            1 + CALLED_BY_TEST * (name in clues.names) + NAMED_LIKE_TEST * shared
        )


def _add_tracebacks(
    scores: Scores, tracebacks: list[list[tuple[str, int]]], read: Callable[[str], Source]
) -> None:
    best = max(scores.values(), default=1.0)
    bonuses: Scores = {}
    for frames in tracebacks:
        for depth, (path, line) in enumerate(reversed(frames)):
            for statement in _statements({path: {line}}, read):
                bonus = ON_THE_STACK if depth else RAISED_HERE
                bonuses[statement] = max(bonus, bonuses.get(statement, 0))
    for statement, bonus in bonuses.items():
        scores[statement] = scores.get(statement, best / 2) + bonus * best


def _add_definitions(scores: Scores, run_at_import: Lines, read: Callable[[str], Source]) -> None:
    """Tables, constants and defaults run once, at import, so coverage says nothing of them."""
    definitions: dict[str, list[Statement]] = {}
    for source in map(read, sorted(run_at_import)):
        for name, node in _definitions(source):
            definitions.setdefault(name, []).append((source, node))
    at_import = _statements(run_at_import, read)
    builders: dict[str, list[Statement]] = {}
    for source, node in at_import:
        for function in source.functions_around(node)[:1]:
            builders.setdefault(function.name, []).append((source, node))

    def lift(statement: Statement, score: float) -> None:
        if score > scores.get(statement, 0):
            scores[statement] = score

    for (source, node), score in list(scores.items()):
        for function in source.functions_around(node)[:1]:
            arguments = function.args
            if function.decorator_list or arguments.defaults or any(arguments.kw_defaults):
                lift((source, function), score * DEFAULTS_SHARE)
    for _ in range(3):  # One table may be built from another.
        for (source, node), score in list(scores.items()):
            loads = [n for n in own_nodes(node) if isinstance(getattr(n, "ctx", None), ast.Load)]
            for name in set(map(last_name, loads)):
                found = definitions.get(name, [])
                for definition in [each for each in found if each[0] is source] or found[:5]:
                    lift(definition, score * DEFINITION_SHARE)
                for step in builders.get(name, []) if (source, node) in at_import else []:
                    lift(step, score * BUILDER_SHARE)


def _definitions(source: Source) -> Iterator[tuple[str, Any]]:
    for node in source.parents:
        if not isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr)):
            continue
        functions = source.functions_around(node)
        if isinstance(node, ast.Expr):
            method = getattr(node.value, "func", None)  # As in `TABLE.update(...)`.
            if not functions and isinstance(method, ast.Attribute) and last_name(method.value):
                yield last_name(method.value), node
        elif node.value and (not functions or _sets_a_fixed_field(functions[0], node)):
            for name in names_bound_by(node):
                yield name, node


def _sets_a_fixed_field(function: Any, node: Any) -> bool:
    targets = getattr(node, "targets", None) or [node.target]
    has_constants = any(isinstance(each, ast.Constant) for each in ast.walk(node.value))
    return function.name == "__init__" and isinstance(targets[0], ast.Attribute) and has_constants


def _complexity(statement: ast.AST) -> int:
    kinds = (ast.operator, ast.cmpop, ast.boolop, ast.Constant, ast.Call, ast.Subscript)
    return sum(isinstance(node, kinds) for node in own_nodes(statement))


def _is_test_code(source: Source, statement: ast.AST) -> bool:
    """A file may hold its own tests."""
    for node in (statement, *source.ancestors(statement)):
        if isinstance(node, FUNCTIONS) and node.name.startswith("test_"):
            return True
        if isinstance(node, ast.ClassDef) and any("TestCase" in last_name(b) for b in node.bases):
            return True
    return False


def _suspect(source: Source, statement: Any, score: float) -> dict[str, Any]:
    lines = lines_of(source.holder(statement))
    place = {"path": source.path, "line": statement.lineno, "name": source.name_of(statement)}
    return {**place, "first": lines[0], "last": lines[-1], "score": score}


def _syntax_errors(
    tracebacks: list[list[tuple[str, int]]], read: Callable[[str], Source]
) -> Iterator[dict[str, Any]]:
    for path, line in dict.fromkeys(frames[-1] for frames in tracebacks if frames):
        if not read(path).is_valid:
            around = {"first": max(1, line - 8), "last": min(line + 8, len(read(path).lines))}
            yield {"path": path, "line": line, "name": "<module>", **around, "score": 10.0}
