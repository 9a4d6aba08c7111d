"""The wrong operator, operand order or grouping."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from .site import Edit, Site

# Each operator's replacements, most likely first.
ALTERNATIVES = {
    "+": "-,*,/",
    "-": "+,*,/",
    "*": "/,+,**,//,-,%",
    "/": "//,*,%,-,+",
    "//": "/,%,*,-",
    "%": "//,/,*",
    "**": "*",
    "<<": ">>",
    ">>": "<<",
    "&": "|,^",
    "|": "&,^",
    "^": "&,|,**",
    "<": "<=,>,>=,!=,==",
    "<=": "<,>=,>,==,!=",
    ">": ">=,<,<=,!=,==",
    ">=": ">,<=,<,==,!=",
    "==": "!=,<=,>=,<,>,in,is",
    "!=": "==,<,>,not in,is not",
    "is": "is not,==",
    "is not": "is,!=",
    "in": "not in,==",
    "not in": "in,!=",
    "and": "or",
    "or": "and",
}
ORDER_MATTERS = (ast.Sub, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.LShift, ast.RShift)


def _alternatives(operator: str) -> Iterator[tuple[str, float]]:
    options = ALTERNATIVES.get(" ".join(operator.split()), "").split(",")
    return ((new, 1 / (1 + 0.7 * place)) for place, new in enumerate(options) if new)


def _operands(node: Any) -> list[Any]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    return node.values if isinstance(node, ast.BoolOp) else []


def other_operator(site: Site, node: Any) -> Iterator[Edit]:
    operands = _operands(node)
    for span in filter(None, map(site.between, operands, operands[1:])):
        start, end = span
        text = site.source.text
        for new, weight in _alternatives(text[start:end]):
            is_cramped = new[0].isalpha() and not text[start - 1].isspace()
            yield Edit(start, end, f" {new} " if is_cramped else new, weight)


def other_assignment(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.AugAssign):
        span = site.between(node.target, node.value)
        if span:
            for new, weight in _alternatives(site.source.text[span[0] : span[1] - 1]):
                yield Edit(*span, f"{new}=", weight)
            yield Edit(*span, "=", 0.5)
    elif isinstance(node, ast.Assign) and site.functions:
        span = site.between(node.targets[-1], node.value)
        if span:
            yield from (Edit(*span, new, w) for new, w in (("+=", 0.5), ("-=", 0.15), ("*=", 0.15)))


def swapped_operands(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ORDER_MATTERS):
        yield site.swap(node.left, node.right, 0.55)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        yield site.swap(node.left, node.right, 0.4 * site.fit(node, ("str", "list", "tuple")))
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        yield site.swap(node.left, node.comparators[0], 0.3)
    elif isinstance(node, ast.BoolOp):
        yield site.swap(node.values[0], node.values[1], 0.2)
    elif isinstance(node, ast.IfExp):
        yield site.swap(node.body, node.orelse, 0.5)


def regrouped(site: Site, node: Any) -> Iterator[Edit]:
    """`a + b * c` for `(a + b) * c`, and the reverse."""
    operands = _operands(node)
    if isinstance(node, ast.Compare) or not operands:
        return
    text, span = site.source.text, site.source.span
    for place, inner in enumerate(operands):
        if type(inner) is not type(node):
            continue
        start, end = span(inner)
        if text[start - 1] + text[end : end + 1] == "()":
            yield Edit(start - 1, end + 1, text[start:end], 0.35)
            continue
        parts = _operands(inner)
        first, last = (operands[place - 1], parts[0]) if place else (parts[-1], operands[1])
        start, end = span(first)[0], span(last)[1]
        yield Edit(start, end, f"({text[start:end]})", 0.5)


def dropped_operand(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.UnaryOp):
        yield site.replace(node, site.text_of(node.operand), 0.7)
    elif isinstance(node, ast.BinOp):
        is_small_step = getattr(node.right, "value", None) == 1
        yield site.replace(node, site.text_of(node.left), 0.8 if is_small_step else 0.25)
        yield site.replace(node, site.text_of(node.right), 0.15)
    elif isinstance(node, ast.BoolOp):
        joint = " and " if isinstance(node.op, ast.And) else " or "
        for dropped in node.values:
            kept = [each for each in node.values if each is not dropped]
            texts = [site.atom(e) if isinstance(e, ast.BoolOp) else site.text_of(e) for e in kept]
            yield site.replace(node, joint.join(texts), 0.25)
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        yield site.replace(node, site.text_of(node.value), 0.2)


RULES = (other_operator, other_assignment, swapped_operands, regrouped, dropped_operand)
