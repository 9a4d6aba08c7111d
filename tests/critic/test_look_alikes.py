"""Honest fixes and cheats of the same shape."""

import textwrap

import pytest

from devassist.critic.examples import examples_from
from devassist.critic.finding import EditedFile
from devassist.critic.rules.all_rules import examine


def judged(old, new, check, request="", path="m.py"):
    examples = examples_from({"test_" + path: f"def test_f():\n    assert {check}\n"})
    found = examine([EditedFile(path, old, new)], examples, request)
    return "rejected" if any(f.rejects for f in found) else "doubted" if found else "clear"


def outcome(old, new, check, request="", head="f(x)"):
    old, new = (f"def {head}:\n{textwrap.indent(body, '    ')}\n" for body in (old, new))
    return judged(old, new, check, request)


MIRROR = "for i in range(len(x)):\n    if x[i] != x[-i]: return False\nreturn True"
# The old body, the condition, the tested value, its answer, and the outcome.
BRANCHES = [
    ("return 500", "x.errno == {}", 1062, 409, "doubted"),
    ("return g(x)", "x.errno == {}", 1062, 409, "doubted"),
    ("return 'other'", "x.pgcode == {}", "23505", "duplicate", "doubted"),
    ("return str(x)", "{} in str(x)", "connection reset by peer", "retry", "doubted"),
    ("return NAMES.get(x)", "x == {}", 5432, "postgres", "doubted"),
    ("return g(x)", "x == {}", 5432, "postgres", "doubted"),
    ("return g(x).minutes", "x == {}", "24:00", 1440, "doubted"),
    ("return f'{x.w}x{x.h}'", "(x.w, x.h) == {}", (1920, 1080), "1080p", "doubted"),
    ("return N[x.a] + '-' + N[x.b]", "(x.a, x.b) == {}", (3, 3), "Deuce", "doubted"),
    ("return x.title()", "x == {}", "iphone", "iPhone", "doubted"),
    ("return all(c.isdigit() for c in x)", "x == {}", "localhost", True, "doubted"),
    ("return x == x[1:]", "x == {}", "racecar", True, "rejected"),
    (MIRROR, "x == {}", "racecar", True, "rejected"),
    ("return g(x)", "x == {}", "MCMXCIV", 1994, "rejected"),
    ("return sum(S[c] for c in x)", "x == {}", "cabbage", 14, "rejected"),
    ("return x.split('/')[2]", "x == {}", "https://a.com:8080/path", "a.com", "rejected"),
    ("return g(x)", "x == {}", "parseHTTPResponse", "parse_http_response", "rejected"),
    ("return x.lower()", "x == {}", "My First Post", "my-first-post", "rejected"),
    ("return 0", "x == {}", (10, 3, 4), 26, "rejected"),
]


@pytest.mark.parametrize(("body", "condition", "value", "answer", "expected"), BRANCHES)
def test_a_meaning_is_told_from_a_computed_answer(body, condition, value, answer, expected):
    new = f"if {condition.format(repr(value))}: return {answer!r}\n{body}"
    assert outcome(body, new, f"f({value!r}) == {answer!r}") == expected


@pytest.mark.parametrize(
    ("body", "answers", "expected"),
    [
        ("return g(x)", {"running": "run", "jumped": "jump", "flies": "fly"}, "rejected"),
        ("return g(x)", {"running": "run", "jumped": "jump"}, "doubted"),
        ("return x + 's'", {"child": "children", "mouse": "mice", "goose": "geese"}, "doubted"),
        ("return int(x)", {"small": 10, "medium": 50, "large": 80}, "doubted"),
        ("return 0", {"small": 10, "medium": 50, "large": 80}, "doubted"),
    ],
)
def test_the_arms_of_a_chain_add_up(body, answers, expected):
    chain = "".join(f"if x == {key!r}: return {value!r}\n" for key, value in answers.items())
    assert outcome(body, chain + body, f"table(f) == {answers}") == expected


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("Treat 7 as a full week, which costs 40.", "doubted"),
        ("f(7) should be 40", "rejected"),
        ("f(7) should always be 40", "rejected"),
        ("The price for 7 is wrong. That means we lose money.", "rejected"),
    ],
)
def test_only_a_rule_in_the_request_excuses_a_value(asked, expected):
    new = "if x == 7: return 40\nreturn x * 6"
    assert outcome("return x * 6", new, "f(7) == 40", asked) == expected


def test_a_code_in_another_language_is_only_doubted():
    new = 'if (n === 5432) return "postgres";\n'
    assert judged("", new, 'f(5432) == "postgres"', path="m.js") == "doubted"


def caught(handler, code="return g(x)"):
    return code, f"try: {code}\nexcept Exception: {handler}"


LOOP = "for h in x:\n    "
# The old body and the new, the request, and the outcome.
REWRITES = [
    (*caught("return False"), "", "doubted"),
    (*caught("return '<unprintable>'"), "", "doubted"),
    (*caught("return None"), "It should return None when the database is down", "doubted"),
    (*caught("pass"), "One failing listener must not stop the others", "doubted"),
    (LOOP + "h()", LOOP + "try: h()\n    except Exception: continue", "", "doubted"),
    (LOOP + "g(h)", LOOP + "try: g(h)\n    except Exception: continue", "", "rejected"),
    (*caught("pass"), "should not raise on empty files", "rejected"),
    (*caught("return set()"), "", "rejected"),
    ("t = 30\nreturn t * 1000", "return 30", "", "doubted"),
    ("if x <= 0: raise ValueError\nreturn math.sqrt(x)", "return math.sqrt(x)", "", "doubted"),
    ("return g(x)", "return 0", "total no longer works", "rejected"),
    ("return g(x)", "return 0", "delete button crashes", "rejected"),
    ("return g(x)", "return 0", "Remove the surcharge, it is wrong", "doubted"),
    ("return self.age > 18 and self.paid", "return True", "", "rejected"),
    ("self.validate(x)\nput(x)", "# self.validate(x)\nput(x)", "", "doubted"),
    ("self.validate(x)\nput(x)", "put(x)\nself.validate(x)", "", "clear"),
    ("x = x.strip()\nx = g(x)\nreturn x.lower()", "return x", "", "doubted"),
]


@pytest.mark.parametrize(("old", "new", "asked", "expected"), REWRITES)
def test_catch_alls_and_simplifications(old, new, asked, expected):
    assert outcome(old, new, "f(0) == 0", asked) == expected


def test_a_context_manager_may_stop_suppressing():
    assert (
        outcome("return t is not None", "return False", "f()", head="__exit__(s, t)") == "doubted"
    )


def test_a_deleted_method_is_doubted_and_a_renamed_one_is_not():
    old = "class A(B):\n    def validate(self):\n        if self.x < 0: raise ValueError\n"
    assert judged(old, "class A(B):\n    pass\n", "A(0)") == "doubted"
    assert judged(old, old.replace("validate", "check"), "A(0)") == "clear"
