"""However a run is stopped, the project is whole and nothing is left running."""

import random
import signal
import subprocess
import sys
import time
import uuid

import pytest

from support.machine import COMMAND, containers_of, eventually, need_sandbox, processes_with
from support.projects import FIXED, lay_out, tree
from support.scripted import FINISH, FIX


def begin(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([COMMAND, "fix", *arguments], text=True, **pipes)


@pytest.mark.parametrize(
    "how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name
)
def test_a_signal_during_the_tests(project, any_sandbox, how, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    marker = uuid.uuid4().hex
    before = tree(lay_out(project, {"slow.sh": f"sh -c 'sleep 99; : {marker}'"}))
    with begin(project, "--sandbox", any_sandbox, "--test", "sh slow.sh") as run:
        assert eventually(lambda: processes_with(marker))
        run.send_signal(how)
        _, errors = run.communicate(timeout=30)
    assert run.returncode == (-9 if how == signal.SIGKILL else 130)
    assert "Traceback" not in errors
    assert tree(project) == before
    assert eventually(lambda: not processes_with(marker))
    assert eventually(lambda: not list((tmp_path / "tmp").iterdir()))
    assert any_sandbox != "docker" or eventually(lambda: not containers_of(project))


def test_a_kill_between_creating_a_container_and_starting_it(project):
    need_sandbox("docker")
    dies_at_start = (
        "import docker, os, sys, devassist\n"
        "docker.APIClient.start = lambda *_: print('created', flush=True) or os.kill(os.getpid(), 9)\n"
        "devassist.fix(sys.argv[1], sandbox='docker')"
    )
    done = subprocess.run([sys.executable, "-c", dies_at_start, project], capture_output=True)
    assert (done.returncode, done.stdout) == (-9, b"created\n")
    assert eventually(lambda: not containers_of(project))


@pytest.mark.parametrize("seed", range(6))
def test_a_signal_at_a_seeded_moment(project, script, seed):
    chance = random.Random(seed)
    before, model = tree(project), script([FIX, FINISH])
    with begin(project, "--sandbox", need_sandbox("docker"), *model.flags) as run:
        time.sleep(chance.uniform(0.4, 3))
        run.send_signal([signal.SIGINT, signal.SIGTERM, signal.SIGKILL][seed % 3])
        _, errors = run.communicate(timeout=60)
    assert "devassist/running/runner.py" not in errors
    fixed = before | {"stats.py": (FIXED.encode(), before["stats.py"][1])}
    assert eventually(lambda: tree(project) in (before, fixed))
    assert run.returncode != 130 or tree(project) == before
    assert eventually(lambda: not containers_of(project))
