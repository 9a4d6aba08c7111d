"""Makes one-statement slips in correct code. A kind is named for what its fix must mend."""

import ast
import itertools
import re
import warnings
from collections import defaultdict
from typing import NamedTuple

from syntax import FUNCTIONS, SCOPES, owner, same_tree

# The first nine are a public study's percentages; the others share the remainder by our guess.
WEIGHTS = {
    "identifier": 16,
    "operand": 12,
    "missing argument": 10,
    "function name": 9,
    "wrapping call": 8,
    "attribute": 7,
    "number": 7,
    "stricter condition": 5,
    "operator": 2,
    "off by one": 4,
    "swapped arguments": 3,
    "missing guard": 3,
    "missing statement": 3,
    "truthiness": 3,
    "missing return": 2,
    "exception type": 2,
    "string": 2,
    "regular expression": 2,
}
OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.FloorDiv: ast.Div,
    ast.Mod: ast.FloorDiv,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
BOUNDS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
EXCEPTIONS = ["ValueError", "TypeError", "KeyError", "IndexError", "AttributeError", "RuntimeError"]
REGEX = re.compile(r"\\[dswb]|\[\^|\(\?|\][+*{]")
REGEX_SLIPS = [
    ("+", "*"),
    ("*", "+"),
    ("+", ""),
    ("?", ""),
    ("$", ""),
    (r"\d", r"\w"),
    (r"\s", " "),
]
ATOMS = (ast.Name, ast.Attribute, ast.Constant, ast.Subscript, ast.Call)


class Slip(NamedTuple):
    """Bytes start to end of a file become text."""

    start: int
    end: int
    text: str

    def apply(self, source):
        return source[: self.start] + self.text.encode() + source[self.end :]


