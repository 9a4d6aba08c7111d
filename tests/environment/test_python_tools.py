"""uv, Poetry and tox as the test command, installed away from the project and from /usr."""

import os
import shutil
import subprocess
import sys

import pytest

from devassist.environment.interpreter import find_interpreter
from support.machine import for_tests, need, need_program
from support.projects import BUGGY, FIXED, lay_out, tree
from support.scripted import FINISH, write

CASE = """import unittest
from stats import mean
class Mean(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([2, 4]), 3)
"""
# It needs nothing from a registry.
BACKEND = """import zipfile
def build_wheel(wheel_directory, *_, **__):
    name, info = "stats-1-py3-none-any.whl", "stats-1.dist-info"
    with zipfile.ZipFile(f"{wheel_directory}/{name}", "w") as wheel:
        wheel.write("src/stats/__init__.py", "stats/__init__.py")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: stats\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
PACKAGE = '[project]\nname = "stats"\nversion = "1"\nrequires-python = ">=3.9"\n'
BUILT_BY = '[build-system]\nrequires = [{}]\nbuild-backend = "{}"\n'
UNITTEST = "python -m unittest discover -s tests"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Links a tool into a folder on PATH, as pipx and `uv tool` do."""
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    (tmp_path / "bin").mkdir()
    return lambda name, file: (tmp_path / "bin" / name).symlink_to(need(file, name))


def tool(name):
    return shutil.which(name, path=f"{for_tests('tools')}/bin:{os.environ['PATH']}")


def assert_fixed(fix, project, source, command, **options):
    result = fix(project, [write(source, FIXED), FINISH], test=command, **options)
    assert (result.status, result.tests.fixed) == ("fixed", ["test_stats.Mean.test_mean"])


def test_uv_run_in_a_workspace(tmp_path, fix, installed):
    installed("uv", need_program("uv"))
    top = PACKAGE.replace("stats", "top") + 'dependencies = ["stats"]\n'
    top += '[tool.uv]\nworkspace.members = ["stats"]\nsources.stats.workspace = true\n'
    files = {
        "pyproject.toml": top,
        "stats/pyproject.toml": PACKAGE + BUILT_BY.format('"uv_build"', "uv_build"),
        "stats/src/stats/__init__.py": BUGGY,
        "tests/test_stats.py": CASE,
    }
    project = lay_out(tmp_path / "p", files)
    sync = ["uv", "sync", "--offline", "--no-cache", "--python", sys.executable]
    subprocess.run(sync, cwd=project, check=True)
    assert_fixed(fix, project, "stats/src/stats/__init__.py", f"uv run --locked {UNITTEST}")


def test_poetry_run_in_its_central_environment(tmp_path, fix, installed, monkeypatch):
    installed("poetry", tool("poetry"))
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "cache"))
    marked = CASE + "import sys; assert '/cache/virtualenvs/' in sys.prefix\n"
    files = {"pyproject.toml": PACKAGE, "stats.py": BUGGY, "tests/test_stats.py": marked}
    project = lay_out(tmp_path / "p", files)
    subprocess.run(["poetry", "env", "use", sys.executable], cwd=project, check=True)
    assert find_interpreter(project, project, None).path.is_relative_to(tmp_path / "cache")
    assert_fixed(fix, project, "stats.py", f"poetry run {UNITTEST}")


def test_tox_tests_the_edited_copy_and_not_what_it_installed(tmp_path, fix, installed):
    installed("tox", tool("tox"))
    backend = BUILT_BY.format("", "backend") + 'backend-path = ["."]\n'
    settings = f"[testenv]\npackage = wheel\nset_env = PYTHONPATH = tests\ncommands = {UNITTEST}\n"
    files = {
        "pyproject.toml": PACKAGE + backend,
        "backend.py": BACKEND,
        "tox.ini": settings,
        "src/stats/__init__.py": BUGGY,
        "tests/test_stats.py": CASE,
    }
    project = lay_out(tmp_path / "p", files)
    subprocess.run(["tox", "--notest"], cwd=project, check=True)
    before = tree(project / ".tox")
    assert_fixed(fix, project, "src/stats/__init__.py", "tox")
    assert tree(project / ".tox") == before
