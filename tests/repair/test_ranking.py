"""Which statements are suspect, and how they are shown."""

import subprocess
import textwrap
from pathlib import Path

import pytest

from devassist.testing import ScriptedModel, call, temporary_sandbox
from devassist_repair.in_sandbox.clues import Clues
from devassist_repair.in_sandbox.ranking.change_features import changed_lines
from devassist_repair.in_sandbox.ranking.weights import rank
from devassist_repair.in_sandbox.source import Source
from devassist_repair.in_sandbox.tracing.evidence import FailingRun, TraceEvidence
from devassist_repair.suspect_text import describe_suspects
from devassist_repair.suspects import Location, Suspect, locate

SHOP = Source(
    "shop.py",
    """\
RATES = {"book": 5}
UNUSED = 3

class Till:
    def total(self, price, kind):
        net = price
        if kind:
            net += RATES[kind]
        return net

def test_inline():
    assert Till().total(1, "book") == 7
""",
)
TWINS = Source("shop.py", 'def a(x):\n    return x.up + "p"\ndef b(x):\n    return x.down + "q"\n')


def ranked(failing, passing=(), *, source=SHOP, frames=(), message="", request="", earlier=None):
    def read(_path):
        return source

    evidence = TraceEvidence(
        [FailingRun.of_lines({"shop.py": failing})],
        [{"shop.py": lines} for lines in passing],
        [[("shop.py", line) for line in frames]],
        {"shop.py": {1, 2}},
    )
    failure = {"id": "test_it", "file": "test_shop.py", "message": message, "detail": ""}
    changed = changed_lines({"shop.py": earlier or source.text}, read)
    return [each["line"] for each in rank(evidence, Clues([failure], read, request), read, changed)]


def located(source, tests, **options):
    """The text of each suspect line, from a real run."""
    source, tests = (textwrap.dedent(text).lstrip("\n") for text in (source, tests))
    files = {"unit.py": source, "test_unit.py": "from unit import *\n" + tests}
    with temporary_sandbox(files, sandbox="namespace", **options) as ctx:
        return [source.split("\n")[each.line - 1].strip() for each in locate(ctx).suspects]


def as_tests(*checks):
    return "".join(f"def test_{n}():\n    assert {check}\n" for n, check in enumerate(checks))


def test_the_line_that_only_failures_run_leads_and_brings_its_table():
    suspects = ranked({6, 7, 8, 9, 12}, [{6, 7, -7, 9}] * 5)
    assert suspects[0] == 8
    assert set(suspects) == {1, 6, 7, 8, 9}


def test_a_condition_that_only_failures_find_false():
    source = """
        def fee(age):
            net = 5 + 5
            if age > 18:
                net += 5
            return net
        """
    checks = [f"fee({age}) == 15" for age in range(18, 24)]
    assert located(source, as_tests(*checks))[0] == "if age > 18:"


@pytest.mark.parametrize(
    "clue",
    [
        {"frames": [4]},
        {"message": "AttributeError: 'X' object has no attribute 'down'"},
        {"message": "AssertionError: assert '1q' == '1r'"},
        {"request": "b() is wrong"},
        {"request": "It goes down too far"},
        {"earlier": TWINS.text.replace('"q"', '"r"')},
        {"earlier": TWINS.text + "    print(x)\n"},
    ],
)
def test_a_clue_decides_among_equals(clue):
    assert ranked({2, 4}, source=TWINS)[0] == 2
    assert ranked({2, 4}, source=TWINS, **clue)[0] == 4


def test_an_unused_argument_decides_among_equals():
    source = Source("shop.py", TWINS.text.replace("b(x)", "b(x, y)"))
    assert ranked({2, 4}, source=source)[0] == 4


def test_a_constant_that_is_a_default_argument():
    source = Source("shop.py", "STEP = 2\nOTHER = 3\ndef a(x, by=STEP):\n    return x + by\n")
    assert set(ranked({4}, source=source)) == {1, 3, 4}


def test_a_change_that_no_failing_test_can_feel_is_no_suspect():
    assert 4 not in ranked({2}, source=TWINS, earlier=TWINS.text.replace('"q"', '"r"'))


