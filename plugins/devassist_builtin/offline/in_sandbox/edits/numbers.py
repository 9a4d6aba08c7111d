"""The wrong number, truth value or sign; off by one; a missing term."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from ..source import last_name
from .site import NUMBERS, Edit, Site, fading

EMPTY_VALUES = ("0", "False", "True", '""', "[]")
EVERYDAY_NUMBERS = (2, 10, 100, 1000, 60, 24, 12, 7, 1024, 3600, 365, 360, 180, 255, 256)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_scale(site: Site, node: Any) -> bool:
    """`x * 1001` for `x * 1000` may hide a rounding error, but is never what was meant."""
    is_factor = isinstance(
        getattr(site.parent(node), "op", None), (ast.Mult, ast.Div, ast.FloorDiv)
    )
    return is_factor and node.value >= 100 and node.value % 100 == 0


def other_number(site: Site, node: Any) -> Iterator[Edit]:
    if not (isinstance(node, ast.Constant) and _is_number(node.value)):
        return
    value: Any = node.value
    nearby: list[Any] = [n.value for n in site.surroundings if isinstance(n, ast.Constant)]
    nearby = [other for other in nearby if _is_number(other) and other != value]
    nearby.sort(key=lambda other: abs(other - value))
    tenth = value // 10 if isinstance(value, int) else round(value / 10, 12)
    options = [
        *((value + step, 0.8) for step in (1, -1) if not _is_scale(site, node)),
        *((new, 0.4) for new in (0, 1)),
        *fading(nearby, 0.8 if isinstance(site.parent(node), ast.Dict) else 0.6, 6),
        *((value + step, 0.3) for step in (2, -2) if not _is_scale(site, node)),
        *((new, 0.3) for new in (-1, -value, round(value * 10, 12), tenth)),
        *((new, 0.2) for new in (value * 2, type(value)(value / 2) if value < 1e300 else 0)),
        *fading(sorted(EVERYDAY_NUMBERS, key=lambda other: abs(other - value)), 0.15, 4),
        *fading(filter(_is_number, site.clues.literals), 0.1, 6),
    ]
    is_negated = isinstance(site.parent(node), ast.UnaryOp)
    is_hex = site.text_of(node).lower().startswith("0x")
    for new, weight in options:
        if new != value and not (is_negated and new <= 0):
            text = hex(new) if is_hex and isinstance(new, int) else repr(round(new, 12))
            yield site.replace(node, text, weight * (0.7 if new < 0 else 1))


def other_truth_value(site: Site, node: Any) -> Iterator[Edit]:
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield site.replace(node, repr(not node.value), 0.9)
        yield site.replace(node, "None", 0.1)
    elif isinstance(node, ast.Constant) and node.value is None:
        is_compared = isinstance(site.parent(node), ast.Compare)
        yield from (site.replace(node, new, 0.2) for new in EMPTY_VALUES if not is_compared)


def off_by_one(site: Site, node: Any) -> Iterator[Edit]:
    if not site.is_value(node) or not isinstance(
        node, (ast.Name, ast.Attribute, ast.Call, ast.BinOp, ast.Subscript)
    ):
        return
    parent = site.parent(node)
    is_bound = type(parent).__name__ in ("Slice", "Index")
    is_bound |= getattr(parent, "slice", None) is node
    is_bound |= isinstance(parent, ast.Call) and last_name(parent.func) == "range"
    fit = site.fit(node, NUMBERS)
    text = site.text_of(node)
    for step in ("+ 1", "- 1"):
        yield site.replace_loosely(node, f"{text} {step}", 0.75 if is_bound and fit else 0.25 * fit)
    yield site.replace(node, f"-{site.atom(node)}", 0.15 * fit)


def other_slice(site: Site, node: Any) -> Iterator[Edit]:
    if not (isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)):
        return
    start, end = site.source.span(node.value)[1], site.source.span(node)[1]
    lower, upper = (site.text_of(n) if n else "" for n in (node.slice.lower, node.slice.upper))
    if site.source.text[start] == "[" and not node.slice.step:
        for bounds in (f"{upper}:{lower}", f"{lower or 1}:{upper}", f"{lower}:{upper or -1}"):
            yield Edit(start, end, f"[{bounds}]", 0.35)
        for bounds in (f"{lower}:", f":{upper}"):
            yield Edit(start, end, f"[{bounds}]", 0.25)


def missing_term(site: Site, node: Any) -> Iterator[Edit]:
    is_result = node is getattr(site.statement, "value", None)
    if not is_result or not site.is_value(node):
        return
    if isinstance(node, ast.Constant) or not site.fit(node, NUMBERS):
        return
    used = set(map(last_name, site.nodes))
    unused = [name for name, kind in site.types.items() if kind in NUMBERS and name not in used]
    whole = site.text_of(node) if isinstance(node, ast.BinOp) else site.atom(node)
    for name, weight in fading(unused, 0.15, 4):
        yield from (site.replace(node, f"{whole} {sign} {name}", weight) for sign in "+-")
        yield from (site.replace(node, f"{site.atom(node)} {by} {name}", weight) for by in "*/")


RULES = (other_number, other_truth_value, off_by_one, other_slice, missing_term)
