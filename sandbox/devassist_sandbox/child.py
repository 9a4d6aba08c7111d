"""A guest that is a child process of ours."""

import contextlib
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from .errors import SandboxError


class ChildTransport:
    """A `Transport` to a child process, over a socket pair."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._socket, far_end = socket.socketpair()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed in close)
        try:
            with far_end:
                # Its own session: no terminal to reach, and Ctrl-C comes to us alone.
                self._process = subprocess.Popen(
                    command,
                    stdin=far_end.fileno(),
                    stdout=far_end.fileno(),
                    stderr=self._errors,
                    env=env,
                    cwd="/",
                    start_new_session=True,
                )
        except OSError as error:
            self._socket.close()
            self._errors.close()
            raise SandboxError(f"cannot start {command[0]}: {error.strerror}") from None

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        return self._socket.recv(1 << 16)

    def last_words(self) -> str:
        if self._errors.closed:
            return "it was closed"
        self._errors.seek(0)
        return self._errors.read(1 << 16).decode("utf-8", "replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._errors.close()
