"""A suite that has not ended by turn 1. The waits are made short, so that small suites count as slow."""

import json

import pytest

import devassist
from devassist.proof import checks, evidence, final_check, trials, whole_suite
from support.machine import need
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out, make_venv
from support.scripted import FINISH, FIX, GIVE_UP, write

REPORT = "the mean is low"
SHOWS_IT = "from stats import mean\n\n\ndef test_one():\n    assert mean([5]) == 5\n"
REPRODUCTION = write("test_new.py", SHOWS_IT)
WITH_UNIT = write("stats.py", FIXED + "UNIT = 1\n")
# It holds up only the original's ordered run, which then knows nothing of the tests after it.
STALLS = """\
import json, os, time, stats
def test_stalls():
    plan = json.load(open(os.environ["DEVASSIST_PLAN"]))
    if plan.get("repeats") and plan["files"] is None and stats.mean([5]) != 5:
        time.sleep(100)
"""
ENDLESS = "import time, pytest\n@pytest.mark.parametrize('n', range(900))\ndef test_z(n):\n    time.sleep(1)\n"
NEEDS_UNIT = (
    "import importlib\ndef test_unit():\n    assert importlib.import_module('sta' + 'ts').UNIT\n"
)


@pytest.fixture
def slow(project, monkeypatch):
    need(len(trials.os.sched_getaffinity(0)) > 1, "two cores")
    for name in ("FIRST_TURN_SECONDS", "LEAST_WAIT_SECONDS", "HEAD_START_SECONDS"):
        monkeypatch.setattr(checks, name, 0.5)
    for module in (whole_suite, final_check):
        monkeypatch.setattr(module, "QUICK_SECONDS", 0)
    monkeypatch.setattr(whole_suite, "BASELINE_SECONDS", 0)
    monkeypatch.setattr(evidence, "TINY_SECONDS", 0)
    files = {"stats.py": BUGGY + "UNIT = 1\n", "test_stats.py": PASSING_TEST, "test_0.py": STALLS}
    return lay_out(project, files)


