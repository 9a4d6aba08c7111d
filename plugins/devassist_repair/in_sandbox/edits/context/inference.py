"""What type an expression has, as far as its text tells."""

from __future__ import annotations

import ast
from typing import Any, Callable

from ...source import last_name

NUMBERS = ("int", "float", "Decimal", "Fraction")
TEXTS = ("str", "bytes")
SEQUENCES = ("list", "tuple", "deque", *TEXTS)
MAPPINGS = ("dict", "defaultdict", "OrderedDict", "Counter")
COLLECTIONS = (*SEQUENCES, *MAPPINGS, "set", "frozenset")
LAZY = ("generator", "map", "filter", "zip", "range", "dict_keys", "dict_values", "dict_items")
ITERABLES = (*COLLECTIONS, *LAZY)
CALLABLES = ("method", "function", "builtin_function_or_method")
KNOWN = (*NUMBERS, *ITERABLES, "bool")

RESULTS = {
    name: kind
    for kind, names in {
        "int": "len index find rfind count ord floor ceil round",
        "float": "sqrt log log10 log2 total_seconds",
        "str": "repr chr join format strip lstrip rstrip lower upper replace ljust rjust center"
        " title capitalize zfill decode group sub strftime",
        "bytes": "encode",
        "list": "sorted split rsplit splitlines findall",
        "bool": "isinstance hasattr callable any all startswith endswith isdigit isalpha isspace",
        "generator": "reversed enumerate iter keys values items",
    }.items()
    for name in names.split()
}
RESULTS.update({kind: kind for kind in KNOWN})
LITERALS = {
    **dict.fromkeys((ast.List, ast.ListComp), "list"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "dict"),
    **dict.fromkeys((ast.Set, ast.SetComp), "set"),
    ast.Tuple: "tuple",
    ast.JoinedStr: "str",
    ast.Compare: "bool",
    ast.GeneratorExp: "generator",
}


def kind_of(node: Any, inner: Callable[[ast.AST], str]) -> str:
    """The name of an expression's type, or empty if unknown. `inner` gives that of a part."""
    if isinstance(node, ast.Constant):
        return type(node.value).__name__
    if isinstance(node, ast.Call):
        name = last_name(node.func)
        if name in ("abs", "min", "max") and node.args:
            return inner(node.args[0]) if name == "abs" or node.args[1:] else ""
        return RESULTS.get(name, "")
    if isinstance(node, ast.BinOp):
        kinds = [inner(node.left), inner(node.right)]
        if isinstance(node.op, ast.Div) and set(kinds) <= {"int", "float", ""}:
            return "float"
        wider = (kind for kind in kinds if kind not in ("int", "", "NoneType"))
        return next(wider, "int" if "int" in kinds else "")
    if isinstance(node, ast.UnaryOp):
        return "bool" if isinstance(node.op, ast.Not) else inner(node.operand)
    if isinstance(node, ast.IfExp):
        return inner(node.body) or inner(node.orelse)
    if isinstance(node, ast.Subscript):
        owner = inner(node.value)
        return owner if owner == "str" or isinstance(node.slice, ast.Slice) else ""
    return LITERALS.get(type(node), "")


def annotated(node: Any) -> str:
    """The well-known type that an annotation names, or empty."""
    name = last_name(node.value if isinstance(node, ast.Subscript) else node).lower()
    return name if name in KNOWN else ""


def agreement(one: str, other: str) -> float:
    """A factor for putting a value of one type in the place of another."""
    if not one or not other or "NoneType" in (one, other):
        return 0.7
    if one == other:
        return 1.4
    if any(one in group and other in group for group in (NUMBERS, ITERABLES)):
        return 0.5
    return 0.15 if one in KNOWN or other in KNOWN else 0.4
