"""Each row of "what fixed means"."""

import itertools
import socketserver
import subprocess
import sys
import threading

import pytest

from support.machine import need_sandbox
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, commit_all, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, shell, write

OLD_FAILURE = {"test_old.py": "def test_old():\n    assert 1 == 2\n"}
NEW_TEST = "from stats import mean\n\n\ndef test_one():\n    assert mean([5]) == 5\n"


def test_the_result_tells_what_was_proven(project, fix):
    result = fix(project, [FIX, FINISH], request="the mean is low").to_dict()
    assert (result["status"], result["reason"], result["applied"]) == ("fixed", "tests_pass", True)
    assert result["tests"]["before"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert result["tests"]["after"] == {"passed": 2, "failed": 0, "skipped": 0}
    assert result["tests"]["fixed"] == ["test_stats.py::test_mean"]
    assert "No test ties the patch to the request" in result["summary"]


def test_fail_fast_is_off(project, fix):
    lay_out(project, OLD_FAILURE | {"pytest.ini": "[pytest]\naddopts = -x\n"})
    result = fix(project, [FIX, FINISH], GIVE_UP)
    assert (result.status, result.applied, result.changed) == ("partial", False, ["stats.py"])
    assert result.tests.still_failing == ["test_old.py::test_old"]


def test_the_best_patch_is_the_one_kept(project, fix):
    result = fix(lay_out(project, OLD_FAILURE), [FIX, FINISH], [write("stats.py", ""), GIVE_UP])
    assert result.status == "partial" and "+    return sum(values) / len(values)" in result.patch


def test_a_limit_outranks_partial(project, fix):
    result = fix(lay_out(project, OLD_FAILURE), FIX, max_iterations=1)
    assert (result.status, result.reason, result.changed) == (
        "limit",
        "max_iterations",
        ["stats.py"],
    )


@pytest.mark.parametrize("target", ["test_stats.py", "./test_stats.py::test_mean", "test_m*"])
def test_a_target_leaves_old_failures_alone(project, fix, target):
    assert fix(lay_out(project, OLD_FAILURE), [FIX, FINISH], target=target).status == "fixed"


def test_a_target_that_selects_nothing_is_a_usage_error(project, fix):
    assert fix(project, GIVE_UP, target="test_me").exit_code == 2


@pytest.mark.parametrize(
    ("path", "content", "status"),
    [
        ("test_new.py", NEW_TEST, "fixed"),
        ("test_stats.py", TESTS, "fixed"),
        ("test_new.py", "def test_idle():\n    assert True\n", "unverified"),
        ("test_new.py", "from stats import NEW\ndef test_name():\n    assert NEW\n", "unverified"),
        ("test_new.py", "import stats\ndef test_name():\n    assert stats.NEW\n", "unverified"),
        ("test_new.py", NEW_TEST.replace("== 5", "== 6"), "not_fixed"),
    ],
)
def test_a_bug_with_no_failing_test_needs_a_reproduction(project, fix, path, content, status):
    lay_out(project, {"test_stats.py": PASSING_TEST})
    calls = [write("stats.py", FIXED + "NEW = 1\n"), write(path, content), FINISH]
    result = fix(project, calls, GIVE_UP, request="the mean is low")
    assert (result.status, result.applied) == (status, status == "fixed")
    assert result.changed == sorted(["stats.py", path])


def test_a_project_with_no_tests(tmp_path, fix):
    project = lay_out(tmp_path / "p", {"stats.py": BUGGY})
    assert fix(project, GIVE_UP).reason == "no_tests"
    calls = [FIX, write("test_new.py", NEW_TEST), FINISH]
    assert fix(project, calls, request="the mean is low").reason == "reproduction_passes"


@pytest.fixture
def flipping_test():
    """It asks a listener of ours, whose answers follow the given pattern."""

    class Coin(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(next(self.server.answers).encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Coin) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def source(first, then):
            server.answers = itertools.chain(first, itertools.cycle(then))
            asks = f"socket.create_connection({server.server_address}).recv(1)"
            return f"import socket\ndef test_flips():\n    assert {asks} == b'P'\n"

        yield source
        server.shutdown()


@pytest.mark.parametrize("then", ["P", "PFFP"])
def test_a_flaky_test_is_named_and_proves_nothing(project, fix, flipping_test, then):
    before = tree(lay_out(project, {"stats.py": FIXED, "test_flaky.py": flipping_test("F", then)}))
    steps = [write("stats.py", FIXED + "# no fix\n"), FINISH], GIVE_UP
    result = fix(project, *steps, request="it fails", network="host")
    assert (result.status, result.tests.flaky) == ("unverified", ["test_flaky.py::test_flips"])
    assert "test_flips" in result.warnings[-1] and tree(project) == before


def test_a_flaky_failure_in_the_final_check_is_not_held_against_the_fix(
    project, fix, flipping_test
):
    lay_out(project, {"test_flaky.py": flipping_test("P", "F")})
    result = fix(project, [FIX, FINISH], network="host", deny="locate_fault")
    assert (result.status, result.tests.flaky) == ("fixed", ["test_flaky.py::test_flips"])


def test_a_bug_that_shows_only_on_the_first_run_is_no_flake(project, fix):
    cold = "import os\ndef test_cold():\n    warm = os.path.exists('c')\n    open('c', 'w')\n    assert warm\n"
    result = fix(lay_out(project, {"stats.py": FIXED, "test_cold.py": cold}), GIVE_UP)
    assert (result.status, result.tests.flaky) == ("not_fixed", [])


def test_a_test_that_fails_only_after_another_is_no_flake(tmp_path, fix):
    source = "def add(item, items=[]):\n    items.append(item)\n    return items\n"
    tests = "from bag import add\n" + "".join(
        f"def test_{n}(): assert add({n}) == [{n}]\n" for n in (1, 2)
    )
    project = lay_out(tmp_path / "p", {"bag.py": source, "test_bag.py": tests})
    result = fix(project, [write("bag.py", "def add(item):\n    return [item]\n"), FINISH])
    assert (result.status, result.tests.flaky) == ("fixed", [])


def test_ids_that_change_from_run_to_run(project, fix):
    random_id = "import pytest, uuid\n@pytest.mark.parametrize('x', [uuid.uuid4().hex])\ndef test_x(x): pass\n"
    assert fix(lay_out(project, {"test_id.py": random_id}), [FIX, FINISH]).status == "fixed"


NEEDS = {
    "--network host": "import socket\ndef test_it():\n    socket.create_connection(('127.0.0.1', 9))",
    "--env SERVICE_TOKEN": "import os\ndef test_it():\n    os.environ['SERVICE_TOKEN']",
    "--mount .env": "def test_it():\n    open('.env')",
    "/.git": "import subprocess\ndef test_it():\n    subprocess.run(['git', 'log'], check=True)",
}


def test_what_the_sandbox_withholds_blocks_a_test(project, fix, isolated_sandbox):
    names = {flag: f"test_{n}.py" for n, flag in enumerate(NEEDS)}
    needs = {names[flag]: text for flag, text in NEEDS.items()}
    commit_all(lay_out(project, needs | {".env": "SERVICE_TOKEN=1"}))
    result = fix(project, [FIX, FINISH], sandbox=isolated_sandbox)
    assert (result.status, result.tests.blocked) == (
        "fixed",
        [f"{name}::test_it" for name in needs],
    )
    for flag, name in names.items():
        assert any(flag in warning and name in warning for warning in result.warnings)


def test_one_file_that_lacks_a_module_does_not_stop_a_repair(project, fix):
    result = fix(lay_out(project, {"test_extra.py": "import absent_extra"}), [FIX, FINISH])
    assert (result.status, result.tests.blocked) == ("fixed", ["test_extra.py"])
    assert fix(project, GIVE_UP).reason == "missing_dependency"


def test_the_flags_unblock_them(project, fix):
    needs = {f"test_{n}.py": text for n, text in enumerate(list(NEEDS.values())[1:])}
    commit_all(lay_out(project, needs | {".env": b"\xef\xbb\xbf SERVICE_TOKEN = 1 \r\n"}))
    result = fix(project, [FIX, FINISH], env="SERVICE_TOKEN", mount=[".env", project / ".git"])
    assert (result.tests.blocked, result.tests.after.passed) == ([], 5)
    assert "opened to" in result.warnings[0]


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"stats.py": "import numpyy\n"}, {}, "numpyy"),
        ({"conftest.py": "import absent_plugin\n"}, {}, "absent_plugin"),
        ({"pytest.ini": "[pytest]\naddopts = --no-such-flag\n"}, {}, "--no-such-flag"),
        ({}, {"test": "no-such-runner"}, "no-such-runner"),
        ({}, {"test": "make test"}, "No rule to make target"),
        ({}, {"setup": "echo no compiler; exit 3"}, "no compiler"),
        (
            {"run.py": "import argparse\nargparse.ArgumentParser().parse_args()"},
            {"test": "python run.py -x"},
            "-x",
        ),
    ],
)
def test_tests_that_cannot_start_are_no_bug(project, fix, files, options, said):
    result = fix(lay_out(project, files), GIVE_UP, **options)
    assert (result.status, fix.model.requests) == ("environment_error", [])
    assert said in result.summary


