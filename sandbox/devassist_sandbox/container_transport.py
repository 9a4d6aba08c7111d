"""A guest in a container, reached over its attached input and output."""

import contextlib
import socket
import struct
import uuid
from collections.abc import Iterator
from typing import Any

import docker

from .engine import ENGINE_ERRORS

STREAM_HEADER = struct.Struct(">BxxxI")
STDOUT = 1


@contextlib.contextmanager
def _pipe_errors() -> Iterator[None]:
    """Raise `OSError` where Windows' pipe does not: at its end, and once it is closed."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise ConnectionError(str(error)) from error


class ContainerTransport:
    """A `Transport` to a container, which it names, starts and removes."""

    def __init__(self, api: docker.APIClient) -> None:
        self.name = f"devassist-{uuid.uuid4().hex[:12]}"
        self._api = api
        self._stream = self._unread = 0
        self._errors = b""
        self._closed = False

    def start(self) -> None:
        """Attach to the container and start it. It must have been created under `name`."""
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._attached: Any = self._api.attach_socket(self.name, params=streams)
        self._socket: Any = getattr(self._attached, "_sock", self._attached)
        self._api.start(self.name)

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        with _pipe_errors():
            self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        """Read some of the guest's output. The engine interleaves it with errors, in frames."""
        self._socket.settimeout(timeout)
        while True:
            if not self._unread:
                header = b""
                while len(header) < STREAM_HEADER.size:
                    if not (part := self._read(STREAM_HEADER.size - len(header))):
                        return b""
                    header += part
                self._stream, self._unread = STREAM_HEADER.unpack(header)
                continue
            data = self._read(min(self._unread, 1 << 16))
            self._unread -= len(data)
            if self._stream == STDOUT or not data:
                return data
            self._errors = (self._errors + data)[-4096:]

    def _read(self, size: int) -> bytes:
        with _pipe_errors():
            if not hasattr(self._socket, "recv_into"):  # A channel over SSH.
                return bytes(self._socket.recv(size))
            buffer = bytearray(size)  # On Windows' pipe, `recv` ignores the timeout.
            return bytes(buffer[: self._socket.recv_into(buffer)])

    def last_words(self) -> str:
        with contextlib.suppress(OSError):
            self.receive(1)  # If sending failed, they are still unread.
        return self._errors.decode("utf-8", "replace").strip().rpartition("\n")[2]

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with contextlib.suppress(OSError), _pipe_errors():
            self._socket.shutdown(socket.SHUT_RDWR)
        if response := getattr(self._attached, "_response", None):
            response.close()  # Left to the collector, it complains of its closed socket.
        self._socket.close()
        try:
            self._api.wait(self.name, timeout=3, condition="removed")
            self._api.close()
        except ENGINE_ERRORS:
            self.remove()

    def remove(self) -> None:
        """Remove the container by force."""
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.remove_container(self.name, v=True, force=True)
        self._api.close()
