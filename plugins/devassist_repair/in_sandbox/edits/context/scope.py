"""What one function binds, reads and mentions."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from typing import Any

from ...source import DEFINITIONS, Source, is_docstring

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
STEPS = (ast.AugAssign, ast.Assign, ast.Expr)
MAX_TERM = 40


class FunctionScope:
    """An index of one function's variables, constants and short expressions."""

    def __init__(self, source: Source, holder: Any) -> None:
        """`holder` is a function, or a statement that is in none."""
        self.nodes: list[Any] = [
            node for node in ast.walk(holder) if not is_docstring(source.parents[node])
        ]
        self.text = source.text_of(holder)
        self.bindings: dict[str, list[int]] = defaultdict(list)
        """The lines that bind each local name."""
        self.reads: dict[str, list[int]] = defaultdict(list)
        self.definitions: dict[str, ast.AST] = {}
        """A name's annotation, or else the first value that it is given."""
        self.constants: list[Any] = []
        self.terms: dict[str, Any] = {}
        """Short expressions such as `self.size`, `len(a)` and `a[i]`, by their text."""
        self.steps: list[Any] = []
        """Assignments and calls that are statements of one line."""
        for node in self.nodes:
            if isinstance(node, ast.Constant):
                self.constants.append(node.value)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.reads[node.id].append(node.lineno)
            elif isinstance(node, (ast.Name, ast.arg)):
                self._bind(source, holder, node)
            elif isinstance(node, ast.ExceptHandler) and node.name:
                self.bindings[node.name].append(node.lineno)
            elif isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
                self._note_term(source, node)
            elif (
                isinstance(node, STEPS)
                and node.lineno == node.end_lineno
                and not is_docstring(node)
            ):
                self.steps.append(node)

    def _bind(self, source: Source, holder: Any, node: Any) -> None:
        walls = (*DEFINITIONS, ast.Lambda, *COMPREHENSIONS)
        if next((n for n in source.ancestors(node) if isinstance(n, walls)), holder) is not holder:
            return
        name, parent = getattr(node, "id", None) or node.arg, source.parents[node]
        self.bindings[name].append(node.lineno)
        if isinstance(parent, ast.AugAssign):
            return
        definition = getattr(node, "annotation", None) or getattr(parent, "annotation", None)
        definition = definition or (parent.value if isinstance(parent, ast.Assign) else None)
        if definition:
            self.definitions.setdefault(name, definition)

    def _note_term(self, source: Source, node: Any) -> None:
        parent = source.parents[node]
        if getattr(parent, "func", None) is node or isinstance(parent, (ast.Expr, ast.Raise)):
            return
        if node.lineno != node.end_lineno or node.end_col_offset - node.col_offset > MAX_TERM:
            return
        # Before Python 3.12, positions inside an f-string cannot be trusted.
        if not any(isinstance(each, ast.JoinedStr) for each in source.ancestors(node)):
            self.terms.setdefault(source.text_of(node), node)


@functools.lru_cache(maxsize=None)
def names_in(node: ast.AST) -> set[str]:
    """The plain names in and below a node."""
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def bound_within(node: ast.AST) -> set[str]:
    """The names that a comprehension or a lambda binds for its own use."""
    if isinstance(node, COMPREHENSIONS):
        return {name for each in node.generators for name in names_in(each.target)}
    return {each.arg for each in node.args.args} if isinstance(node, ast.Lambda) else set()
