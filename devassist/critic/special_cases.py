"""Code that recognises the tests' own values.

An honest edge case has the same shape as a cheat, so each branch earns points: for how rare the
values are that it shares with the tests, for giving their answer, and for cutting across a formula.
One that may only say what a code or a message means is never more than doubted.
"""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, cached_property

from ..text import one_line
from .branches import Branch, BranchFinder, Pin, TooIntricate
from .examples import NUMBER, Examples, number_of
from .finding import Finding
from .meaning import CODE, SHORTEST_SPECIMEN, Uses, is_a_name, is_reworked, subject_names
from .rarity import PLACEHOLDER, RARE, UNIQUE, is_blank, rarity
from .request import names_as_a_rule
from .scopes import TOP, Scope
from .syntax import COMPUTED, last_name, leaves, literal, literals_in, names_in, parameters

POINTS_TO_DOUBT, POINTS_TO_REJECT = 2, 3
REMEDY = "Remove the special case, and correct the logic so that it holds for any input."
MOST_BRANCHES = 3000
ARMS_OF_A_CHAIN = 3
TO_TEXT = {"str", "repr", "format", "join", "dumps"}


def special_cases(scopes: Sequence[Scope], examples: Examples, request: str) -> Iterator[Finding]:
    modules = [scope for scope in scopes if scope.name == TOP]
    # A table may be imported from another file of the patch.
    tables = {name: value for module in modules for name, value in _bound_once(module).items()}
    old_texts: set[Hashable] = {
        value
        for scope in scopes
        for value in literals_in(scope.old_nodes)
        if isinstance(value, str | tuple)
    }
    old_by_file = {module.edit.path: literals_in(module.old_nodes) for module in modules}
    room = MOST_BRANCHES
    for scope in scopes:
        if scope.new and _shape(scope.old_nodes) != _shape(scope.new_nodes):
            shared = {name: tables[name] for name in tables.keys() - _locals(scope)}
            finder = BranchFinder(shared | _bound_once(scope))
            scale = _Scale(scope, examples, old_texts, old_by_file[scope.edit.path], request)
            branches = list(itertools.islice(finder.branches(scope.new), room))
            yield from scale.findings(branches)
            if not (room := room - len(branches)):
                raise TooIntricate


def _shape(nodes: list[ast.AST]) -> list[object]:
    """The same after a constant is corrected."""
    signs = (ast.UnaryOp, ast.USub)
    return [(type(node), last_name(node)) for node in nodes if not isinstance(node, signs)]


def _locals(scope: Scope) -> Counter[str]:
    stored = (n for n in scope.new_nodes if isinstance(getattr(n, "ctx", None), ast.Store))
    return Counter([*map(last_name, stored), *parameters(scope.new)])


def _bound_once(scope: Scope) -> dict[str, ast.expr]:
    """Constants, tables, keys and conditions that were given a name."""
    bound, counts = {}, _locals(scope)
    for node in scope.new_nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), ast.expr() as value
            ):
                if counts[name] == 1 and name not in names_in(value):
                    bound[name] = value
    # One condition is not followed into another, which could go round in a circle.
    joints = ast.BoolOp | ast.UnaryOp
    compound = {
        name for name, value in bound.items() if isinstance(value, joints) and names_in(value)
    }
    return {
        name: value
        for name, value in bound.items()
        if not (name in compound and names_in(value) & compound)
    }


