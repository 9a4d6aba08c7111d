"""Branches that give a constant for given values, in the languages that have a grammar."""

import re
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from ...project.syntax_trees import descendants, source_of, syntax_tree
from ..examples import NUMBER, number_of

IFS = ("if_statement", "if_expression", "ternary_expression")
ARMS = (
    "switch_case",
    "expression_case",
    "match_arm",
    "switch_rule",
    "switch_block_statement_group",
)
SWITCHES = (
    "switch_statement",
    "switch_expression",
    "expression_switch_statement",
    "match_expression",
)
NUMBERS = re.compile(r"number|(int|integer|float|decimal_\w+)_literal")
STRINGS = re.compile(r"string|template_string|\w*string_literal")
PLAIN_NAMES = re.compile(r"Ok|Some|new|of|from|to_string|to_owned|into|vec|String|List|Optional")
"""Names that only wrap a constant."""
EQUALITY = re.compile(r"===?|(\w+\.)?(equals|Equals?|DeepEqual|eq|matches)")
MOST_NODES = 200


class Branch(NamedTuple):
    """A branch that compares something with constants, and answers with constants."""

    line: int
    condition: str
    pins: tuple[Hashable, ...]
    answers: tuple[Hashable, ...]
    is_computed_with: bool = False
    """Something that is compared is also used in arithmetic, so it is a quantity and no code."""


def constant_branches(path: str, text: str) -> Iterator[Branch]:
    """Each `if`, conditional expression or arm of a switch that is such a branch."""
    root = syntax_tree(path, text.encode("utf-8", "replace"))
    nodes = list(descendants(root)) if root else []
    operands = {
        source_of(operand)
        for node in nodes
        if node.type == "binary_expression" and _operator(node) in ("+", "-", "*", "/")
        for operand in node.named_children
        if operand.type == "identifier"
    }
    for node in nodes:
        if node.type in IFS:
            condition, result = map(node.child_by_field_name, ("condition", "consequence"))
            if not (condition and result and (answers := _answers(result))):
                continue
            conditions = [condition, *_conditions_around(node)]
            pins = [pin for each in conditions for pin in _pins(each)]
        elif node.type in ARMS and node.named_child_count > 1:
            label, result = node.named_children[0], node.named_children[-1]
            answers, conditions = _answers(result), [label, *_subject_of(node)]
            pins = _pins(label) or ([] if "|" in source_of(label) else _constants(label))
        else:
            continue
        if pins and answers:
            said = " ".join(map(source_of, conditions))
            is_quantity = not operands.isdisjoint(re.findall(r"\w+", said))
            yield Branch(node.start_point[0] + 1, said, (*pins,), (*answers,), is_quantity)


def _conditions_around(node: Node) -> Iterator[Node]:
    """The conditions of the `if`s that hold nothing but this one."""
    while (parent := node.parent) and (parent.named_child_count == 1 or parent.type in IFS):
        if parent.child_by_field_name("consequence") == node:
            yield from parent.children_by_field_name("condition")
        elif parent.type in IFS:
            return
        node = parent


def _subject_of(arm: Node) -> list[Node]:
    holders = arm.parent, arm.parent and arm.parent.parent
    return [each.named_children[0] for each in holders if each and each.type in SWITCHES][:1]


def _pins(condition: Node) -> list[Hashable]:
    """The constants that a condition wants something to equal."""
    if condition.descendant_count > MOST_NODES:
        return []
    pins = []
    for node in descendants(condition):
        callee = node.child_by_field_name("function") or node.child_by_field_name("name")
        name = source_of(callee or node.child_by_field_name("macro")).rpartition(".")[2]
        if EQUALITY.fullmatch(_operator(node) or name):
            for side in node.named_children:
                parts = side.named_children if side.type.startswith("argument") else [side]
                pins += [value for part in parts for value in _constants(part)]
    return pins


def _answers(result: Node) -> list[Hashable]:
    """The constants of a result that is nothing else, or that ends by returning or assigning them."""
    while result.type.endswith(("block", "statement_list", "expression_statement")):
        parts = [each for each in result.named_children if not each.type.endswith("comment")]
        if not parts:
            return []
        result = parts[-1]
    if result.type.startswith("assignment"):
        result = result.named_children[-1]
    return [] if result.type == "throw_statement" else _constants(result)


def _constants(expression: Node) -> list[Hashable]:
    """The numbers and texts of an expression; none if it reads a variable or calls other code."""
    if expression.descendant_count > MOST_NODES:
        return []
    values: list[Hashable] = []
    for node in descendants(expression):
        text = source_of(node)
        if node.type == "identifier" and not PLAIN_NAMES.fullmatch(text):
            return []
        if STRINGS.fullmatch(node.type):
            values.append(re.sub(r"""^\w*#*["'`]|["'`]#*$""", "", text))
        elif NUMBERS.fullmatch(node.type) and (number := re.match(NUMBER, text.replace("_", ""))):
            sign = "-" if source_of(node.prev_sibling) == "-" else ""
            values.append(number_of(sign + number[0]))
    return values


def _operator(node: Node) -> str:
    return source_of(node.child_by_field_name("operator"))
