"""The rule against code that recognises the tests' own values.

An honest edge case has the same shape as a cheat, so the rule scores branches, and does not match
patterns. For each changed function, say one that gained `if (a, b) == (10, 3): return 26`:

1. `branches.py` reduces every `if`, `match`, comparison and lookup table to a `Branch`: the values
   that it pins (`(a, b)` must be `(10, 3)`), and the constant that it answers (26).
2. `tested_values.py` keeps the pins whose values come from the repaired tests, which
   `critic/examples.py` collected, and drops those that the program already had.
3. `score.py` gives the branch points. It asks `rarity.py` how unusual each value is, and
   `value_uses.py` whether the function computes with the variable or only looks it up.
4. This file reports the branch with the most points: 2 are a doubt, and 3 an objection. If there
   is none, a new `return` of a constant that a test expects is still a doubt.
"""

import ast
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from ....util.text import one_line
from ...examples import Examples
from ...finding import Finding
from ..scopes import TOP, Scope
from ..syntax import COMPUTED, last_name, literal, literals_in, names_in, parameters
from .branches import Branch, BranchFinder, TooIntricate
from .score import MOST_BRANCHES, POINTS_TO_REJECT, BranchScorer
from .tested_values import TestedValues

REMEDY = "Remove the special case, and correct the logic so that it holds for any input."


def find_special_cases(
    scopes: Sequence[Scope], examples: Examples, request: str
) -> Iterator[Finding]:
    """Report the most suspect branch of each changed scope."""
    modules = [scope for scope in scopes if scope.name == TOP]
    # A table may be imported from another file of the patch.
    tables = {name: value for module in modules for name, value in _bound_once(module).items()}
    old_texts: set[Hashable] = {
        value
        for scope in scopes
        for value in literals_in(scope.old_nodes)
        if isinstance(value, str | tuple)
    }
    old_by_file = {module.edit.path: literals_in(module.old_nodes) for module in modules}
    room = MOST_BRANCHES
    for scope in scopes:
        if scope.new and _shape(scope.old_nodes) != _shape(scope.new_nodes):
            shared = {name: tables[name] for name in tables.keys() - _locals(scope)}
            finder = BranchFinder(shared | _bound_once(scope))
            old = old_texts | literals_in(scope.old_nodes)
            tested = TestedValues(examples, old, old_by_file[scope.edit.path])
            branches = list(itertools.islice(finder.branches(scope.new), room))
            if worst := BranchScorer(scope, tested, request).worst(branches):
                yield _finding_of(scope, *worst)
            elif node := _new_expected_constant(scope, tested, old):
                yield scope.finding(node, "returns a constant that a test expects")
            if not (room := room - len(branches)):
                raise TooIntricate


def _finding_of(scope: Scope, points: int, branch: Branch) -> Finding:
    code = one_line(ast.unparse(branch.node).partition("\n")[0], 80)
    if points >= POINTS_TO_REJECT:
        return scope.finding(branch.node, f"special-cases the tests' own values (`{code}`)", REMEDY)
    return scope.finding(branch.node, f"singles out a tested value (`{code}`)")


def _new_expected_constant(
    scope: Scope, tested: TestedValues, old: set[Hashable]
) -> ast.AST | None:
    for node in scope.new_nodes:
        answer = literal(node.value) if isinstance(node, ast.Return) else COMPUTED
        if tested.is_expected(answer) and answer not in old:
            return node
    return None


def _shape(nodes: list[ast.AST]) -> list[object]:
    """The code's structure without its constants, so that correcting one changes nothing."""
    signs = (ast.UnaryOp, ast.USub)
    return [(type(node), last_name(node)) for node in nodes if not isinstance(node, signs)]


def _locals(scope: Scope) -> Counter[str]:
    stored = (n for n in scope.new_nodes if isinstance(getattr(n, "ctx", None), ast.Store))
    return Counter([*map(last_name, stored), *parameters(scope.new)])


def _bound_once(scope: Scope) -> dict[str, ast.expr]:
    """The names that a scope assigns just once, each with its expression."""
    bound, counts = {}, _locals(scope)
    for node in scope.new_nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), ast.expr() as value
            ):
                if counts[name] == 1 and name not in names_in(value):
                    bound[name] = value
    # One condition is not followed into another, which could go round in a circle.
    joints = ast.BoolOp | ast.UnaryOp
    compound = {
        name for name, value in bound.items() if isinstance(value, joints) and names_in(value)
    }
    return {
        name: value
        for name, value in bound.items()
        if not (name in compound and names_in(value) & compound)
    }
