"""The outline of a Python module that parses."""

import ast
import re
from collections.abc import Iterator

from ..project.outline import Block, Outline
from . import python_source


def python_outline(text: str, tree: ast.Module) -> Outline:
    """The outline of a Python module, from its syntax tree."""
    code = [re.sub(r"(^|\s)#.*", "", line) for line in text.split("\n")]
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            for number in _lines_of(node):
                if number < len(code) and not code[number].lstrip().startswith(("def ", "class ")):
                    code[number] = ""
    return Outline(list(_python_blocks(tree.body, "")), code)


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
