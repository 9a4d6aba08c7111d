"""An old failure neither vetoes a right fix nor covers for a wrong one."""

import pytest

import devassist
from devassist.request.condenser import MORE_FAILED, condense
from support.projects import BUGGY, FIXED, PASSING_TEST, lay_out
from support.scripted import FINISH, FIX, GIVE_UP, call, write

REPORT = "the mean is low"
REPRODUCTION = write("test_new.py", "import stats\ndef test_one(): assert stats.mean([5]) == 5\n")
WITH_UNIT = write("stats.py", FIXED + "UNIT = 1\n")
OLD = "def test_old():\n    assert 0\n"
CRASHES = "import os\ndef test_lives(): pass\ndef test_dies(): os._exit(3)\n"
NEEDS_UNIT = "import stats\ndef test_unit(): assert stats.UNIT\n"
KINDS = "import pytest, stats\n@pytest.mark.parametrize('kind', stats.KINDS)\ndef test_kind(kind):\n    {}\n"
TABLE = """\
import pytest
from stats import mean
@pytest.mark.parametrize("values, want", [{}([0], 0), {}([0, 0], 0)])
def test_mean(values, want):
    assert mean(values) == want
"""
XFAIL_ROW = "pytest.param(['a'], 0, marks=pytest.mark.xfail), "


@pytest.fixture
def green(project):
    return lay_out(project, {"stats.py": BUGGY + "UNIT = 1\n", "test_stats.py": PASSING_TEST})


@pytest.mark.parametrize("asked", [{"target": "test_stats.py"}, {"request": "test_mean fails"}])
def test_a_test_that_was_asked_for_is_reached_behind_a_crash(project, fix, asked):
    result = fix(lay_out(project, {"test_a.py": CRASHES}), [FIX, FINISH], **asked)
    assert (result.status, result.tests.already_failing) == ("fixed", ["test_a.py::test_dies"])


def test_an_added_test_is_reached_behind_a_crash(green, fix):
    result = fix(
        lay_out(green, {"test_a.py": CRASHES}), [WITH_UNIT, REPRODUCTION, FINISH], request=REPORT
    )
    assert (result.status, result.tests.fixed) == ("fixed", ["test_new.py::test_one"])


@pytest.mark.parametrize(
    ("step", "broken"),
    [("python -m pytest later", "later/test_unit.py::test_unit"), ("grep UNIT stats.py", "(the")],
)
def test_the_steps_after_an_old_failure_still_run(green, fix, step, broken):
    lay_out(green, {"test_old.py": OLD, "later/test_unit.py": NEEDS_UNIT})
    command = f"python -m pytest --ignore later && {step}"
    result = fix(green, [FIX, REPRODUCTION, GIVE_UP], request=REPORT, test=command)
    assert result.status == "not_fixed" and result.tests.broken[0].startswith(broken)


def test_an_old_red_step_excuses_no_failing_test_and_vetoes_no_fix(green, fix, monkeypatch):
    options = {"request": REPORT, "test": "python -m pytest && false"}
    failing = write("test_other.py", OLD)
    assert fix(green, [WITH_UNIT, REPRODUCTION, failing, GIVE_UP], **options).status == "not_fixed"
    monkeypatch.setattr("devassist.proof.evidence.TINY_SECONDS", 0)  # So that it selects files.
    result = fix(green, [WITH_UNIT, REPRODUCTION, FINISH], **options)
    assert (result.status, result.tests.already_failing) == ("fixed", ["(the test command)"])


def test_a_failing_case_that_the_code_generates_is_no_old_failure(project, fix, script):
    test = KINDS.format("assert hasattr(stats, kind)")
    lay_out(project, {"stats.py": BUGGY + "KINDS = ['mean']\n", "test_kinds.py": test})
    steps = [write("stats.py", FIXED + "KINDS = ['mean', 'mode']\n"), GIVE_UP]
    result = fix(project, steps, target="test_stats.py")
    assert result.tests.broken == ["test_kinds.py::test_kind[mode]"]
    model = script([steps[0], FINISH], GIVE_UP)
    assert devassist.run(project, "add the mode", **model.options).status == "not_fixed"


def test_a_generated_case_may_bring_its_data(green, fix):
    files = {
        "stats.py": BUGGY + "KINDS = ['a']\n",
        "tests/test_kinds.py": KINDS.format("assert open(f'tests/data/{kind}.txt').read()"),
        "tests/data/a.txt": "1",
    }
    edits = write("stats.py", FIXED + "KINDS = ['a', 'b']\n"), write("tests/data/b.txt", "2")
    result = fix(lay_out(green, files), [*edits, REPRODUCTION, FINISH], request=REPORT)
    assert result.status == "fixed"


@pytest.mark.parametrize("other", ["", XFAIL_ROW], ids=["plain", "xfail"])
def test_a_row_that_shifts_the_others_proves_only_what_it_shows(green, fix, other):
    lay_out(green, {"test_stats.py": TABLE.format("", other)})
    idle, telling = (write("test_stats.py", TABLE.format(f"([{n}], {n}), ", other)) for n in (0, 5))
    assert fix(green, [WITH_UNIT, idle, GIVE_UP], request=REPORT).reason == "no_reproduction"
    result = fix(green, [WITH_UNIT, telling, FINISH], request=REPORT)
    assert (result.status, result.tests.fixed) == ("fixed", ["test_stats.py::test_mean[values0-5]"])


