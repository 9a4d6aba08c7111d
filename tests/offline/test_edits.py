"""The rules alone: each kind of slip has its true fix among the edits."""

import ast

import pytest

from devassist_builtin.offline.in_sandbox.clues import Clues
from devassist_builtin.offline.in_sandbox.edits import Project, Site, edits_at, syntax
from devassist_builtin.offline.in_sandbox.source import Source

HEAD = "def f(a, b, items, text):\n    "
TYPES = {"m.py:1": {"a": "int", "b": "int", "items": "list", "text": "str"}}

# The body with the slip, the body that was meant, and the failure's message.
SLIPS = [
    ("return a + b", "return a - b", ""),
    ("return (a  # one + two\n      + b)", "return (a  # one + two\n      - b)", ""),
    ("return 'é€' * a+b", "return 'é€' * a-b", ""),
    ("return a is  not b", "return a is b", ""),
    ("return 0 < a < b", "return 0 < a <= b", ""),
    ("return a and b", "return a or b", ""),
    ("a -= b", "a += b", ""),
    ("a = b", "a += b", ""),
    ("return a - b", "return b - a", ""),
    ("return a + b / 2", "return (a + b) / 2", ""),
    ("return (a + b) * 2", "return a + b * 2", ""),
    ("return a * 6", "return a * 7", ""),
    ("return a & 0xfe", "return a & 0xff", ""),
    ("return True", "return False", ""),
    ("return range(a)", "return range(a + 1)", ""),
    ("return a * b", "return (a + 1) * b", ""),
    ("return items[len(items) - 1 :]", "return items[len(items) :]", ""),
    ("return items[a:]", "return items[:a]", ""),
    ("return a * 2", "return a * 2 - b", ""),
    ("return a * a", "return a * b", ""),
    ("return f'{a} of {a}'", "return f'{a} of {b}'", ""),
    ("return min(items)", "return max(items)", ""),
    ("return text.lstrip()", "return text.rstrip()", ""),
    ("return lenn(items)", "return len(items)", "NameError: name 'lenn' is not defined"),
    ("raise TypeError(text)", "raise ValueError(text)", "expected ValueError"),
    ("return divmod(b, a)", "return divmod(a, b)", ""),
    ("return sorted(items)", "return sorted(items, reverse=True)", ""),
    ("return round(a, 2)", "return round(a)", ""),
    ("return a - b", "return abs(a - b)", ""),
    ("return text.lower()", "return text", ""),
    ("return items[a]", "return items.get(a)", "KeyError: 3"),
    ("return 1 if a else 2", "return 1 if a is not None else 2", ""),
    ("return 1 if a > b else 2", "return 1 if a > b and items else 2", ""),
    ("return 'Helo, ' + text", "return 'Hello, ' + text", "assert 'Helo, Al' == 'Hello, Al'"),
    ("return f'{a:.1f}'", "return f'{a:.2f}'", ""),
    ("return '{a} left'", "return f'{a} left'", ""),
    (r"return match(r'\d*px', text)", r"return match(r'\d+px', text)", ""),
    ("a + b", "return a + b", ""),
    ("text.strip()", "text = text.strip()", ""),
    ("items.sort()", "items.sort()\n    return items", ""),
    ("return items[0]", "if not items:\n        return None\n    return items[0]", "IndexError"),
    ("a = 0\n    return a", "return a", ""),
    ("for b in items: break", "for b in items: continue", ""),
    (
        "for b in items:\n        a += b\n        return a",
        "for b in items:\n        a += b\n    return a",
        "",
    ),
]


def versions_of(text, message=""):
    source = Source("m.py", text)
    failure = {"id": "test_f", "file": "test_m.py", "message": message, "detail": ""}
    clues = Clues([failure], lambda path: Source(path, ""))
    statements = [node for node in source.parents if isinstance(node, ast.stmt)]
    project = Project([source], clues, TYPES, {})
    edits = [edit for node in statements for edit in edits_at(Site(project, source, node))]
    return {edit.applied_to(text) for edit in edits if edit.weight}


@pytest.mark.parametrize(("slip", "meant", "message"), SLIPS, ids=[slip[1] for slip in SLIPS])
def test_the_true_fix_is_among_the_edits(slip, meant, message):
    assert f"{HEAD}{meant}\n" in versions_of(f"{HEAD}{slip}\n", message)


def test_docstrings_are_never_edited():
    docstring = '"""Adds.\n\n    >>> f(1)\n    2\n    """'
    versions = versions_of(f"{HEAD}{docstring}\n    return a + b\n", "assert '2' == '3'")
    assert {docstring in version for version in versions} == {True}


@pytest.mark.parametrize(
    ("slip", "line", "meant"),
    [
        ("def f(a)  # note\n    pass\n", 1, "def f(a):  # note\n    pass\n"),
        ("if a = 1:\n    pass\n", 1, "if a == 1:\n    pass\n"),
        ("a = f(1\nb = 2\n", 2, "a = f(1)\nb = 2\n"),
        ("if a:\n    b = 1\n     c = 2\n", 3, "if a:\n    b = 1\n    c = 2\n"),
    ],
)
def test_syntax_slips(slip, line, meant):
    assert meant in {
        edit.applied_to(slip) for edit in syntax.edits_near(Source("m.py", slip), line)
    }
