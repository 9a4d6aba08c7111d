import os
import subprocess
import sys

import pytest

from devassist.project import apply_writer
from devassist.project.apply import apply_patch
from devassist.project.patch import Change, FileState
from devassist.util.errors import Conflict
from support.machine import eventually, need
from support.projects import lay_out, tree

OLD, NEW = FileState(b"old", 0o644), FileState(b"new", 0o644)
PLAN = [("a", OLD, NEW), ("b", OLD, None), ("x/y/c", None, NEW), ("d", OLD, NEW)]


@pytest.fixture
def root(tmp_path):
    return lay_out(tmp_path / "root", dict.fromkeys("abd", b"old"))


@pytest.mark.parametrize(("step", "failing_call"), [("fsync", 2), ("replace", 1), ("replace", 3)])
def test_a_failure_in_the_middle_rolls_back(root, monkeypatch, step, failing_call):
    before, real, calls = tree(root), getattr(os, step), []

    def faulty(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, step, faulty)
    assert apply_writer.write(str(root), PLAN).startswith("failed No space left")
    assert tree(root) == before


@pytest.mark.parametrize("users_files", [{"d": "saved"}, {"x/y/c": "made"}, {"x": "a file"}])
def test_one_clash_stops_every_file(root, users_files):
    before = tree(lay_out(root, users_files))
    with pytest.raises(Conflict):
        apply_patch(root, tuple(Change(*row) for row in PLAN))
    assert tree(root) == before


@pytest.mark.parametrize(
    "path",
    ["../out", "/tmp/out", ".git/config", "sub/.GIT/hooks/x", "link/x", "env/lib/x.py", ".env"],
)
def test_the_host_checks_every_path(root, tmp_path, path):
    (tmp_path / "elsewhere").mkdir()
    (lay_out(root, {"env/pyvenv.cfg": ""}) / "link").symlink_to(tmp_path / "elsewhere")
    before = tree(tmp_path)
    with pytest.raises(Conflict):
        apply_patch(root, (Change(path.replace("/tmp", str(tmp_path)), None, NEW),))
    assert tree(tmp_path) == before


def test_a_kill_during_the_apply_does_not_stop_it(tmp_path):
    root = lay_out(tmp_path / "root", {f"{n}.txt": "old" for n in range(300)})
    code = (
        "import os, pathlib, sys\n"
        "from devassist.project.apply import apply_patch\n"
        "from devassist.project.patch import Change, FileState as F\n"
        "changes = (Change(n, F(b'old', 420), F(b'new', 420)) for n in os.listdir(sys.argv[1]))\n"
        "apply_patch(pathlib.Path(sys.argv[1]), tuple(changes))"
    )
    with subprocess.Popen([sys.executable, "-c", code, root]) as applying:
        while len(os.listdir(root)) == 300 and applying.poll() is None:
            pass
        applying.kill()
    assert eventually(lambda: len(os.listdir(root)) == 300)
    assert {path.read_text() for path in root.iterdir()} == {"new"}


def test_root_leaves_a_users_files_with_the_user(root):
    need(os.getuid() == 0, "root")
    for path in (root, *root.iterdir()):
        os.chown(path, 1234, 1234)
    apply_patch(root, tuple(Change(*row) for row in PLAN))
    assert {path.stat().st_uid for path in root.rglob("*")} == {1234}
