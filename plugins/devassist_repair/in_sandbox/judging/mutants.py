"""Whether the tests pin an edit down: they must fail once what it changed is switched off."""

from __future__ import annotations

import ast
from typing import Any, Iterator, NamedTuple

from ..edits.edit import Edit
from ..source import FUNCTIONS, STATEMENTS, Source, own_nodes

MAX_MUTANTS = 12
REMOVABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Delete, ast.Raise, ast.Break, ast.Continue)


class Mutant(NamedTuple):
    """An edit with one of its conditions or statements switched off."""

    edit: Edit
    """Of the original file: the edit and the mutation together."""
    code: str
    """What is mutated, as the edited file has it."""
    replacement: str
    """`True` or `False` for a condition, and `pass` for a statement."""


def mutants_of(source: Source, edit: Edit, edited: Source) -> list[Mutant]:
    """Make each condition that the edit touches constant, and leave out each such statement."""
    start, _, inserted = edit.minimal(source.text)
    # A character more on each side reaches the clauses around a changed `and` or `or`.
    first, last = start - 1, start + len(inserted) + 1
    lines = range(edited.line_of(start), edited.line_of(last - 1) + 1)
    statements = dict.fromkeys(each for line in lines for each in edited.statements_on(line))
    mutants = []
    for node, replacement in (each for s in statements for each in _switches(edited, s)):
        left, right = edited.span(node)
        if left <= last and first <= right:
            both = _combined(edit, edited.text, Edit(left, right, replacement, edit.weight))
            mutants.append(Mutant(both, edited.text_of(node), replacement))
    return mutants[:MAX_MUTANTS]


def count_statements(source: Source) -> int:
    """Count a file's statements, other than `pass`."""
    return sum(isinstance(n, STATEMENTS) and not isinstance(n, ast.Pass) for n in source.parents)


def _switches(source: Source, statement: Any) -> Iterator[tuple[Any, str]]:
    conditions: list[Any] = []
    for node in own_nodes(statement):
        if isinstance(node, (ast.If, ast.While, ast.IfExp)):
            conditions.append(node.test)
        elif isinstance(node, ast.comprehension):
            conditions += node.ifs
        elif isinstance(node, ast.BoolOp):
            conditions += node.values
        elif isinstance(node, ast.Compare):
            conditions.append(node)
    for condition in dict.fromkeys(conditions):
        yield condition, "True"
        yield condition, "False"
    is_in_a_function = any(isinstance(each, FUNCTIONS) for each in source.ancestors(statement))
    if is_in_a_function and isinstance(statement, REMOVABLE):
        yield statement, "pass"


def _combined(edit: Edit, edited: str, later: Edit) -> Edit:
    """One edit of the original that does both. The later one has offsets into `edited`."""
    start, end = min(edit.start, later.start), max(edit.start + len(edit.new), later.end)
    new = edited[start : later.start] + later.new + edited[later.end : end]
    return Edit(start, end - len(edit.new) + edit.end - edit.start, new, edit.weight)
