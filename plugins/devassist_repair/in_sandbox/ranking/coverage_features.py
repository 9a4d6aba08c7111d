"""Features from comparing what the failing and the passing tests run."""

from __future__ import annotations

import ast
import math
from collections import Counter
from typing import Iterator

from ..source import Read, lines_of
from ..tracing.evidence import FailingRun, TraceEvidence
from .features import Feature, Statement, function_of, nodes_in, statements_in


def coverage_features(evidence: TraceEvidence, read: Read) -> Iterator[Feature]:
    """Score statements and branches by how much more the failing tests run them (Ochiai)."""
    runs = len(evidence.failing)
    failed = Counter(s for run in evidence.failing for s in statements_in(run.lines(), read))
    turned = Counter(turn for run in evidence.failing for turn in _turns(run, read))
    passed = Counter((p, n) for lines in evidence.passing for p, ran in lines.items() for n in ran)
    in_file = Counter(path for lines in evidence.passing for path in lines)
    each_stands_for = 1 + evidence.untraced_failures / max(runs, 1)

    def ochiai(failures: int, passes: int) -> float:
        return failures / math.sqrt(runs * (failures + passes / each_stands_for))

    scores: dict[Statement, float] = {}
    shared = set()
    for statement, failures in failed.items():
        source, node = statement
        passes = passed[source.path, node.lineno]
        is_import = not function_of(statement) and not _has_lambda(node)
        if is_import or (passes and (source.path, node.lineno) in evidence.cached):
            passes = in_file[source.path]  # It runs once, but for all the tests that follow.
            shared.add(statement)
        scores[statement] = ochiai(failures, passes)
        yield statement, "run by failures", math.log(failures / runs)
        yield statement, "ochiai", math.log(scores[statement])

    best = scores.copy()
    for (statement, was_true), failures in turned.items():
        source, node = statement
        if_true, if_false = node.body[0].lineno, -node.lineno
        line, other = (if_true, if_false) if was_true else (if_false, if_true)
        if statement in scores and statement not in shared:
            best[statement] = max(best[statement], ochiai(failures, passed[source.path, line]))
            yield statement, "takes a rare turn", math.log(best[statement] / scores[statement])
            # A wrong condition often makes dead code. A check for bad input is meant to.
            is_stuck = not passed[source.path, other] and not turned[statement, not was_true]
            is_guard = isinstance(node.body[-1], ast.Raise)
            yield statement, "never turns the other way", is_stuck and not is_guard

    in_function: dict[ast.AST, float] = {}
    for statement, score in best.items():
        holder = statement[0].holder(statement[1])
        in_function[holder] = max(score, in_function.get(holder, 0))
    for statement, score in best.items():
        holder = statement[0].holder(statement[1])
        yield statement, "beside a rare line", math.log(in_function[holder] / score)


def _turns(run: FailingRun, read: Read) -> set[tuple[Statement, bool]]:
    """Which way each condition went."""
    moves = {(p, m[0], m[1]) for step in run.steps for p, made in step.moves.items() for m in made}
    turns = set()
    for path, start, end in moves:
        source = read(path)
        node = source.statement_at.get(start)
        if isinstance(node, (ast.If, ast.While)) and source.statement_at.get(end) is not node:
            turns.add(((source, node), end in lines_of(node.body[0])))
    return turns


def _has_lambda(statement: ast.AST) -> bool:
    return any(isinstance(node, ast.Lambda) for node in nodes_in(statement))
