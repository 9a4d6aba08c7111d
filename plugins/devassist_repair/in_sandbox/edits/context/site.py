"""A statement to be edited, with what is known around it."""

from __future__ import annotations

import ast
import builtins
import math
import re
import sys
from functools import cached_property
from typing import Any, Iterable

from ...source import DEFINITIONS, FUNCTIONS, Source, last_name, lines_of, own_nodes
from ..edit import Edit
from .brackets import ATOM, binding_of, binding_of_text, needed_by
from .inference import COLLECTIONS, annotated, kind_of
from .project import ProjectIndex
from .scope import bound_within, names_in

BUILTINS = frozenset(dir(builtins))
LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Site:
    """One statement as the rules see it: its nodes, the names and types at hand, and edit helpers."""

    def __init__(
        self, project: ProjectIndex, source: Source, statement: Any, least: float = 0
    ) -> None:
        self.least = least
        """Edits of no more than this weight are not wanted."""
        self.project = project
        self.source = source
        self.statement = statement
        self.clues = project.clues
        self.usage = project.usage(source)
        self.functions = source.functions_around(statement)
        holder = self.functions[0] if self.functions else statement
        self.scope = project.scope(source, holder)
        self.loops: list[Any] = [
            n
            for n in source.ancestors(statement)
            if isinstance(n, LOOPS) and n.lineno > holder.lineno
        ]
        self.types: dict[str, str] = {}
        for function in reversed(self.functions):
            self.types.update(project.types.get(f"{source.path}:{lines_of(function)[0]}", {}))
        self.text_of = source.text_of
        self._kinds: dict[ast.AST, str] = {}

    @cached_property
    def nodes(self) -> list[Any]:
        """The statement's nodes whose positions can be trusted."""
        nodes = list(own_nodes(self.statement))
        unplaced: set[ast.AST] = set()
        for string in (node for node in nodes if isinstance(node, ast.JoinedStr)):
            inside = list(ast.walk(string))[1:]
            unplaced.update(string.values)
            unplaced.update(node for node in inside if isinstance(node, ast.JoinedStr))
            if sys.version_info < (3, 12) and not self._names_are_in_place(inside):
                unplaced.update(inside)
        for pattern in (node for node in nodes if type(node).__name__ == "match_case"):
            unplaced.update(ast.walk(pattern.pattern))  # It looks like an expression, and is none.
        return [n for n in nodes if getattr(n, "end_lineno", None) and n not in unplaced]

    @cached_property
    def variables(self) -> list[str]:
        """The local names that may hold a value here, nearest first."""
        line = self.statement.lineno
        loop = self.loops[-1] if self.loops else None
        distances: dict[str, int] = {}
        for depth, function in enumerate(self.functions):
            scope = self.project.scope(self.source, function)
            for name, lines in scope.bindings.items():
                is_set = min(lines) < line or min(lines) <= function.lineno
                if depth or is_set or (loop and min(lines) <= loop.end_lineno):
                    mentions = (*lines, *scope.reads.get(name, ()))
                    distances.setdefault(name, min(abs(each - line) for each in mentions))
        return sorted(distances.keys() - {"self", "cls", "_"}, key=lambda n: (distances[n], n))

    def variables_at(self, node: ast.AST) -> list[str]:
        """The local names, with those of any comprehension or lambda around the node."""
        inner = {name for each in self.source.ancestors(node) for name in bound_within(each)}
        return list(dict.fromkeys([*sorted(inner - {"_"}), *self.variables]))

    @cached_property
    def visible(self) -> set[str]:
        """Every name that can be used here: local, global or built in."""
        own = {"self", "cls"} & {n for f in self.functions for n in self._bindings(f)}
        return {*self.variables, *own, *self.usage.globals, *BUILTINS}

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The function's short expressions that would mean something here."""
        near = sorted(
            self.scope.terms.items(), key=lambda term: abs(term[1].lineno - self.statement.lineno)
        )
        return {text: node for text, node in near[:30] if names_in(node) <= self.visible}

    @cached_property
    def fields(self) -> list[str]:
        """Each `self.name` that holds data."""
        if "self" not in self.visible:
            return []
        seen = [name for name in self.types if name.startswith("self.")]
        around = [n for n in self.source.ancestors(self.statement) if isinstance(n, ast.ClassDef)]
        methods = [n for n in around[0].body if isinstance(n, FUNCTIONS)] if around else []
        for method in (each for each in methods if each.name == "__init__"):
            seen += self.project.scope(self.source, method).terms
        seen = [*self.terms, *seen]
        return [name for name in dict.fromkeys(seen) if re.fullmatch(r"self\.\w+", name)][:30]

    @cached_property
    def compounds(self) -> list[str]:
        """Small expressions that would give a use to a variable that has none here."""
        found = []
        for name in [each for each in self.variables if self.is_unread(each)][:2]:
            kind = self.type_named(name)
            if kind in ("", *COLLECTIONS):
                found.append(f"len({name})")
            for other in (each for each in self.variables[:8] if each != name):
                other_kind = self.type_named(other)
                if other_kind in ("list", "tuple", "dict") and kind not in ("list", "dict"):
                    found.append(f"{other}[{name}]")
                elif kind == other_kind and kind in ("int", "float", "str", "list"):
                    found.append(f"{other} + {name}")
        return found

    def is_unread(self, name: str) -> bool:
        """Whether nothing reads the value that a variable has here, so it was meant for something."""
        if name not in self.scope.bindings:
            return False
        earlier = [line for line in self.scope.bindings[name] if line < self.statement.lineno]
        since = max(earlier, default=0)
        if self.loops and since >= self.loops[-1].lineno:
            since = self.loops[-1].lineno - 1
        return not any(line > since for line in self.scope.reads.get(name, ()))

    @cached_property
    def indent(self) -> str | None:
        """The statement's indentation, or None if it does not start its line."""
        start = self.source.span(self.statement)[0]
        before = self.source.text[self.source.line_starts[self.statement.lineno - 1] : start]
        return None if before.strip() else before.replace("\f", "")

    @property
    def has_room_above(self) -> bool:
        """Whether a new statement of its function could go on the line before."""
        if not self.functions or self.indent is None:
            return False
        is_plain = not isinstance(self.statement, (ast.ExceptHandler, *DEFINITIONS))
        return is_plain and not self.text_of(self.statement).startswith("elif")

    def literal(self, value: Any) -> str:
        """A value as code, in the quotes that the file prefers or that an f-string leaves free."""
        text = repr(value)
        if isinstance(value, (str, bytes)) and self._quote == '"' and text.count("'") == 2:
            return text if '"' in text else text.replace("'", '"')
        return text

    @cached_property
    def _quote(self) -> str:
        for node in self.nodes:
            if isinstance(node, ast.JoinedStr):
                return "'" if self.text_of(node).endswith('"') else '"'
        text = self.source.text
        return "'" if text.count("'") > text.count('"') - 3 * text.count('"""') else '"'

    def can_hold(self, node: ast.AST, new: str) -> bool:
        """Whether `new` may stand in a node's place.

        Before Python 3.12, an f-string's field takes no backslash and not its own quote.
        """
        if not self._has_f_string:
            return True
        for string in self.source.ancestors(node):
            if isinstance(string, ast.JoinedStr) and string in self.nodes:
                return "\\" not in new and self.text_of(string)[-1] not in new
        return True

    @cached_property
    def _has_f_string(self) -> bool:
        return any(isinstance(node, ast.JoinedStr) for node in self.nodes)

    def parent(self, node: ast.AST) -> Any:
        return self.source.parents.get(node)

    def is_called(self, node: ast.AST) -> bool:
        return getattr(self.parent(node), "func", None) is node

    def is_value(self, node: ast.AST) -> bool:
        """Whether a node is an expression whose result is used as a whole."""
        if not isinstance(node, ast.expr) or isinstance(node, (ast.Starred, ast.Slice)):
            return False
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_part = isinstance(self.parent(node), (ast.Attribute, ast.Expr)) or self.is_called(node)
        return is_read and not is_part

    def is_index(self, node: ast.AST) -> bool:
        """Whether a node is a subscript, a slice's bound or an argument of `range`."""
        parent = self.parent(node)
        if isinstance(parent, ast.Tuple):  # As in `table[i, j]`.
            return self.is_index(parent)
        return (
            type(parent).__name__ in ("Slice", "Index")
            or getattr(parent, "slice", None) is node
            or (isinstance(parent, ast.Call) and last_name(parent.func) == "range")
        )

    def type_of(self, node: ast.AST) -> str:
        """A node's type, as seen in the failing tests or as the code implies. Empty if unknown."""
        if node not in self._kinds:
            self._kinds[node] = ""  # A name may be defined by itself.
            kind = kind_of(node, self.type_of)
            parent = self.parent(node)
            if last_name(node):
                kind = self.type_named(self.text_of(node))
            elif not kind and isinstance(parent, ast.Assign) and parent.value is node:
                kind = self.types.get(self.text_of(parent.targets[0]), "")
            self._kinds[node] = kind
        return self._kinds[node]

    def type_named(self, name: str) -> str:
        """The type of a variable or a `self.name`. Empty if unknown."""
        if name in self.types:
            return self.types[name]
        definition = self.scope.definitions.get(name)
        definition = definition or getattr(self.usage.globals.get(name), "value", None)
        kind = (annotated(definition) or self.type_of(definition)) if definition else ""
        return kind or self.project.usual_types.get(name.rpartition(".")[2], "")

    def fit(self, node: ast.AST, kinds: Iterable[str]) -> float:
        """A factor for an edit that suits only these types."""
        kind = self.type_of(node)
        return 0.3 if kind in ("", "NoneType") else float(kind in kinds)

    def replace(self, node: ast.AST, new: str, weight: float, binding: int | None = None) -> Edit:
        """An edit that puts `new` in a node's place, with brackets added or removed to suit.

        Giving `new`'s binding saves parsing it.
        """
        start, end = self.source.span(node)
        if not isinstance(node, ast.expr) or weight <= self.least:
            return Edit(start, end, new, weight)
        binding = binding_of_text(new) if binding is None else binding
        needed, text = needed_by(self.parent(node), node), self.source.text
        if text[start - 1 : start] == "(" and text[end : end + 1] == ")" and self._is_grouped(node):
            is_spare = binding_of(node) < needed <= binding or binding_of(node) < binding == ATOM
            if is_spare and "\n" not in new and not text[start - 2].isalnum():
                return Edit(start - 1, end + 1, new, weight)
            return Edit(start, end, new, weight)
        return Edit(start, end, f"({new})" if binding < needed else new, weight)

    def operand(self, node: ast.AST, binding: int = ATOM) -> str:
        """A node's text, in brackets if it needs them beside an operator of that binding."""
        text = self.text_of(node)
        is_closed = isinstance(node, ast.Tuple) and text[0] + text[-1] == "()"
        return text if binding_of(node) >= binding or is_closed else f"({text})"

    def swap(self, one: ast.AST, other: ast.AST, weight: float) -> Edit:
        """An edit that exchanges two nodes."""
        first, second = sorted(
            self.replace(a, self.text_of(b), math.inf) for a, b in ((one, other), (other, one))
        )
        between = self.source.text[first.end : second.start]
        return Edit(first.start, second.end, first.new + between + second.new, weight)

    def between(self, left: ast.AST, right: ast.AST) -> tuple[int, int] | None:
        """Where the operator between two operands is, past brackets and comments."""
        start, end = self.source.span(left)[1], self.source.span(right)[0]
        gap = re.sub(r"#.*", lambda comment: " " * len(comment[0]), self.source.text[start:end])
        found = re.search(r"is\s+not|not\s+in|[a-z]+|[-+*/%@&|^<>=!]+", gap)
        return (start + found.start(), start + found.end()) if found else None

    def _bindings(self, function: ast.AST) -> Iterable[str]:
        return self.project.scope(self.source, function).bindings

    def _is_grouped(self, node: ast.AST) -> bool:
        """Whether the brackets around a node are its own, and not a call's."""
        return not isinstance(self.parent(node), (ast.Call, ast.ClassDef)) or self.is_called(node)

    def _names_are_in_place(self, nodes: list[ast.AST]) -> bool:
        names = [node for node in nodes if isinstance(node, ast.Name)]
        lines = lines_of(self.statement)
        placed = all(getattr(node, "lineno", lines[0]) in lines for node in nodes)
        return placed and bool(names) and all(self.text_of(name) == name.id for name in names)
