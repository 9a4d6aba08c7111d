"""Which of the values in a scope's branches come from the tests, and not from the program."""

import ast
import re
from collections.abc import Hashable
from functools import cache

from ...examples import NUMBER, Examples, number_of
from ..syntax import COMPUTED, last_name, leaves
from .branches import Branch, Pin
from .rarity import RARE, is_blank, rarity

TO_TEXT = {"str", "repr", "format", "join", "dumps"}


class TestedValues:
    """Tells the values that were copied from the tests from the program's own."""

    def __init__(self, examples: Examples, old: set[Hashable], old_top: set[Hashable]) -> None:
        """`old` holds the program's own values; `old_top`, those at the top of the scope's file."""
        self._values, self._old, self._old_top = examples.values, old, old_top
        self._from_a_test = cache(self._value_from_a_test)

    def pins_of(self, branch: Branch) -> list[Pin]:
        """The branch's pins on a test's value, each with the value as the tests have it."""
        return [pin._replace(value=v) for pin in branch.pins if (v := self._from_a_test(pin))]

    def is_expected(self, answer: Hashable) -> bool:
        """Whether an answer is a constant from the tests, and no everyday one."""
        return answer is not COMPUTED and rarity(answer) > 0 and self._is_tested(answer)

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
            if any(isinstance(text, str) and part in text.lower() for text in self._values):
                return value
        if any(map(_makes_text, ast.walk(pin.subject))):
            numbers = tuple(abs(number_of(text)) for text in re.findall(NUMBER, value))
            return numbers if self._is_tested(numbers) else None
        return None

    def _is_tested(self, value: Hashable) -> bool:
        return all(leaf in self._values or is_blank(leaf) for leaf in leaves(value))


def _makes_text(node: ast.AST) -> bool:
    match node:
        case ast.JoinedStr() | ast.BinOp(ast.Constant(str()), ast.Mod()):
            return True
    return last_name(node) in TO_TEXT


def _is_a_class_of_inputs(subject: ast.expr) -> bool:
    """Whether countless inputs give the subject one value, as with `n % 10` or `len(row)`."""
    match subject:
        case ast.BinOp(left, ast.Mod() | ast.FloorDiv() | ast.BitAnd()):
            return not isinstance(left, ast.Constant)
        case ast.Call(ast.Name("len")):
            return True
    return False
