"""Removes a container whose owner was killed while starting it.

A running guest exits by itself when its input closes. One that was created and never started
cannot, so a small separate process watches that moment.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

WATCH = """\
import sys, time
if not sys.stdin.read():
    sys.path[:] = sys.argv[2:]
    import docker
    for _ in range(10):  # The request to create it may still be under way.
        try:
            docker.from_env().api.remove_container(sys.argv[1], v=True, force=True)
            break
        except (docker.errors.DockerException, OSError):
            time.sleep(0.3)
"""


@contextlib.contextmanager
def watching(container_name: str) -> Iterator[None]:
    """Have the container removed if this process dies inside the block."""
    janitor = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", WATCH, container_name, *filter(None, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        janitor.communicate(b"dismissed")