@pytest.mark.parametrize(
    "files",
    [
        {"stats.py": "import jsno\n" + FIXED},
        {"stats.py": "def mean(\n", "conftest.py": "import stats\n"},
        {"stats.py": "import sys\nsys.exit(0)\n"},
        {"stats.py": "import os\ndef mean(values):\n    os._exit(0)\n"},
    ],
    ids=["mistyped import", "syntax error under conftest", "exit at import", "exit in a test"],
)
def test_the_projects_own_faults_are_bugs(project, fix, files):
    assert fix(lay_out(project, files), [FIX, FINISH]).status == "fixed"


def test_a_test_that_was_cut_short_is_a_bug_but_no_proof(project, fix):
    lay_out(
        project,
        {"stats.py": "import time\ndef mean(v):\n    any(v) and time.sleep(999)\n    return 0\n"},
    )
    result = fix(project, [FIX, FINISH], test_timeout=4, tool_timeout=2)
    assert (result.status, result.reason, result.changed) == (
        "unverified",
        "weak_evidence",
        ["stats.py"],
    )
    assert "timed out" in fix.model.briefing


@pytest.mark.parametrize(
    "command",
    [
        "PYTHONPATH=. PYTEST_ADDOPTS=-q PYTEST_PLUGINS= python -m pytest -o addopts= -x",
        "pytest -n 2 -p no:hypothesispytest -p no:langsmith_plugin -p no:anyio",  # They load slowly.
        "sh run.sh",
    ],
)
def test_outcomes_come_whatever_the_command_sets(project, fix, command):
    lay_out(project, {"run.sh": "export PYTHONPATH=.\npytest -p no:terminal\n"})
    with_xdist = {"python": sys.executable} if "-n 2" in command else {}
    result = fix(project, [FIX, FINISH], test=command, **with_xdist)
    assert result.tests.fixed == ["test_stats.py::test_mean"]


