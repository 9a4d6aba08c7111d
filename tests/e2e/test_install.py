"""Installed outside the checkout, it fixes a copy of the fixture."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.projects import commit_all, git, lay_out, make_venv

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_install_fixes_the_fixture(tmp_path, source):
    repository = tmp_path / "repository"
    tracked = git(CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    lay_out(
        repository, {n: (CHECKOUT / n).read_bytes() for n in tracked if (CHECKOUT / n).is_file()}
    )
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, repository], check=True)
        target = next(Path.cwd().glob("*.whl"))
    else:
        target = f"git+{commit_all(repository).as_uri()}"
    packages = make_venv(tmp_path / "env")
    subprocess.run(
        [*pip, "install", *offline, "--no-compile", "--target", packages, target], check=True
    )
    # The dependencies are borrowed. A path in a .pth file does not bring the editable install.
    ours = next(Path(sys.prefix).glob("lib/python*/site-packages"))
    lay_out(packages, {"dependencies.pth": f"{ours}\n"})
    project = shutil.copytree(CHECKOUT / "calculator_fixture", tmp_path / "calculator")
    shutil.rmtree(repository)
    command = [tmp_path / "env/bin/python", "-m", "devassist", "fix", project, "--json"]
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert (result["status"], result["model"]) == ("fixed", "offline")
    assert '{"+": 1, "-": 1,' in (project / "pkg/calculator.py").read_text()
