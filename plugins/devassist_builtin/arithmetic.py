"""Plain arithmetic, exact where it can be, and with no `eval`."""

import ast
import decimal
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

MAX_LENGTH = 500
MAX_BITS = 10_000
SHOWN_DIGITS = 15
SPELLINGS = str.maketrans({"\u00d7": "*", "\u00f7": "/", "\u2212": "-", "^": "**"})
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
TOO_LARGE = "gives a number too large to work out"


class NotArithmetic(Exception):
    """The text is no arithmetic that can be worked out here."""


def evaluate(expression: str) -> str:
    """Work out an expression, as a decimal number.

    Raises `NotArithmetic`, or `ArithmeticError` for arithmetic that has no answer.
    """
    text = " ".join(expression.translate(SPELLINGS).split())
    if len(text) > MAX_LENGTH:
        raise NotArithmetic(f"is over {MAX_LENGTH} characters")
    try:
        tree = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, MemoryError):
        raise NotArithmetic("is not plain arithmetic") from None
    if not all(map(_is_arithmetic, ast.walk(tree))) or "#" in text:
        raise NotArithmetic("is not plain arithmetic")
    try:
        value = _value(tree)
    except ZeroDivisionError:
        raise ArithmeticError("divides by zero") from None
    except (OverflowError, ValueError):
        raise ArithmeticError(TOO_LARGE) from None
    if value.denominator == 1:
        return str(value.numerator)
    digits = decimal.Context(SHOWN_DIGITS + len(str(int(abs(value)))))
    return f"{digits.normalize(digits.divide(value.numerator, value.denominator)):f}"


def _is_arithmetic(node: ast.AST) -> bool:
    is_number = isinstance(node, ast.Constant) and type(node.value) in (int, float)
    return is_number or isinstance(node, (ast.BinOp, ast.UnaryOp, *OPERATORS))


def _value(node: Any) -> Fraction:
    if isinstance(node, ast.Constant):
        return Fraction(str(node.value))
    if isinstance(node, ast.UnaryOp):
        return Fraction(OPERATORS[type(node.op)](_value(node.operand)))
    left, right = _value(node.left), _value(node.right)
    if isinstance(node.op, ast.Pow) and (_bits(left) - 1) * abs(right) > MAX_BITS:
        raise OverflowError
    result = OPERATORS[type(node.op)](left, right)
    if isinstance(result, complex):
        raise ArithmeticError("takes a root of a negative number")
    exact = Fraction(f"{result:.15g}" if isinstance(result, float) else result)
    if _bits(exact) > MAX_BITS:
        raise OverflowError
    return exact


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())
