"""The rules alone: each kind of slip has its true fix among the edits."""

import ast

import pytest

from devassist_repair.in_sandbox.clues import Clues
from devassist_repair.in_sandbox.edits import syntax
from devassist_repair.in_sandbox.edits.candidates import candidates_for
from devassist_repair.in_sandbox.edits.context.project import ProjectIndex
from devassist_repair.in_sandbox.edits.context.site import Site
from devassist_repair.in_sandbox.edits.rulebook import edits_at
from devassist_repair.in_sandbox.source import Source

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
    (r"return match(r'[a-z]+', text)", r"return match(r'[^a-z]+', text)", ""),
    (r"return match(r'[a-z]+', text)", r"return match(r'[a-z_]+', text)", "assert 'a' == 'a_b'"),
    ("return text.split(';')", "return text.split(',')", ""),
    ("return a % b", "return a % 10", ""),
    ("return len(items) - 1 + 2", "return len(items) - 1 + b", ""),
    ("return len(items), a / b", "return len(items), a / len(items)", ""),
    ("return a * 5", "return a * 17", "assert 10 == 34"),
    ("return -a", "return -a - 1", ""),
    ("return items[a, b]", "return items[a, b - 1]", ""),
    ("return isinstance(a)", "return isinstance(a, int)", ""),
    ("return range(a)", "return range(1, a)", ""),
    ("return text.ljust(a)", "return text.ljust(a, text)", ""),
    ("return a + b", "return max(b, a + b)", ""),
    ("return a is int", "return type(a) is int", ""),
    ("return a > 0", "return a > 0 and b > 0", ""),
    ("return a > b", "return a > b or not items", ""),
    ("return items[a] > 0", "return a < len(items) and items[a] > 0", "IndexError"),
    ("return True", "return a == 0", ""),
    ("return a == 0", "return a <= 1", ""),
    ("return a and b and text", "return a or b or text", ""),
    ("return 1 if a is None else 2", "return 1 if not a else 2", ""),
    ("return b / a", "if a == 0:\n        return 0\n    return b / a", "ZeroDivisionError"),
    ("items.pop()", "if items:\n        items.pop()", "IndexError"),
    ("ValueError(text)", "raise ValueError(text)", ""),
    ("return n + a", "n = 0\n    return n + a", "NameError: name 'n' is not defined"),
    (
        "try: a()\n    except KeyError: pass",
        "try: a()\n    except (KeyError, OSError): pass",
        "OSError",
    ),
    ("return (a + 1) * b", "return a * b", ""),
    ("return (a or b) and text", "return a and text", ""),
    ("return not (a and b)", "return a and b", ""),
    ("return abs(a - b) * 2", "return (a - b) * 2", ""),
    ("return (a + b) * 2", "return abs(a + b) * 2", ""),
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
    project = ProjectIndex([source], clues, TYPES, {})
    edits = [edit for node in statements for edit in edits_at(Site(project, source, node))]
    return {edit.applied_to(text) for edit in edits if edit.weight}


@pytest.mark.parametrize(("slip", "meant", "message"), SLIPS, ids=[slip[1] for slip in SLIPS])
def test_the_true_fix_is_among_the_edits(slip, meant, message):
    assert f"{HEAD}{meant}\n" in versions_of(f"{HEAD}{slip}\n", message)


LIBRARY = """\
def pad(text, width, fill=" ", left=False):
    return text


def clean(text):
    return text


def parse_date(text):
    return clean(text), parse_time(text)


def parse_time(text):
    return clean(text)


class Box:
    def __init__(self, width, height):
        self.width = width
        self.height = height

    def f(self, text, size, fill):
        """
LAST_LINE = LIBRARY.count("\n") + 1


def candidates_of(text, line, message="", suspect=(), **findings):
    sources = {"m.py": Source("m.py", text), "test_m.py": Source("test_m.py", "")}
    failure = {"id": "test_f", "file": "test_m.py", "message": message, "detail": ""}
    place = {"path": "m.py", "line": line, "first": 1, "last": line, "score": 1, **dict(suspect)}
    findings |= {"failures": [failure], "suspects": [place], "types": {}, "attributes": {}}
    findings |= {"run_at_import": {}, "cannot_import": False, "suite_seconds": 0}
    return candidates_for(findings, sources.__getitem__, float("inf"))


