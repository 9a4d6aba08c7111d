"""How the findings are shown."""

import os
import random

import pytest

from devassist.agent.briefing import found_sections
from devassist.retrieval.size_limit import size_of

TOTAL = "import os\n\n\ndef total(price, discount):\n    return price + discount\n"
SHOWN = "   4 def total(price, discount):\n   5     return price + discount"
STEPS = [f"    step_{n} = {n}\n" for n in range(300)]
LONG = "".join(["@cached\ndef long():\n", *STEPS[:200], "    rebate = 0\n", *STEPS[200:]])


@pytest.mark.parametrize(
    "content",
    [
        TOTAL,
        TOTAL.replace("\n", "\r\n"),
        "\ufeff" + TOTAL.replace("\n", "\r\n"),
        TOTAL.replace("import os", "# a\rb \x0c \u2028"),
        TOTAL.replace("import os", "# coding: latin-1 é").encode("latin-1"),
        TOTAL.replace("import os", "# é").encode("latin-1"),
        TOTAL.replace("import os", "print 'old'"),
        TOTAL.replace("import os", "x = " + "(" * 900),
        TOTAL.removesuffix("\n"),
    ],
    ids=range(9),
)
def test_lines_are_numbered_as_the_tools_number_them(sections, content):
    assert f"a.py (total):\n{SHOWN}" in sections({"a.py": content}, "discount")["Related code"]


def test_a_file_whose_name_or_codec_is_odd_does_not_stop_the_search(sections):
    files = {os.fsdecode(b"caf\xe9.py"): TOTAL, "hex.py": "# coding: hex\nzz", "a.py": TOTAL}
    assert f"a.py (total):\n{SHOWN}" in sections(files, "discount")["Related code"]


def test_another_language_is_shown_by_chunks(sections):
    source = (
        "function post(a) {\n  return a;\n}\n\nfunction total(flatDiscount) {\n  return 1;\n}\n"
    )
    code = sections({"a.js": source}, "flat discounts")["Related code"]
    assert "a.js (total):\n   5 function total(flatDiscount) {\n   6   return 1;\n   7 }" in code
    assert "post" not in code


@pytest.mark.parametrize(("about", "line"), [("rebate", 203), ("a.py:52: KeyError", 52)])
def test_a_long_function_shows_its_heading_and_the_best_window(sections, about, line):
    code = sections({"a.py": LONG}, about)["Related code"]
    assert "a.py (long, part of lines 1-303):\n   1 @cached\n   2 def long():\n   ⋮\n" in code
    assert all(f"\n{number:>4} " in code for number in range(line - 10, line + 10))
    assert code.count("\n") < 80


def test_a_long_docstring_gives_way_to_the_code(sections):
    source = 'def total():\n    """Sum.\n' + "    A discount.\n" * 200 + '    """\n    return 7\n'
    code = sections({"a.py": source}, "discount")["Related code"]
    assert "return 7" in code and "A discount" not in code


def test_what_the_suspects_show_is_not_repeated(sections):
    files = {"a.py": TOTAL, "b.py": TOTAL}
    suspects = f"Suspects, most likely first:\na.py:5 in total\n\na.py (total):\n{SHOWN}"
    code = sections(files, "discount", suspects=suspects)["Related code"]
    assert "b.py (total)" in code and "a.py" not in code


def test_the_runners_up_are_named(sections):
    code = sections({f"m{n:02}.py": TOTAL for n in range(15)}, "discount")["Related code"]
    assert code.endswith("Less likely:\nm12.py total:4\nm13.py total:4\nm14.py total:4")


def test_the_nearest_tests_come_with_their_imports_and_class(sections):
    case = "    def test_{0}(self):\n        assert {0}\n\n"
    cases = "".join(map(case.format, ["apples", "pears", "discount", "plums"]))
    files = {
        "shop/sums.py": TOTAL,
        "tests/conftest.py": "def discount_total():\n    return 'discount'\n",
        "tests/test_mail.py": "import mail\n\n\ndef test_post():\n    assert mail\n",
        "tests/test_sums.py": f'"""Sums."""\nfrom shop import sums\n\nclass TestSums:\n{cases}',
    }
    assert sections(files, "a discount is added")["Nearest tests"] == (
        "tests/test_sums.py (16 lines):\n   2 from shop import sums\n   3\n   4 class TestSums:\n"
        "   ⋮\n  11     def test_discount(self):\n  12         assert discount"
    )


def test_a_test_that_a_failure_cites_is_the_nearest(sections):
    tests = "".join(f"def test_{name}():\n    assert 1\n" for name in ("price", "prices", "x"))
    files = {"test_prices.py": tests, "test_other.py": tests}
    shown = sections(files, "test_other.py:6: in test_x\nno price")["Nearest tests"]
    assert shown.startswith("test_other.py") and "def test_x" in shown


def test_the_map_begins_with_the_relevant_folders(sections):
    files = {f"area{n:03}/mail.txt": "" for n in range(300)}
    files |= {f"zone/deep/a{n:02}.txt": "" for n in range(30)} | {"zone/deep/sums.py": TOTAL}
    top, relevant, *_, last = sections(files, "discount")["Files"].split("\n")
    assert top.startswith("./: area000/, ")
    assert relevant.startswith("zone/deep/: sums.py, a00.txt") and relevant.endswith("and 11 more")
    assert last.endswith("more folders)")


def test_the_map_leaves_out_ignored_files_and_hidden_folders(sections):
    files = dict.fromkeys(["a.py", "a.log", "out/b.py", ".github/c.yml", "lib/d.py"], "")
    files[".gitignore"] = "out/\n*.log\n"
    assert sections(files, "")["Files"] == "./: a.py, .gitignore\nlib/: d.py"
    assert sections({}, "discount")["Files"] == "The folder is empty."


@pytest.mark.parametrize("seed", range(8))
def test_the_sections_never_take_more_than_their_room(snapshot_of, seed):
    pick = random.Random(seed)
    words = ["price", "discount", "größe", "割引", "😀", '\\"', "\\\\", "\t", "x" * 90]

    def phrase(most):
        return " ".join(pick.choices(words, k=pick.randint(1, most)))

    def function(number):
        body = "".join(f'    a = "{phrase(9)}"\n' for _ in range(pick.choice([1, 9, 120])))
        return f"def test_{'n' * pick.choice([1, 300])}{number}():\n{body}"

    files = {}
    for number in range(pick.randint(1, 25)):
        folder = "/".join(pick.choices(["tests", "lib", "é" * 60], k=pick.randint(1, 3)))
        name = f"{pick.choice(['test_', 'm'])}{number}.{pick.choice(['py', 'js'])}"
        files[f"{folder}/{name}"] = "\n".join(map(function, range(pick.randint(1, 4))))
    snapshot, about = snapshot_of(files), f"price {phrase(20)}"
    for room in (-5, 0, 90, 28_000, *(pick.randint(100, 20_000) for _ in range(3))):
        found = found_sections(snapshot, about, room)
        assert sum(map(size_of, found.values())) <= max(room, 0)
