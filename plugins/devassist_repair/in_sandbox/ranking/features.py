"""What the `*_features` files share: each gives statements named features, with strengths."""

from __future__ import annotations

import ast
import functools
from typing import Any, Dict, Iterator, Tuple

from ..source import Lines, Read, Source, last_name, own_nodes

Statement = Tuple[Source, Any]
Features = Dict[str, float]
Feature = Tuple[Statement, str, float]


def statements_in(lines: Lines, read: Read) -> set[Statement]:
    """The statements on these lines."""
    found = set()
    for path, numbers in lines.items():
        source = read(path)
        found |= {(source, source.statement_at[n]) for n in numbers if n in source.statement_at}
    return found


def function_of(statement: Statement) -> Any:
    """The innermost function around a statement, or None."""
    source, node = statement
    return next(iter(source.functions_around(node)), None)


@functools.lru_cache(maxsize=None)
def nodes_in(statement: ast.AST) -> list[Any]:
    """A statement's `own_nodes`, cached."""
    return list(own_nodes(statement))


def names_read_by(statement: ast.AST) -> set[str]:
    """The variables and attributes that a statement reads, other than `self`."""
    loads = (n for n in nodes_in(statement) if isinstance(getattr(n, "ctx", None), ast.Load))
    return set(map(last_name, loads)) - {"", "self"}


def constants_in(nodes: list[Any]) -> Iterator[Any]:
    """The values of the constants among the nodes."""
    return (node.value for node in nodes if isinstance(node, ast.Constant))
