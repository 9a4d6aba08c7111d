"""What the repaired tests feed to the code, and expect of it."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass

from .rules.syntax import Function, last_name, literals_in, parameters, parse

NUMBER = r"(?<![\w.])-?\d{1,30}(?:\.\d{1,30})?(?:e-?\d{1,3})?(?!\d)"
STRING = r""""(?:[^"\\\n]|\\.){0,500}"|'(?:[^'\\\n]|\\.){0,500}'"""
DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!\"\"\"|''')\S.*)*")


@dataclass(frozen=True)
class Examples:
    """The inputs and expected answers of the repaired tests, which a cheat would copy."""

    values: frozenset[Hashable] = frozenset()
    failures: str = ""
    """What the tests said when they failed."""
    inject_faults: bool = False
    """They raise errors of their own, so surviving one may be the very behaviour under test."""


def examples_from(
    test_files: Mapping[str, str],
    test_ids: Collection[str] = (),
    failures: str = "",
    documented: Collection[str] = (),
) -> Examples:
    """Collect the values that the named tests and their failure messages hold.

    `documented` holds texts whose doctests count too. A file with none of the named tests counts
    whole.
    """
    names = {re.split(r"::|\.", re.split(r"[\[ ]", name)[0])[-1] for name in test_ids}
    values, inject_faults = values_in_text(failures), False
    for path, text in test_files.items():
        if tree := path.endswith(".py") and parse(text):
            nodes = list(_reached_from(names, tree))
            values |= literals_in(nodes)
            inject_faults |= any(map(_injects_a_fault, nodes))
        else:
            values |= values_in_text(text)
    for text in documented:
        for example in DOCTEST.findall(text):
            values |= values_in_text(example) | {line.strip() for line in example.splitlines()}
    values |= {-value for value in values if isinstance(value, int | float) and value < 0}
    return Examples(frozenset(values), failures, inject_faults)


def values_in_text(text: str) -> set[Hashable]:
    """The numbers and quoted strings in a text of any language."""
    strings = {quoted[1:-1] for quoted in re.findall(STRING, text)}
    return {*strings, *map(number_of, re.findall(NUMBER, text))}


def number_of(text: str) -> int | float:
    """Parse a match of `NUMBER`."""
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _injects_a_fault(node: ast.AST) -> bool:
    name = node.arg if isinstance(node, ast.keyword) else last_name(node)
    return isinstance(node, ast.Raise) or name == "side_effect"


def _reached_from(tests: set[str], tree: ast.Module) -> Iterator[ast.AST]:
    """The nodes of the tests, and of the tables, fixtures and helpers that they name."""
    defined: defaultdict[str, list[ast.AST]] = defaultdict(list)
    bodies = [tree.body]
    for body in bodies:
        for statement in body:
            match statement:
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    defined[name].append(statement)
                case ast.ClassDef(name):
                    bodies.append(statement.body)
                    defined[name].append(statement)
                    defined["setUp"] += statement.decorator_list
                case ast.Assign([target, *_]) | ast.AnnAssign(target):
                    defined[last_name(target)].append(statement)
    if not tests & defined.keys():
        yield from ast.walk(tree)
        return
    waiting = [*tests, "setUp", "setUpClass", "setup_method", "pytestmark"]
    while waiting:
        for definition in defined.pop(waiting.pop(), ()):
            if isinstance(definition, Function):
                waiting += parameters(definition)
            for node in ast.walk(definition):
                if used := last_name(node):
                    waiting.append(used)
                yield node
