"""Conditions that are inverted, too loose or too strict."""

from __future__ import annotations

import ast
from typing import Any, Iterator

from .site import COLLECTIONS, Edit, Site, fading

PLAIN = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


def _is_whole_condition(site: Site, node: Any) -> bool:
    parent = site.parent(node)
    return getattr(parent, "test", None) is node or node in getattr(parent, "ifs", ())


def _is_condition(site: Site, node: Any) -> bool:
    return _is_whole_condition(site, node) or isinstance(site.parent(node), ast.BoolOp)


def _is_negation(node: Any) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def inverted(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, (*PLAIN, ast.BoolOp)):
        return
    if _is_condition(site, node):
        yield site.replace(node, f"not {site.atom(node)}", 0.6)
    elif isinstance(site.parent(node), ast.Return):
        yield site.replace(node, f"not {site.atom(node)}", 0.3 * site.fit(node, ("bool",)))


def truthiness_or_none(site: Site, node: Any) -> Iterator[Edit]:
    if _is_negation(node) and isinstance(node.operand, PLAIN):
        yield site.replace(node, f"{site.text_of(node.operand)} is None", 0.55)
    elif isinstance(node, PLAIN) and _is_condition(site, node):
        yield site.replace(node, f"{site.text_of(node)} is not None", 0.55)
    elif isinstance(node, ast.Compare) and site.text_of(node.comparators[0]) == "None":
        is_absent = isinstance(node.ops[0], (ast.Is, ast.Eq))
        yield site.replace(node, "not " * is_absent + site.atom(node.left), 0.45)
    elif isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or) and len(node.values) == 2:
        value, fallback = map(site.atom, node.values)
        if isinstance(node.values[0], PLAIN) and not _is_condition(site, node):
            yield site.replace_loosely(node, f"{fallback} if {value} is None else {value}", 0.35)


def extra_clause(site: Site, node: Any) -> Iterator[Edit]:
    is_answer = isinstance(node, (ast.Compare, ast.BoolOp)) and site.statement is site.parent(node)
    if not (_is_whole_condition(site, node) or is_answer):
        return
    text = site.text_of(node)
    operand = f"({text})" if isinstance(getattr(node, "op", None), ast.Or) else text
    own = [n for n in ast.walk(node) if isinstance(n, PLAIN[:2]) and n in site.nodes]
    used = [site.text_of(n) for n in own if not site.is_called(n)]
    names = [name for name in (*used, *site.variables) if name in site.types and name != "self"]
    for name, weight in fading(names, 0.2, 6):
        stricter, looser = [name, f"not {name}"], [name, f"not {name}"]
        if site.types[name] == "NoneType" or "NoneType" in site.clues.messages:
            stricter.insert(0, f"{name} is not None")
            looser.insert(0, f"{name} is None")
        for clause, faded in fading(stricter, weight, 3):
            yield site.replace(node, f"{clause} and {operand}", faded)
        for clause, faded in fading(looser, weight * 0.8, 3):
            yield site.replace(node, f"{clause} or {text}", faded)
    for index in ast.walk(node) if "IndexError" in site.clues.messages else ():
        if isinstance(index, ast.Subscript) and site.fit(index.value, COLLECTIONS):
            owner = site.text_of(index.value)
            key = site.text_of(index)[len(owner) + 1 : -1]
            yield site.replace(node, f"{key} < len({owner}) and {operand}", 0.3)


RULES = (inverted, truthiness_or_none, extra_clause)
