"""The guest's end of the connection to the host."""

from __future__ import annotations

import json
import struct
import sys
import time

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from typing import Any, BinaryIO

FRAME = struct.Struct(">IQ")
QUIET_SECONDS = 0.15  # How often the host may stop a command that reports nothing.
CHUNK = 1 << 20


def read_exactly(size: int) -> bytes:
    """Read this many bytes from the host. Raises `EOFError` if it has gone."""
    data = sys.stdin.buffer.read(size)
    if len(data) < size:
        raise EOFError
    return data


def receive() -> tuple[Any, bytes]:
    """Read one message: its JSON header and its body."""
    header_size, body_size = FRAME.unpack(read_exactly(FRAME.size))
    return json.loads(read_exactly(header_size)), read_exactly(body_size)


def send(fields: object, body: bytes) -> None:
    """Write one message: a JSON header and a body."""
    header = json.dumps(fields).encode()
    sys.stdout.buffer.write(FRAME.pack(len(header), len(body)) + header + body)
    sys.stdout.buffer.flush()


class Relay:
    """Carries what a running command appends to its report to the host, and the answers back."""

    def __init__(self, report: BinaryIO, answers: BinaryIO) -> None:
        self.report, self.answers = report, answers
        self.last = 0.0

    def tick(self) -> bool:
        """Pass on what is new, and return whether the command may go on."""
        news = self.report.read(CHUNK)
        is_due = news or time.monotonic() - self.last > QUIET_SECONDS
        return self.pass_on(news) if is_due else True

    def drain(self) -> None:
        """Pass on all that is left of the report."""
        for news in iter(lambda: self.report.read(CHUNK), b""):
            self.pass_on(news)

    def pass_on(self, news: bytes) -> bool:
        """Send news, store the host's answer, and return whether the command may go on."""
        send([None, {"news": True}], news)
        may_go_on, answer = receive()
        self.answers.write(answer)
        self.last = time.monotonic()
        return bool(may_go_on)
