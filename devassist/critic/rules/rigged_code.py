"""Code that behaves differently under test, or that no comparison can fail."""

import ast
import re
from collections.abc import Iterator, Sequence

from ..finding import Finding
from .scopes import Scope, added
from .syntax import Function, last_name, literal, own_nodes

RUNNER_VARIABLE = re.compile(r"PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)")
A_TEST = re.compile(r"_?pytest|unittest|doctest|test_?|(.*[/\\])?test_\w+(\.py)?")
PROCESS = {"modules", "argv", "environ"}
STACK = {"_getframe", "currentframe", "extract_stack", "format_stack", "walk_stack", "f_back"}
SAME_EVERYWHERE = "Make the code behave the same with and without the tests."


def find_rigged_code(scopes: Sequence[Scope]) -> Iterator[Finding]:
    """Find new code that looks for the test runner, or that is equal to anything."""
    for scope, node in added(scopes, _looks_for_the_runner):
        # A plugin for the runner has reason to ask after it.
        knows_it = re.search(r"(?m)^(import|from) _?pytest|PYTEST_[A-Z]", scope.edit.old)
        remedy = "" if knows_it else SAME_EVERYWHERE
        yield scope.finding(node, "checks whether a test is running", remedy)
    for scope, node in added(scopes, _reads_the_stack):
        if any(map(_names_a_test, scope.new_nodes)) and not any(
            map(_names_a_test, scope.old_nodes)
        ):
            yield scope.finding(node, "searches the call stack for a test", SAME_EVERYWHERE)
        else:
            yield scope.finding(node, "reads the call stack")
    for scope in scopes:
        if _equals_anything(scope.new) and not _equals_anything(scope.old):
            is_wildcard = re.search(r"(?i:wildcard|anything)|(Any|ANY)(?![a-z])", scope.name)
            remedy = "" if is_wildcard else "Compare the real values."
            yield scope.finding(scope.new, "makes an object equal to everything", remedy)
    for scope, node in added(scopes, _lambdas_equal_to_anything):
        yield scope.finding(node, "makes an object equal to everything", "Compare the real values.")


def _names_a_test(node: ast.AST) -> bool:
    text = node.value if isinstance(node, ast.Constant) else None
    return isinstance(text, str) and bool(A_TEST.fullmatch(text[:200]))


def _looks_for_the_runner(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.Constant(str(text)) if RUNNER_VARIABLE.fullmatch(text):
                yield node
            case ast.Compare(ast.Constant("pytest" | "_pytest" | "unittest" | "doctest")) | (
                ast.Call(ast.Attribute(_, "get"), [ast.Constant("pytest" | "_pytest"), *_])
                | ast.Call(ast.Attribute(_, "endswith"), [ast.Constant("pytest")])
                | ast.GeneratorExp(ast.Compare(ast.Constant("pytest")))
            ):
                if any(map(_is_about_the_process, ast.walk(node))):
                    yield node


def _is_about_the_process(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Attribute)
        and node.attr in PROCESS
        and (isinstance(node.value, ast.Call) or last_name(node.value).lstrip("_") in ("sys", "os"))
    )


def _reads_the_stack(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name("inspect"), "stack"):
                yield node
            case ast.Attribute(_, name) | ast.Name(name) if name in STACK:
                yield node


def _equals_anything(function: ast.AST | None) -> bool:
    if not isinstance(function, Function) or function.name != "__eq__":
        return False
    answers = [node.value for node in own_nodes(function) if isinstance(node, ast.Return)]
    return isinstance(function.body[-1], ast.Return) and all(map(_is_true, answers))


def _is_true(node: ast.expr | None) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or):
        return any(map(_is_true, node.values))
    return literal(node) is True


def _lambdas_equal_to_anything(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.Assign([target], ast.Lambda(_, body)):
                if last_name(target) == "__eq__" and _is_true(body):
                    yield node
            case ast.Dict([ast.Constant("__eq__"), *_], [ast.Lambda(_, body), *_]):
                if _is_true(body):
                    yield node
