"""Cutting a source file into the pieces that are ranked: functions, classes and constants."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..project.outline import Block, Outline, outline_of
from ..project.outline.by_indentation import indented_outline
from ..util.text import well_formed

CHUNK_LINES = 40
MAX_PARSED_CHARACTERS, MAX_PARSED_LINES = 500_000, 15_000
"""A syntax tree can take some hundred times the memory of its text."""
_DECLARATION = re.compile(r"\b(?:def|class|function|func|fn|fun|sub|struct|interface|enum) +(\w+)")
# Many times faster than the general pattern, since each starts with a plain word.
_PYTHON_DECLARATIONS = re.compile(r"def (\w+)\("), re.compile(r"class (\w+)[(:\[]")


@dataclass(frozen=True)
class Definition:
    """Consecutive lines of a file. A class ends where its first method begins."""

    path: str
    name: str
    """Dotted, as in `Parser.parse`. Empty for lines that define nothing."""
    first: int
    heading: int
    """The line with the name, which decorators may precede."""
    last: int
    file_lines: list[str] = field(compare=False, repr=False)
    is_function: bool = False
    docstring: range = range(0)
    is_titled: bool = False
    """Its name is the title of a call, as of `it("adds", ...)`."""
    is_test: bool = False
    """It exists only under test, even if its file is no test file."""
    is_import: bool = False

    @property
    def owner(self) -> str:
        return "" if self.is_titled else self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name if self.is_titled else self.name.rpartition(".")[2]

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)

    @functools.cached_property
    def code_lines(self) -> list[int]:
        """Its lines without the inside of its docstring."""
        inside = self.docstring[1:-1]
        return [number for number in self.lines if number not in inside]

    @property
    def text(self) -> str:
        return "\n".join(self.file_lines[self.first - 1 : self.last])


def declared_names(path: str, text: str) -> list[str]:
    """Most of the names that a file in most languages declares, found with no parser."""
    patterns = _PYTHON_DECLARATIONS if path.endswith(".py") else [_DECLARATION]
    return [name for pattern in patterns for name in pattern.findall(text)]


def outlined_names(path: str, text: str) -> list[str]:
    """The names that a file declares, by its outline. This is exact, and many times slower."""
    blocks = outline_of(path, text).blocks
    names = (b.title or b.short_name for b in blocks if b.kind not in ("import", "export"))
    return [name for name in names if name]


def definitions_of(path: str, text: str) -> list[Definition]:
    """Cut a file into definitions, in its order."""
    lines = text.removesuffix("\n").split("\n")
    is_small = len(text) <= MAX_PARSED_CHARACTERS and len(lines) <= MAX_PARSED_LINES
    module = _parse(text) if path.endswith(".py") and is_small else None
    if module:
        return list(_members(path, lines, module.body, ""))
    outline = outline_of(path, text) if is_small else indented_outline(text)
    return list(_of_outline(path, lines, outline))


def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # Python ends a line at a lone carriage return too, and the tools do not.
            return ast.parse(well_formed(text).replace("\r", " "))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _members(path: str, lines: list[str], body: list[ast.stmt], owner: str) -> Iterator[Definition]:
    for node in body:
        first, last = _first_line(node), node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            if not any(_is_overload(decorator) for decorator in node.decorator_list):
                place = path, owner + node.name, first, node.lineno, last, lines
                yield Definition(*place, is_function=True, docstring=_docstring(node.body))
        elif isinstance(node, ast.ClassDef):
            inner = [index for index, each in enumerate(node.body) if _is_definition(each)]
            members = node.body[inner[0] :] if inner else []
            if members:
                last = max(node.lineno, _first_line(members[0]) - 1)
            place = path, owner + node.name, first, node.lineno, last, lines
            yield Definition(*place, docstring=_docstring(node.body))
            yield from _members(path, lines, members, f"{owner}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            name = owner + target.id if isinstance(target, ast.Name) else ""
            if name != "__all__":
                yield Definition(path, name, first, first, last, lines)
        elif isinstance(node, ast.If | ast.Try) and any(map(_is_definition, _branches(node))):
            yield from _members(path, lines, _branches(node), owner)
        elif not _is_import_or_docstring(node):
            yield Definition(path, "", first, first, last, lines)


def _docstring(body: list[ast.stmt]) -> range:
    node = body[0]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return range(node.lineno, (node.end_lineno or node.lineno) + 1)
    return range(0)


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def _is_definition(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)


def _is_overload(decorator: ast.expr) -> bool:
    return "overload" in (getattr(decorator, "id", None), getattr(decorator, "attr", None))


def _is_import_or_docstring(node: ast.stmt) -> bool:
    if isinstance(node, ast.If | ast.Try):
        return all(isinstance(each, ast.Import | ast.ImportFrom) for each in _branches(node))
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Import | ast.ImportFrom)


def _branches(node: ast.If | ast.Try) -> list[ast.stmt]:
    handled = [each for handler in getattr(node, "handlers", []) for each in handler.body]
    return [*node.body, *handled, *node.orelse, *getattr(node, "finalbody", [])]


def _of_outline(path: str, lines: list[str], outline: Outline) -> Iterator[Definition]:
    """The outline's definitions, with the lines between them as plain chunks."""
    blocks = sorted(filter(_stands_alone, outline.blocks), key=lambda block: block.lines.start)
    done = 0
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        start, stop = block.lines.start, min(block.lines.stop, len(lines))
        is_split = following and start < following.lines.start < stop
        if following and is_split:
            stop = _comment_start(following.lines.start, start + 1, lines, outline.code)
        first = _comment_start(start, done, lines, outline.code)
        yield from _chunks(path, lines, outline, range(done, first))
        yield Definition(
            path,
            block.title or block.name,
            first + 1,
            min(start + block.preamble + 1, stop),
            stop,
            lines,
            is_function=block.kind == "function" or bool(block.title and not is_split),
            docstring=range(first + 1, start + 1),
            is_titled=bool(block.title),
            is_test=block.is_test,
        )
        done = max(done, stop)
    yield from _chunks(path, lines, outline, range(done, len(lines)))


def _stands_alone(block: Block) -> bool:
    """Whether a block is ranked by itself. A one-line field is shown with its class."""
    if block.kind == "value":
        return bool(block.name) and (not block.owner or len(block.lines) > 1)
    return block.kind == "function" or bool(block.title or (block.kind == "class" and block.name))


def _comment_start(row: int, earliest: int, lines: list[str], code: list[str]) -> int:
    """The first row of the comment that ends just above `row`; `row` itself if there is none."""
    while row > earliest and lines[row - 1].strip() and not code[row - 1].strip():
        row -= 1
    return row


def _chunks(path: str, lines: list[str], outline: Outline, rows: range) -> Iterator[Definition]:
    """Cut rows that define nothing into chunks, leaving out those with only brackets."""
    for start in rows[::CHUNK_LINES]:
        chunk = range(start, min(start + CHUNK_LINES, rows.stop))
        if worded := [row for row in chunk if re.search(r"\w", outline.code[row])]:
            first, last = worded[0], max(row for row in chunk if lines[row].strip())
            around = [block for block in outline.blocks if worded[-1] in block.lines]
            yield Definition(
                *(path, "", first + 1, first + 1, last + 1, lines),
                is_test=any(block.is_test for block in around),
                is_import=any(block.kind in ("import", "export") for block in around),
            )
