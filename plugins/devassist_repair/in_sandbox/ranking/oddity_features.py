"""Features that a linter would see: a slip often leaves something unused."""

from __future__ import annotations

import ast
from typing import Any, Collection, Iterator

from .features import Feature, Statement, function_of, nodes_in

INERT = (ast.Name, ast.Attribute, ast.BinOp, ast.BoolOp, ast.Compare, ast.Subscript, ast.Tuple)
SMALL_FUNCTION = 4


def oddity_features(statements: Collection[Statement]) -> Iterator[Feature]:
    """Mark statements that have no effect, or that follow a name which nothing reads."""
    by_function: dict[Any, list[Statement]] = {}
    for statement in statements:
        by_function.setdefault(function_of(statement), []).append(statement)
        node = statement[1]
        if isinstance(node, ast.Expr) and isinstance(node.value, INERT):
            yield statement, "has no effect", 1
    for function, members in by_function.items():
        unread = _first_unread_line(function) if function else 0
        later = [each for each in members if 0 < unread <= each[1].lineno and _has_room(each[1])]
        for statement in later:
            yield statement, "after an unused name", min(1, SMALL_FUNCTION / len(later)) ** 0.5


def _has_room(statement: ast.AST) -> bool:
    """Whether a statement could take the unused name, in another's place or as an argument."""
    nodes = nodes_in(statement)
    return any(isinstance(n, ast.Call) or getattr(n, "id", "self") != "self" for n in nodes)


def _first_unread_line(function: Any) -> int:
    """Where an argument or a variable that nothing reads gets its value, else 0."""
    bound = {argument.arg: function.lineno for argument in function.args.args}
    read = {"self", "cls"}
    for node in ast.walk(function):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            read.add(node.id)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            read.update(node.names)
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            bound.setdefault(node.targets[0].id, node.lineno)
    unread = (line for name, line in bound.items() if name not in read and name[0] != "_")
    return int(min(unread, default=0))
