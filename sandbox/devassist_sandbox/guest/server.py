"""Serves the host's requests on standard input and output, until the input closes."""

from __future__ import annotations

import contextlib
import os
import sys

from .files import Files, Refused
from .frames import Relay, receive, send
from .layers import ORIGINALS, copy_layer
from .processes import Processes
from .python_path import write_shims
from .wrappers import write_wrappers

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Any


class Guest:
    """The operations that the host can call.

    Each public method is an operation. It takes the request's body, and its arguments.
    """

    temporary: str | None = None

    def start(
        self,
        body: bytes,
        root: str,
        project: str,
        python: str | None,
        scratch: str | None,
        mounts: list[str],
        layers: list[str],
        env: dict[str, str],
    ) -> dict[str, str]:
        """Prepare the folders and the environment. The body is `sitecustomize.py`."""
        os.umask(0o022)
        real_root = root
        if scratch is None:
            root, scratch = self._make_temporary(real_root)
            env.update(DEVASSIST_REAL_ROOT=real_root, DEVASSIST_COPY_ROOT=root)
            env["TMPDIR"] = f"{scratch}/tmp"
        self.scratch = scratch
        self.files = Files(root, os.path.normpath(f"{root}/{project}"), real_root, mounts)
        self.processes = Processes(f"{scratch}/input")
        if self.temporary:
            self._imitate_mounts(mounts, layers, env)
        else:
            for path in layers:
                if os.path.isdir(ORIGINALS + path):
                    copy_layer(ORIGINALS + path, path, self.files.moved)
        for folder in (self.files.project, f"{scratch}/home", f"{scratch}/tmp"):
            os.makedirs(folder, exist_ok=True)
        with open(f"{scratch}/home/.gitconfig", "w") as file:
            file.write("[safe]\ndirectory = *\n")  # A mounted .git may have another owner.
        os.chdir(self.files.project)
        self.add_modules(b"", {"sitecustomize.py": body.decode()})
        self.env = self._environment(python, env)
        return {"root": root, "scratch": scratch}

    def _make_temporary(self, real_root: str) -> tuple[str, str]:
        import tempfile

        self.temporary = os.path.realpath(tempfile.mkdtemp(prefix="devassist-"))
        return f"{self.temporary}/copy/{os.path.basename(real_root)}", self.temporary

    def _imitate_mounts(self, mounts: list[str], layers: list[str], env: dict[str, str]) -> None:
        """Copy the layers, and link to the project's other mounts.

        A layer outside the project can be replaced only in the variables that name it.
        """
        for path in sorted(layers):
            copy = self.files.moved(path)
            names = [name for name, value in env.items() if os.path.normpath(value) == path]
            if copy == path and names:
                copy = f"{self.scratch}/layers{path}"
            if copy != path:
                copy_layer(path, copy, self.files.moved)
                env.update(dict.fromkeys(names, copy))
        for path in mounts:
            link = self.files.moved(path)
            if link != path and not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(path, link)

    def _environment(self, python: str | None, given: dict[str, str]) -> dict[str, str]:
        env = {**({} if python else os.environ), **given}  # An image has settings of its own.
        python = python or sys.executable
        modules, shims = f"{self.scratch}/modules", f"{self.scratch}/bin"
        write_shims(shims, python, modules)
        folders = [self.files.moved(path) for path in env.get("PYTHONPATH", "").split(":")]
        env["PYTHONPATH"] = ":".join(filter(None, [modules, *folders]))
        env["PATH"] = ":".join([shims, os.path.dirname(python), env.get("PATH", os.defpath)])
        env["DEVASSIST_PROJECT"] = self.files.project
        env["HOME"] = given.get("HOME", f"{self.scratch}/home")
        return env

    def load(self, body: bytes, entries: list[Any]) -> None:
        """Lay the project out. Its bytes follow the request, unframed."""
        try:
            self.files.load(entries, sys.stdin.buffer)
        except OSError as error:  # The rest of the stream is unread, so nothing more can be served.
            sys.exit(f"cannot copy the project: {error}")

    def resolve(self, body: bytes, path: str) -> str:
        return self.files.resolve(path)

    def read(self, body: bytes, path: str) -> tuple[None, bytes]:
        return None, self.files.read(path)

    def write(self, body: bytes, path: str, mode: int | None, modified: float | None) -> None:
        self.files.write(path, body, mode, modified)

    def remove(self, body: bytes, path: str) -> None:
        self.files.remove(path)

    def list_dir(self, body: bytes, path: str) -> list[tuple[str, bool, int]]:
        return self.files.list_dir(path)

    def changes(self, body: bytes) -> dict[str, int]:
        return self.files.changes()

    def syntax_error(self, body: bytes, path: str) -> str:
        return self.files.syntax_error(path)

    def add_modules(self, body: bytes, sources: dict[str, str]) -> None:
        """Write files into the folder that is on every Python's path."""
        for name, source in sources.items():
            path = f"{self.scratch}/modules/{name}"
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                file.write(source)

    def run(
        self,
        body: bytes,
        script: str,
        timeout: float,
        env: dict[str, str],
        keep_running: bool,
        is_watched: bool,
        wrappers: dict[str, str],
    ) -> tuple[Any, bytes]:
        """Run a script, with the body as its input. A watched one's report goes to the host."""
        env = {**self.env, **env}
        if wrappers:
            folder = env["DEVASSIST_WRAPPERS"] = f"{self.scratch}/wrappers"
            write_wrappers(folder, wrappers, env["PATH"])
            env["PATH"] = f"{folder}:{env['PATH']}"
        if not is_watched:
            return self.processes.run(script, env, body, timeout, keep_running, None)
        with open(f"{self.scratch}/report", "w+b", 0) as report:  # noqa: SIM117
            with open(f"{self.scratch}/answers", "wb", 0) as answers:
                relay = Relay(report, answers)
                ended = self.processes.run(script, env, body, timeout, keep_running, relay.tick)
                relay.drain()
                report.truncate(0)  # Both are between the host and this command alone.
                answers.truncate(0)
        return ended

    def _clean_up(self) -> None:
        """End the processes and remove the copy of a guest that is not isolated.

        An isolated guest is the first process, so the kernel ends the rest with it.
        """
        if self.temporary:
            import shutil

            self.processes.kill_all()
            for folder, names, _ in os.walk(self.temporary):
                for path in (os.path.join(folder, name) for name in names):
                    if not os.path.islink(path):
                        os.chmod(path, 0o700)  # A test may have locked it.
            shutil.rmtree(self.temporary, ignore_errors=True)


def answer(guest: Guest) -> None:
    """Read one request, carry it out, and send the reply."""
    (operation, arguments), body = receive()
    error = value = None
    try:
        value = getattr(guest, operation)(body, **arguments)
    except (OSError, ValueError, Refused) as problem:
        if operation == "start":
            sys.exit(f"cannot prepare the sandbox: {problem}")
        reason = getattr(problem, "strerror", None)
        error = f"{arguments.get('path', operation)}: {reason}" if reason else str(problem)
    value, body = value if isinstance(value, tuple) else (value, b"")
    send([error, value], body)


def serve() -> None:
    """Answer requests until the host has gone, then exit."""
    guest = Guest()
    try:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                answer(guest)
    finally:
        guest._clean_up()
    os._exit(0)
