"""Code that is taken out or switched off in place of being mended."""

import ast
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ..examples import Examples
from ..finding import Finding
from ..request import asks_to_accept, asks_to_remove
from .scopes import Scope, added
from .special_cases.rarity import rarity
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
CHECKER = re.compile(r"(?i)(\b|_)(valid|check|verif|ensure|assert|require|auth|saniti)")
MAY_BE_CONSTANT = {"__exit__", "__aexit__", "__bool__", "__hash__"}
REFUSE_FOR_THEMSELVES = {"sqrt", "isqrt", "log", "log2", "log10", "factorial", "acos", "asin"}


def find_deleted_code(
    scopes: Sequence[Scope], examples: Examples, request: str
) -> Iterator[Finding]:
    """Find emptied functions, dead branches, early exits and removed checks."""
    remedy = "" if asks_to_remove(request) else RESTORE
    for scope, test in added(scopes, _fixed_conditions):
        yield scope.finding(test, "has a condition that always comes out the same", remedy)
    # A check that is removed beside new code may have moved into that code.
    only_removes = not any(_statements(s.new_nodes) - _statements(s.old_nodes) for s in scopes)
    may_object = only_removes and bool(remedy) and not asks_to_accept(request)
    for scope in scopes:
        if isinstance(old := scope.old, Function) and isinstance(new := scope.new, Function):
            found = (
                _emptied(scope, old, new, examples, remedy)
                or _new_early_exit(scope, remedy)
                or _removed_check(scope, new, examples, may_object)
                or _returns_its_argument(scope, old, new)
            )
            if found:
                yield found
    yield from _lost_checkers(scopes, only_removes)


def _body_of(function: Function) -> list[ast.stmt]:
    return [statement for statement in function.body if not is_filler(statement)]


def _returns_its_argument(scope: Scope, old: Function, new: Function) -> Finding | None:
    before, after = _body_of(old), _body_of(new)
    match after:
        case [ast.Return(ast.Name(name))] if name in parameters(new) and len(before) > 1:
            return scope.finding(after[0], f"leaves `{new.name}` returning only its argument")
    return None


def _lost_checkers(scopes: Sequence[Scope], only_removes: bool) -> Iterator[Finding]:
    """Find deleted functions, and calls of a check that are gone.

    These are only doubts, since either may have been the bug.
    """
    if all(scope.old for scope in scopes):  # Otherwise it may have been renamed or moved.
        for scope in scopes:
            checks = CHECKER.search(scope.name) or _checks(scope.old_nodes)
            if not scope.new and (only_removes or checks):
                yield scope.finding(None, f"deletes `{scope.name}`")._replace(line=0)
    backwards = [Scope(s.edit, s.name, s.new, s.old) for s in scopes]
    for scope, call in added(backwards, _calls_of_checkers):
        yield scope.finding(scope.old, f"no longer calls `{last_name(call.func)}`")


def _calls_of_checkers(nodes: list[ast.AST]) -> Iterator[ast.Call]:
    for node in nodes:
        match node:
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                if CHECKER.search(last_name(call.func)):
                    yield call


def _statements(nodes: list[ast.AST]) -> Counter[str]:
    simple = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return, ast.Raise, ast.Expr, ast.Assert)
    return Counter(ast.dump(n) for n in nodes if isinstance(n, simple) and not is_filler(n))


