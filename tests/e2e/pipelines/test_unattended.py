"""The command as any pipeline runs it."""

import os

import pytest

from support.projects import FIXED
from support.scripted import FIX, call


@pytest.mark.parametrize(("command", "code"), [("fix", 0), ("hook", 1)])
def test_an_open_pipe_is_never_read_and_the_output_is_plain(cli, project, script, command, code):
    """Nothing is coloured, and a narrow encoding costs only the character that it lacks."""
    model = script([FIX, call("finish", summary="Mended ✓ café")])
    how = {"cwd": project, "env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "text": False}
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as stdin, open(writer, "wb", buffering=0) as feed:
        feed.write(b"unread")
        done = cli(command, *model.flags, "--verbose", stdin=stdin, **how)
        feed.close()
        assert stdin.read() == b"unread"
    assert done.returncode == code and (project / "stats.py").read_text() == FIXED
    assert b"\x1b" not in done.stdout + done.stderr
    assert "Mended ? café" in done.stdout.decode("cp1252")


def test_c2_a_missing_task_is_an_error_not_a_prompt(cli, project):
    reader, writer = os.pipe()
    with open(reader) as stdin, open(writer, "w"):
        done = cli("run", project, stdin=stdin)
    assert done.returncode == 2
    assert done.stderr == "devassist: run needs a task. See: devassist run --help\n"