def test_checks_that_passed_clear_what_they_ran():
    source = """
        def area(w, h):
            return w * h + 0 * w - 0 * h
        def half(n):
            return n / 3
        """
    test = "def test_it():\n    a = area(2, 3)\n    assert a == 6\n    assert half(6) == 3\n"
    assert located(source, test)[0] == "return n / 3"


def test_the_entry_of_a_table_that_the_failure_uses():
    source = """
        LEGS = {
            "ant": 6,
            "bird": 2,
            "cat": 5,
            "dog": 4,
            "eel": 0,
        }
        def legs(animal):
            return LEGS[animal]
        """
    checks = ["legs('ant') == 6", "legs('bird') == 2", "legs('cat') == 4", "legs('dog') == 4"]
    assert located(source, as_tests(*checks))[0] == '"cat": 5,'


@pytest.mark.parametrize("version", ["3.8", "3.11", "3.13"])
def test_what_passing_tests_ran_or_cached_is_cleared(version):
    pythons = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    if not pythons:
        pytest.skip(f"pyenv has no Python {version}")
    source = """
        import functools, unittest

        @functools.lru_cache(None)
        def base():
            return int("1" + "0") * 1 + 0 * 2 - 0 * 3 + 0 * 4

        scaled = lambda n: n * base() + 0 * 2 - 0 * 3

        def price(n):
            if n > 5:
                return scaled(n) + 1
            return scaled(n)
        """
    checks = [*(f"price({n}) == {n}0" for n in range(1, 6)), "price(6) == 59"]
    tests = textwrap.indent(as_tests(*checks).replace("():", "(self):"), "    ")
    options = {"python": str(pythons[0]), "test": "python -m unittest"}
    suspects = located(source, f"class Checks(unittest.TestCase):\n{tests}", **options)
    assert suspects[0] == "return scaled(n) + 1"


def test_the_loop_that_never_ends():
    source = """
        def digits(number):
            count = 0 * number + 0 * 2 - 0 * 3
            while number >= 0:
                number //= 10
            return count
        """
    assert located(source, as_tests("digits(7) == 0"), loop_timeout=0.5)[-1].startswith("count = ")


def test_the_uncommitted_change_leads(offline_project):
    source = "def total(a, b):\n    c = a + 1\n    return c * b + 0 * a - 0 * b\n"
    offline_project.write_unit(source, ["total(1, 2) == 4"])
    for command in ("init", "add .", "-c user.name=A -c user.email=a@example.com commit -m a"):
        subprocess.run(["git", *command.split()], cwd=offline_project.folder, check=True)
    offline_project.write({"unit.py": source.replace("+ 1", "+ 2")})
    model = ScriptedModel(call("locate_fault"))
    model.run("fix", offline_project.folder, sandbox="namespace")
    assert model.results[0].startswith("Suspects, most likely first:\nunit.py:2 in total")


def test_suspects_are_listed_and_then_shown():
    location = Location([Suspect("shop.py", 1, "RATES", 1, 1, 1.0)])
    assert describe_suspects(location, lambda _: SHOP.text) == (
        "Suspects, most likely first:\nshop.py:1 in RATES\n\n"
        'shop.py (RATES):\n   1 RATES = {"book": 5}'
    )


def test_a_function_with_several_likely_lines_is_listed_first():
    alone = Suspect("shop.py", 1, "RATES", 1, 1, 1.0)
    several = [Suspect("shop.py", line, "Till.total", 5, 9, 0.9) for line in (6, 7)]
    shown = describe_suspects(Location([alone, *several]), lambda _: SHOP.text)
    assert shown.split("\n")[1] == "shop.py:6 in Till.total"


def test_long_functions_are_cut_to_a_window_around_the_suspect():
    text = "".join(f"step_{number}('{'x' * 60}')\n" for number in range(1, 5001))
    suspects = [Suspect("a.py", n + 200, f"f{n}", n, n + 400, 1.0) for n in range(1, 4000, 500)]
    shown = describe_suspects(Location(suspects), lambda _: text)
    assert len(shown) <= 5000
    assert " 201 step_201(" in shown
    assert "step_100(" not in shown
