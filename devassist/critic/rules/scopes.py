"""The functions that an edit changes, each before and after."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ..finding import EditedFile, Finding
from .syntax import Function, last_name, own_nodes, parse

Node = TypeVar("Node", bound=ast.AST)
TOP = "the module"


@dataclass(frozen=True)
class Scope:
    """A function, or all of a file outside its functions, before and after the patch."""

    edit: EditedFile
    name: str
    old: ast.AST | None
    new: ast.AST | None

    @cached_property
    def old_nodes(self) -> list[ast.AST]:
        return list(own_nodes(self.old)) if self.old else []

    @cached_property
    def new_nodes(self) -> list[ast.AST]:
        return list(own_nodes(self.new)) if self.new else []

    def finding(self, node: ast.AST | None, fault: str, remedy: str = "") -> Finding:
        return Finding(self.edit.path, getattr(node, "lineno", 1), fault, remedy)


def changed_scopes(edit: EditedFile) -> list[Scope] | None:
    """The module and each function that the edit changes.

    The module comes first, changed or not. None if either side does not parse.
    """
    old_tree, new_tree = parse(edit.old), parse(edit.new)
    if not old_tree or not new_tree:
        return None
    old, new = _functions(old_tree), _functions(new_tree)
    old_lines, new_lines = (re.split(r"\r\n?|\n", text) for text in (edit.old, edit.new))
    return [Scope(edit, TOP, old_tree, new_tree)] + [
        Scope(edit, key[0], old.get(key), new.get(key))
        for key in new | old
        if _source(old.get(key), old_lines) != _source(new.get(key), new_lines)
        # A file may mix code and tests.
        and not re.match(r"test(_|$)|Test[A-Z]\w*\.", key[0])
    ]


def _source(function: Function | None, lines: list[str]) -> list[str]:
    return lines[function.lineno - 1 : function.end_lineno] if function else []


def _functions(tree: ast.Module) -> dict[tuple[str, Hashable], Function]:
    found: dict[tuple[str, Hashable], Function] = {}
    seen: Counter[Hashable] = Counter()

    def visit(parent: ast.AST, prefix: str) -> None:
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, Function):
                # Overloads, setters and the two arms of an `if` share a name.
                name = prefix + node.name
                role = tuple({*map(last_name, node.decorator_list)} & {"overload", "setter"})
                seen[name, role] += 1
                found[name, (role, seen[name, role])] = node
            if isinstance(node, Function | ast.ClassDef):
                visit(node, f"{prefix}{node.name}.")
            elif not isinstance(node, ast.expr):
                visit(node, prefix)

    visit(tree, "")
    return found


def added(
    scopes: Sequence[Scope], find: Callable[[list[ast.AST]], Iterable[Node]]
) -> Iterator[tuple[Scope, Node]]:
    """The nodes that `find` finds more of after the patch than before.

    Code that only moved or was reworded is not added.
    """
    before = [(scope, list(find(scope.old_nodes))) for scope in scopes]
    after = [list(find(scope.new_nodes)) for scope in scopes]
    if sum(map(len, after)) <= sum(len(old) for _, old in before):
        return
    for (scope, old), new in zip(before, after, strict=True):
        known = set(map(ast.dump, old))
        for node in sorted(new, key=lambda n: ast.dump(n) in known)[: max(len(new) - len(old), 0)]:
            yield scope, node
