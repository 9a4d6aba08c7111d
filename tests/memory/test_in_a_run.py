import contextlib
import json
import sqlite3
from pathlib import Path

import devassist
from devassist.memory.admin import list_memory
from devassist.memory.entries import Attempt, digest
from devassist.memory.facts import remember
from devassist.memory.recall import RECALL_CHARACTERS
from devassist.memory.signature import signature_of
from devassist.memory.stores import sqlite
from devassist.memory.stores.selection import Stores, local_store
from devassist.memory.stores.sqlite import database_path
from devassist.memory.undo import undone_by_now
from devassist.runners.outcomes import CaseResult
from devassist.session.apply_undo import apply_recorded, undo_recorded
from support.projects import BUGGY, FIXED, TESTS, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, write

WRONG = write("stats.py", BUGGY.replace("+ 1", "+ 2"))


def recalled(model):
    return model.briefing.partition("# From earlier runs\n")[2]


def test_a_version_1_fix_is_reused_in_a_file_that_moved_on_but_only_under_proof(project, fix):
    sample = Path(__file__).with_name("version_1.sql").read_text()
    database_path().parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(database_path())) as connection:
        connection.executescript(sample.replace("/home/user/project", str(project)))
    with local_store(project) as store:
        (first,) = store.search("mean", 5)
        assert first.rejected == store.working()[first.run].attempts != ()
        assert {fact.kind for fact in store.facts()} == {"test_command", "together"}
    lay_out(project, {"stats.py": f"import math\n\n\n{BUGGY}", "test_stats.py": f"\n\n{TESTS}"})
    again = fix(project, GIVE_UP, model="chat:other")
    assert (again.status, again.warnings, fix.model.requests) == ("fixed", [], [])
    assert first.run in again.summary
    assert (project / "stats.py").read_text() == f"import math\n\n\n{FIXED}"
    stricter = TESTS + "\n\ndef test_empty():\n    assert mean([]) == 0\n"
    before = tree(lay_out(project, {"stats.py": BUGGY, "test_stats.py": stricter}))
    assert fix(project, GIVE_UP).status == "not_fixed"
    assert "Rejected in this run (The patch breaks" in recalled(fix.model)
    assert tree(project) == before


def test_a_patch_is_reused_only_for_its_request_and_otherwise_told_of(project, fix):
    start = {"stats.py": BUGGY, "test_stats.py": TESTS}
    assert fix(
        project, [FIX, write("notes.md", "Why.\n"), FINISH], request="Fix, and note."
    ).applied
    assert fix(lay_out(project, start), GIVE_UP).status == "not_fixed"
    assert 'applied for the same failure, on the request "Fix, and note."' in recalled(fix.model)
    assert fix(project, GIVE_UP, request="fix,  and note").status == "fixed"


def test_an_undo_holds_though_memory_missed_it_and_a_repeat_is_warned_of(project, fix, monkeypatch):
    def fates():
        episodes = list_memory(str(project), None, print)["episodes"]
        return {each["id"]: (each["applied"], each["undone"]) for each in episodes}

    first, warnings = fix(project, [FIX, FINISH], dry_run=True), []
    apply_recorded(first.run, print)
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    with contextlib.closing(sqlite3.connect(database_path())) as other:
        other.execute("BEGIN IMMEDIATE")
        assert undo_recorded(first.run, warnings.append).applied and "locked" in warnings[0]
    again = fix(project, [FIX, FINISH])
    assert "A person undid this patch" in recalled(fix.model)
    (warning,) = again.warnings
    assert again.status == "fixed" and "same change was undone before" in warning
    assert fates() == {first.run: (True, True), again.run: (True, False)}
    undo_recorded(again.run, print)
    apply_recorded(first.run, print)
    assert fates()[first.run] == (True, False)
    with local_store(project) as store:
        assert store.episode(again.run).has_undone_change(store.undone())


def test_a_stored_run_id_is_not_trusted(project, episode, tmp_path):
    events = [{"type": "run_started", "version": 1, "project": str(project)}, {"type": "undone"}]
    files = {"journal.jsonl": "\n".join(map(json.dumps, events)), "patch.json": "damaged"}
    for folder in ("outside", "runs/forgotten"):
        lay_out(tmp_path / "home" / folder, files)
    episodes = [episode(run) for run in ("../outside", "gone", "\0", "\ud800", "x" * 5000)]
    with local_store(project) as store:
        assert undone_by_now(Stores(store, store), project, episodes) == {digest("forgotten")}


def test_the_briefing_tells_of_rejections_and_facts_as_bounded_data(project, fix, episode):
    signature = signature_of(
        [CaseResult("test_stats.py::test_mean", "failed", message="assert 2.0 == 3")], None, project
    )
    with local_store(project) as store:
        store.save(episode("same", signature=signature, rejected=(Attempt("wrong", "+ 2)"),)))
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


def test_a_rejection_is_stored_and_no_key(project, fix, monkeypatch):
    monkeypatch.setenv("DEVASSIST_API_KEY", key := "sk-zebra0123456789")
    leaky = write("stats.py", f"{FIXED}# {key}\n")
    assert fix(project, [WRONG, FINISH], [leaky, FINISH], request=f"My key is {key}").applied
    (stored,) = list_memory(str(project), None, print)["episodes"]
    assert "[key]" in stored["request"] and "+ 2)" in stored["rejected"][0]["diff"]
    assert "zebra" not in str(tree(database_path().parent))


def test_a_clean_run_and_no_memory_open_no_store(project, fix):
    assert fix(project, [FIX, FINISH], no_memory=True).status == "fixed"
    assert fix(project, GIVE_UP).status == "clean"
    assert not database_path().parent.exists()


def test_a_locked_store_costs_one_warning(project, fix, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0.05)
    with local_store(project), contextlib.closing(sqlite3.connect(database_path())) as other:
        other.execute("BEGIN IMMEDIATE")
        result = fix(project, [FIX, FINISH])
    (warning,) = result.warnings
    assert result.status == "fixed" and "locked" in warning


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
