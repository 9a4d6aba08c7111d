"""Giving the functions that are already imported the code of an edit."""

from __future__ import annotations
import __future__

import ast
import gc
from types import CodeType, FunctionType
from typing import Any, Collection, Iterator

from .edits import Edit
from .probe import relative
from .source import Source, compile_quietly, lines_of


class Swapper:
    def __init__(self, paths: Collection[str]) -> None:
        self._live: dict[tuple[str, int, str], list[FunctionType]] = {}
        self._filenames: dict[str, str] = {}
        self._originals: dict[tuple[str, int], Any] = {}
        path_of: dict[str, str] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType:
                code = each.__code__
                if code.co_filename not in path_of:
                    path_of[code.co_filename] = relative(code.co_filename)
                path = path_of[code.co_filename]
                if path in paths:
                    self._filenames[path] = code.co_filename
                    self._live.setdefault((path, code.co_firstlineno, code.co_name), []).append(
                        each
                    )

    def plan(
        self, source: Source, function_line: int, edit: Edit
    ) -> list[tuple[FunctionType, CodeType]] | None:
        """Each function and its new code. None where swapping cannot show the edit."""
        if source.path not in self._filenames:
            return []  # Not imported yet, so the import hook serves the edit.
        key = (source.path, function_line)
        if key not in self._originals:
            self._originals[key] = self._compile(source, function_line, None)
        old, new = self._originals[key], self._compile(source, function_line, edit)
        if not old or not new:
            return None
        edited = dict(_nested(new))
        swaps = []
        for route, code in _nested(old):
            for function in self._live.get((source.path, code.co_firstlineno, code.co_name), ()):
                if (
                    route not in edited
                    or edited[route].co_freevars != function.__code__.co_freevars
                ):
                    return None
                if function.__code__.co_code == code.co_code or code.co_name != "<lambda>":
                    swaps.append((function, edited[route]))
        return swaps or None

    def _compile(self, source: Source, function_line: int, edit: Edit | None) -> Any:
        imports = [n for n in source.tree.body if getattr(n, "module", "") == "__future__"]
        flags = 0
        for alias in (alias for node in imports for alias in getattr(node, "names", ())):
            flags |= getattr(__future__, alias.name).compiler_flag
        text = function_alone(source, function_line, edit)
        return compile_quietly(text, self._filenames[source.path], flags)


def function_alone(source: Source, function_line: int, edit: Edit | None) -> str:
    """Far quicker to compile than its file. It keeps its line numbers, and its class's name."""
    function = source.holder(source.statement_at[function_line])
    lines = lines_of(function)
    start, end = source.line_starts[lines[0] - 1], source.line_starts[lines[-1]]
    text = source.text[start:end]
    if edit:
        text = source.text[start : edit.start] + edit.new + source.text[edit.end : end]
    if source.parents[function] is source.tree:
        return "\n" * (lines[0] - 1) + text
    classes = [node.name for node in source.ancestors(function) if isinstance(node, ast.ClassDef)]
    return "\n" * (lines[0] - 2) + (f"class {classes[0]}:\n" if classes else "if 1:\n") + text


def _nested(code: CodeType, route: str = "") -> Iterator[tuple[str, CodeType]]:
    """All the code inside, each by a name that an edit does not change."""
    seen: list[str] = []
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_route = f"{route}/{inner.co_name}{seen.count(inner.co_name)}"
            seen.append(inner.co_name)
            yield inner_route, inner
            yield from _nested(inner, inner_route)
