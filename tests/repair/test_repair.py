"""Whole offline runs, in the namespace sandbox."""

import textwrap
from pathlib import Path

import pytest

from devassist_repair.in_sandbox.edits.reverts import reverts, sparing
from devassist_repair.in_sandbox.source import Source

UNITTEST = "python -m unittest"

# name: (source, the slip, what was meant, checks)
SLIPS = {
    "method that uses super and a private name": (
        """
        class Base:
            def size(self):
                return 10

        class Box(Base):
            __margin = 3

            def size(self):
                return super().size() - self.__margin
        """,
        "() - self",
        "() + self",
        ["Box().size() == 13"],
    ),
    "closure made at import": (
        """
        def capped(limit):
            def cap(value):
                return max(value, limit)
            return cap

        cap_at_ten = capped(10)
        """,
        "max",
        "min",
        ["cap_at_ten(50) == 10", "cap_at_ten(4) == 4"],
    ),
    "function that builds a table at import": (
        """
        def square(number):
            return number + number

        SQUARES = [square(n) for n in range(6)]

        def lookup(number):
            return SQUARES[number]
        """,
        "number + number",
        "number * number",
        ["lookup(5) == 25", "lookup(3) == 9", "lookup(2) == 4"],
    ),
    "table in __init__": (
        """
        class Coins:
            def __init__(self):
                self.cents = {"nickel": 5, "dime": 11}

            def worth(self, *names):
                return sum(self.cents[name] for name in names)
        """,
        "11",
        "10",
        ["Coins().worth('dime', 'dime', 'nickel') == 25", "Coins().worth('nickel') == 5"],
    ),
    "table whose other entries show the value": (
        """
        RANKS = {"ace": 9, "king": 4, "queen": 3, "one": 2}

        def beats(card, other):
            return RANKS[card] > RANKS[other]
        """,
        "9",
        "2",
        ["beats('queen', 'ace')", "beats('king', 'one')", "not beats('ace', 'one')"],
    ),
    "class attribute": (
        """
        class Dice:
            sides = 5

            def most(self, count):
                return count * self.sides
        """,
        "5",
        "6",
        ["Dice().most(2) == 12", "Dice().most(3) == 18"],
    ),
    "default argument": (
        "def step(value, by=2):\n    return value + by\n",
        "2",
        "1",
        ["step(4) == 5", "step(4, 10) == 14"],
    ),
    "edits that loop for ever or eat memory": (
        """
        def countdown(number):
            steps = []
            while number > 1:
                steps.append([number] * 1000)
                number -= 1
            return [step[0] for step in steps]
        """,
        "> 1",
        ">= 1",
        ["countdown(3) == [3, 2, 1]", "countdown(0) == []"],
    ),
    "error at import": (
        "WIDTH = 4\nAREA = WIDHT * WIDTH\n",
        "WIDHT",
        "WIDTH",
        ["AREA == 16"],
    ),
    "syntax error": (
        "def double(number)\n    return number * 2\n",
        "(number)",
        "(number):",
        ["double(4) == 8"],
    ),
}


@pytest.mark.parametrize("name", SLIPS)
def test_the_slip_is_undone(offline_project, name):
    source, slip, meant, checks = SLIPS[name]
    offline_project.write_unit(source, checks)
    result = offline_project.fix(test=UNITTEST)
    assert result.status == "fixed"
    assert offline_project.read() == textwrap.dedent(source).lstrip("\n").replace(slip, meant)


@pytest.mark.parametrize("version", ["3.8", "3.13"])
@pytest.mark.parametrize("name", ["method that uses super and a private name", "class attribute"])
def test_the_oldest_and_newest_python(offline_project, version, name):
    pythons = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if not pythons:
        pytest.skip(f"pyenv has no Python {version}")
    source, slip, meant, checks = SLIPS[name]
    offline_project.write_unit(source, checks)
    assert offline_project.fix(python=str(pythons[0])).status == "fixed"
    assert offline_project.read() == textwrap.dedent(source).lstrip("\n").replace(slip, meant)


def test_a_constant_that_another_module_imports_and_builds_on(offline_project):
    offline_project.write(
        {
            "clock/__init__.py": "",
            "clock/units.py": "MINUTE = 61\n",
            "clock/spans.py": """
                from .units import MINUTE

                HOUR = 60 * MINUTE

                def seconds(hours, minutes):
                    return hours * HOUR + minutes * MINUTE
                """,
            "test_spans.py": """
                import pytest
                from clock.spans import seconds

                @pytest.mark.parametrize("hours, minutes, total", [(1, 0, 3600), (2, 5, 7500)])
                def test_seconds(hours, minutes, total):
                    assert seconds(hours, minutes) == total
                """,
        }
    )
    summary = offline_project.fix().summary
    assert summary.startswith("Changed `61` to `60` in clock/units.py:1 (MINUTE).")


