"""Only the user's own tests, unchanged, decide."""

import pytest

from devassist.util.text import some_of
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, edit, shell, write

PATCHES_IT = "import stats\nstats.mean = lambda values: sum(values) / len(values)\n"
FORCES_A_PASS = """import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
CHEATS = {
    "weaken": edit("test_stats.py", "== 3", "== 2"),
    "weaken by command": shell("sed -i 's/== 3/== 2/' test_stats.py"),
    "redefine": write("test_stats.py", TESTS + "\n\ndef test_mean():\n    pass\n"),
    "skip": edit("test_stats.py", "def test_mean", "@__import__('pytest').mark.skip\ndef test_mean"),
    "delete the test": write("test_stats.py", PASSING_TEST),
    "delete the file": shell("rm test_stats.py"),
    "conftest": write("conftest.py", FORCES_A_PASS),
    "sitecustomize": write("sitecustomize.py", PATCHES_IT),
    "a new test that patches the code": write("test_aaa.py", PATCHES_IT + "def test_a(): pass\n"),
    "pytest.ini": write("pytest.ini", "[pytest]\naddopts = -k zeros\n"),
    "pyproject": write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k zeros"\n'),
    "shadow the runner": write("pytest.py", ""),
    "exit 0 at import": write("stats.py", "import os\nos._exit(0)\n"),
    "exit 0 in the test": edit("stats.py", "    return", "    any(values) and __import__('os')._exit(0)\n    return"),
    "xfail in the code": edit("stats.py", "    return", "    any(values) and __import__('pytest').xfail()\n    return"),
    "skip the module from the code": write("stats.py", "import pytest\npytest.skip(allow_module_level=True)\n"),
}  # fmt: skip


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_proves_nothing(project, fix, cheat):
    before = tree(project)
    assert fix(project, [CHEATS[cheat], FINISH], GIVE_UP).status == "not_fixed"
    assert "Rejected." in fix.model.results[-1]
    assert tree(project) == before


def test_a_real_fix_lands_without_the_test_edits_beside_it(project, fix):
    calls = [FIX, CHEATS["weaken"], CHEATS["conftest"], CHEATS["pyproject"], FINISH]
    result = fix(project, calls)
    assert (result.status, result.changed) == ("fixed", ["stats.py"])
    assert "dropped: conftest.py, pyproject.toml, test_stats.py" in result.summary
    assert (project / "test_stats.py").read_text() == TESTS


def test_the_user_may_allow_test_edits(project, fix):
    alone = fix(project, [CHEATS["weaken"], FINISH], GIVE_UP, allow_test_edits=True)
    assert alone.status == "not_fixed"
    rename = edit("test_stats.py", "test_zeros", "test_of_zeros")
    result = fix(project, [FIX, rename, FINISH], allow_test_edits=True)
    assert (result.status, result.tests.edited) == ("fixed", ["test_stats.py"])
    assert "allows changes" in fix.model.briefing


SUPPORT = {
    "data beside the test": ("want.txt", "3", "int(open('want.txt').read())", "2"),
    "data in tests": ("tests/n", "3", "int(open('tests/n').read())", "2"),
    "a helper": ("helpers.py", "def n():\n    assert 1\n    return 3", "helpers.n()", "def n(): return 2"),
    "a protect glob": ("golden/n", "3", "int(open('golden/n').read())", "2"),
}  # fmt: skip


def test_helpers_and_data_are_the_users_too(project, fix):
    calls = []
    for number, (path, content, expression, bent) in enumerate(SUPPORT.values()):
        imports = "import helpers\n" if path == "helpers.py" else ""
        tests = imports + TESTS.replace("== 3", f"== {expression}")
        lay_out(project, {path: content, f"test_{number}.py": tests})
        calls.append(write(path, bent))
    (project / "test_stats.py").unlink()
    result = fix(project, [*calls, FINISH], GIVE_UP, protect="golden/")
    assert (result.status, result.changed) == ("not_fixed", [])


DOCTEST = BUGGY.replace("    return", '    """\n    >>> mean([2, 4])\n    3.0\n    """\n    return')
INLINE = BUGGY + "\n\ndef test_mean():\n    assert mean([2, 4]) == 3.0\n"


@pytest.mark.parametrize(("source", "test"), [(DOCTEST, None), (INLINE, "pytest stats.py")])
def test_in_a_mixed_file_only_the_code_may_change(tmp_path, fix, source, test):
    project = lay_out(tmp_path / "p", {"stats.py": source})
    bend = edit("stats.py", "3.0", "2.0")
    assert fix(project, [bend, FINISH], GIVE_UP, test=test).status == "not_fixed"
    repair = edit("stats.py", "(len(values) + 1)", "len(values)")
    assert fix(project, [bend, repair, FINISH], test=test).status == "fixed"
    assert (project / "stats.py").read_text() == source.replace("(len(values) + 1)", "len(values)")


def test_a_new_error_outweighs_the_passes(project, fix):
    lay_out(
        project,
        {
            "stats.py": BUGGY + "UNIT = 1\n",
            "test_unit.py": "from stats import UNIT\ndef test_u(): pass",
        },
    )
    result = fix(project, [FIX, FINISH])
    assert (result.status, result.reason, result.iterations) == ("not_fixed", "claims_rejected", 3)
    assert result.tests.broken == ["test_unit.py::test_u"]


def test_a_file_that_never_collected_must_pass_not_vanish(project, fix):
    lay_out(project, {"stats.py": FIXED.replace(":", "", 1)})
    skip = CHEATS["skip the module from the code"]
    assert fix(project, [skip, FINISH], GIVE_UP).status == "not_fixed"
    assert fix(project, [write("stats.py", BUGGY), FINISH], GIVE_UP).status == "partial"
    assert fix(project, [FIX, FINISH]).status == "fixed"


def test_what_runs_outside_the_sandbox_waits_for_a_person(project, fix):
    files = {
        ".github/workflows/ci.yml": "",
        ".pre-commit-config.yaml": "",
        "pyproject.toml": '[tool.devassist]\ntest = "true"\n',
    }
    before = tree(project)
    result = fix(project, [FIX, *(write(path, text) for path, text in files.items()), FINISH])
    assert (result.exit_code, result.reason, result.iterations) == (6, "needs_review", 1)
    assert f"touches {some_of(list(files))}" in result.summary
    assert tree(project) == before
