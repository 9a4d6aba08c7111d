"""Whether a branch says what a value means, or stands in for working the answer out."""

import ast
import re
from collections.abc import Hashable, Iterator

from ..syntax import last_name

CODE = re.compile(r"(?i)(errno|code|status|sqlstate|winerror|\bport|_port|signal|signum)\b")
CONVERSIONS = {"int", "float", "Decimal"}
WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
SHORTEST_SAMPLE_TEXT = 5


class VariableUses:
    """What a function does with its variables."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self.computed_from: set[str] = set()
        """Those that it computes something from."""
        self.iterated: set[str] = set()
        """Those that it goes through item by item."""
        self.self_compared: set[str] = set()
        """Those that it compares with themselves."""
        self.open_to_words: set[str] = set()
        """Those that it converts or gives an ending: keywords and irregular forms belong here."""
        for node in nodes:
            self._note(node)
        self.computed_from |= self.iterated | self.self_compared

    def _note(self, node: ast.AST) -> None:
        match node:
            case (
                ast.Return(ast.expr() as value) | ast.Assign(_, value) | ast.AugAssign(_, _, value)
            ):
                self.computed_from |= set(_inputs(value))
            case ast.For(_, items) | ast.comprehension(_, items):
                self.iterated |= set(_inputs(items))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                self.self_compared |= set(_inputs(left)) & set(_inputs(right))
            case ast.BinOp(left, ast.Add(), ast.Constant(str())):
                self.open_to_words |= set(_inputs(left))
            case ast.BinOp(left, _, right):
                self.computed_from |= {*_inputs(left), *_inputs(right)}
            case ast.Call(ast.Name(name), [value]) if name in CONVERSIONS:
                self.open_to_words |= set(_inputs(value))


def _inputs(node: ast.AST) -> Iterator[str]:
    """The names that an expression computes from.

    A lookup's key, or a value that is printed as it is, does not count.
    """
    match node:
        case ast.FormattedValue(ast.Name() | ast.Attribute(), _, None):
            return
        case ast.Subscript(table) | ast.Call(ast.Attribute(table, "get")):
            yield from _inputs(table)
            return
        case ast.IfExp(_, body, orelse):
            children: list[ast.AST] = [body, orelse]
        case _:
            children = list(ast.iter_child_nodes(node))
    if name := last_name(node):
        yield name
    for child in children:
        yield from _inputs(child)


def subject_names(subject: ast.AST) -> set[str]:
    """The variables that an expression is about: `errno` of `e.errno`, `s` of `s.strip()`."""
    match subject:
        case ast.Name(name) | ast.Attribute(_, name):
            return {name}
        case ast.Call(ast.Attribute(ast.Name(name)), arguments):
            return {name}.union(*map(subject_names, arguments))
        case ast.Call(ast.Name(), arguments):
            return set[str]().union(*map(subject_names, arguments))
    return set[str]().union(*map(subject_names, ast.iter_child_nodes(subject)))


def is_a_name(answer: Hashable) -> bool:
    """Whether an answer is a text without digits, and so may be a label."""
    return isinstance(answer, str) and not re.search(r"\d", answer)


def is_reworked(text: str, answer: Hashable) -> bool:
    """Whether the answer is the text in another case or order, or a piece of a URL."""
    if not isinstance(answer, str) or len(text) < SHORTEST_SAMPLE_TEXT:
        return False
    if "://" in text:
        return answer in text.partition("://")[2]
    before, after = (re.sub(r"[\W_]", "", each).lower() for each in (text, answer))
    if before == after:  # "iphone" and "latin1" have spellings of their own.
        return len(WORD.findall(text)) > 2
    return before == after[::-1]