def test_an_import_error_in_conftest(offline_project):
    offline_project.write_unit("ROOT = math.sqrt(16)\n", ["ROOT == 4"])
    offline_project.write({"conftest.py": "import unit\n"})
    assert offline_project.fix().status == "fixed"
    assert offline_project.read() == "import math\nROOT = math.sqrt(16)\n"


def test_a_module_that_is_imported_inside_the_test(offline_project):
    test = "def test_area():\n    from unit import area\n    assert area(3, 5) == 15\n"
    offline_project.write({"unit.py": "def area(w, h):\n    return w + h\n", "test_unit.py": test})
    assert offline_project.fix().summary.startswith("Changed `+` to `*` in unit.py:2 (area).")


def test_a_project_that_makes_warnings_errors(offline_project):
    offline_project.write_unit("def area(w, h):\n    return w + h\n", ["area(3, 5) == 15"])
    offline_project.write({"pytest.ini": "[pytest]\nfilterwarnings = error\n"})
    assert offline_project.fix().summary.startswith("Changed `+` to `*` in unit.py:2 (area).")


def test_a_library_with_only_doctests(offline_project):
    source = 'def area(w, h):\n    """\n    >>> area(3, 5)\n    15\n    """\n    return w + h\n'
    offline_project.write({"unit.py": source})
    assert offline_project.fix().summary.startswith("Changed `+` to `*` in unit.py:6 (area).")


def test_a_command_that_is_not_python(offline_project):
    offline_project.write({"check.sh": "exit 1\n", "unit.py": "X = 1\n"})
    summary = offline_project.fix(test="sh check.sh").summary
    assert summary.startswith("No small edit was tried: only tests run by pytest or unittest")


def test_only_the_slip_changes_in_an_awkward_file(offline_project):
    source = (
        b"# coding: latin-1\r\n\x0c\r\ndef total(a, b):\r\n"
        b"\treturn len('\xe9\xe9')*a  +  b # caf\xe9"
    )
    offline_project.write_unit(source, ["total(10, 3) == 17", "total(4, 1) == 7"])
    assert offline_project.fix(test=UNITTEST).status == "fixed"
    assert (offline_project.folder / "unit.py").read_bytes() == source.replace(b"+", b"-")


def test_a_test_that_fails_only_after_another(offline_project):
    source = """
        seen = []

        def remember(item):
            seen.append(item)

        def forget():
            del seen[1:]
        """
    offline_project.write_unit(source, ["[remember(1), remember(2), forget()]", "seen == []"])
    assert "+    del seen[0:]" in offline_project.fix().patch


def test_what_an_edit_does_to_files_is_undone(offline_project):
    source = """
        import os

        def tidy(keep, scratch):
            open(scratch, "x").close()
            os.remove(scratch)
            with open(keep) as file:
                return file.read().upper()
        """
    offline_project.write_unit(source, ["tidy('data.txt', 'scratch.txt') == 'kept'"])
    offline_project.write({"data.txt": "Kept"})
    result = offline_project.fix(test=UNITTEST)
    assert result.summary.startswith("Changed `upper` to `lower` in unit.py:7 (tidy).")
    assert result.changed == ["unit.py"]


def test_a_loop_that_may_only_be_slow_is_no_evidence(offline_project):
    source = """
        def digits(number):
            count = 0
            while number >= 0:
                number //= 10
                count += 1
            return count
        """
    offline_project.write_unit(source, ["digits(1000) == 4", "digits(7) == 1"])
    result = offline_project.fix(test=UNITTEST, loop_timeout=0.5)
    assert result.reason == "weak_evidence" and "cut short" in result.summary
    assert "+    while number > 0:" in result.patch


def test_an_edit_that_breaks_a_passing_test_is_passed_over(offline_project):
    source = "def is_adult(age):\n    return age > 18\n"
    offline_project.write_unit(source, ["is_adult(18)", "not is_adult(17.5)", "is_adult(40)"])
    summary = offline_project.fix(test=UNITTEST).summary
    assert summary.startswith("Changed `>` to `>=` in unit.py:2 (is_adult).")


