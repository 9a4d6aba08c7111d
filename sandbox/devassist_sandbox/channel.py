"""Requests and replies over one connection to the guest, which is not trusted."""

import json
import struct
import threading
import time
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any, Protocol

from .errors import FileError, SandboxError

FRAME = struct.Struct(">IQ")
MAX_REPLY_BYTES = 128 * 1024**2
# In order of import.
GUEST_MODULES = ("files", "frames", "layers", "processes", "python_path", "wrappers", "server")

# The guest's code travels over the connection, so that nothing needs installing on the far side.
BOOTSTRAP = """\
import json, sys, types
if sys.version_info < (3, 8):
    sys.exit("the project's Python is %d.%d; 3.8 or newer is needed" % sys.version_info[:2])
for name, source in json.loads(sys.stdin.buffer.readline() or "[]"):
    module = sys.modules[name] = types.ModuleType(name)
    module.__package__ = "guest"
    exec(compile(source, name, "exec"), module.__dict__)
"guest.server" in sys.modules and module.serve()
"""
GUEST_ARGUMENTS = ("-I", "-S", "-B", "-X", "utf8", "-c", BOOTSTRAP)

NEWS = {"news": True}
Watch = Callable[[bytes], bytes | None]
"""Takes what a running command has reported. Gives the answer to it, or None to end it."""


class Transport(Protocol):
    """The guest's standard input and output."""

    def send(self, data: bytes, timeout: float) -> None:
        """Write all of the bytes to the guest."""

    def receive(self, timeout: float) -> bytes:
        """Read some bytes, or none once the guest has gone."""

    def last_words(self) -> str:
        """The end of the guest's standard error."""

    def close(self) -> None:
        """End the guest and everything that it started."""


def guest_source(name: str) -> str:
    """The text of one of the guest's modules."""
    return (resources.files(__package__) / "guest" / f"{name}.py").read_text("utf-8")


def _frame(fields: object, body: bytes) -> bytes:
    header = json.dumps(fields).encode()
    return FRAME.pack(len(header), len(body)) + header + body


class Channel:
    """The host's end of the connection. It serves one call at a time, and none after a fault."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._received = bytearray()
        self._lock = threading.Lock()
        self._fault: str | None = None
        modules = [("guest", ""), *((f"guest.{n}", guest_source(n)) for n in GUEST_MODULES)]
        self._preamble = json.dumps(modules).encode() + b"\n"

    def call(
        self,
        operation: str,
        arguments: dict[str, Any],
        body: bytes = b"",
        *,
        stream: Iterable[bytes] = (),
        timeout: float = 120,
        watch: Watch | None = None,
    ) -> tuple[Any, bytes]:
        """Send a request, then `stream` unframed, and return the reply's value and body."""
        with self._lock:
            if self._fault:
                raise SandboxError(self._fault)
            # Stays set if this call is interrupted, since its reply would answer the next one.
            self._fault = "the sandbox was interrupted"
            try:
                request = self._preamble + _frame([operation, arguments], body)
                self._preamble = b""
                self._transport.send(request, timeout)
                for chunk in stream:
                    self._transport.send(chunk, timeout)
                deadline = time.monotonic() + timeout
                error, value, reply_body = self._read_reply(deadline)
                while watch and value == NEWS:
                    answer = watch(reply_body)
                    self._transport.send(_frame(answer is not None, answer or b""), timeout)
                    error, value, reply_body = self._read_reply(deadline)
            except TimeoutError:
                self._fault = f"the sandbox gave no answer in {timeout:g} s"
                raise SandboxError(self._fault) from None
            except (OSError, EOFError, ValueError, TypeError):
                cause = self._transport.last_words() or "it may have run out of memory"
                self._fault = f"the sandbox stopped: {cause}"
                raise SandboxError(self._fault) from None
            self._fault = None
        if error:
            raise FileError(str(error))
        return value, reply_body

    def _read_reply(self, deadline: float) -> tuple[Any, Any, bytes]:
        header_size, body_size = FRAME.unpack(self._read(FRAME.size, deadline))
        if header_size + body_size > MAX_REPLY_BYTES:
            raise ValueError("oversized reply")
        error, value = json.loads(self._read(header_size, deadline))
        return error, value, self._read(body_size, deadline)

    def _read(self, size: int, deadline: float) -> bytes:
        while len(self._received) < size:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError
            chunk = self._transport.receive(remaining)
            if not chunk:
                raise EOFError
            self._received += chunk
        data = bytes(self._received[:size])
        del self._received[:size]
        return data
