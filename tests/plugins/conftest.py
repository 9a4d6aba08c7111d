import os
import subprocess
import sys

import pytest

from support.projects import lay_out

IMPORTS = """\
from devassist import *
from devassist.guard import *
from devassist_sandbox import *
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on the path of this process and its children."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    yield folder
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


@pytest.fixture
def install(site, monkeypatch):
    """Leaves a plugin as pip would. Its source sees every public name."""

    def add(name, source, entry=None):
        info = f"{name}-1.2.dist-info"
        files = {
            f"{name}.py": IMPORTS + source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n",
            f"{info}/entry_points.txt": f"[devassist]\n{entry or name} = {name}\n",
        }
        lay_out(site, files)
        monkeypatch.syspath_prepend(site)  # It also clears the import system's caches.

    return add


@pytest.fixture
def pip_install(site, monkeypatch):
    def add(package):
        offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation"]
        command = [sys.executable, "-m", "pip", "install", *offline, "--target", site, package]
        subprocess.run(command, check=True)
        monkeypatch.syspath_prepend(site)

    return add


@pytest.fixture
def configure(tmp_path):
    return lambda text: lay_out(tmp_path / "config", {"devassist/config.toml": text})
