"""Reading JSON and Python literals as models write them, where only one meaning is possible."""

import ast
import json
import re
import warnings
from typing import Any

from ..util.decode import without_repeated_keys

STRING = r'"(?:[^"\\]|\\.)*+"'
TRAILING_COMMA = re.compile(rf"({STRING})|,(?=\s*[}}\]])", re.DOTALL)
PYTHON_PIECE = re.compile(
    rf"""(?P<string>\"\"\"(?:\\.|[^\\])*?\"\"\"|'''(?:\\.|[^\\])*?'''|{STRING}|'(?:[^'\\]|\\.)*+')"""
    r"""|(?P<opens>[(\[{])|(?P<closes>[)\]}])|["']""",
    re.DOTALL,
)
JSON_WORDS = {"true": True, "false": False, "null": None}
UNREADABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def end_of_brackets(text: str, start: int) -> int | None:
    """Where the first bracket from `start` on is closed, if it ever is."""
    depth = 0
    for piece in PYTHON_PIECE.finditer(text, start):
        if piece.lastgroup is None:  # A string that never ends.
            return None
        depth += {"opens": 1, "closes": -1, "string": 0}[piece.lastgroup]
        if piece.lastgroup == "closes" and depth <= 0:
            return piece.end()
    return None


def loose_json(text: str) -> Any:
    """The value of JSON with raw line breaks, trailing commas or Python's quotes, or else None."""
    try:
        if re.match(r"[\s\[]*(\{\s*)?'", text):
            value = literal(expression(text))
        else:
            text = TRAILING_COMMA.sub(r"\1", text)
            value = json.loads(text, strict=False, object_pairs_hook=without_repeated_keys)
        return json.loads(json.dumps(value, allow_nan=False))  # Python's keys need not be text.
    except UNREADABLE:
        return None


def expression(text: str) -> ast.expr:
    """Parse Python, and run none of it. Raises one of `UNREADABLE`."""
    # Python would join 'f(' and ')', where a model has failed to escape the quotes of f('').
    if re.search(r"\0\s*\0", PYTHON_PIECE.sub(lambda p: "\0" if p["string"] else p[0], text)):
        raise ValueError("unescaped quotes")
    with warnings.catch_warnings(action="ignore"):  # Of escapes such as \d.
        return ast.parse(text.strip(), mode="eval").body


def literal(node: ast.expr) -> Any:
    """The value of a literal, which may use JSON's words. Raises one of `UNREADABLE`."""
    return ast.literal_eval(_JsonWords().visit(node))


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(JSON_WORDS[node.id]) if node.id in JSON_WORDS else node
