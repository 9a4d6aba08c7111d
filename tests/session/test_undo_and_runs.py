import json
import os
import stat

import pytest

from support.projects import BUGGY, FIXED, lay_out, tree
from support.scripted import FINISH, FIX, GIVE_UP, call, shell, write


def test_undo_restores_bytes_modes_and_folders(project, fix, result_of):
    lay_out(project, {"gone.sh": b"caf\xe9\r\n", "tool.py": "pass\n"})
    (project / "gone.sh").chmod(0o750)
    (project / "stats.py").chmod(0o640)
    (project / "was_empty").mkdir()
    before = tree(project)
    more = [write("a/b/new.md", "x"), write("was_empty/new.md", "x")]
    first = fix(project, [FIX, *more, shell("rm gone.sh; chmod +x tool.py"), GIVE_UP])
    assert (first.reason, len(first.changed)) == ("removes_work", 5)
    assert result_of("apply")["applied"]
    assert result_of("undo")["reason"] == "undone"
    assert tree(project) == before
    assert "already undone" in result_of("undo", first.run)["summary"]
    assert [result_of(command)["exit"] for command in ("apply", "apply", "undo")] == [0, 2, 0]
    assert tree(project) == before


@pytest.mark.parametrize(
    "touch", [lambda p: p.write_text("mine"), os.remove, lambda p: p.chmod(0o600)]
)
def test_undo_changes_nothing_once_a_file_was_touched(touch, project, fix, result_of):
    fix(project, [FIX, write("notes.md", "x"), FINISH])
    touch(project / "stats.py")
    before, result = tree(project), result_of("undo")
    assert result["exit"] == 7 and "stats.py" in result["summary"]
    assert tree(project) == before


def test_a_patch_that_never_went_in_is_not_undone(project, fix, result_of):
    run = fix(project, [FIX, FINISH], dry_run=True).run
    lay_out(project, {"stats.py": FIXED})
    assert result_of("undo", run)["exit"] == 2
    assert (project / "stats.py").read_text() == FIXED


def test_runs_are_listed_and_pruned_with_their_snapshots(
    project, fix, cli, result_of, journal, tmp_path
):
    lay_out(project, {"big.bin": os.urandom(1_000_000)})
    old = fix(project, GIVE_UP, request="old \x1b[31m").run
    (project / "big.bin").unlink()
    new = fix(project, [FIX, FINISH]).run
    lay_out(tmp_path / "home/runs", {"damaged/journal.jsonl": "5\n"})
    start = json.loads(journal(old).read_text().splitlines()[0]) | {"time": 1e18, "cwd": "/"}
    lay_out(tmp_path / "home/runs", {"future/journal.jsonl": json.dumps(start)})
    listing = cli("runs").stdout
    assert listing.index(new) < listing.index(old) and "\x1b" not in listing
    rows = [(row["status"], row["patch"]) for row in result_of("runs", "--all")["runs"]]
    assert sorted(rows) == [("fixed", "applied"), ("not_fixed", None), *[("unreadable", None)] * 2]
    assert result_of("runs", cwd=tmp_path)["runs"] == []
    assert result_of("runs", "--prune", "soon")["exit"] == 2

    os.utime(journal(old), (0, 0))
    assert result_of("runs", "--prune", "30d")["removed"] == [old]
    assert (tmp_path / "home/snapshots.sqlite").stat().st_size < 100_000
    assert result_of("replay", new)["exit"] == 0


def test_a_run_that_is_going_is_not_pruned(waiting, result_of):
    waiting(then=[])
    assert result_of("runs", "--prune", "0")["removed"] == []


def test_the_journal_is_a_private_audit_log(project, fix, events, tmp_path):
    calls = [FIX, shell("id"), call("nothing"), call("get_file_content"), FINISH]
    fix(project, calls, deny=["run_command"])
    assert [(event["scope"], event["decision"]) for event in events("tool_call")] == [
        ("write", "allowed"),
        ("execute", "denied"),
        (None, "unknown"),
        ("read", "invalid"),
        ("control", "allowed"),
    ]
    assert events("tool_started")[1]["arguments"] == '{"command": "id"}'
    files = [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert (project / "stats.py").read_text() != BUGGY


def test_what_a_damaged_run_applies_it_can_undo(project, fix, journal, result_of):
    run = fix(project, [FIX, FINISH], dry_run=True).run
    journal().write_text(journal().read_text().partition("\n")[2])
    assert [result_of(command, run)["exit"] for command in ("apply", "undo")] == [0, 0]
    assert (project / "stats.py").read_text() == BUGGY
