"""Reading Python source for its imports, names and tests. Nothing here runs it."""

import ast
import builtins
import inspect
import posixpath
import re
import symtable
import warnings

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
HELPER_NAME = re.compile(r"(\w+_)?(helpers?|support|fixtures?|factories|test_?utils?|checks?)\.py")


def parse(text: str) -> ast.Module | None:
    """The syntax tree, or None if the text does not parse."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def imports(text: str) -> set[str]:
    """The modules that the text may import, found with no parser."""
    found = set()
    for module, names in re.findall(r"(?m)^\s*from\s+\.*([\w.]*)\s+import\s+\(?([\w, ]*)", text):
        found |= {module, *(f"{module}.{n}".lstrip(".") for n in re.findall(r"\w+", names))}
    return (found | set(re.findall(r"(?m)^\s*import\s+([\w.]+)", text))) - {""}


def imported_names(path: str, text: str) -> set[str]:
    """The dotted names that a module takes from others, by `from` or as a module's attribute."""
    nodes = list(ast.walk(parse(text) or ast.Module([], [])))
    found: set[str] = set()
    bound: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.split(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            package = path.split("/")[: -node.level] if node.level else []
            module = [*package, node.module] if node.module else package
            for alias in node.names:
                names = undefined_names(text) if alias.name == "*" else {alias.name}
                found.update(".".join([*module, name]) for name in names)
                bound[alias.asname or alias.name] = ".".join([*module, alias.name])
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            first, _, rest = ast.unparse(node).partition(".")
            if first in bound:
                found.add(f"{bound[first]}.{rest}")
    return found


def undefined_names(text: str) -> set[str]:
    """The global names that a module reads, and that neither it nor Python binds."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tables = [symtable.symtable(text, "module", "exec")]
    except (SyntaxError, ValueError, RecursionError):
        return set()
    read, bound = set(), set(dir(builtins))
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is tables[0] or (symbol.is_global() and not symbol.is_local()):
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                if symbol.is_referenced():
                    read.add(symbol.get_name())
    return read - bound


def doctest_examples(text: str) -> list[str]:
    """Each run of examples with its output, wherever its string's quotes stand."""
    nodes = ast.walk(parse(text) or ast.Module([], []))
    strings = (str(node.value) for node in nodes if isinstance(node, ast.Constant))
    blocks = (block for each in strings for block in re.findall(r">>> .*(?:\n *\S.*)*", each))
    return sorted(map(inspect.cleandoc, blocks))


def _is_test(node: Definition) -> bool:
    if isinstance(node, ast.ClassDef):
        return node.name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in node.bases)
    is_fixture = any("fixture" in ast.unparse(each) for each in node.decorator_list)
    return is_fixture or node.name.startswith("test") or node.name == "load_tests"


def _definitions(text: str) -> list[Definition]:
    tree = parse(text)
    return [node for node in tree.body if isinstance(node, Definition)] if tree else []


def test_functions(text: str) -> list[Definition]:
    """A module's tests, test classes and fixtures."""
    return [node for node in _definitions(text) if _is_test(node)]


def defines_code(text: str) -> bool:
    """Whether a module has a function or class that is no test or fixture."""
    return any(not _is_test(node) for node in _definitions(text))


def is_test_helper(path: str, text: str) -> bool:
    """Whether a module serves tests, by its imports or by its name and its checks."""
    if re.search(
        r"(?m)^(import (pytest|unittest)\b(?!\.mock)|from pytest |from unittest import T)", text
    ):
        return not path.endswith("__init__.py") and "pytest_" not in path
    asserts = re.search(r"(?m)^\s+(assert |raise AssertionError)", text)
    only_values = not _definitions(text) and re.search("EXPECTED|CASES", text)
    return bool(HELPER_NAME.fullmatch(posixpath.basename(path)) and (asserts or only_values))
