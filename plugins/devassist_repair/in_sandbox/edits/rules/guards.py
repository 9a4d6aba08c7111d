"""A missing way out for a value that is None, empty or zero."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import is_docstring
from ..context.inference import NUMBERS
from ..context.scope import names_in
from ..context.site import Site
from ..edit import Edit, fading, shared

CRASH = re.compile(r"NoneType|IndexError|ZeroDivision|empty|StopIter|RecursionError|KeyError")


def _tests(site: Site, name: str) -> Iterator[tuple[str, str, float]]:
    """The likely tests of a variable, each with its opposite and its weight."""
    kind = site.type_named(name)
    if kind == "NoneType" or "NoneType" in site.clues.messages:
        yield f"{name} is None", f"{name} is not None", 1.0
    if kind in NUMBERS:
        yield f"{name} == 0", f"{name} != 0", 0.8
        yield f"{name} < 0", f"{name} >= 0", 0.3
        yield f"{name} <= 1", f"{name} > 1", 0.3
    elif kind != "bool":
        yield f"not {name}", name, 0.5 if kind == "NoneType" else 1.0


def _ways_out(site: Site, name: str) -> Iterator[str]:
    if site.loops:
        yield "continue"
    if "DID NOT RAISE" in site.clues.messages or "not raised" in site.clues.messages:
        for error in sorted(n for n in site.clues.names & site.visible if n.endswith("Error")):
            yield f"raise {error}({site.literal(f'invalid {name}')})"
        return
    returned = [n.value for n in site.scope.nodes if isinstance(n, ast.Return) and n.value]
    kinds = {site.type_of(each) for each in returned}
    values: list[Any] = [None, 0, "", [], False, True, 1]
    expected = [each for each in site.clues.literals if 0 < len(str(each)) < 4]
    values += [each for each in expected if type(each).__name__ in kinds][:2]
    values.sort(key=lambda value: type(value).__name__ not in kinds)
    yield from [f"return {site.literal(value)}" for value in values] if returned else ["return"]
    if returned:
        yield f"return {name}"


def _guards_elsewhere(site: Site) -> dict[tuple[str, str], float]:
    """Score the guards that other functions have, and that would mean something here."""
    scores: dict[tuple[str, str], float] = {}
    for guard in site.usage.guards:
        way = guard.body[0]
        is_foreign = site.source.holder(guard) is not site.functions[0]
        if (
            is_foreign
            and (site.loops or not isinstance(way, ast.Continue))
            and names_in(guard) <= site.visible
        ):
            key = (site.text_of(guard.test), site.text_of(way))
            scores[key] = scores.get(key, 0) + 0.5
    return scores


def missing_guard(site: Site, node: Any) -> Iterator[Edit]:
    """Add an `if` that leaves early above a statement, or put the statement under one."""
    if node is not site.statement or not site.has_room_above:
        return
    function = site.functions[0]
    is_first = node is next(each for each in function.body if not is_docstring(each))
    has_crashed = bool(CRASH.search(site.clues.messages)) or "RAISE" in site.clues.messages
    used = {each.id for each in site.nodes if isinstance(each, ast.Name)}
    start, end = (site.source.line_starts[line] for line in (node.lineno - 1, node.end_lineno))
    indent = site.indent or ""
    step = "\t" if "\t" in indent else " " * (function.body[0].col_offset - function.col_offset)
    names = [name for name in site.variables if is_first or name in used]
    budget = (0.25 if is_first else 0.1) * (1 if has_crashed else 0.25)
    for (test, way), weight in shared(_guards_elsewhere(site), 0.2, 8):
        yield Edit(start, start, f"{indent}if {test}:\n{indent}{step}{way}\n", weight)
    for name, weight in fading(names, budget, 4 if is_first else 2):
        for test, opposite, share in _tests(site, name):
            for way, faded in fading(_ways_out(site, name), weight * share, 10 if is_first else 5):
                yield Edit(start, start, f"{indent}if {test}:\n{indent}{step}{way}\n", faded)
            is_simple = isinstance(node, (ast.Expr, ast.Assign, ast.AugAssign))
            if is_simple and name in used and node.lineno == node.end_lineno:
                line = site.source.text[start:end]
                yield Edit(start, end, f"{indent}if {opposite}:\n{step}{line}", weight * share)


RULES = (missing_guard,)
