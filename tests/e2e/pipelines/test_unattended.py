"""The command as any pipeline runs it."""

import os

import pytest

from support.projects import FIXED
from support.scripted import FINISH, FIX, call


@pytest.mark.parametrize("command", ["fix", "hook"])
def test_c2_an_open_pipe_is_never_read_and_nothing_is_coloured(cli, project, script, command):
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as stdin, open(writer, "wb", buffering=0) as feed:
        feed.write(b"unread")
        done = cli(command, *script([FIX, FINISH]).flags, cwd=project, stdin=stdin)
        feed.close()
        assert stdin.read() == b"unread"
    assert (project / "stats.py").read_text() == FIXED
    assert "\x1b" not in done.stdout + done.stderr


def test_c2_a_missing_task_is_an_error_not_a_prompt(cli, project):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        done = cli("run", project, stdin=stdin)
    assert done.returncode == 2
    assert done.stderr == "devassist: run needs a task. See: devassist run --help\n"


@pytest.mark.parametrize(("command", "code"), [("fix", 0), ("hook", 1)])
def test_c3_a_narrow_encoding_costs_only_the_character(cli, project, script, command, code):
    model = script([FIX, call("finish", summary="Mended ✓ café")])
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = cli(command, *model.flags, "--verbose", cwd=project, env=env, text=False)
    assert done.returncode == code
    assert "Mended ? café" in done.stdout.decode("cp1252")
