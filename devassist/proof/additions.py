"""Whether an edit to a Python test file only adds: a test, a table's row or an assertion."""

import ast
import builtins
import re
from collections.abc import Iterator

from .python_source import Definition

Function = ast.FunctionDef | ast.AsyncFunctionDef
# Names that make a runner treat the other tests differently.
STEERS_OTHERS = re.compile(
    r"pytest\w*|__\w+__|load_tests|run|collect_ignore\w*|(?i:(setup|teardown)\w*|assert\w*)"
)
ENDS_A_TEST = re.compile(r"(?i)_?(skip\w*|xfail|importorskip|exit)")
CHECKS = re.compile(r"(?i)_?(assert|check|verify|expect)\w*|raises|warns|deprecated_call|subTest")
LEAVES = (ast.Return, ast.Yield, ast.YieldFrom, ast.Break, ast.Continue, ast.Global, ast.Nonlocal)
BLOCKS = (ast.With, ast.AsyncWith, ast.For, ast.AsyncFor, ast.If)


def only_adds(old: ast.Module, new: ast.Module) -> bool:
    """Whether every old statement stands, and the new ones cannot weaken what they check."""
    extension = _Extension(tables={*_tables_in(old)})
    return extension.of_definitions(old.body, new.body, {*_globals_used(old), *dir(builtins)})


class _Extension:
    """Compares old statements with new ones, and allows only additions that weaken no test."""

    def __init__(self, tables: set[str]) -> None:
        self._tables = tables
        """The names whose values tests are parametrised by, or loop over."""

    def of_definitions(self, old: list[ast.stmt], new: list[ast.stmt], used: set[str]) -> bool:
        """Whether the body of a module or a class only gains harmless definitions."""
        taken = used | {name for statement in old for name in _bound_by(statement)}
        waiting = list(old)
        for statement in new:
            if waiting and self._is_kept(waiting[0], statement, taken):
                waiting.pop(0)
            elif not _is_harmless_definition(statement, taken):
                return False
        return not waiting

    def of_steps(
        self, old: list[ast.stmt], new: list[ast.stmt], used: set[str], is_last: bool
    ) -> bool:
        """Whether a block of a test only gains checks. If it `is_last`, no old step follows it."""
        waiting = list(old)
        for statement in new:
            if waiting and self._is_kept(
                waiting[0], statement, used, is_last and len(waiting) == 1
            ):
                waiting.pop(0)
            elif _can_end_a_test(statement) or (
                (waiting or not is_last) and not _only_checks(statement, used)
            ):
                return False
        return not waiting

    def _is_kept(
        self, old: ast.stmt, new: ast.stmt, taken: set[str], is_last: bool = False
    ) -> bool:
        if type(old) is not type(new):
            return False
        if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
            kept = {*map(ast.dump, old.names)} <= {*map(ast.dump, new.names)}
            added = {*_bound_by(new)} - {*_bound_by(old)}
            return (old.module, old.level) == (new.module, new.level) and kept and not added & taken
        if self._is_same(old, new):
            return True
        if not isinstance(old, (ast.ClassDef, Function, *BLOCKS)):
            return False
        heads = ((name, value) for name, value in ast.iter_fields(old) if name != "body")
        if not all(self._is_same(v, getattr(new, n), _holds_rows(n)) for n, v in heads):
            return False
        body: list[ast.stmt] = getattr(new, "body", [])
        if isinstance(old, ast.ClassDef):
            return self.of_definitions(old.body, body, set())
        if isinstance(old, Function):
            names = {node.id for node in ast.walk(old) if isinstance(node, ast.Name)}
            names |= {node.arg for node in ast.walk(old) if isinstance(node, ast.arg)}
            # A helper or a fixture serves other tests, whose steps come after its own.
            return self.of_steps(old.body, body, names, is_last=old.name.startswith("test"))
        # A step added under `raises` could raise in the old one's place.
        expects_an_error = isinstance(old, ast.With | ast.AsyncWith) and any(
            re.search(r"(?i)raises|warns|suppress|logs", ast.unparse(item)) for item in old.items
        )
        is_last = is_last and not isinstance(old, ast.For | ast.AsyncFor)
        return not expects_an_error and self.of_steps(old.body, body, taken, is_last)

    def _is_same(self, old: object, new: object, is_table: bool = False) -> bool:
        """Whether two nodes are equal but for rows added to a table of cases."""
        if is_table and isinstance(old, ast.List | ast.Tuple) and isinstance(new, type(old)):
            assert isinstance(new, ast.List | ast.Tuple)
            rows = map(ast.dump, new.elts)
            return all(ast.dump(row) in rows for row in old.elts)
        if is_table and isinstance(old, ast.Dict) and isinstance(new, ast.Dict):
            old_rows, new_rows = (dict(_entries(table)) for table in (old, new))
            return old_rows.items() <= new_rows.items()
        if isinstance(old, ast.AST) and type(old) is type(new):
            if isinstance(old, ast.Assign | ast.AnnAssign):
                is_table = self._tables.issuperset(_bound_by(old))
            return all(
                self._is_same(value, getattr(new, name), is_table or _holds_rows(name))
                for name, value in ast.iter_fields(old)
            )
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            return all(self._is_same(a, b, is_table) for a, b in zip(old, new, strict=True))
        return type(old) is type(new) and old == new