def test_a_later_step_of_the_command_counts(project, fix):
    result = fix(project, [FIX, FINISH], GIVE_UP, test="pytest && false")
    assert (result.status, result.tests.still_failing) == ("partial", ["(the test command)"])


def test_quick_failures_are_repeated_with_no_second_start_and_no_child_in_sight(project, fix):
    starts = "with open('/tmp/starts', 'a') as log:\n    log.write('x')\n"
    childless = (
        "import os, pytest\n\ndef test_alone():\n    with pytest.raises(ChildProcessError):\n"
        "        os.waitpid(-1, os.WNOHANG)\n"
    )
    lay_out(project, {"conftest.py": starts, "test_alone.py": childless})
    options = {"deny": ["locate_fault"], "sandbox": need_sandbox("namespace")}
    result = fix(project, shell("cat /tmp/starts"), GIVE_UP, **options)
    assert result.tests.before.passed == 2 and fix.model.results[0].count("x\n") == 1
    assert "xx" not in fix.model.results[0]


def test_a_fix_may_not_rest_on_the_hash_seed(project, fix):
    test = "from tags import first\ndef test_first():\n    assert first(range(99)) == {!r}\n"
    source = "def first(numbers):\n    return list(set(map(str, numbers)))[0]\n"
    run = [sys.executable, "-c", source + "print(first(range(99)))"]
    lucky = subprocess.check_output(run, env={"PYTHONHASHSEED": "1"}, text=True).strip()
    files = {"tags.py": "first = str\n", "test_stats.py": test.format(lucky)}
    result = fix(lay_out(project, files), [write("tags.py", source), GIVE_UP])
    assert result.status == "not_fixed" and "hash seed" in result.summary
