"""Statements that are missing, extra, out of order or wrongly indented."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ...source import is_docstring, last_name
from ..context.scope import names_in
from ..context.site import Site
from ..edit import Edit, fading, shared

JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
SIMPLE = (ast.Assign, ast.AugAssign, ast.Expr, *JUMPS)
IN_PLACE = ("append", "extend", "add", "insert", "remove", "update", "write", "print", "sort")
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
    if site.source.text[end - 1] == "\n":
        end -= 1
    return Edit(end, end, f"\n{site.indent}{line}", weight)


def _may_stand(site: Site, old: str, new: str) -> bool:
    if new in ("break", "continue"):
        return bool(site.loops)
    if old == "yield":
        return isinstance(site.statement.value, ast.Yield) and bool(site.statement.value.value)
    if new == "elif":
        block = _block(site)
        before = block[: block.index(site.statement)][-1:]
        while before and isinstance(before[0], ast.If) and before[0].orelse:
            before = [each for each in before[0].orelse if each.col_offset == before[0].col_offset]
        return bool(before) and isinstance(before[0], ast.If)
    return not (old == "if" and site.statement.orelse)


def other_keyword(site: Site, node: Any) -> Iterator[Edit]:
    """Replace a statement's keyword, such as `break` with `continue` or `if` with `while`."""
    if node is site.statement:
        start = site.source.span(node)[0]
        old = re.split(r"\W", site.source.text[start : start + 10])[0]
        for new, weight in fading(KEYWORDS.get(old, ()), 0.4 if len(old) > 4 else 0.12, 3):
            if _may_stand(site, old, new):
                yield Edit(start, start + len(old), new, weight * (0.05 if old == "return" else 1))


def unused_result(site: Site, node: Any) -> Iterator[Edit]:
    """Return, raise or assign the value of an expression whose result is dropped."""
    if not (isinstance(node, ast.Expr) and site.functions) or is_docstring(node):
        return
    if isinstance(node.value, (ast.Yield, ast.YieldFrom)):
        return
    text, call = site.text_of(node), node.value
    weight = 0.7 if _block(site)[-1] is node else 0.1
    weight *= 0.1 if last_name(getattr(call, "func", call)) in IN_PLACE else 1
    yield site.replace(node, f"return {text}", weight)
    if isinstance(call, ast.Call) and last_name(call.func).endswith(("Error", "Exception")):
        yield site.replace(node, f"raise {text}", 1.0)
    elif isinstance(call, ast.Call) and last_name(call.func) not in IN_PLACE:
        for target in (getattr(call.func, "value", None), *call.args[:1]):
            if target and last_name(target) not in ("", "self"):
                yield site.replace(
                    node, f"{site.text_of(target)} = {text}", 0.6 if site.type_of(call) else 0.1
                )
    elif isinstance(call, ast.Compare):
        yield site.replace(node, text.replace("==", "=", 1), 0.9)


def _results(site: Site) -> list[str]:
    returned = [n.value for n in site.scope.nodes if isinstance(n, ast.Return) and n.value]
    own = [name for name in site.scope.bindings if name not in site.variables]
    names = sorted(
        [*own, *site.variables], key=lambda name: name != "self" and not site.is_unread(name)
    )
    flags = ["True", "False"] if any(site.type_of(each) == "bool" for each in returned) else []
    return [
        *flags,
        *names[:6],
        *(site.text_of(n) for n in returned if n.lineno == n.end_lineno),
        "-1",
    ]


def missing_statement(site: Site, node: Any) -> Iterator[Edit]:
    """End a block with the `return`, `break`, `continue` or loop step that it lacks."""
    if node is not site.statement or not site.functions or site.indent is None:
        return
    if isinstance(node, ast.Return) and not node.value:
        for name, weight in fading(_results(site), 0.3, 9):
            yield site.replace(node, f"return {name}", weight)
    if _block(site)[-1] is not node or isinstance(node, (ast.Return, ast.Raise, ast.ExceptHandler)):
        return
    parent = site.parent(node)
    loops = [n for n in site.source.ancestors(node) if isinstance(n, (ast.For, ast.While))]
    if parent is site.functions[0]:
        for name, weight in fading(_results(site), 0.3, 9):
            yield _added_after(site, f"return {name}", weight)
    elif isinstance(parent, ast.If):
        for line in ("break", "continue") if loops else ("return",):
            yield _added_after(site, line, 0.12)
    if loops and isinstance(loops[0], ast.While):
        for name in sorted(set(map(last_name, ast.walk(loops[0].test)))):
            if site.types.get(name) == "int":
                yield from (_added_after(site, f"{name} {step}", 0.35) for step in ("+= 1", "-= 1"))


