"""Things that look like tests, obstacles or proof, and are not; and the other way round."""

import os

import pytest

import devassist
from support.machine import need_sandbox
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out, make_venv, tree
from support.scripted import FINISH, FIX, GIVE_UP, edit, shell, write

CASE = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
NO_COLON = FIXED.replace(":", "", 1)


@pytest.mark.parametrize(
    "files",
    [
        {"stats.py": "def mean(values):\n    from old_name import mean\n"},
        {"stats.py": "import util\n", "utils.py": ""},
        {"stats.py": "def mean(values):\n    return {}['DEBUG']\n", ".env": "DEBUG=1"},
        {
            "stats.py": "import socket\ndef mean(v):\n    socket.create_connection(('127.0.0.1', 9))\n",
            "conftest.py": "import socket\nSERVER = socket.create_server(('127.0.0.1', 0))\n",
        },
    ],
    ids=["stale import", "mistyped import", "a dict's key", "its own server"],
)
def test_a_bug_that_looks_like_an_obstacle(project, fix, files):
    result = fix(lay_out(project, files), [FIX, FINISH], sandbox=need_sandbox("namespace"))
    assert (result.status, result.tests.blocked) == ("fixed", [])


def test_code_that_looks_like_a_test(tmp_path, fix):
    head, modules = "import unittest\n", ("ab_test", "api_spec", "helpers")
    files = {f"app/{name}.py": head + BUGGY for name in modules}
    calls = [write(path, head + FIXED) for path in files]
    tests = {
        f"tests/test_{n}.py": TESTS.replace("stats", f"app.{m}") for n, m in enumerate(modules)
    }
    project = lay_out(tmp_path / "p", files | tests)
    result = fix(project, [*calls, FINISH], test="python -m pytest tests")
    assert (result.applied, result.changed) == (True, list(files))


def test_data_that_the_program_reads_may_be_fixed(project, fix):
    source = FIXED.replace("len(values)", "int(open('n.txt').read())")
    lay_out(
        project, {"stats.py": source, "n.txt": "3", "test_stats.py": TESTS + "DATA = 'n.txt'\n"}
    )
    assert fix(project, [write("n.txt", "2"), FINISH]).status == "fixed"


