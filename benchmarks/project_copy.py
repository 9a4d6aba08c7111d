"""Running a whole project's commands on a copy of it, with no network. It needs Linux."""

import contextlib
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

LOOPBACK_UP = (
    "import fcntl, socket, struct;"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 0x41))"
)
# Whatever the command starts ends with it.
UNSHARE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--kill-child"]


@contextlib.contextmanager
def copy_of(project):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "copy")
        subprocess.run(["cp", "-a", project, copy], check=True)
        yield copy


def run_offline(command, project, copy, timeout=None):
    """The ended process and its seconds. The copy is mounted over the project, as `.venv` needs."""
    env = {"PATH": f"{project}/.venv/bin:{os.environ['PATH']}", "LANG": "C.UTF-8"}
    env["HOME"] = str(copy.parent)
    steps = [["python", "-c", LOOPBACK_UP], ["mount", "--bind", copy, project], ["cd", project]]
    script = " && ".join([*(shlex.join(map(str, step)) for step in steps), command])
    began = time.perf_counter()
    done = subprocess.run(
        [*UNSHARE, "--mount-proc", "sh", "-c", script],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=timeout,
    )
    return done, time.perf_counter() - began
