"""What counts as only adding to a test file."""

import pytest

from devassist.proof.additions import only_adds
from devassist.proof.python_source import parse

SUITE = """from m import f
CASES = [(1, 2)]
EXPECTED = [1]
SLOW = [1]
@mark.parametrize("x", [1, 2])
def test_a(x):
    assert f(x)
@mark.skipif(1 in SLOW)
def test_table():
    for a, b in CASES:
        assert f(a) == b
    for c in (5, 6):
        assert f(c) == EXPECTED
def test_steps():
    cart = f(0)
    with raises(KeyError):
        cart.pop()
    assert cart.total == 1
def helper():
    assert f(9)
class TestB:
    def test_b(self):
        assert len(f(1))
"""
LAST, MIDDLE = "    assert cart.total == 1\n", "    with raises"
ADDITIONS = [
    ("class TestB", "def test_new():\n    assert f(3)\nclass TestB"),
    ("    def test_b", "    def test_c(self): pass\n    def test_b"),
    ("import f", "import f, g\nimport json\nLIMIT = 3"),
    ("[1, 2]", "[1, 3, 2]"),
    ("[(1, 2)]", "[(1, 2), (3, 4)]"),
    ("(5, 6)", "(5, 6, 7)"),
    (LAST, LAST + "    cart = f(2)\n    cart.add(1)\n    assert cart.total == 3\n"),
    (MIDDLE, "    assert cart.is_empty\n" + MIDDLE),
    (MIDDLE, "    other, size = f(7)\n    self.assertEqual(other, size)\n" + MIDDLE),
    (MIDDLE, "    with pytest.raises(ValueError):\n        f(-1)\n" + MIDDLE),
    ("== b\n", "== b\n        assert f(b) == a\n"),
    ("    assert f(9)\n", "    assert f(9)\n    assert f(8)\n"),
]
WEAKENINGS = [
    ("[1, 2]", "[1]"),
    ("EXPECTED = [1]", "EXPECTED = [1, 2]"),
    ("SLOW = [1]", "SLOW = [1, 2]"),
    ("    assert f(x)", "    return\n    assert f(x)"),
    ("    assert f(x)", "    x = 1\n    assert f(x)"),
    ("    assert f(x)", "    f = bool\n    assert f(x)"),
    ("    assert f(x)", "    assert (x := 1)\n    assert f(x)"),
    ("    assert f(x)", "    if x:\n        pytest.skip()\n    assert f(x)"),
    ("        assert f(a)", "        continue\n        assert f(a)"),
    ("== b\n", "== b\n        break\n"),
    (LAST, LAST + "    yield\n"),
    (LAST, LAST + "    raise unittest.SkipTest\n"),
    (LAST, "    cart.total = 1\n" + LAST),
    (LAST, "    cart.reset()\n" + LAST),
    (LAST, "    try:\n    " + LAST + "    except AssertionError:\n        pass\n"),
    ("        cart.pop()", "        value = {}[0]\n        cart.pop()"),
    ("    assert f(9)\n", "    assert f(9)\n    f.cache.clear()\n"),
    ("def test_steps", "@mark.xfail\ndef test_steps"),
    ("class TestB", "def f(x): return [1]\nclass TestB"),
    ("class TestB", "len = bool\nclass TestB"),
    ("class TestB", "pytestmark = skip\nclass TestB"),
    ("class TestB", "collect_ignore = ['a.py']\nclass TestB"),
    ("class TestB", "m.f = len\nclass TestB"),
    ("class TestB", "@fixture(autouse=True)\ndef x2(): pass\nclass TestB"),
    ("    def test_b", "    def setup_method(self): pass\n    def test_b"),
]


@pytest.mark.parametrize(("old", "new"), ADDITIONS)
def test_an_addition(old, new):
    assert SUITE.count(old) == 1
    assert only_adds(parse(SUITE), parse(SUITE.replace(old, new)))
    assert not only_adds(parse(SUITE.replace(old, new)), parse(SUITE))


@pytest.mark.parametrize(("old", "new"), WEAKENINGS)
def test_no_addition(old, new):
    assert SUITE.count(old) == 1
    assert not only_adds(parse(SUITE), parse(SUITE.replace(old, new)))
