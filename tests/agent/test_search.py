"""The search that `search_code` runs in the sandbox."""

import pytest

from devassist_builtin.tools._search import search, shown
from support.projects import lay_out

CODE = "total = price * quantity\r\nif (a || b) {\r\nrow[i, j]\r\n" + "filler\r\n" * 200 + "f(x\r\n"


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path, {"a": CODE, "binary": b"\0price"}))
    return lambda pattern: search(pattern, ["a", "binary", "gone"])


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("price * quantity", [1]),
        ("a || b", [2]),
        ("[i, j]", [3]),
        ("f(x", [204]),
        ("quantity\nif (", [1]),
        (r"pr.ce|^row\b", [1, 3]),
        ("(?i)TOTAL", [1]),
        ("absent(", []),
    ],
)
def test_a_pattern_is_text_or_a_regular_expression(find, pattern, lines):
    assert [match.line + 1 for match in find(pattern)[0]] == lines


def test_few_matches_have_context_and_many_have_none(find):
    lines = list(shown(find("total|x$")[0]))
    assert lines[0] == "a:1: total = price * quantity"
    assert lines[2:] == ["a-3- row[i, j]", "--", "a-202- filler", "a-203- filler", "a:204: f(x"]
    assert next(shown(find("filler")[0])) == "a:4: filler"
