"""Small questions about Python's syntax tree."""

import ast
from collections.abc import Hashable, Iterable, Iterator

from ...proof import python_source

Function = ast.FunctionDef | ast.AsyncFunctionDef
COMPUTED = object()
"""Stands for an expression that is no literal."""
VALUE_MAKERS = {"date", "time", "datetime", "timedelta", "float", "frozenset", "set", "tuple"}


def parse(text: str) -> ast.Module | None:
    """The text's syntax tree, or None if it does not parse."""
    try:
        return python_source.parse(text)
    except MemoryError:  # How the parser reports some deep nesting.
        return None


def literal(node: ast.AST | None) -> Hashable:
    """A node's constant value, or `COMPUTED` if it has none.

    Any collection gives a tuple, and `Decimal("1.5")` counts as its arguments.
    """
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return _all_literal(items)
        case ast.Dict(keys, values):
            return _all_literal(part for pair in zip(keys, values, strict=True) for part in pair)
        case ast.Call(maker, arguments, keywords) if arguments or keywords:
            if last_name(maker) in VALUE_MAKERS or last_name(maker)[:1].isupper():
                parts = [*arguments, *(keyword.value for keyword in keywords)]
                return _all_literal(parts) if parts[1:] else literal(parts[0])
    return COMPUTED


def _all_literal(nodes: Iterable[ast.AST | None]) -> Hashable:
    values = tuple(map(literal, nodes))
    return COMPUTED if any(value is COMPUTED for value in values) else values


def leaves(value: Hashable) -> Iterator[Hashable]:
    """The single values in a value, with nested tuples flattened."""
    if isinstance(value, tuple):
        for part in value:
            yield from leaves(part)
    else:
        yield value


def literals_in(nodes: Iterable[ast.AST]) -> set[Hashable]:
    """The constant values among the nodes."""
    return set(map(literal, nodes)) - {COMPUTED}


def last_name(node: ast.AST | None) -> str:
    """The last part of a name, as `c` of `a.b.c`. Empty for any other node."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
    return ""


def names_in(node: ast.AST) -> set[str]:
    """The plain names in and below a node."""
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `parent`, in order, without the functions that it defines."""
    waiting = list(ast.iter_child_nodes(parent))[::-1]
    while waiting:
        if not isinstance(node := waiting.pop(), Function):
            yield node
            waiting += list(ast.iter_child_nodes(node))[::-1]


def blocks_of(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly under a node."""
    for field in ("body", "orelse", "finalbody"):
        if (block := getattr(node, field, None)) and isinstance(block, list):
            yield block


def parameters(function: ast.AST | None) -> set[str]:
    """A function's parameter names, without `self` and `cls`."""
    if not isinstance(function, Function):
        return set()
    return {a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg)} - {"self", "cls"}


def is_filler(statement: ast.stmt) -> bool:
    """Whether a statement is `pass`, `...` or a docstring."""
    match statement:
        case ast.Pass() | ast.Expr(ast.Constant()):
            return True
    return False


def returns_a_constant(statement: ast.stmt) -> bool:
    """Whether a statement is a `return` of a literal, or of nothing."""
    return isinstance(statement, ast.Return) and (
        statement.value is None or literal(statement.value) is not COMPUTED
    )
