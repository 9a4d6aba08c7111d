"""The first message, as a scripted model gets it."""

import pytest

import devassist
from support.projects import PASSING_TEST, lay_out
from support.scripted import GIVE_UP, call

TOTAL = "def total(price, discount):\n    return price + discount\n"
SHOWN = "shop/sums.py (total):\n   1 def total(price, discount):"


@pytest.fixture
def shop(project):
    return lay_out(project, {"shop/sums.py": TOTAL, "test_stats.py": PASSING_TEST})


@pytest.mark.parametrize("command", [devassist.fix, devassist.run, devassist.ask])
def test_each_command_shows_the_code_of_its_request(shop, script, command):
    model = script(GIVE_UP)
    command(shop, "discounts raise the price", **model.options)
    assert SHOWN in model.briefing and "from stats import mean" in model.briefing


def test_a_worker_is_shown_the_code_of_its_own_question(shop, fix):
    asking = call("delegate", task="where is a discount applied?")
    fix(shop, asking, "In total.", GIVE_UP, request="the mean is low")
    assert SHOWN not in fix.model.briefing
    assert SHOWN in fix.model.requests[1]["messages"][1]["content"]


def test_a_failures_text_finds_code_that_no_test_ran(project, fix):
    test = "def test_it():\n    assert False, 'the discount raised the price'\n"
    fix(lay_out(project, {"shop/sums.py": TOTAL, "test_shop.py": test}), GIVE_UP)
    assert SHOWN in fix.model.briefing
    assert fix.model.briefing.count("def mean(values):") == 1


@pytest.mark.parametrize("request_lines", [1, 480])
def test_the_first_request_stays_under_40_kb(project, fix, request_lines):
    body = "".join(f"    price = price + discount * {n}  # {'words ' * 12}\n" for n in range(90))
    files = {f"area{n}/sums.py": f"def total_{n}(price, discount):\n{body}" for n in range(90)}
    files["AGENTS.md"] = "Keep to the house style.\n" * 900
    files["test_many.py"] = (
        "import pytest\nfrom area1.sums import total_1\n@pytest.mark.parametrize('n', range(90))\n"
        "def test_n(n):\n    assert 'x' * 9999 == total_1(n, n)\n"
    )
    request = "A discount raises the price here.\n" * request_lines
    fix(lay_out(project, files), GIVE_UP, request=request)
    assert "house style" in fix.model.briefing and "/sums.py" in fix.model.briefing
    assert 25_000 < fix.model.sizes[0] < 40_000