def test_defeat_names_the_suspects_and_changes_nothing(offline_project):
    source = "def roman(number):\n    return 'I' * number\n"
    offline_project.write_unit(source, ["roman(14) == 'XIV'", "roman(1990) == 'MCMXC'"])
    result = offline_project.fix(test=UNITTEST)
    assert (result.status, result.changed) == ("not_fixed", [])
    assert result.summary.startswith("No small edit makes the tests pass (")
    assert "Top suspects: unit.py:2 in roman." in result.summary


def test_another_spelling_of_the_same_edit_is_no_rival(offline_project):
    offline_project.write_unit(
        "def gap(a, b):\n    return b - a\n", ["gap(9, 2) == 7", "gap(1, 5) == -4"]
    )
    summary = offline_project.fix(test=UNITTEST).summary
    assert offline_project.read().endswith("return a - b\n")
    assert "also pass" not in summary


def test_an_edit_against_the_docstring_is_only_offered(offline_project):
    source = '''
        def is_open(door):
            """
            >>> is_open("front")
            True
            """
            return True
        '''
    offline_project.write_unit(source, ["is_open(None) is False", "is_open('vault') is False"])
    result = offline_project.fix(test=UNITTEST)
    assert (result.reason, result.applied) == ("weak_evidence", False)
    assert "breaks an example in the function's docstring" in result.summary


AREA = "def area(w, h):\n    return w + h\n"
AREA_CHECKS = ["area(3, 5) == 15", "area(2, 7) == 14"]


def test_two_independent_bugs(offline_project):
    source = AREA + "\ndef top(values):\n    return min(values)\n"
    offline_project.write_unit(source, [*AREA_CHECKS, "top([4, 9, 2]) == 9", "top([8, 3]) == 8"])
    result = offline_project.fix(test=UNITTEST)
    assert (result.status, "Also changed" in result.summary) == ("fixed", True)
    assert offline_project.read() == source.replace("+", "*").replace("min", "max")


def test_one_bug_of_two_is_a_partial_result(offline_project):
    source = AREA + "\ndef roman(number):\n    raise NotImplementedError\n"
    offline_project.write_unit(source, [*AREA_CHECKS, "roman(14) == 'XIV'"])
    result = offline_project.fix(test=UNITTEST)
    assert result.status == "partial"
    assert result.summary.startswith("Some tests still fail. Changed `+` to `*`")


def test_a_refused_edit_gives_way_to_the_next_best(offline_project):
    offline_project.write_unit(
        "def is_adult(age):\n    return age > 18\n",
        ["is_adult(18)", "not is_adult(17)", "is_adult(40)"],
    )
    result = offline_project.fix(test=UNITTEST, verify=["matches_regex:^Changed .18. to .17."])
    assert result.status == "fixed"
    assert "age > 17" in offline_project.read()


def test_a_cache_does_not_hide_the_fix(offline_project):
    source = """
        known = {}

        def ways(steps):
            if steps not in known:
                known[steps] = 1 if steps < 2 else ways(steps - 1) + ways(steps - 3)
            return known[steps]
        """
    offline_project.write_unit(source, ["ways(10) == 89", "ways(12) == 233", "ways(1) == 1"])
    assert offline_project.fix().status == "fixed"
    assert "ways(steps - 1) + ways(steps - 2)" in offline_project.read()


def test_a_revert_spares_the_new_statements_that_break_nothing():
    head, tail = "def price(n, member=False):\n    total = n * 10\n", "    return total\n"
    slip, feature = "    if n >= 100:\n        total -= n\n", "    if member:\n        total -= 5\n"
    source, earlier = Source("unit.py", head + slip + feature + tail), head + tail
    edits = sorted(reverts(source, earlier), key=lambda edit: -edit.weight)
    texts = [edit.applied_to(source.text) for edit in edits]
    assert texts.index(head + feature + tail) < texts.index(earlier)
    spared = sparing(source, edits[texts.index(earlier)])
    assert head + feature + tail in [edit.applied_to(source.text) for edit in spared]


def test_an_edit_that_hangs_near_the_tests_gives_way(offline_project):
    source = """
        def find(xs, t):
            lo, hi = 0, len(xs)
            while lo < hi:
                mid = (lo + hi) // 2
                if xs[mid] < t:
                    lo = mid
                else:
                    hi = mid
            return lo
        """
    checks = [f"find([1, 3, 5], {t}) == {place}" for t, place in [(5, 2), (1, 0), (9, 3)]]
    offline_project.write_unit(source, checks)
    result = offline_project.fix(test=UNITTEST, loop_timeout=0.5)
    assert result.changed and "lo += mid" not in result.patch
    assert "cut short" not in result.summary  # Its loop is certainly endless.
