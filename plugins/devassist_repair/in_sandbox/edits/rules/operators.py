"""The wrong operator, operand order or grouping."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from ..context.brackets import AND, OR, binding_of
from ..context.inference import NUMBERS, SEQUENCES, TEXTS
from ..context.site import Site
from ..edit import Edit

# Each operator's replacements, most likely first.
ALTERNATIVES = {
    "+": "-,*,/,//,%,|",
    "-": "+,*,/,//,%",
    "*": "/,+,**,//,-,%",
    "/": "//,*,%,-,+",
    "//": "/,%,*,-,+",
    "%": "//,/,*,-,+",
    "**": "*,+",
    "<<": ">>",
    ">>": "<<",
    "&": "|,^,%",
    "|": "&,^,+",
    "^": "&,|,**",
    "<": "<=,>,>=,!=,==",
    "<=": "<,>=,>,==,!=",
    ">": ">=,<,<=,!=,==",
    ">=": ">,<=,<,==,!=",
    "==": "!=,<=,>=,<,>,in,is",
    "!=": "==,<,>,not in,is not,<=,>=",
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
    return ((new, 0.8 / (1 + place) ** 1.3) for place, new in enumerate(options) if new)


def _operands(node: Any) -> list[Any]:
    if isinstance(node, ast.BinOp):
        return [node.left, node.right]
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    return node.values if isinstance(node, ast.BoolOp) else []


def other_operator(site: Site, node: Any) -> Iterator[Edit]:
    """Replace an arithmetic, comparison or boolean operator."""
    operands = _operands(node)
    text = site.source.text
    for left, right in zip(operands, operands[1:]):
        start, end = site.between(left, right) or (0, 0)
        for new, weight in _alternatives(text[start:end]):
            is_cramped = new[0].isalpha() and not text[start - 1].isspace()
            weight *= _operator_fit(site, new, left, right)
            yield Edit(start, end, f" {new} " if is_cramped else new, weight)
    if isinstance(node, ast.BoolOp) and len(operands) > 2:
        joint = " or " if isinstance(node.op, ast.And) else " and "
        yield site.replace(node, joint.join(site.operand(each, AND) for each in operands), 0.6)


def _operator_fit(site: Site, new: str, left: Any, right: Any) -> float:
    kinds = {site.type_of(left), site.type_of(right)}
    is_none = isinstance(right, ast.Constant) and right.value is None
    if new in ("in", "not in"):
        return float(not is_none and site.type_of(right) not in (*NUMBERS, "bool"))
    if new in ("is", "is not"):
        return float(is_none or not isinstance(right, ast.Constant) or "bool" in kinds)
    if new in ("==", "!="):
        return 0.1 if is_none else 1
    if new[0] in "<>":
        if is_none:
            return 0
        return 0.2 if kinds & {*TEXTS} else 1
    if new in ("-", "/", "//", "**", "|") and kinds & {*SEQUENCES}:
        return 0.02
    return 1


def other_assignment(site: Site, node: Any) -> Iterator[Edit]:
    """Exchange `=`, `+=`, `-=` and their kin."""
    if isinstance(node, ast.AugAssign):
        span = site.between(node.target, node.value)
        if span:
            for new, weight in _alternatives(site.source.text[span[0] : span[1] - 1]):
                yield Edit(
                    *span, f"{new}=", weight * _operator_fit(site, new, node.target, node.value)
                )
            yield Edit(*span, "=", 0.25)
    elif isinstance(node, ast.Assign) and site.functions:
        span = site.between(node.targets[-1], node.value)
        target = node.targets[0]
        is_new = isinstance(target, ast.Name) and target.id not in site.variables
        if (
            span
            and len(node.targets) == 1
            and not is_new
            and not isinstance(target, (ast.Tuple, ast.List))
        ):
            scale = (1 if site.loops else 0.5) * (1 if isinstance(target, ast.Name) else 0.6)
            yield Edit(*span, "+=", 0.5 * scale)
            for new in ("-=", "*=", "|=", "//="):
                weight = (0.12 if new[0] in "-*" else 0.03) * scale
                yield Edit(*span, new, weight * site.fit(node.value, (*NUMBERS, "set")))


def swapped_operands(site: Site, node: Any) -> Iterator[Edit]:
    """Exchange an operator's two sides, or the arms of a conditional expression."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ORDER_MATTERS):
        yield site.swap(node.left, node.right, 0.35)
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        yield site.swap(node.left, node.right, 0.4 * site.fit(node, ("str", "list", "tuple")))
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        yield site.swap(node.left, node.comparators[0], 0.15)
    elif isinstance(node, ast.BoolOp):
        yield site.swap(node.values[0], node.values[1], 0.08)
    elif isinstance(node, ast.IfExp):
        yield site.swap(node.body, node.orelse, 0.4)


def regrouped(site: Site, node: Any) -> Iterator[Edit]:
    """Add or remove brackets, as between `a + b * c` and `(a + b) * c`."""
    operands = _operands(node)
    if isinstance(node, ast.Compare) or not operands:
        return
    text, span = site.source.text, site.source.span
    for place, inner in enumerate(operands):
        if type(inner) is not type(node):
            continue
        start, end = span(inner)
        if text[start - 1] + text[end : end + 1] == "()":
            yield Edit(start - 1, end + 1, text[start:end], 0.2)
            continue
        parts = _operands(inner)
        first, last = (operands[place - 1], parts[0]) if place else (parts[-1], operands[1])
        start, end = span(first)[0], span(last)[1]
        if text.count("(", start, end) == text.count(")", start, end):
            yield Edit(start, end, f"({text[start:end]})", 0.3)


def dropped_operand(site: Site, node: Any) -> Iterator[Edit]:
    """Remove an operand, a unary operator or a slice."""
    if isinstance(node, ast.UnaryOp):
        yield site.replace(
            node, site.text_of(node.operand), 0.6 if isinstance(node.op, ast.Not) else 0.3
        )
    elif isinstance(node, ast.BinOp):
        is_small_step = getattr(node.right, "value", None) == 1
        yield site.replace(node, site.text_of(node.left), 0.7 if is_small_step else 0.1)
        yield site.replace(node, site.text_of(node.right), 0.06)
    elif isinstance(node, ast.BoolOp):
        joint = " and " if isinstance(node.op, ast.And) else " or "
        for dropped in node.values:
            kept = [each for each in node.values if each is not dropped]
            texts = [site.operand(e, binding_of(node) + 1 if kept[1:] else OR) for e in kept]
            yield site.replace(node, joint.join(texts), 0.12)
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        yield site.replace(node, site.text_of(node.value), 0.08)


RULES = (other_operator, other_assignment, swapped_operands, regrouped, dropped_operand)