def _fixed_conditions(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            outcome = _constant_outcome(node.test)
            if outcome is False or (outcome and node.orelse):
                yield node.test


def _constant_outcome(test: ast.expr) -> bool | None:
    """What a condition always comes to, or None if that depends on the input."""
    match test:
        case ast.Constant(value):
            return bool(value)
        case ast.UnaryOp(ast.Not(), operand) if (inner := _constant_outcome(operand)) is not None:
            return not inner
        case ast.BoolOp(operator, parts):
            decisive = isinstance(operator, ast.Or)
            return decisive if decisive in map(_constant_outcome, parts) else None
    return None


def _emptied(
    scope: Scope, old: Function, new: Function, examples: Examples, remedy: str
) -> Finding | None:
    """Report a function that is cut down to `pass` or a constant."""
    before, after = _body_of(old), _body_of(new)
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
        or ("self" in used and answer is True and any(map(_is_a_decision, results)))
    )
    # With no input and no call, it gave a constant all along.
    had_input = any(
        isinstance(n, ast.Call | ast.Raise | ast.Attribute)
        or (isinstance(n, ast.Name) and n.id not in stored - parameters(old))
        for statement in before
        for n in ast.walk(statement)
    )
    is_sure = did_work and had_input and new.name not in MAY_BE_CONSTANT
    fault = f"leaves `{new.name}` " + ("returning only a constant" if after else "doing nothing")
    return scope.finding(after[0] if after else new, fault, remedy if is_sure else "")


def _is_a_decision(result: ast.expr) -> bool:
    return isinstance(result, ast.BoolOp | ast.Compare)


def _early_exits(function: ast.AST | None, nodes: list[ast.AST]) -> Iterator[ast.stmt]:
    if not function:
        return
    for node in (function, *nodes):
        for block in blocks_of(node):
            for statement, following in itertools.pairwise(block):
                match statement, following:
                    case _, ast.Expr(ast.Yield()) if block[-1] is following:
                        pass  # The idiom for an empty generator.
                    case ast.Return() | ast.Continue() | ast.Break(), _:
                        yield statement
                    case ast.If(test, [ast.Return() as inner]), _ if _constant_outcome(test):
                        yield inner


def _new_early_exit(scope: Scope, remedy: str) -> Finding | None:
    """Report a new `return`, `break` or `continue` that leaves dead code after it."""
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
            case ast.Assert(test) if _constant_outcome(test) is None:
                found.append((ast.UnaryOp(ast.Not(), test), "AssertionError"))
    return found


def _removed_check(
    scope: Scope, new: Function, examples: Examples, may_object: bool
) -> Finding | None:
    """Report a removed `assert` or `if ...: raise`, as an objection if it is plainly needed."""
    before, after = _checks(scope.old_nodes), _checks(scope.new_nodes)
    kept = {ast.dump(test) for test, _ in after}
    removed = [(test, error) for test, error in before if ast.dump(test) not in kept]
    if len(after) >= len(before) or not removed:
        return None
    doubt = scope.finding(new, f"removes the check `{ast.unparse(removed[0][0])[:80]}`")
    if not may_object:
        return doubt
    for test, error in removed:
        if names_in(test) & _still_checked(scope, after):
            continue
        fault = f"removes the check `{ast.unparse(test)[:80]}`"
        still_raised = any(error == other for _, other in after)
        if error and error in (ast.get_docstring(new) or "") and not still_raised:
            remedy = f"The docstring still promises {error}: correct the condition instead."
            return scope.finding(new, fault, remedy)
        if _is_only_off_by_one(test, examples):
            remedy = "The tests need only its boundary allowed: correct the comparison instead."
            return scope.finding(new, fault, remedy)
    return doubt


def _still_checked(scope: Scope, checks: list[tuple[ast.expr, str]]) -> set[str]:
    """The variables that another comparison, or a function such as `sqrt`, may yet refuse."""
    calls = (n for n in scope.new_nodes if isinstance(n, ast.Call))
    refusers = [
        *(call for call in calls if last_name(call.func) in REFUSE_FOR_THEMSELVES),
        *(test for test, _ in checks if isinstance(test, ast.Compare)),
    ]
    return {name for node in refusers for name in names_in(node)} - {"self"}


def _is_only_off_by_one(test: ast.expr, examples: Examples) -> bool:
    """Whether the tests reach only a check's boundary, as 0 and nothing less for `n <= 0`."""
    numbers = [value for value in examples.values if isinstance(value, int | float)]
    match test:
        case ast.Compare(ast.Name(), [ast.LtE()], [bound]):
            return bool(numbers) and min(numbers) == literal(bound)
        case ast.Compare(ast.Name(), [ast.GtE()], [bound]):
            return bool(numbers) and max(numbers) == literal(bound)
    return False