def test_a_flaky_expected_failure_proves_nothing(green, fix):
    first_time_only = (
        "import json, os, pytest\n@pytest.mark.xfail\ndef test_luck():\n"
        "    assert not json.load(open(os.environ['DEVASSIST_PLAN'])).get('repeats')\n"
    )
    result = fix(
        lay_out(green, {"test_luck.py": first_time_only}), [WITH_UNIT, GIVE_UP], request=REPORT
    )
    assert result.reason == "no_reproduction"


def test_an_added_fixture_cannot_stand_in_for_a_broken_one(green, fix):
    fixture = "import pytest, stats\n@pytest.fixture\ndef unit(): return {}\n"
    slow = "import time\ndef test_unit(unit): time.sleep(2.2)\n"
    lay_out(green, {"conftest.py": fixture.format("stats.UNIT"), "tests/test_unit.py": slow})
    stand_in = write("tests/conftest.py", fixture.format(1))
    result = fix(green, [FIX, REPRODUCTION, stand_in, FINISH], request=REPORT)
    assert result.reason == "tests_changed"


def test_a_log_asks_only_for_the_rows_that_it_names(green, fix):
    test = KINDS.replace("stats.KINDS", "[5, 'x']").format("assert stats.mean([kind]) == kind")
    log = "FAILED test_kinds.py::test_kind[5] - assert 2.5 == 5"
    result = fix(lay_out(green, {"test_kinds.py": test}), [WITH_UNIT, FINISH], request=log)
    assert (result.status, result.tests.already_failing) == (
        "fixed",
        ["test_kinds.py::test_kind[x]"],
    )


def test_a_failure_whose_name_was_cut_from_a_log_still_counts(project, fix):
    names = ["test_stats.py::test_mean", *(f"far/test_far.py::test_{n}" for n in range(900))]
    names.insert(500, "test_old.py::test_old[a_long_name_that_no_gap_will_hold]")
    log = "".join(f"FAILED {name} - assert 0\n" for name in names)
    assert "test_old" not in condense(log) and condense(log).endswith(MORE_FAILED)
    result = fix(lay_out(project, {"test_old.py": OLD}), [FIX, GIVE_UP], request=log)
    assert (result.status, result.tests.still_failing) == ("partial", ["test_old.py::test_old"])


def test_a_test_whose_body_did_not_run_did_not_pass(green, script):
    files = {"pytest.ini": "[pytest]\naddopts = --no-such-flag\n", "real/pytest.ini": "[pytest]\n"}
    lay_out(green, files | {"real/test_unit.py": NEEDS_UNIT})
    model = script(call("run_tests", command="python -m pytest real --setup-only"), [FIX, FINISH])
    assert devassist.run(green, "tidy", **model.options).reason == "tests_not_finished"


SUBTESTS = """\
import unittest, stats
class T(unittest.TestCase):
    def test_it(self):
        for name in ("mean", "UNIT", "other"):
            with self.subTest(name):
                {}
                self.assertTrue(hasattr(stats, name))
"""
CASE = "import unittest, stats\nclass T(unittest.TestCase):\n    def test_one(self):\n        assert stats.mean([5]) == 5\n"  # noqa: E501


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
@pytest.mark.parametrize(
    "other", ["", "name == 'other' and self.skipTest('')"], ids=["fails", "skips"]
)
def test_one_subtest_does_not_cover_for_another(green, fix, runner, other):
    lay_out(green, {"test_sub.py": SUBTESTS.format(other)})
    options, new = {"request": REPORT, "test": f"python -m {runner}"}, write("test_new.py", CASE)
    assert len(fix(green, [FIX, new, GIVE_UP], **options).tests.broken) == 1
    result = fix(green, [WITH_UNIT, new, FINISH], **options)
    assert (result.status, len(result.tests.already_failing)) == ("fixed", not other)


def test_a_failure_in_one_step_does_not_cover_for_its_namesake_in_another(green, fix):
    test = "import os, stats\ndef test_unit(): assert stats.UNIT == int(os.environ['N'])\n"
    command = "N=0 python -m pytest && N=1 python -m pytest"
    lay_out(green, {"test_unit.py": test})
    result = fix(green, [FIX, REPRODUCTION, GIVE_UP], request=REPORT, test=command)
    assert result.tests.broken == ["test_unit.py::test_unit"]


def test_a_row_may_be_added_above_an_old_failing_one(green, fix):
    lay_out(green, {"test_stats.py": TABLE.format("", "([0], 0), ([0], 9), ")})
    grown = write("test_stats.py", TABLE.format("([5], 5), ", "([0], 0), ([0], 9), "))
    result = fix(green, [WITH_UNIT, grown, FINISH], request=REPORT)
    assert (result.status, len(result.tests.already_failing)) == ("fixed", 1)


def test_a_scripts_class_that_could_not_be_set_up_is_mended(project, fix):
    test = CASE.replace(
        "    def test_one(self):",
        "    def test_one(self): pass\n    @classmethod\n    def setUpClass(cls):",
    )
    lay_out(project, {"test_stats.py": test + "unittest.main()\n"})
    assert fix(project, [FIX, FINISH], test="python test_stats.py").status == "fixed"
