"""Features from when, in a failing test, a statement ran."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
from collections import Counter
from typing import Any, Iterator

from ..source import Read, last_name, names_bound_by
from ..tracing.evidence import FailingRun
from .features import Feature, Statement, names_read_by, statements_in

LAST_FEW = 6


def timing_features(runs: list[FailingRun], read: Read) -> Iterator[Feature]:
    """Score statements by when they ran, averaged over the failing tests."""
    totals: dict[tuple[Statement, str], float] = {}
    for run in runs:
        for statement, name, strength in (*_by_check(run, read), *_by_last_time(run, read)):
            totals[statement, name] = totals.get((statement, name), 0) + strength / len(runs)
    return ((statement, name, total) for (statement, name), total in totals.items())


def _by_check(run: FailingRun, read: Read) -> Iterator[Feature]:
    """Tell what a test ran for its failing check from what it ran for earlier ones.

    The checks that a test passed before it failed are as good as passing tests.
    """
    steps = _steps_by_statement(run, read)
    failing_call = _callee(steps[-1][0]) if steps else ""
    failed: set[Statement] = set()
    relied_on: set[Statement] = set()
    passes: Counter[Statement] = Counter()
    needed: set[str] = set()
    checks_back = 0
    for node, ran in reversed(steps):
        callee = _callee(node)
        calls_a_check = callee.startswith("assert") or (callee and callee == failing_call)
        is_check = isinstance(node, ast.Assert) or calls_a_check
        if is_check and failed:
            checks_back += 1
        bound = set(names_bound_by(node)) if isinstance(node, ast.Assign) else set()
        if not checks_back:
            failed |= ran
        elif is_check or (bound and not bound & needed):
            passes.update(ran)
            continue
        relied_on |= ran
        needed = needed - bound | (names_read_by(node) if node else set())
    for statement in relied_on.union(passes):
        yield statement, "only before the failing check", statement not in failed
        yield statement, "only for other checks", statement not in relied_on
        yield statement, "in checks that passed", math.log(1 + passes[statement])


def _steps_by_statement(run: FailingRun, read: Read) -> list[tuple[Any, set[Statement]]]:
    """Each statement of the test, with what it ran. Fixtures have None for a statement."""
    in_test: dict[int, Any] = {}
    with contextlib.suppress(OSError):
        in_test = read(run.test_file).statement_at if run.test_file else {}
    steps: list[tuple[Any, set[Statement]]] = []
    for node, group in itertools.groupby(run.steps, lambda step: in_test.get(step.test_line)):
        steps.append((node, statements_in(FailingRun(list(group)).lines(), read)))
    return steps[:-1] if len(steps) > 1 and not steps[-1][0] else steps  # Not the tear-down.


def _callee(statement: Any) -> str:
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return last_name(statement.value.func) if is_call else ""


def _by_last_time(run: FailingRun, read: Read) -> Iterator[Feature]:
    times: dict[Statement, int] = {}
    for step in run.steps:
        for path, moves in step.moves.items():
            source = read(path)
            for _, line, time in moves:
                if time and line in source.statement_at:
                    statement = (source, source.statement_at[line])
                    times[statement] = max(time, times.get(statement, 0))
    end = max(times.values(), default=0)
    for later, statement in enumerate(sorted(times, key=times.__getitem__, reverse=True)):
        if run.hung:
            yield statement, "in the endless loop", times[statement] > end / 2
        else:
            yield statement, "ran last", LAST_FEW / (LAST_FEW + later)
