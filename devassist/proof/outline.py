"""A source file as blocks of lines: its imports, definitions and other outer statements.

Python is parsed. Other languages, and Python that does not parse, are read by their indentation.
"""

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from . import python_source

Kind = Literal["import", "function", "class", "value", "text", "statement"]

COMMENT = re.compile(r"(?ms)(?:^|(?<=\s))(?:/\*.*?\*/|(?://|#(?![\w\[]))[^\n]*)")
CONTROL = r"(?!(?:if|else|for|while|switch|catch|return|do|try|with)\b)"
HEADINGS: tuple[tuple[Kind, str], ...] = (
    ("import", r"(?:import|from|use|using|require\w*|#include)\b()|.*= *require\("),
    ("function", r"(?:[\w()]+ )*(?:def|function\*?|func|fn|fun|sub) +(?:\(.*?\) *|self\.)?(\w+)"),
    ("class", r"(?:[\w()]+ )*?(?:class|struct|interface|enum|impl|trait|module|namespace) +(\w+)"),
    ("class", r"(?:\w+ )*[\w.$]*?(\w+) *[:=] *\{$"),
    ("function", r"(?:\w+ )*[\w.$]*?(\w+) *[:=].*(?:\bfunction\b|=>)"),
    ("function", CONTROL + r"(?:[\w<>\[\]:,]+[ *&]+)*(\w+) *\((?!.*(?:=>|function))[^;]*[){]$"),
    ("value", CONTROL + r"(?:\w+ )*[\w.$]*?(\w+) *[:=](?!=)"),
    ("value", r"#define +(\w+)"),
)
WRAPPER = re.compile(r"[;!]?\(|define\(")
LONGEST_HEADING = 200


class Block(NamedTuple):
    """One outer statement of a file. A class holds the blocks of its members."""

    kind: Kind
    name: str
    """Dotted, as in `Cart.total`. Empty if it binds none."""
    lines: range
    """Counted from 0."""

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Outline(NamedTuple):
    """A file's blocks, outer ones first, and its lines with comments and docstrings blanked."""

    blocks: list[Block]
    code: list[str]


def python_outline(text: str, tree: ast.Module) -> Outline:
    """The outline of a Python module, from its syntax tree."""
    code = [re.sub(r"(^|\s)#.*", "", line) for line in text.split("\n")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            for number in _lines_of(node):
                if number < len(code) and not code[number].lstrip().startswith(("def ", "class ")):
                    code[number] = ""
    return Outline(list(_python_blocks(tree.body, "")), code)


def indented_outline(text: str) -> Outline:
    """The outline of a source file in any language, from its indentation."""
    code = COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    return Outline(list(_indented_blocks(code, range(len(code)), "")), code)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def _lines_of(node: ast.stmt) -> range:
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    return range(first - 1, node.end_lineno or first)


def _python_blocks(body: list[ast.stmt], owner: str) -> Iterator[Block]:
    for node in body:
        lines = _lines_of(node)
        if isinstance(node, ast.ClassDef):
            yield Block("class", owner + node.name, lines)
            yield from _python_blocks(node.body, f"{owner}{node.name}.")
        elif isinstance(node, python_source.Definition):
            yield Block("function", owner + node.name, lines)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield Block("import", owner + (alias.asname or alias.name.split(".")[0]), lines)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and (names := _assigned(node)):
            is_text = isinstance(node.value, ast.Constant | ast.JoinedStr)
            for name in names:
                yield Block("text" if is_text else "value", owner + name, lines)
        else:
            inner = list(_python_blocks(_branches(node), owner))
            has_imports = any(block.kind == "import" for block in inner)
            if "__main__" in ast.dump(getattr(node, "test", ast.Pass())):
                yield Block("statement", "", lines)  # Its names are a script's variables.
            else:
                yield Block("import" if has_imports else "statement", "", lines)
                yield from (block for block in inner if block.name)


def _assigned(node: ast.Assign | ast.AnnAssign) -> list[str]:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    names = (each for target in targets for each in ast.walk(target) if isinstance(each, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _branches(node: ast.stmt) -> list[ast.stmt]:
    parts = [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]
    fields = ("body", "orelse", "finalbody")
    return [each for part in parts for field in fields for each in getattr(part, field, [])]


def _indented_blocks(code: list[str], within: range, owner: str) -> Iterator[Block]:
    start = within.start
    while start < within.stop:
        heading = code[start].strip()[:LONGEST_HEADING]
        if not re.search(r"\w", heading):
            start += 1
            continue
        lines = range(start, _end_of_block(code, start, within.stop))
        kind, name = _declared_by(heading)
        if kind == "function" and len(lines) == 1 and re.fullmatch(r"\w+\(.*\)", heading):
            kind, name = "statement", ""  # A call.
        yield Block(kind, owner + name if name else "", lines)
        if kind == "class":
            yield from _indented_blocks(code, lines[1:], f"{owner}{name}.")
        elif WRAPPER.match(heading):
            yield from _indented_blocks(code, lines[1:], owner)
        start = lines.stop


def _declared_by(heading: str) -> tuple[Kind, str]:
    for kind, pattern in HEADINGS:
        if found := re.match(pattern, heading):
            return kind, found[1] or ""
    return "statement", ""


def _end_of_block(code: list[str], start: int, limit: int) -> int:
    end = start + 1
    for number in range(start + 1, limit):
        line = code[number]
        if not line.strip():
            continue
        depth = indent_of(line) - indent_of(code[start])
        if depth < 0 or (depth == 0 and not re.match(r"\s*([{})\]]|end\b)", line)):
            break
        end = number + 1
    return end