def expressions(node):
    """A statement's own expressions, without its blocks and annotations."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns"):
            continue
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt):
                yield child
                yield from expressions(child)


def operands(node):
    match node:
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.BoolOp():
            return node.values
    return []


def changed(node, **fields):
    return ast.unparse(type(node)(**dict(ast.iter_fields(node)) | fields))


class Module:
    """Every slip that a file offers: `places[kind][statement]` lists (node, possible texts)."""

    def __init__(self, source):
        self.source, self.tree = source, ast.parse(source)
        self.offsets = [0, *itertools.accumulate(map(len, source.splitlines(keepends=True)))]
        nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self.callees, self.attributes = defaultdict(set), defaultdict(set)
        for node in nodes:
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                self.callees[None, len(node.args)].add(node.func.id)
            elif isinstance(node, ast.Attribute):
                self.siblings(node).add(node.attr)
        self.places = defaultdict(lambda: defaultdict(list))
        for statement in nodes:
            if isinstance(statement, ast.stmt) and not self.is_inert(statement):
                for kind, node, texts in self.of_statement(statement):
                    if texts := sorted(set(texts) - {self.text(node)}):
                        self.places[kind][statement].append((node, texts))

    def is_inert(self, statement):
        is_prose = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        return is_prose or isinstance(statement, SCOPES)

    def is_called(self, node):
        return getattr(self.parent[node], "func", None) is node

    def siblings(self, node):
        """Attributes that the file uses in the same way, on the same object."""
        receiver = ast.unparse(node.value)
        if self.is_called(node):
            return self.callees[receiver, None]
        return self.attributes[receiver]

    def span(self, node):
        return (
            self.offsets[node.lineno - 1] + node.col_offset,
            self.offsets[node.end_lineno - 1] + node.end_col_offset,
        )

    def text(self, node):
        return self.source[slice(*self.span(node))].decode(errors="replace")

    def earlier(self, statement):
        """The nodes of the enclosing function, or else the statement, up to the statement's end."""
        scope = statement
        while scope is not None and not isinstance(scope, FUNCTIONS):
            scope = self.parent.get(scope)
        nodes = ast.walk(scope or statement)
        return [n for n in nodes if getattr(n, "lineno", 1e9) <= statement.lineno]

    def of_statement(self, statement):
        match statement:
            case ast.Return(value=value) if value and not isinstance(value, ast.Constant):
                yield "missing return", statement, [self.text(statement)[6:].lstrip()]
            case ast.If(
                body=[ast.Return() | ast.Raise() | ast.Continue() | ast.Assign()], orelse=[]
            ):
                is_guard = re.search(r"^not |is None|== 0|== ''", ast.unparse(statement.test))
                if is_guard and self.text(statement).startswith("if"):
                    yield "missing guard", statement, [""]
            case ast.Assign() | ast.AugAssign() | ast.Expr() | ast.Break() | ast.Continue():
                yield "missing statement", statement, [""]
        earlier = self.earlier(statement)
        names = {n.arg for n in earlier if isinstance(n, ast.arg)} | {
            n.id
            for n in earlier
            if isinstance(n, ast.Name)
            and isinstance(n.ctx, ast.Store)
            and n.lineno < statement.lineno
        }
        names -= {"self", "cls", "_"}
        values = {ast.unparse(o) for n in earlier for o in operands(n) if isinstance(o, ATOMS)}
        for node in expressions(statement):
            yield from self.of_names(node, names, values)
            yield from self.of_logic(node)
            if isinstance(node, ast.Call):
                yield from self.of_call(node)
            elif isinstance(node, ast.Constant):
                yield from self.of_constant(node)

    def of_names(self, node, names, values):
        for operand in operands(node):
            yield "operand", operand, values | names
        match node:
            case ast.Name(id=name) if name.endswith("Error"):
                yield "exception type", node, EXCEPTIONS
            case ast.Name(id=name) if self.is_called(node):
                yield "function name", node, self.callees[None, len(self.parent[node].args)]
            case ast.Name(id=name) if name in names:
                yield "identifier", node, names
            case ast.Attribute(attr=name):
                stem = self.text(node).removesuffix(name)
                kind = "function name" if self.is_called(node) else "attribute"
                yield kind, node, [stem + other for other in self.siblings(node)]

    def of_logic(self, node):
        match node:
            case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in OPERATORS:
                yield "operator", node, [changed(node, op=OPERATORS[type(op)]())]
            case ast.Compare(ops=[op]) if type(op) in OPERATORS:
                yield "operator", node, [changed(node, ops=[OPERATORS[type(op)]()])]
        match node:
            case ast.BoolOp(op=ast.And(), values=values):
                fewer = itertools.combinations(values, len(values) - 1)
                yield "stricter condition", node, [changed(node, values=list(v)) for v in fewer]
            case ast.Compare(ops=[op]) if type(op) in BOUNDS:
                yield "off by one", node, [changed(node, ops=[BOUNDS[type(op)]()])]
            case ast.BinOp(op=ast.Add() | ast.Sub(), right=ast.Constant(value=1)):
                yield "off by one", node, [self.text(node.left)]
            case ast.Compare(ops=[ast.Is()], comparators=[ast.Constant(value=None)]):
                yield "truthiness", node, [f"not {self.text(node.left)}"]
            case ast.Compare(ops=[ast.IsNot()], comparators=[ast.Constant(value=None)]):
                yield "truthiness", node, [self.text(node.left)]
            case ast.UnaryOp(op=ast.Not(), operand=ast.Name() | ast.Attribute()):
                yield "truthiness", node, [f"{self.text(node.operand)} is None"]
            case ast.Name() | ast.Attribute() if getattr(self.parent[node], "test", None) is node:
                yield "truthiness", node, [f"{self.text(node)} is not None"]

    def of_call(self, node):
        args, keywords = node.args, node.keywords
        fewer = [changed(node, keywords=[k for k in keywords if k is not o]) for o in keywords]
        if len(args) > 1 or (args and isinstance(node.func, ast.Attribute)):
            fewer.append(changed(node, args=args[:-1]))
        yield "missing argument", node, fewer
        swaps = [
            [*args[:i], b, a, *args[i + 2 :]] for i, (a, b) in enumerate(itertools.pairwise(args))
        ]
        yield "swapped arguments", node, [changed(node, args=swap) for swap in swaps]
        if not isinstance(self.parent[node], ast.Expr | ast.Raise) and not keywords:
            if len(args) == 1 and isinstance(node.func, ast.Name):
                yield "wrapping call", node, [self.text(args[0])]
            elif not args and isinstance(node.func, ast.Attribute):
                yield "wrapping call", node, [self.text(node.func.value)]

    def of_constant(self, node):
        value, text = node.value, self.text(node)
        if type(value) in (int, float):
            others = [value + 1, abs(value - 1), *([value * 10, value * 2] if value > 2 else [])]
            yield "number", node, map(repr, others)
        elif isinstance(value, str) and value and not isinstance(self.parent[node], ast.JoinedStr):
            if REGEX.search(value):
                slips = [
                    text[: found.start()] + new + text[found.end() :]
                    for old, new in REGEX_SLIPS
                    for found in re.finditer(re.escape(old), text)
                ]
                yield "regular expression", node, slips
            elif len(value) <= 40:
                others = {value[:-1], value[1:], value.lower(), value.strip(), value + " "}
                yield "string", node, map(repr, others - {value})

    def draw(self, kind, statement, random):
        """One slip of that kind in that statement, or None if the one drawn is no valid change."""
        node, texts = random.choice(self.places[kind][statement])
        start, end = self.span(node)
        if node is not statement and not same_tree(
            f"({self.text(node)})", f"({ast.unparse(node)})"
        ):
            return None  # Before Python 3.12, positions inside f-strings can be wrong.
        if not (text := random.choice(texts)):
            start, end = self.offsets[node.lineno - 1], self.offsets[node.end_lineno]
        slip = Slip(start, end, text)
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(slip.apply(self.source), "slip", "exec")
                return None if same_tree(slip.apply(self.source), self.source) else slip
        except SyntaxError:
            return None

    def describe(self, statement, slip):
        """Where the slip is, and its lines before and after."""
        first = self.source.count(b"\n", 0, slip.start)
        last = self.source.count(b"\n", 0, slip.end - 1)
        start, end = self.offsets[first], self.offsets[last + 1]
        buggy = self.source[start : slip.start] + slip.text.encode() + self.source[slip.end : end]
        return {
            "line": first + 1,
            "function": owner(self.tree, statement.lineno),
            "true": self.source[start:end].decode().strip(),
            "buggy": buggy.decode().strip(),
        }
