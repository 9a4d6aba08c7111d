"""Finding the tables, constants and defaults that a statement relies on.

They run once, at import, so coverage says nothing of them: only their readers can.
"""

from __future__ import annotations

import ast
from typing import Any, Iterator

from ..source import Lines, Read, Source, last_name, names_bound_by
from .features import Statement, function_of, names_read_by, statements_in

MAX_NAMESAKES = 5


class Definitions:
    """An index of the statements that define each name at import."""

    def __init__(self, run_at_import: Lines, read: Read) -> None:
        self._by_name: dict[str, list[Statement]] = {}
        for source in map(read, sorted(run_at_import)):
            for name, node in _definitions(source):
                self._by_name.setdefault(name, []).append((source, node))
        self._at_import = statements_in(run_at_import, read)
        self._builders: dict[str, list[Statement]] = {}
        for statement in self._at_import:
            function = function_of(statement)
            if function:
                self._builders.setdefault(function.name, []).append(statement)

    def behind(self, reader: Statement) -> Iterator[Statement]:
        """The definitions that a statement relies on, which coverage cannot see."""
        source, node = reader
        names = names_read_by(node)
        for function in source.functions_around(node):
            defaults = [default for name, default in _defaults(function) if name in names]
            if defaults or function.decorator_list:
                yield source, function
            names |= {last_name(each) for default in defaults for each in ast.walk(default)} - {""}
        for name in sorted(names):
            found = self._by_name.get(name, [])
            yield from [each for each in found if each[0] is source] or found[:MAX_NAMESAKES]
            if reader in self._at_import:
                yield from self._builders.get(name, [])


def _defaults(function: Any) -> list[tuple[str, ast.AST]]:
    spec = function.args
    positional = zip(reversed([*spec.posonlyargs, *spec.args]), spec.defaults)
    pairs = [*positional, *zip(spec.kwonlyargs, spec.kw_defaults)]
    return [(argument.arg, default) for argument, default in pairs if default]


def _definitions(source: Source) -> Iterator[tuple[str, Any]]:
    for node in source.parents:
        if not isinstance(node, (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr)):
            continue
        functions = source.functions_around(node)
        if isinstance(node, ast.Expr):
            method = getattr(node.value, "func", None)  # As in `TABLE.update(...)`.
            if not functions and isinstance(method, ast.Attribute) and last_name(method.value):
                yield last_name(method.value), node
        elif node.value and (not functions or _sets_a_fixed_field(functions[0], node)):
            for name in names_bound_by(node):
                yield name, node


def _sets_a_fixed_field(function: Any, node: Any) -> bool:
    targets = getattr(node, "targets", None) or [node.target]
    if function.name != "__init__" or not isinstance(targets[0], ast.Attribute):
        return False
    return any(isinstance(each, ast.Constant) for each in ast.walk(node.value))
