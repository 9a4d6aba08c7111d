"""Coverage at nearly full speed: the statements of interest are recompiled to mark themselves.

A tracer would slow the whole test runner. This rewrites code and syntax trees, so use it in a fork.
"""

from __future__ import annotations

import ast
import builtins
import gc
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any, Iterator

from ..source import Lines, Read, Source, compile_quietly, is_docstring, own_nodes
from .lines import Paths

MARK = "__devassist_mark__"


class Markers:
    """Instruments the given lines, in loaded functions and later imports, to note when they run."""

    def __init__(self, lines: Lines, read: Read) -> None:
        self._places: list[tuple[str, int]] = []
        self._marked: set[int] = set()
        self._paths = Paths(lines)
        self._trees = {path: self._with_marks(read(path), lines[path]) for path in lines}
        self._modules: dict[str, Any] = {}
        setattr(builtins, MARK, self._marked.add)
        self._swap_into_functions()
        self._swap_into_later_imports()

    def take(self) -> dict[str, list[int]]:
        """What ran since the last call, in the form of `TraceEvidence.passing`."""
        lines: dict[str, list[int]] = {}
        for path, line in [self._places[place] for place in list(self._marked)]:
            lines.setdefault(path, []).append(line)
        self._marked.clear()
        return lines

    def _with_marks(self, source: Source, lines: set[int]) -> Any:
        def mark(node: Any, line: int) -> Any:
            self._places.append((source.path, line))
            at = {"lineno": node.lineno, "col_offset": 0}
            place = ast.Constant(len(self._places) - 1, **at)
            return ast.Call(ast.Name(MARK, ast.Load(), **at), [place], [], **at)

        def marking(node: Any, line: int) -> Any:
            return ast.Expr(mark(node, line), lineno=node.lineno, col_offset=0)

        for node in {_first_on(n, source) for n in lines if n in source.statement_at}:
            if not source.functions_around(node):
                for each in [n for n in own_nodes(node) if isinstance(n, ast.Lambda)]:
                    either = ast.BoolOp(ast.Or(), [mark(each, node.lineno), each.body])
                    each.body = ast.copy_location(either, each.body)
            elif isinstance(node, ast.ExceptHandler):
                node.body.insert(0, marking(node, node.lineno))
            elif not is_docstring(node):
                block = _block_of(node, source.parents[node])
                block.insert(block.index(node), marking(node, node.lineno))
                if isinstance(node, (ast.If, ast.While)):
                    node.orelse.insert(0, marking(node, -node.lineno))
        return source.tree if source.is_valid else None

    def _module(self, filename: str) -> Any:
        if filename not in self._modules:
            tree = self._trees.get(self._paths[filename])
            self._modules[filename] = tree and compile_quietly(tree, filename)
        return self._modules[filename]

    def _swap_into_functions(self) -> None:
        gc.unfreeze()  # Frozen objects are not listed.
        functions = [each for each in gc.get_objects() if type(each) is FunctionType]
        gc.freeze()
        codes: dict[str, dict[Any, list[CodeType]]] = {}
        for function in functions:
            filename = function.__code__.co_filename
            if filename not in codes:
                codes[filename] = {}
                for code in _codes_in(self._module(filename)):
                    codes[filename].setdefault(_identity(code), []).append(code)
            fitting = codes[filename] and codes[filename].get(_identity(function.__code__))
            if fitting and len(fitting) == 1:  # Lambdas on one line cannot be told apart.
                function.__code__ = fitting[0]

    def _swap_into_later_imports(self) -> None:
        unmarked = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> Any:
            return self._module(loader.path) or unmarked(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _first_on(line: int, source: Source) -> Any:
    """The statement to mark for a line.

    In `if a: b` the tracer sees the line whether or not `b` runs, and so must a mark.
    """
    statement = source.statement_at[line]
    parent = source.parents[statement]
    shares_the_line = isinstance(parent, (ast.If, ast.For, ast.While)) and parent.lineno == line
    return parent if shares_the_line else statement


def _block_of(statement: ast.AST, parent: ast.AST) -> list[Any]:
    blocks = (value for _, value in ast.iter_fields(parent) if isinstance(value, list))
    return next(block for block in blocks if statement in block)


def _codes_in(code: CodeType | None) -> Iterator[CodeType]:
    if not code:
        return
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)


def _identity(code: CodeType) -> Any:
    arguments = code.co_varnames[: code.co_argcount]
    return code.co_name, code.co_firstlineno, code.co_freevars, code.co_flags, arguments
