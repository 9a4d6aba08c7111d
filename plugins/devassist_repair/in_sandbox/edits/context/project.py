"""What the project defines and how it uses it, with what the test run showed."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any, Sequence

from ...clues import Clues
from ...source import FUNCTIONS, Source, dotted, last_name, names_bound_by
from .idioms import Idioms
from .scope import FunctionScope

NUMBER = r"-?\d{1,15}(?:\.\d{1,15})?"

UNDEFINED = re.compile(r"(?:name|attribute|variable) '(\w+)'")
MISCALLED = re.compile(
    r"\b(\w+)(?:\(\))? (?:takes|missing|got an|expected \w+ \w*\s?argument|requires)"
)
SUGGESTION = re.compile(r"'(\w+)'[^'\n]*Did you mean:? '(\w+)'")


class FileUsage:
    """What one file defines and uses."""

    def __init__(self, source: Source) -> None:
        self.globals: dict[str, Any] = {}
        """With the statement that binds each."""
        self.reads: Counter[str] = Counter()
        self.calls: list[ast.Call] = []
        self.attributes: list[ast.Attribute] = []
        self.functions: list[Any] = []
        self.strings: list[str] = []
        self.guards: list[ast.If] = []
        """Each `if` of two lines that only leaves."""
        self.steps: list[Any] = []
        """Calls of a method of `self` that are statements, and fit on a line."""
        self.clauses: list[Any] = []
        """The parts of its conditions."""
        for node, parent in source.parents.items():
            if isinstance(node, ast.Name):
                self.reads[node.id] += isinstance(node.ctx, ast.Load)
            elif isinstance(node, ast.Attribute):
                self.attributes.append(node)
            elif isinstance(node, ast.Call):
                self.calls.append(node)
                is_step = isinstance(parent, ast.Expr) and node.lineno == node.end_lineno
                if is_step and dotted(node.func).startswith("self."):
                    self.steps.append(node)
            elif isinstance(node, ast.Constant):
                if isinstance(node.value, str) and len(node.value) < 30:
                    self.strings.append(node.value)
            elif isinstance(node, ast.If) and node.end_lineno == node.lineno + 1:
                if (
                    isinstance(node.body[0], (ast.Return, ast.Raise, ast.Continue))
                    and not node.orelse
                ):
                    self.guards.append(node)
            elif isinstance(node, FUNCTIONS):
                self.functions.append(node)
            is_clause = isinstance(parent, ast.BoolOp) or getattr(parent, "test", None) is node
            if is_clause and isinstance(node, ast.expr) and not isinstance(node, ast.BoolOp):
                self.clauses.append(node)
        self.strings = list(dict.fromkeys(self.strings))
        statements = list(source.tree.body)
        for statement in statements:
            self.globals.update(dict.fromkeys(names_bound_by(statement), statement))
            if isinstance(statement, (ast.If, ast.Try)):
                statements += [*statement.body, *statement.orelse]


class ProjectIndex:
    """The project's functions, calls and attributes by name, and the types seen in tests."""

    def __init__(
        self,
        sources: Sequence[Source],
        clues: Clues,
        types: dict[str, dict[str, str]],
        attributes: dict[str, list[str]],
    ) -> None:
        self.clues = clues
        self.types = types
        self.attributes = attributes
        self.idioms = Idioms(sources)
        self.undefined = set(UNDEFINED.findall(clues.messages))
        """Names that an error could not find."""
        self.miscalled = set(MISCALLED.findall(clues.messages))
        """Functions that an error says were given the wrong arguments."""
        self.suggestions: dict[str, str] = dict(SUGGESTION.findall(clues.messages))
        self._usages: dict[Source, FileUsage] = {}
        self._scopes: dict[ast.AST, FunctionScope] = {}
        self.definitions: dict[str, list[Any]] = defaultdict(list)
        """The functions that a call of each name may run."""
        self.calls: dict[str, list[tuple[Source, ast.Call]]] = defaultdict(list)
        self.taken_from: dict[str, Counter[str]] = defaultdict(Counter)
        """For each name, the attributes that are taken from it."""
        self.called_methods: Counter[str] = Counter()
        self.attribute_reads: Counter[str] = Counter()
        self.applied_to: dict[str, Counter[str]] = defaultdict(Counter)
        """For each name, the calls that it is put in, as templates."""
        for source in sources:
            self._index(source)

    def usage(self, source: Source) -> FileUsage:
        """What a file defines and uses, indexed on first use."""
        if source not in self._usages:
            self._usages[source] = FileUsage(source)
        return self._usages[source]

    def scope(self, source: Source, holder: ast.AST) -> FunctionScope:
        """What a function binds and reads, indexed on first use."""
        if holder not in self._scopes:
            self._scopes[holder] = FunctionScope(source, holder)
        return self._scopes[holder]

    def _index(self, source: Source) -> None:
        usage = self.usage(source)
        for function in usage.functions:
            owner = getattr(source.parents[function], "name", "")
            is_maker = function.name in ("__init__", "__new__")
            self.definitions[owner if is_maker else function.name].append(function)
        for node in usage.attributes:
            self.taken_from[last_name(node.value)][node.attr] += 1
            self.attribute_reads[node.attr] += isinstance(node.ctx, ast.Load)
        for call in usage.calls:
            self.calls[last_name(call.func)].append((source, call))
            if isinstance(call.func, ast.Attribute):
                self.called_methods[call.func.attr] += 1
                if not call.args and not call.keywords:
                    self.applied_to[subject(call.func.value)][f"{{}}.{call.func.attr}()"] += 1
            if len(call.args) == 1 and not call.keywords and dotted(call.func):
                self.applied_to[subject(call.args[0])][f"{dotted(call.func)}({{}})"] += 1

    @cached_property
    def usual_types(self) -> dict[str, str]:
        """What a name or field held wherever it was seen, if that was always the same."""
        seen: dict[str, set[str]] = defaultdict(set)
        for types in self.types.values():
            for name, kind in types.items():
                if kind != "NoneType":
                    seen[name.rpartition(".")[2]].add(kind)
        return {name: kinds.pop() for name, kinds in seen.items() if len(kinds) == 1}

    @cached_property
    def mismatches(self) -> list[tuple[float, float]]:
        """Pairs of numbers that a failing assertion wanted to be equal."""
        pairs = re.findall(rf"(?<![\w.])({NUMBER}) [=!]= ({NUMBER})\b", self.clues.messages)
        return [(float(one), float(other)) for one, other in dict.fromkeys(pairs)][:4]


def subject(node: ast.AST) -> str:
    """The key under which uses of an expression are counted: its name, or else its kind."""
    if isinstance(node, (ast.Call, ast.Subscript)):
        inner = node.func if isinstance(node, ast.Call) else node.value
        return f"{last_name(inner)} {type(node).__name__}"
    return last_name(node) or type(node).__name__
