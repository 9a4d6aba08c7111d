"""`--help`, `--version` and `diff`."""

import os
import subprocess
from importlib.metadata import version

import click
from click.testing import CliRunner

from devassist.cli.main import COMMANDS, app
from devassist.events.types import RunStarted
from devassist.journal.run_record import RunRecord
from devassist.project.patch import Change, FileState
from devassist.settings.schema import Group


def invoke(*arguments):
    return CliRunner().invoke(app, arguments, prog_name="devassist", standalone_mode=False)


def test_the_version():
    assert invoke("--version").stdout == f"devassist {version('devassist-agent')}\n"


def test_the_list_of_commands_agrees_with_each_ones_own_help():
    for section in COMMANDS.values():
        for name, summary in section.items():
            assert app.get_command(click.Context(app), name).help.startswith(summary)


def test_the_help_of_fix_opens_with_examples_and_groups_its_flags():
    text = invoke("fix", "--help").stdout
    places = [text.index(f"{title}:\n") for title in ("Examples", *Group)]
    assert places == sorted(places)
    assert "--max-cost" in text.partition("Limits:")[2].partition("\n\n")[0]


def test_a_diff_is_the_exact_bytes_for_git_apply(project):
    before, after = b"caf\xe9\t1\r\n", b"caf\xe9\t2\r\n"
    (project / "menu.txt").write_bytes(before)
    record = RunRecord.create()
    record.append(RunStarted(project=str(project), cwd=os.getcwd()))
    assert invoke("diff").return_value == invoke("diff", record.id).return_value == 2
    record.save_patch(
        project, (Change("menu.txt", *(FileState(b, 0o644) for b in (before, after))),)
    )
    diff = invoke("diff", record.id).stdout_bytes
    assert invoke("diff").stdout_bytes == diff
    subprocess.run(["git", "apply"], input=diff, cwd=project, check=True, capture_output=True)
    assert (project / "menu.txt").read_bytes() == after
