import contextlib
import sqlite3
import subprocess
import sys
from pathlib import Path

from devassist.memory import sqlite
from devassist.memory.records import Working
from devassist.memory.remembering import forget_runs
from devassist.memory.sqlite import database_path
from devassist.memory.stores import local_store
from support.projects import FIXED
from support.scripted import GIVE_UP

WRITER = """
import sys
from devassist.memory.records import Episode
from devassist.memory.stores import local_store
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


def test_version_1_still_opens_and_its_fix_is_reused(project, fix):
    sample = Path(__file__).with_name("version_1.sql").read_text()
    database_path().parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(database_path())) as connection:
        connection.executescript(sample.replace("/home/user/project", str(project)))
    with local_store(project) as store:
        (found,) = store.search("mean", 5)
        assert found.rejected == store.working()[found.run].attempts != ()
        assert {fact.kind for fact in store.facts()} == {"test_command", "together"}
    result = fix(project, GIVE_UP)
    assert (result.status, result.warnings, fix.model.requests) == ("fixed", [], [])
    assert (project / "stats.py").read_text() == FIXED