@pytest.mark.parametrize(
    ("slip", "meant", "message"),
    [
        ("return pad(text, size, size)", "return pad(text, size, fill)", ""),
        ("return pad(text, size)", "return pad(text, size, fill)", ""),
        ("return pad(text, size, fill)", "return pad(text, size, fill, left=True)", ""),
        ("return pad(text, fill=fill), size", "return pad(text, self.width, fill=fill), size", ""),
        ("return pad(size, text, fill)", "return pad(text, size, fill)", ""),
        ("return pad(text, size, fil=fill)", "return pad(text, size, fill=fill)", "argument 'fil'"),
        ("return parse_date(text), size, fill", "return parse_time(text), size, fill", ""),
        ("return pad(text, size, fill)", "return pad(clean(text), size, fill)", ""),
        ("return self.width * self.width", "return self.width * self.height", ""),
        ("return self.hight", "return self.height", "attribute 'hight'. Did you mean: 'height'?"),
    ],
)
def test_what_the_project_defines_puts_the_fix_near_the_top(slip, meant, message):
    text = f"{LIBRARY}{slip}\n"
    best = candidates_of(text, LAST_LINE, message)[:10]
    assert f"{LIBRARY}{meant}\n" in [candidate.edit.applied_to(text) for candidate in best]


def test_candidates_are_distinct_and_compile():
    text = f"{LIBRARY}return pad(f'{{text}}!', -size ** 2, fill) if text and not fill else [1, 2][1:]\n"
    candidates = candidates_of(text, LAST_LINE, "NoneType IndexError")
    versions = [candidate.edit.applied_to(text) for candidate in candidates]
    assert len({text, *versions}) == len(versions) + 1
    assert all(map(ast.parse, versions))
    assert all(0 < candidate.edit.weight <= 1 for candidate in candidates)


@pytest.mark.parametrize(
    ("slip", "sound", "overfit"),
    [
        ("a = b * 100", "a = b / 100", "a = b * 101"),
        ("a += b\n    return a", "a -= b\n    return a", "return a"),
    ],
)
def test_edits_that_often_overfit_weigh_little(slip, sound, overfit):
    text = f"{HEAD}{slip}\n"
    weights = {each.edit.applied_to(text): each.edit.weight for each in candidates_of(text, 2)}
    assert weights[f"{HEAD}{sound}\n"] > 5 * weights[f"{HEAD}{overfit}\n"]


@pytest.mark.parametrize(
    ("earlier", "now", "meant"),
    [
        ("return a * 37 + b", "return a * 52 + len(items)", "return a * 37 + len(items)"),
        ("b = a.x(7)\n    return b", "return b", "b = a.x(7)\n    return b"),
        ("return b", "b = 0\n    a = 0\n    return b", "a = 0\n    return b"),
    ],
)
def test_taking_back_a_recent_change_comes_first(earlier, now, meant):
    text = f"{HEAD}{now}\n"
    best = candidates_of(text, 2, earlier={"m.py": f"{HEAD}{earlier}\n"})[0]
    assert (best.edit.applied_to(text), best.is_revert) == (f"{HEAD}{meant}\n", True)
    assert best.likelihood > 1


def test_a_changed_comment_is_not_taken_back():
    earlier = {"m.py": f"{HEAD}return a  # Old.\n"}
    candidates = candidates_of(f"{HEAD}return a  # New.\n", 2, earlier=earlier)
    assert not any(candidate.is_revert for candidate in candidates)


def test_the_entries_of_a_table_that_the_failure_used_come_first():
    text = "SIZES = {\n    'a': 3,\n    'b': [\n        5\n    ],\n    'c': 8,\n}\n"
    best = candidates_of(text, 1, suspect={"entries": [3]})[0]
    assert text[best.edit.start : best.edit.end] == "5"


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
