"""Showing an edit to a constant or a table by assigning it again, with no fresh import."""

from __future__ import annotations

import abc
import ast
import bisect
import functools
import re
from typing import Any, Callable, Mapping

from ..edits.candidates import CandidateEdit
from ..runner.probe import params
from ..source import Read, Source, compile_quietly, last_name

Undo = Callable[[], Any]


def rebindable(candidate: CandidateEdit, read: Read) -> Any:
    """The assignment that holds the edit, if nothing was built on it at import. Else None."""
    source, edit = read(candidate.path), candidate.edit
    statement = source.statement_at.get(bisect.bisect_right(source.line_starts, edit.start))
    if params["cannot_import"] or not isinstance(statement, (ast.Assign, ast.AnnAssign)):
        return None
    is_inside = source.span(statement)[0] < edit.start and edit.end <= source.span(statement)[1]
    return statement if is_inside and _stands_alone(source, statement, read) else None


def name_bound_by(statement: Any) -> str:
    """The one plain name that an assignment binds, or empty."""
    targets = getattr(statement, "targets", None) or [statement.target]
    return str(getattr(targets[0], "id", "")) if len(targets) == 1 else ""


def plan_rebinding(
    candidate: CandidateEdit, read: Read, modules: Mapping[str, Any]
) -> Callable[[], Undo] | None:
    """A function that assigns the edited constant and returns its undo. None if it cannot."""
    source, edit = read(candidate.path), candidate.edit
    statement, module = rebindable(candidate, read), modules.get(source.path)
    if not statement or not module:
        return None
    name, parent = name_bound_by(statement), source.parents[statement]
    owner = vars(module).get(parent.name) if isinstance(parent, ast.ClassDef) else module
    is_plain = owner is module or (type(owner) in (type, abc.ABCMeta) and tuple not in owner.mro())
    if not is_plain or name not in vars(owner):
        return None
    start, end = source.span(statement)
    text = source.text[start : edit.start] + edit.new + source.text[edit.end : end]
    tree = compile_quietly(text, source.path, ast.PyCF_ONLY_AST)
    if not tree or [type(each) for each in tree.body] != [type(statement)]:
        return None
    if name_bound_by(tree.body[0]) != name or not tree.body[0].value:
        return None
    value = ast.increment_lineno(ast.Expression(tree.body[0].value), statement.lineno - 1)
    old = vars(owner)[name]
    importers = [each for each in modules.values() if vars(each).get(name, each) is old]

    def bind(value: Any) -> None:
        for holder in importers if owner is module else [owner]:
            setattr(holder, name, value)

    def swap() -> Undo:
        code = compile(value, module.__file__, "eval", dont_inherit=True)
        bind(eval(code, vars(module), vars(owner)))
        return functools.partial(bind, old)

    return swap


@functools.lru_cache(maxsize=None)
def _stands_alone(source: Source, statement: Any, read: Read) -> bool:
    """Whether a module's or class's constant is used by nothing that runs at import."""
    name, parent = name_bound_by(statement), source.parents[statement]
    is_in_a_class = isinstance(parent, ast.ClassDef) and not parent.decorator_list
    if not name or name[:2] == "__":
        return False
    if (source.parents[parent] if is_in_a_class else parent) is not source.tree:
        return False
    word = re.compile(rf"\b{name}\b")
    for other in map(read, {*params["loaded"].values(), source.path}):
        if not word.search(other.text):
            continue
        for node in other.parents:
            if isinstance(node, ast.alias) and node.name == name and node.asname:
                return False
            is_a_use = last_name(node) == name and other.parents[node] is not statement
            if is_a_use and _runs_at_import(other, node):
                return False
    return True


def _runs_at_import(source: Source, node: Any) -> bool:
    functions = source.functions_around(node)
    if not functions or node.lineno < functions[-1].body[0].lineno:
        return True
    body = range(functions[0].body[0].lineno, functions[0].end_lineno + 1)
    return any(line in body for line in params["run_at_import"].get(source.path, ()))
