"""How tightly expressions bind, so that an edit has the brackets it needs and no others."""

from __future__ import annotations

import ast
import functools
import re
from typing import Any

from ...source import compile_quietly

TUPLE, CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, AWAIT, ATOM = (
    *(0, 1, 2, 3, 4, 5),
    *(10, 11, 12, 13, 14, 15),
)
BINDING: dict[type, int] = {
    **dict.fromkeys((ast.Tuple, ast.Yield, ast.YieldFrom, ast.NamedExpr), TUPLE),
    **dict.fromkeys((ast.IfExp, ast.Lambda), CHOICE),
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.Compare: COMPARISON,
    ast.BitOr: 6,
    ast.BitXor: 7,
    ast.BitAnd: 8,
    ast.LShift: 9,
    ast.RShift: 9,
    **dict.fromkeys((ast.Add, ast.Sub), SUM),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.MatMult), PRODUCT),
    **dict.fromkeys((ast.USub, ast.UAdd, ast.Invert), SIGN),
    ast.Pow: POWER,
    ast.Await: AWAIT,
}
PLAIN = re.compile(r"[\w.]+")


def binding_of(node: Any) -> int:
    """The precedence of a node's operator. Higher binds tighter."""
    return BINDING.get(type(getattr(node, "op", node)), ATOM)


@functools.lru_cache(maxsize=4096)
def binding_of_text(text: str) -> int:
    """The precedence of the outermost operator in an expression's text."""
    if PLAIN.fullmatch(text):
        return ATOM
    tree = compile_quietly(f"({text}\n)", "", ast.PyCF_ONLY_AST)
    if not tree:
        return ATOM
    node = tree.body[0].value
    return ATOM if isinstance(node, ast.Tuple) and node.col_offset else binding_of(node)


def needed_by(parent: Any, node: ast.AST) -> int:
    """The loosest binding that may stand in the node's place without brackets."""
    if isinstance(parent, ast.BinOp):
        tight_side = parent.left if isinstance(parent.op, ast.Pow) else parent.right
        return binding_of(parent) + (node is tight_side)
    if isinstance(parent, ast.Compare):
        return COMPARISON + 1
    if isinstance(parent, (ast.BoolOp, ast.UnaryOp)):
        return binding_of(parent)
    if isinstance(parent, (ast.Attribute, ast.Await, ast.Starred)):
        return ATOM
    if isinstance(parent, ast.Subscript):
        return ATOM if parent.value is node else TUPLE
    if isinstance(parent, ast.Call):
        return ATOM if parent.func is node else CHOICE
    if isinstance(parent, ast.IfExp):
        return CHOICE if parent.orelse is node else OR
    if isinstance(parent, ast.comprehension):
        return TUPLE if parent.target is node else OR
    return TUPLE if isinstance(parent, ast.stmt) else CHOICE