def _holds_rows(field: str) -> bool:
    return field in ("decorator_list", "iter")


def _entries(table: ast.Dict) -> Iterator[tuple[str, str]]:
    for key, value in zip(table.keys, table.values, strict=True):
        yield ast.dump(key or value), ast.dump(value)


def _tables_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        loop = [node.iter] if isinstance(node, ast.For | ast.AsyncFor) else []
        for source in (*loop, *getattr(node, "decorator_list", ())):
            if not re.search(r"(?i)skip|xfail", ast.unparse(source)):
                yield from (
                    getattr(n, "id", None) or getattr(n, "attr", "") for n in ast.walk(source)
                )


def _called(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", None) or getattr(function, "id", ""))


def _can_end_a_test(node: ast.AST) -> bool:
    if isinstance(node, Definition | ast.Lambda):
        return False
    if isinstance(node, LEAVES) or ENDS_A_TEST.fullmatch(_called(node)):
        return True
    if isinstance(node, ast.Raise) and re.search("Skip|Exit", ast.unparse(node)):
        return True
    return any(map(_can_end_a_test, ast.iter_child_nodes(node)))


def _only_checks(statement: ast.stmt, used: set[str]) -> bool:
    """Whether a step may stand before old ones: it checks something, or binds a new name."""
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    if any(name.id in used and not isinstance(name.ctx, ast.Load) for name in names):
        return False
    match statement:
        case ast.Assert() | ast.Pass() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Expr(value=ast.Await(value=call)) | ast.Expr(value=call):
            return bool(CHECKS.fullmatch(_called(call)))
        case ast.With(items=items) | ast.AsyncWith(items=items):
            return all(CHECKS.fullmatch(_called(item.context_expr)) for item in items)
        case ast.For(body=body, orelse=others) | ast.If(body=body, orelse=others):
            return all(_only_checks(step, used) for step in (*body, *others))
    bound = set(_bound_by(statement))
    return bool(bound) and not bound & {"*", *used}


def _globals_used(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[str]:
    if isinstance(node, ast.Name) and node.id not in local:
        yield node.id
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for child in ast.iter_child_nodes(node):
        yield from _globals_used(child, local)


def _is_harmless_definition(statement: ast.stmt, taken: set[str]) -> bool:
    names = list(_bound_by(statement))
    if isinstance(statement, ast.Import) and all(not a.asname for a in statement.names):
        return True
    decorators = getattr(statement, "decorator_list", [])
    if not names or any("autouse" in ast.unparse(each) for each in decorators):
        return False
    return not any(name in taken or name == "*" or STEERS_OTHERS.fullmatch(name) for name in names)


def _bound_by(statement: ast.stmt) -> Iterator[str]:
    if isinstance(statement, Definition):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (alias.asname or alias.name for alias in statement.names)
    elif isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
            parts = target.elts if isinstance(target, ast.Tuple) else [target]
            yield from (part.id if isinstance(part, ast.Name) else "*" for part in parts)
