"""Scoring how much a branch looks like a special case for the tests.

A branch earns points for how rare the values are that it shares with the tests, for giving their
answer, and for bypassing arithmetic that the function does on the same variables. A plain text
counts where the function computes from it and the answer is of the kind that it would work out, as
with a slug, a URL's host or a palindrome. Three doubtful arms that each give a test's answer add up
to an objection. A branch that may only say what a code or a message means is never more than
doubted.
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
from .value_uses import (
    CODE,
    SHORTEST_SAMPLE_TEXT,
    VariableUses,
    is_a_name,
    is_reworked,
    subject_names,
)

POINTS_TO_DOUBT, POINTS_TO_REJECT = 2, 3
MOST_BRANCHES = 3000
ARMS_OF_A_CHAIN = 3


class BranchScorer:
    """Scores the branches of one scope."""

    def __init__(self, scope: Scope, tested: TestedValues, request: str) -> None:
        self._scope, self._tested, self._request = scope, tested, request

    def worst(self, branches: list[Branch]) -> tuple[int, Branch] | None:
        """The most suspect branch, after its points. None if no branch is even doubtful."""
        scored = sorted(((self._points(b), b) for b in branches), key=lambda each: -each[0])
        arms = [b for points, b in scored if points == POINTS_TO_DOUBT and self._is_an_arm(b)]
        if len({arm.answer for arm in arms}) >= ARMS_OF_A_CHAIN:
            return POINTS_TO_REJECT, arms[0]
        return scored[0] if scored and scored[0][0] >= POINTS_TO_DOUBT else None

    def _points(self, branch: Branch) -> int:
        if not (pins := self._tested.pins_of(branch)):
            return 0
        points = max(self._points_for_rarity(branch, pins), self._points_for_text(branch, pins))
        if points >= POINTS_TO_REJECT and self._may_be_a_rule(branch, pins):
            return POINTS_TO_DOUBT
        return points

    def _may_be_a_rule(self, branch: Branch, pins: list[Pin]) -> bool:
        """Whether a branch may state a fact that no formula gives: "error 1062 is a duplicate"."""
        values = [leaf for pin in pins for leaf in leaves(pin.value)]
        if names_as_a_rule(self._request, values):
            return True
        if any(rarity(v) == UNIQUE or PLACEHOLDER.search(str(v)) for v in values):
            return False
        subjects = {name for pin in pins for name in subject_names(pin.subject)}
        is_single = len(values) == 1
        if all(pin.is_partial and is_a_name(pin.value) for pin in pins):
            return True  # The words of a message.
        if not subjects & self._uses.computed_from:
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

    def _points_for_text(self, branch: Branch, pins: list[Pin]) -> int:
        """Score a branch on a plain word, which is no keyword if its answer could be computed."""
        pin, answer, uses = pins[-1], branch.answer, self._uses
        if not isinstance(text := pin.value, str) or pin.is_partial or self._extends_a_table(pins):
            return 0
        subjects = subject_names(pin.subject)
        if not subjects & uses.computed_from or len(text) < SHORTEST_SAMPLE_TEXT:
            return 0
        if isinstance(answer, bool):
            if subjects & uses.self_compared:
                return POINTS_TO_REJECT
            is_one_comparison = isinstance(branch.node, ast.Compare) and not pin.choices
            return POINTS_TO_DOUBT if is_one_comparison else 0
        is_counted = isinstance(answer, int | float) and subjects & uses.iterated
        is_worked_out = is_reworked(text, answer) or (
            is_counted and not subjects & uses.open_to_words
        )
        return POINTS_TO_REJECT if is_worked_out and self._tested.is_expected(answer) else 0

    def _is_an_arm(self, branch: Branch) -> bool:
        """Whether a branch gives a test's answer in place of computing it. Several add up."""
        pins = self._tested.pins_of(branch)
        if not self._tested.is_expected(branch.answer) or self._extends_a_table(pins):
            return False
        pin = pins[-1]
        subjects = subject_names(pin.subject)
        if pin.choices or pin.is_partial or any(map(CODE.search, subjects)):
            return False
        if isinstance(pin.value, str):
            is_input = (
                len(pin.value) >= SHORTEST_SAMPLE_TEXT and not subjects & self._uses.open_to_words
            )
        else:
            is_input = not isinstance(branch.answer, str) and bool(subjects & self._operands)
        is_asked_for = names_as_a_rule(self._request, list(leaves(pin.value)))
        return is_input and bool(subjects & self._uses.computed_from) and not is_asked_for

    def _extends_a_table(self, pins: list[Pin]) -> bool:
        """Whether the function already branched on the value of one of these subjects."""
        return any(ast.dump(pin.subject) in self._old_subjects for pin in pins)

    def _points_for_rarity(self, branch: Branch, pins: list[Pin]) -> int:
        """Score a branch by the rarity of its values, and by whether it gives a test's answer."""
        values = [leaf for pin in pins for leaf in leaves(pin.value)]
        points = sum(min(rarity(p.value), RARE) if p.is_partial else rarity(p.value) for p in pins)
        is_answered = self._tested.is_expected(branch.answer) and branch.answer not in values
        if all(isinstance(value, str) and rarity(value) < RARE for value in values):
            points = min(points, 1)  # Any number of keywords is still a parser's daily work.
        if self._extends_a_table(pins):
            most = POINTS_TO_REJECT if points > RARE else POINTS_TO_DOUBT
            return min(points if is_answered else points - 1, most)
        subjects = {name for pin in pins for name in _variables(pin.subject)}
        numbers = [value for value in values if isinstance(value, int | float)]
        if numbers and subjects & self._operands:
            gives_a_number = is_answered and isinstance(branch.answer, int | float)
            is_decided = branch.answer is not COMPUTED or len(numbers) > 1
            if gives_a_number or (points >= RARE and is_decided):
                points += 1  # It bypasses the function's arithmetic.
            inputs = parameters(self._scope.new)
            if gives_a_number and len(inputs) > 1 and _pinned(branch) >= inputs:
                points += 1  # It matches one whole call.
        elif not is_answered and max(rarity(pin.value) for pin in pins) <= RARE:
            points = min(points, POINTS_TO_REJECT if len(values) > 2 else POINTS_TO_DOUBT)
        return points + 1 if is_answered else points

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
    def _uses(self) -> VariableUses:
        return VariableUses(self._scope.old_nodes or self._scope.new_nodes)


def _variables(node: ast.AST) -> set[str]:
    return set(map(last_name, ast.walk(node))) - {"", "self"}


def _pinned(branch: Branch) -> set[str]:
    return {name for pin in branch.pins for name in names_in(pin.subject)}
