"""Which command runs the tests, when the user names none."""

import json

import pytest

from devassist.testing import temporary_sandbox
from support.machine import for_tests
from support.projects import BUGGY, lay_out, make_venv
from support.scripted import FINISH, FIX, GIVE_UP, Fault, call, write

CASE = "import unittest\nfrom stats import mean\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
PASSES, FAILS = CASE.format("assert not mean([0])"), CASE.format("assert mean([5]) == 5")
RUNNER = (
    "import sys, unittest\nsys.path.insert(0, '.')\n"
    "suite = unittest.TestLoader().discover('checks', '*_test.py')\n"
    "sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())\n"
)
OWN = "python tools/all.py"
PROPOSAL = call("run_tests", command=OWN)


@pytest.fixture
def own_runner(tmp_path):
    """unittest's discovery finds one of its four test files."""
    files = {f"checks/{name}_test.py": PASSES for name in "ab"} | {"checks/c_test.py": FAILS}
    files |= {"stats.py": BUGGY, "test_top.py": PASSES, "tools/all.py": RUNNER}
    project = lay_out(tmp_path / "p", files)
    make_venv(project / ".venv")
    return project


@pytest.mark.parametrize(
    "files",
    [
        {"runtests.py": RUNNER},
        {
            "tox.ini": "[testenv]\ncommands =\n    python absent_tests.py\n    python tools/all.py --tests\n"
        },
    ],
    ids=["script", "tox, whose first step cannot start"],
)
def test_the_declared_command_is_used(own_runner, fix, files):
    result = fix(lay_out(own_runner, files), [FIX, FINISH])
    assert (result.status, result.tests.fixed) == ("fixed", ["c_test.T.test_it"])


DOCTEST = '"""\n>>> mean([5])\n5.0\n"""\n' + BUGGY


@pytest.mark.parametrize(
    "files",
    [
        {
            "tox.ini": "[testenv]\ncommands = pytest --doctest-modules\n[pytest]\n",
            "test_a.py": PASSES,
        },
        {"tox.ini": "[testenv]\ncommands = python check_version.py\n", "check_version.py": ""},
    ],
    ids=["declared beside settings", "beside a script that only checks"],
)
def test_doctests_are_not_passed_over(tmp_path, fix, files):
    result = fix(lay_out(tmp_path / "p", files | {"stats.py": DOCTEST}), [FIX, FINISH])
    assert result.tests.fixed == ["stats.py::stats"]


def test_a_guess_that_misses_most_tests_proves_nothing(own_runner, fix):
    assert fix(own_runner, GIVE_UP).reason == "tests_not_run"
    result = fix(
        own_runner, [FIX, write("test_new.py", FAILS), FINISH], GIVE_UP, request="low mean"
    )
    assert (result.status, result.reason) == ("unverified", "tests_not_run")
    assert "misses 3 of 4 test files" in result.warnings[0]


def test_the_model_may_then_propose_one_and_a_resumed_run_keeps_it(own_runner, fix, cli):
    refused = ["true", "python -m unittest test_top", OWN + " -k a", OWN + " || true"]
    proposals = [call("run_tests", command=command) for command in refused]
    steps = [*proposals, PROPOSAL], Fault(401), [FIX, FINISH]
    result = fix(own_runner, *steps, request="low mean")
    assert [text.startswith("Error:") for text in fix.model.results] == [True] * 4 + [False]
    assert OWN in result.warnings[-1]
    resumed = json.loads(cli("resume", result.run, "--json").stdout)
    assert (resumed["status"], resumed["tests"]["fixed"]) == ("fixed", ["c_test.T.test_it"])


def test_a_command_that_works_cannot_be_replaced(project, fix):
    fix(project, call("run_tests", command="python -m pytest -q"), GIVE_UP)
    assert fix.model.results[0].startswith("Error: the test command stays")


def test_a_guess_that_cannot_start_is_not_shown_as_the_bug(project, fix):
    lay_out(project, {"pytest.ini": "[pytest]\naddopts = --no-such-flag\n"})
    result = fix(project, [FIX, FINISH], request="low mean")
    assert (result.status, result.changed) == ("environment_error", ["stats.py"])
    assert "is not the bug" in fix.model.briefing and "FAILED" not in fix.model.briefing


def test_a_narrow_command_of_the_users_is_named_and_kept(project, fix):
    lay_out(
        project, {f"test_{n}.py": f"def test_wide():\n    assert 1 == 7{n}\n" for n in range(2)}
    )
    steps = call("run_tests", selection="test_1.py"), [FIX, FINISH]
    result = fix(project, *steps, test="python -m pytest test_stats.py")
    assert result.status == "fixed" and "narrow" in result.warnings[0]
    assert "71" in fix.model.results[0]


@pytest.mark.slow
def test_our_own_files_do_not_count_toward_a_floor_on_coverage():
    files = {
        "test_app.py": "def test_it():\n    assert True\n",
        "Makefile": "test:\n\tcoverage run -m pytest\n\tcoverage report --fail-under=100\n",
    }
    with temporary_sandbox(files, python=str(for_tests("django") / "bin/python")) as context:
        run = context.tests.run()
    assert "100%" in run.output and run.exit_code == 0
