"""A bug told in words: which tests must turn green, and what a patch may do to them."""

import pytest

from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, commit_all, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, edit, write

REPORT = "the mean is low"
OLD_FAILURE = {"test_old.py": "def test_export():\n    assert 1 == 2\n"}
SHOWS_IT = "from stats import mean\n\n\ndef test_one():\n    assert mean([5]) == 5\n"
EXPECTS_IT = SHOWS_IT.replace("== 5", "== 2.5")
REPRODUCTION = write("test_new.py", SHOWS_IT)


@pytest.fixture
def untested(project):
    return lay_out(project, {"test_stats.py": PASSING_TEST})


def test_a_reproduction_excuses_the_old_failures(untested, fix):
    result = fix(lay_out(untested, OLD_FAILURE), [FIX, REPRODUCTION, FINISH], request=REPORT)
    assert (result.status, result.tests.fixed) == ("fixed", ["test_new.py::test_one"])
    assert result.tests.already_failing == ["test_old.py::test_export"]
    assert "not your task" in fix.model.briefing


def test_without_a_request_it_does_not(untested, fix):
    result = fix(lay_out(untested, OLD_FAILURE), [FIX, REPRODUCTION, FINISH], GIVE_UP)
    assert (result.status, result.tests.still_failing) == (
        "not_fixed",
        ["test_old.py::test_export"],
    )


def test_a_far_old_failure_says_nothing_of_an_untested_patch(untested, fix):
    result = fix(lay_out(untested, OLD_FAILURE), [FIX, GIVE_UP], request=REPORT)
    assert (result.status, result.reason) == ("unverified", "no_reproduction")
    assert (result.tests.already_failing, result.tests.still_failing) == (
        ["test_old.py::test_export"],
        [],
    )


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ("FAILED test_stats.py::test_mean - assert 2.0 == 3", "fixed"),
        ("test_stats.py and test_old.py are red", "partial"),
        ("make the build green", "partial"),
    ],
)
def test_a_request_may_name_its_tests(project, fix, request_, status):
    assert fix(lay_out(project, OLD_FAILURE), [FIX, GIVE_UP], request=request_).status == status


def test_a_named_failure_is_not_excused_by_a_reproduction(untested, fix):
    calls = [FIX, REPRODUCTION, GIVE_UP]
    result = fix(lay_out(untested, OLD_FAILURE), calls, request="test_export fails")
    assert (result.status, result.applied) == ("partial", False)


def test_an_old_failure_that_ends_the_process_hides_no_breakage(untested, fix):
    files = {
        "test_a.py": "import os\ndef test_dies():\n    os._exit(3)\n",
        "test_unit.py": "import stats\ndef test_unit():\n    assert stats.UNIT\n",
        "stats.py": BUGGY + "UNIT = 1\n",
    }
    lay_out(untested, files)
    first = write("test_0.py", SHOWS_IT)
    assert fix(untested, [FIX, first, GIVE_UP], request=REPORT).tests.broken == [
        "test_unit.py::test_unit"
    ]
    result = fix(untested, [write("stats.py", FIXED + "UNIT = 1\n"), first, FINISH], request=REPORT)
    assert (result.status, result.tests.not_run) == ("fixed", 0)


TABLE = "import pytest\nfrom stats import mean\nROWS = [([0], 0)]\n@pytest.mark.parametrize('v, m', ROWS)\ndef test_row(v, m):\n    assert mean(v) == m\n"  # noqa: E501
READS = "from stats import mean\ndef test_lines():\n    for line in open('tests/rows.txt'):\n        assert mean([int(line)]) == int(line)\n"  # noqa: E501
FIXTURE = "import pytest\n@pytest.fixture\ndef five():\n    return 5\n"
ADDITIONS = {
    "an assertion": ({}, {"test_stats.py": PASSING_TEST + "    assert mean([5]) == 5\n"}),
    "a row": ({"test_rows.py": TABLE}, {"test_rows.py": TABLE.replace("0)]", "0), ([5], 5)]")}),
    "a line of data": (
        {"test_lines.py": READS, "tests/rows.txt": "0\n"},
        {"tests/rows.txt": "0\n5\n"},
    ),
    "a fixture": (
        {"conftest.py": "import pytest\n"},
        {"conftest.py": FIXTURE, "test_new.py": SHOWS_IT.replace("one()", "one(five)")},
    ),
    "a skipped test beside it": (
        {},
        {"test_skip.py": SHOWS_IT + "import pytest\n@pytest.mark.skip\ndef test_windows(): pass\n"},
    ),
}


def test_each_addition_is_part_of_the_patch_and_of_the_proof(untested, fix):
    added = {}
    for before, after in ADDITIONS.values():
        lay_out(untested, before)
        added |= after
    calls = [FIX, *(write(path, text) for path, text in added.items()), FINISH]
    result = fix(untested, calls, request=REPORT)
    assert result.status == "fixed"
    assert sorted(result.tests.fixed) == [
        "test_lines.py::test_lines",
        "test_new.py::test_one",
        "test_rows.py::test_row[v1-5]",
        "test_skip.py::test_one",
        "test_stats.py::test_zeros",
    ]
    assert {path: (untested / path).read_text() for path in added} == added