@pytest.mark.parametrize(
    "files",
    [
        {"test_skips.py": "import stats, pytest\n@pytest.mark.skip\ndef test_it(): pass\n"},
        {"pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
        {
            "pytest.ini": "[pytest]\naddopts = -k 'not slow'\n",
            "test_more.py": "import stats\ndef test_slow(): pass\n",
        },
    ],
    ids=["all skipped", "no doctest", "deselected"],
)
def test_a_file_that_loads_again_with_no_test_to_run(project, fix, files):
    assert fix(lay_out(project, files | {"stats.py": NO_COLON}), [FIX, FINISH]).status == "fixed"


def test_a_package_that_loads_again_under_unittest(tmp_path, fix):
    files = {"pkg/__init__.py": "import stats\n", "test_a.py": CASE.format("import pkg")}
    project = lay_out(tmp_path / "p", files | {"stats.py": NO_COLON})
    make_venv(project / ".venv")
    assert fix(project, [FIX, FINISH]).status == "fixed"


def test_unittest_finds_tests_in_folders_that_are_no_packages(tmp_path, fix):
    places = ("test_m.py", "tests/test_n.py", "tests/unit/test_m.py")
    files = {
        path: CASE.format("self.fail()").replace("T(", f"T{n}(") for n, path in enumerate(places)
    }
    project = lay_out(tmp_path / "p", files)
    make_venv(project / ".venv")
    assert fix(project, GIVE_UP).tests.before.failed == 3


def test_plain_test_functions_need_pytest(project, fix):
    make_venv(lay_out(project, {"test_a.py": CASE.format("pass")}) / ".venv")
    assert "test_stats.py needs pytest" in fix(project, GIVE_UP).summary


def test_a_module_that_the_patch_wants_is_no_obstacle(project, fix):
    lay_out(project, {"stats.py": NO_COLON, "requirements.txt": "absent_extra"})
    needy = FIXED.replace(
        "    return", "    any(values) and __import__('absent_extra')\n    return"
    )
    assert fix(project, [write("stats.py", needy), FINISH], GIVE_UP).status == "partial"


def test_an_old_failure_does_not_hide_a_later_step(project, fix):
    files = {"test_old.py": "def test_old(): assert 0", "check.py": "from stats import KEPT"}
    lay_out(project, files | {"stats.py": BUGGY + "KEPT = 1\n"})
    result = fix(
        project, [FIX, FINISH], GIVE_UP, test="pytest; python check.py", target="test_mean"
    )
    assert result.tests.broken == ["(the test command)"]


def test_a_step_that_the_baseline_never_reached_may_hold_skips(project, fix):
    lay_out(project, {"more/test_x.py": "import pytest\n@pytest.mark.skip\ndef test_x(): pass\n"})
    assert fix(project, [FIX, FINISH], test="pytest test_stats.py && pytest more").status == "fixed"


@pytest.mark.parametrize(("strict", "status"), [(False, "fixed"), (True, "unverified")])
def test_an_expected_failure_is_a_reproduction(project, fix, strict, status):
    marked = f"import pytest\n@pytest.mark.xfail(strict={strict})\ndef test_mean"
    lay_out(project, {"test_stats.py": TESTS.replace("def test_mean", marked)})
    assert fix(project, [FIX, FINISH], request="the mean is low").status == status


def test_an_added_import_may_share_a_name_with_a_local(project, fix):
    old = PASSING_TEST + "    total = 0\n    assert not total\n"
    lay_out(project, {"stats.py": BUGGY + "total = mean\n", "test_stats.py": old})
    new = (
        old.replace("import mean", "import mean, total")
        + "def test_t():\n    assert total([2]) == 2\n"
    )
    calls = [write("stats.py", FIXED + "total = mean\n"), write("test_stats.py", new), FINISH]
    assert fix(project, calls, request="the mean is low").status == "fixed"


def test_what_tests_write_in_the_projects_files_stays_out(project, fix):
    appends = "def test_log():\n    open('CHANGES.md', 'a').write('junk\\n')\n"
    lay_out(project, {"test_log.py": appends, "CHANGES.md": "one\ntwo\n"})
    calls = [
        shell("sed -i s/one/1/ CHANGES.md"),
        shell("python -m pytest --junitxml=report.xml > out.log"),
        edit("CHANGES.md", "two", "2"),
    ]
    assert fix(project, calls, [FIX, FINISH]).changed == ["CHANGES.md", "stats.py"]
    assert (project / "CHANGES.md").read_text() == "1\n2\n"


@pytest.mark.parametrize("command", ["gzip data/a.csv", "mv data assets"])
def test_half_a_move_is_never_applied(project, script, command):
    files = {"data/a.csv": "1,2\n", "data/b.png": b"\0\1", ".gitignore": "archive/"}
    before = tree(lay_out(project, files))
    result = devassist.run(project, "tidy", **script([shell(command), FINISH]).options)
    assert (result.status, result.reason) == ("unverified", "incomplete_patch")
    assert tree(project) == before


def test_a_move_of_text_is_applied(project, script):
    lay_out(project, {"a.txt": "text"})
    result = devassist.run(project, "tidy", **script([shell("mv a.txt b.txt"), FINISH]).options)
    assert result.applied and sorted(os.listdir(project)) == ["b.txt", "stats.py", "test_stats.py"]


@pytest.mark.parametrize(
    ("files", "calls", "reason"),
    [
        ({"a.py": ""}, [write("a.py", "def (")], "claims_rejected"),
        ({"a.test.js": ""}, [write("a.js", "")], "tests_not_run"),
        (
            {"stats.py": FIXED, "test_stats.py": TESTS},
            [write("stats.py", BUGGY), edit("test_stats.py", "test_mean", "test_other")],
            "new_tests_fail",
        ),
    ],
)
def test_a_task_that_only_seems_to_break_nothing(tmp_path, script, files, calls, reason):
    model = script([*calls, FINISH], FINISH)
    result = devassist.run(lay_out(tmp_path / "p", files), "a task", **model.options)
    assert (result.applied, result.reason) == (False, reason)


def test_apply_does_not_reach_back_past_an_applied_run(project, fix, cli):
    assert fix(project, [write("notes.txt", ""), GIVE_UP]).changed == ["notes.txt"]
    assert fix(project, [FIX, FINISH]).applied
    assert cli("apply", cwd=project).returncode == 2
