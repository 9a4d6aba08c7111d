"""The runner obeys lines of the log, so other people's text is escaped or fenced off."""

import contextlib
import secrets
import sys
from collections.abc import Iterator

from ...util.text import clip, harmless

MAX_MESSAGE_CHARACTERS = 3000


def log(text: str) -> None:
    sys.stdout.buffer.write(f"{text}\n".encode("utf-8", "replace"))
    sys.stdout.buffer.flush()


@contextlib.contextmanager
def commands_stopped() -> Iterator[None]:
    token = secrets.token_hex(16)
    log(f"::stop-commands::{token}")
    try:
        yield
    finally:
        log(f"\n::{token}::")


def annotate(level: str, message: str, **properties: str | int) -> None:
    listed = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    log(f"::{level} {listed}::{_escaped(clip(message, MAX_MESSAGE_CHARACTERS))}")


def _escaped(text: str) -> str:
    return harmless(text).replace("%", "%25").replace("\n", "%0A")