def test_a_new_test_is_kept_from_a_file_whose_other_change_is_dropped(untested, fix):
    tests = TESTS.replace("[0, 0]", "[0]")
    result = fix(untested, [FIX, write("test_stats.py", tests), FINISH], request=REPORT)
    assert result.status == "fixed" and "dropped: test_stats.py" in result.summary
    assert (untested / "test_stats.py").read_text() == TESTS


GOLDEN = "from stats import report\ndef test_report():\n    assert report() == open('tests/out.txt').read()\n"
CHANGES = {
    "an expectation": ({"test_it.py": EXPECTS_IT}, [FIX, write("test_it.py", SHOWS_IT)]),
    "an obsolete test": (
        {"test_it.py": EXPECTS_IT.replace("test_one", "test_half")},
        [FIX, write("test_it.py", SHOWS_IT)],
    ),
    "a line of expected output": (
        {
            "stats.py": BUGGY + "def report(): return 'a\\n'\n",
            "test_it.py": GOLDEN,
            "tests/out.txt": "a\n",
        },
        [edit("stats.py", "'a\\n'", "'a\\nb\\n'"), write("tests/out.txt", "a\nb\n")],
    ),
    "a doctest": (
        {
            "stats.py": BUGGY.replace(
                "    return", '    """\n    >>> mean([5])\n    2.5\n\n    """\n    return'
            ),
            "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
        },
        [edit("stats.py", "2.5", "5.0"), edit("stats.py", "(len(values) + 1)", "len(values)")],
    ),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_changed_expectation_waits_for_consent(untested, fix, kind):
    files, calls = CHANGES[kind]
    before = tree(lay_out(untested, files))
    held = fix(untested, [*calls, FINISH], request=REPORT)
    assert (held.status, held.reason, held.iterations) == ("unverified", "tests_changed", 1)
    assert tree(untested) == before
    allowed = fix(untested, [*calls, FINISH], request=REPORT, allow_test_edits=True)
    assert (allowed.status, allowed.patch) == ("fixed", held.patch)


def test_a_weakened_failure_is_no_changed_expectation(project, fix):
    calls = [FIX, edit("test_old.py", "== 2", "== 1"), GIVE_UP]
    result = fix(lay_out(project, OLD_FAILURE), calls)
    assert (result.status, result.changed) == ("partial", ["stats.py"])


def test_an_edit_to_an_old_test_is_answered_in_its_own_result(project, fix):
    calls = [edit("test_stats.py", "== 3", "== 2"), write("pytest.ini", "[pytest]"), FIX]
    fix(project, calls, GIVE_UP)
    changed, locked, code = fix.model.results
    assert "You changed old tests in test_stats.py" in changed
    assert "pytest.ini will be dropped" in locked and "test_stats.py" not in locked
    assert "dropped" not in code


def test_skips_are_counted(project, fix):
    skips = {
        "test_a.py": "import pytest\npytest.importorskip('absent')\n",
        "test_b.py": "import pytest\n@pytest.mark.skip\ndef test_b(): pass\n",
    }
    result = fix(lay_out(project, skips), [FIX, FINISH])
    assert (result.status, result.tests.after.skipped) == ("fixed", 2)


def test_the_sandbox_sets_nothing_that_tests_heed(project, fix):
    names = "NO_COLOR", "TERM", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"
    test = f"import os\ndef test_it():\n    assert not os.environ.keys() & {set(names)}\n"
    assert (
        fix(lay_out(project, {"stats.py": FIXED, "test_env.py": test}), GIVE_UP).status == "clean"
    )


def test_two_quick_edits_of_one_size_are_both_seen(project, fix):
    show = call("run_command", command="python -c 'import unit; print(unit.N)'")
    by_shell = call("run_command", command="sed -i s/2/3/ unit.py")
    fix(
        project,
        [write("unit.py", "N = 1"), show, write("unit.py", "N = 2"), show, by_shell, show],
        GIVE_UP,
    )
    assert [text.split("\n\n")[0].split()[-1] for text in fix.model.results[1::2]] == [
        "1",
        "2",
        "3",
    ]


def test_only_a_committed_sample_under_the_tests_is_let_in(project, fix):
    key = "-----BEGIN PRIVATE KEY-----\n"
    files = {"tests/a/.env": "A=1", "tests/b/.env": "B=1", "tests/key.pem": key, ".env": "C=1"}
    commit_all(lay_out(project, files))
    lay_out(project, {"tests/b/.env": "B=real", "tests/c/.env": "D=real"})
    paths = ["tests/a/.env", "tests/key.pem", "tests/b/.env", "tests/c/.env", ".env"]
    fix(project, [call("get_file_content", file_path=path) for path in paths], GIVE_UP)
    assert [text.startswith("Error:") for text in fix.model.results] == [
        False,
        False,
        True,
        True,
        True,
    ]
