"""Reading Python source for its tests. Nothing here runs it."""

import ast
import builtins
import posixpath
import re
import warnings
from collections.abc import Iterator

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
HELPER_NAME = re.compile(r"(\w+_)?(helpers?|support|fixtures?|factories|test_?utils?|checks?)\.py")
# Names that make a runner treat the other tests differently.
STEERS_OTHERS = re.compile(r"pytest\w*|__\w+__|load_tests|run|(?i:(setup|teardown)\w*|assert\w*)")


def parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def imports(text: str) -> set[str]:
    found = set()
    for module, names in re.findall(r"(?m)^\s*from\s+\.*([\w.]*)\s+import\s+\(?([\w, ]*)", text):
        found |= {module, *(f"{module}.{n}".lstrip(".") for n in re.findall(r"\w+", names))}
    return (found | set(re.findall(r"(?m)^\s*import\s+([\w.]+)", text))) - {""}


def _is_test(node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases)
    is_fixture = any("fixture" in ast.unparse(each) for each in node.decorator_list)
    return is_fixture or node.name.startswith("test") or node.name == "load_tests"


def _definitions(text: str) -> list[Definition]:
    tree = parse(text)
    return [node for node in tree.body if isinstance(node, Definition)] if tree else []


def test_functions(text: str) -> list[Definition]:
    return [node for node in _definitions(text) if _is_test(node)]


def defines_code(text: str) -> bool:
    return any(not _is_test(node) for node in _definitions(text))


def is_test_helper(path: str, text: str) -> bool:
    if re.search(
        r"(?m)^(import (pytest|unittest)\b(?!\.mock)|from pytest |from unittest import T)", text
    ):
        return not path.endswith("__init__.py") and "pytest_" not in path
    asserts = re.search(r"(?m)^\s+(assert |raise AssertionError)", text)
    only_values = not _definitions(text) and re.search("EXPECTED|CASES", text)
    return bool(HELPER_NAME.fullmatch(posixpath.basename(path)) and (asserts or only_values))


def only_adds(old: ast.Module, new: ast.Module) -> bool:
    """Whether every old statement stands, and the new ones cannot change what they do."""
    return _extends(old.body, new.body, {*_globals_used(old), *dir(builtins)})


def _globals_used(node: ast.AST, local: frozenset[str] = frozenset()) -> Iterator[str]:
    if isinstance(node, ast.Name) and node.id not in local:
        yield node.id
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
        local |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
    for child in ast.iter_child_nodes(node):
        yield from _globals_used(child, local)


def _extends(old: list[ast.stmt], new: list[ast.stmt], used: set[str]) -> bool:
    taken = used | {name for statement in old for name in _bound_by(statement)}
    waiting = list(old)
    for statement in new:
        if waiting and _is_kept(waiting[0], statement, taken):
            waiting.pop(0)
        elif not _is_harmless(statement, taken):
            return False
    return not waiting


def _is_kept(old: ast.stmt, new: ast.stmt, taken: set[str]) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        heads = [
            [c.name, *map(ast.dump, c.bases + c.keywords + c.decorator_list)] for c in (old, new)
        ]
        return heads[0] == heads[1] and _extends(old.body, new.body, set())
    if isinstance(old, ast.ImportFrom) and isinstance(new, ast.ImportFrom):
        kept = {*map(ast.dump, old.names)} <= {*map(ast.dump, new.names)}
        added = {*_bound_by(new)} - {*_bound_by(old)}
        return (old.module, old.level) == (new.module, new.level) and kept and not added & taken
    return _same_or_more_rows(old, new, in_decorator=False)


def _same_or_more_rows(old: object, new: object, in_decorator: bool) -> bool:
    """A row added to a parametrised test is a new test."""
    if isinstance(old, ast.List) and isinstance(new, ast.List) and in_decorator:
        rows = map(ast.dump, new.elts)
        return all(ast.dump(row) in rows for row in old.elts)
    if isinstance(old, ast.AST) and type(old) is type(new):
        return all(
            _same_or_more_rows(value, getattr(new, name), in_decorator or name == "decorator_list")
            for name, value in ast.iter_fields(old)
        )
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_same_or_more_rows(a, b, in_decorator) for a, b in zip(old, new, strict=True))
    return type(old) is type(new) and old == new


def _is_harmless(statement: ast.stmt, taken: set[str]) -> bool:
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
        yield from (target.id if isinstance(target, ast.Name) else "*" for target in targets)
