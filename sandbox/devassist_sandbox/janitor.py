"""Removes a container whose owner was killed while starting it.

A running guest exits by itself when its input closes. One that was created and never started
cannot, so a small separate process watches that moment.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator, Sequence

WATCH = """\
import sys, time
if not sys.stdin.read():
    sys.path[:] = sys.argv[3:]
    import shutil
    shutil.rmtree(sys.argv[2], ignore_errors=True)
    import docker
    names = set(sys.argv[1].split())
    for _ in range(10):  # The request to create one may still be under way.
        for name in sorted(names):
            try:
                docker.from_env().api.remove_container(name, v=True, force=True)
                names.remove(name)
            except (docker.errors.DockerException, OSError):
                time.sleep(0.3)
"""


@contextlib.contextmanager
def watching(names: Sequence[str], folder: str) -> Iterator[None]:
    """Have the containers and the folder removed if this process dies inside the block."""
    janitor = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCH, " ".join(names), folder, *filter(None, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        janitor.communicate(b"dismissed")
