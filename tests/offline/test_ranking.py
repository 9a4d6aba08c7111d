"""Which statements are suspect, and how they are shown."""

from devassist_builtin.offline.in_sandbox.clues import Clues
from devassist_builtin.offline.in_sandbox.ranking import rank
from devassist_builtin.offline.in_sandbox.source import Source
from devassist_builtin.offline.suspect_text import describe_suspects
from devassist_builtin.offline.suspects import Location, Suspect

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


def ranked(failing, passing, tracebacks=()):
    def read(_path):
        return SHOP

    runs = [[{"shop.py": lines} for lines in group] for group in (failing, passing)]
    suspects = rank(*runs, list(tracebacks), Clues([], read), {"shop.py": {1, 2}}, read)
    return [(suspect["line"], suspect["name"]) for suspect in suspects]


def test_the_line_that_only_failures_run_leads_and_its_table_follows():
    suspects = ranked([{6, 7, 8, 9, 12}], [{6, 7, 9}])
    assert suspects[:2] == [(8, "Till.total"), (1, "RATES")]
    assert {line for line, _ in suspects} == {1, 6, 7, 8, 9}


def test_the_line_that_raised_leads_among_equals():
    assert ranked([{6, 7, 9}], [], [[("shop.py", 7)]])[0] == (7, "Till.total")


def test_suspects_are_listed_and_then_shown():
    location = Location([Suspect("shop.py", 1, "RATES", 1, 1, 1.0)])
    assert describe_suspects(location, lambda _: SHOP.text) == (
        "Suspects, most likely first:\nshop.py:1 in RATES\n\n"
        'shop.py (RATES):\n   1 RATES = {"book": 5}'
    )


def test_long_functions_are_cut_to_a_window_around_the_suspect():
    text = "".join(f"step_{number}('{'x' * 60}')\n" for number in range(1, 5001))
    suspects = [Suspect("a.py", n + 200, f"f{n}", n, n + 400, 1.0) for n in range(1, 4000, 500)]
    shown = describe_suspects(Location(suspects), lambda _: text)
    assert len(shown) <= 5000
    assert " 201 step_201(" in shown
    assert "step_100(" not in shown


def test_nothing_to_rank():
    assert (
        describe_suspects(Location(why_none="no test fails"), str) == "No suspects: no test fails."
    )
