"""Showing an edit to a project that is already imported, and taking it back."""

from __future__ import annotations
import __future__

import ast
import gc
import sys
from functools import partial
from types import CodeType, FunctionType
from typing import Any, Callable, Collection, Iterator

from ..edits.candidates import CandidateEdit
from ..edits.edit import Edit
from ..runner.probe import relative
from ..source import Read, Source, compile_quietly, lines_of
from .constants import Undo, plan_rebinding


class Swapper:
    """Puts an edited function's code, or a constant's value, into the live process."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._live: dict[tuple[str, int, str], list[FunctionType]] = {}
        self._filenames: dict[str, str] = {}
        self._modules: dict[str, Any] = {}
        self._originals: dict[tuple[str, int], Any] = {}

    def find_what_is_imported(self, paths: Collection[str]) -> None:
        """Index the live functions of these files, and the project's loaded modules."""
        path_of: dict[str, str] = {}
        for each in gc.get_objects():
            if type(each) is FunctionType:
                code = each.__code__
                if code.co_filename not in path_of:
                    path_of[code.co_filename] = relative(code.co_filename)
                path = path_of[code.co_filename]
                if path in paths:
                    self._filenames[path] = code.co_filename
                    key = (path, code.co_firstlineno, code.co_name)
                    self._live.setdefault(key, []).append(each)
        for module in list(sys.modules.values()):
            if type(module) is type(sys) and (file := vars(module).get("__file__")):
                self._modules[relative(file)] = module
        self._modules.pop("", None)

    def has_imported(self, path: str) -> bool:
        return path in self._filenames or path in self._modules

    def plan(self, candidate: CandidateEdit) -> Callable[[], Undo] | None:
        """A function that swaps the edit in and returns its undo.

        None if a fresh import is needed.
        """
        source, line = self._read(candidate.path), candidate.function_line
        if not self.has_imported(source.path):
            return partial(_set_code, [])  # The import hook will serve the edit.
        if not line:
            return plan_rebinding(candidate, self._read, self._modules)
        if source.path not in self._filenames:
            return None
        if (source.path, line) not in self._originals:
            self._originals[source.path, line] = self._compile(source, line, None)
        old, new = self._originals[source.path, line], self._compile(source, line, candidate.edit)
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
        return partial(_set_code, swaps) if swaps else None

    def _compile(self, source: Source, function_line: int, edit: Edit | None) -> Any:
        imports = [n for n in source.tree.body if getattr(n, "module", "") == "__future__"]
        flags = 0
        for alias in (alias for node in imports for alias in getattr(node, "names", ())):
            flags |= getattr(__future__, alias.name).compiler_flag
        text = function_alone(source, function_line, edit)
        return compile_quietly(text, self._filenames[source.path], flags)


def _set_code(swaps: list[tuple[FunctionType, CodeType]]) -> Undo:
    before = [(function, function.__code__) for function, _ in swaps]
    for function, code in swaps:
        function.__code__ = code
    return partial(_set_code, before)


def compiles(source: Source, candidate: CandidateEdit) -> bool:
    """Whether the code is still valid Python with the edit."""
    if candidate.function_line:
        text = function_alone(source, candidate.function_line, candidate.edit)
    else:
        text = candidate.edit.applied_to(source.text)
    return compile_quietly(text, source.path) is not None


def function_alone(source: Source, function_line: int, edit: Edit | None) -> str:
    """The text of one function, with the edit, which is far quicker to compile than its file.

    It keeps its line numbers, and its class's name.
    """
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
