"""However a run is stopped, the project is whole and nothing is left running."""

import signal
import subprocess
import sys
import uuid

import pytest

from support.machine import COMMAND, containers_of, eventually, need_sandbox, processes_with
from support.projects import lay_out, tree
from support.scripted import FINISH, FIX

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGKILL]
# At least one run of the tests is still to come after each of these events.
MOMENTS = [
    "run_started",
    "sandbox_started",
    "briefing",
    "model_call",
    "tool_call",
    "verifier_started",
]


def begin(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen([COMMAND, "fix", *arguments], text=True, **pipes)


@pytest.mark.parametrize("how", SIGNALS, ids=lambda s: s.name)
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


def has_recorded(home, event_type):
    journals = home.glob("runs/*/journal.jsonl")
    return any(f'{{"type": "{event_type}"' in journal.read_text() for journal in journals)


@pytest.mark.parametrize(("moment", "how"), list(zip(MOMENTS, SIGNALS * 2, strict=True)))
def test_a_signal_just_after_an_event(project, script, moment, how, tmp_path):
    # Slow enough that the signal cannot come after the run's end.
    lay_out(project, {"conftest.py": "import time\n\ntime.sleep(1)\n"})
    before, model = tree(project), script([FIX, FINISH])
    with begin(project, "--sandbox", need_sandbox("docker"), *model.flags) as run:
        assert eventually(lambda: has_recorded(tmp_path / "home", moment), 90)
        assert run.poll() is None
        run.send_signal(how)
        _, errors = run.communicate(timeout=60)
    assert "Traceback" not in errors
    assert run.returncode == (-9 if how == signal.SIGKILL else 130)
    assert tree(project) == before
    assert eventually(lambda: not containers_of(project))