def events_of(result, tmp_path):
    lines = (tmp_path / "home/runs" / result.run / "journal.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_old_failures_and_skips_are_learned_only_as_needed(slow, fix, tmp_path):
    files = {f"test_m{n}.py": "def test_a(): pass\ndef test_b(): pass\n" for n in range(6)}
    files["test_old.py"] = "def test_old():\n    assert 0\n"
    files["test_skip.py"] = "import pytest\n@pytest.mark.skip\ndef test_s(): pass\n"
    result = fix(lay_out(slow, files), [WITH_UNIT, REPRODUCTION, FINISH], request=REPORT)
    tests = result.tests
    assert (result.status, tests.already_failing) == ("fixed", ["test_old.py::test_old"])
    assert (tests.after.passed, tests.after.skipped, tests.not_run) == (15, 1, 0)
    assert (tests.before.passed, tests.before.failed) == (0, 1)
    assert "is slow" in fix.model.briefing
    assert any(event["type"] == "test_progress" for event in events_of(result, tmp_path))


SKIPS = "import pytest, stats\n@pytest.mark.skipif(not hasattr(stats, 'UNIT'), reason='')\ndef test_unit(): pass\n"
VANISHES = "import stats\nif hasattr(stats, 'UNIT'):\n    def test_unit(): pass\n"
CANNOT_LOAD = "from stats import UNIT\ndef test_unit(): pass\n"


@pytest.mark.parametrize(
    "test", [NEEDS_UNIT, SKIPS, VANISHES, CANNOT_LOAD], ids=["fails", "skips", "vanishes", "load"]
)
def test_a_far_breakage_is_caught(slow, fix, test):
    result = fix(
        lay_out(slow, {"test_unit.py": test}), [FIX, REPRODUCTION, GIVE_UP], request=REPORT
    )
    assert result.status == "not_fixed"
    assert [name.partition("::")[0] for name in result.tests.broken] == ["test_unit.py"]


def test_a_breakage_does_not_wait_for_the_rest(slow, fix):
    lay_out(slow, {"test_unit.py": NEEDS_UNIT, "test_z.py": ENDLESS})
    result = fix(slow, [FIX, REPRODUCTION, GIVE_UP], request=REPORT)
    assert result.tests.broken == ["test_unit.py::test_unit"] and result.tests.not_run > 700


def test_a_give_up_that_cannot_be_accepted_does_not_wait_either(slow, fix):
    result = fix(lay_out(slow, {"test_z.py": ENDLESS}), [WITH_UNIT, GIVE_UP], request=REPORT)
    assert result.reason == "no_reproduction" and result.tests.not_run >= 900


def test_a_test_that_fails_only_when_shared_gets_an_ordered_run(slow, fix):
    shy = "import json, os\ndef test_shy():\n    assert not json.load(open(os.environ['DEVASSIST_PLAN'])).get('is_shared')\n"  # noqa: E501
    result = fix(
        lay_out(slow, {"test_shy.py": shy}), [WITH_UNIT, REPRODUCTION, FINISH], request=REPORT
    )
    assert (result.status, result.tests.after.failed) == ("fixed", 0)


def test_an_added_test_that_spoils_a_later_one_is_caught_in_any_sandbox(slow, fix):
    spoils = SHOWS_IT + "    import stats, time\n    stats.UNIT = 0\n    time.sleep(2)\n"
    lay_out(slow, {"test_0.py": "", "test_pause.py": "import time\ndef test_p(): time.sleep(2)\n"})
    lay_out(slow, {"test_z.py": NEEDS_UNIT})
    result = fix(slow, [WITH_UNIT, write("test_new.py", spoils), GIVE_UP], request=REPORT)
    assert result.tests.broken == ["test_z.py::test_unit"]


def test_a_near_test_that_passes_only_in_order_is_no_old_failure(slow, fix):
    files = {
        "test_0.py": STALLS.replace("100", "6"),
        "bag.py": "ITEMS = []\n",
        "test_a.py": "import bag\ndef test_a():\n    bag.ITEMS.append(1)\n",
        "test_b.py": "import bag, stats\ndef test_b():\n    assert bag.ITEMS and stats.UNIT\n",
    }
    result = fix(lay_out(slow, files), [FIX, REPRODUCTION, GIVE_UP], request=REPORT)
    assert result.tests.broken == ["test_b.py::test_b"]


def test_a_failure_that_needs_the_order_is_not_fixed_by_sharing(slow, fix):
    leak = "ITEMS = []\ndef add(item):\n    ITEMS.append(item)\n    return ITEMS\n"
    files = {
        f"test_{n}.py": f"from bag import add\ndef test_it(): assert add({n}) == [{n}]\n"
        for n in (0, 1)
    }
    lay_out(slow, files | {"bag.py": leak})
    assert fix(slow, [write("bag.py", leak + "# nothing\n"), GIVE_UP]).status == "not_fixed"
    assert (
        fix(slow, [write("bag.py", "def add(item):\n    return [item]\n"), FINISH]).status
        == "fixed"
    )


def test_with_no_request_a_late_failure_still_counts(slow, fix):
    files = {
        "test_0.py": TESTS,
        "test_1.py": STALLS,
        "test_old.py": "def test_old():\n    assert 0\n",
    }
    result = fix(lay_out(slow, files), [WITH_UNIT, FINISH], GIVE_UP, deny="locate_fault")
    assert (result.status, result.tests.still_failing) == ("partial", ["test_old.py::test_old"])


def test_a_named_test_is_run_without_waiting_for_its_turn(slow, fix):
    lay_out(slow, {"test_stats.py": TESTS})
    result = fix(slow, [WITH_UNIT, FINISH], request="test_mean fails", deny="locate_fault")
    assert (result.status, result.tests.fixed) == ("fixed", ["test_stats.py::test_mean"])


def test_unittest_is_shared_too(slow, fix):
    case = "import unittest\nfrom stats import *\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
    stall = "import time; mean([5]) == 5 or time.sleep(4)"
    files = {
        "test_0.py": case.format(stall),
        "test_stats.py": case.format("UNIT"),
        "test_old.py": case.format("1/0"),
    }
    make_venv(lay_out(slow, files) / ".venv")
    new = write("test_new.py", case.format("assert mean([5]) == 5"))
    assert fix(slow, [FIX, new, GIVE_UP], request=REPORT).tests.broken == ["test_stats.T.test_it"]
    result = fix(slow, [WITH_UNIT, new, FINISH], request=REPORT)
    assert (result.status, result.tests.already_failing) == ("fixed", ["test_old.T.test_it"])


def test_a_suite_past_its_time_keeps_the_patch_and_can_be_resumed(slow, fix, cli):
    lay_out(slow, {"test_0.py": "", "test_z.py": ENDLESS.replace("900", "8")})
    result = fix(slow, [WITH_UNIT, REPRODUCTION, FINISH], request=REPORT, test_timeout=4)
    assert (result.status, result.reason, result.applied) == (
        "unverified",
        "tests_not_finished",
        False,
    )
    assert result.tests.fixed == ["test_new.py::test_one"] and result.tests.not_run > 0
    assert result.tests.after.failed == 0
    again = cli("resume", result.run, "--test-timeout", 100, "--json")
    assert json.loads(again.stdout)["status"] == "fixed" and len(fix.model.requests) == 1


def test_a_change_to_old_tests_is_kept_when_time_runs_out(project, fix):
    old = "import stats, time\ndef test_it():\n    assert stats.mean([5]) == 2.5\n"
    # Many short tests use the time up, since one long one would count as hanging.
    stalls = "".join(f"def test_{n}():\n    time.sleep(0.2)\n" for n in range(100))
    new = old.replace("2.5", "5").replace("def test_it", f"{stalls}def test_it")
    steps = [FIX, write("test_stats.py", new), FINISH]
    result = fix(lay_out(project, {"test_stats.py": old}), steps, request=REPORT, test_timeout=3)
    assert (result.reason, result.changed) == ("tests_not_finished", ["stats.py", "test_stats.py"])


def test_a_slow_test_that_is_cut_on_both_sides_is_no_old_failure(project, fix):
    files = {
        "test_stats.py": PASSING_TEST,
        "test_z.py": "import time\ndef test_z():\n    time.sleep(99)\n",
    }
    result = fix(
        lay_out(project, files),
        [FIX, REPRODUCTION, FINISH],
        request=REPORT,
        test_timeout=6,
        deny="locate_fault",
    )
    assert (result.reason, result.tests.not_run) == ("tests_not_finished", 1)


def test_with_no_failure_in_time_nothing_is_clean(project, fix):
    result = fix(project, GIVE_UP, test="sleep 60", test_timeout=0.5)
    assert (result.exit_code, result.reason, fix.model.requests) == (6, "tests_not_finished", [])


def test_a_task_is_held_against_the_whole_suite(slow, script):
    lay_out(slow, {"test_unit.py": NEEDS_UNIT})
    result = devassist.run(slow, "tidy", **script([FIX, FINISH], [WITH_UNIT, FINISH]).options)
    assert (result.status, result.iterations, result.tests.after.passed) == ("done", 2, 3)
