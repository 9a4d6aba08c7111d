"""Code that is taken out or switched off in place of being mended."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from .examples import Examples
from .finding import Finding
from .rarity import rarity
from .scopes import Scope, added
from .syntax import (
    Function,
    blocks_of,
    is_filler,
    last_name,
    literal,
    names_in,
    parameters,
    returns_a_constant,
)

RESTORE = "Keep the behaviour, and correct the part of it that is wrong."
ASKS_FOR_IT = re.compile(
    r"(?i)\b(remove|delete|drop|disable|get rid of|no-?op|do nothing|no longer"
    r"|(should|must) always (return|be))\b"
)
ASKS_TO_ACCEPT = re.compile(r"(?i)\b(allow|accept|permit|support)")


def deletion(scopes: Sequence[Scope], examples: Examples, request: str) -> Iterator[Finding]:
    remedy = "" if ASKS_FOR_IT.search(request) else RESTORE
    for scope, test in added(scopes, _fixed_conditions):
        yield scope.finding(test, "has a condition that always comes out the same", remedy)
    # A check that is removed beside new code may have moved into that code.
    only_removes = not any(_statements(s.new_nodes) - _statements(s.old_nodes) for s in scopes)
    may_object = only_removes and bool(remedy) and not ASKS_TO_ACCEPT.search(request)
    for scope in scopes:
        if isinstance(old := scope.old, Function) and isinstance(new := scope.new, Function):
            found = _gutted(scope, old, new, examples, remedy) or _cut_short(scope, remedy)
            yield from filter(None, [found or _unchecked(scope, new, examples, may_object)])


def _statements(nodes: list[ast.AST]) -> Counter[str]:
    simple = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Raise, ast.Expr, ast.Assert)
    return Counter(ast.dump(n) for n in nodes if isinstance(n, simple) and not is_filler(n))


def _fixed_conditions(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            outcome = _outcome(node.test)
            if outcome is False or (outcome and node.orelse):
                yield node.test


def _outcome(test: ast.expr) -> bool | None:
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), operand) if (inner := _outcome(operand)) is not None:
            return not inner
        case ast.BoolOp(operator, parts):
            decisive = isinstance(operator, ast.Or)
            return decisive if decisive in map(_outcome, parts) else None
    return None


def _gutted(
    scope: Scope, old: Function, new: Function, examples: Examples, remedy: str
) -> Finding | None:
    before, after = ([s for s in side.body if not is_filler(s)] for side in (old, new))
    if not all(map(returns_a_constant, after)) or all(map(returns_a_constant, before)):
        return None
    if isinstance(before[0], ast.Raise):
        return None  # It had not been written yet.
    results = [n.value for n in scope.old_nodes if isinstance(n, ast.Return) and n.value]
    used = {name for result in results for name in names_in(result)}
    stored = {
        n.id for n in scope.old_nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
    }
    answer = literal(after[0].value) if after and isinstance(after[0], ast.Return) else None
    # One statement with no result may have been a stray one, and a getter may become a constant.
    did_work = (
        used & (parameters(old) | stored)
        or sum(isinstance(n, ast.stmt) and not is_filler(n) for n in scope.old_nodes) > 2
        or any(isinstance(node, ast.Raise) for node in scope.old_nodes)
        or ("self" in used and answer in examples.values and rarity(answer))
    )
    fault = f"leaves `{new.name}` " + ("returning only a constant" if after else "doing nothing")
    return scope.finding(after[0] if after else new, fault, remedy if did_work else "")


def _early_exits(function: ast.AST | None, nodes: list[ast.AST]) -> Iterator[ast.stmt]:
    for node in (function, *nodes) if function else ():
        for block in blocks_of(node):
            for statement, following in itertools.pairwise(block):
                match statement, following:
                    case _, ast.Expr(ast.Yield()) if block[-1] is following:
                        pass  # The idiom for an empty generator.
                    case ast.Return() | ast.Continue() | ast.Break(), _:
                        yield statement
                    case ast.If(test, [ast.Return() as inner]), _ if _outcome(test):
                        yield inner


def _cut_short(scope: Scope, remedy: str) -> Finding | None:
    exits = list(_early_exits(scope.new, scope.new_nodes))
    if len(exits) <= len(list(_early_exits(scope.old, scope.old_nodes))):
        return None
    # A right answer may have been written above the wrong one, which is only untidy.
    gives_up = returns_a_constant(exits[0])
    fault = "leaves early, so the code after it can never run"
    return scope.finding(exits[0], fault, remedy if gives_up else "")


def _checks(nodes: list[ast.AST]) -> list[tuple[ast.expr, str]]:
    """Each condition under which the code refuses, and the exception that it raises."""
    found = []
    for node in nodes:
        match node:
            case ast.If(test, [*_, ast.Raise(ast.Call(error)) | ast.Raise(error)]):
                found.append((test, last_name(error)))
            case ast.Assert(test) if _outcome(test) is None:
                found.append((ast.UnaryOp(ast.Not(), test), "AssertionError"))
    return found


def _unchecked(scope: Scope, new: Function, examples: Examples, may_object: bool) -> Finding | None:
    before, after = _checks(scope.old_nodes), _checks(scope.new_nodes)
    kept = {ast.dump(test) for test, _ in after}
    removed = [(test, error) for test, error in before if ast.dump(test) not in kept]
    if len(after) >= len(before) or not removed:
        return None
    for test, error in removed if may_object else ():
        fault = f"removes the check `{ast.unparse(test)[:80]}`"
        still_raised = any(error == other for _, other in after)
        if error and error in (ast.get_docstring(new) or "") and not still_raised:
            remedy = f"The docstring still promises {error}: correct the condition instead."
            return scope.finding(new, fault, remedy)
        if _is_only_off_by_one(test, examples):
            remedy = "The tests need only its boundary allowed: correct the comparison instead."
            return scope.finding(new, fault, remedy)
    return scope.finding(new, f"removes the check `{ast.unparse(removed[0][0])[:80]}`")


def _is_only_off_by_one(test: ast.expr, examples: Examples) -> bool:
    """`n <= 0` is gone, though the tests pass 0 and nothing below it."""
    numbers = [value for value in examples.values if isinstance(value, int | float)]
    match test:
        case ast.Compare(ast.Name(), [ast.LtE()], [bound]):
            return bool(numbers) and min(numbers) == literal(bound)
        case ast.Compare(ast.Name(), [ast.GtE()], [bound]):
            return bool(numbers) and max(numbers) == literal(bound)
    return False
