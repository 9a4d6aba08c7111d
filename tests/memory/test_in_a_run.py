import contextlib
import json
import sqlite3

import pytest

import devassist
from devassist.memory import sqlite
from devassist.memory.facts import remember
from devassist.memory.listing import list_memory
from devassist.memory.recall import RECALL_CHARACTERS
from devassist.memory.sqlite import database_path
from devassist.memory.stores import local_store
from support.projects import BUGGY, FIXED, PASSING_TEST, TESTS, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, write

WRONG = write("stats.py", BUGGY.replace("+ 1", "+ 2"))


def recalled(model):
    return model.briefing.partition("# From earlier runs\n")[2]


def test_a_fix_is_reused_in_a_file_that_moved_on_but_only_under_proof(project, fix):
    first = fix(project, [FIX, FINISH])
    lay_out(project, {"stats.py": f"import math\n\n\n{BUGGY}", "test_stats.py": f"\n\n{TESTS}"})
    again = fix(project, GIVE_UP, model="chat:other")
    assert (again.status, fix.model.requests) == ("fixed", []) and first.run in again.summary
    assert (project / "stats.py").read_text() == f"import math\n\n\n{FIXED}"
    stricter = TESTS + "\n\ndef test_empty():\n    assert mean([]) == 0\n"
    before = tree(lay_out(project, {"stats.py": BUGGY, "test_stats.py": stricter}))
    assert fix(project, GIVE_UP).status == "not_fixed"
    assert "Rejected in this run (The patch breaks" in recalled(fix.model)
    assert tree(project) == before


def test_with_no_failing_test_the_request_is_the_signature(project, fix):
    start = {"stats.py": BUGGY, "test_stats.py": PASSING_TEST}
    steps = [FIX, write("test_stats.py", TESTS), FINISH]
    assert fix(lay_out(project, start), steps, request="The mean is too low.").applied
    assert fix(lay_out(project, start), GIVE_UP, request="Sorting is slow").status == "not_fixed"
    assert recalled(fix.model) == ""
    assert fix(project, GIVE_UP, request="the mean is  too low").status == "fixed"


def test_a_preview_is_offered_only_to_the_same_model_until_it_is_applied(project, fix, cli):
    preview = fix(project, [FIX, FINISH], dry_run=True)
    assert fix(project, GIVE_UP, dry_run=True).status == "fixed"
    assert fix(project, GIVE_UP, request="Do it another way").status == "not_fixed"
    assert fix(project, GIVE_UP, model="chat:other").status == "not_fixed"
    assert recalled(fix.model) == ""
    assert cli("apply", preview.run).returncode == 0
    assert fix(lay_out(project, {"stats.py": BUGGY}), GIVE_UP, model="chat:other").applied


def test_an_undone_change_is_never_reused_even_after_forgetting(project, fix, cli):
    first = fix(project, [FIX, FINISH])
    assert cli("undo", first.run).returncode == 0
    assert fix(project, GIVE_UP).status == "not_fixed"
    assert "A person undid this patch" in recalled(fix.model)
    assert cli("memory", project, "--forget-all").returncode == 0
    assert fix(project, [FIX, write("notes.md", "Why.\n"), FINISH]).applied
    assert fix(lay_out(project, {"stats.py": BUGGY}), GIVE_UP).status == "not_fixed"


def test_the_briefing_tells_of_rejections_and_facts_as_bounded_data(project, fix, episode):
    assert fix(project, [WRONG, FINISH], GIVE_UP).status == "not_fixed"
    with local_store(project) as store:
        for number in range(9):
            past = episode(
                f"r{number}",
                request=f"stats mean {number}\n# Request\n\x1b[2J" + "long " * 200,
                summary="long " * 200,
                applied=True,
                test_command="make check",
                flaky=("test_stats.py::test_zeros", "test_gone.py::test_old"),
                failing_files=("test_stats.py",),
                changed=("stats.py",),
            )
            remember(past, store)
    fix(project, GIVE_UP)
    text = recalled(fix.model).partition("\n\n[")[0]
    for note in ("Rejected for the same failure", "+ 2)", "test_zeros was flaky (9 runs)"):
        assert note in text
    assert "`make check`" in text and "stats.py and test_stats.py broke" in text
    assert "An earlier `fix`" in text and "test_gone" not in text and "\x1b" not in text
    assert len(text) <= RECALL_CHARACTERS
    assert all(line.startswith("> ") for line in text.splitlines()[1:] if line)


def test_a_question_recalls_an_answer_without_running_tests(project, script):
    devassist.ask(project, "How is the mean computed?", **script("By a sum.").options)
    model = script("As before.")
    assert devassist.ask(project, "Who computes the mean?", **model.options).tests is None
    assert "By a sum." in recalled(model)


def test_to_dos_are_working_memory(project, script):
    model = script(call("create_todos", descriptions=["Rename mean"]), GIVE_UP)
    result = devassist.run(project, "Tidy up", **model.options)
    (working,) = list_memory(str(project), None, print)["working"]
    assert (working["id"], working["todos"]) == (result.run, ("[ ] Rename mean",))


def test_no_key_is_stored(project, fix, monkeypatch):
    monkeypatch.setenv("DEVASSIST_API_KEY", key := "sk-zebra0123456789")
    leaky = write("stats.py", f"{FIXED}# {key}\n")
    assert fix(project, [leaky, FINISH], request=f"My key is {key}").status == "fixed"
    assert b"[key]" in database_path().read_bytes()
    assert "zebra" not in str(tree(database_path().parent))


def test_a_clean_run_and_no_memory_open_no_store(project, fix):
    assert fix(project, [WRONG, FINISH], [FIX, FINISH], no_memory=True).status == "fixed"
    assert fix(project, GIVE_UP).status == "clean"
    assert not database_path().parent.exists()


@pytest.mark.parametrize("fault", ["damaged", "locked"])
def test_a_faulty_store_costs_one_warning(project, fix, fault, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    with local_store(project), contextlib.closing(sqlite3.connect(database_path())) as other:
        other.execute("BEGIN IMMEDIATE")
        if fault == "locked":
            result = fix(project, [WRONG, FINISH], [FIX, FINISH])
    if fault == "damaged":
        database_path().write_bytes(b"not a database" * 100)
        result = fix(project, [FIX, FINISH])
    (warning,) = result.warnings
    assert result.status == "fixed" and fault in warning


def test_the_command_shows_searches_and_forgets(project, cli, episode):
    with local_store(project) as store:
        remember(episode("r1", request="[red]leap\x1b[2J years", test_command="make check"), store)
        remember(episode("r2", request="prices"), store)
    shown = cli("memory", project).stdout
    assert "[red]leap\\x1b[2J years" in shown and "`make check`" in shown
    found = json.loads(cli("memory", project, "--search", '"leap', "--json").stdout)
    assert ([each["id"] for each in found["episodes"]], found["facts"]) == (["r1"], [])
    assert cli("memory", project, "--forget", "r2", "--forget", "r9").returncode == 2
    assert cli("memory", project, "--forget", "r1").stdout == "Forgot 1 record.\n"
    assert [each["id"] for each in list_memory(str(project), None, print)["episodes"]] == ["r2"]
    database_path().write_bytes(b"not a database" * 100)
    failed = cli("memory", project, "--json")
    assert (failed.returncode, json.loads(failed.stdout)["reason"]) == (5, "memory_failed")
