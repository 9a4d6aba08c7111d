"""What this machine has. A test that lacks something skips, except in CI, where it fails."""

import functools
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

COMMAND = str(Path(sys.executable).with_name("devassist"))


def need(thing, what):
    if not thing:
        (pytest.fail if os.environ.get("TESTS_MAY_NOT_SKIP") else pytest.skip)(f"needs {what}")
    return thing


def need_program(name):
    return need(shutil.which(name) or shutil.which(name, path=Path(sys.executable).parent), name)


def need_python(version):
    root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    return need(next(root.glob(f"versions/{version}.*/bin/python"), None), f"python{version}")


@functools.cache
def has_docker():
    import docker

    with suppress(docker.errors.DockerException), closing(docker.from_env()) as engine:
        return engine.ping()
    return False


@functools.cache
def has_namespaces():
    command = ["unshare", "--user", "--map-root-user", "--mount", "true"]
    return bool(shutil.which("unshare")) and subprocess.run(command, check=False).returncode == 0


def need_sandbox(kind):
    need({"docker": has_docker, "namespace": has_namespaces}.get(kind, lambda: True)(), kind)
    return kind


def containers_of(project):
    import docker

    with closing(docker.from_env()) as engine:
        return engine.api.containers(all=True, filters={"label": f"devassist.sandbox={project}"})


def processes_with(marker):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [path.parent.name] * (marker.encode() in path.read_bytes())
    return found


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return result


def for_tests(name):
    """An environment that `make test` or `.ci/run` built for the tests to hand over."""
    folder = Path(sys.prefix, "for-tests", name)
    need(folder.is_dir(), name)
    return folder
