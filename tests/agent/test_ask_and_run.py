import pytest

import devassist
from devassist_builtin.arithmetic import NotArithmetic, evaluate
from support.projects import BUGGY, FIXED, PASSING_TEST, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, shell, write


def test_ask_changes_nothing_and_its_answer_stands_alone(project, script, cli):
    before, model = tree(project), script([shell("rm stats.py"), FIX], "It **divides**.")
    done = cli("ask", project, "what does it do?", *model.flags)
    assert (done.returncode, done.stdout) == (0, "It **divides**.\n")
    assert "not allowed" in model.results[1] and tree(project) == before


@pytest.mark.parametrize(
    ("calls", "status", "edited"),
    [
        ([write("extra.py", "")], "done", []),
        ([write("stats.py", "def mean(values):\n    return 3\n")], "not_fixed", []),
        (
            [write("test_stats.py", PASSING_TEST.replace("zeros", "none"))],
            "done",
            ["test_stats.py"],
        ),
        ([write("test_stats.py", "import absent_name\n")], "not_fixed", ["test_stats.py"]),
        ([shell("rm test_stats.py")], "done", ["test_stats.py"]),
    ],
)
def test_a_task_is_applied_if_no_passing_test_breaks(project, script, calls, status, edited):
    result = devassist.run(project, "a task", **script([*calls, FINISH], GIVE_UP).options)
    assert (result.status, result.applied) == (status, status == "done")
    assert status != "done" or result.tests.edited == edited


def test_an_unfinished_task_is_not_applied(project, script):
    result = devassist.run(project, "a task", max_iterations=1, **script(FIX).options)
    assert (result.status, result.changed) == ("limit", ["stats.py"])
    assert (project / "stats.py").read_text() == BUGGY


def test_a_task_whose_tests_cannot_start_is_unverified(project, script):
    lay_out(project, {"test_stats.py": "import absent_name\n"})
    assert devassist.run(project, "a task", **script([FIX, FINISH]).options).status == "unverified"


def test_a_task_in_a_folder_with_no_tests(tmp_path, script):
    (tmp_path / "empty").mkdir()
    result = devassist.run(tmp_path / "empty", "a task", **script([FIX, FINISH]).options)
    assert (result.status, result.tests) == ("done", None)
    assert (tmp_path / "empty/stats.py").read_text() == FIXED


def test_to_dos_keep_their_order(project, script):
    def complete(index):
        return call("mark_complete", index=index, completion_notes="")

    calls = [
        call("create_todos", descriptions=["build"]),
        call("create_todos", descriptions=["ship"], after=[1]),
        call("create_todos", descriptions=["compile"], parent=1),
        call("create_todos", descriptions=["circular"], parent=1, after=2),
        *map(complete, (2, 1, 0, 3, 1, 2)),
    ]
    model = script(calls, "Done.")
    assert devassist.run(project, "a task", **model.options).status == "done"
    errors = [text.startswith("Error:") for text in model.results]
    assert errors == [False] * 3 + [True] * 4 + [False] * 3
    assert model.results[-1].startswith("[x] 1. build\n  [x] 3. compile\n[x] 2. ship")


@pytest.mark.parametrize(
    ("task", "status", "summary"),
    [
        ("calculate 21*2 + 8", "done", "`21*2 + 8` = 50"),
        ("What is 0.1 + 0.2?", "done", "`0.1 + 0.2` = 0.3"),
        ("1 / 0", "not_fixed", "The expression divides by zero."),
    ],
)
def test_arithmetic_needs_no_model_and_no_sandbox(task, status, summary):
    result = devassist.run(".", task)
    assert (result.status, result.summary, result.sandbox) == (status, summary, None)


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("2^10", "1024"),
        ("-7 // 2", "-4"),
        ("120 * 1.15", "138"),
        ("9 ** 0.5", "3"),
        ("1/8", "0.125"),
    ],
)
def test_arithmetic(expression, answer):
    assert evaluate(expression) == answer


@pytest.mark.parametrize(
    "expression", ["9**9**9", "(-1) ** 0.5", "1e999", "f(1)", "'a' * 3", "1,000"]
)
def test_what_has_no_plain_answer_is_refused(expression):
    with pytest.raises((NotArithmetic, ArithmeticError)):
        evaluate(expression)
