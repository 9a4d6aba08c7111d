"""A statement to be edited, with what is known around it."""

from __future__ import annotations

import ast
import difflib
import re
import sys
from functools import cached_property
from typing import Any, Iterable, Iterator, NamedTuple

from ..clues import Clues, words_of
from ..source import Source, is_docstring, last_name, lines_of, names_bound_by, own_nodes

ATOMS = (ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.Dict)
NUMBERS = ("int", "float", "Decimal", "Fraction")
COLLECTIONS = ("list", "tuple", "set", "dict", "str", "bytes")


class Edit(NamedTuple):
    start: int
    end: int
    """Offsets into the file's text."""
    new: str
    weight: float

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.new + text[self.end :]


class Site:
    def __init__(
        self,
        source: Source,
        statement: Any,
        clues: Clues,
        types: dict[str, dict[str, str]],
        attributes: dict[str, list[str]],
    ) -> None:
        self.source = source
        self.statement = statement
        self.clues = clues
        self.attributes = attributes
        self.functions = source.functions_around(statement)
        first_line = lines_of(self.functions[0])[0] if self.functions else 0
        self.types = types.get(f"{source.path}:{first_line}", {})
        self.text_of = source.text_of

    @cached_property
    def nodes(self) -> list[Any]:
        """Those whose positions can be trusted."""
        nodes = list(own_nodes(self.statement))
        unplaced: set[ast.AST] = set()
        for string in (node for node in nodes if isinstance(node, ast.JoinedStr)):
            inside = list(ast.walk(string))[1:]
            unplaced.update(string.values)
            unplaced.update(node for node in inside if isinstance(node, ast.JoinedStr))
            if sys.version_info < (3, 12) and not self._names_are_in_place(inside):
                unplaced.update(inside)
        return [n for n in nodes if getattr(n, "end_lineno", None) and n not in unplaced]

    @cached_property
    def variables(self) -> list[str]:
        """The local names that may hold a value here, nearest first."""
        found: list[tuple[int, str]] = []
        around = self.source.ancestors(self.statement)
        loops: list[Any] = [n for n in around if isinstance(n, (ast.For, ast.While))]
        last_line = (loops[-1] if loops else self.statement).end_lineno
        for node in ast.walk(self.functions[-1] if self.functions else self.statement):
            if isinstance(node, ast.arg):
                found.append((node.lineno, node.arg))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.append((node.lineno, node.id))
        found.sort(key=lambda pair: abs(pair[0] - self.statement.lineno))
        return list(dict.fromkeys(name for line, name in found if line <= last_line))

    @cached_property
    def module_names(self) -> dict[str, Any]:
        """With the statement that binds each."""
        return {name: node for node in self.source.tree.body for name in names_bound_by(node)}

    @cached_property
    def surroundings(self) -> list[Any]:
        """The nodes of the function, or of the statement where there is none."""
        top = self.functions[0] if self.functions else self.statement
        return [node for node in ast.walk(top) if not is_docstring(self.parent(node))]

    @cached_property
    def indent(self) -> str | None:
        """None where the statement does not start its line."""
        start = self.source.span(self.statement)[0]
        before = self.source.text[self.source.line_starts[self.statement.lineno - 1] : start]
        return None if before.strip() else before.replace("\f", "")

    def parent(self, node: ast.AST) -> Any:
        return self.source.parents.get(node)

    def is_called(self, node: ast.AST) -> bool:
        return getattr(self.parent(node), "func", None) is node

    def is_value(self, node: ast.AST) -> bool:
        """An expression whose result is used as a whole."""
        if not isinstance(node, ast.expr) or isinstance(node, (ast.Starred, ast.Slice)):
            return False
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_part = isinstance(self.parent(node), (ast.Attribute, ast.Expr)) or self.is_called(node)
        return is_read and not is_part

    def type_of(self, node: ast.AST) -> str:
        """As seen in the failing tests; empty if unknown."""
        if isinstance(node, ast.Constant):
            return type(node.value).__name__
        if isinstance(node, ast.Call) and last_name(node.func) in ("len", "int", "index", "find"):
            return "int"
        if isinstance(node, ast.BinOp):
            return self.type_of(node.left) or self.type_of(node.right)
        parent = self.parent(node)
        if isinstance(parent, ast.Assign) and parent.value is node:
            return self.types.get(self.text_of(parent.targets[0]), "")
        return self.types.get(self.text_of(node), "")

    def fit(self, node: ast.AST, kinds: Iterable[str]) -> float:
        """A factor for an edit that suits only these types."""
        kind = self.type_of(node)
        return 0.4 if kind in ("", "NoneType") else float(kind in kinds)

    def replace(self, node: ast.AST, new: str, weight: float) -> Edit:
        return Edit(*self.source.span(node), new, weight)

    def replace_loosely(self, node: ast.AST, new: str, weight: float) -> Edit:
        """For `new` that has an operator: it gets brackets where its neighbours bind tighter."""
        start, end = self.source.span(node)
        parent = self.parent(node)
        is_bracketed = self.source.text[start - 1 : start] + self.source.text[end : end + 1] == "()"
        binds = isinstance(parent, (ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Await, ast.Starred))
        if isinstance(parent, ast.Subscript):
            binds = parent.value is node
        elif isinstance(parent, (ast.Compare, ast.BoolOp)):
            binds = bool(re.search(r" (or|if) ", new)) or (
                isinstance(parent, ast.Compare) and bool(re.search(r"\b(not|and) ", new))
            )
        return Edit(start, end, f"({new})" if binds and not is_bracketed else new, weight)

    def atom(self, node: ast.AST) -> str:
        """Its text, fit to be an operand of anything."""
        text = self.text_of(node)
        return text if isinstance(node, ATOMS) else f"({text})"

    def swap(self, one: ast.AST, other: ast.AST, weight: float) -> Edit:
        (a, b), (c, d) = sorted((self.source.span(one), self.source.span(other)))
        text = self.source.text
        return Edit(a, d, text[c:d] + text[b:c] + text[a:b], weight)

    def between(self, left: ast.AST, right: ast.AST) -> tuple[int, int] | None:
        """Where the operator between two operands is, past brackets and comments."""
        start, end = self.source.span(left)[1], self.source.span(right)[0]
        gap = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self.source.text[start:end])
        found = re.search(r"is\s+not|not\s+in|[a-z]+|[-+*/%@&|^<>=!]+", gap)
        return (start + found.start(), start + found.end()) if found else None

    def _names_are_in_place(self, nodes: list[ast.AST]) -> bool:
        names = [node for node in nodes if isinstance(node, ast.Name)]
        lines = lines_of(self.statement)
        placed = all(getattr(node, "lineno", lines[0]) in lines for node in nodes)
        return placed and bool(names) and all(self.text_of(name) == name.id for name in names)


def similarity(one: str, other: str) -> float:
    shares_a_word = bool(words_of(one) & words_of(other))
    return max(difflib.SequenceMatcher(None, one, other).ratio(), 0.6 * shares_a_word)


def fading(options: Iterable[Any], weight: float, most: int) -> Iterator[tuple[Any, float]]:
    """The first few distinct options, each a little less likely than the one before."""
    for place, option in zip(range(most), dict.fromkeys(options)):
        yield option, weight / (1 + 0.2 * place)
