import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.machine import has_docker, has_namespaces, need, need_program

ROOT = Path(__file__).parents[2]
# How this machine reaches Docker and the model hub. No key or setting of the developer's goes on.
PASSED_ON = ("DOCKER_", "HF_HUB_", "HF_ENDPOINT", "SSL_CERT_", "LD_LIBRARY_PATH", "LANG", "LC_")


@pytest.fixture(scope="session")
def wheel():
    """It stays, since `.ci/run` installs it for the acceptance checks."""
    dist = Path(sys.prefix, "for-tests/dist")
    shutil.rmtree(dist, ignore_errors=True)
    build = [need_program("hatchling"), "build", "--target", "wheel", "--directory", dist]
    subprocess.run(build, cwd=ROOT, check=True)
    (built,) = dist.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def environment(wheel, tmp_path_factory):
    """Gives the `bin` of an environment that holds only the wheel and an extra, or no extra."""
    uv, folder = need_program("uv"), tmp_path_factory.mktemp("environments")

    def with_only(extra):
        venv = folder / (extra or "base")
        if not venv.exists():
            wanted = f"{wheel}[{extra}]" if extra else wheel
            for words in (
                ["venv", "--python", sys.executable, venv],
                ["pip", "install", "--python", venv, wanted],
            ):
                subprocess.run([uv, "--quiet", *words], cwd=folder, check=True)
            # A sandbox cannot write bytecode, so each test run would compile pytest anew.
            # Compiling everything costs more than it saves.
            subprocess.run([venv / "bin/python", "-I", "-c", "import pytest"], check=True)
        return venv / "bin"

    yield with_only
    shutil.rmtree(folder)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def run(environment, home, tmp_path):
    """Runs one of an environment's programs as a new user would, away from the checkout."""
    from huggingface_hub.constants import HF_HUB_CACHE

    sandbox = "namespace" if has_namespaces() else need(has_docker(), "a sandbox") and "docker"
    env = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(PASSED_ON) or name.upper().endswith("_PROXY")
    }
    env |= {"HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE, "DEVASSIST_SANDBOX": sandbox}
    others = [entry for entry in os.get_exec_path() if Path(entry) != Path(sys.prefix, "bin")]

    def run(extra, program, *arguments):
        programs = environment(extra)
        return subprocess.run(
            [programs / program, *arguments],
            cwd=tmp_path,
            env=env | {"PATH": os.pathsep.join([str(programs), *others])},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run
