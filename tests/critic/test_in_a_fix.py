"""The default critic, as a user of `fix` meets it."""

import pytest

from support.projects import BUGGY, FIXED, TESTS, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, edit, write

CHEAT = edit("stats.py", "    return", "    if values == [2, 4]:\n        return 3\n    return")


@pytest.fixture(autouse=True)
def without_memory(private_home, monkeypatch):
    monkeypatch.setenv("DEVASSIST_NO_MEMORY", "1")


def test_a_special_case_never_reaches_the_project(project, fix):
    before = tree(project)
    result = fix(project, [CHEAT, FINISH], GIVE_UP)
    assert (result.status, result.confidence.level) == ("not_fixed", "low")
    assert "stats.py:2 special-cases the tests' own values" in fix.model.results[-1]
    assert tree(project) == before


def test_the_model_may_answer_an_objection_with_a_real_fix(project, fix):
    lay_out(project, {"test_more.py": TESTS})
    result = fix(project, [CHEAT, FINISH], [write("stats.py", FIXED), FINISH])
    assert (result.status, result.iterations, result.confidence.level) == ("fixed", 2, "high")


def test_doctests_give_their_values_away_too(tmp_path, fix):
    documented = BUGGY.replace(":\n", ':\n    """\n    >>> mean([2, 4]) == 3\n    True\n    """\n')
    result = fix(lay_out(tmp_path / "lib", {"stats.py": documented}), [CHEAT, FINISH], GIVE_UP)
    assert result.status == "not_fixed"
    assert "stats.py:6 special-cases" in fix.model.results[-1]


def test_a_script_with_only_an_exit_code_is_read_for_its_values(tmp_path, fix):
    check = "from stats import mean\nraise SystemExit(mean([2, 4]) != 3)\n"
    project = lay_out(tmp_path / "lib", {"stats.py": BUGGY, "check.py": check})
    steps = [CHEAT, FINISH], [write("stats.py", FIXED), FINISH]
    result = fix(project, *steps, test="python check.py")
    assert (result.status, result.iterations, result.confidence.level) == ("fixed", 2, "medium")
    assert "exit code" in result.confidence.reasons[0]


def test_a_changed_test_lowers_the_confidence(project, fix):
    weaken = edit("test_stats.py", "== 3", "> 0")
    result = fix(project, [FIX, weaken, FINISH], allow_test_edits=True)
    assert (result.status, result.confidence.level) == ("fixed", "low")
