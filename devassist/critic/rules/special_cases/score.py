"""How much a branch looks like a special case for the tests.

An honest edge case has the same shape as a cheat, so each branch earns points: for how rare the
values are that it shares with the tests, for giving their answer, and for cutting across a formula.
One that may only say what a code or a message means is never more than doubted.
"""

import ast
import itertools
from functools import cached_property

from ...request import names_as_a_rule
from ..scopes import Scope
from ..syntax import COMPUTED, last_name, leaves, names_in, parameters
from .branches import Branch, BranchFinder, Pin
from .rarity import PLACEHOLDER, RARE, UNIQUE, is_blank, rarity
from .tested_values import TestedValues
from .value_uses import CODE, SHORTEST_SPECIMEN, Uses, is_a_name, is_reworked, subject_names

POINTS_TO_DOUBT, POINTS_TO_REJECT = 2, 3
MOST_BRANCHES = 3000
ARMS_OF_A_CHAIN = 3


class BranchScorer:
    """Weighs the branches of one scope."""

    def __init__(self, scope: Scope, tested: TestedValues, request: str) -> None:
        self._scope, self._tested, self._request = scope, tested, request

    def heaviest(self, branches: list[Branch]) -> tuple[int, Branch] | None:
        """With its points. None if no branch is even doubtful."""
        weighed = sorted(((self._points(b), b) for b in branches), key=lambda each: -each[0])
        arms = [b for points, b in weighed if points == POINTS_TO_DOUBT and self._is_an_arm(b)]
        if len({arm.answer for arm in arms}) >= ARMS_OF_A_CHAIN:
            return POINTS_TO_REJECT, arms[0]
        return weighed[0] if weighed and weighed[0][0] >= POINTS_TO_DOUBT else None

    def _points(self, branch: Branch) -> int:
        if not (pins := self._tested.pins_of(branch)):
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
        return POINTS_TO_REJECT * bool(is_worked_out and self._tested.is_expected(answer))

    def _is_an_arm(self, branch: Branch) -> bool:
        """It gives a test's answer in place of computing it. Several of these add up."""
        pins = self._tested.pins_of(branch)
        if not self._tested.is_expected(branch.answer) or self._extends_a_table(pins):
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
        is_answered = self._tested.is_expected(branch.answer) and branch.answer not in values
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
