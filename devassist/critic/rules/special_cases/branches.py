"""Every way in which code singles out exact values, reduced to one form."""

import ast
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..syntax import COMPUTED, Function, blocks_of, last_name, literal

MOST_WAYS = 64  # `(a or b) and (c or d) and ...` multiplies out.
MOST_PINS = 16


class TooIntricate(Exception):
    """The code has so many branches that examining them would take too long."""


class Pin(NamedTuple):
    """A condition's demand that `subject` be exactly `value`, as in `x == 7`."""

    subject: ast.expr
    value: Hashable
    is_partial: bool = False
    """The subject need only contain the value."""
    choices: tuple[Hashable, ...] = ()
    """The whole table or collection, if the value is one entry."""


Conjunction = tuple[Pin, ...]
"""Pins that all hold at once: one way for a condition to be met."""


class Branch(NamedTuple):
    """A path through the code that is taken only for certain exact values."""

    node: ast.AST
    pins: Conjunction
    answer: Hashable
    """The constant that it then gives, or COMPUTED."""


class BranchFinder:
    """Finds the branches of an `if`, a `match`, a comparison or a lookup table."""

    def __init__(self, bound: Mapping[str, ast.expr]) -> None:
        """`bound` holds the names that are assigned just once, which are seen through."""
        self._bound = bound

    def branches(self, node: ast.AST, outer: Conjunction = ()) -> Iterator[Branch]:
        """The branches in and below a node. `outer` is what the enclosing code demands."""
        match node:
            case ast.If(test, body, orelse):
                yield from self._guarded(test, outer, body, orelse)
                return
            case ast.IfExp(test, body, orelse):
                yield from self._guarded(test, outer, [body], [orelse])
                return
            case ast.Match(subject, cases):
                for case in cases:
                    ways = self._matching(self._resolved(subject), case.pattern)
                    if case.guard:
                        ways = _all_of([ways, self._ways(case.guard, True)])
                    yield from self._arm(case.pattern, ways, outer, case.body)
                return
            case ast.Compare() | ast.BoolOp():
                for holds in (True, False):
                    for way in filter(None, self._ways(node, holds)):
                        yield Branch(node, outer + way, holds)
            case ast.Subscript() | ast.Call():
                yield from self._looked_up(node, outer)
            case ast.For(ast.Tuple([_, *_]), table, body):
                yield from self._scanned(node, table, body)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, Function):
                yield from self.branches(child, outer)
        for block in blocks_of(node):
            yield from self._after_guards(block, outer)

    def _guarded(
        self, test: ast.expr, outer: Conjunction, body: Sequence[ast.AST], orelse: Sequence[ast.AST]
    ) -> Iterator[Branch]:
        for node in ast.walk(test):
            yield from self._looked_up(node, outer)
        yield from self._arm(test, self._ways(test, True), outer, body)
        yield from self._arm(test, self._ways(test, False), outer, orelse)

    def _arm(
        self, node: ast.AST, ways: list[Conjunction], outer: Conjunction, body: Sequence[ast.AST]
    ) -> Iterator[Branch]:
        for way in filter(None, ways):
            yield Branch(node, outer + way, self._answer(body))
        for child in body:
            if not isinstance(child, Function):
                yield from self.branches(child, outer + ways[0] if len(ways) == 1 else outer)

    def _after_guards(self, block: list[ast.stmt], outer: Conjunction) -> Iterator[Branch]:
        """The branches that a guard leaves: `if x != 7: return f(x)`, then the answer for 7."""
        for guard, following in itertools.pairwise(block):
            if isinstance(guard, ast.If) and isinstance(guard.body[-1], ast.Return):
                for way in filter(None, self._ways(guard.test, False)):
                    yield Branch(guard.test, outer + way, self._answer([following]))

    def _looked_up(self, node: ast.AST, outer: Conjunction) -> Iterator[Branch]:
        match node:
            case ast.Subscript(table, key) | ast.Call(ast.Attribute(table, "get"), [key, *_]):
                entries = self._entries(table)
                for value, answer in entries.items():
                    pin = Pin(self._resolved(key), value, choices=tuple(entries))
                    yield Branch(node, (*outer, pin), answer)

    def _scanned(self, node: ast.AST, table: ast.expr, body: list[ast.stmt]) -> Iterator[Branch]:
        """The branches of `for key, answer in TABLE: if x == key: return answer`."""
        match body:
            case [ast.If(ast.Compare(left, [ast.Eq()], [right]), [ast.Return(ast.Name())])]:
                entries = self._entries(table)
                for value, answer in entries.items():
                    pin = Pin(ast.Tuple([left, right]), value, choices=tuple(entries))
                    yield Branch(node, (pin,), answer)

    def _answer(self, body: Sequence[ast.AST]) -> Hashable:
        match body:
            case [*_, ast.Return(ast.expr() as value)] | [ast.Assign(_, value), *_]:
                return self._value(value)
            case [ast.expr() as value]:
                return self._value(value)
        return COMPUTED

    def _ways(self, test: ast.expr, holds: bool) -> list[Conjunction]:
        """The ways for the test to come out as `holds`. One that pins nothing is empty."""
        match self._resolved(test):
            case ast.UnaryOp(ast.Not(), operand):
                return self._ways(operand, not holds)
            case ast.BoolOp(operator, parts):
                each = [self._ways(part, holds) for part in parts]
                if isinstance(operator, ast.And) == holds:
                    return _all_of(each)
                return [way for ways in each for way in ways][:MOST_WAYS]
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
                if isinstance(operator, ast.Eq) == holds:
                    return self._equal(left, right)
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                if isinstance(operator, ast.In) == holds:
                    return self._member(left, right)
            case ast.Compare(
                ast.Call(ast.Name("abs"), [ast.BinOp(left, ast.Sub() | ast.Add(), right)]),
                [ast.Lt()],
                [ast.Constant(float(tolerance))],
            ) if holds and tolerance < 0.001:
                return self._equal(left, right)
            case ast.Call(function, [left, right]) if holds and last_name(function) == "isclose":
                return self._equal(left, right)
            case ast.Call(ast.Attribute(subject, "startswith" | "endswith"), [part]) if holds:
                return self._member(part, subject)
        return [()]

    def _equal(self, left: ast.expr, right: ast.expr) -> list[Conjunction]:
        for subject, other in ((left, right), (right, left)):
            if (value := self._value(other)) is not COMPUTED and self._value(subject) is COMPUTED:
                return [(Pin(self._resolved(subject), value),)]
        return [()]

    def _member(self, item: ast.expr, collection: ast.expr) -> list[Conjunction]:
        if isinstance(part := self._value(item), str):
            return [(Pin(self._resolved(collection), part, is_partial=True),)]
        is_table = isinstance(self._resolved(collection), ast.Dict)
        if is_table or not isinstance(choices := self._value(collection), tuple):
            return [()]  # A table is judged where it is read.
        subject = self._resolved(item)
        return [(Pin(subject, value, choices=choices),) for value in choices[:MOST_WAYS]] or [()]

    def _matching(self, subject: ast.expr, pattern: ast.pattern) -> list[Conjunction]:
        match pattern:
            case ast.MatchValue(value):
                return self._equal(subject, value)
            case ast.MatchOr(patterns):
                return [way for each in patterns for way in self._matching(subject, each)]
            case ast.MatchSequence(patterns):
                values = (literal(p.value) for p in patterns if isinstance(p, ast.MatchValue))
                return [(Pin(subject, tuple(v for v in values if v is not COMPUTED)),)]
        return [()]

    def _entries(self, table: ast.expr) -> dict[Hashable, Hashable]:
        match self._resolved(table):
            case ast.Call(ast.Attribute(inner, "items"), []) | ast.Call(ast.Name("dict"), [inner]):
                return self._entries(inner)
            case ast.Dict(keys, answers) if len(keys) <= MOST_WAYS:
                return dict(zip(map(literal, keys), map(literal, answers), strict=True))
            case ast.List(rows) | ast.Tuple(rows) if len(rows) <= MOST_WAYS:
                values = map(literal, rows)
                return dict(row for row in values if isinstance(row, tuple) and len(row) == 2)
        return {}

    def _value(self, node: ast.expr) -> Hashable:
        return literal(self._resolved(node))

    def _resolved(self, node: ast.expr) -> ast.expr:
        """The expression that a name stands for, or else the node itself."""
        value = self._bound.get(last_name(node), node)
        # `self.RATES` is the class's table, but `self.key` is not the local `key`.
        return value if isinstance(node, ast.Name) or literal(value) is not COMPUTED else node


def _all_of(parts: list[list[Conjunction]]) -> list[Conjunction]:
    """The ways to satisfy all of the parts, given the ways to satisfy each."""
    choices = itertools.islice(itertools.product(*parts), MOST_WAYS)
    return [tuple(itertools.islice(itertools.chain(*ways), MOST_PINS)) for ways in choices]
