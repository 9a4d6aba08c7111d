import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support.machine import need_program
from support.projects import commit_all, git

CHECKOUT = Path(__file__).parents[3]
INSTALLED_FROM = ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml", ".gitignore")
PACKAGES = ("devassist", "plugins", "sandbox")


class Hooks:
    """This tree as a git repository, and pre-commit's installation of it."""

    def __init__(self, folder):
        self.source, self.home = folder / "source", folder / "pre-commit"

    def install(self):
        shutil.rmtree(self.source, ignore_errors=True)
        for name in PACKAGES:
            shutil.copytree(CHECKOUT / name, self.source / name)
        for name in INSTALLED_FROM:
            shutil.copy(CHECKOUT / name, self.source)
        commit_all(self.source)
        self.add_to(self.source, "devassist-fix")
        # Most of the dependencies' modules are never imported, so pip need not compile them.
        self.pre_commit(self.source, "install-hooks", PIP_COMPILE="0")
        # A sandbox cannot save the bytecode of pytest and its plugins, so this run does.
        (pytest_program,) = self.home.glob("*/py_env-*/bin/pytest")
        subprocess.run([pytest_program, "--help"], cwd=self.home, capture_output=True, check=True)

    def add_to(self, project, hook, *args):
        entry = {"repo": str(self.source), "rev": git(self.source, "rev-parse", "HEAD").strip()}
        config = {"repos": [entry | {"hooks": [{"id": hook, "args": list(args)}]}]}
        (project / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))

    def pre_commit(self, project, *arguments, **variables):
        done = subprocess.run(
            [need_program("pre-commit"), *arguments],
            cwd=project,
            env=os.environ | {"PRE_COMMIT_HOME": str(self.home)} | variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def hooks(tmp_path_factory):
    """Installed by whichever xdist worker comes first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "hooks"
    folder.mkdir(exist_ok=True)
    found = Hooks(folder)
    with (folder / "lock").open("w") as lock, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            patch.delenv(name)
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "installed").exists():
            found.install()
            (folder / "installed").touch()
    return found
