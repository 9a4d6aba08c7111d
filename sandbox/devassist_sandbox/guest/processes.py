"""Running commands, with bounded time and output, and leaving no process behind."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Callable

TICK_SECONDS = 0.03
KEPT_BYTES = 48 * 1024  # Of each end of the output.
SET_DUMPABLE, SET_CHILD_SUBREAPER = 4, 36


class Output:
    """A command's output, of which only the start and the end are kept."""

    def __init__(self) -> None:
        self.head = self.tail = b""
        self.total = 0

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        room = KEPT_BYTES - len(self.head)
        self.head += chunk[:room]
        self.tail = (self.tail + chunk[room:])[-KEPT_BYTES:]

    def bounded(self) -> bytes:
        """What was kept, with a note of how much was cut."""
        cut = self.total - len(self.head) - len(self.tail)
        return self.head + (b"\n[... %d bytes cut ...]\n" % cut if cut else b"") + self.tail


def children() -> set[int]:
    """The ids of this process's children.

    Orphans count, since they are handed to us. Without /proc, none can be found.
    """
    found = set()
    names = os.listdir("/proc") if sys.platform == "linux" else []
    for name in names:
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{int(name)}/stat", "rb") as f:
            if int(f.read().rpartition(b")")[2].split()[1]) == os.getpid():
                found.add(int(name))
    return found


def discard(pipe: int) -> None:
    """Read a pipe to its end, so that its writer never blocks."""
    while os.read(pipe, 1 << 16):
        pass


class Processes:
    """Runs the commands, and tracks the processes that are kept between them."""

    def __init__(self, input_file: str) -> None:
        self.input_file = input_file
        self.kept: set[int] = set()
        self.kept_groups: list[int] = []
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        if sys.platform == "linux":
            with contextlib.suppress(ImportError, OSError):  # Some builds of Python lack ctypes.
                import ctypes

                prctl = ctypes.CDLL(None).prctl
                prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
                prctl(SET_DUMPABLE, 0, 0, 0, 0)  # Commands cannot open our connection.

    def run(
        self,
        script: str,
        env: dict[str, str],
        stdin: bytes,
        timeout: float,
        keep_running: bool,
        may_go_on: Callable[[], bool] | None,
    ) -> tuple[tuple[int, bool, float], bytes]:
        """Run a shell script. Returns its exit code, time-out and seconds, and its output."""
        began = time.monotonic()
        pipe, far_end = os.pipe()
        try:
            with open(self.input_file, "w+b") as input_file:
                input_file.write(stdin)
                input_file.seek(0)
                process = subprocess.Popen(
                    ["/bin/sh", "-c", script],
                    stdin=input_file,
                    stdout=far_end,
                    stderr=far_end,
                    env=env,
                    start_new_session=True,
                )
        finally:
            os.close(far_end)
        output, finished = Output(), False
        try:
            finished = self.follow(process, pipe, output, began + timeout, may_go_on)
        finally:
            keep_running = keep_running and finished
            if keep_running:
                self.kept = children()
                self.kept_groups.append(process.pid)
            else:
                self.kill_group(process.pid)
                process.wait()
                self.kill_strays()
        for _ in range(32):  # More than a pipe holds; a kept process may write for ever.
            if not select.select([pipe], [], [], 0)[0]:
                break
            output.add(os.read(pipe, 1 << 16))
        if keep_running:
            threading.Thread(target=discard, args=(pipe,), daemon=True).start()
        else:
            os.close(pipe)
        return (process.returncode, not finished, time.monotonic() - began), output.bounded()

    def follow(
        self,
        process: subprocess.Popen[bytes],
        pipe: int,
        output: Output,
        deadline: float,
        may_go_on: Callable[[], bool] | None,
    ) -> bool:
        """Collect output until the command ends, and return whether it did so in time.

        It does not wait for the output to close: a stray child may hold that open.
        """
        watched = [0, self.child_ended, pipe]
        next_tick = 0.0
        while True:
            self.reap(process)
            remaining = deadline - time.monotonic()
            if process.returncode is not None or remaining <= 0:
                return process.returncode is not None
            if may_go_on:
                if time.monotonic() >= next_tick:
                    if not may_go_on():
                        return False
                    next_tick = time.monotonic() + TICK_SECONDS
                remaining = min(remaining, TICK_SECONDS)
            for ready in select.select(watched, [], [], remaining)[0]:
                if ready == 0:  # The host speaks only when asked, so it has gone.
                    raise EOFError
                chunk = os.read(ready, 1 << 16)
                if ready == pipe:
                    output.add(chunk)
                    if not chunk:
                        watched.remove(pipe)

    def reap(self, process: subprocess.Popen[bytes]) -> None:
        """Collect every child that has ended, and note the command's exit code."""
        with contextlib.suppress(ChildProcessError):
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return
                self.kept.discard(pid)
                if pid == process.pid:
                    killed = os.WIFSIGNALED(status)
                    process.returncode = -os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)

    def kill_group(self, group: int) -> None:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)

    def kill_strays(self) -> None:
        """Kill every child but those that are kept."""
        while True:
            strays = children() - self.kept
            if not strays:
                return
            for pid in strays:
                os.kill(pid, signal.SIGKILL)
            for pid in strays:
                os.waitpid(pid, 0)

    def kill_all(self) -> None:
        """Kill every child, the kept ones too."""
        for group in self.kept_groups:
            self.kill_group(group)
        self.kept = set()
        self.kill_strays()
