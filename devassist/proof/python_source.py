"""Reading Python source for its tests. Nothing here runs it."""

import ast
import inspect
import posixpath
import re
import warnings

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
HELPER_NAME = re.compile(r"(\w+_)?(helpers?|support|fixtures?|factories|test_?utils?|checks?)\.py")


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


def names_read(text: str) -> set[str]:
    """The names that a module reads and never binds."""
    nodes = list(ast.walk(parse(text) or ast.Module([], [])))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {name.id for name in names if not isinstance(name.ctx, ast.Load)}
    return {name.id for name in names} - bound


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
