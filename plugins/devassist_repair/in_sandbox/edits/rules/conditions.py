"""Conditions that are inverted, too loose or too strict."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ..context.brackets import AND, COMPARISON, NOT, OR
from ..context.site import Site
from ..edit import Edit, shared
from .clauses import clauses_for

PLAIN = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
PROTECTING = re.compile(
    r"(?:not )?(?:(?:.+ in )?(?:\w+\.)*(\w+)(?: is(?: not)? None)?|(?:isinstance|hasattr)\((\w+).*)"
)


def _is_whole_condition(site: Site, node: Any) -> bool:
    parent = site.parent(node)
    return getattr(parent, "test", None) is node or node in getattr(parent, "ifs", ())


def _is_condition(site: Site, node: Any) -> bool:
    parent = site.parent(node)
    if isinstance(parent, ast.BoolOp):  # The last operand of `name or default` is a value.
        return (
            node is not parent.values[-1]
            or _is_condition(site, parent)
            or site.type_of(node) in ("bool", "")
        )
    return _is_whole_condition(site, node)


def _is_negation(node: Any) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def _may_be_none(site: Site, node: Any) -> float:
    if site.type_of(node) == "bool":
        return 0.05
    return 0.3 if isinstance(node, ast.Call) else 1.0


def inverted(site: Site, node: Any) -> Iterator[Edit]:
    """Put `not` before a condition or a returned value."""
    if not isinstance(node, (*PLAIN, ast.BoolOp)):
        return
    if _is_condition(site, node):
        yield site.replace(
            node, f"not {site.operand(node, NOT)}", 0.2 if isinstance(node, ast.BoolOp) else 0.5
        )
    elif isinstance(site.parent(node), ast.Return):
        yield site.replace(node, f"not {site.operand(node, NOT)}", 0.3 * site.fit(node, ("bool",)))


def truthiness_or_none(site: Site, node: Any) -> Iterator[Edit]:
    """Exchange a test of truth for a test against None, or the reverse."""
    if _is_negation(node) and isinstance(node.operand, PLAIN):
        yield site.replace(
            node, f"{site.text_of(node.operand)} is None", 0.4 * _may_be_none(site, node.operand)
        )
    elif isinstance(node, PLAIN) and _is_condition(site, node):
        yield site.replace(
            node, f"{site.text_of(node)} is not None", 0.4 * _may_be_none(site, node)
        )
    elif isinstance(node, ast.Compare) and site.text_of(node.comparators[0]) == "None":
        is_absent = isinstance(node.ops[0], (ast.Is, ast.Eq))
        tested = site.operand(node.left, NOT)
        yield site.replace(node, f"not {tested}" if is_absent else tested, 0.25)
    elif isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) and len(node.values) == 2:
        value, fallback = (site.operand(each, COMPARISON + 1) for each in node.values)
        if isinstance(node.values[0], PLAIN) and not _is_condition(site, node):
            yield site.replace(node, f"{fallback} if {value} is None else {value}", 0.2)


def _may_lack_a_clause(site: Site, node: Any) -> bool:
    if isinstance(node, ast.Constant):
        return False
    if site.statement is site.parent(node) and isinstance(node, ast.BoolOp):
        return True
    is_answer = site.statement is site.parent(node) and site.type_of(node) == "bool"
    return is_answer or _is_whole_condition(site, node)


def extra_clause(site: Site, node: Any) -> Iterator[Edit]:
    """Join one more clause to a condition, with `and` or `or`."""
    is_group = isinstance(node, ast.BoolOp) and isinstance(site.parent(node), ast.BoolOp)
    if not (is_group or _may_lack_a_clause(site, node)):
        return
    strict, loose = site.operand(node, AND), site.operand(node, OR)
    mentioned = set(re.findall(r"\w+", loose))
    budget, most = (0.5, 12) if is_group else (1.6, 90)
    for clause, weight in shared(clauses_for(site, node), budget, most):
        # A clause that protects the rest goes first; any other reads best at the end.
        guard = PROTECTING.fullmatch(clause)
        is_first = "len(" in clause or bool(guard and (guard[1] or guard[2]) in mentioned)
        is_absence = clause.startswith("not ") or clause.endswith("is None")
        stricter, looser = (0.5, 1.0) if is_first and is_absence else (1.0, 0.4)
        both = f"{clause} and {strict}" if is_first else f"{strict} and {clause}"
        either = f"{clause} or {loose}" if is_first else f"{loose} or {clause}"
        yield site.replace(node, both, weight * stricter, AND)
        yield site.replace(node, either, weight * looser, OR)


def missing_test(site: Site, node: Any) -> Iterator[Edit]:
    """Replace the constant in `return True` or `while True` with a condition."""
    is_fixed = isinstance(node, ast.Constant) and isinstance(node.value, bool)
    if is_fixed and isinstance(site.parent(node), (ast.Return, ast.While)):
        for clause, weight in shared(clauses_for(site, node), 0.6, 30):
            yield site.replace(node, clause, weight)


def wider_base_case(site: Site, node: Any) -> Iterator[Edit]:
    """Widen `n == 0` to `n <= 1`, and `n == 1` to `n <= 2`."""
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], ast.Eq):
        bound = site.text_of(node.comparators[0])
        if bound in ("0", "1"):
            yield site.replace(
                node, f"{site.operand(node.left, COMPARISON + 1)} <= {int(bound) + 1}", 0.06
            )


def missing_fallback(site: Site, node: Any) -> Iterator[Edit]:
    """Add a default, as in `name or ""`, where a None got through."""
    if not ("NoneType" in site.clues.messages and isinstance(node, PLAIN) and site.is_value(node)):
        return
    if site.type_of(node) in ("", "NoneType") and not _is_condition(site, node):
        for empty in (site.literal(""), "0", "[]", "{}"):
            yield site.replace(node, f"{site.text_of(node)} or {empty}", 0.05, OR)


RULES = (
    inverted,
    truthiness_or_none,
    extra_clause,
    missing_test,
    wider_base_case,
    missing_fallback,
)
