"""What an author starts from, really installed: the docs' example, and `plugins new`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from devassist.testing import temporary_sandbox
from support.projects import lay_out

DOCS = Path(__file__).parents[2] / "docs" / "plugins.md"


def summary_of_tests(folder):
    command = [Path(sys.executable).with_name("pytest"), "-q"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    return done.stdout.splitlines()[-1]


def test_the_example_in_the_docs(pip_install, configure, cli, project, tmp_path):
    files = dict(re.findall(r"^`(\S+)`\n\n```\w+\n(.*?)^```", DOCS.read_text(), re.S | re.M))
    package = lay_out(tmp_path / "house", files)
    pip_install(package)
    assert summary_of_tests(package).startswith("2 passed")

    log, base = tmp_path / "log", os.environ["DEVASSIST_SANDBOX"]
    configure(f'[plugins.house]\nlog = "{log}"\nbase = "{base}"')
    done = cli("ask", project, "Why?", "--model", "parrot:Because", "--verify", "brief:1", "--json")
    assert json.loads(done.stdout)["summary"] == "Because"
    assert log.read_text() == "done\n"
    with temporary_sandbox({}, sandbox="tokyo", plugins={"house": {"base": base}}) as ctx:
        assert ctx.sandbox.run("echo $TZ").output == "Asia/Tokyo\n"


def test_a_new_plugin_installs_and_passes_its_tests(pip_install, cli):
    assert cli("plugins", "new", "My_Checks").returncode == 0
    package = Path("devassist-my-checks").resolve()
    pip_install(package)
    assert summary_of_tests(package).startswith("2 passed")
    (package / "README.md").write_text("mine")
    again = cli("plugins", "new", "my-checks")
    assert again.returncode == 2 and "exists" in again.stderr
    assert (package / "README.md").read_text() == "mine"


@pytest.mark.parametrize("name", ["../up", "9lives", "", "sandbox"])
def test_a_bad_name_writes_nothing(cli, name):
    done = cli("plugins", "new", name)
    assert done.returncode == 2 and len(done.stderr.splitlines()) == 1
    assert not list(Path().iterdir())