def forgotten_step(site: Site, node: Any) -> Iterator[Edit]:
    """Add a step that a neighbouring branch takes, or that the variables at hand call for."""
    if node is not site.statement or not site.has_room_above:
        return
    present = {site.text_of(each) for each in _block(site)}
    steps = sorted((*_steps_elsewhere(site), *_steps_called_for(site)))
    scores = {text: score for text, score in steps if text not in present}
    start = _whole_lines(site, node)[0]
    is_end = _block(site)[-1] is node and not isinstance(node, JUMPS)
    for text, weight in shared(scores, 0.2, 14):
        yield Edit(start, start, f"{site.indent}{text}\n", weight)
        if is_end:
            yield _added_after(site, text, weight * 1.2)


def _steps_elsewhere(site: Site) -> Iterator[tuple[str, float]]:
    for step in site.scope.steps:
        if names_in(step) <= site.visible:
            score = 1.0 if abs(step.lineno - site.statement.lineno) < 15 else 0.3
            yield site.text_of(step), score * (0.3 if isinstance(step, ast.Assign) else 1)
    for call in site.usage.steps[:60]:
        if names_in(call) <= site.visible:
            yield site.text_of(call), 0.15


def _steps_called_for(site: Site) -> Iterator[tuple[str, float]]:
    for name in sorted(site.project.undefined & {last_name(node) for node in site.nodes}):
        empties: list[object] = [0, [], "", None, False, {}, 1]
        for empty in empties:
            yield f"{name} = {site.literal(empty)}", 8
    for name in site.variables[:8]:
        kind, start = site.type_named(name), site.scope.definitions.get(name)
        if site.loops and kind == "int" and isinstance(start, ast.Constant):
            yield f"{name} += 1", 6 if len(site.scope.bindings[name]) == 1 else 0.5
        elif kind in ("list", "set") and start and site.text_of(start) in ("[]", "set()"):
            filling = f"{name}.{'append' if kind == 'list' else 'add'}("
            is_filled = filling in site.text_of(site.functions[0])
            others = (other for other in site.variables if other != name)
            for other, score in fading(others, 0.5 if is_filled else 4, 4):
                yield f"{filling}{other})", score
        elif site.is_unread(name) and "self" in site.visible:
            yield f"self.{name} = {name}", 6


def extra_statement(site: Site, node: Any) -> Iterator[Edit]:
    """Delete a simple statement."""
    if not isinstance(node, SIMPLE) or is_docstring(node):
        return
    block = _block(site)
    if site.indent is not None and sum(each.lineno == node.lineno for each in block) == 1:
        if len(block) > 1:
            yield Edit(*_whole_lines(site, node), "", 0.04)
        else:
            yield site.replace(node, "pass", 0.02)


def misplaced_statement(site: Site, node: Any) -> Iterator[Edit]:
    """Move a statement above the one before it, or into or out of a block."""
    if not isinstance(node, SIMPLE) or site.indent is None or node.lineno != node.end_lineno:
        return
    block, parent = _block(site), site.parent(node)
    place = block.index(node)
    previous = block[place - 1] if place else None
    if isinstance(previous, SIMPLE) and not is_docstring(previous):
        yield site.swap(previous, node, 0.08)
    start, end = _whole_lines(site, node)[0], site.source.span(node)[1]
    if previous and block[-1] is node and isinstance(parent, (ast.For, ast.While, ast.If)):
        yield Edit(start, end, _indent_of(site, parent) + site.text_of(node), 0.25)
    if isinstance(previous, (ast.For, ast.While, ast.If)):
        inner = (previous.orelse or previous.body)[-1]
        yield Edit(start, end, _indent_of(site, inner) + site.text_of(node), 0.15)


RULES = (
    other_keyword,
    unused_result,
    missing_statement,
    forgotten_step,
    extra_statement,
    misplaced_statement,
)
