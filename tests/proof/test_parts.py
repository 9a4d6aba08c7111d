"""The proof's own logic, with no sandbox."""

import dataclasses
import random

import pytest

from devassist import CaseResult, SuiteRun
from devassist.project.patch import Change
from devassist.proof.comparison import Comparer
from devassist.proof.required_tests import Plan
from devassist.proof.shared_run import FileQueue
from devassist.runners.outcomes import COMMAND, command_result
from devassist.runners.selection import NamedTests

GROUPS = ("mended", "old_failures", "broken", "new_failing", "uncovered", "doubtful", "not_run")
OUTCOMES = ("passed", "failed", "skipped", "unreported", None)


def run_of(outcomes, timed_out=False):
    cases = {
        name: CaseResult(name, outcome, "t.py") for name, outcome in outcomes.items() if outcome
    }
    return SuiteRun(cases, "pytest", 0, "", 1, timed_out)


def groups_of(before, after, timed_out=False, patch=()):
    comparer = Comparer(patch, lambda path: path == "t.py", lambda *_: None)
    found = comparer.compare(run_of(before), run_of(after, timed_out))
    return {name: group for group in GROUPS for name in getattr(found, group)}


@pytest.mark.parametrize(
    ("was", "now", "group"),
    [
        ("failed", "passed", "mended"),
        ("failed", "skipped", "old_failures"),
        ("failed", None, "old_failures"),
        ("passed", "failed", "broken"),
        ("passed", "skipped", "broken"),
        ("passed", None, "broken"),
        ("skipped", "failed", "broken"),
        ("unreported", None, "broken"),
        (None, "failed", "broken"),
        ("unreported", "failed", "doubtful"),
        ("unreported", "skipped", "doubtful"),
        ("passed", "unreported", "not_run"),
        ("unreported", "passed", None),
        ("skipped", "skipped", None),
    ],
)
def test_each_change_of_outcome(was, now, group):
    assert groups_of({"a": was}, {"a": now}).get("a") == group


@pytest.mark.parametrize(
    ("old", "new", "group"),
    [
        ("france -20", "france 20", "mended"),
        ("Helo", "Hello", "mended"),
        ("fr--20", "fi-24", "old_failures"),
        ("france -20", "other", "old_failures"),
    ],
)
def test_a_failing_case_must_be_mended_and_not_replaced(old, new, group):
    assert groups_of({f"t[{old}]": "failed"}, {f"t[{new}]": "passed"}) == {f"t[{old}]": group}


def compared(before, after):
    return Comparer((), lambda _: False, lambda *_: None).compare(before, after)


@pytest.mark.parametrize(("left", "mended"), [(3, ["a"]), (2, [])])
def test_a_failing_subtest_may_not_vanish(left, mended):
    before, after = run_of({}), run_of({})
    before.results["a"] = CaseResult("a", "failed", subtests=3)
    after.results["a"] = CaseResult("a", "passed", subtests=left)
    assert compared(before, after).mended == mended


@pytest.mark.parametrize(
    ("said", "uncovered"),
    [("old.py:9:1: F401 unused", []), ("old.py:1:1: F401 unused\nnew.py:2:1: F821", [COMMAND])],
)
def test_an_old_complaint_does_not_cover_for_a_new_one(said, uncovered):
    def linted(output):
        run = dataclasses.replace(run_of({"a": "passed"}), exit_code=1, output=output)
        run.results[COMMAND] = command_result(run)
        return run

    assert list(compared(linted("old.py:1:1: F401 unused"), linted(said)).uncovered) == uncovered


def test_a_run_that_was_cut_off_has_lost_no_test():
    assert groups_of({"a": "passed"}, {}, timed_out=True) == {"a": "not_run"}


def test_a_failure_in_an_edited_file_is_the_patchs_own():
    assert groups_of({}, {"a": "failed"}, patch=(Change("t.py", None, None),)) == {
        "a": "new_failing"
    }


@pytest.mark.parametrize("seed", range(20))
def test_no_test_that_may_have_passed_is_lost_sight_of(seed):
    chance = random.Random(seed)
    before, after = ({f"t{n}": chance.choice(OUTCOMES) for n in range(60)} for _ in "ab")
    groups = groups_of(before, after, timed_out=chance.random() < 0.5)
    for name in before:
        if before[name] in ("passed", "unreported") and after[name] != "passed":
            assert groups[name] in ("broken", "doubtful", "not_run")
        assert (groups.get(name) == "mended") == (
            (before[name], after[name]) == ("failed", "passed")
        )


@pytest.mark.parametrize("seed", range(20))
def test_every_test_is_handed_out_once_and_the_nearest_first(seed):
    chance = random.Random(seed)
    files = [
        name for _ in range(80) for name in [f"f{chance.randrange(50)}"] * chance.randrange(1, 12)
    ]
    nearest = chance.choice(files)
    queue = FileQueue(files, ["absent", nearest])
    places = [n for blocks in iter(queue.take, []) for block in blocks for n in range(*block)]
    assert sorted(places) == list(range(len(files)))
    assert places[0] == files.index(nearest)


@pytest.mark.parametrize(
    ("plan", "is_reproduced", "required"),
    [
        (Plan(), True, "ab"),
        (Plan(("a.py",)), False, "a"),
        (Plan(("c.py",), NamedTests("", {})), False, ""),
        (Plan((), NamedTests("", {"b.py": frozenset()})), True, "b"),
        (Plan((), NamedTests("", {"c.py": frozenset()})), False, "ab"),
        (Plan((), NamedTests("", {})), True, ""),
    ],
)
def test_what_must_turn_green(plan, is_reproduced, required):
    failures = [CaseResult(f"{name}.py::test", "failed", f"{name}.py") for name in "ab"]
    assert "".join(case.id[0] for case in plan.required(failures, is_reproduced)) == required
