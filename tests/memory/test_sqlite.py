import contextlib
import subprocess
import sys

import pytest

from devassist.memory.admin import list_memory
from devassist.memory.entries import Working
from devassist.memory.service import forget_runs
from devassist.memory.stores import sqlite
from devassist.memory.stores.base import StoreFault
from devassist.memory.stores.selection import local_store
from devassist.memory.stores.sqlite import database_path

WRITER = """
import sys
from devassist.memory.entries import Episode
from devassist.memory.stores.selection import local_store
print(flush=True)
sys.stdin.read()
for number in range(10):
    with local_store("shop") as store:
        store.save(Episode(run=f"{sys.argv[1]}-{number}", time=1, command="", model="", status=""))
"""


def test_processes_may_create_and_write_it_at_once():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        command = [sys.executable, "-c", WRITER]
        writers = [stack.enter_context(subprocess.Popen([*command, n], **pipes)) for n in "abcd"]
        for writer in writers:
            writer.stdout.readline()
        for writer in writers:
            writer.stdin.close()
    assert [writer.returncode for writer in writers] == [0] * 4
    with local_store("shop") as store:
        assert len(store.episodes()) == 40


def test_its_files_are_private_and_keep_nothing_forgotten(episode):
    def holders():
        return [path for path in database_path().parent.iterdir() if b"zebra" in path.read_bytes()]

    with local_store("shop") as store, local_store("other") as other:
        other.save(episode("kept", request="giraffe"))
        store.save(episode("r1", request="zebra " * 2000))
        store.save_working("r1", Working(todos=("zebra",)))
        modes = [path.stat().st_mode & 0o777 for path in database_path().parent.iterdir()]
        assert modes == [0o600] * 3
        assert holders()
        store.forget(None)
        assert not holders()


def test_many_projects_share_one_bound(episode, monkeypatch):
    monkeypatch.setitem(sqlite.MOST_ROWS, "episodes", 2)
    for project in "abc":
        with local_store(project) as store:
            store.save(episode("r1"))
    with local_store("a") as first, local_store("b") as second:
        assert (len(first.episodes()), len(second.episodes())) == (0, 1)


def test_pruning_drops_working_memory_alone(episode):
    forget_runs(["r1"])
    assert not database_path().exists()
    with local_store("shop") as store:
        store.save(episode("r1"))
        for run in ("r1", "r2"):
            store.save_working(run, Working(todos=("a",)))
        forget_runs(["r1"])
        assert (list(store.working()), len(store.episodes())) == (["r2"], 1)


@pytest.mark.parametrize("sound", [b"SQLite format", b"TABLE undone", b"mark TEXT", b"body TEXT"])
def test_a_damaged_file_or_schema_comes_with_advice(project, sound):
    with local_store(project):
        pass
    raw = database_path().read_bytes()
    database_path().write_bytes(raw.replace(sound, b"\xff\xfe" + sound[2:]))
    with pytest.raises(StoreFault, match=r"damaged.*delete its folder"):
        list_memory(str(project), None, print)


def test_a_row_of_bad_utf8_is_passed_over_and_can_be_forgotten(episode):
    with local_store("shop") as store:
        store.save(episode("r1", request="zebra"))
        store.save(episode("r2"))
        store.save_working("zebra", Working())
        store.mark_undone(["zebra", "m"])
    database_path().write_bytes(database_path().read_bytes().replace(b'"zebra', b'"ze\xffra'))
    with local_store("shop") as store:
        store._run("UPDATE working SET id = CAST(x'ff' AS TEXT)")
        store._run("UPDATE undone SET mark = CAST(x'ff' AS TEXT) WHERE mark = 'zebra'")
        assert [each.run for each in store.episodes()] == ["r2"]
        assert (store.working(), store.undone()) == ({}, {"m"})
        store.forget(None)
        assert store._run("SELECT id FROM episodes UNION SELECT id FROM working") == []
