import contextlib
import os
import random
import shutil

import pytest

import devassist
from devassist.journal import snapshots
from devassist.journal.blobs import BlobError
from devassist.project.scan import scan
from devassist.project.snapshot import Snapshot
from support.projects import BUGGY, lay_out, tree
from support.scripted import FINISH, FIX, Fault, call, shell

RANDOM = "python -c 'import os; print(os.urandom(8).hex().upper())'"


def test_it_needs_neither_the_model_nor_the_project_and_keeps_nothing(
    project, fix, result_of, tmp_path
):
    lay_out(project, {".gitignore": "*.tmp\n"})
    question = call("delegate", task="Where?")
    first = fix(project, [shell("echo x > a.tmp"), question], "In stats.py.", [FIX, FINISH])
    fix.model.stop()
    shutil.rmtree(project)
    home = tree(tmp_path / "home")
    again = result_of("replay", first.run)
    assert (again["exit"], again["patch"], again["iterations"]) == (0, first.patch, 3)
    assert again["summary"].endswith(f"the same result as run {first.run}.")
    assert not project.exists() and tree(tmp_path / "home") == home


def test_it_names_the_first_difference(project, fix, result_of):
    fix(project, shell("echo same"), [shell(f"{RANDOM} | tee id.txt"), FIX, FINISH])
    again = result_of("replay")
    assert (again["exit"], again["reason"], again["applied"]) == (1, "replay_differs", False)
    assert "In turn 2's call of run_command:\n  recorded: " in again["summary"]


def test_a_step_that_changes_no_result_is_only_noted(project, fix, result_of):
    fix(project, [shell(RANDOM), FIX, FINISH])
    again = result_of("replay")
    assert again["exit"] == 0 and "One step differed" in again["summary"]


@pytest.mark.parametrize(
    ("step", "options"), [(Fault(401), {}), (FIX, {"max_tokens": 100}), (shell("true"), {})]
)
def test_a_failure_replays_as_that_failure(step, options, project, fix, result_of):
    first, again = fix(project, step, **options), result_of("replay")
    assert (again["exit"], again["reason"]) == (first.exit_code, first.reason) and again["exit"] > 2


def test_offline_and_remembered_fixes_replay(project, result_of):
    searched = devassist.fix(project)
    remembered = devassist.fix(lay_out(project, {"stats.py": BUGGY}))
    assert remembered.iterations == 0
    for first in (searched, remembered):
        assert result_of("replay", first.run)["summary"].endswith(f"result as run {first.run}.")


def test_the_oldest_starting_states_go_past_the_cap(project, fix, result_of, tmp_path, monkeypatch):
    monkeypatch.setenv("DEVASSIST_MAX_SNAPSHOTS_MB", "1")
    runs = []
    for _ in range(2):
        lay_out(project, {"data.bin": os.urandom(700_000)})
        runs.append(fix(project, [FIX, FINISH], dry_run=True, no_memory=True).run)
    assert (tmp_path / "home/snapshots.sqlite").stat().st_size < 2**20
    assert "removed to keep the stored ones under" in result_of("replay", runs[0])["summary"]
    assert [result_of("replay", runs[1])["exit"], result_of("apply", runs[0])["exit"]] == [0, 0]


def test_trimming_keeps_what_newer_states_share_with_older_ones(tmp_path):
    project, digests = lay_out(tmp_path / "p", {"shared.bin": os.urandom(400_000)}), []
    (tmp_path / "home").mkdir()
    for number in range(6):
        lay_out(project, {"own.bin": os.urandom(200_000)})
        with contextlib.closing(Snapshot(scan(project, project, (), (), print))) as taken:
            digests.append(snapshots.save(taken, str(number), (), lambda: 9, 1_000_000))
    for digest in digests[-2:]:
        assert len(b"".join(snapshots.load(digest, project, project)[1])) == 600_000
    with pytest.raises(BlobError, match="removed"):
        snapshots.load(digests[-3], project, project)


def test_a_damaged_store_costs_a_run_nothing_but_its_replay(project, fix, result_of, tmp_path):
    first = fix(project, [FIX, FINISH], dry_run=True)
    (tmp_path / "home/snapshots.sqlite").write_text("damaged" * 100)
    assert "cannot read the starting state" in result_of("replay", first.run)["summary"]
    second = fix(project, [FIX, FINISH])
    assert second.applied and "not kept for a replay" in second.warnings[0]


@pytest.mark.slow
def test_a_hundred_snapshots_cost_little_more_than_one(tmp_path):
    chance, project, store = random.Random(1), tmp_path / "p", tmp_path / "home/snapshots.sqlite"
    files = {f"d{n % 9}/f{n}.py": chance.randbytes(chance.randint(0, 3000)) for n in range(500)}
    lay_out(project, files | {"data.bin": chance.randbytes(9_000_000), "caf\udce9": b"Latin"})
    os.symlink("data.bin", project / "link")
    store.parent.mkdir()
    sizes = []
    for number in range(25):  # Four runs after each edit.
        lay_out(project, {chance.choice(list(files)): f"edit {number}"})
        with contextlib.closing(Snapshot(scan(project, project, (), (), print))) as taken:
            digests = {snapshots.save(taken, f"{number}-{n}", (), lambda: 9) for n in range(4)}
            sizes.append(store.stat().st_size)
            with contextlib.closing(Snapshot(*snapshots.load(*digests, project, project))) as back:
                assert back.entries == taken.entries
                assert list(back.contents()) == list(taken.contents())
    assert sizes[-1] < 1.3 * sizes[0]