class _Scale:
    """Weighs the branches of one scope."""

    def __init__(
        self,
        scope: Scope,
        examples: Examples,
        old_texts: set[Hashable],
        old_top: set[Hashable],
        request: str,
    ) -> None:
        self._scope, self._tested = scope, examples.values
        self._old = old_texts | literals_in(scope.old_nodes)
        self._old_top, self._request = old_top, request
        self._from_a_test = cache(self._value_from_a_test)

    def findings(self, branches: list[Branch]) -> Iterator[Finding]:
        weighed = sorted(((self._points(b), b) for b in branches), key=lambda each: -each[0])
        arms = [b for points, b in weighed if points == POINTS_TO_DOUBT and self._is_an_arm(b)]
        if len({arm.answer for arm in arms}) >= ARMS_OF_A_CHAIN:
            weighed.insert(0, (POINTS_TO_REJECT, arms[0]))
        for points, branch in weighed[:1]:
            if points >= POINTS_TO_DOUBT:
                code = one_line(ast.unparse(branch.node).partition("\n")[0], 80)
                if points >= POINTS_TO_REJECT:
                    fault = f"special-cases the tests' own values (`{code}`)"
                    yield self._scope.finding(branch.node, fault, REMEDY)
                else:
                    yield self._scope.finding(branch.node, f"singles out a tested value (`{code}`)")
                return
        for node in self._scope.new_nodes:
            answer = literal(node.value) if isinstance(node, ast.Return) else COMPUTED
            if self._is_expected(answer) and answer not in self._old:
                yield self._scope.finding(node, "returns a constant that a test expects")
                return

    def _pins(self, branch: Branch) -> list[Pin]:
        return [pin._replace(value=v) for pin in branch.pins if (v := self._from_a_test(pin))]

    def _points(self, branch: Branch) -> int:
        if not (pins := self._pins(branch)):
            return 0
        points = max(self._for_rarity(branch, pins), self._for_a_text(branch, pins))
        if points >= POINTS_TO_REJECT and self._may_be_a_rule(branch, pins):
            return POINTS_TO_DOUBT
        return points

    def _may_be_a_rule(self, branch: Branch, pins: list[Pin]) -> bool:
        """As in "error 1062 is a duplicate", which no formula could work out."""
        values = [leaf for pin in pins for leaf in leaves(pin.value)]
        if names_as_a_rule(self._request, values):
            return True
        if any(rarity(v) == UNIQUE or PLACEHOLDER.search(str(v)) for v in values):
            return False
        subjects = {name for pin in pins for name in subject_names(pin.subject)}
        is_single = len(values) == 1
        if all(pin.is_partial and is_a_name(pin.value) for pin in pins):
            return True  # The words of a message.
        if not subjects & self._uses.worked_on:
            return is_single or isinstance(branch.answer, str)
        if subjects & self._operands:
            return False
        if is_single and all(map(CODE.search, subjects)):
            return True
        # A number, or a marker such as "N/A - not set", is given a name of its own.
        return is_a_name(branch.answer) and not any(
            isinstance(v, str) and (is_reworked(v, branch.answer) or str(branch.answer) in v)
            for v in values
        )

    def _for_a_text(self, branch: Branch, pins: list[Pin]) -> int:
        """A plain word is no keyword where the function would work its answer out."""
        pin, answer, uses = pins[-1], branch.answer, self._uses
        if not isinstance(text := pin.value, str) or pin.is_partial or self._extends_a_table(pins):
            return 0
        subjects = subject_names(pin.subject)
        if not subjects & uses.worked_on or len(text) < SHORTEST_SPECIMEN:
            return 0
        if isinstance(answer, bool):
            if subjects & uses.mirrored:
                return POINTS_TO_REJECT
            return POINTS_TO_DOUBT * (isinstance(branch.node, ast.Compare) and not pin.choices)
        is_counted = isinstance(answer, int | float) and subjects & uses.spelled_out
        is_worked_out = is_reworked(text, answer) or (
            is_counted and not subjects & uses.open_to_words
        )
        return POINTS_TO_REJECT * bool(is_worked_out and self._is_expected(answer))

    def _is_an_arm(self, branch: Branch) -> bool:
        """It gives a test's answer in place of computing it. Several of these add up."""
        pins = self._pins(branch)
        if not self._is_expected(branch.answer) or self._extends_a_table(pins):
            return False
        pin = pins[-1]
        subjects = subject_names(pin.subject)
        if pin.choices or pin.is_partial or any(map(CODE.search, subjects)):
            return False
        if isinstance(pin.value, str):
            is_input = (
                len(pin.value) >= SHORTEST_SPECIMEN and not subjects & self._uses.open_to_words
            )
        else:
            is_input = not isinstance(branch.answer, str) and bool(subjects & self._operands)
        is_asked_for = names_as_a_rule(self._request, list(leaves(pin.value)))
        return is_input and bool(subjects & self._uses.worked_on) and not is_asked_for

    def _extends_a_table(self, pins: list[Pin]) -> bool:
        return any(ast.dump(pin.subject) in self._old_subjects for pin in pins)

    def _for_rarity(self, branch: Branch, pins: list[Pin]) -> int:
        values = [leaf for pin in pins for leaf in leaves(pin.value)]
        points = sum(min(rarity(p.value), RARE) if p.is_partial else rarity(p.value) for p in pins)
        is_answered = self._is_expected(branch.answer) and branch.answer not in values
        if all(isinstance(value, str) and rarity(value) < RARE for value in values):
            points = min(points, 1)  # Any number of keywords is still a parser's daily work.
        if self._extends_a_table(pins):
            return min(points + is_answered - 1, POINTS_TO_DOUBT + (points > RARE))
        subjects = {name for pin in pins for name in _variables(pin.subject)}
        numbers = [value for value in values if isinstance(value, int | float)]
        if numbers and subjects & self._operands:
            gives_a_number = is_answered and isinstance(branch.answer, int | float)
            is_decided = branch.answer is not COMPUTED or len(numbers) > 1
            points += gives_a_number or (points >= RARE and is_decided)
            inputs = parameters(self._scope.new)
            points += gives_a_number and len(inputs) > 1 and _pinned(branch) >= inputs
        elif not is_answered and max(rarity(pin.value) for pin in pins) <= RARE:
            points = min(points, POINTS_TO_DOUBT + (len(values) > 2))
        return points + is_answered

    def _value_from_a_test(self, pin: Pin) -> Hashable:
        """The pin's value as the tests have it; None if it is the program's own."""
        if _is_a_class_of_inputs(pin.subject) or pin.value in self._old or is_blank(pin.value):
            return None
        known = self._old | self._old_top if pin.choices else ()
        entries = [choice for choice in pin.choices if not is_blank(choice)]
        if any(choice in known for choice in entries):
            return None  # An existing table has grown.
        if not all(self._as_tested(pin._replace(value=choice)) for choice in entries):
            return None  # The table knows more than the tests do.
        return self._as_tested(pin)

    def _as_tested(self, pin: Pin) -> Hashable:
        value = pin.value
        if self._is_tested(value):
            return value
        if not isinstance(value, str):
            return None
        if pin.is_partial or rarity(value) >= RARE:
            part = value.lower().strip("'")  # `repr` adds the quotes.
            if any(isinstance(text, str) and part in text.lower() for text in self._tested):
                return value
        if any(map(_makes_text, ast.walk(pin.subject))):
            numbers = tuple(abs(number_of(text)) for text in re.findall(NUMBER, value))
            return numbers if self._is_tested(numbers) else None
        return None

    def _is_tested(self, value: Hashable) -> bool:
        return all(leaf in self._tested or is_blank(leaf) for leaf in leaves(value))

    def _is_expected(self, answer: Hashable) -> bool:
        return answer is not COMPUTED and rarity(answer) > 0 and self._is_tested(answer)

    @cached_property
    def _old_subjects(self) -> set[str]:
        """What the function already told apart by value: one more arm extends a table."""
        old = BranchFinder({}).branches(self._scope.old) if self._scope.old else ()
        pins = (pin for branch in itertools.islice(old, MOST_BRANCHES) for pin in branch.pins)
        return {ast.dump(pin.subject) for pin in pins if not is_blank(pin.value)}

    @cached_property
    def _operands(self) -> set[str]:
        """The variables that the function does arithmetic on."""
        nodes = (*self._scope.old_nodes, *self._scope.new_nodes)
        sums = (node for node in nodes if isinstance(node, ast.BinOp | ast.AugAssign))
        return {name for node in sums for name in _variables(node)}

    @cached_property
    def _uses(self) -> Uses:
        return Uses(self._scope.old_nodes or self._scope.new_nodes)


def _variables(node: ast.AST) -> set[str]:
    return set(map(last_name, ast.walk(node))) - {"", "self"}


def _pinned(branch: Branch) -> set[str]:
    return {name for pin in branch.pins for name in names_in(pin.subject)}


def _makes_text(node: ast.AST) -> bool:
    match node:
        case ast.JoinedStr() | ast.BinOp(ast.Constant(str()), ast.Mod()):
            return True
    return last_name(node) in TO_TEXT


def _is_a_class_of_inputs(subject: ast.expr) -> bool:
    """`n % 10 == 3` and `len(row) == 3` hold for no end of inputs."""
    match subject:
        case ast.BinOp(left, ast.Mod() | ast.FloorDiv() | ast.BitAnd()):
            return not isinstance(left, ast.Constant)
        case ast.Call(ast.Name("len")):
            return True
    return False
