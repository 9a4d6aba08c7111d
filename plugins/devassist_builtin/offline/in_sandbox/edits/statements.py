"""Statements that are missing, extra, out of order or wrongly indented."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ..source import is_docstring, last_name
from .site import COLLECTIONS, NUMBERS, Edit, Site, fading

SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Break, ast.Continue)
KEYWORDS = {
    "break": ("continue",),
    "continue": ("break",),
    "pass": ("continue", "break", "raise"),
    "if": ("while", "elif"),
    "elif": ("if",),
    "while": ("if",),
    "return": ("yield", "raise"),
    "yield": ("yield from", "return"),
}


def _block(site: Site) -> list[Any]:
    blocks = (value for _, value in ast.iter_fields(site.parent(site.statement)))
    return next(each for each in blocks if isinstance(each, list) and site.statement in each)


def _whole_lines(site: Site, node: Any) -> tuple[int, int]:
    return site.source.line_starts[node.lineno - 1], site.source.line_starts[node.end_lineno]


def _indent_of(site: Site, node: Any) -> str:
    line: str = site.source.lines[node.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def _added_after(site: Site, line: str, weight: float) -> Edit:
    end = _whole_lines(site, site.statement)[1]
    end -= site.source.text[end - 1] == "\n"
    return Edit(end, end, f"\n{site.indent}{line}", weight)


def other_keyword(site: Site, node: Any) -> Iterator[Edit]:
    if node is site.statement:
        start = site.source.span(node)[0]
        old = re.split(r"\W", site.source.text[start : start + 10])[0]
        for new, weight in fading(KEYWORDS.get(old, ()), 0.6 if len(old) > 4 else 0.2, 3):
            yield Edit(start, start + len(old), new, weight * (0.2 if old == "return" else 1))


def unused_result(site: Site, node: Any) -> Iterator[Edit]:
    if not (isinstance(node, ast.Expr) and site.functions) or is_docstring(node):
        return
    text, call = site.text_of(node), node.value
    yield site.replace(node, f"return {text}", 0.7 if _block(site)[-1] is node else 0.2)
    if isinstance(call, ast.Call):
        for target in (getattr(call.func, "value", None), *call.args[:1]):
            if target and last_name(target) not in ("", "self"):
                yield site.replace(node, f"{site.text_of(target)} = {text}", 0.4)
    elif isinstance(call, ast.Compare):
        yield site.replace(node, text.replace("==", "=", 1), 0.9)


def missing_statement(site: Site, node: Any) -> Iterator[Edit]:
    if node is not site.statement or not site.functions or site.indent is None:
        return
    if isinstance(node, ast.Return) and not node.value:
        for name, weight in fading(site.variables, 0.4, 5):
            yield site.replace(node, f"return {name}", weight)
    if _block(site)[-1] is not node or isinstance(node, (ast.Return, ast.Raise, ast.ExceptHandler)):
        return
    parent = site.parent(node)
    loops = [n for n in site.source.ancestors(node) if isinstance(n, (ast.For, ast.While))]
    if parent is site.functions[0]:
        for name, weight in fading(site.variables, 0.5, 5):
            yield _added_after(site, f"return {name}", weight)
    elif isinstance(parent, ast.If):
        for line in ("break", "continue") if loops else ("return",):
            yield _added_after(site, line, 0.25)
    if loops and isinstance(loops[0], ast.While):
        for name in sorted(set(map(last_name, ast.walk(loops[0].test)))):
            if site.types.get(name) == "int":
                yield from (_added_after(site, f"{name} {step}", 0.35) for step in ("+= 1", "-= 1"))


def missing_guard(site: Site, node: Any) -> Iterator[Edit]:
    """An early return for an argument that is None, empty or zero."""
    if node is not site.statement or not site.functions or site.indent is None:
        return
    function = site.functions[0]
    crashed = re.search(r"NoneType|IndexError|ZeroDivision|empty|StopIter", site.clues.messages)
    body = [each for each in function.body if not is_docstring(each)]
    if not crashed or node is not body[0]:
        return
    step = site.indent[len(_indent_of(site, function)) :]
    start = _whole_lines(site, node)[0]
    parameters = [each.arg for each in function.args.args if each.arg not in ("self", "cls")]
    for name in parameters[:4]:
        kind = site.types.get(name, "NoneType")
        if kind in (*COLLECTIONS, *NUMBERS, "NoneType"):
            test = f"{name} is None" if kind == "NoneType" else f"not {name}"
            for result, weight in fading(("None", "0", '""', "[]", "False", name), 0.3, 6):
                guard = f"{site.indent}if {test}:\n{site.indent}{step}return {result}\n"
                yield Edit(start, start, guard, weight)


def extra_statement(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, SIMPLE) or is_docstring(node):
        return
    block = _block(site)
    if site.indent is not None and sum(each.lineno == node.lineno for each in block) == 1:
        if len(block) > 1:
            yield Edit(*_whole_lines(site, node), "", 0.18)
        else:
            yield site.replace(node, "pass", 0.08)


def misplaced_statement(site: Site, node: Any) -> Iterator[Edit]:
    if not isinstance(node, SIMPLE) or site.indent is None or node.lineno != node.end_lineno:
        return
    block, parent = _block(site), site.parent(node)
    place = block.index(node)
    previous = block[place - 1] if place else None
    if isinstance(previous, SIMPLE) and not is_docstring(previous):
        yield site.swap(previous, node, 0.2)
    start, end = _whole_lines(site, node)[0], site.source.span(node)[1]
    if previous and block[-1] is node and isinstance(parent, (ast.For, ast.While, ast.If)):
        yield Edit(start, end, _indent_of(site, parent) + site.text_of(node), 0.45)
    if isinstance(previous, (ast.For, ast.While, ast.If)):
        inner = (previous.orelse or previous.body)[-1]
        yield Edit(start, end, _indent_of(site, inner) + site.text_of(node), 0.3)


RULES = (
    other_keyword,
    unused_result,
    missing_statement,
    missing_guard,
    extra_statement,
    misplaced_statement,
)
