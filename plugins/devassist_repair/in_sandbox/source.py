"""A Python file's text and syntax tree, and the way from one to the other."""

from __future__ import annotations

import ast
import bisect
import functools
import io
import itertools
import os
import re
import tokenize
import warnings
from typing import Any, Callable, Dict, Iterator, Set

Lines = Dict[str, Set[int]]
"""Line numbers, by file."""
Read = Callable[[str], "Source"]
"""From a path in the project to its one `Source`."""

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
STATEMENTS = (ast.stmt, ast.ExceptHandler)


@functools.lru_cache(maxsize=None)
def read_source(project: str, path: str) -> Source:
    """Read and parse a file, once.

    It is decoded as on the host, so that offsets mean the same to both.
    """
    with open(os.path.join(project, path), "rb") as file:
        content = file.read()
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    except SyntaxError:
        encoding = "utf-8"
    return Source(path, content.decode(encoding, "surrogateescape").replace("\r\n", "\n"))


def compile_quietly(text: str | bytes, filename: str, flags: int = 0) -> Any:
    """Compile without warnings. Returns None if the text is not valid Python."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return compile(text, filename, "exec", flags, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError):
            return None


class Source:
    """A parsed Python file. One that does not parse has an empty tree, and is not `is_valid`."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.lines: list[str] = re.findall(r"[^\r\n]*[\r\n]|[^\r\n]+", text)  # Not form feeds.
        self.line_starts = [0, *itertools.accumulate(map(len, self.lines))]
        tree = compile_quietly(text, path, ast.PyCF_ONLY_AST)
        self.is_valid = tree is not None
        self.tree: ast.Module = tree or ast.parse("")
        self.parents: dict[ast.AST, ast.AST] = {}
        self._spans: dict[ast.AST, tuple[int, int]] = {}
        self.statement_at: dict[int, Any] = {}
        """The innermost statement on each line."""
        for node in ast.walk(self.tree):
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            if isinstance(node, STATEMENTS):
                self.statement_at.update(dict.fromkeys(lines_of(node), node))

    def offset(self, line: int, utf8_column: int) -> int:
        """The offset in the text of a position as `ast` gives it."""
        if self.lines[line - 1].isascii():
            return self.line_starts[line - 1] + utf8_column
        before = self.lines[line - 1].encode()[:utf8_column]
        return self.line_starts[line - 1] + len(before.decode(errors="ignore"))

    def span(self, node: Any) -> tuple[int, int]:
        """The offsets at which a node starts and ends."""
        if node not in self._spans:
            start = self.offset(node.lineno, node.col_offset)
            self._spans[node] = start, self.offset(node.end_lineno, node.end_col_offset)
        return self._spans[node]

    def line_of(self, offset: int) -> int:
        return min(bisect.bisect_right(self.line_starts, offset), len(self.lines))

    def text_of(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that enclose a node, innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def functions_around(self, node: ast.AST) -> list[Any]:
        """The functions that enclose a node, innermost first."""
        return [each for each in self.ancestors(node) if isinstance(each, FUNCTIONS)]

    def holder(self, statement: ast.AST) -> Any:
        """The function that the statement is part of, else the statement itself."""
        if isinstance(statement, FUNCTIONS):
            return statement
        return next(iter(self.functions_around(statement)), statement)

    def name_of(self, statement: ast.AST) -> str:
        """The dotted name of the function or constant that a statement belongs to."""
        holder = self.holder(statement)
        outer = [each.name for each in self.ancestors(holder) if isinstance(each, DEFINITIONS)]
        return ".".join([*reversed(outer), *names_bound_by(holder)[:1]]) or "<module>"

    def statements_on(self, line: int) -> list[Any]:
        """The statements on a line. Several share one in `if a: b` and in `a; b`."""
        innermost = self.statement_at.get(line)
        if innermost is None:
            return []
        parent = self.parents[innermost]
        near = [parent, *ast.iter_child_nodes(parent)]
        sharing = [n for n in near if isinstance(n, STATEMENTS) and n.lineno == line]
        return sharing if innermost in sharing else [innermost]


def lines_of(node: Any) -> range:
    """A statement's line numbers, with those of its decorators."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first, node.end_lineno + 1)


def own_nodes(statement: ast.AST) -> Iterator[Any]:
    """The statement and its expressions, without the statements inside it."""
    yield statement
    for field, value in ast.iter_fields(statement):
        for child in value if isinstance(value, list) else [value]:
            is_own = isinstance(child, ast.AST) and not isinstance(child, STATEMENTS)
            if is_own and field not in ("annotation", "returns"):
                yield from own_nodes(child)


def last_name(node: ast.AST) -> str:
    """The last part of a name: `b` for `b` and for `a.b`. Empty for any other node."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""


def dotted(node: ast.AST) -> str:
    """A chain of names as text, such as `a.b.c`. Empty for any other node."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return last_name(node)


def names_bound_by(statement: ast.AST) -> list[str]:
    """The names that a statement defines, imports or assigns to."""
    if isinstance(statement, DEFINITIONS):
        return [statement.name]
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return [(alias.asname or alias.name).split(".")[0] for alias in statement.names]
    stored = [n for n in own_nodes(statement) if isinstance(getattr(n, "ctx", None), ast.Store)]
    names = (last_name(n.value if isinstance(n, ast.Subscript) else n) for n in stored)
    return list(filter(None, names))


def is_docstring(node: ast.AST) -> bool:
    """Whether a statement is a bare constant, such as a docstring."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
