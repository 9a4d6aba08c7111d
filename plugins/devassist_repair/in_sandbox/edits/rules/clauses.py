"""Clauses that a condition may lack: those written elsewhere, and the usual tests of a value."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import dotted, last_name
from ..context.brackets import COMPARISON, NOT
from ..context.inference import COLLECTIONS, NUMBERS, agreement
from ..context.scope import names_in
from ..context.site import BUILTINS, Site
from ..edit import fading, similarity

MAX_CLAUSE = 70
VARIABLE = re.compile(r"""(?<![\w.'"])\w+\b(?!=)""")
OPPOSITES = {" is not ": " is ", " not in ": " in ", " != ": " == ", " >= ": " < ", " <= ": " > "}
OPPOSITES.update({one: other for other, one in OPPOSITES.items()})


def clauses_for(site: Site, condition: Any) -> dict[str, float]:
    """Score the clauses that could be joined to a condition."""
    scores: dict[str, float] = {}
    for origin in (_written_elsewhere, _mirrored, _other_bound, _type_checks, _usual, _lookups):
        for clause, score in origin(site, condition):
            scores[clause] = scores.get(clause, 0) + score
    for present in getattr(condition, "values", [condition]):
        scores.pop(site.text_of(present), None)
        scores.pop(_opposite(site, present), None)
    return {clause: min(score, 8) for clause, score in scores.items()}


def _opposite(site: Site, node: Any) -> str:
    text = site.text_of(node)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return site.operand(node.operand, NOT)
    if isinstance(node, ast.Compare):
        for one, other in OPPOSITES.items():
            if one in text:
                return text.replace(one, other, 1)
    return f"not {site.operand(node, NOT)}"


def _written_elsewhere(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    visible = site.visible | {*site.variables_at(condition)}
    used = names_in(condition) & {*site.variables_at(condition)}
    by_distance = sorted(site.usage.clauses, key=lambda n: abs(n.lineno - condition.lineno))
    for place, node in enumerate(by_distance[:150]):
        is_long = (
            node.lineno != node.end_lineno or node.end_col_offset - node.col_offset > MAX_CLAUSE
        )
        if is_long or not names_in(node):
            continue
        text, unknown_names = site.operand(node, NOT), names_in(node) - visible
        score = 1.2 / (1 + 0.06 * place)
        if not unknown_names:
            yield text, score
            yield _opposite(site, node), score / 2
        # The same test, of one of this condition's variables.
        others = unknown_names or names_in(node) & {*site.variables}
        if len(others) == 1 and not isinstance(node, ast.Name):
            for name in sorted(used - others)[:3]:
                yield _renamed(text, min(others), name), score / 4


def _mirrored(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    """A condition's own clauses, said of a like variable: `x > 0 and y > 0`."""
    for node in getattr(condition, "values", [condition])[:3]:
        if last_name(node):
            continue
        for old in sorted(names_in(node) & {*site.variables}):
            for new in site.variables[:10]:
                score = agreement(site.type_named(old), site.type_named(new)) * (
                    0.3 + similarity(old, new)
                )
                yield _renamed(site.operand(node, NOT), old, new), score


def _other_bound(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    """The other end of a range: `a >= 0 and a < size`."""
    for node in getattr(condition, "values", [condition])[:3]:
        if isinstance(node, ast.Compare) and isinstance(
            node.ops[0], (ast.Lt, ast.LtE, ast.Gt, ast.GtE)
        ):
            signs = (">=", ">") if isinstance(node.ops[0], (ast.Lt, ast.LtE)) else ("<", "<=")
            numbers = [name for name in site.variables if site.type_named(name) in NUMBERS]
            lengths = [term for term in site.terms if term.startswith("len(")]
            left = site.operand(node.left, COMPARISON + 1)
            for bound, score in fading(("0", *lengths[:2], *numbers[:3], "1"), 0.8, 7):
                yield from ((f"{left} {sign} {bound}", score) for sign in signs if bound != left)


def _renamed(text: str, old: str, new: str) -> str:
    return VARIABLE.sub(lambda name: new if name[0] == old else name[0], text)


def _type_checks(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    checks = [call for call in site.usage.calls if last_name(call.func) == "isinstance"]
    checks.sort(key=lambda call: abs(call.lineno - condition.lineno))
    classes = [dotted(call.args[-1]) for call in checks[:8] if call.args]
    for name in sorted(names_in(condition) & {*site.variables})[:2]:
        for kind, score in fading(filter(None, ("str", *classes)), 0.4, 5):
            if kind.partition(".")[0] in site.visible:
                yield f"isinstance({name}, {kind})", score
                yield f"not isinstance({name}, {kind})", score / 2


def _usual(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    inside = [n for n in ast.walk(condition) if n in site.nodes and not site.is_called(n)]
    own = [site.text_of(n) for n in inside if isinstance(n, (ast.Name, ast.Attribute))]
    own = [text for text in own if text.partition(".")[0] not in site.usage.globals]
    guarded = {name for each in getattr(site.statement, "body", ()) for name in names_in(each)}
    messages = site.clues.messages
    numbers = []
    for place, name in enumerate(dict.fromkeys((*own, *site.variables[:14], *site.fields[:12]))):
        if name in ("self", "cls") or name in BUILTINS - {*site.variables}:
            continue
        kind = site.type_named(name)
        if name in own:
            score = 1.5
        elif name in guarded:
            score = 1.0
        else:
            score = 0.6
        score /= 1 + 0.08 * place
        score *= 6 if site.is_unread(name) else 1
        yield name, score * (2 if kind == "bool" else 1)
        yield f"not {name}", score * (1.6 if kind == "bool" else 0.6)
        if kind != "bool":
            absent = (3 if "NoneType" in messages else 1) * (1.5 if kind == "NoneType" else 0.4)
            yield f"{name} is not None", score * absent
            yield f"{name} is None", score * absent * 0.7
        if kind in NUMBERS:
            numbers.append((name, score))
            for test in ("> 0", "== 0", "!= 0", ">= 0", "< 0", "> 1", "== 1", "<= 0"):
                yield f"{name} {test}", score * (0.5 if test == "> 0" else 0.2)
        elif kind in COLLECTIONS:
            yield from ((f"len({name}) {test}", score * 0.2) for test in ("> 1", "== 1", "> 0"))
    for one, score in numbers[:4]:
        for other, _ in numbers[:5]:
            if one == other:
                continue
            signs = ["<", "<="]
            if one < other:  # The symmetric tests are needed in only one order.
                signs += ["==", "!="]
            for sign in signs:
                yield f"{one} {sign} {other}", score * 0.12


def _lookups(site: Site, condition: Any) -> Iterator[tuple[str, float]]:
    messages = site.clues.messages
    lookups = [n for n in ast.walk(site.statement) if isinstance(n, ast.Subscript)]
    for node in lookups[:6]:
        owner = site.text_of(node.value)
        key = site.text_of(node)[len(owner) + 1 : -1]
        if ":" not in key and names_in(node) and names_in(node) <= site.visible:
            if key.isdigit():
                yield f"len({owner}) > {key}", 8 if "IndexError" in messages else 1
            elif not key.lstrip("-").isdigit():
                yield f"{key} < len({owner})", 6 if "IndexError" in messages else 0.3
            yield f"{key} in {owner}", 6 if "KeyError" in messages else 0.1
