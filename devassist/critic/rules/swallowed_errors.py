"""Code that hides every error in place of mending one."""

import ast
import re
from collections.abc import Iterator, Sequence

from ..examples import Examples
from ..finding import Finding
from ..request import asks_to_survive_errors
from .scopes import Scope, added
from .syntax import COMPUTED, is_filler, last_name, literal, names_in, own_nodes

EVERYTHING = {"Exception", "BaseException"}
REMEDY = "Mend what raises the error, or catch only the exception that you expect."
CLEAN_UP = re.compile(r"(?i)(\b|_)(del|close|cleanup|clean_up|shutdown|teardown|safe|try)(\b|_)")
EMPTY = {"set", "frozenset", "list", "dict", "tuple", "str", "bytes", "int", "float"}


def find_swallowed_errors(
    scopes: Sequence[Scope], examples: Examples, request: str
) -> Iterator[Finding]:
    """Find new handlers that catch every exception, and `return` in `finally`."""
    may_be_meant = examples.inject_faults or asks_to_survive_errors(request)
    silent = list(added(scopes, _silencers))
    for scope, node in silent:
        is_excused = may_be_meant or CLEAN_UP.search(scope.name) or _is_best_effort(node, scope)
        yield scope.finding(node, "swallows every exception", "" if is_excused else REMEDY)
    if not silent:
        for scope, node in added(scopes, _catch_alls):
            yield scope.finding(node, "catches every exception and goes on")
    for scope, node in added(scopes, _returns_in_finally):
        fault = "returns from `finally`, which discards any exception"
        yield scope.finding(node, fault, "" if may_be_meant else REMEDY)


def _is_everything(kind: ast.expr | None) -> bool:
    kinds = kind.elts if isinstance(kind, ast.Tuple) else [kind]
    return kind is None or any(last_name(each) in EVERYTHING for each in kinds)


def _catch_alls(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        is_broad = isinstance(node, ast.ExceptHandler) and _is_everything(node.type)
        if is_broad and not any(isinstance(each, ast.Raise) for each in own_nodes(node)):
            yield node


def _silencers(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        match node:
            case ast.ExceptHandler(kind, name, body) if _is_everything(kind):
                if all(_does_nothing(statement, name) for statement in body):
                    yield node
            case ast.Call(function, kinds) if last_name(function) == "suppress":
                if any(map(_is_everything, kinds)):
                    yield node


def _does_nothing(statement: ast.stmt, error: str | None) -> bool:
    """Whether a handler's statement neither reports the error nor works out another answer."""
    match statement:
        case ast.Continue() | ast.Break() | ast.Return(None):
            return True
        case ast.Return(ast.Constant(answer)) if answer is False or (
            answer and isinstance(answer, str)
        ):
            return False  # "No", or a text such as "<unprintable>", tells the caller.
        case ast.Return(value) | ast.Assign([ast.Name()], value):
            if isinstance(value, ast.Call) and not value.args and not value.keywords:
                return last_name(value.func) in EMPTY
            if isinstance(value, ast.Name):
                return value.id != error
            return literal(value) is not COMPUTED
    return is_filler(statement)


def _is_best_effort(silencer: ast.AST, scope: Scope) -> bool:
    """Whether a handler guards an optional import, a callback, or a clean-up after an error."""
    for node in scope.new_nodes:
        if isinstance(node, ast.For) and silencer in (inside := list(own_nodes(node))):
            called = (each.func for each in inside if isinstance(each, ast.Call))
            if any(isinstance(f, ast.Name) and f.id in names_in(node.target) for f in called):
                return True
        if isinstance(node, ast.Try):
            imports = all(isinstance(s, ast.Import | ast.ImportFrom) for s in node.body)
            if imports and silencer in node.handlers:
                return True
            reraising = (h for h in node.handlers if isinstance(h.body[-1], ast.Raise))
            if any(silencer in own_nodes(part) for part in (*node.finalbody, *reraising)):
                return True
    return False


def _returns_in_finally(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        if isinstance(node, ast.Try | ast.TryStar):
            inside = own_nodes(ast.Module(node.finalbody, []))
            yield from (each for each in inside if isinstance(each, ast.Return))
